"""Linear maps that are fitted to a set of vectors."""

from dataclasses import dataclass

import numpy as np

from sv.native.random import gaussian

_SPARE_AXES = 20


def unit(vector: np.ndarray) -> np.ndarray:
    """Scale a vector to length 1."""
    return vector / np.linalg.norm(vector)


@dataclass(frozen=True, eq=False)
class Damping:
    """A damping plays down the directions in which vectors vary most.

    `centre` (size,) is their mean. `axes` (rank, size) are those directions, scaled so that I - axes.T @ axes is the
    precision.
    """

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, rank: int) -> "Damping":
        """Fit to (count, size) vectors, by randomised subspace iteration."""
        centre = vectors.mean(axis=0)
        count = len(vectors)
        rank = max(min(rank, count // 4), 1)  # the last axis kept is not damped

        def project(basis: np.ndarray) -> np.ndarray:
            return basis.T @ vectors - np.outer(basis.sum(axis=0), centre)

        basis = gaussian(0, count * min(rank + _SPARE_AXES, count)).reshape(count, -1)
        for _ in range(2):
            directions = project(basis)
            basis = np.linalg.qr(vectors @ directions.T - directions @ centre).Q
        directions = project(basis).astype(np.float64)
        variances, mixtures = np.linalg.eigh(directions @ directions.T)
        variances = np.maximum(variances[-rank:], 1e-12)
        mixtures = mixtures[:, -rank:]
        axes = (mixtures * np.sqrt((1 - variances[0] / variances) / variances)).T @ directions
        return cls(centre, axes.astype(np.float32))

    def __call__(self, offset: np.ndarray) -> np.ndarray:
        """Multiply a (size,) offset from the centre by the precision."""
        return offset - (self.axes @ offset) @ self.axes
