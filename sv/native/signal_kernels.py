"""Counter-based Gaussian noise, and single passes over samples."""

import math

import numpy as np

from sv.native.compiler import Floats, Shorts, inline, kernel
from sv.native.functions import log, sine
from sv.native.simd import (
    Vec,
    as_bits,
    from_bits,
    lane_max,
    lane_numbers,
    lane_sum,
    load,
    maximum,
    signed_to_float,
    splat,
    sqrt,
    store,
)


@inline
def _scramble(bits: Vec) -> Vec:
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


@kernel
def gaussian(seed: int, first: int, count: int, out: Floats) -> None:
    """Write values `first` to `first + count` of the seed's stream, by the Box-Muller method. Both come in 32s."""
    for i in range(0, count, 32):
        state = _scramble(lane_numbers() + (first + i) // 2 + seed) ^ (seed >> 31)
        one = _scramble(state)
        other = _scramble(state + 0x9E3779B9)
        radius = sqrt(maximum(-2 * log((signed_to_float(one >> 1) + 0.5) * 2.0**-31), 0.0))
        angle = signed_to_float(other) * (math.pi / 2**32)
        cosine = sine(math.pi / 2 - maximum(angle, 0 - angle))
        store(out, i, radius * sine(angle))
        store(out, i + 16, radius * from_bits(as_bits(cosine) ^ (one << 31)))


@kernel
def add_shorts(samples: Shorts, count: int, scale: float, out: Floats) -> None:
    """Set `out` to samples + scale * out."""
    factor = np.float32(scale)
    for i in range(count):
        out[i] = samples[i] + factor * out[i]


@kernel
def sum_squares(samples: Floats, count: int) -> float:
    """Return the sum of squares, added in one order on every processor, which BLAS does not promise."""
    total = 0.0
    whole = count & -32
    for start in range(0, whole, 4096):
        even = odd = splat(0.0)
        for i in range(start, min(start + 4096, whole), 32):
            even += load(samples, i) * load(samples, i)
            odd += load(samples, i + 16) * load(samples, i + 16)
        total += lane_sum(even + odd)
    for i in range(whole, count):
        total += samples[i] * samples[i]
    return total


@kernel
def round_to_shorts(samples: Floats, count: int, out: Shorts) -> int:
    """Write the samples in 16 bits, and return 1 if they had to be scaled down to fit."""
    highs = lows = splat(0.0)
    for i in range(0, count & -16, 16):
        highs = maximum(highs, load(samples, i))
        lows = maximum(lows, 0 - load(samples, i))
    high = lane_max(highs)
    low = lane_max(lows)
    for i in range(count & -16, count):
        high = max(high, samples[i])
        low = max(low, -samples[i])
    excess = max(high / 32767.49, low / 32768.49)
    scale = np.float32(0.9999 / excess if excess > 1 else 1)
    for i in range(count):
        out[i] = np.int32(np.rint(samples[i] * scale))
    return excess > 1
