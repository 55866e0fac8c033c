"""Kaldi's IvectorExtractor and IvectorExtractorStats files."""

import numpy as np

from sv import limits
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats
from sv.errors import SvError, require_range
from sv.gmm.full import FullGmm
from sv.io.arrays import encode_array, skip_space
from sv.io.fields import FieldReader, Pieces, encode_number, large_matrix_pieces
from sv.io.models import encode_full_gmm, read_model
from sv.io.objects import MORE_DATA
from sv.io.packed import encode_triangles, pack, unpack
from sv.io.tags import add_origin, read_origin

_NO_MATRIX = np.zeros((0, 0))


def _read_stack(reader: FieldReader) -> np.ndarray:
    count = reader.integer()
    require_range("the number of Gaussians", count, 1, limits.GAUSSIANS)
    stack = reader.matrices(count)
    require_range("the larger of the model's dimensions", max(stack.shape[1:]), 1, limits.MODEL_DIMENSION)
    return stack


def _stack_pieces(stack: np.ndarray, binary: bool) -> Pieces:
    yield encode_number(len(stack), binary)
    for matrix in stack:
        yield encode_array(matrix, binary)


def read_extractor(reader: FieldReader) -> IvectorModel:
    """Read the object, and the UBM that sv puts after it."""
    weight_projections = reader.expect("<IvectorExtractor>").expect("<w>").array()
    fixed_weights = reader.expect("<w_vec>").array()
    projections = _read_stack(reader.expect("<M>"))
    precisions = unpack(reader.expect("<SigmaInv>").triangles(*projections.shape[:2]))
    prior_offset = reader.expect("<IvectorOffset>").number()
    reader.expect("</IvectorExtractor>")
    if fixed_weights.min(initial=0) < 0:
        raise SvError("the model's weights are negative")
    ubm = read_model(reader.stream, reader.binary) if skip_space(reader.stream) == b"<" else None
    if not isinstance(ubm, FullGmm | None):
        raise SvError(MORE_DATA)
    weights = weight_projections if weight_projections.size else fixed_weights
    model = IvectorModel(projections, precisions, weights, prior_offset, ubm)
    _ = model.factors  # a singular covariance is this file's fault, not the first utterance's
    return model


def extractor_pieces(model: IvectorModel, binary: bool) -> Pieces:
    """Yield the object's bytes, without the binary marker. Its UBM comes last, where Kaldi does not look."""
    is_fixed = model.has_fixed_weights
    yield b"<IvectorExtractor> <w> " + encode_array(_NO_MATRIX if is_fixed else model.weights, binary)
    yield b"<w_vec> " + encode_array(model.weights if is_fixed else np.zeros(0), binary)
    yield b"<M> "
    yield from _stack_pieces(model.projections, binary)
    yield b"<SigmaInv> "
    yield from encode_triangles(pack(model.precisions), binary)
    yield b"<IvectorOffset> " + encode_number(float(model.prior_offset), binary) + b"</IvectorExtractor> "
    if model.ubm:
        yield encode_full_gmm(model.ubm, binary)


def read_extractor_stats(reader: FieldReader) -> IvectorStats:
    """Read the object from its opening token to its closing one."""
    objective = reader.expect("<IvectorExtractorStats>").expect("<TotAuxf>").number()
    counts = reader.expect("<gamma>").array()
    cross = _read_stack(reader.expect("<Y>"))
    count, dim, rank = cross.shape
    moments = reader.expect("<R>").large_matrix(count, rank * (rank + 1) // 2)
    if reader.expect("<Q>").array().size or reader.expect("<G>").array().size:
        raise SvError("are statistics of an extractor with --use-weights=true, which sv does not train")
    has_variances = reader.expect("<S>").integer() > 0
    frame_scatters = unpack(reader.triangles(count, dim)) if has_variances else None
    utterances = reader.expect("<NumIvectors>").number()
    total = reader.expect("<IvectorSum>").array(rank)
    (triangle,) = reader.expect("<IvectorScatter>").triangles(1, rank)
    reader.expect("</IvectorExtractorStats>")
    if counts.shape != (count,) or counts.min() < 0 or utterances <= 0 or not total.any():
        raise SvError("the statistics are empty, or their counts are damaged")
    origin = read_origin(triangle, counts)
    return IvectorStats(counts, cross, moments, utterances, total, unpack(triangle), objective, frame_scatters, *origin)


def extractor_stats_pieces(stats: IvectorStats, binary: bool) -> Pieces:
    """Yield the object's bytes, without the binary marker. The tag goes in the i-vectors' scatter."""
    yield b"<IvectorExtractorStats> <TotAuxf> " + encode_number(float(stats.objective), binary)
    yield b"<gamma> " + encode_array(stats.counts, binary) + b"<Y> "
    yield from _stack_pieces(stats.cross, binary)
    yield b"<R> "
    yield from large_matrix_pieces(stats.moments, binary)
    yield b"<Q> " + encode_array(_NO_MATRIX.astype(np.float32), binary) + b"<G> " + encode_array(_NO_MATRIX, binary)
    scatters = stats.frame_scatters
    yield b"<S> " + encode_number(0 if scatters is None else len(scatters), binary)
    if scatters is not None:
        yield from encode_triangles(pack(scatters), binary)
    yield b"<NumIvectors> " + encode_number(float(stats.utterances), binary)
    yield b"<IvectorSum> " + encode_array(stats.total, binary) + b"<IvectorScatter> "
    yield from encode_triangles(add_origin(pack(stats.scatter), stats.counts, stats.ubm, stats.summings)[None], binary)
    yield b"</IvectorExtractorStats> "
