"""Elementary functions on vectors, to about float32's precision."""

import math

from sv.native.compiler import inline
from sv.native.simd import Vec, as_bits, from_bits, maximum, minimum, signed_to_float, where

_LN2 = math.log(2)
_LN2_HIGH = 355 / 512  # short enough that its product with an exponent is exact
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits


@inline
def exp(x: Vec) -> Vec:
    """Return e**x for x within +-87, and the end values outside."""
    x = minimum(maximum(x, -87.0), 87.0)
    rounded = x * (1 / _LN2) + _ROUNDER
    whole = rounded - _ROUNDER
    r = x - whole * _LN2_HIGH - whole * (_LN2 - _LN2_HIGH)
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return from_bits(as_bits(series) + (as_bits(rounded) << 23))


@inline
def log(x: Vec) -> Vec:
    """Return the natural logarithm of positive normal numbers."""
    exponent = (as_bits(x) - 0x3F3504F3) & 0xFF800000  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    mantissa = from_bits(as_bits(x) - exponent)
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    return signed_to_float(exponent) * (_LN2 / 2**23) + s * (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9)))))


@inline
def sine(x: Vec) -> Vec:
    """Return sin(x) for x within +-pi/2."""
    z = x * x
    return x * (1 + z * (-1 / 6 + z * (1 / 120 + z * (-1 / 5040 + z * (1 / 362880 - z * (1 / 39916800))))))


@inline
def normal_tails(z: Vec) -> tuple[Vec, Vec]:
    """Return the standard normal's mass below and above z, each with a small relative error."""
    size = minimum(maximum(z, 0 - z), 12.0)
    t = 1 / (1 + 0.3 * size)
    # A least-squares fit, in t, of the far tail divided by t * exp(-z*z/2).
    fit = -0.061986141 + t * (0.215259999 + t * (-0.162321328 + t * 0.0368939707))
    fit = 0.119614078 + t * (0.120980588 + t * (0.0985333621 + t * (0.13302545 + t * fit)))
    far = t * fit * exp(-0.5 * size * size)
    return where(z < 0, far, 1 - far), where(z < 0, 1 - far, far)
