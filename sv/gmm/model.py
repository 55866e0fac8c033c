"""Diagonal Gaussian mixtures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sv.errors import SvError, check_matrix
from sv.gmm import lineage
from sv.native.loader import LANES, aligned, round_up


def check_dimension(features: np.ndarray, dim: int) -> None:
    """Refuse features that are not (frames, dim)."""
    check_matrix("the features", features)
    if features.shape[1] != dim:
        raise SvError(f"the features have dimension {features.shape[1]}, but the model has {dim}")


@dataclass(frozen=True, eq=False)
class DiagGmm:
    """A mixture has weights (G,), means (G, D) and variances (G, D).

    A stack of models has one more leading axis on each; weights and variances of length 1 there are shared by all.
    `parent` is the fingerprint of the UBM that a speaker's model was adapted from, if that is known.
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    parent: bytes = b""

    def __post_init__(self) -> None:
        shape = self.means.shape
        stacks = [shape[:-2], (1,)] if len(shape) == 3 else [()]
        is_whole = len(shape) in (2, 3) and self.means.size > 0
        if not (
            is_whole
            and self.weights.shape in [(*stack, shape[-2]) for stack in stacks]
            and self.variances.shape in [(*stack, *shape[-2:]) for stack in stacks]
        ):
            raise SvError(
                f"weights {self.weights.shape}, means {shape} and variances {self.variances.shape} are not of one "
                "model, (G,) (G, D) (G, D), nor of a stack, where each has one more axis"
            )

    @property
    def num_gauss(self) -> int:
        """Return G, the number of Gaussians."""
        return self.means.shape[-2]

    @property
    def dim(self) -> int:
        """Return D, the dimension of a frame."""
        return self.means.shape[-1]

    @cached_property
    def fingerprint(self) -> bytes:
        """Return the few bytes that tell this model from others; see sv.gmm.lineage."""
        return lineage.fingerprint(self.means, self.variances)

    def check_single(self) -> None:
        """Refuse a stack."""
        if self.means.ndim != 2:
            raise SvError(f"one model is needed here, not a stack of {len(self.means)}")

    def check_values(self) -> None:
        """Refuse numbers that make no mixture."""
        if not (self.variances.min() > 0 and np.isfinite(self.variances.max() + abs(self.means).max())):
            raise SvError("the model has a variance that is not positive, or a value that is out of range")
        if not (self.weights.min() >= 0 and abs(self.weights.sum(axis=-1) - 1).max() <= 0.01):
            raise SvError("the model's weights are negative or do not sum to 1")

    def take(self, models: np.ndarray | slice) -> "DiagGmm":
        """Return the stack of those models of this stack that have these numbers."""
        weights, variances = (each if len(each) == 1 else each[models] for each in (self.weights, self.variances))
        return DiagGmm(weights, self.means[models], variances)

    def stacked(self) -> "DiagGmm":
        """Return this model as a stack of one."""
        return DiagGmm(self.weights[None], self.means[None], self.variances[None], self.parent)

    def constants(self, origin: np.ndarray | float = 0.0) -> np.ndarray:
        """Return each Gaussian's weighted log density at the (D,) point `origin`."""
        variances = self.variances.astype(np.float64)
        spread = np.log(2 * np.pi * variances) + (self.means - origin) ** 2 / variances
        return np.log(np.maximum(self.weights, 1e-30)) - 0.5 * spread.sum(axis=-1)

    def check_features(self, features: np.ndarray) -> np.ndarray:
        """Return (frames, D) features as the kernels take them."""
        self.check_single()
        check_dimension(features, self.dim)
        return np.ascontiguousarray(features, np.float32)

    @cached_property
    def centre(self) -> np.ndarray:
        """Return the mixture's (D,) mean. The kernels work about this point, where float32 loses least."""
        return (self.weights.astype(np.float64) @ self.means).astype(np.float32)

    @cached_property
    def coefficients(self) -> np.ndarray:
        """Return the matrix that takes centred rows [1, x, x*x] to log densities, padded as sv.native.matmul needs."""
        count, dim = self.means.shape
        matrix = aligned(round_up(2 * dim + 1, 4), round_up(count, 64) + LANES)
        matrix[:] = 0
        matrix[0] = -1e30
        matrix[0, :count] = self.constants(self.centre)
        matrix[1 : dim + 1, :count] = ((self.means - self.centre) / self.variances).T
        matrix[dim + 1 : 2 * dim + 1, :count] = -0.5 / self.variances.T
        return matrix
