"""Reverberation time, measured from a response and predicted from geometry."""

import numpy as np

from sv.errors import check_vector, require_range
from sv.room.geometry import SPEED_OF_SOUND, Point

_FIT_DB = (-5, -35)


def decay_curve(response: np.ndarray) -> np.ndarray:
    """Schroeder's backward integral, in dB below the total energy."""
    remaining = np.cumsum(np.square(response[::-1], dtype=np.float64))[::-1]
    return 10 * np.log10(np.maximum(remaining / max(remaining[0], 1e-300), 1e-30))


def measure_t60(response: np.ndarray, rate: float) -> float:
    """T30: the line fitted from -5 to -35 dB of the decay curve, extended to 60 dB. 0 if there is no decay."""
    check_vector("the response", response)
    require_range("the sample rate", rate, 1e-9, np.inf, "Hz")
    curve = decay_curve(response)
    levels = curve[(curve <= _FIT_DB[0]) & (curve >= _FIT_DB[1])]
    time = np.arange(len(levels)) - (len(levels) - 1) / 2
    fall = -(time @ levels)
    return float(60 * (time @ time) / fall / rate) if fall > 0 else 0.0


def predict_t60(size: Point, loss: np.ndarray) -> float:
    """T60 for six walls that each keep exp(-loss) of the pressure.

    Rays decay at a rate that depends on their direction; Sabine's and Eyring's formulas average that away.
    """
    rates = SPEED_OF_SOUND * loss.reshape(3, 2).sum(axis=1) / size
    if not rates.any():
        return np.inf
    steps = (np.arange(12) + 0.5) / 12
    up, around = np.meshgrid(steps, steps * np.pi / 2)
    flat = np.sqrt(1 - up**2)
    rays = (rates[0] * flat * np.cos(around) + rates[1] * flat * np.sin(around) + rates[2] * up).ravel()
    step = 0.2 / rays.mean()
    energy = np.exp(-np.outer(np.arange(400) * step, rays)).mean(axis=1)
    return measure_t60(np.sqrt(energy), 1 / step)
