"""sv score: GMM-UBM scores, with or without compensation for noise."""

import click
import numpy as np

from sv.cli.options.front_end import feat_config_option, read_feat_config
from sv.cli.options.models import any_parent_option, top_option
from sv.cli.parsing import options_of, refuse_options, switch
from sv.cli.stage import Run, stage
from sv.compensation import vts
from sv.compensation.ame import enhance
from sv.compensation.domains import cepstral_maps, check_model
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.gmm.score import Scorer
from sv.gmm.stack import ModelStack
from sv.io.objects import Value, as_matrix, expect, load
from sv.io.tables import Lookup, read_entries
from sv.io.trial_lists import read_trials
from sv.io.trials import write_scores
from sv.jobs.speakers import each_model, score_trials
from sv.noise.subtract import Subtraction


@stage("score ubm.gmm ark:models.ark scp:feats.scp trials scores")
@click.argument("ubm_file", metavar="UBM")
@click.argument("model_table", metavar="MODELS")
@click.argument("source", metavar="FEATS")
@click.argument("trial_file", metavar="TRIALS")
@click.argument("target", metavar="SCORES")
@top_option
@switch("--adapted", "The models' weights or variances were adapted too.")
@any_parent_option
@click.option(
    "--compensate",
    type=click.Choice(["none", "ame", "vts"], False),
    default="none",
    help="Adapt the models to each test's noise: ame for subtracted features, vts (also deltas and variances) "
    "for plain ones.",
)
@feat_config_option()
@click.option("--noise", metavar="TABLE", help="Each test's noise, as a mel vector.")
@options_of(Subtraction, "subtraction")
def command(
    run: Run, ubm_file: str, model_table: str, source: str, trial_file: str, target: str, top: int, adapted: bool,
    any_parent: bool, compensate: str, feat_config: str | None, noise: str | None, subtraction: Subtraction,
) -> None:  # fmt: skip
    """Write each trial's mean log-likelihood ratio per frame, in the trials' order."""
    if not (compensate != "none") == bool(noise) == bool(feat_config):
        raise SvError("--compensate, --feat-config and --noise go together")
    if compensate != "ame":
        refuse_options(vars(subtraction), "without --compensate=ame")
    if adapted and compensate == "vts":
        raise SvError("--compensate=vts needs models that differ from the UBM in their means only")
    ubm = load(ubm_file, DiagGmm)
    trials = read_trials(trial_file)
    stream = run.outputs.open(target)
    stack = ModelStack(ubm, len(trials.models), adapted=adapted, any_parent=any_parent)
    each_model(run, model_table, trials, trial_file, lambda number, value: stack.put(number, expect(value, DiagGmm)))
    if noise:
        config = read_feat_config(feat_config).config
        with blame(feat_config):
            cepstral_maps(config)
            check_model(config, ubm.dim)
    else:
        scorer = Scorer(ubm, stack.models, top=top)

    def score(models: np.ndarray, value: Value, spectrum: Value | None) -> np.ndarray:
        if spectrum is None:
            return scorer(as_matrix(value), models)
        tried = stack.models.take(models)
        vector = expect(spectrum, np.ndarray)
        if compensate == "vts":
            noisy_ubm, noisy_models = vts.compensate(ubm, tried, vector, config)
        else:
            noisy_ubm = enhance(ubm, vector, config, subtraction)
            noisy_models = enhance(tried, vector, config, subtraction)
        return Scorer(noisy_ubm, noisy_models, top=top)(as_matrix(value))

    scores = score_trials(
        run, source, read_entries(source), trials, trial_file, score, Lookup(noise) if noise else None
    )
    write_scores(stream, trials, scores)
