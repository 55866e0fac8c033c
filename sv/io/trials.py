"""Trials and scores, as Kaldi, VoxCeleb and NIST write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import BinaryIO

import numpy as np

from sv.errors import SvError, blame
from sv.io.columns import Columns, read_columns
from sv.native.loader import Kernels

_kernels = Kernels("sv.io.kernels")
_LABELS = dict.fromkeys(("target", "tgt", "true", "1"), 1) | dict.fromkeys(
    ("nontarget", "non-target", "imp", "impostor", "imposter", "false", "0", "-1"), 0
)
_KEYS = ("speaker", "utterance", "side")
_SIDES = ("a", "b")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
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


def _vocabulary(columns: Columns, column: int) -> tuple[list[str], np.ndarray]:
    """One column's own words, and its indices into them."""
    used = np.zeros(len(columns.words), bool)
    used[columns.fields[column]] = True
    return [columns.words[word] for word in np.flatnonzero(used)], (np.cumsum(used, dtype=np.int32) - 1).take(
        columns.fields[column]
    )


def _labels(columns: Columns, column: int) -> np.ndarray:
    labels = np.array([_LABELS.get(word.lower(), -1) for word in columns.words], np.int8).take(columns.fields[column])
    if labels.min() < 0:
        row = int(labels.argmin())
        raise SvError(
            f"row {row + 1} has the label {columns.words[columns.fields[column][row]]!r}, not target or nontarget"
        )
    return labels > 0


def _all_among(columns: Columns, column: int, allowed: Iterable[str]) -> bool:
    first = columns.words[columns.fields[column][0]]
    return first.lower() in allowed and all(word.lower() in allowed for word in _vocabulary(columns, column)[0])


def _pairs(columns: Columns, first: int, *, has_side: bool = False) -> Trials:
    (models, model_index), (tests, test_index) = _vocabulary(columns, first), _vocabulary(columns, first + 1)
    if has_side:
        is_b = np.array([word.lower() == "b" for word in columns.words]).take(columns.fields[first + 2])
        names = [test + side for test in tests for side in ("", "-b")]
        tests, test_index = _vocabulary(Columns(names, [2 * test_index + is_b]), 0)
    trials = Trials(models, tests, model_index, test_index)
    codes = np.sort(trials.codes)
    if (repeats := codes[1:] == codes[:-1]).any():
        raise SvError(f"the trial {trials.name(int(np.argmax(trials.codes == codes[repeats.argmax()])))} appears twice")
    return trials


def read_trials(name: str) -> Trials:
    """`model test [label]`, VoxCeleb's `1|0 model test`, or NIST's `model test side [label ...]`."""
    columns = read_columns(name, "model utterance [target|nontarget]", (*_KEYS, "label"), lambda rows: -1)
    width = len(columns.fields)
    with blame(name):
        if width == 3 and _all_among(columns, 0, ("0", "1")) and not _all_among(columns, 2, _LABELS):
            if not any(word.lower() in ("target", "nontarget") for word in _vocabulary(columns, 2)[0]):
                return replace(_pairs(columns, 1), is_target=_labels(columns, 0))
        elif width == 3 and _all_among(columns, 0, ("0", "1")) and _all_among(columns, 2, ("0", "1")):
            raise SvError("both the first and the last column could be the label; write target and nontarget")
        has_side = width > 2 and _all_among(columns, 2, _SIDES)
        labels = _labels(columns, 2 + has_side) if width > 2 + has_side else None
        return replace(_pairs(columns, 0, has_side=has_side), is_target=labels)


def _score_column(rows: list[list[str]]) -> int | None:
    """Of the columns that could be the score, the first that looks least like a key or a label."""
    places = {2: (0, 1), 3: (2, 0), 4: (2, 3)}.get(len(rows[0]), ())
    numeric = [column for column in places if _NUMBER.fullmatch(rows[0][column])]

    def evidence(column: int) -> tuple[bool, bool]:
        return any(row[column] not in _LABELS for row in rows), any(not row[column].isdigit() for row in rows)

    return max(numeric, key=evidence, default=None)


def _read_score_columns(name: str, layout: str) -> tuple[Columns, int]:
    columns = read_columns(name, layout, (*_KEYS, "score", "label"), _score_column)
    return columns, [field.dtype.kind for field in columns.fields].index("f")


