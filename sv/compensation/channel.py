"""A channel's or a room's colour, as one offset of the static cepstra."""

import numpy as np

from sv.gmm.model import DiagGmm
from sv.gmm.stats import accumulate

_PASSES = 6


def estimate_offset(ubm: DiagGmm, frames: np.ndarray, static_dim: int) -> np.ndarray:
    """The vector whose removal makes unlabelled (frames, D) features likeliest under the UBM; 0 beyond `static_dim`."""
    frames = ubm.check_features(frames)
    static = np.arange(ubm.dim) < static_dim
    offset = ((frames.mean(axis=0, dtype=np.float64) - ubm.centre) * static).astype(np.float32)
    for _ in range(_PASSES):
        stats = accumulate(ubm, frames - offset, squares=False)
        residual = (stats.sums - stats.counts[:, None] * ubm.means) / ubm.variances
        offset += static * residual.sum(axis=0) / (stats.counts @ (1 / ubm.variances))
    return offset
