"""The speech that shipped numbers are fitted on, and random places for it with many kinds of noise."""

from dataclasses import dataclass, replace

import numpy as np
import soxr

from fitting import distractors
from fitting.distractors import RATE, log_uniform
from sv.augment.places import random_place
from sv.io.datadir import read_data
from sv.noise import sources
from sv.noise.synthetic import random_colour

_NOISE_SAMPLES = 6 * RATE


@dataclass(frozen=True, eq=False)
class Talker:
    """A talker is all of one person's speech from corpus number `corpus`, joined and played at `speed`."""

    gender: str
    corpus: int
    speed: float
    samples: np.ndarray

    def cut(self, generator, count):
        """Return a random stretch of at most `count` samples."""
        start = generator.integers(max(len(self.samples) - count, 0) + 1)
        return self.samples[start : start + count]


def read_talkers(folders, speeds):
    """Return each speaker at each speed. Another speed makes another voice."""
    talkers = []
    for corpus, folder in enumerate(folders):
        data = read_data(folder)
        recordings = {entry.key: entry.load().resampled(RATE).samples for entry in data.entries()}
        for name, keys in data.spk2utt.items():
            joined = np.concatenate([_at_unit_power(recordings[key]) * 2000 for key in keys])
            for speed in speeds:
                samples = soxr.resample(joined, RATE * speed, RATE)
                talkers.append(Talker(data.spk2gender[name], corpus, speed, samples))
    return talkers


def _at_unit_power(samples):
    return ((samples - samples.mean()) / max(samples.std(), 1e-12)).astype(np.float32)


def _machine_noise(generator):
    """Return a mixture of hums, tones, knocks and the like, over a faint floor."""
    kinds = generator.choice(distractors.SYNTHETIC, generator.integers(1, 4))
    sounds = sum(log_uniform(generator, 0.2, 1) * _at_unit_power(kind(generator, _NOISE_SAMPLES)) for kind in kinds)
    floor = _at_unit_power(random_colour(RATE, generator)(0, 0, _NOISE_SAMPLES))
    return sources.recorded(sounds + log_uniform(generator, 0.05, 0.5) * floor)


def varied_place(generator, talkers):
    """Draw one of sv's random places, but now and then with a kind of noise that those never have."""
    place = random_place(RATE, generator, [talker.samples for talker in talkers])
    return replace(place, noise=_machine_noise(generator)) if place.noise and generator.random() < 0.1 else place
