"""sv score-robust: a list of trials, with any system on vectors."""

import click

from sv.cli.options.audio import recording_options
from sv.cli.options.embeddings import embedding_options, remembering
from sv.cli.options.systems import front_end_option, system_argument, threshold_options
from sv.cli.parsing import refuse_options, switch
from sv.cli.stage import Run, stage
from sv.io.recordings import RecordingInput
from sv.io.trial_lists import read_trials
from sv.io.trials import write_scores
from sv.system.decisions import accepts, choose_threshold
from sv.system.loading import load_system
from sv.system.tables import score_table


@stage("score-robust campplus ark:speakers.ark data/test trials scores")
@system_argument
@click.argument("model_table", metavar="MODELS")
@click.argument("source", metavar="AUDIO")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("target", metavar="SCORES")
@switch("--decisions", "End each line with accept or reject.")
@embedding_options
@threshold_options
@recording_options
@front_end_option
def command(
    run: Run, system_name: str, model_table: str, source: str, trial_file: str, target: str, decisions: bool,
    false_accept: float | None, threshold: float | None, audio_input: RecordingInput, front_end: str | None,
    embeddings: str | None, write_embeddings: str | None,
) -> None:  # fmt: skip
    """Score a list of trials against enrolled speakers.

    MODELS comes from enrol-robust, with the same SYSTEM. A test with too little speech scores -15.984375, and is
    rejected at any threshold.
    """
    if not decisions:
        refuse_options(["false_accept", "threshold"], "without --decisions")
    system = load_system(system_name, front_end=front_end)
    lowest = choose_threshold(system, false_accept, threshold) if decisions else None
    trials = read_trials(trial_file)
    stream = run.outputs.open(target)
    with remembering(run, system, embeddings, write_embeddings) as system:
        scores = score_table(run, system, model_table, source, trials, audio_input, listing=trial_file)
    write_scores(stream, trials, scores, None if lowest is None else accepts(scores, lowest))
