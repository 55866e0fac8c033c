"""Trials across LibriSpeech's chapters, which were mostly read on different days, and the conditions that they run in.

Speakers, recorded noises, rooms and low-rate codecs are each divided between two halves. Settings are chosen on the
half called `choosing`, and results come from the half called `held-out`.
"""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePath

from sv.augment.channels import telephone
from sv.augment.places import Place
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.objects import load
from sv.native.random import derive_seed
from sv.noise import sources
from sv.room.reverberate import Reverberator, find_direct_path
from sv.studies.protocols import all_pairs, shuffled

DATA = os.path.abspath(os.environ.get("SV_TEST_DATA", ""))
RATE = 16000
ENROLMENT_CUTS = 5
ENROLMENT_SECONDS = 5
TEST_CUTS = 12
TEST_SECONDS = 3
HALVES = ("choosing", "held-out")
_NOISES = {"choosing": ("restaurant", "city"), "held-out": ("dishes", "exercise_bike")}
_CODECS = {"choosing": "opus", "held-out": "g723.1"}
_ROOMS = {
    "choosing": (
        "rooms/dechorate_mic10",
        "rooms/dechorate_mic20",
        "responses/h001_bedroom",
        "responses/h027_classroom",
        "responses/h163_bathroom",
    ),
    "held-out": (
        "rooms/dechorate_mic05",
        "rooms/dechorate_mic15",
        "responses/h025_diningroom",
        "responses/h042_hallway",
        "responses/h110_office",
        "responses/h229_office",
    ),
}


@dataclass(frozen=True)
class Condition:
    """A condition's `kind` is clean, noise, room or telephone. `noise` and `room` name files of the test data."""

    kind: str
    noise: str = ""
    snr: float = 0.0
    room: str = ""
    codec: str = ""
    seconds: float = TEST_SECONDS

    @property
    def name(self):
        """Return a name that no other condition has."""
        parts = [PurePath(self.room).name, self.noise and f"{self.noise} {self.snr:g} dB", self.codec]
        name = " + ".join(filter(None, parts)) or "clean"
        return name if self.seconds == TEST_SECONDS else f"{name}, {self.seconds:g} s"

    @cached_property
    def _place(self):
        room = noise = None
        if self.room:
            response = load(f"{DATA}/{self.room}.wav", Audio).resampled(RATE).samples
            room = Reverberator(response, find_direct_path(response, RATE))
        if self.noise == "white":
            noise = sources.white
        elif self.noise:
            noise = sources.recorded(load(f"{DATA}/noise/{self.noise}.flac", Audio).samples)
        line = partial(telephone, rate=RATE, codec=self.codec) if self.codec else None
        return Place(RATE, room, noise, self.snr, line)

    def __call__(self, recordings):
        """Return a dict of recordings as they are heard in this condition."""
        return {key: self._place(samples, derive_seed(key)) for key, samples in recordings.items()}


def conditions(half):
    """Return a half's conditions. White noise and mu-law, which are no recordings, are in both."""
    noises = _NOISES[half]
    return [
        *(Condition("clean", seconds=seconds) for seconds in (TEST_SECONDS, 1.5, 6)),
        *(Condition("noise", noise, snr) for noise in ("white", *noises) for snr in (15, 5, 0)),
        *(Condition("room", noises[number % 2], 15, room) for number, room in enumerate(_ROOMS[half])),
        *(Condition("telephone", codec=codec) for codec in ("mu-law", _CODECS[half])),
    ]


class Protocol:
    """A protocol has one half's speakers, or with no `half` all of them. Each enrols on their longest chapter.

    `speakers` maps each to their enrolment keys. Recordings come as dicts from a key to the middle of its utterance.
    `outsiders` are the speakers who have no second chapter, and so are in neither half.
    """

    def __init__(self, half=None):
        self.data = read_data(f"{DATA}/speech/librispeech")
        self._audio = {entry.key: entry.load().samples for entry in self.data.entries()}
        enrolment_keys = {}
        self._test_keys = {}
        for speaker, keys in self.data.spk2utt.items():
            chapters = {}
            for key in shuffled(keys, 0, "chapters"):
                chapters.setdefault(key.split("-")[1], []).append(key)
            longest = max(chapters.values(), key=lambda keys: sum(len(self._audio[key]) for key in keys))
            enrolment = list(self.cuts(longest, ENROLMENT_SECONDS, ENROLMENT_CUTS))
            self._test_keys[speaker] = shuffled(set(keys) - set(longest), 0, "tests")
            if len(enrolment) == ENROLMENT_CUTS and self._test_keys[speaker]:
                enrolment_keys[speaker] = enrolment
        self.outsiders = [speaker for speaker in self.data.spk2utt if speaker not in enrolment_keys]
        by_sex = sorted(shuffled(enrolment_keys, 0, "halves"), key=self.data.spk2gender.get)
        chosen = by_sex[HALVES.index(half) :: 2] if half else by_sex
        self.speakers = {speaker: enrolment_keys[speaker] for speaker in sorted(chosen)}
        self.enrolment = self.cuts([key for keys in self.speakers.values() for key in keys], ENROLMENT_SECONDS)

    def cuts(self, keys, seconds, count=None):
        """Return the middle `seconds` of the first `count` of these utterances that last so long."""
        length = round(seconds * RATE)
        usable = [key for key in keys if len(self._audio[key]) >= length][:count]
        return {key: self._audio[key][(len(self._audio[key]) - length) // 2 :][:length].copy() for key in usable}

    def tests(self, seconds=TEST_SECONDS):
        """Return the speakers' tests, which come from their other chapters."""
        each = (self.cuts(self._test_keys[speaker], seconds, TEST_CUTS) for speaker in self.speakers)
        return {key: samples for cuts in each for key, samples in cuts.items()}

    def outsiders_speech(self, seconds, count):
        """Return `count` recordings of each outsider."""
        each = (self.cuts(self.data.spk2utt[speaker], seconds, count) for speaker in self.outsiders)
        return {key: samples for cuts in each for key, samples in cuts.items()}

    def trials(self, tests):
        """Return every test against every speaker of its sex, as (speaker, key, is_target)."""
        return all_pairs(self.speakers, tests, self.data, self.data.spk2gender)
