"""python -m benchmarks.days [SYSTEM...]: error rates across recording days, of sv's systems and of their peers.

It scores the systems that are named, or all, and then reports on every system whose scores are in the work folder.
"""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks.chapters import HALVES, TEST_SECONDS, Condition, Protocol, conditions
from benchmarks.day_scores import HEARD, NETWORK, score_conditions, systems, tests_of
from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.cost import cllr, min_cllr
from sv.evaluation.floor import NO_SPEECH_SCORE
from sv.evaluation.roc import Roc
from sv.studies.protocols import shuffled
from sv.system import load_system

GALLERY = 20
CLEAN = "clean enrolment"
IN_PLACE = "in place"
ENROLMENTS = (CLEAN, IN_PLACE)
DEGRADED = ("noise", "room", "telephone")
_CALIBRATED = {"campplus": "campplus", "robust": "robust.system", HEARD: "heard.system", "ivector": "ivector.system"}
_BASELINES = {"campplus": "stock"}


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell is one system's (speakers, tests) scores in one condition. `testers` numbers each test's speaker."""

    condition: Condition
    enrolment: str
    matrix: np.ndarray
    testers: np.ndarray
    is_tried: np.ndarray
    population: int

    @cached_property
    def _speakers(self):
        models, tests = np.nonzero(self.is_tried)
        return models, self.testers[tests]

    @cached_property
    def resamples(self):
        """Return the resamples of the speakers. Every cell draws the same speakers."""
        return SpeakerBootstrap(*self._speakers, np.equal(*self._speakers), population=self.population)

    @cached_property
    def roc(self):
        """Return the ROC of the trials."""
        scores = self.matrix[self.is_tried]
        is_target = np.equal(*self._speakers)
        return Roc.of_trials(scores, is_target)

    @cached_property
    def eer(self):
        """Return the EER in percent, followed by its draws."""
        return 100 * np.append(self.roc.eer, self.resamples.eers(self.matrix[self.is_tried]))

    def rates(self, threshold):
        """Return the misses and the false accepts in percent, each followed by its draws."""
        draws = self.resamples.rates(self.matrix[self.is_tried] >= threshold)
        return 100 * np.column_stack([self.roc.rates(threshold), draws])


class Result:
    """A result is one system's cells."""

    def __init__(self, name, protocol, half):
        self.name = name
        self.speakers = len(protocol.speakers)
        people = [*protocol.speakers, *(protocol.outsiders if name == HEARD else ())]
        sexes = np.array([protocol.data.spk2gender[person] for person in people])
        stored = np.load(f"{name}.npz")
        models = np.arange(self.speakers)[:, None]
        self.cells = []
        for condition in conditions(half):
            testers = np.array(
                [people.index(protocol.data.utt2spk[key]) for key in tests_of(name, protocol, condition)]
            )
            is_tried = sexes[models] == sexes[testers]
            if name == HEARD:
                is_tried &= (models == testers) | (testers >= self.speakers)
            # On clean speech the two enrolments are one.
            for enrolment, matrix in zip([CLEAN] if condition.kind == "clean" else ENROLMENTS, stored[condition.name]):
                self.cells.append(Cell(condition, enrolment, matrix, testers, is_tried, len(people)))

    def select(self, kinds, enrolment=None):
        """Return the cells of these kinds of condition, with this enrolment or with either."""
        return [cell for cell in self.cells if cell.condition.kind in kinds and enrolment in (None, cell.enrolment)]

    def groups(self):
        """Map the title of each row of a table to its cells."""
        groups = {f"clean, {cell.condition.seconds:g} s": [cell] for cell in self.select(["clean"])}
        groups["clean, all lengths"] = self.select(["clean"])
        for enrolment in ENROLMENTS:
            groups |= {f"{kind}, {enrolment}": self.select([kind], enrolment) for kind in DEGRADED}
            groups[f"all degraded, {enrolment}"] = self.select(DEGRADED, enrolment)
        return groups | {"everything": self.cells}

    @cached_property
    def calibration(self):
        """Return the system's calibration, if it has one."""
        system = _CALIBRATED.get(self.name.removesuffix(", adapted"))
        return system and load_system(system).calibration

    def threshold(self, percent):
        """Return the system's threshold or, with no calibration, the one that these very trials call for when clean."""
        if self.calibration:
            return self.calibration.threshold(percent)
        return self.groups()[f"clean, {TEST_SECONDS} s"][0].roc.threshold_at(percent / 100)

    def rates(self, cells, percent):
        """Return the cells' mean misses and false accepts, when this percentage of false accepts is asked for."""
        return np.mean([cell.rates(self.threshold(percent)) for cell in cells], axis=0)

    def show(self, figure, digits=1):
        """Return a figure that is followed by its draws as text, with its interval."""
        low, high = interval(figure[1:], self.speakers)
        return f"{figure[0]:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def print_table(title, columns):
    """Print Markdown. `columns` maps each heading to a dict from a row's title to its text."""
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")


def print_eers(results):
    """Print each system's EERs, and their ratios to its baseline's."""
    eers = {
        name: {row: np.mean([cell.eer for cell in cells], axis=0) for row, cells in result.groups().items()}
        for name, result in results.items()
    }
    columns = {name: {row: results[name].show(eer) for row, eer in own.items()} for name, own in eers.items()}
    for name, baseline in _BASELINES.items():
        if name in eers and baseline in eers:
            ratios = {row: eer / np.maximum(eers[baseline][row], 1e-3) for row, eer in eers[name].items()}
            columns[f"{name} / {baseline}"] = {row: results[name].show(ratio, 2) for row, ratio in ratios.items()}
    print_table("EER, %", columns)


