"""sv compute-eer: error rates, with intervals and thresholds."""

import json
from typing import Any

import click
import numpy as np

from sv.cli.parsing import Range, options_of, switch
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError, blame
from sv.evaluation.bootstrap import SpeakerBootstrap
from sv.evaluation.bootstrap import interval as confidence_interval
from sv.evaluation.cost import Costs, actual_dcf, cllr, min_cllr, min_dcf
from sv.evaluation.roc import Roc
from sv.io.lists import read_map
from sv.io.trial_lists import load_scores, read_labelled_scores, read_trials
from sv.io.trials import Trials
from sv.studies.people import trial_speakers


def _measures(roc: Roc, costs: Costs) -> dict[str, Any]:
    """Return the figures that only --json prints, and the EER in its place among them."""
    return {
        "eer": 100 * roc.eer,
        "threshold": roc.threshold,
        "hull_eer": 100 * roc.hull_eer,
        "min_dcf": min_dcf(roc, costs),
        "actual_dcf": actual_dcf(roc, costs),
        "cllr": cllr(roc),
        "min_cllr": min_cllr(roc),
        "targets": len(roc.targets),
        "nontargets": len(roc.nontargets),
        **vars(costs),
    }


def _figures(roc: Roc, false_accept: float | None) -> dict[str, float]:
    """Return the EER and, for a percentage of false accepts, the threshold and the misses. Rates are in percent."""
    if not false_accept:
        return {"eer": 100 * roc.eer}
    threshold = roc.threshold_at(false_accept / 100)
    misses, _ = roc.rates(threshold)
    return {"eer": 100 * roc.eer, "threshold": threshold, "misses": 100 * float(misses)}


class _Intervals:
    """This gives each system's figures their intervals, and each later system its difference from the first."""

    def __init__(self, trials: Trials, trial_file: str, utt2spk: str | None, seed: int) -> None:
        known = read_map(utt2spk, "utterance speaker") if utt2spk else None
        with blame(trial_file):
            speakers = trial_speakers(trials, known)
        self._bootstrap = SpeakerBootstrap(speakers.models, speakers.tests, trials.labels(), seed=seed)
        self._first: tuple[float, np.ndarray] | None = None

    def add_to(self, figures: dict[str, float], scores: np.ndarray, false_accept: float | None) -> dict[str, float]:
        """Return the figures of these (trials,) scores, each followed by its low and high ends."""
        draws = {"eer": 100 * self._bootstrap.eers(scores)}
        if false_accept:
            thresholds, misses = self._bootstrap.operating_points(scores, false_accept / 100)
            draws |= {"threshold": thresholds, "misses": 100 * misses}
        if self._first:
            first_eer, first_draws = self._first
            figures = figures | {"difference": figures["eer"] - first_eer}
            draws["difference"] = draws["eer"] - first_draws
        else:
            self._first = (figures["eer"], draws["eer"])
        row: dict[str, float] = {}
        for name, figure in figures.items():
            low, high = confidence_interval(draws[name], self._bootstrap.target_speakers)
            row |= {name: figure, f"{name}_low": low, f"{name}_high": high}
        return row


def _line(row: dict[str, float]) -> str:
    """Return a row as text. A threshold keeps all its digits, since it is there to be typed into --threshold."""
    return " ".join(repr(value) if name == "threshold" else f"{value:.4f}" for name, value in row.items())


@stage(
    "compute-eer --trials=trials scores",
    "compute-eer --trials=trials --false-accept=1 --interval scores",
    "compute-eer --trials=trials --json --interval --det=det.pdf baseline robust",
)
@click.argument("sources", metavar="SCORES...", nargs=-1, required=True)
@click.option(
    "--trials", "trial_file", metavar="FILE", help="The labels; otherwise SCORES has lines `score target|nontarget`."
)
@click.option(
    "--false-accept",
    type=Range(1e-9, 99.9),
    metavar="PERCENT",
    help="Add the threshold that accepts at most this share of the nontargets, and the misses there, in percent.",
)
@switch(
    "--json",
    "One line of JSON a system: EER, threshold, minDCF, actual DCF, Cllr, minCllr and counts.",
    argument="as_json",
)
@switch(
    "--interval",
    "Add 95% intervals by a bootstrap over speakers, and each later system's paired difference in EER from the first.",
)
@click.option(
    "--utt2spk",
    metavar="FILE",
    help="The utterances' speakers, for --interval; otherwise they are worked out from the keys and labels.",
)
@click.option("--det", metavar="FILE", help="Draw the DET curves, as .png, .pdf or .svg.")
@options_of(Costs, "costs")
@seed_option
def command(
    run: Run, sources: tuple[str, ...], trial_file: str | None, as_json: bool, interval: bool, utt2spk: str | None,
    det: str | None, costs: Costs, seed: int, false_accept: float | None,
) -> None:  # fmt: skip
    """Print the equal error rate in percent, one line for each SCORES.

    The EER is where the ROC, drawn with straight lines between its operating points, has as many misses as false
    alarms.
    With --false-accept a line is: EER threshold misses. With --interval each figure is followed by its low and high
    ends, and a later system's line ends in: difference low high. In JSON, `threshold` is the EER's, but with
    --false-accept it is the one for that rate, and the EER's is `eer_threshold`.
    """
    if interval and not trial_file:
        raise SvError("--interval resamples speakers, so it needs --trials")
    intervals = None
    if trial_file:
        trials = read_trials(trial_file)
        with blame(trial_file):
            labels = trials.labels()
        if interval:
            intervals = _Intervals(trials, trial_file, utt2spk, seed)
    rocs = []
    lines = []
    for source in sources:
        if trial_file:
            scores, unused = load_scores(source, trials)
            run.counts["other scores not used"] += unused
        else:
            scores, labels = read_labelled_scores(source)
        with blame(trial_file or source):
            roc = Roc.of_trials(scores, labels)
            figures = _figures(roc, false_accept)
        if intervals:
            figures = intervals.add_to(figures, scores, false_accept)
        rocs.append(roc)
        if as_json:
            asked = {"eer_threshold": roc.threshold, "false_accept": false_accept} if false_accept else {}
            lines.append(json.dumps({"system": source} | _measures(roc, costs) | asked | figures))
        else:
            lines.append(_line(figures))
    if det:
        from sv.studies.figures import det_figure, render

        run.outputs.write(det, render(det_figure(dict(zip(sources, rocs))), det))
    run.outputs.write("-", "".join(line + "\n" for line in lines))
    run.notes.append(f"{len(rocs[0].targets)} target and {len(rocs[0].nontargets)} nontarget trials")
    if not as_json and len(figures) > 1:
        run.notes.append(f"columns: {' '.join(figures)}")
