"""Adding noise so faint that rounding to 16 bits would change its power."""

import numpy as np

from sv.errors import SvError

FAINT_POWER = 36.0  # above it, rounding's own power of 1/12 adds under 0.01 dB
LEAST_COLOURED_POWER = 1.0  # below it, rounding's white noise would drown a noise's colour
_TOLERANCE_DB = 0.05
_BISECTIONS = 20


def round_mixture(samples: np.ndarray, scaled_noise: np.ndarray) -> np.ndarray:
    """Return the sum in whole 16-bit steps, as float32."""
    return np.clip(np.rint(samples + scaled_noise), -32768, 32767)


def rounded_gain(samples: np.ndarray, noise: np.ndarray, power: float, *, is_white: bool) -> np.float32:
    """Return the noise's gain at which the rounded mixture differs from the samples by a mean square of `power`."""

    def added_power(gain: float) -> float:
        return float(np.square(round_mixture(samples, np.float32(gain) * noise) - samples).mean(dtype=np.float64))

    low = 0.0
    high = 2 * (np.sqrt(power) + 1) / noise.std()
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if added_power(middle) < power:
            low = middle
        else:
            high = middle
    is_exact = abs(added_power(high) / power - 1) < 10 ** (_TOLERANCE_DB / 10) - 1
    if not is_exact or (power < LEAST_COLOURED_POWER and not is_white):
        raise SvError(f"at this SNR it has an RMS of {np.sqrt(power):.2g} steps, which 16 bits lose; give --float")
    return np.float32(high)
