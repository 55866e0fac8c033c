"""sv calibrate: weights that make scores likelihood ratios."""

import click
import numpy as np

from sv.cli.parsing import Range
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.evaluation.calibration import fit_calibration
from sv.io.objects import encode
from sv.io.trial_lists import load_scores, read_trials


@stage("calibrate --output=weights.vec dev/trials dev/system1 dev/system2")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("sources", metavar="SCORES...", nargs=-1, required=True)
@click.option("--output", default="-", metavar="FILE", help="Where the weights and the offset go, as a Kaldi vector.")
@click.option("--p-target", type=Range(1e-6, 1 - 1e-6), default=0.5, help="The prior at which the fit is best.")
def command(run: Run, trial_file: str, sources: tuple[str, ...], output: str, p_target: float) -> None:
    """Fit the weights that turn one or more systems' scores into log-likelihood ratios.

    Use trials of speakers whom you do not evaluate on; fuse-scores applies the weights.
    """
    trials = read_trials(trial_file)
    scores, unused = zip(*(load_scores(source, trials) for source in sources))
    with blame(trial_file):
        run.outputs.write(
            output, encode(fit_calibration(np.column_stack(scores), trials.labels(), p_target), binary=False)
        )
    run.counts.update({"trials": len(trials), "other scores not used": sum(unused)})
