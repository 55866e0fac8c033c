"""Reverberation time, measured from a response and predicted from geometry."""

from functools import cache

import numpy as np

from sv.errors import check_vector, require_range
from sv.room.geometry import SPEED_OF_SOUND, Point

_FIT_SHARES = 10 ** (np.array([-35, -5]) / 10)  # of the energy
_STEPS = 20  # the square of this is how many times a predicted decay has


@cache
def _directions() -> np.ndarray:
    """Return (144, 3) unit vectors that divide one octant into equal areas."""
    steps = (np.arange(12) + 0.5) / 12
    up, around = np.meshgrid(steps, steps * np.pi / 2)
    flat = np.sqrt(1 - up**2)
    return np.stack([flat * np.cos(around), flat * np.sin(around), up], axis=-1).reshape(-1, 3)


def _energy_from_end(response: np.ndarray) -> np.ndarray:
    return np.cumsum(np.square(response, dtype=np.float64)[::-1])


def decay_curve(response: np.ndarray) -> np.ndarray:
    """Return Schroeder's backward integral at each sample, in dB below the total energy."""
    remaining = _energy_from_end(response)[::-1]
    return 10 * np.log10(np.maximum(remaining / max(remaining[0], 1e-300), 1e-30))


def measure_t60(response: np.ndarray, rate: float) -> float:
    """Return the T60 in seconds of a response at `rate` Hz, or 0 if it has no decay.

    This is T30: the line fitted from -5 to -35 dB of the decay curve, extended to 60 dB.
    """
    check_vector("the response", response)
    require_range("the sample rate", rate, 1e-9, np.inf, "Hz")
    energy = _energy_from_end(response)
    first, last = np.searchsorted(energy, energy[-1] * _FIT_SHARES)
    levels = 10 * np.log10(energy[first:last] / energy[-1])
    time = np.arange(len(levels)) - (len(levels) - 1) / 2
    fall = time @ levels  # the levels run backward in time
    return float(60 * (time @ time) / fall / rate) if fall > 0 else 0.0


def predict_t60(size: Point, loss: np.ndarray) -> float:
    """Return the T60 in seconds of a room of these sides in metres, whose six walls keep exp(-loss) of the pressure.

    Rays decay at a rate that depends on their direction; Sabine's and Eyring's formulas average that away.
    """
    rates = SPEED_OF_SOUND * loss.reshape(3, 2).sum(axis=1) / size
    if not rates.any():
        return np.inf
    rays = _directions() @ rates
    step = 0.2 / rays.mean()
    # A time is a coarse part plus a fine one, so a product of two small tables sums the rays' decays at every time.
    fine = np.arange(_STEPS)[:, None] * (step * rays)
    energy = (np.exp(-_STEPS * fine) @ np.exp(-fine).T).ravel()
    return measure_t60(np.sqrt(energy), 1 / step)
