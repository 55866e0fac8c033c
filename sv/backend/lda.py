"""LDA and WCCN, as matrices in Kaldi's form: one more column than the vectors have values holds an offset."""

from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.backend.scatter import Scatter, diagonalise, whitener
from sv.errors import SvError
from sv.options import check_options, option


@dataclass(frozen=True)
class LdaOptions:
    """These are the options of ivector-compute-lda. WCCN takes the last two."""

    dim: int = option(100, "Dimensions that LDA keeps.", within=(1, limits.VECTOR_DIMENSION))
    total_covariance_factor: float = option(
        0.0, "At 0 the covariance within speakers is made white, and at 1 the total one.", within=(0, 1)
    )
    covariance_floor: float = option(1e-6, "Floor on its eigenvalues, as a share of the largest.", within=(1e-12, 1))

    def __post_init__(self) -> None:
        check_options(self)


def _covariance_to_whiten(scatter: Scatter, options: LdaOptions) -> np.ndarray:
    if not options.total_covariance_factor:
        scatter.require_repeats(", or --total-covariance-factor must be above 0")
    if not scatter.within_rank():
        raise SvError("no speaker has two different vectors, so nothing shows how a speaker varies")
    return (scatter.within + options.total_covariance_factor * scatter.between) / scatter.count


def _centring(linear: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return np.column_stack([linear, -linear @ mean]).astype(np.float32)


def fit_lda(scatter: Scatter, options: LdaOptions | None = None) -> np.ndarray:
    """Return the (dim, D + 1) map to the centred directions that best tell speakers apart, as ivector-compute-lda."""
    options = options or LdaOptions()
    speakers = len(scatter.counts)
    if options.dim > scatter.dim:
        raise SvError(f"--dim is {options.dim}, but the vectors have only {scatter.dim} values")
    if options.dim >= speakers:
        raise SvError(f"--dim is {options.dim}, but {speakers} speakers differ in at most {speakers - 1} directions")
    covariance = _covariance_to_whiten(scatter, options)
    linear, _ = diagonalise(covariance, scatter.between / scatter.count, options.covariance_floor)
    return _centring(linear[: options.dim], scatter.mean)


def fit_wccn(scatter: Scatter, options: LdaOptions | None = None) -> np.ndarray:
    """Return the (D, D + 1) map that centres vectors, and makes their covariance within speakers the identity."""
    options = options or LdaOptions()
    return _centring(whitener(_covariance_to_whiten(scatter, options), options.covariance_floor), scatter.mean)


def apply_transform(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Map (..., D) vectors by a linear (K, D) or an affine (K, D + 1) matrix."""
    size = vectors.shape[-1]
    if matrix.shape[1] not in (size, size + 1):
        raise SvError(f"the matrix has {matrix.shape[1]} columns, but the vectors that reach it have {size} values")
    mapped = vectors @ matrix[:, :size].T
    return mapped + matrix[:, size] if matrix.shape[1] > size else mapped
