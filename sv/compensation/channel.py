"""A channel's or a room's colour, as one offset of the static cepstra."""

import numpy as np

from sv.gmm.model import DiagGmm
from sv.gmm.stats import accumulate

_PASSES = 6


def estimate_offset(ubm: DiagGmm, frames: np.ndarray, static_dim: int) -> np.ndarray:
    """Return the (D,) offset whose removal makes unlabelled (frames, D) features likeliest under the UBM.

    It is 0 beyond `static_dim`. Each EM pass adds sum_g (F_g - N_g mean_g) / var_g over sum_g N_g / var_g, where N and
    F are the counts and sums of the features less the offset so far.
    """
    frames = ubm.check_features(frames)
    static = np.arange(ubm.dim) < static_dim
    offset = ((frames.mean(axis=0, dtype=np.float64) - ubm.centre) * static).astype(np.float32)
    for _ in range(_PASSES):
        stats = accumulate(ubm, frames - offset, squares=False)
        residual = (stats.sums - stats.counts[:, None] * ubm.means) / ubm.variances
        offset += static * residual.sum(axis=0) / (stats.counts @ (1 / ubm.variances))
    return offset
