"""Counter-based Gaussian noise."""

import math

from sv.native.compiler import Floats, inline, kernel
from sv.native.functions import log, sine
from sv.native.simd import Vec, as_bits, from_bits, lane_numbers, maximum, signed_to_float, sqrt, store


@inline
def _scramble(bits: Vec) -> Vec:
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


@kernel
def gaussian(seed: int, first: int, count: int, out: Floats) -> None:
    """Values first to first + count of the seed's stream, both multiples of 32, by the Box-Muller method."""
    for i in range(0, count, 32):
        state = _scramble(lane_numbers() + (first + i) // 2 + seed) ^ (seed >> 31)
        one, other = _scramble(state), _scramble(state + 0x9E3779B9)
        radius = sqrt(maximum(-2 * log((signed_to_float(one >> 1) + 0.5) * 2.0**-31), 0.0))
        angle = signed_to_float(other) * (math.pi / 2**32)
        cosine = sine(math.pi / 2 - maximum(angle, 0 - angle))
        store(out, i, radius * sine(angle))
        store(out, i + 16, radius * from_bits(as_bits(cosine) ^ (one << 31)))
