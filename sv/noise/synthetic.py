"""Noises of random character, for multi-condition training."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from sv.native.level import mean_square
from sv.native.random import derive_seed
from sv.noise.sources import NoiseSource, coloured, recorded

_KNOTS = np.linspace(0, 1, 8)


@cache
def _log_like_axis(rate: float) -> np.ndarray:
    """Return where 257 even frequencies up to Nyquist lie on an axis from 0 to 1."""
    axis = np.log1p(np.linspace(0, rate / 2, 257) / 300)
    return axis / axis[-1]


def random_colour(rate: float, generator: np.random.Generator, depth: float = 1.0) -> NoiseSource:
    """Return a steady noise with a tilt of -30 to +8 dB and a ripple of 4 dB, both times `depth`."""
    decibels = depth * (generator.normal(0, 4, len(_KNOTS)) + _KNOTS * generator.uniform(-30, 8))
    return coloured(10 ** (np.interp(_log_like_axis(rate), _KNOTS, decibels) / 20))


def random_clatter(rate: float, generator: np.random.Generator) -> NoiseSource:
    """Return a steady noise with about three decaying bursts a second of another colour. Each call draws new bursts."""
    steady = random_colour(rate, generator)
    bursts = random_colour(rate, generator, 0.7)

    def draw(seed: int, start: int, count: int) -> np.ndarray:
        envelope = np.zeros(count, np.float32)
        time = np.arange(round(0.375 * rate), dtype=np.float32) / np.float32(rate)
        for onset in generator.integers(count, size=1 + generator.poisson(3 * count / rate)):
            part = envelope[onset : onset + len(time)]
            part += 10 ** generator.uniform(0, 1.2) * np.exp(time[: len(part)] * (-1 / generator.uniform(0.006, 0.075)))
        floor = steady(seed, start, count)
        ringing = bursts(seed ^ 0x5555_5555_5555, start, count)
        return floor + ringing * envelope * (mean_square(floor) / mean_square(ringing)) ** 0.5

    return draw


def random_babble(voices: Sequence[np.ndarray], generator: np.random.Generator) -> NoiseSource:
    """Return a crowd of 5 to 25 of these recordings of speech, some nearer than others."""
    chosen = [voices[number] for number in generator.integers(len(voices), size=generator.integers(5, 26))]
    talkers = [recorded(voice * (generator.uniform(0.4, 1) / voice.std())) for voice in chosen]

    def draw(seed: int, start: int, count: int) -> np.ndarray:
        parts = [talker(derive_seed(seed, number), start, count) for number, talker in enumerate(talkers)]
        return np.sum(parts, axis=0)

    return draw


def random_noise(number: int, rate: float, generator: np.random.Generator) -> NoiseSource:
    """Return a coloured, a clattering or a nearly white noise, by turns as `number` rises."""
    if number % 3 == 1:
        return random_clatter(rate, generator)
    return random_colour(rate, generator, 0.3 if number % 3 else 1.0)
