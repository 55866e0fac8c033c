"""sv run-scorer: a user's system, as a step of a recipe."""

import os

import click

from sv.cli.options.programs import program_options
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.io.datadir import read_data
from sv.io.lists import read_spk2utt
from sv.io.trial_lists import read_trials
from sv.studies.outside import Program, run_scorer


def _files(folders: tuple[str, ...], needed: list[str]) -> dict[str, str]:
    files = {key: path for folder in folders for key, path in read_data(folder).recordings.items()}
    if missing := [key for key in needed if key not in files]:
        raise SvError(f"{folders[0]}: lacks the utterance {missing[0]}")
    return files


@stage("run-scorer --command='python score.py' --enrol=wav/enrol --test=wav/test --spk2utt=models trials scores")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("target", metavar="SCORES")
@program_options("scorer")
@click.option(
    "--enrol", multiple=True, required=True, metavar="DIR", help="The enrolment's WAV files; may be repeated."
)
@click.option("--test", multiple=True, required=True, metavar="DIR", help="The tests' WAV files; may be repeated.")
@click.option("--spk2utt", required=True, metavar="FILE", help="Each model's utterances.")
def command(
    run: Run,
    trial_file: str,
    target: str,
    program: Program,
    enrol: tuple[str, ...],
    test: tuple[str, ...],
    spk2utt: str,
) -> None:
    """Run an outside scorer as COMMAND ENROL TEST TRIALS SCORES, and check that it scores every trial."""
    trials = read_trials(trial_file)
    models = read_spk2utt(spk2utt)
    enrolment = _files(enrol, [key for keys in models.values() for key in keys])
    tests = _files(test, trials.tests)
    scratch = os.path.dirname(os.path.abspath(target))
    scores = run_scorer(program, trials, models, enrolment=enrolment, tests=tests, scratch=scratch)
    # Every digit is kept, since the scores may be on any scale.
    run.outputs.write(target, "".join(f"{trials.name(row)} {score!r}\n" for row, score in enumerate(scores.tolist())))
    run.counts["trials"] = len(trials)
