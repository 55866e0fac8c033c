"""sv acc-stats: the E step of any model, on one shard."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any

import click
import numpy as np

from sv.cli.options.posteriors import PosteriorChoice, posterior_options
from sv.cli.parsing import refuse_options, switch
from sv.cli.stage import Run, stage
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats
from sv.embedding.ivector.tables import Aligner, accumulate_table
from sv.errors import blame
from sv.gmm.full import FullGmm
from sv.gmm.full_stats import FullAccumulator, FullStats
from sv.gmm.full_train import accumulate_full
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats, accumulate
from sv.gmm.train import CHUNK_FRAMES
from sv.io.objects import as_matrix
from sv.io.tables import read_entries
from sv.kaldi_files import load_model, model_pieces
from sv.parallel import ordered_map


def _chunks(run: Run, source: str, ubm: DiagGmm) -> Iterator[np.ndarray]:
    """Yield utterances joined into runs that are long enough for the cost of each call to be lost."""
    pending = []
    frames = 0
    for entry in run.progress(read_entries(source)):
        with blame(entry.source, entry.key):
            pending.append(ubm.check_features(as_matrix(entry.load())))
        frames += len(pending[-1])
        if frames >= CHUNK_FRAMES:
            yield np.concatenate(pending) if len(pending) > 1 else pending[0]
            pending = []
            frames = 0
    if pending:
        yield np.concatenate(pending)


@stage("acc-stats 0.gmm scp:split/3/feats.scp 0.3.acc", "acc-stats --posteriors=ark:3.post 0.ie scp:3.scp 0.3.acc")
@click.argument("model_file", metavar="MODEL")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="STATS")
@posterior_options
@switch("--binary", "Write in binary.", True)
def command(run: Run, model_file: str, source: str, target: str, choice: PosteriorChoice, binary: bool) -> None:
    """Run the E step on one shard, for a diagonal UBM, a full UBM or an i-vector extractor, in Kaldi's files.

    The options on posteriors are for an extractor, as in extract-ivectors. A full UBM takes --num-gselect, or
    --posteriors such as a recogniser's.
    """
    model: Any = load_model(model_file, DiagGmm, FullGmm, IvectorModel)
    stream = run.outputs.open(target)
    stats: Stats | FullStats | IvectorStats
    fit = ""
    if not isinstance(model, IvectorModel):
        refuse_options(["ubm", "min_post", "posterior_scale"], "on a UBM")
    if isinstance(model, IvectorModel):
        with blame(model_file):
            model.check_trainable()
        utterances = choice.aligner(run, model, model_file).read(run, source, model.num_gauss, model.dim)
        stats = accumulate_table(model, (aligned for _, aligned in utterances), run.threads)
        fit = f", objective {stats.mean_objective:.6f} a frame"
    elif isinstance(model, FullGmm) and choice.table:
        refuse_options(["num_gselect"], "with --posteriors")
        accumulator = FullAccumulator(model.num_gauss, model.dim)
        for _, aligned in Aligner(choice.table).read(run, source, model.num_gauss, model.dim):
            accumulator.add(*aligned)
        stats = accumulator.stats(model.diagonal.fingerprint)
    elif isinstance(model, FullGmm):
        stats = accumulate_full(model, _chunks(run, source, model.diagonal), choice.options.num_gselect, run.threads)
        fit = f", log-likelihood {stats.log_likelihood / stats.counts.sum():.4f} a frame"
    else:
        refuse_options(["posteriors", "num_gselect"], "on a diagonal UBM")
        parts = ordered_map(lambda chunk: accumulate(model, chunk), _chunks(run, source, model), run.threads)
        stats = total = reduce(operator.add, parts)
        fit = f", log-likelihood {total.mean_log_likelihood:.4f} a frame"
    stream.writelines(model_pieces(stats, binary))
    run.notes.append(f"{stats.counts.sum():.0f} frames{fit}")
