"""Noise estimates, and subtraction."""

import numpy as np

from sv.native.compiler import Floats, Ints, Longs, kernel
from sv.native.simd import lane_numbers, lane_sum, load, signed_to_float, splat, where


@kernel
def quiet_means(
    mel: Floats, bins: int, loudness: Floats, starts: Ints, knots: int, window: int, quiet: int, out: Floats
) -> None:
    """Add up each window's `quiet` least loud frames, the earlier first among equals. Reads 15 past loudness' end."""
    lanes = signed_to_float(lane_numbers())
    for knot in range(knots):
        start = starts[knot]
        for t in range(window):
            own, below = loudness[start + t], splat(0.0)
            for u in range(0, window, 16):
                others = where(lanes < window - u, load(loudness, start + u), 3e38)
                below += where(others < own, 1.0, where(others == own, where(lanes < t - u, 1.0, 0.0), 0.0))
            if lane_sum(below) < quiet:
                for b in range(bins):
                    out[knot * bins + b] += mel[(start + t) * bins + b]


@kernel
def interpolate(knots: Floats, bins: int, places: Floats, count: int, out: Floats) -> None:
    """Row t of out lies at the fractional row places[t] of knots, which has one spare row."""
    for t in range(count):
        left = int(places[t])
        share = places[t] - left
        for b in range(bins):
            out[t * bins + b] = knots[left * bins + b] + share * (knots[(left + 1) * bins + b] - knots[left * bins + b])


@kernel
def subtract(
    mel: Floats, count: int, bins: int, noise: Floats, step: int, alpha: float, beta: float, out: Floats
) -> None:
    """Frame t's noise starts at t * step."""
    over, floor = np.float32(alpha), np.float32(beta)
    for t in range(count):
        for b in range(bins):
            out[t * bins + b] = max(mel[t * bins + b] - over * noise[t * step + b], floor * mel[t * bins + b])


@kernel
def row_sums(mel: Floats, count: int, bins: int, out: Floats) -> None:
    """NumPy is slow along rows this short."""
    lanes, whole = signed_to_float(lane_numbers()), bins & -16
    for t in range(count):
        total = splat(0.0)
        for b in range(0, whole, 16):
            total += load(mel, t * bins + b)
        if (t + 1) * bins >= 16:  # the row's tail is the end of the 16 values that end with it
            total += where(lanes > 15 - bins + whole, load(mel, (t + 1) * bins - 16), 0.0)
        else:
            for b in range(bins):
                total += where(lanes == b, mel[t * bins + b], 0.0)
        out[t] = lane_sum(total)


@kernel
def add_rows(mel: Floats, bins: int, rows: Longs, count: int, out: Floats) -> None:
    for i in range(count):
        for b in range(bins):
            out[b] += mel[rows[i] * bins + b]
