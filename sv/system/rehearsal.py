"""Calibrating a system by trying its training speakers against one another in random places."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sv.augment.conditions import Conditions
from sv.augment.places import random_place
from sv.backend.calibration import Calibration
from sv.backend.strangers import Strangers
from sv.errors import SvError, blame
from sv.frontend.acoustics import shipped_reader
from sv.io.audio import Audio
from sv.jobs.workers import spread_map
from sv.native.random import derive_seed
from sv.system.pieces import Recording
from sv.system.speech import find_speech, listen
from sv.system.vectors import VectorSystem

FEWEST_SPEAKERS = 30
SPEAKER_SECONDS = 5  # of speech, for a speaker to count; short cuts alone say nothing of how long ones score
_PLACES = 100
_CUT_SECONDS = (1.5, 2, 3, 3, 3, 5, 5, 8)  # of the speakers in each place


@dataclass(frozen=True, eq=False)
class Cast:
    """A cast gives each recording of a rehearsal its place, its speaker and its group, and says whether it is clean.

    All four are (recordings,) arrays. A group is people who may be tried against one another.
    """

    place: np.ndarray
    speaker: np.ndarray
    group: np.ndarray
    is_clean: np.ndarray

    def trials(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of the enrolment and of the test recording in each trial between strangers.

        These are all the trials within a place, as many with clean enrolment, and half as many between any places.
        """
        generator = np.random.default_rng(0)
        pairs = []
        for place in np.unique(self.place):
            here = np.flatnonzero(self.place == place)
            group = np.flatnonzero(self.group == self.group[here[0]])
            clean = group[self.is_clean[group]]
            tests = np.repeat(here, len(here))
            pairs.append([np.tile(here, len(here)), tests])
            pairs.append([generator.choice(clean if len(clean) else group, len(tests)), tests])
            pairs.append([generator.choice(group, len(tests[::2])), tests[::2]])
        enrolments, tests = np.hstack(pairs)
        differ = self.speaker[enrolments] != self.speaker[tests]
        return enrolments[differ], tests[differ]


@dataclass(frozen=True, eq=False)
class _Take:
    """A take is one recording of a rehearsal, both as a speaker's `weights` and as a `test`, with its `traits`."""

    place: int
    speaker: str
    group: int
    is_clean: bool
    weights: np.ndarray
    test: np.ndarray
    traits: np.ndarray


