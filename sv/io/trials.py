"""A list of trials as arrays: matching scores to it, and writing them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

import numpy as np

from sv.errors import SvError
from sv.native.loader import Kernels

_kernels = Kernels("sv.io.kernels")
_PRINT_ROWS = 1 << 16


@dataclass
class Trials:
    """Trial i tries models[model_index[i]] on tests[test_index[i]]. All four arrays are (trials,)."""

    models: list[str]
    tests: list[str]
    model_index: np.ndarray
    test_index: np.ndarray
    is_target: np.ndarray | None = None
    scores: np.ndarray | None = None

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, str, bool]]) -> "Trials":
        """Make trials from rows of a model, a test, and whether they are one speaker."""
        models: dict[str, int] = {}
        tests: dict[str, int] = {}
        numbered = [
            (models.setdefault(model, len(models)), tests.setdefault(test, len(tests)), is_target)
            for model, test, is_target in rows
        ]
        model_index, test_index, labels = np.array(numbered, np.int32).T.copy()
        return cls(list(models), list(tests), model_index, test_index, labels > 0)

    def __len__(self) -> int:
        return len(self.model_index)

    def name(self, trial: int) -> str:
        """Return a trial's two keys, for a message."""
        return f"{self.models[self.model_index[trial]]} {self.tests[self.test_index[trial]]}"

    @property
    def codes(self) -> np.ndarray:
        """Return a number for each trial that only the same model and test have."""
        return self.test_index.astype(np.int64) * len(self.models) + self.model_index

    @cached_property
    def by_test(self) -> dict[str, np.ndarray]:
        """Return the trial numbers of each test."""
        order = np.argsort(self.test_index, kind="stable")
        return dict(zip(self.tests, np.split(order, np.cumsum(np.bincount(self.test_index))[:-1])))

    def labels(self) -> np.ndarray:
        """Return `is_target`, and refuse trials that have none."""
        if self.is_target is None:
            raise SvError("the trials have no target or nontarget labels")
        return self.is_target


def scores_for(trials: Trials, scored: Trials) -> np.ndarray:
    """Return the score that `scored` has for each trial, in the trials' order."""
    assert scored.scores is not None
    codes = np.zeros(len(trials), np.int64)
    for wanted, index, known, step in (
        (trials.models, trials.model_index, scored.models, 1),
        (trials.tests, trials.test_index, scored.tests, len(scored.models)),
    ):
        numbers = {key: number * step for number, key in enumerate(known)}
        codes += np.array([numbers.get(key, -(1 << 61)) for key in wanted], np.int64).take(index)
    have = scored.codes
    if np.array_equal(codes, have):
        return scored.scores
    order = np.argsort(have)
    asked = np.argsort(codes)
    rows = np.empty(len(codes), np.int64)
    rows[asked] = order[np.minimum(np.searchsorted(have[order], codes[asked]), len(have) - 1)]
    if (missing := have[rows] != codes).any():
        raise SvError(
            f"has no score for the trial {trials.name(int(missing.argmax()))} ({missing.sum()} missing in all)"
        )
    return scored.scores[rows]


def write_scores(stream: BinaryIO, trials: Trials, scores: np.ndarray, accepted: np.ndarray | None = None) -> None:
    """Write lines `model test score`. With `accepted`, a boolean for each trial, each ends in accept or reject."""
    if (bad := ~(np.abs(scores) < 1e12)).any():
        raise SvError(f"the trial {trials.name(int(bad.argmax()))} has the score {scores[bad.argmax()]}")
    names = [f"{key} ".encode(errors="surrogateescape") for key in trials.models + trials.tests]
    endings = np.full(len(trials), len(names), np.int32)
    if accepted is not None:
        endings += accepted
    names += [b"\n"] if accepted is None else [b" reject\n", b" accept\n"]
    pool = np.frombuffer(b"".join(names), np.uint8)
    ends = np.cumsum([0, *map(len, names)])
    out = np.empty(min(len(trials), _PRINT_ROWS) * (2 * int(np.diff(ends).max()) + 32), np.uint8)
    for start in range(0, len(trials), _PRINT_ROWS):
        rows = slice(start, start + _PRINT_ROWS)
        millionths = np.rint(scores[rows] * 1e6).astype(np.int64)
        tests = trials.test_index[rows] + np.int32(len(trials.models))
        size = _kernels.print_scores(
            names=pool,
            ends=ends,
            models=trials.model_index[rows],
            tests=tests,
            millionths=millionths,
            endings=endings[rows],
            count=len(tests),
            out=out,
        )
        stream.write(out.data[:size])


def format_trials(rows: Iterable[tuple[str, str, bool]]) -> str:
    """Return Kaldi's text for rows of a model, a test, and whether they are one speaker."""
    return "".join(f"{model} {test} {'target' if is_target else 'nontarget'}\n" for model, test, is_target in rows)
