"""sv pick-best: choosing a setting on development trials."""

from pathlib import PurePath

import click
import numpy as np

from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.evaluation.roc import Roc
from sv.io.trial_lists import load_scores, read_trials


@stage("pick-best dev/trials dev/alpha=1,beta=0.1/* dev/alpha=2,beta=0.1/* best.conf")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("sources", metavar="SCORES...", nargs=-1, required=True)
@click.argument("target", metavar="CONFIG")
def command(run: Run, trial_file: str, sources: tuple[str, ...], target: str) -> None:
    """Write the setting with the lowest mean EER as a config file.

    The folder that holds each score file is named for its setting, as name=value,name=value.
    """
    if target != "-" and not target.endswith(".conf"):
        raise SvError(f"{target}: the last argument is the output, and must end in .conf")
    trials = read_trials(trial_file)
    eers = dict[str, list[float]]()
    for source in sources:
        scores, _ = load_scores(source, trials)
        labels = trials.labels()
        setting = PurePath(source).parent.name
        eers.setdefault(setting, []).append(100 * Roc.of_trials(scores, labels).eer)
    best = min(eers, key=lambda setting: float(np.mean(eers[setting])))
    lines = [f"# {setting}: mean EER {np.mean(values):.2f}%" for setting, values in eers.items()]
    run.outputs.write(target, "".join(line + "\n" for line in lines + [f"--{option}" for option in best.split(",")]))
    run.notes.append(f"chose {best} of {len(eers)}")
