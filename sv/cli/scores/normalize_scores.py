"""sv normalize-scores: scaling scores against a cohort."""

import click
import numpy as np

from sv.backend.cohort import trial_moments
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.evaluation.cohort import normalize_scores
from sv.io.trial_lists import read_scores
from sv.io.trials import Trials, write_scores


@stage("normalize-scores --z-norm=models_on_cohort --t-norm=cohort_on_tests --top=100 scores scores.snorm")
@click.argument("source", metavar="SCORES")
@click.argument("target", metavar="OUT")
@click.option("--z-norm", metavar="SCORES", help="The same models, scored on a cohort's utterances.")
@click.option("--t-norm", metavar="SCORES", help="A cohort's models, scored on the same tests.")
@click.option(
    "--top", type=click.IntRange(0), default=0, help="Use only each one's highest cohort scores (adaptive); 0 for all."
)
def command(run: Run, source: str, target: str, z_norm: str | None, t_norm: str | None, top: int) -> None:
    """Apply Z-norm, T-norm or, with both, S-norm.

    The cohort must be speakers who are in no trial.
    """
    trials = read_scores(source)
    sides = []
    if z_norm:
        cohort = read_scores(z_norm)
        if shared := set(cohort.tests) & set(trials.tests):
            raise SvError(f"{z_norm}: the cohort holds {min(shared)}, which is a test in {source}")
        by_model = Trials(cohort.tests, cohort.models, cohort.test_index, cohort.model_index, scores=cohort.scores)
        sides.append(trial_moments(z_norm, by_model, trials.models, trials.model_index, top))
    if t_norm:
        cohort = read_scores(t_norm)
        if shared := set(cohort.models) & set(trials.models):
            raise SvError(f"{t_norm}: the cohort holds {min(shared)}, which is a model in {source}")
        sides.append(trial_moments(t_norm, cohort, trials.tests, trials.test_index, top))
    if not sides:
        raise SvError("give --z-norm, --t-norm or both")
    write_scores(run.outputs.open(target), trials, normalize_scores(np.asarray(trials.scores), *sides))
    run.counts["trials"] = len(trials)
