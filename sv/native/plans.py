"""Tables for sv.native.fft."""

from functools import cache

import numpy as np


@cache
def fft_plan(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `size` roots of unity as (cos, sin) pairs, and the bit-reversed order of size/2 points."""
    order = np.zeros(1, np.int32)
    while len(order) < size // 2:
        order = np.concatenate([2 * order, 2 * order + 1])
    return np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32), order
