"""Reading trials and scores, as Kaldi, VoxCeleb and NIST write them."""

import re
from collections.abc import Container

import numpy as np

from sv.errors import SvError, blame
from sv.io.columns import Columns, read_columns
from sv.io.lists import read_spk2utt
from sv.io.trials import Trials, scores_for

_LABELS = dict.fromkeys(("target", "tgt", "true", "1"), 1) | dict.fromkeys(
    ("nontarget", "non-target", "imp", "impostor", "imposter", "false", "0", "-1"), 0
)
_KEYS = ["speaker", "utterance"]
_SIDES = ("a", "b")
_BITS = ("0", "1")
_DECISIONS = ("accept", "reject")
_GENDERS = ("f", "m")
_INDEXED_SEGMENT = re.compile(r"(?:(?:.*/)?(?P<stem>[^/]+)\.sph|(?P<name>.+?))(?::(?P<side>[ab]))?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def _vocabulary(words: list[str], field: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return one column's own words, and its indices into them."""
    used = np.zeros(len(words), bool)
    used[field] = True
    return [words[word] for word in np.flatnonzero(used)], (np.cumsum(used, dtype=np.int32) - 1).take(field)


def _all_among(words: list[str], field: np.ndarray, allowed: Container[str]) -> bool:
    """Say whether every word of a column is allowed, in any letter case."""
    if words[field[0]].lower() not in allowed:  # which spares most columns a pass over their rows
        return False
    used, _ = _vocabulary(words, field)
    return all(word.lower() in allowed for word in used)


def _labels(words: list[str], field: np.ndarray) -> np.ndarray:
    labels = np.array([_LABELS.get(word.lower(), -1) for word in words], np.int8).take(field)
    if labels.min() < 0:
        row = int(labels.argmin())
        raise SvError(f"row {row + 1} has the label {words[field[row]]!r}, not target or nontarget")
    return labels > 0


def _indexed_segment(entry: str) -> str:
    """Return the utterance that a NIST index names, as its answer key has it: tel/tabcd.sph:B is tabcd-b."""
    match = _INDEXED_SEGMENT.fullmatch(entry)
    assert match
    return (match["stem"] or match["name"]) + ("-b" if match["side"] in ("b", "B") else "")


def _trials(words: list[str], fields: dict[str, np.ndarray]) -> Trials:
    if not fields.keys() >= set(_KEYS):
        raise SvError("the rows do not name both a model and an utterance")
    models, model_index = _vocabulary(words, fields["speaker"])
    tests, test_index = _vocabulary(words, fields["utterance"])
    if "indexed gender" in fields:
        numbers: dict[str, int] = {}
        renumbered = [numbers.setdefault(_indexed_segment(test), len(numbers)) for test in tests]
        tests = list(numbers)
        test_index = np.array(renumbered, np.int32).take(test_index)
    if "side" in fields:
        if not _all_among(words, fields["side"], _SIDES):
            raise SvError("the side or channel column must hold a or b")
        is_b = np.array([word.lower() == "b" for word in words]).take(fields["side"])
        tests, test_index = _vocabulary([test + side for test in tests for side in ("", "-b")], 2 * test_index + is_b)
    labels = _labels(words, fields["label"]) if "label" in fields else None
    trials = Trials(models, tests, model_index, test_index, labels, fields.get("score"))
    codes = np.sort(trials.codes)
    if (repeats := codes[1:] == codes[:-1]).any():
        raise SvError(f"the trial {trials.name(int(np.argmax(trials.codes == codes[repeats.argmax()])))} appears twice")
    return trials


def _guess_trial_roles(columns: Columns) -> list[str]:
    words = columns.words
    fields = columns.fields
    if len(fields) == 3 and _all_among(words, fields[0], _BITS):
        if _all_among(words, fields[2], _BITS):
            raise SvError("both the first and the last column could be the label; write target and nontarget")
        last_words, _ = _vocabulary(words, fields[2])
        if not any(word.lower() in ("target", "nontarget") for word in last_words):
            return ["label", *_KEYS]
    roles = [*_KEYS]
    has_gender = len(fields) > 2 and _all_among(words, fields[1], _GENDERS)
    if has_gender and not _all_among(words, fields[2], (*_LABELS, *_SIDES)):
        roles.insert(1, "indexed gender")
    if len(fields) > len(roles) and _all_among(words, fields[len(roles)], _SIDES):
        roles.append("side")
    return [*roles, "label"]


def read_trials(name: str) -> Trials:
    """Read `model test [label]`, VoxCeleb's `1|0 model test`, or NIST's key or index.

    A key is `model test side [label ...]`, and an index `model gender test:side` or `model gender test [side]`.
    """
    columns = read_columns(name, "model utterance [target|nontarget]", None)
    with blame(name):
        fields = dict(zip(columns.roles or _guess_trial_roles(columns), columns.fields))
        fields.pop("score", None)
        return _trials(columns.words, fields)


def read_enrolment(name: str) -> dict[str, list[str]]:
    """Read each model's utterances: a spk2utt, or one utterance a row in any form that read_trials takes."""
    try:
        pairs = read_trials(name)
    except SvError:
        return read_spk2utt(name)
    if pairs.is_target is not None:
        raise SvError(f"{name}: has labels, so it is a list of trials, and not of each model's utterances")
    models: dict[str, list[str]] = {}
    for model, utterance in zip(pairs.model_index.tolist(), pairs.test_index.tolist()):
        models.setdefault(pairs.models[model], []).append(pairs.tests[utterance])
    return models


def _score_column(rows: list[list[str]]) -> int | None:
    """Return the first of the columns that could be the score that looks least like a key or a label."""
    places = {2: (0, 1), 3: (2, 0), 4: (2, 3), 5: (2, 3)}.get(len(rows[0]), ())
    numeric = [column for column in places if _NUMBER.fullmatch(rows[0][column])]

    def evidence(column: int) -> tuple[bool, bool]:
        return any(row[column] not in _LABELS for row in rows), any(not row[column].isdigit() for row in rows)

    return max(numeric, key=evidence, default=None)


def _read_score_fields(name: str, layout: str) -> tuple[list[str], dict[str, np.ndarray]]:
    columns = read_columns(name, layout, _score_column)
    if columns.roles:
        return columns.words, dict(zip(columns.roles, columns.fields))
    place = [field.dtype.kind for field in columns.fields].index("f")
    # A system's decisions are no labels. In `score model test`, what follows the score is keys.
    decided = [
        number
        for number in range(place + 1, len(columns.fields))
        if (place or len(columns.fields) == 2) and _all_among(columns.words, columns.fields[number], _DECISIONS)
    ]
    columns.fields = [field for number, field in enumerate(columns.fields) if number not in decided]
    has_side = place == 3 and _all_among(columns.words, columns.fields[2], _SIDES)
    layouts = {1: [], 2: ["label"], 3: [*_KEYS], 4: [*_KEYS, "side" if has_side else "label"]}
    if len(columns.fields) not in layouts:
        raise SvError(f"{name}: expected `{layout}`, but the rows have {len(columns.fields)} fields")
    roles = layouts[len(columns.fields)]
    roles.insert(place, "score")
    if len(roles) == 2 and set(columns.words) <= {"-1", *_BITS} and np.isin(columns.fields[place], (-1, 0, 1)).all():
        raise SvError(f"{name}: either column could be the label; write target and nontarget")
    return columns.words, dict(zip(roles, columns.fields))


def read_scores(name: str) -> Trials:
    """Read `model test score [label]`, or the scores of VoxCeleb, NIST or SpeechBrain as docs/formats.md gives them."""
    words, fields = _read_score_fields(name, "model utterance score")
    with blame(name):
        return _trials(words, fields)


def read_labelled_scores(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the (trials,) scores and labels of rows `score label`, `label score` or `model test score label`."""
    words, fields = _read_score_fields(name, "score target|nontarget")
    with blame(name):
        if "label" not in fields:
            raise SvError("the scores have no labels; give them with --trials")
        has_keys = fields.keys() >= set(_KEYS)
        return fields["score"], _trials(words, fields).labels() if has_keys else _labels(words, fields["label"])


def load_scores(name: str, trials: Trials) -> tuple[np.ndarray, int]:
    """Return a file's (trials,) scores in the trials' order, and how many of its scores are for no trial."""
    scored = read_scores(name)
    with blame(name):
        return scores_for(trials, scored), len(scored) - len(trials)
