"""Kaldi's DiagGmm and FullGmm, and their accumulated statistics."""

import struct
from io import BufferedReader

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.gmm.full import FullGmm, precision_factors
from sv.gmm.full_stats import FullStats
from sv.gmm.lineage import FINGERPRINT_BYTES
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats
from sv.io.arrays import encode_array, read_array, read_integer, read_token, show
from sv.io.fields import encode_number
from sv.io.packed import encode_triangles, pack, read_triangles, unpack
from sv.io.tags import add_origin, add_tag, read_origin, read_tag

_ALL_PARAMETERS = 7  # Kaldi's flags for means, variances and weights
# Each of these fields is a symmetric matrix for each row of an earlier one.
_SYMMETRIC = {b"<INV_COVARS>": b"<MEANS_INVCOVARS>", b"<FULLVARACCS>": b"<MEANACCS>"}
_OPTIONAL = (b"<GCONSTS>", b"<DIAGVARACCS>", b"<FULLVARACCS>")


def _read_fields(
    stream: BufferedReader, binary: bool, end: bytes, arrays: tuple[bytes, ...], integers: tuple[bytes, ...] = ()
) -> dict:
    fields: dict = {}
    while (token := read_token(stream)) != end:
        if token in fields or token not in arrays + integers:
            raise SvError(f"expected {show(end)} or one of its fields, found {show(token)}")
        if token in integers:
            fields[token] = read_integer(stream, binary)
        elif token in _SYMMETRIC:
            means = fields.get(_SYMMETRIC[token], np.zeros(0))
            _check_shapes(np.empty(len(means)), means)
            fields[token] = unpack(read_triangles(stream, binary, *means.shape))
        else:
            fields[token] = read_array(stream, binary, np.float64)
    if missing := [name for name in arrays + integers if name not in fields and name not in _OPTIONAL]:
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
    weights = fields[b"<WEIGHTS>"]
    scaled = fields[b"<MEANS_INVVARS>"]
    precisions = fields[b"<INV_VARS>"]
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


def _read_full_gmm(stream: BufferedReader, binary: bool) -> FullGmm:
    names = (b"<WEIGHTS>", b"<MEANS_INVCOVARS>", b"<INV_COVARS>")
    fields = _read_fields(stream, binary, b"</FullGMM>", (b"<GCONSTS>", *names))
    weights, scaled, precisions = (fields[name].astype(np.float64, copy=False) for name in names)
    _check_shapes(weights, scaled)
    precision_factors(precisions)
    # Kaldi does not scale the weights back to 1 after it has floored those of empty Gaussians.
    if weights.min() < 0 or not 0.5 < weights.sum() < 2:
        raise SvError("the model's weights are negative or do not sum to 1")
    return FullGmm(weights, np.linalg.solve(precisions, scaled[..., None])[..., 0], precisions)


def _mean_scatters(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Return the (G, D, D) part of the outer products that is due to the means, which Kaldi's files leave out."""
    means = sums / np.where(counts > 0, counts, 1)[:, None]
    return sums[:, :, None] * means[:, None, :]


def _read_stats(stream: BufferedReader, binary: bool) -> Stats | FullStats:
    names = (b"<OCCUPANCY>", b"<MEANACCS>", b"<DIAGVARACCS>", b"<FULLVARACCS>")
    fields = _read_fields(stream, binary, b"</GMMACCS>", names, (b"<VECSIZE>", b"<NUMCOMPONENTS>", b"<FLAGS>"))
    if fields[b"<FLAGS>"] & _ALL_PARAMETERS != _ALL_PARAMETERS or fields.keys().isdisjoint(names[2:]):
        raise SvError("the statistics lack means or variances; accumulate them with --update-flags=mvw")
    counts, sums = (fields[name].astype(np.float64) for name in names[:2])
    _check_shapes(counts, sums)
    if counts.min() < 0:
        raise SvError("the statistics hold a negative count")
    if b"<FULLVARACCS>" in fields:
        scatters = fields[b"<FULLVARACCS>"] + _mean_scatters(counts, sums)
        return FullStats(counts, sums, scatters, 0.0, *read_origin(sums, counts))
    squares = fields[b"<DIAGVARACCS>"].astype(np.float64)
    _check_shapes(counts, sums, squares)
    if squares.min() < 0:
        raise SvError("the statistics hold a negative sum of squares")
    return Stats(counts, sums, squares, 0.0, *read_origin(squares, counts))


def read_model(stream: BufferedReader, binary: bool) -> DiagGmm | FullGmm | Stats | FullStats:
    """Read a mixture or its statistics, from the opening token on."""
    token = read_token(stream)
    if token == b"<DiagGMM>":
        return _read_gmm(stream, binary)
    if token == b"<FullGMM>":
        return _read_full_gmm(stream, binary)
    if token == b"<GMMACCS>":
        return _read_stats(stream, binary)
    raise SvError(f"expected <DiagGMM>, <FullGMM> or <GMMACCS>, found {show(token)}")


def _encode_field(values: np.ndarray, binary: bool) -> bytes:
    return b"".join(encode_triangles(pack(values), binary)) if values.ndim == 3 else encode_array(values, binary)


def _encode_fields(name: bytes, header: bytes, fields: dict[bytes, np.ndarray], binary: bool) -> bytes:
    body = b"".join(b"<%s> %s" % (field, _encode_field(values, binary)) for field, values in fields.items())
    return b"<%s> %s%s</%s> %s" % (name, header, body, name, b"" if binary else b"\n")


def encode_gmm(gmm: DiagGmm, binary: bool = True) -> bytes:
    """Encode a DiagGmm. The tag of its parent goes in the constants, which every reader computes anew."""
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


def encode_full_gmm(gmm: FullGmm, binary: bool = True) -> bytes:
    """Encode a FullGmm. Its means are multiplied by the precisions as stored, so that rounding does not move them."""
    precisions = unpack(pack(gmm.precisions)).astype(np.float32)
    scaled = np.einsum("gde,ge->gd", precisions, gmm.means, dtype=np.float64)
    fields = {
        b"GCONSTS": (gmm.peaks - (scaled * gmm.means).sum(axis=1) / 2).astype(np.float32),
        b"WEIGHTS": gmm.weights.astype(np.float32),
        b"MEANS_INVCOVARS": scaled.astype(np.float32),
        b"INV_COVARS": precisions,
    }
    return _encode_fields(b"FullGMM", b"" if binary else b"\n", fields, binary)


def encode_stats(stats: Stats | FullStats, binary: bool = True) -> bytes:
    """Encode statistics in double precision, which Kaldi reads too. The tag goes in the squares, or in the sums."""
    count, dim = stats.sums.shape
    flags = struct.pack("<bH", -2, _ALL_PARAMETERS) if binary else b"%d " % _ALL_PARAMETERS  # an unsigned 16 bits
    integers = (encode_number(dim, binary), encode_number(count, binary), flags)
    fields = {b"OCCUPANCY": stats.counts, b"MEANACCS": stats.sums}
    if isinstance(stats, Stats):
        fields[b"DIAGVARACCS"] = add_origin(stats.squares, stats.counts, stats.ubm, stats.summings)
    else:
        fields[b"MEANACCS"] = add_origin(stats.sums, stats.counts, stats.ubm, stats.summings)
        fields[b"FULLVARACCS"] = stats.scatters - _mean_scatters(stats.counts, stats.sums)
    return _encode_fields(b"GMMACCS", b"<VECSIZE> %s<NUMCOMPONENTS> %s<FLAGS> %s" % integers, fields, binary)
