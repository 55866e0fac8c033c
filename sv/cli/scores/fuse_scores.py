"""sv fuse-scores: applying calibrate's weights."""

import click
import numpy as np

from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.evaluation.calibration import fuse
from sv.io.objects import load
from sv.io.trial_lists import load_scores, read_scores
from sv.io.trials import write_scores


@stage("fuse-scores --weights=weights.vec --output=fused system1 system2")
@click.argument("sources", metavar="SCORES...", nargs=-1, required=True)
@click.option("--weights", metavar="FILE", help="From calibrate; otherwise the scores are summed.")
@click.option("--output", default="-", metavar="FILE", help="Where the scores go.")
def command(run: Run, sources: tuple[str, ...], weights: str | None, output: str) -> None:
    """Calibrate one system's scores, or fuse several systems' scores for the same trials."""
    trials = read_scores(sources[0])
    columns = [np.asarray(trials.scores)]
    for source in sources[1:]:
        scores, unused = load_scores(source, trials)
        if unused:
            raise SvError(f"{source}: has {unused} trials that {sources[0]} lacks")
        columns.append(scores)
    calibration = load(weights, np.ndarray).ravel() if weights else np.append(np.ones(len(sources)), 0)
    with blame(weights):
        fused = fuse(np.column_stack(columns), calibration)
    write_scores(run.outputs.open(output), trials, fused)
    run.counts["trials"] = len(trials)