def _scored_trials(columns: Columns, column: int) -> Trials:
    if column == 3 and not _all_among(columns, 2, _SIDES):
        raise SvError("the third of four fields must be the score, or the side a or b")
    labels = _labels(columns, column + 1) if 2 <= column < len(columns.fields) - 1 else None
    return replace(
        _pairs(columns, int(column == 0), has_side=column == 3), scores=columns.fields[column], is_target=labels
    )


def read_scores(name: str) -> Trials:
    """`model test score [label]`, VoxCeleb's `score model test`, or NIST's `model test side score`."""
    columns, column = _read_score_columns(name, "model utterance score")
    with blame(name):
        if len(columns.fields) == 2:
            raise SvError("expected `model utterance score`, but the rows have two fields")
        return _scored_trials(columns, column)


def read_labelled_scores(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Scores and labels from `score label`, `label score` or `model test score label`."""
    columns, column = _read_score_columns(name, "score target|nontarget")
    with blame(name):
        if len(columns.fields) == 2:
            if set(columns.words) <= {"-1", "0", "1"} and np.isin(columns.fields[column], (-1, 0, 1)).all():
                raise SvError("either column could be the label; write target and nontarget")
            return columns.fields[column], _labels(columns, 1 - column)
        if (labels := _scored_trials(columns, column).is_target) is None:
            raise SvError("the scores have no labels; give them with --trials")
        return columns.fields[column], labels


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
    order, asked = np.argsort(have), np.argsort(codes)
    rows = np.empty(len(codes), np.int64)
    rows[asked] = order[np.minimum(np.searchsorted(have[order], codes[asked]), len(have) - 1)]
    if (missing := have[rows] != codes).any():
        raise SvError(
            f"has no score for the trial {trials.name(int(missing.argmax()))} ({missing.sum()} missing in all)"
        )
    return scored.scores[rows]


def load_scores(name: str, trials: Trials) -> tuple[np.ndarray, int]:
    """A file's score for each trial, and how many of its scores are for no trial."""
    scored = read_scores(name)
    with blame(name):
        return scores_for(trials, scored), len(scored) - len(trials)


def write_scores(stream: BinaryIO, trials: Trials, scores: np.ndarray) -> None:
    if (bad := ~(np.abs(scores) < 1e12)).any():
        raise SvError(f"the trial {trials.name(int(bad.argmax()))} has the score {scores[bad.argmax()]}")
    names = [f"{key} ".encode(errors="surrogateescape") for key in trials.models + trials.tests]
    pool, ends = np.frombuffer(b"".join(names), np.uint8), np.cumsum([0, *map(len, names)])
    out = np.empty(min(len(trials), _PRINT_ROWS) * (2 * int(np.diff(ends).max()) + 24), np.uint8)
    for start in range(0, len(trials), _PRINT_ROWS):
        rows = slice(start, start + _PRINT_ROWS)
        millionths, tests = (
            np.rint(scores[rows] * 1e6).astype(np.int64),
            trials.test_index[rows] + np.int32(len(trials.models)),
        )
        size = _kernels.print_scores(pool, ends, trials.model_index[rows], tests, millionths, len(tests), out)
        stream.write(out.data[:size])


def format_trials(rows: Iterable[tuple[str, str, bool]]) -> str:
    return "".join(f"{model} {test} {'target' if is_target else 'nontarget'}\n" for model, test, is_target in rows)


def trial_speakers(trials: Trials, utt2spk: dict[str, str] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A number for the person behind each trial's model, and behind its test.

    A target trial joins its two sides, and utt2spk joins an utterance to its speaker; anything else stands alone.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = {("speaker", key): number for number, key in enumerate(trials.models)}
    tests = [("speaker", utt2spk[key]) if utt2spk and key in utt2spk else ("test", key) for key in trials.tests]
    if utt2spk and (unknown := [key for kind, key in tests if kind == "test"]):
        raise SvError(f"utt2spk has no entry for the key {unknown[0]}")
    test_nodes = np.array([nodes.setdefault(test, len(nodes)) for test in tests], np.int32)[trials.test_index]
    same = trials.labels()
    links = coo_array(
        (np.ones(same.sum()), (trials.model_index[same], test_nodes[same])), shape=(len(nodes), len(nodes))
    )
    people = connected_components(links, directed=False)[1]
    return people[trials.model_index], people[test_nodes]
