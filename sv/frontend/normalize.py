"""Normalisation of (frames, dim) features."""

from functools import cache

import numpy as np

from sv.errors import SvError, check_matrix, require_count
from sv.frontend.config import NORMALIZATIONS
from sv.native.loader import Kernels, pad_columns

_kernels = Kernels("sv.frontend.kernels")
_VARIANCE_FLOOR = 1e-10


def moments(features: np.ndarray) -> np.ndarray:
    """Return the (3, dim) counts, sums and sums of squares, which add up across a speaker's utterances."""
    values = features.astype(np.float64)
    return np.array([np.full(values.shape[1], len(values)), values.sum(axis=0), np.einsum("td,td->d", values, values)])


def standardize(features: np.ndarray, totals: np.ndarray, *, variance: bool) -> np.ndarray:
    """Subtract the mean that `totals` (see moments) give, and divide by their standard deviation if asked."""
    count, sums, squares = totals
    mean = sums / count
    result = features - mean
    if variance:
        result /= np.sqrt(np.maximum(squares / count - mean**2, _VARIANCE_FLOOR))
    return result.astype(np.float32)


def _window_starts(frames: int, window: int) -> tuple[np.ndarray, int]:
    """Return each frame's window's start, and their one length. They are centred, but moved inward at the ends."""
    length = min(window, frames)
    return np.clip(np.arange(frames, dtype=np.int32) - window // 2, 0, frames - length), length


def sliding(features: np.ndarray, window: int, *, variance: bool) -> np.ndarray:
    """Subtract the mean of the `window` frames around each frame, and divide by their deviation if asked."""
    starts, length = _window_starts(len(features), window)
    values = np.pad(features.astype(np.float64), ((1, 0), (0, 0)))
    running = np.cumsum([np.ones_like(values), values, values**2], axis=1)
    return standardize(features, running[:, starts + length] - running[:, starts], variance=variance)


@cache
def _quantiles(length: int) -> np.ndarray:
    """Return the standard normal quantile of each rank in a window of `length`, in steps of half a rank."""
    from statistics import NormalDist

    return np.array([0, *(NormalDist().inv_cdf(half / (2 * length)) for half in range(1, 2 * length))], np.float32)


def warp(features: np.ndarray, window: int) -> np.ndarray:
    """Replace each value by the normal quantile of its rank within its window."""
    frames, dim = features.shape
    starts, length = _window_starts(frames, window)
    padded = pad_columns(features)
    ranks = np.empty_like(padded)
    _kernels.window_ranks(rows=padded, count=frames, width=padded.shape[1], starts=starts, window=length, out=ranks)
    return _quantiles(length)[(2 * ranks[:, :dim]).astype(np.intp)]


def normalize(features: np.ndarray, method: str, window: int = 300) -> np.ndarray:
    """Apply one of NORMALIZATIONS to (frames, dim) features. `window` is in frames, for those that slide."""
    if method not in NORMALIZATIONS:
        raise SvError(f"the normalisation is {method!r}, but must be one of {', '.join(NORMALIZATIONS)}")
    if method == "none":
        return features
    check_matrix("the features", features)
    require_count("the window", window, 1, 1 << 30)
    if method == "warp":
        return warp(features, window)
    if method.startswith("sliding"):
        return sliding(features, window, variance=method == "sliding-var")
    return standardize(features, moments(features), variance=method == "mean-var")
