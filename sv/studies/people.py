"""Who speaks on each side of each trial, which an interval must know, since it resamples people."""

import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from sv.errors import SvError
from sv.io.trials import Trials

_DEEPEST_PREFIX = 8
_MOST_BLOCKS = 2  # many lists try nobody against the other sex


class Sides(NamedTuple):
    """These (trials,) arrays number the person behind each trial's model, and the one behind its test."""

    models: np.ndarray
    tests: np.ndarray


def _sides(trials: Trials, models: Iterable[Hashable], tests: Iterable[Hashable]) -> Sides:
    """Return the trials' sides, given a name for the person behind each of their models and tests."""
    numbers: dict[Hashable, int] = {}
    model_people, test_people = (
        np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32) for names in (models, tests)
    )
    return Sides(model_people[trials.model_index], test_people[trials.test_index])


def _components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """Return a label for each of `count` nodes, equal for those that the links join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), (count, count))
    _, labels = connected_components(links, directed=False)
    return labels


def _joined(sides: Sides, is_target: np.ndarray) -> Sides:
    """Make one person of the two sides of each target trial."""
    models, tests = sides
    people = _components(models[is_target], tests[is_target], max(models.max(), tests.max()) + 1)
    return Sides(people[models], people[tests])


def _fits_labels(sides: Sides, is_target: np.ndarray) -> bool:
    return np.array_equal(sides.models == sides.tests, is_target)


def _from_prefixes(trials: Trials) -> Sides | None:
    """Use the shortest beginning of the keys, as of alice-day1-a or id10270/x/1.wav, that every label agrees with."""
    for depth in range(_DEEPEST_PREFIX):
        prefix = re.compile(rf"[^-_/.]*([-_/.][^-_/.]*){{,{depth}}}")
        models, tests = ([next(prefix.finditer(key))[0] for key in keys] for keys in (trials.models, trials.tests))
        if _fits_labels(sides := _sides(trials, models, tests), trials.labels()):
            return sides
    return None


def _all_told_apart(sides: Sides, is_target: np.ndarray) -> bool:
    """Tell whether a nontarget trial separates every two target speakers, within each of at most two groups."""
    speakers = np.unique(sides.models[is_target])
    among = ~is_target & np.isin(sides.models, speakers) & np.isin(sides.tests, speakers)
    first, second = np.sort(np.searchsorted(speakers, [sides.models[among], sides.tests[among]]), axis=0)
    sizes = np.bincount(_components(first, second, len(speakers)))
    pairs = np.unique(first * len(speakers) + second)
    return len(sizes) <= _MOST_BLOCKS and len(pairs) == (sizes * (sizes - 1) // 2).sum()


def _work_out(trials: Trials) -> Sides:
    is_target = trials.labels()
    if sides := _from_prefixes(trials):
        return sides
    sides = _joined(_sides(trials, trials.models, trials.tests), is_target)
    if not _fits_labels(sides, is_target):  # a model and a test have one number, but are different people
        sides = _joined(_sides(trials, trials.models, ((test,) for test in trials.tests)), is_target)
    if _all_told_apart(sides, is_target):
        return sides
    raise SvError("neither the keys nor the labels show which utterances are one person's; give --utt2spk")


def trial_speakers(trials: Trials, utt2spk: dict[str, str] | None = None) -> Sides:
    """Return a number for the person behind each trial's model, and behind its test.

    A model is a speaker or an utterance of `utt2spk`, or else whoever speaks in its target trials. Without `utt2spk`
    the people are worked out from the keys and labels, and a list that does not show them is refused.
    """
    is_target = trials.labels()
    if is_target.all() or not is_target.any():
        raise SvError("both target and nontarget trials are needed")
    if utt2spk is None:
        return _work_out(trials)
    if unknown := [key for key in trials.tests if key not in utt2spk]:
        raise SvError(f"utt2spk has no entry for the key {unknown[0]}")
    speakers = set(utt2spk.values())
    models = (key if key in speakers else utt2spk.get(key, key) for key in trials.models)
    return _joined(_sides(trials, models, map(utt2spk.get, trials.tests)), is_target)
