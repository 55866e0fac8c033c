"""Trials across LibriSpeech's chapters, which were mostly read on different days, and the conditions of their tests."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import butter, sosfilt

from sv.compensation.levels import active_power
from sv.frontend.config import FrontendConfig
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.objects import load
from sv.native.random import derive_seed
from sv.noise import sources
from sv.noise.mix import add_noise, noise_power
from sv.room.reverberate import Reverberator, find_direct_path
from sv.studies.protocols import all_pairs, shuffled

DATA = os.path.abspath(os.environ.get("SV_TEST_DATA", ""))
RATE = 16000
ENROLMENT_CUTS, ENROLMENT_SECONDS = 5, 5
TEST_CUTS, TEST_SECONDS = 8, 3


@cache
def _noise(name):
    return sources.white if name == "white" else sources.recorded(load(f"{DATA}/noise/{name}.flac", Audio).samples)


@cache
def _room(path):
    response = load(f"{DATA}/{path}.wav", Audio).resampled(RATE).samples
    return Reverberator(response, find_direct_path(response, RATE))


@dataclass(frozen=True)
class Condition:
    noise: str = ""
    snr: float = 0.0
    room: str = ""
    telephone: bool = False

    def __call__(self, samples, key):
        if self.room:
            samples = _room(self.room)(samples)
        if self.noise:
            power = noise_power(active_power(samples, FrontendConfig()), self.snr)
            samples = add_noise(samples, _noise(self.noise), power, seed=derive_seed(key))
        if self.telephone:
            samples = sosfilt(butter(8, (300, 3400), "bandpass", fs=RATE, output="sos"), samples)
        return samples.astype(np.float32)


DEGRADED = {
    "White 5 dB": Condition("white", 5),
    "White 0 dB": Condition("white", 0),
    "restaurant 5 dB": Condition("restaurant", 5),
    "dishes 0 dB": Condition("dishes", 0),
    "mic10 + bike 15 dB": Condition("exercise_bike", 15, "rooms/dechorate_mic10"),
    "Classroom + dishes 15 dB": Condition("dishes", 15, "responses/h027_classroom"),
    "300-3400 Hz": Condition(telephone=True),
}


class Protocol:
    """Each speaker enrols on their longest chapter. Each dict maps a key to its cut, the middle of an utterance."""

    def __init__(self):
        self.data = read_data(f"{DATA}/speech/librispeech")
        self.enrolment, self.same_chapter, self.other_chapters = {}, {}, {}
        self.speakers = {}
        audio = {entry.key: entry.load().samples for entry in self.data.entries()}

        def cuts(keys, seconds, count):
            length = seconds * RATE
            usable = [key for key in keys if len(audio[key]) >= length][:count]
            return {key: audio[key][(len(audio[key]) - length) // 2 :][:length].copy() for key in usable}

        for speaker, keys in self.data.spk2utt.items():
            chapters = {}
            for key in shuffled(keys, 0, "chapters"):
                chapters.setdefault(key.split("-")[1], []).append(key)
            longest = max(chapters.values(), key=lambda keys: sum(len(audio[key]) for key in keys))
            enrolment = cuts(longest, ENROLMENT_SECONDS, ENROLMENT_CUTS)
            tests = cuts(shuffled(set(keys) - set(longest), 0, "tests"), TEST_SECONDS, TEST_CUTS)
            if len(enrolment) == ENROLMENT_CUTS and tests:
                self.speakers[speaker] = list(enrolment)
                self.enrolment |= enrolment
                self.other_chapters |= tests
                self.same_chapter |= cuts([key for key in longest if key not in enrolment], TEST_SECONDS, TEST_CUTS)

    def columns(self):
        """Yield each column's name and tests."""
        yield "Same chapter", self.same_chapter
        yield "Other chapters", self.other_chapters
        for name, condition in DEGRADED.items():
            yield name, {key: condition(samples, key) for key, samples in self.other_chapters.items()}

    def trials(self, tests):
        """Return every test against every speaker of its sex, as (speaker, key, is_target)."""
        return all_pairs(self.speakers, tests, self.data, self.data.spk2gender)
