"""sv divide-trials: the robustness recipe's sets and shards."""

import math
import os

import click

from sv import limits
from sv.cli.options.front_end import read_feat_config
from sv.cli.options.runners import relative_to_option
from sv.cli.parsing import refuse_options
from sv.cli.stage import Run, seed_option, stage
from sv.corpora.timit import read_timit
from sv.errors import blame
from sv.io.datadir import DataDir, read_data
from sv.io.trial_lists import read_enrolment, read_trials
from sv.studies.experiment import Experiment, make_shards, write_experiment
from sv.studies.layout import anchored
from sv.studies.made_trials import make_experiment
from sv.studies.overlap import refuse_overlap
from sv.studies.own_trials import own_experiment
from sv.studies.survey import require_a_frame, require_one_rate, survey, working_rate
from sv.system.pieces import PIECE_SECONDS

_USUAL_SECONDS = 5.0  # stands for a length that only decoding would tell


def _read_corpus(folder: str, base: str) -> DataDir:
    data, _ = read_timit(folder) or (read_data(folder), None)
    return anchored(data, base)


def _choose(
    corpus: str, trial_file: str | None, enrolment: str | None, train: str | None, *, tests: int, base: str, seed: int
) -> Experiment:
    data = _read_corpus(corpus, base)
    training = _read_corpus(train, base) if train else None
    if trial_file:
        refuse_options(["tests"], "with --trials")
        models = None
        if enrolment:
            models = _read_corpus(enrolment, base) if os.path.isdir(enrolment) else read_enrolment(enrolment)
        return own_experiment(data, read_trials(trial_file), models, training, listing=trial_file, seed=seed)
    refuse_options(["enrolment"], "without --trials")
    with blame(corpus):
        experiment = make_experiment(data, training, tests_each=tests, seed=seed)
        refuse_overlap(data.subset(set().union(*experiment.models.values())), data.subset(experiment.tests))
    return experiment


@stage("divide-trials --trials=veri_test.txt --train=vox1/dev --nj=4 vox1/test data")
@click.argument("corpus")
@click.argument("folder", required=False)
@click.option("--trials", "trial_file", metavar="FILE", help="Labelled trials; without it they are made.")
@click.option("--enrolment", metavar="FILE|DIR", help="Each model's utterances, or a corpus that has the models.")
@click.option("--train", metavar="DIR", help="Speech to train on; without it, some of the corpus is held back.")
@click.option("--tests", type=click.IntRange(1), default=12, help="Most tests of a speaker, in made trials.")
@click.option("--nj", type=click.IntRange(1, limits.JOBS), default=1, help="Most shards.")
@relative_to_option
@click.option("--feat-config", metavar="FILE", help="A front end that may set the working sample rate.")
@seed_option
def command(
    run: Run, corpus: str, folder: str | None, trial_file: str | None, enrolment: str | None, train: str | None,
    tests: int, nj: int, relative_to: str, feat_config: str | None, seed: int,
) -> None:  # fmt: skip
    """Choose the robustness recipe's trials and training speech, and divide them into shards.

    Without FOLDER, print the shard count, the working sample rate, the number of training recordings, and whether the
    corpus's own files can be given to other programs as they are.
    """
    experiment = _choose(corpus, trial_file, enrolment, train, tests=tests, base=relative_to, seed=seed)
    speech = experiment.speech
    training = experiment.training
    with blame(train or corpus):
        refuse_overlap(training, speech.subset(experiment.tests), role="training")
    seen = survey(speech, thorough=False)
    training_seen = survey(training, thorough=bool(folder))
    # The shards must be the same with and without FOLDER, so they go by the quick survey.
    shards = make_shards(experiment, nj, {key: seen[key].seconds if key in seen else 1 for key in speech.utt2spk})
    if folder:
        seen |= survey(speech.subset(key for key in speech.utt2spk if key not in seen), thorough=True)
    require_a_frame(speech.name, seen)
    require_a_frame(training.name, training_seen)
    require_one_rate(speech.name, {key: glance.rate for key, glance in seen.items()})
    if folder:
        write_experiment(run.outputs, folder, experiment, shards)
        run.counts.update(models=len(experiment.models), trials=len(experiment.trials))
        return
    rate = round(read_feat_config(feat_config, sample_frequency=working_rate(speech)).config.sample_frequency)
    lengths = [training_seen[key].seconds if key in training_seen else _USUAL_SECONDS for key in training.utt2spk]
    # Training cuts a long recording into several.
    recordings = sum(math.ceil(seconds / PIECE_SECONDS) for seconds in lengths)
    is_plain = all(key in seen and seen[key].is_plain and seen[key].rate == rate for key in speech.utt2spk)
    run.outputs.write("-", f"{len(shards)} {rate} {recordings} {str(is_plain).lower()}\n")
