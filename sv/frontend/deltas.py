"""Filters along time: deltas as Kaldi's add-deltas makes them, and RASTA."""

from collections.abc import Callable
from functools import cache

import numpy as np

from sv.native.loader import LANES, Kernels

_kernels = Kernels("sv.frontend.kernels")
_RASTA_POLE = 0.98


@cache
def _delta_kernel(order: int, window: int) -> Callable[..., None]:
    slope = np.arange(-window, window + 1) / (window * (window + 1) * (2 * window + 1) / 3)
    rows = [np.pad([1.0], order * window)]
    for _ in range(order):
        rows.append(np.convolve(rows[-1], slope, mode="same"))
    return _kernels.with_settings("deltas", taps=np.array(rows, np.float32), orders=order + 1, reach=order * window)


def add_deltas(static: np.ndarray, order: int = 1, window: int = 2) -> np.ndarray:
    """Append `order` orders of deltas to (frames, dim) features, which gives (frames, dim * (order + 1)).

    A delta is the least-squares slope over `window` frames on each side, with the end frames repeated.
    """
    if order == 0:
        return static
    frames, dim = static.shape
    source = np.zeros(static.size + LANES, np.float32)
    source[: static.size] = static.ravel()
    out = np.empty(static.size * (order + 1) + LANES, np.float32)
    _delta_kernel(order, window)(source, frames, dim, out)
    return out[:-LANES].reshape(frames, -1)


def rasta(static: np.ndarray) -> np.ndarray:
    """Filter each column by 0.1 (2 + z^-1 - z^-3 - 2 z^-4) / (1 - 0.98 z^-1), advanced by two frames."""
    slopes = np.ascontiguousarray(add_deltas(static)[:, static.shape[1] :])
    _kernels.one_pole(slopes, *slopes.shape, _RASTA_POLE)
    return slopes
