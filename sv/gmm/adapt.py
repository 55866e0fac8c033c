"""MAP adaptation, after Reynolds, Quatieri and Dunn (2000)."""

import numpy as np

from sv.errors import SvError
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats

RELEVANCE = 16.0
_VARIANCE_FLOOR = 0.01  # of the UBM's


def map_adapt(ubm: DiagGmm, stats: Stats, *, relevance: float = RELEVANCE, update: str = "m") -> DiagGmm:
    """Return the UBM with the means (m), variances (v) and weights (w) that `update` names adapted to a speaker.

    A mean becomes (F + relevance * mean) / (N + relevance), where N and F are that Gaussian's count and sums. Variances
    need `stats.squares`.
    """
    if stats.sums.shape != ubm.means.shape or ("v" in update and stats.squares.shape != ubm.means.shape):
        raise SvError(f"the statistics are not of a model of shape {ubm.means.shape}, or lack the squares for v")
    counts = stats.counts[:, None]
    mass = np.maximum(counts + relevance, 1e-10)
    prior = mass - counts
    weights = ubm.weights
    means = ubm.means
    variances = ubm.variances
    mean = (stats.sums + prior * ubm.means) / mass
    if "m" in update:
        means = mean
    if "v" in update:
        second = (stats.squares + prior * (ubm.variances + np.square(ubm.means, dtype=np.float64))) / mass
        variances = np.maximum(
            second - 2 * mean * means + np.square(means, dtype=np.float64), _VARIANCE_FLOOR * variances
        )
    if "w" in update:
        share = stats.counts / mass[:, 0]
        weights = share * stats.counts / stats.counts.sum() + (1 - share) * weights
        weights = weights / weights.sum()
    return DiagGmm(weights, means, variances, ubm.fingerprint)