def print_without_hardest(results):
    """Print the EERs without the hardest speaker, whose tests are over 3% of the targets and so can decide one."""
    clean = results["stock"].cells[0]
    people = np.arange(clean.population)
    hardest = np.argmin([clean.matrix[person, clean.testers == person].mean() for person in people])

    def eer(cell):
        is_kept = (people[:, None] != hardest) & (cell.testers != hardest)
        return 100 * replace(cell, is_tried=cell.is_tried & is_kept).roc.eer

    columns = {
        name: {row: f"{np.mean(list(map(eer, cells))):.2f}" for row, cells in results[name].groups().items()}
        for name in ("campplus", "stock")
    }
    print_table("EER, %, without the speaker who scores lowest on stock", columns)


def print_rates(results, percent):
    """Print the misses and the false accepts, when this percentage of false accepts is asked for."""
    for which, title in enumerate(("Missed", "Accepted")):
        digits = 2 if which and percent < 1 else 1
        columns = {
            name: {
                row: result.show(result.rates(cells, percent)[which], digits) for row, cells in result.groups().items()
            }
            for name, result in results.items()
        }
        print_table(f"{title}, % ({percent:g}% asked)", columns)


def print_summary(result):
    """Print a calibrated system's trial counts, its worst condition, its Cllr, and what identify does."""
    first = result.cells[0]
    print(f"\n{result.name}: {len(first.roc.targets)} target and {len(first.roc.nontargets)} nontarget trials at 3 s.")
    silent = np.concatenate([cell.matrix[0] == NO_SPEECH_SCORE for cell in result.cells if cell.enrolment == CLEAN])
    print(f"{silent.sum()} of {len(silent)} tests are turned away for too little speech.")
    accepted = {cell: cell.rates(result.threshold(1))[1] for cell in result.cells}
    for cell in sorted(accepted, key=lambda cell: -accepted[cell][0])[:3]:
        print(f"Most accepted: {cell.condition.name}, {cell.enrolment}: {result.show(accepted[cell])}.")
    if result.calibration.ratio:
        rocs = [cell.roc for cell in result.cells]
        pooled = Roc(np.concatenate([roc.targets for roc in rocs]), np.concatenate([roc.nontargets for roc in rocs]))
        print(f"Cllr {cllr(pooled):.3f}, and at least {min_cllr(pooled):.3f}.")
    threshold = result.calibration.threshold(1, GALLERY)
    galleries = [
        np.array(shuffled(list(map(str, range(result.speakers))), seed, "gallery"), int)[:GALLERY] for seed in range(20)
    ]
    for title, cells in result.groups().items():
        named = []
        right = []
        for cell, gallery in ((cell, gallery) for cell in cells for gallery in galleries):
            scores = cell.matrix[gallery]
            is_named = scores.max(axis=0) >= threshold
            is_enrolled = np.isin(cell.testers, gallery)
            named += is_named[~is_enrolled].tolist()
            right += (is_named & (gallery[scores.argmax(axis=0)] == cell.testers))[is_enrolled].tolist()
        print(
            f"identify, {title}: {np.mean(named):.1%} of strangers are named; {np.mean(right):.1%} are named rightly."
        )


def draw_promise(results, path):
    """Draw the false accepts that were measured against those that were asked for, with enrolment in place."""
    asked = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10])
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    titles = {"campplus": "sv campplus", "stock": "Stock CAM++, threshold set on clean speech"}
    for panel, (name, title) in zip(panels, titles.items()):
        result = results[name]
        panel.plot(asked, asked, ":", color="grey", label="As promised")
        for kind, marker in zip(("clean", *DEGRADED), "os^D"):
            cells = result.select([kind], CLEAN if kind == "clean" else IN_PLACE)
            measured = [result.rates(cells, percent)[1, 0] or np.nan for percent in asked]
            panel.loglog(asked, measured, marker=marker, label=kind.capitalize())
        panel.set(title=title, xlabel="Strangers accepted, % asked", ylim=(0.01, 100))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter("{x:g}")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Strangers accepted, % measured")
    panels[1].legend(loc="lower right", title="Enrolled and tested in")
    figure.savefig(path, dpi=100)


@click.command()
@click.argument("names", metavar="[SYSTEM]...", nargs=-1)
@click.option("--half", type=click.Choice(HALVES), default="held-out")
@click.option("--report-only", is_flag=True)
@click.option("--work", default="exp/days")
def main(names, half, report_only, work):
    """Score these SYSTEMS, or all, and print the report."""
    os.environ["SV_MODEL_DIR"] = os.path.dirname(NETWORK)
    os.makedirs(f"{work}/{half}", exist_ok=True)
    os.chdir(f"{work}/{half}")
    protocol = Protocol(half)
    makers = systems()
    for name in () if report_only else names or makers:
        np.savez(f"{name}.npz", **score_conditions(name, makers[name](protocol), protocol, conditions(half)))

    results = {name: Result(name, protocol, half) for name in makers if Path(f"{name}.npz").exists()}
    results = dict(sorted(results.items()))
    print_eers(results)
    for percent in (1, 0.1):
        print_rates(results, percent)
    for result in results.values():
        if result.calibration:
            print_summary(result)
    if {"campplus", "stock"} <= results.keys():
        print_without_hardest(results)
        draw_promise(results, "false-accepts.png")


if __name__ == "__main__":
    main()
