"""Kaldi's DiagGmm and its accumulated statistics."""

import struct
from io import BufferedReader

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.gmm.lineage import FINGERPRINT_BYTES
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats
from sv.io.arrays import encode_array, read_array, read_integer, read_token, show
from sv.io.tags import add_tag, read_tag

_ALL_PARAMETERS = 7  # Kaldi's flags for means, variances and weights


def _read_fields(
    stream: BufferedReader, binary: bool, end: bytes, arrays: tuple[bytes, ...], integers: tuple[bytes, ...] = ()
) -> dict:
    fields: dict = {}
    while (token := read_token(stream)) != end:
        if token in fields or token not in arrays + integers:
            raise SvError(f"expected {show(end)} or one of its fields, found {show(token)}")
        fields[token] = read_integer(stream, binary) if token in integers else read_array(stream, binary, np.float64)
    if missing := [name for name in arrays + integers if name not in fields and name != b"<GCONSTS>"]:
        raise SvError(f"the field {show(missing[0])} is missing")
    return fields


def _check_shapes(vector: np.ndarray, *matrices: np.ndarray) -> None:
    if vector.ndim != 1 or any(m.ndim != 2 or m.shape != (len(vector), matrices[0].shape[-1]) for m in matrices):
        raise SvError(f"the model's parts disagree in shape: {', '.join(str(m.shape) for m in (vector, *matrices))}")
    require_range("the number of Gaussians", len(vector), 1, limits.GAUSSIANS)
    require_range("the model's dimension", matrices[0].shape[1], 1, limits.MODEL_DIMENSION)


def _read_gmm(stream: BufferedReader, binary: bool) -> DiagGmm:
    fields = _read_fields(
        stream, binary, b"</DiagGMM>", (b"<GCONSTS>", b"<WEIGHTS>", b"<MEANS_INVVARS>", b"<INV_VARS>")
    )
    weights, scaled, precisions = fields[b"<WEIGHTS>"], fields[b"<MEANS_INVVARS>"], fields[b"<INV_VARS>"]
    _check_shapes(weights, scaled, precisions)
    if not (precisions.min() > 1e-18 and precisions.max() < 1e18 and np.abs(scaled).max() < 1e18):
        raise SvError("the model has a variance that is not positive, or a value that is out of range")
    precisions = precisions.astype(np.float32, copy=False)
    scaled = scaled.astype(np.float32, copy=False)
    constants = np.clip(fields.get(b"<GCONSTS>", np.zeros(0)), -1e38, 1e38).astype(np.float32)
    parent = read_tag(constants, FINGERPRINT_BYTES, scaled)
    gmm = DiagGmm(np.clip(weights, -2, 2).astype(np.float32), scaled / precisions, 1 / precisions, parent)
    gmm.check_values()
    return gmm


def _read_stats(stream: BufferedReader, binary: bool) -> Stats:
    names = (b"<OCCUPANCY>", b"<MEANACCS>", b"<DIAGVARACCS>")
    fields = _read_fields(stream, binary, b"</GMMACCS>", names, (b"<VECSIZE>", b"<NUMCOMPONENTS>", b"<FLAGS>"))
    if fields[b"<FLAGS>"] & _ALL_PARAMETERS != _ALL_PARAMETERS:
        raise SvError("the statistics lack means or variances; accumulate them with --update-flags=mvw")
    counts, sums, squares = (fields[name].astype(np.float64) for name in names)
    _check_shapes(counts, sums, squares)
    if counts.min() < 0:
        raise SvError("the statistics hold a negative count")
    if squares.min() < 0:
        raise SvError("the statistics hold a negative sum of squares")
    tag = read_tag(squares, FINGERPRINT_BYTES + 1, counts) or bytes(FINGERPRINT_BYTES + 1)
    summings, knows_ubm = divmod(tag[-1], 2)
    return Stats(counts, sums, squares, ubm=tag[:-1] if knows_ubm else b"", summings=summings)


def read_model(stream: BufferedReader, binary: bool) -> DiagGmm | Stats:
    token = read_token(stream)
    if token not in (b"<DiagGMM>", b"<GMMACCS>"):
        raise SvError(f"expected <DiagGMM> or <GMMACCS>, found {show(token)}")
    return _read_gmm(stream, binary) if token == b"<DiagGMM>" else _read_stats(stream, binary)


def _encode_fields(name: bytes, header: bytes, fields: dict[bytes, np.ndarray], binary: bool) -> bytes:
    body = b"".join(b"<%s> %s" % (field, encode_array(values, binary)) for field, values in fields.items())
    return b"<%s> %s%s</%s> %s" % (name, header, body, name, b"" if binary else b"\n")


def encode_gmm(gmm: DiagGmm, binary: bool = True) -> bytes:
    """The tag of the model's parent goes in the constants, which every reader computes anew."""
    gmm.check_single()
    precisions = (1 / gmm.variances).astype(np.float32)
    scaled = (gmm.means * precisions).astype(np.float32)
    constants = gmm.constants().astype(np.float32)
    fields = {
        b"GCONSTS": add_tag(constants, gmm.parent, scaled) if gmm.parent else constants,
        b"WEIGHTS": gmm.weights.astype(np.float32),
        b"MEANS_INVVARS": scaled,
        b"INV_VARS": precisions,
    }
    return _encode_fields(b"DiagGMM", b"" if binary else b"\n", fields, binary)


def encode_stats(stats: Stats, binary: bool = True) -> bytes:
    """In double precision, which Kaldi reads although it writes single. The tag goes in the squares."""
    sizes = (stats.sums.shape[1], len(stats.counts), _ALL_PARAMETERS)
    marks = zip(("<bi", "<bi", "<bH"), (4, 4, -2), sizes)
    integers = tuple(struct.pack(*mark) if binary else b"%d " % mark[2] for mark in marks)
    tag = (stats.ubm or bytes(FINGERPRINT_BYTES)) + bytes([2 * min(stats.summings, 127) + bool(stats.ubm)])
    squares = add_tag(stats.squares, tag, stats.counts)
    fields = {b"OCCUPANCY": stats.counts, b"MEANACCS": stats.sums, b"DIAGVARACCS": squares}
    return _encode_fields(b"GMMACCS", b"<VECSIZE> %s<NUMCOMPONENTS> %s<FLAGS> %s" % integers, fields, binary)
