"""A recording as one long unit vector: its whitened offsets from a UBM's means."""

from dataclasses import dataclass

import numpy as np

from sv.gmm.model import DiagGmm
from sv.gmm.score import select_gaussians
from sv.gmm.stats import accumulate
from sv.native.random import gaussian

_NEAREST = 4
_SPARE_AXES = 20


def fit_whiteners(ubm: DiagGmm, frames: np.ndarray, shrink: float) -> np.ndarray:
    """(G, D, D) matrices that whiten each Gaussian's full covariance, shrunk toward its diagonal by `shrink` frames."""
    top = min(_NEAREST, ubm.num_gauss)
    chosen, log_shares = (each.ravel() for each in select_gaussians(ubm, ubm.check_features(frames), top)[:2])
    pairs = np.flatnonzero(log_shares > np.log(0.01))
    pairs = pairs[np.argsort(chosen[pairs], kind="stable")]
    groups = np.split(pairs, np.searchsorted(chosen[pairs], np.arange(1, ubm.num_gauss)))
    whiteners = []
    for own, mean, variances in zip(groups, ubm.means, ubm.variances):
        shares = np.exp(log_shares[own])
        offsets = (frames[own // top] - mean) * np.sqrt(shares)[:, None]
        covariance = (offsets.T @ offsets + shrink * np.diag(variances)) / (shares.sum() + shrink)
        whiteners.append(np.linalg.inv(np.linalg.cholesky(covariance)))
    return np.array(whiteners, np.float32)


def supervector(ubm: DiagGmm, whiteners: np.ndarray, frames: np.ndarray, relevance: float) -> np.ndarray:
    """(G * D,), of length 1."""
    stats = accumulate(ubm, frames, squares=False)
    counts = stats.counts[:, None]
    offsets = ((stats.sums - counts * ubm.means) / np.sqrt(counts + relevance)).astype(np.float32)
    vector = (whiteners @ offsets[..., None]).ravel()
    return vector / np.linalg.norm(vector)


@dataclass(frozen=True, eq=False)
class Spread:
    """How supervectors vary: their mean, and their leading axes, scaled so that I - axes.T @ axes is the precision."""

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, rank: int) -> "Spread":
        """From (count, size) vectors, by randomised subspace iteration."""
        centre, count = vectors.mean(axis=0), len(vectors)
        rank = max(min(rank, count // 4), 1)  # the last axis kept is not damped

        def project(basis: np.ndarray) -> np.ndarray:
            return basis.T @ vectors - np.outer(basis.sum(axis=0), centre)

        basis = gaussian(0, count * min(rank + _SPARE_AXES, count)).reshape(count, -1)
        for _ in range(2):
            directions = project(basis)
            basis = np.linalg.qr(vectors @ directions.T - directions @ centre)[0]
        directions = project(basis).astype(np.float64)
        variances, mixtures = np.linalg.eigh(directions @ directions.T)
        variances, mixtures = np.maximum(variances[-rank:], 1e-12), mixtures[:, -rank:]
        axes = (mixtures * np.sqrt((1 - variances[0] / variances) / variances)).T @ directions
        return cls(centre, axes.astype(np.float32))

    def detector(self, vector: np.ndarray) -> np.ndarray:
        """Weights for centred tests, from a speaker's summed supervectors. The tests then need no projection."""
        offset = vector / np.linalg.norm(vector) - self.centre
        weights = offset - (self.axes @ offset) @ self.axes
        return weights / np.sqrt(weights @ offset)