def known_speakers(pieces: Sequence[Recording], rate: int) -> list[Recording]:
    """Return the joined pieces of each labelled speaker who has enough speech to calibrate on."""
    spoken: dict[str, list[Recording]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    for piece in pieces:
        if piece.speaker and not (speech := find_speech(Audio(piece.samples, rate))).shortage:
            spoken[piece.speaker].append(piece)
            seconds[piece.speaker] += speech.seconds
    return [
        own[0]._replace(samples=np.concatenate([piece.samples for piece in own]))
        for speaker, own in spoken.items()
        if seconds[speaker] >= SPEAKER_SECONDS
    ]


def _hear_in_place(system: VectorSystem, people: list[Recording], group: int, number: int, seed: int) -> list[_Take]:
    """Hear several of these people in the random place of this number."""
    generator = np.random.default_rng(derive_seed(seed, "rehearsal", number))
    place = random_place(system.rate, generator, [person.samples for person in people])
    takes = []
    for index, seconds in zip(generator.permutation(len(people)), generator.permutation(_CUT_SECONDS)):
        person = people[index]
        length = round(seconds * system.rate)
        cut = person.samples[generator.integers(max(len(person.samples) - length, 0) + 1) :][:length]
        if cut.min() == cut.max():
            continue
        with blame(f"key {person.key}"):
            speech = listen(system, Audio(place(cut, derive_seed(seed, person.key, number)), system.rate))
            if speech.shortage:  # it would never be scored, so it says nothing about strangers
                continue
            vector = system.extractor(speech.samples)
            total = system.total(speech.samples, f"{person.key} {number}", vector)
            takes.append(
                _Take(
                    place=number,
                    speaker=person.speaker,
                    group=group,
                    is_clean=place.is_clean,
                    weights=system.backend.weights(total),
                    test=system.backend.prepare_test(vector),
                    traits=shipped_reader()(system.acoustics(speech.samples)),
                )
            )
    return takes


def _groups(genders: dict[str, str], folds: int) -> Iterator[list[list[str]]]:
    """Yield each fold's speakers, as one list for each gender that has at least two."""
    ordered = sorted(genders, key=lambda speaker: (genders[speaker], speaker))
    sexes = sorted(set(genders.values()))
    for fold in range(folds):
        groups = ([speaker for speaker in ordered[fold::folds] if genders[speaker] == sex] for sex in sexes)
        yield [group for group in groups if len(group) > 1]


def _fit_to_takes(takes: list[_Take], *, speakers: int, pairs: int, same_sex: bool) -> tuple[Strangers, Calibration]:
    """Score the takes against one another, and fit to those scores. Calibration.fit describes the options."""
    cast = Cast(
        place=np.array([take.place for take in takes]),
        speaker=np.array([take.speaker for take in takes]),
        group=np.array([take.group for take in takes]),
        is_clean=np.array([take.is_clean for take in takes]),
    )
    enrolments, tests = cast.trials()
    scores = np.array([takes[one].weights @ takes[other].test for one, other in zip(enrolments, tests)], np.float64)
    traits = np.array([take.traits for take in takes])
    strangers = Strangers.fit(shipped_reader(), scores, traits[enrolments], traits[tests])
    normalised = strangers.normalise(scores, traits[enrolments], traits[tests])
    # The trials within a place are the least predictable, and the promise has to hold for them too.
    fit = partial(Calibration.fit, speakers=speakers, pairs=pairs, same_sex=same_sex)
    fits = [fit(normalised), fit(normalised[cast.place[enrolments] == cast.place[tests]])]
    return strangers, max(fits, key=lambda calibration: calibration.threshold(1))


def calibrate(
    pieces: Sequence[Recording], fitted_to: Callable[[np.ndarray], VectorSystem], *, rate: int, folds: int = 2,
    seed: int = 0, threads: int = 1,
) -> tuple[Strangers, Calibration] | None:  # fmt: skip
    """Learn how strangers score, and the thresholds. Return None if there are under FEWEST_SPEAKERS known speakers.

    A system has to meet the speakers as strangers. So they are divided into `folds`, and each fold is tried on the
    system that `fitted_to` makes from a mask of all the other pieces. A system that is not fitted needs only one.
    """
    pieces_speakers = np.array([piece.speaker for piece in pieces])
    people = known_speakers(pieces, rate)
    genders = {person.speaker: person.gender for person in people}
    if len(genders) < FEWEST_SPEAKERS:
        return None
    same_sex = all(genders.values())
    takes: list[_Take] = []
    next_place = 0
    pairs = 0
    for groups in _groups(genders if same_sex else dict.fromkeys(genders, ""), folds):
        system = fitted_to(~np.isin(pieces_speakers, np.concatenate(groups)))
        for group in groups:
            own = [person for person in people if person.speaker in group]
            places = range(next_place, next_place + max(round(_PLACES * len(group) / len(genders)), 1))
            group_number = places.start  # any number will do that no other group has
            hear = partial(_hear_in_place, system, own, group_number, seed=seed)
            for heard in spread_map(hear, places, threads, may_fork=system.may_fork):
                takes += heard
            next_place = places.stop
            pairs += len(group) * (len(group) - 1) // 2

    if len(takes) < _PLACES * len(_CUT_SECONDS) / 4:
        raise SvError(f"only {len(takes)} cuts of the labelled recordings hold speech, too few to calibrate on")
    return _fit_to_takes(takes, speakers=len(genders), pairs=pairs, same_sex=same_sex)


def fit_and_calibrate(
    pieces: Sequence[Recording], fitted_to: Callable[[np.ndarray], VectorSystem], conditions: Conditions, *,
    threads: int, with_thresholds: bool,
) -> VectorSystem:  # fmt: skip
    """Return the system of all the pieces, calibrated if `with_thresholds` is set and enough speakers are known.

    `fitted_to` makes a system from the pieces that a (pieces,) mask marks. It is called for all of them, and then twice
    more, each time without half of the speakers, who can thus meet a system as strangers.
    """
    system = fitted_to(np.ones(len(pieces), bool))
    if not with_thresholds:
        return system
    found = calibrate(pieces, fitted_to, rate=conditions.rate, seed=conditions.seed, threads=threads)
    if not found:
        return system
    strangers, calibration = found
    return replace(system, strangers=strangers, calibration=calibration)
