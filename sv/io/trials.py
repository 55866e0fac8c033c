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
    """Trial i tries models[model_index[i]] on tests[test_index[i]]."""

    models: list[str]
    tests: list[str]
    model_index: np.ndarray
    test_index: np.ndarray
    is_target: np.ndarray | None = None
    scores: np.ndarray | None = None

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, str, bool]]) -> "Trials":
        models: dict[str, int] = {}
        tests: dict[str, int] = {}
        table = np.array(
            [(models.setdefault(m, len(models)), tests.setdefault(t, len(tests)), k) for m, t, k in rows], np.int32
        )
        return cls(list(models), list(tests), table[:, 0].copy(), table[:, 1].copy(), table[:, 2] > 0)

    def __len__(self) -> int:
        return len(self.model_index)

    def name(self, trial: int) -> str:
        return f"{self.models[self.model_index[trial]]} {self.tests[self.test_index[trial]]}"

    @property
    def codes(self) -> np.ndarray:
        return self.test_index.astype(np.int64) * len(self.models) + self.model_index

    @cached_property
    def by_test(self) -> dict[str, np.ndarray]:
        """The trial numbers of each test."""
        order = np.argsort(self.test_index, kind="stable")
        return dict(zip(self.tests, np.split(order, np.cumsum(np.bincount(self.test_index))[:-1])))

    def labels(self) -> np.ndarray:
        if self.is_target is None:
            raise SvError("the trials have no target or nontarget labels")
        return self.is_target


def scores_for(trials: Trials, scored: Trials) -> np.ndarray:
    """The score of each trial, in the trials' order."""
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
            pool, ends, trials.model_index[rows], tests, millionths, endings[rows], len(tests), out
        )
        stream.write(out.data[:size])


def format_trials(rows: Iterable[tuple[str, str, bool]]) -> str:
    return "".join(f"{model} {test} {'target' if is_target else 'nontarget'}\n" for model, test, is_target in rows)
