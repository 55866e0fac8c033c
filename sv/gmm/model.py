"""Diagonal Gaussian mixtures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sv.errors import SvError
from sv.native.loader import LANES, aligned, round_up


@dataclass(frozen=True, eq=False)
class DiagGmm:
    """weights (G,), means (G, D) and variances (G, D).

    A stack of models has one more leading axis on each; weights and variances of length 1 there are shared by all.
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @property
    def num_gauss(self) -> int:
        return self.means.shape[-2]

    @property
    def dim(self) -> int:
        return self.means.shape[-1]

    def take(self, models: np.ndarray | slice) -> "DiagGmm":
        """Some models of a stack."""
        weights, variances = (each if len(each) == 1 else each[models] for each in (self.weights, self.variances))
        return DiagGmm(weights, self.means[models], variances)

    def stacked(self) -> "DiagGmm":
        """This model as a stack of one."""
        return DiagGmm(self.weights[None], self.means[None], self.variances[None])

    def constants(self, origin: np.ndarray | float = 0.0) -> np.ndarray:
        """Each Gaussian's weighted log density at `origin`."""
        variances = self.variances.astype(np.float64)
        spread = np.log(2 * np.pi * variances) + (self.means - origin) ** 2 / variances
        return np.log(np.maximum(self.weights, 1e-30)) - 0.5 * spread.sum(axis=-1)

    def check_features(self, features: np.ndarray) -> np.ndarray:
        if features.ndim != 2 or features.shape[1] != self.dim:
            raise SvError(f"the features have dimension {features.shape[-1]}, but the model has {self.dim}")
        if not len(features):
            raise SvError("there are no frames")
        return np.ascontiguousarray(features, np.float32)

    @cached_property
    def centre(self) -> np.ndarray:
        """The kernels work about this point, where float32 loses least."""
        return (self.weights.astype(np.float64) @ self.means).astype(np.float32)

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The matrix that takes [1, x, x*x], x centred, to log densities; padded as sv.native.matmul needs."""
        count, dim = self.means.shape
        matrix = aligned(round_up(2 * dim + 1, 4), round_up(count, 64) + LANES)
        matrix[:] = 0
        matrix[0] = -1e30
        matrix[0, :count] = self.constants(self.centre)
        matrix[1 : dim + 1, :count] = ((self.means - self.centre) / self.variances).T
        matrix[dim + 1 : 2 * dim + 1, :count] = -0.5 / self.variances.T
        return matrix


class ModelStack:
    """Collects a UBM's speaker models into one stack, holding weights and variances once unless `adapted`."""

    def __init__(self, ubm: DiagGmm, count: int, *, adapted: bool = False) -> None:
        self._ubm, self._adapted, shared = ubm, adapted, ubm.stacked()
        copies = count if adapted else 1
        means = np.empty((count, *ubm.means.shape), np.float32)
        self.models = DiagGmm(shared.weights.repeat(copies, axis=0), means, shared.variances.repeat(copies, axis=0))

    def put(self, number: int, model: DiagGmm) -> None:
        ubm = self._ubm
        if model.means.shape != ubm.means.shape:
            raise SvError(f"the model is {model.num_gauss} x {model.dim}, but the UBM is {ubm.num_gauss} x {ubm.dim}")
        self.models.means[number] = model.means
        if self._adapted:
            self.models.weights[number], self.models.variances[number] = model.weights, model.variances
            return
        # The tolerance allows for Kaldi's text form.
        if any(
            (np.abs(own - base) > 1e-4 * base).any()
            for own, base in ((model.weights, ubm.weights), (model.variances, ubm.variances))
        ):
            raise SvError("its weights or variances are not the UBM's: it comes from another UBM, or needs --adapted")
