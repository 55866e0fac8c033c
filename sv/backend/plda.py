"""PLDA in Kaldi's form: a speaker is a Gaussian point, and each of their vectors is that plus Gaussian noise."""

from dataclasses import dataclass

import numpy as np

from sv.backend.scatter import Scatter, diagonalise
from sv.errors import SvError
from sv.options import check_options, option


@dataclass(frozen=True)
class AdaptOptions:
    """These are the options of ivector-adapt-plda."""

    within_covar_scale: float = option(0.3, "Share of the excess variance that goes within speakers.", within=(0, 100))
    between_covar_scale: float = option(0.7, "Share that goes between speakers.", within=(0, 100))
    mean_diff_scale: float = option(1.0, "How much the shift of the mean counts as variance.", within=(0, 100))

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True, eq=False)
class Plda:
    """After transform @ (x - mean), the covariance is I within speakers and diag(psi) between them.

    `mean` and `psi` are (D,), and `transform` is (D, D).
    """

    mean: np.ndarray
    transform: np.ndarray
    psi: np.ndarray

    @property
    def dim(self) -> int:
        """Return D, the size of a vector."""
        return len(self.mean)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Take (count, D) vectors into the model's own space."""
        return (vectors - self.mean) @ self.transform.T

    def smoothed(self, factor: float) -> "Plda":
        """Return the model with this much of the covariance between speakers added to that within."""
        within = 1 + factor * self.psi
        return Plda(self.mean, self.transform / np.sqrt(within)[:, None], self.psi / within)


def _em_pass(
    scatter: Scatter, offsets: np.ndarray, within: np.ndarray, between: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the next covariances. Where both are diagonal, every speaker's posterior is too, whatever their count."""
    transform, psi = diagonalise(within, between)
    counts, kinds, speakers = np.unique(scatter.counts, return_inverse=True, return_counts=True)
    leftover = 1 / (1 + counts[:, None] * psi)
    variances = psi * leftover
    # For a speaker of n vectors, the mean less the expected point is r, and that point is n psi r.
    residuals = offsets @ transform.T
    residuals *= (leftover * np.sqrt(counts)[:, None])[kinds]
    new_within = residuals.T @ residuals + np.diag(speakers * counts @ variances)
    residuals *= np.sqrt(scatter.counts)[:, None]
    new_between = np.outer(psi, psi) * (residuals.T @ residuals) + np.diag(speakers @ variances)
    back = within @ transform.T  # the transform's inverse
    return (scatter.within + back @ new_within @ back.T) / scatter.count, back @ new_between @ back.T / len(kinds)


def train_plda(scatter: Scatter, passes: int = 10) -> Plda:
    """Fit by EM from identity covariances, as ivector-compute-plda does. A speaker may have a single vector."""
    if len(scatter.counts) < 2:
        raise SvError("there is only one speaker, which does not show how speakers differ")
    scatter.require_repeats()
    if (rank := scatter.within_rank()) < scatter.dim:
        raise SvError(
            f"the covariance within speakers is singular: their vectors vary in only {rank} of {scatter.dim} "
            "directions; reduce them first, with train-transform --method=lda"
        )
    mean = scatter.means.mean(axis=0)
    offsets = scatter.means - mean
    within = between = np.eye(scatter.dim)
    for _ in range(passes):
        within, between = _em_pass(scatter, offsets, within, between)
    return Plda(mean, *diagonalise(within, between))


def adapt_plda(plda: Plda, mean: np.ndarray, covariance: np.ndarray, options: AdaptOptions | None = None) -> Plda:
    """Adapt to unlabelled vectors with this (D,) mean and (D, D) covariance, as ivector-adapt-plda does.

    In each direction in which they vary more than the model expects, the excess is shared between its two covariances.
    """
    options = options or AdaptOptions()
    shift = mean - plda.mean
    covariance = covariance + options.mean_diff_scale * np.outer(shift, shift)
    total = 1 + plda.psi
    to_unit_total = plda.transform / np.sqrt(total)[:, None]
    variances, axes = np.linalg.eigh(to_unit_total @ covariance @ to_unit_total.T)
    excess = axes * np.maximum(variances - 1, 0) @ axes.T
    within = np.diag(1 / total) + options.within_covar_scale * excess
    between = np.diag(plda.psi / total) + options.between_covar_scale * excess
    transform, psi = diagonalise(within, between)
    return Plda(mean, transform @ to_unit_total, psi)
