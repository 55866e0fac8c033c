"""Making the robustness recipe's trials from a corpus. docs/robustness.md states the rules."""

from collections import Counter
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from sv.errors import SvError
from sv.io.datadir import DataDir
from sv.native.random import derive_seed
from sv.studies.days import recording_days
from sv.studies.experiment import Experiment, count_speech, training_sample
from sv.studies.protocols import Trial, shuffled_by_gender, shuffled_utterances
from sv.system.pieces import FEWEST_PIECES

_ENROLMENT_UTTERANCES = 5
_MOST_STRANGERS = 100  # for each test, so that the trials do not grow with the square of the speakers


class Roles(NamedTuple):
    """These are a speaker's utterances that may enrol, and those that may be tested."""

    enrolment: list[str]
    tests: list[str]


def _across_days(keys: list[str], days: dict[str, str]) -> Roles:
    """Enrol on the fullest day, and test on the others. A speaker with one day can only be a stranger."""
    counts = Counter(days[key] for key in keys if key in days)
    if len(counts) < 2:
        return Roles([], keys)
    ((fullest, _),) = counts.most_common(1)
    return Roles(
        enrolment=[key for key in keys if days.get(key) == fullest],
        tests=[key for key in keys if days.get(key, fullest) != fullest],
    )


def _in_one_sitting(keys: list[str]) -> Roles:
    count = min(_ENROLMENT_UTTERANCES, len(keys) - len(keys) // 2) if len(keys) > 1 else 0
    return Roles(keys[:count], keys[count:])


def _hold_back(data: DataDir, roles: dict[str, Roles], seed: int) -> list[str]:
    """Choose a quarter of each sex to train, or up to half if that is too little. Those who cannot enrol go first."""
    spk2utt = data.spk2utt
    groups = [
        sorted(speakers, key=lambda speaker: bool(roles[speaker].enrolment))
        for speakers in shuffled_by_gender(data, seed).values()
    ]
    chosen = [speaker for speakers in groups for speaker in speakers[: (len(speakers) + 1) // 4]]
    spares = (speakers[(len(speakers) + 1) // 4 : min(len(speakers) // 2, len(speakers) - 2)] for speakers in groups)
    for speaker in filter(None, chain.from_iterable(zip_longest(*spares))):
        if sum(len(spk2utt[each]) for each in chosen) >= FEWEST_PIECES:
            break
        chosen.append(speaker)
    return chosen


def _pair_up(data: DataDir, models: list[str], tests: list[str], seed: int) -> list[Trial]:
    """Try each test on its own speaker, and on a seeded sample of the others of that sex."""
    by_gender: dict[str | None, list[str]] = {}
    for model in models:
        by_gender.setdefault(data.spk2gender.get(model), []).append(model)
    trials: list[Trial] = []
    for test in tests:
        speaker = data.utt2spk[test]
        alike = by_gender.get(data.spk2gender.get(speaker), [])
        strangers = [model for model in alike if model != speaker]
        if len(strangers) < len(alike):
            trials.append((speaker, test, True))
        drawn = np.random.default_rng(derive_seed(seed, "strangers", test)).permutation(len(strangers))
        trials += [(strangers[number], test, False) for number in drawn[:_MOST_STRANGERS]]
    return sorted(trials)


def make_experiment(data: DataDir, training: DataDir | None, *, tests_each: int, seed: int) -> Experiment:
    """Make trials with up to `tests_each` tests a speaker. Without `training`, a quarter of the speakers train."""
    utterances = shuffled_utterances(data, seed)
    days = recording_days(data)
    roles = {speaker: _across_days(keys, days) for speaker, keys in utterances.items()}
    if training:
        if shared := sorted(set(training.spk2utt) & set(utterances)):
            raise SvError(f"the speaker {shared[0]} is in --train too, but training must not hear the trials' speakers")
        source = "from --train"
    else:
        held_back = _hold_back(data, roles, seed)
        training = data.subset(key for speaker in held_back for key in utterances[speaker])
        for speaker in held_back:
            del roles[speaker]
        source = "held back from the corpus"
    has_days = sum(bool(enrolment) for enrolment, _ in roles.values()) > 1
    if not has_days:
        roles = {speaker: _in_one_sitting(utterances[speaker]) for speaker in roles}
    models = {speaker: sorted(keys[:_ENROLMENT_UTTERANCES]) for speaker, (keys, _) in roles.items() if keys}
    trials = _pair_up(data, list(models), [key for _, keys in roles.values() for key in keys[:tests_each]], seed)
    if {is_target for *_, is_target in trials} != {True, False}:
        raise SvError(
            "has too few speakers for trials, which take two of one sex with two recordings each; give it one folder "
            "for each speaker, or give --trials"
        )
    speech = data.subset(sorted({test for _, test, _ in trials}.union(*models.values())))
    training = training_sample(training, seed)
    sitting = (
        "Each speaker is tested on other recording days than the one that they enrolled on."
        if has_days
        else "The folders do not tell recording days apart, so enrolment and tests may come from one sitting, which "
        "flatters every system."
    )
    strangers = "of the same sex" if data.spk2gender else "of either sex, since there is no spk2gender"
    notes = {
        "Trials": f"Made from the corpus. {len(models):,} speakers enrol on up to {_ENROLMENT_UTTERANCES} recordings, "
        f"and {len(speech.spk2utt):,} give up to {tests_each} tests each. {sitting}",
        "Strangers": f"Speakers {strangers}, whom the recipe's training never heard.",
        "Training speech": f"{count_speech(training)}, {source}." if training.utt2spk else "None.",
    }
    return Experiment(speech, models, trials, training, notes)
