"""sv score-embeddings: trials on stored vectors, by cosine or PLDA."""

from collections.abc import Iterable

import click
import numpy as np

from sv.backend.plda import Plda
from sv.backend.scoring import (
    CosineRows,
    PldaOptions,
    PldaRows,
    RowMaker,
    cohort_statistics,
    make_rows,
    score_pairs,
    unit_rows,
)
from sv.backend.tables import Grouping, pick_vectors, read_counts, setting_aside, with_aliases
from sv.cli.parsing import options_of, refuse_options
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.lists import read_spk2utt
from sv.io.trial_lists import read_trials
from sv.io.trials import Trials, write_scores
from sv.io.vectors import Vectors, read_vectors, vector_blocks
from sv.jobs.speakers import refuse_missing
from sv.kaldi_files import load_model


def _at_unit_length(blocks: Iterable[Vectors], source: str) -> Iterable[Vectors]:
    for block in blocks:
        with blame(source):
            values = unit_rows(block)
        yield Vectors(block.keys, values)


def _read_cohort(name: str, trials: Trials, enrolled: Iterable[str], size: int, owner: str) -> Vectors:
    cohort = read_vectors(name, size, owner)
    if shared := with_aliases([*trials.tests, *trials.models, *enrolled]).intersection(cohort.keys):
        raise SvError(f"{name}: the cohort holds {min(shared)}, which is in the trials")
    return cohort


@stage(
    "score-embeddings ark:vectors.ark ark:vectors.ark trials scores",
    "score-embeddings --plda=plda --spk2utt=enrol/spk2utt scp:enrol.scp scp:test.scp trials scores",
)
@click.argument("enrol_table", metavar="ENROL_VECTORS")
@click.argument("test_table", metavar="TEST_VECTORS")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("target", metavar="SCORES")
@click.option("--plda", "plda_file", metavar="FILE", help="Score by this model's log-likelihood ratio, not the cosine.")
@options_of(PldaOptions, "options")
@click.option("--spk2utt", metavar="FILE", help="Each model's utterances; otherwise ENROL_VECTORS has the models.")
@click.option("--num-utts", metavar="TABLE", help="For PLDA: how many utterances each of those is the mean of.")
@click.option("--cohort", "cohort_table", metavar="TABLE", help="Vectors of people in no trial, for adaptive S-norm.")
@click.option("--top", type=click.IntRange(0), default=300, help="The highest cohort scores that count; 0 for all.")
def command(
    run: Run, enrol_table: str, test_table: str, trial_file: str, target: str, plda_file: str | None,
    options: PldaOptions, spk2utt: str | None, num_utts: str | None, cohort_table: str | None, top: int,
) -> None:  # fmt: skip
    """Score trials on vectors from any extractor, by the cosine or by PLDA, in the trials' order.

    With --spk2utt, the cosine is to the mean of a model's vectors at unit length. PLDA takes their plain mean, and
    knows how many they are.
    """
    if not plda_file:
        refuse_options([*vars(options), "num_utts"], "without --plda")
    if spk2utt:
        refuse_options(["num_utts"], "with --spk2utt")
    if not cohort_table:
        refuse_options(["top"], "without --cohort")
    if top == 1:
        raise SvError("--top must be 0 or at least 2, since one score has no spread")
    plda = load_model(plda_file, Plda) if plda_file else None
    trials = read_trials(trial_file)
    stream = run.outputs.open(target)

    blocks: Iterable[Vectors] = vector_blocks(enrol_table, plda.dim if plda else 0, str(plda_file))
    test_blocks: list[Vectors] = []
    if test_table == enrol_table:  # it may be a pipe, or slow
        blocks = setting_aside(blocks, with_aliases(trials.tests), test_blocks)
    enrolled: Iterable[str] = ()
    if spk2utt:
        groups = read_spk2utt(spk2utt)
        refuse_missing([model for model in trials.models if model not in groups], trial_file, "model", spk2utt)
        grouping = Grouping(run, {model: groups[model] for model in trials.models}, spk2utt, enrol_table)
        models = grouping.means(blocks if plda else _at_unit_length(blocks, enrol_table))
        counts = grouping.counts
        enrolled = grouping.owners
    else:
        models = pick_vectors(run, blocks, trials.models, listing=trial_file, source=enrol_table, noun="model")
        counts = read_counts(num_utts, trials.models, trial_file) if num_utts else np.ones(len(trials.models), int)
    size = models.values.shape[1]
    owner = plda_file or enrol_table
    blocks = test_blocks if test_table == enrol_table else vector_blocks(test_table, size, owner)
    tests = pick_vectors(run, blocks, trials.tests, listing=trial_file, source=test_table, noun="test")

    maker: RowMaker = PldaRows(plda, np.append(counts, 1), options) if plda else CosineRows()
    with blame(enrol_table):
        model_rows = make_rows(maker, models, counts)
    with blame(test_table):
        test_rows = make_rows(maker, tests)
    statistics = None
    if cohort_table:
        cohort = _read_cohort(cohort_table, trials, enrolled, size, owner)
        with blame(cohort_table):
            of_models = cohort_statistics(model_rows, make_rows(maker, cohort), top)
            of_tests = cohort_statistics(test_rows, make_rows(maker, cohort, np.ones(len(cohort.keys), int)), top)
        statistics = (of_models, of_tests)
        run.notes.append(f"S-norm on the top {min(top or len(cohort.keys), len(cohort.keys))} of {len(cohort.keys)}")
    write_scores(stream, trials, score_pairs(trials, model_rows, test_rows, statistics, run.threads))
    run.counts["trials"] = len(trials)
