"""results.tsv: one row for each condition, system and group."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from sv.errors import SvError, blame
from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.cost import Costs, min_dcf
from sv.evaluation.roc import Roc
from sv.io.datadir import DataDir
from sv.io.lines import read_lines
from sv.io.trial_lists import load_scores
from sv.io.trials import Trials
from sv.studies.people import Sides, trial_speakers

_NOT_PLAIN_TEXT = re.compile(r"""'*( *[-=+@"]|# )""")


class Row(NamedTuple):
    """A row is one line of results.tsv. Its error rates are in percent."""

    condition: str
    system: str
    group: str
    eer: float
    eer_low: float
    eer_high: float
    min_dcf: float
    targets: int
    nontargets: int

    @property
    def summary(self) -> str:
        """Return the EER and its interval as text."""
        return f"{self.eer:.1f} [{self.eer_low:.1f}, {self.eer_high:.1f}]"


def condition_and_system(path: str) -> tuple[str, str]:
    """Return the condition and the system that a score file's path ends in."""
    return PurePath(path).parent.name, PurePath(path).name


def _groups(trials: Trials, data: DataDir, speakers: Sides) -> dict[str, np.ndarray]:
    """Mark the trials of all speakers, and of each gender, which are those with that gender on both sides."""
    labels = trials.labels()
    # A model is a speaker, an utterance, or a name whose person is known only from the tests.
    model_speakers = [model if model in data.spk2gender else data.utt2spk.get(model, "") for model in trials.models]
    model_genders = np.array([data.spk2gender.get(speaker, "") for speaker in model_speakers])
    test_genders = np.array([data.spk2gender.get(data.utt2spk[test], "") for test in trials.tests])
    groups = {"all": np.ones(len(trials), bool)}
    for gender in "fm":
        tests = (test_genders == gender)[trials.test_index]
        models = (model_genders == gender)[trials.model_index] | np.isin(speakers.models, speakers.tests[tests])
        chosen = models & tests
        if labels[chosen].any() and not labels[chosen].all():
            groups[gender] = chosen
    return groups


def evaluate(trials: Trials, data: DataDir, score_files: list[str], seed: int) -> Iterator[Row]:
    """Yield a row for each score file and group. Each file's path ends in CONDITION/SYSTEM."""
    labels = trials.labels()
    speakers = trial_speakers(trials, data.utt2spk)
    groups = _groups(trials, data, speakers)
    resamples = {
        name: SpeakerBootstrap(speakers.models[rows], speakers.tests[rows], labels[rows], seed=seed)
        for name, rows in groups.items()
    }
    for path in score_files:
        scores, _ = load_scores(path, trials)
        for name, rows in groups.items():
            roc = Roc.of_trials(scores[rows], labels[rows])
            low, high = interval(100 * resamples[name].eers(scores[rows]), resamples[name].target_speakers)
            yield Row(
                *condition_and_system(path),
                group=name,
                eer=100 * roc.eer,
                eer_low=low,
                eer_high=high,
                min_dcf=min_dcf(roc, Costs()),
                targets=len(roc.targets),
                nontargets=len(roc.nontargets),
            )


def _as_text(name: str) -> str:
    """Return a name as a cell. An apostrophe keeps a spreadsheet from taking it for a formula or a quotation."""
    if re.search(r"[\t\r\n]", name):
        raise SvError(f"the name {name!r} holds a tab or a line break, which results.tsv cannot")
    return "'" + name if _NOT_PLAIN_TEXT.match(name) else name


def format_cells(lines: Iterable[Sequence[object]], *, names: int) -> str:
    """Return lines of cells with tabs between. The first `names` of each are users' text, and the rest numbers."""

    def cells(line: Sequence[object]) -> list[str]:
        numbers = [f"{value:.4f}" if isinstance(value, float) else str(value) for value in line[names:]]
        return [_as_text(str(name)) for name in line[:names]] + numbers

    return "".join("\t".join(cells(line)) + "\n" for line in lines)


def _name(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_PLAIN_TEXT.match(cell) else cell


def format_results(rows: list[Row]) -> str:
    """Return the text of a results.tsv."""
    return format_cells([Row._fields, *rows], names=3)


def _parse_row(cells: list[str]) -> Row:
    condition, system, group, *figures, targets, nontargets = cells
    eer, low, high, cost = map(float, figures)
    return Row(_name(condition), _name(system), group, eer, low, high, cost, int(targets), int(nontargets))


def read_results(path: str) -> list[Row]:
    """Read what format_results wrote."""
    lines = [line.split("\t") for _, line in read_lines(path)]
    with blame(path):
        try:
            if tuple(lines[0]) == Row._fields:
                return [_parse_row(cells) for cells in lines[1:]]
        except (ValueError, IndexError):
            pass
        raise SvError("is not a results.tsv that sv tabulate wrote")


def readable_table(rows: list[Row]) -> str:
    """Lay out the rows of all trials, with systems down the side and at most five conditions across."""
    cells = {(row.condition, row.system): row.summary for row in rows if row.group == "all"}
    conditions = list(dict.fromkeys(condition for condition, _ in cells))
    lines = [f"EER in % [95% interval], on {rows[0].targets} target and {rows[0].nontargets} nontarget trials"]
    blocks: dict[tuple[str, ...], list[str]] = {}
    for condition in conditions:
        blocks.setdefault(tuple(system for name, system in cells if name == condition), []).append(condition)
    for systems, names in blocks.items():
        for part in (names[start : start + 5] for start in range(0, len(names), 5)):
            table = [["", *part], *([system, *(cells[name, system] for name in part)] for system in systems)]
            widths = [max(map(len, column)) for column in zip(*table)]
            lines += ["", *("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)]
    return "\n".join(lines) + "\n"
