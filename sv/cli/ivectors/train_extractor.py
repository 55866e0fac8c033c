"""sv train-extractor: an i-vector extractor, in one process."""

from typing import Any

import click

from sv import limits
from sv.cli.options.posteriors import PosteriorChoice, posterior_options
from sv.cli.parsing import options_of, refuse_options, switch
from sv.cli.stage import Run, seed_option, stage
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.tables import training_passes
from sv.embedding.ivector.update import ExtractorOptions
from sv.errors import blame
from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.io.tables import read_entries
from sv.kaldi_files import load_model, model_pieces


@stage("train-extractor --ivector-dim=400 --num-iters=5 final.ubm scp:feats.scp final.ie")
@click.argument("start_file", metavar="UBM")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="EXTRACTOR")
@click.option("--ivector-dim", type=click.IntRange(2, limits.MODEL_DIMENSION), default=400, help="The i-vectors' size.")
@click.option("--num-iters", type=click.IntRange(0, 10_000), default=10, help="EM passes; 0 only initialises.")
@posterior_options
@options_of(ExtractorOptions, "options")
@switch("--binary", "Write the model in binary.", True)
@seed_option
def command(
    run: Run, start_file: str, source: str, target: str, ivector_dim: int, num_iters: int, choice: PosteriorChoice,
    options: ExtractorOptions, binary: bool, seed: int,
) -> None:  # fmt: skip
    """Train an i-vector extractor by EM, in one process.

    UBM is diagonal or full, and EXTRACTOR carries it. In its place may stand an extractor to go on training. FEATS is
    read once, and kept with its posteriors in a temporary file under $TMPDIR.
    """
    model: Any = load_model(start_file, DiagGmm, FullGmm, IvectorModel)
    with blame(start_file):
        if isinstance(model, IvectorModel):
            refuse_options(["ivector_dim", "seed"], "on an extractor")
            model.check_trainable()
        else:
            refuse_options(["ubm"], "when training starts from a UBM")
            model = IvectorModel.initial(model, ivector_dim, seed)
    stream = run.outputs.open(target)
    if num_iters:
        utterances = choice.aligner(run, model, start_file).read(run, source, model.num_gauss, model.dim)
        passes = training_passes(model, (aligned for _, aligned in utterances), num_iters, options, run.threads)
        objectives = []
        for done in run.progress(passes, num_iters):
            model = done.model
            objectives.append(done.objective)
        run.counts["Gaussians left as they were for too few frames"] = (done.counts < options.gaussian_min_count).sum()
        run.notes.append(f"objective from {objectives[0]:.4f} to {objectives[-1]:.4f} a frame before the last pass")
    else:
        next(read_entries(source))  # so that a mistyped FEATS, or one that is also the output, is refused
    stream.writelines(model_pieces(model, binary))
