from typing import Any

import click

from sv.cli.parsing import Range, options_of, switch
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError, blame
from sv.evaluation.cost import Costs, actual_dcf, cllr, min_cllr, min_dcf
from sv.evaluation.roc import Roc
from sv.io.lists import read_map
from sv.io.trial_lists import load_scores, read_labelled_scores, read_trials
from sv.studies.people import trial_speakers


def _measures(roc: Roc, costs: Costs) -> dict[str, Any]:
    return {
        **{"eer": 100 * roc.eer, "threshold": roc.threshold, "hull_eer": 100 * roc.hull_eer},
        **{
            "min_dcf": min_dcf(roc, costs),
            "actual_dcf": actual_dcf(roc, costs),
            "cllr": cllr(roc),
            "min_cllr": min_cllr(roc),
        },
        **{"targets": len(roc.targets), "nontargets": len(roc.nontargets), **vars(costs)},
    }


def _operating_point(roc: Roc, percent: float) -> dict[str, float]:
    threshold = roc.threshold_at(percent / 100)
    return {"threshold": threshold, "misses": 100 * float(roc.rates(threshold)[0])}


def _line(row: dict[str, float]) -> str:
    """A threshold keeps all its digits, since it is there to be typed into --threshold."""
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
    if trial_file:
        trials = read_trials(trial_file)
        with blame(trial_file):
            labels = trials.labels()
    if interval:
        from sv.evaluation import bootstrap

        known = read_map(utt2spk, "utterance speaker") if utt2spk else None
        with blame(trial_file):
            speakers = trial_speakers(trials, known)
    rocs: list[Roc] = []
    rows: list[dict[str, Any]] = []
    for source in sources:
        if trial_file:
            scores, unused = load_scores(source, trials)
            run.counts["other scores not used"] += unused
        else:
            scores, labels = read_labelled_scores(source)
        with blame(trial_file or source):
            roc = Roc(scores[labels], scores[~labels])
            figures = {"eer": 100 * roc.eer} | (_operating_point(roc, false_accept) if false_accept else {})
        draws = {}
        if interval:
            resamples = bootstrap.SpeakerBootstrap(*speakers, labels, seed=seed)
            draws["eer"] = 100 * resamples.eers(scores)
            if false_accept:
                draws["threshold"], misses = resamples.operating_points(scores, false_accept / 100)
                draws["misses"] = 100 * misses
            if not rows:
                first_draws = draws["eer"]
            else:
                figures["difference"] = figures["eer"] - rows[0]["eer"]
                draws["difference"] = draws["eer"] - first_draws
        row = {"system": source, **_measures(roc, costs)} if as_json else {}
        if as_json and false_accept:
            row |= {"eer_threshold": roc.threshold, "false_accept": false_accept}
        for name, figure in figures.items():
            row[name] = figure
            if interval:
                row[f"{name}_low"], row[f"{name}_high"] = bootstrap.interval(draws[name], resamples.target_speakers)
        rocs.append(roc)
        rows.append(row)
    if det:
        from sv.studies.figures import det_figure, render

        run.outputs.write(det, render(det_figure(dict(zip(sources, rocs))), det))
    import json

    lines = (json.dumps(row) if as_json else _line(row) for row in rows)
    run.outputs.write("-", "".join(line + "\n" for line in lines))
    run.notes.append(f"{len(rocs[0].targets)} target and {len(rocs[0].nontargets)} nontarget trials")
