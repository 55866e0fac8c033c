"""Gaussian mixtures with full covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sv.errors import SvError
from sv.gmm.model import DiagGmm
from sv.native.loader import LANES, Kernels, aligned, round_up

_kernels = Kernels("sv.gmm.kernels")


def precision_factors(precisions: np.ndarray) -> np.ndarray:
    """Return the lower triangular L of each of (G, D, D) precisions, such that L @ L.T is it and x @ L is white."""
    try:
        return np.linalg.cholesky(precisions)
    except np.linalg.LinAlgError:
        worst = np.linalg.eigvalsh(precisions)[:, 0].argmin()
        raise SvError(f"the covariance of Gaussian {worst} is singular or not positive") from None


def log_normalisers(factors: np.ndarray) -> np.ndarray:
    """Return each Gaussian's log density at its own mean, from (G, D, D) precision factors."""
    return np.log(np.diagonal(factors, axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class FullGmm:
    """A mixture has weights (G,), means (G, D) and precisions (G, D, D), the inverses of its covariances."""

    weights: np.ndarray
    means: np.ndarray
    precisions: np.ndarray

    def __post_init__(self) -> None:
        shape = self.means.shape
        if len(shape) != 2 or self.weights.shape != shape[:1] or self.precisions.shape != (*shape, shape[1]):
            raise SvError(
                f"weights {self.weights.shape}, means {shape} and precisions {self.precisions.shape} are not of one "
                "model, (G,) (G, D) (G, D, D)"
            )

    @classmethod
    def of(cls, gmm: "DiagGmm | FullGmm") -> "FullGmm":
        """Return the same mixture, with its covariances written in full."""
        if isinstance(gmm, FullGmm):
            return gmm
        gmm.check_single()
        return cls(gmm.weights, gmm.means, np.eye(gmm.dim) / gmm.variances[:, None, :])

    @property
    def num_gauss(self) -> int:
        """Return G, the number of Gaussians."""
        return len(self.means)

    @property
    def dim(self) -> int:
        """Return D, the dimension of a frame."""
        return self.means.shape[1]

    @cached_property
    def factors(self) -> np.ndarray:
        """Return the (G, D, D) Cholesky factors of the precisions."""
        return precision_factors(self.precisions)

    @cached_property
    def peaks(self) -> np.ndarray:
        """Return each Gaussian's weighted log density at its own mean."""
        return np.log(np.maximum(self.weights, 1e-30)) + log_normalisers(self.factors)

    @cached_property
    def diagonal(self) -> DiagGmm:
        """Return the mixture with only the covariances' diagonals, which preselects Gaussians."""
        variances = np.diagonal(np.linalg.inv(self.precisions), axis1=1, axis2=2)
        return DiagGmm(self.weights, self.means, variances.copy())

    @cached_property
    def _bank(self) -> np.ndarray:
        """Return the matrices that take a centred row [1, x] to its white offsets, by Gaussian and by 16 columns."""
        maps = np.zeros((self.num_gauss, self.dim + 1, round_up(self.dim)), np.float32)
        maps[:, 0, : self.dim] = np.einsum("gd,gde->ge", self.diagonal.centre - self.means, self.factors)
        maps[:, 1:, : self.dim] = self.factors
        blocks = maps.reshape(self.num_gauss, self.dim + 1, -1, LANES).swapaxes(1, 2)
        bank = aligned(*blocks.shape)
        bank[:] = blocks
        return bank

    def log_densities(self, chosen: np.ndarray, expanded: np.ndarray) -> np.ndarray:
        """Return the (frames, top) weighted log densities, given what select_gaussians made of `diagonal`."""
        count, top = chosen.shape
        distances = np.empty((count, top), np.float32)
        index = np.empty(2 * chosen.size + self.num_gauss + 1, np.int32)
        _kernels.squared_distances(
            expanded=expanded,
            count=count,
            terms=expanded.shape[1],
            chosen=chosen,
            top=top,
            gaussians=self.num_gauss,
            bank=self._bank,
            dim=self.dim,
            index=index,
            distances=distances,
        )
        return self.peaks.astype(np.float32)[chosen] - distances / 2
