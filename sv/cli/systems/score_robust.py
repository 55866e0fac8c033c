import click
import numpy as np

from sv.cli.options.conditions import Reader, reader_options
from sv.cli.stage import Run, stage
from sv.io.objects import Value, expect
from sv.io.sources import read_source
from sv.io.trial_lists import read_trials
from sv.io.trials import write_scores
from sv.jobs.speakers import each_model, score_trials
from sv.system.files import read_system


@stage("score-robust noise.system ark:speakers.ark data/test trials scores")
@click.argument("system_file", metavar="SYSTEM")
@click.argument("model_table", metavar="MODELS")
@click.argument("source", metavar="AUDIO")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("target", metavar="SCORES")
@reader_options
def command(
    run: Run, system_file: str, model_table: str, source: str, trial_file: str, target: str, samples: Reader
) -> None:
    """Score trials with the blind system, which finds the speech and the noise itself."""
    system, trials, stream = read_system(system_file), read_trials(trial_file), run.outputs.open(target)
    models: dict[int, np.ndarray] = {}
    each_model(
        run,
        model_table,
        trials,
        trial_file,
        lambda number, value: models.update({number: system.check_model(expect(value, np.ndarray))}),
    )

    def score(numbers: np.ndarray, value: Value) -> np.ndarray:
        return system.score(samples(value, system.rate), map(models.__getitem__, numbers.tolist()))

    write_scores(stream, trials, score_trials(run, source, read_source(source), trials, trial_file, score))
