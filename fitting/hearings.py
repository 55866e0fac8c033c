"""CAM++'s vectors, and the acoustic measures, of the recordings that the ready-made system is fitted on."""

import os
from dataclasses import dataclass

import numpy as np

from benchmarks.chapters import Protocol, conditions
from fitting.distractors import RATE
from fitting.talkers import read_talkers, varied_place
from sv.backend.transforms import unit
from sv.frontend.acoustics import measure_acoustics
from sv.io.audio import Audio
from sv.parallel import ordered_map
from sv.system.speech import listen

PLACES = 1400
CUT_SECONDS = (1.5, 1.5, 2, 3, 3, 3, 3, 5, 5, 8)  # of the talkers in each place
SPEEDS = (0.9, 1.0, 1.1)
_FIRST_CORPUS_SHARE = 0.7
_CLEAN_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Heard:
    """These are recordings' (count, 192) unit vectors and (count, MEASURES) measures, and whether each is scored."""

    vectors: np.ndarray
    measures: np.ndarray
    has_speech: np.ndarray


def hear(network, recordings):
    """Pass recordings through the speech check, the network and the acoustic measures."""

    def one(samples):
        speech = listen(network, Audio(samples, RATE))
        kept = samples if speech.shortage else speech.samples
        return unit(network(kept)), measure_acoustics(kept), not speech.shortage

    return Heard(*map(np.array, zip(*ordered_map(one, recordings, os.cpu_count()))))


@dataclass(frozen=True, eq=False)
class Background:
    """These are talkers in random places. `heard` has len(CUT_SECONDS) rows for each place, from one `crowd`.

    `talker`, `crowd`, `corpus` and `is_clean` describe each row. A crowd is a corpus's talkers of one sex at one speed.
    `clean` holds each talker's unit vector.
    """

    heard: Heard
    talker: np.ndarray
    crowd: np.ndarray
    corpus: np.ndarray
    is_clean: np.ndarray
    clean: np.ndarray


def hear_background(network, folders):
    """Hear the speakers of these corpora, most often those of the first, in PLACES random places."""
    talkers = read_talkers(folders, SPEEDS)
    _, crowds = np.unique([f"{each.corpus} {each.gender} {each.speed}" for each in talkers], return_inverse=True)
    corpora = np.array([talker.corpus for talker in talkers])
    shares = np.where(
        corpora == 0, _FIRST_CORPUS_SHARE / sum(corpora == 0), (1 - _FIRST_CORPUS_SHARE) / sum(corpora > 0)
    )
    chosen = []
    is_clean = []

    def recordings():
        for number in range(PLACES):
            generator = np.random.default_rng([2, number])
            place = varied_place(generator, talkers)
            crowd = np.flatnonzero(crowds == generator.choice(crowds, p=shares))
            for talker, seconds in zip(generator.choice(crowd, len(CUT_SECONDS), replace=False), CUT_SECONDS):
                chosen.append(talker)
                is_clean.append(place.is_clean)
                yield place(talkers[talker].cut(generator, round(seconds * RATE)), int(generator.integers(1 << 40)))

    heard = hear(network, recordings())
    clean = hear(network, (talker.samples[: _CLEAN_SECONDS * RATE] for talker in talkers)).vectors
    return Background(heard, np.array(chosen), crowds[chosen], corpora[chosen], np.array(is_clean), clean)


@dataclass(frozen=True, eq=False)
class Day:
    """This is one condition's trials across days. Each speaker's enrolment recordings are consecutive rows.

    `is_target` and `is_tried` are (speakers, tests).
    """

    kind: str
    clean_enrolment: Heard
    enrolment_in_place: Heard
    tests: Heard
    is_target: np.ndarray
    is_tried: np.ndarray


def hear_days(network):
    """Hear the choosing half of the trials across days, in each of its conditions."""
    protocol = Protocol("choosing")
    speakers = np.array(list(protocol.speakers))
    sex_of = np.vectorize(protocol.data.spk2gender.get)
    clean = hear(network, protocol.enrolment.values())
    days = []
    for condition in conditions("choosing"):
        tests = condition(protocol.tests(condition.seconds))
        testers = np.array([protocol.data.utt2spk[key] for key in tests])
        in_place = clean if condition.kind == "clean" else hear(network, condition(protocol.enrolment).values())
        is_target = speakers[:, None] == testers
        is_tried = sex_of(speakers)[:, None] == sex_of(testers)
        days.append(Day(condition.kind, clean, in_place, hear(network, tests.values()), is_target, is_tried))
    return days
