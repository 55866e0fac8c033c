"""Places of random character. A place is a room, a noise and a channel, any of which may be absent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sv.augment.channels import TELEPHONE_RATE, Filter, band_gains, filter_frequencies, telephone
from sv.compensation.levels import active_power
from sv.frontend.config import FrontendConfig
from sv.noise.mix import add_noise, noise_power
from sv.noise.sources import NoiseSource
from sv.noise.synthetic import random_babble, random_noise
from sv.room.reverberate import Reverberator
from sv.room.statistical import random_response

Channel = Callable[[np.ndarray], np.ndarray]

_ROOM_SHARE = 0.45
_TELEPHONE_SHARE = 0.18
_COLOUR_SHARE = 0.4
_UNCHANGED_SHARE = 0.12
_BABBLE_SHARE = 0.25
_LINE_CODECS = (None, None, "mu-law", "mu-law", "g726", "opus")


@dataclass(frozen=True, eq=False)
class Place:
    """Speech at `rate` passes through the room, gains the noise at `snr` dB, and passes through the channel."""

    rate: int
    room: Reverberator | None = None
    noise: NoiseSource | None = None
    snr: float = 0.0
    channel: Channel | None = None

    @property
    def is_clean(self) -> bool:
        """Tell whether the place leaves speech as it is."""
        return not (self.room or self.noise or self.channel)

    def __call__(self, samples: np.ndarray, seed: int) -> np.ndarray:
        """Return mono samples as they are heard here, in float32. `seed` chooses the stretch of noise."""
        if self.room:
            samples = self.room(samples)
        if self.noise:
            power = noise_power(active_power(samples, FrontendConfig(self.rate)), self.snr)
            samples = add_noise(samples, self.noise, power, seed=seed)
        return (self.channel(samples) if self.channel else samples).astype(np.float32, copy=False)


def _colour_gains(hertz: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return the gains of a microphone or a loudspeaker: a ripple of up to 7 dB, broad or narrow."""
    axis = np.log1p(hertz / 300)
    knots = np.linspace(0, axis[-1], generator.integers(5, 30))
    return 10 ** (np.interp(axis, knots, generator.normal(0, generator.uniform(1, 7), len(knots))) / 20)


def random_colouring(rate: int, generator: np.random.Generator) -> Channel:
    """Return a microphone's colour, often with its bass or its treble cut off."""
    hertz = filter_frequencies(rate)
    low = generator.uniform(30, 350 if generator.random() < 0.4 else 80)
    high = generator.uniform(3000, 7500) if generator.random() < 0.3 else rate
    return Filter(_colour_gains(hertz, generator) * band_gains(hertz, low, high, int(generator.choice([2, 4, 8, 24]))))


def random_band(rate: int, generator: np.random.Generator) -> Filter:
    """Return a filter whose band is about the telephone's."""
    low = generator.uniform(200, 380) if generator.random() < 0.75 else generator.uniform(20, 200)
    high = generator.uniform(3100, 3900)
    return Filter(band_gains(filter_frequencies(rate), low, high, int(generator.choice([4, 6, 8, 16]))))


def random_line(rate: int, generator: np.random.Generator) -> Channel:
    """Return a telephone line, often with a codec."""
    if generator.random() < 0.2:  # an analogue filter alone, past which some of the treble leaks
        return random_band(rate, generator)
    band = random_band(TELEPHONE_RATE, generator)
    return partial(telephone, rate=rate, codec=_LINE_CODECS[generator.integers(len(_LINE_CODECS))], band=band)


def random_place(rate: int, generator: np.random.Generator, voices: Sequence[np.ndarray]) -> Place:
    """Draw a place, which may leave speech as it is. `voices` are recordings to make babble of."""
    if generator.random() < _UNCHANGED_SHARE:
        return Place(rate)
    room = Reverberator(random_response(rate, generator), 0) if generator.random() < _ROOM_SHARE else None
    draw = generator.random()
    is_line = draw < _TELEPHONE_SHARE
    channel = None
    if is_line:
        channel = random_line(rate, generator)
        room = room if generator.random() < 0.4 else None  # a handset is close to the mouth
    elif draw < _TELEPHONE_SHARE + _COLOUR_SHARE:
        channel = random_colouring(rate, generator)
    if generator.random() < (0.55 if is_line else 0.15):
        return Place(rate, room, channel=channel)
    snr = generator.triangular(0, 12, 35) if room or is_line else generator.triangular(-5, 0, 28)
    if generator.random() < _BABBLE_SHARE:
        return Place(rate, room, random_babble(voices, generator), snr, channel)
    return Place(rate, room, random_noise(int(generator.integers(3)), rate, generator), snr, channel)
