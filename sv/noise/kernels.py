"""Tracking a noise that changes."""

import math

import numpy as np

from sv.native.compiler import Floats, Longs, kernel
from sv.native.simd import shifted


@kernel
def quiet_means(
    mel: Floats, bins: int, loudness: Floats, starts: Longs, limits: Floats, knots: int, window: int, quiet: int,
    floor: float, out: Floats,
) -> None:  # fmt: skip
    """Set each row of `out`, which starts as zeros, to `floor` plus the mean of a window's `quiet` least loud frames.

    `limits` holds the loudness of the loudest of those. Among frames that equal it, the earlier are taken.
    """
    for knot in range(knots):
        start = starts[knot]
        total = shifted(out, knot * bins)
        ties = quiet
        for t in range(start, start + window):
            ties -= loudness[t] < limits[knot]
        for t in range(start, start + window):
            if loudness[t] == limits[knot]:
                ties -= 1
            if loudness[t] < limits[knot] or (loudness[t] == limits[knot] and ties >= 0):
                for b in range(bins):
                    total[b] += mel[t * bins + b]
        for b in range(bins):
            total[b] = total[b] / np.float32(quiet) + np.float32(floor)


@kernel
def interpolate(rows: Floats, bins: int, starts: Longs, knots: int, window: int, count: int, out: Floats) -> None:
    """Fill `count` frames by joining the rows, each of which lies at the centre of its window. One row is spare."""
    left = 0
    for t in range(count):
        start = t - window / 2
        while left + 1 < knots and starts[left + 1] <= start:
            left += 1
        span = starts[left + 1] - starts[left] if left + 1 < knots else math.inf
        share = np.float32(max(start - starts[left], 0.0) / span)
        for b in range(bins):
            out[t * bins + b] = rows[left * bins + b] + share * (rows[(left + 1) * bins + b] - rows[left * bins + b])
