"""Calibrating a system by trying its training speakers against one another in random places."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sv.augment.places import random_place
from sv.backend.calibration import Calibration
from sv.backend.strangers import Strangers
from sv.errors import SvError, blame
from sv.frontend.acoustics import shipped_reader
from sv.io.audio import Audio
from sv.native.random import derive_seed
from sv.parallel import ordered_map
from sv.system.pieces import Recording
from sv.system.speech import find_speech, listen
from sv.system.vectors import VectorSystem

FEWEST_SPEAKERS = 30
_PLACES = 100
_CUT_SECONDS = (1.5, 2, 3, 3, 3, 5, 5, 8)  # of the speakers in each place


@dataclass(frozen=True, eq=False)
class Cast:
    """For each recording of a rehearsal: the number of its place, speaker and crowd, and whether it is clean.

    A crowd is people who may be tried against one another.
    """

    place: np.ndarray
    speaker: np.ndarray
    crowd: np.ndarray
    is_clean: np.ndarray

    def trials(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers of the enrolment and of the test recording in each trial between strangers.

        These are all the trials within a place, as many with clean enrolment, and half as many between any places.
        """
        generator = np.random.default_rng(0)
        pairs = []
        for place in np.unique(self.place):
            here = np.flatnonzero(self.place == place)
            crowd = np.flatnonzero(self.crowd == self.crowd[here[0]])
            clean = crowd[self.is_clean[crowd]]
            tests = np.repeat(here, len(here))
            pairs.append([np.tile(here, len(here)), tests])
            pairs.append([generator.choice(clean if len(clean) else crowd, len(tests)), tests])
            pairs.append([generator.choice(crowd, len(tests[::2])), tests[::2]])
        enrolments, tests = np.hstack(pairs)
        differ = self.speaker[enrolments] != self.speaker[tests]
        return enrolments[differ], tests[differ]


@dataclass(frozen=True, eq=False)
class _Take:
    """One recording in one place, as a speaker's `weights` and as a `test`, with its `traits`."""

    role: tuple[int, str, int, bool]  # Cast's fields
    weights: np.ndarray
    test: np.ndarray
    traits: np.ndarray


def _perform(system: VectorSystem, pieces: Sequence[Recording], crowd: int, number: int, seed: int) -> list[_Take]:
    """Hear several different speakers of `pieces` in the place of this number."""
    generator = np.random.default_rng(derive_seed(seed, "rehearsal", number))
    place = random_place(system.rate, generator, [piece.samples for piece in pieces])
    one_each = {pieces[index].speaker: pieces[index] for index in generator.permutation(len(pieces))}
    takes = []
    for piece, seconds in zip(one_each.values(), _CUT_SECONDS):
        length = round(seconds * system.rate)
        cut = piece.samples[generator.integers(max(len(piece.samples) - length, 0) + 1) :][:length]
        if cut.min() == cut.max():
            continue
        with blame(f"key {piece.key}"):
            speech = listen(system, Audio(place(cut, derive_seed(seed, piece.key, number)), system.rate))
            if speech.shortage:  # it would never be scored, so it says nothing about strangers
                continue
            vector = system.extractor(speech.samples)
            total = system.total(speech.samples, f"{piece.key} {number}", vector)
            role = (number, piece.speaker, crowd, place.is_clean)
            traits = shipped_reader()(system.acoustics(speech.samples))
            takes.append(_Take(role, system.backend.weights(total), system.backend.prepare_test(vector), traits))
    return takes


def _crowds(genders: dict[str, str], folds: int) -> Iterator[list[list[str]]]:
    """Yield each fold's speakers, as one list for each gender that has at least two."""
    ordered = sorted(genders, key=lambda speaker: (genders[speaker], speaker))
    for fold in range(folds):
        crowds = (
            [each for each in ordered[fold::folds] if genders[each] == sex] for sex in sorted({*genders.values()})
        )
        yield [crowd for crowd in crowds if len(crowd) > 1]


def calibrate(
    pieces: Sequence[Recording], system: VectorSystem | Callable[[np.ndarray], VectorSystem], *, rate: int,
    seed: int = 0, threads: int = 1,
) -> tuple[Strangers, Calibration] | None:  # fmt: skip
    """Learn how strangers score, and the thresholds. Return None if the pieces hold too few labelled speakers' speech.

    A system that is itself fitted has to meet the speakers as strangers. Give a function that fits it to the pieces
    that a mask marks: each half of the speakers is then tried on the system of all the other pieces.
    """
    pieces_speakers = np.array([piece.speaker for piece in pieces])
    spoken = [piece for piece in pieces if piece.speaker and not find_speech(Audio(piece.samples, rate)).shortage]
    genders = {piece.speaker: piece.gender for piece in spoken}
    if len(genders) < FEWEST_SPEAKERS:
        return None
    same_sex = all(genders.values())
    takes: list[_Take] = []
    places = pairs = 0
    for crowds in _crowds(genders if same_sex else dict.fromkeys(genders, ""), 2 if callable(system) else 1):
        fitted = system(~np.isin(pieces_speakers, np.concatenate(crowds))) if callable(system) else system
        for crowd in crowds:
            own = [piece for piece in spoken if piece.speaker in crowd]
            numbers = range(places, places + max(round(_PLACES * len(crowd) / len(genders)), 1))
            for performed in ordered_map(partial(_perform, fitted, own, places, seed=seed), numbers, threads):
                takes += performed
            places = numbers.stop
            pairs += len(crowd) * (len(crowd) - 1) // 2

    if len(takes) < _PLACES * len(_CUT_SECONDS) / 4:
        raise SvError(f"only {len(takes)} cuts of the labelled recordings hold speech, too few to calibrate on")
    cast = Cast(*map(np.array, zip(*(take.role for take in takes))))
    enrolments, tests = cast.trials()
    scores = np.array([takes[one].weights @ takes[other].test for one, other in zip(enrolments, tests)], np.float64)
    traits = np.array([take.traits for take in takes])
    strangers = Strangers.fit(shipped_reader(), scores, traits[enrolments], traits[tests])
    normalised = strangers.normalise(scores, traits[enrolments], traits[tests])
    # The trials within a place are the least predictable, and the promise has to hold for them too.
    fit = partial(Calibration.fit, speakers=len(genders), pairs=pairs, same_sex=same_sex)
    fits = [fit(normalised), fit(normalised[cast.place[enrolments] == cast.place[tests]])]
    return strangers, max(fits, key=lambda calibration: calibration.threshold(1))
