from typing import Any

import click
import numpy as np

from sv.cli.parsing import options_of, switch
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


@stage(
    "compute-eer --trials=trials scores",
    "compute-eer --trials=trials --json --interval --det=det.pdf baseline robust",
)
@click.argument("sources", metavar="SCORES...", nargs=-1, required=True)
@click.option(
    "--trials", "trial_file", metavar="FILE", help="The labels; otherwise SCORES has lines `score target|nontarget`."
)
@switch(
    "--json",
    "One line of JSON a system: EER, threshold, minDCF, actual DCF, Cllr, minCllr and counts.",
    argument="as_json",
)
@switch(
    "--interval",
    "Add the EER's 95% interval by a bootstrap over speakers, and each later system's paired difference from "
    "the first.",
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
    det: str | None, costs: Costs, seed: int,
) -> None:  # fmt: skip
    """Print the equal error rate in percent, one line for each SCORES.

    The EER is where the ROC, drawn with straight lines between its operating points, has as many misses as false
    alarms.
    With --interval a line is: EER low high [difference low high].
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
    rocs, rows, draws = [], list[dict[str, Any]](), list[np.ndarray]()
    for source in sources:
        if trial_file:
            scores, unused = load_scores(source, trials)
            run.counts["other scores not used"] += unused
        else:
            scores, labels = read_labelled_scores(source)
        with blame(trial_file or source):
            rocs.append(Roc(scores[labels], scores[~labels]))
        rows.append({"system": source, **_measures(rocs[-1], costs)} if as_json else {"eer": 100 * rocs[-1].eer})
        if interval:
            resamples = bootstrap.SpeakerBootstrap(*speakers, labels, seed=seed)
            draws.append(100 * resamples.eers(scores))
            rows[-1]["eer_low"], rows[-1]["eer_high"] = bootstrap.interval(draws[-1], resamples.target_speakers)
            if len(rows) > 1:
                rows[-1]["difference"] = rows[-1]["eer"] - rows[0]["eer"]
                rows[-1]["difference_low"], rows[-1]["difference_high"] = bootstrap.interval(
                    draws[-1] - draws[0], resamples.target_speakers
                )
    if det:
        from sv.studies.figures import det_figure, render

        run.outputs.write(det, render(det_figure(dict(zip(sources, rocs))), det))
    import json

    lines = (json.dumps(row) if as_json else " ".join(f"{value:.4f}" for value in row.values()) for row in rows)
    run.outputs.write("-", "".join(line + "\n" for line in lines))
    run.notes.append(f"{len(rocs[0].targets)} target and {len(rocs[0].nontargets)} nontarget trials")
