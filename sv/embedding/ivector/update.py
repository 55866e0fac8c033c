"""The M step of an extractor's training, with the floors of Kaldi's ivector-extractor-est."""

from dataclasses import dataclass, replace

import numpy as np

from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats
from sv.errors import SvError
from sv.gmm import lineage
from sv.gmm.full import precision_factors
from sv.io.packed import unpack
from sv.options import check_options, option
from sv.parallel import ordered_map

_MOST_CONDITION = 1e4
_LEAST_PRIOR_VARIANCE = 1e-7
_BLOCK_GAUSSIANS = 32


@dataclass(frozen=True)
class ExtractorOptions:
    """These are the floors of an extractor's M step."""

    gaussian_min_count: float = option(100.0, "A Gaussian with fewer frames is not updated.", within=(1e-9, 1e9))
    variance_floor_factor: float = option(0.1, "Floor on a covariance, as a share of their mean.", within=(1e-6, 1))

    def __post_init__(self) -> None:
        check_options(self)


def _divide(gradient: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """Return gradient @ inverse(moment), with the moment's eigenvalues floored once its diagonal is scaled to 1."""
    from scipy.linalg import lapack

    scales = 1 / np.sqrt(np.maximum(np.diagonal(moment), 1e-300))
    scaled = moment * np.outer(scales, scales)
    # With enough utterances no eigenvalue is near the floor, which a factorisation shows in a tenth of the time.
    highest_floor = np.linalg.norm(scaled) / _MOST_CONDITION
    _, is_near = lapack.dpotrf((scaled - highest_floor * np.eye(len(scaled))).T, overwrite_a=True, clean=False)
    if not is_near:
        _, solution, _ = lapack.dposv(scaled.T, (gradient * scales).T, overwrite_a=True)
        return solution.T * scales
    values, axes, _ = lapack.ssyevd(scaled.T)  # the statistics are no more precise than this
    return (gradient * scales) @ axes / np.maximum(values, values[-1] / _MOST_CONDITION) @ axes.T * scales


def _floored_precisions(residuals: np.ndarray, counts: np.ndarray, factor: float) -> np.ndarray:
    """Invert the covariances residuals / counts, none of which may be under `factor` of their mean in any direction."""
    variances, axes = np.linalg.eigh(factor * residuals.sum(axis=0) / counts.sum())
    if not variances[-1] > 0:
        raise SvError("the features do not vary")
    to_unit_floor = axes / np.sqrt(np.maximum(variances, variances[-1] / _MOST_CONDITION))
    ratios, directions = np.linalg.eigh(to_unit_floor.T @ residuals @ to_unit_floor / counts[:, None, None])
    factors = to_unit_floor @ directions / np.sqrt(np.maximum(ratios, 1))[:, None, :]
    return factors @ factors.swapaxes(1, 2)


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK_GAUSSIANS) for start in range(0, count, _BLOCK_GAUSSIANS)]


def _importance(projections: np.ndarray, precisions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the (R, R) precision that an average frame adds to an i-vector's."""
    factors = precision_factors(precisions) * np.sqrt(weights)[:, None, None]
    total = np.zeros((projections.shape[2],) * 2)
    for block in _blocks(len(weights)):
        white = (factors[block].swapaxes(1, 2) @ projections[block]).reshape(-1, len(total))
        total += white.T @ white
    return total


def _new_basis(stats: IvectorStats, importance: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the (R, R) basis in which the training i-vectors fit the prior, and the prior's new offset.

    Their covariance becomes I, their mean lies along the first axis, and the others go from most to least important.
    """
    mean = stats.total / stats.utterances
    variances, axes = np.linalg.eigh(stats.scatter / stats.utterances - np.outer(mean, mean))
    deviations = np.sqrt(np.maximum(variances, _LEAST_PRIOR_VARIANCE))
    white_mean = mean @ axes / deviations
    turn = np.linalg.qr(white_mean[:, None], mode="complete").Q
    turn[:, 0] = white_mean / np.linalg.norm(white_mean)
    basis = axes * deviations @ turn
    rest = basis[:, 1:]
    basis[:, 1:] = rest @ np.linalg.eigh(rest.T @ importance @ rest).eigenvectors[:, ::-1]
    return basis, float(np.linalg.norm(white_mean))


def update_extractor(
    model: IvectorModel, stats: IvectorStats, options: ExtractorOptions | None = None, threads: int = 1
) -> IvectorModel:
    """Return the next model. It equals Kaldi's but for a rotation of the i-vectors, which changes no score."""
    options = options or ExtractorOptions()
    model.check_trainable()
    lineage.check_made_with(stats.cross.shape, model.projections.shape, stats.ubm, model.fingerprint)
    fed = np.flatnonzero(stats.counts >= options.gaussian_min_count)
    if not len(fed):
        raise SvError(
            f"no Gaussian has {options.gaussian_min_count:g} frames, since {model.num_gauss} share "
            f"{stats.counts.sum():.0f}; use more speech or fewer Gaussians"
        )
    projections = model.projections.astype(np.float64)

    def update_gaussian(number: int) -> np.ndarray:
        """Move its projection, and return the part of its frames' outer products that the new one explains."""
        moment = unpack(stats.moments[number]).astype(np.float64)
        projection = projections[number]
        cross = stats.cross[number]
        projection += _divide(cross - projection @ moment, moment)
        half = (cross - projection @ moment / 2) @ projection.T
        return half + half.T

    explained = np.array(list(ordered_map(update_gaussian, fed.tolist(), threads)))
    precisions = model.precisions.copy()
    if stats.frame_scatters is not None:
        residuals = stats.frame_scatters[fed] - explained
        precisions[fed] = _floored_precisions(residuals, stats.counts[fed], options.variance_floor_factor)
    basis, prior_offset = _new_basis(stats, _importance(projections, precisions, model.weights))
    for block in _blocks(model.num_gauss):
        rows = projections[block].reshape(-1, model.rank)
        rows[:] = rows @ basis
    return replace(model, projections=projections, precisions=precisions, prior_offset=prior_offset)
