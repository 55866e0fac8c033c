"""Kaldi's Plda file."""

import numpy as np

from sv import limits
from sv.backend.plda import Plda
from sv.errors import SvError, check_vector, require_range
from sv.io.arrays import encode_array
from sv.io.fields import FieldReader, Pieces


def read_plda(reader: FieldReader) -> Plda:
    """Read the object from its opening token to its closing one."""
    mean = reader.expect("<Plda>").array()
    check_vector("the mean", mean)
    require_range("the model's dimension", len(mean), 1, limits.VECTOR_DIMENSION)
    transform = reader.array(len(mean), len(mean))
    psi = reader.array(len(mean))
    reader.expect("</Plda>")
    if psi.min() < -1e-9:
        raise SvError("the model has a negative variance")
    return Plda(mean, transform, np.maximum(psi, 0))


def plda_pieces(plda: Plda, binary: bool) -> Pieces:
    """Yield the object's bytes, without the binary marker."""
    yield b"<Plda> "
    for values in (plda.mean, plda.transform, plda.psi):
        yield encode_array(values.astype(np.float64), binary)
    yield b"</Plda> "
