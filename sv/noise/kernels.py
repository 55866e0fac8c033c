"""The noise tracker."""

from sv.native.compiler import Floats, Ints, kernel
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
