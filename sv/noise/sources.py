"""Sources of noise. Each is called as (seed, start, count), and gives the same sample at the same position."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from sv import limits
from sv.errors import SvError, require_count, require_range
from sv.native.convolve import Convolver
from sv.native.level import check_mono, mean_square
from sv.native.random import gaussian

NoiseSource = Callable[[int, int, int], np.ndarray]

_ORIGIN = 1 << 30  # lets a start be negative
_PINK_CORNER_HZ = 20.0
_SILENT_SHARE = 1e-4  # of a recording's power; scaled up, such a stretch would be the recorder's hiss
_taper = cache(np.hanning)


def white(seed: int, start: int, count: int) -> np.ndarray:
    """Return `count` float32 samples of white Gaussian noise of power 1. This function is itself a source."""
    return gaussian(seed, count, _ORIGIN + start)


def coloured(magnitudes: np.ndarray) -> NoiseSource:
    """Return a source of Gaussian noise with these magnitudes, which are spaced evenly from 0 Hz to Nyquist."""
    taps = np.fft.irfft(magnitudes)
    half = len(taps) // 2
    convolve = Convolver(np.concatenate([taps[half:], taps[:half]]) * _taper(len(taps)))
    return lambda seed, start, count: convolve(white(seed, start, count + len(taps)), len(taps), count)


def pink(rate: float) -> NoiseSource:
    """Return a source at `rate` Hz with equal power in each octave from 20 Hz up, and none at 0 Hz."""
    require_range("the sample rate", rate, 1, limits.SAMPLE_RATE, "Hz")
    hertz = np.linspace(0, rate / 2, 2049)
    return coloured(np.sqrt(hertz) / np.maximum(hertz, _PINK_CORNER_HZ))


@dataclass(frozen=True, eq=False)
class _Loop:
    """A loop repeats float32 samples without end. A stretch with less than `silent_power` counts as silent."""

    samples: np.ndarray
    silent_power: float

    def __call__(self, seed: int, start: int, count: int) -> np.ndarray:
        require_count("the number of samples", count, 0, 1 << 40)
        loop = self.samples
        head = loop[(seed + start) % len(loop) :][:count]
        repeats, rest = divmod(count - len(head), len(loop))
        return np.concatenate([head, np.tile(loop, repeats), loop[:rest]])


def recorded(samples: np.ndarray, region: tuple[float, float] = (0.0, 1.0)) -> NoiseSource:
    """Return a source that loops the stretch between two fractions of a mono recording, from a seeded offset."""
    start, end = region
    if not 0 <= start < end <= 1:
        raise SvError(f"the region {start:g},{end:g} is not two rising fractions from 0 to 1")
    check_mono(samples)
    loop = samples[int(start * len(samples)) : int(end * len(samples))].astype(np.float32)
    if not len(loop) or loop.min() == loop.max():
        raise SvError("the noise is silent")
    loop -= loop.mean(dtype=np.float64)
    return _Loop(loop, _SILENT_SHARE * mean_square(loop))
