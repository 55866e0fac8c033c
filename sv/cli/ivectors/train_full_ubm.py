"""sv train-full-ubm: a UBM with full covariances, in one process."""

import click

from sv.cli.options.posteriors import load_ubm
from sv.cli.parsing import options_of, switch
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.gmm.full import FullGmm
from sv.gmm.full_train import FullUpdateOptions, full_em_passes
from sv.gmm.posteriors import PosteriorOptions
from sv.io.objects import as_matrix, encode
from sv.io.spool import FrameSpool
from sv.io.tables import read_entries


@stage("train-full-ubm final.dubm scp:feats.scp final.ubm")
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="FULL_UBM")
@click.option("--num-iters", type=click.IntRange(0, 10_000), default=4, help="EM passes; 0 only converts UBM.")
@click.option("--subsample", type=click.IntRange(1), default=5, help="Use one frame in this many.")
@options_of(PosteriorOptions, "selection", only=("num_gselect",))
@options_of(FullUpdateOptions, "options")
@switch("--binary", "Write the model in binary.", True)
def command(
    run: Run, ubm_file: str, source: str, target: str, num_iters: int, subsample: int, selection: PosteriorOptions,
    options: FullUpdateOptions, binary: bool,
) -> None:  # fmt: skip
    """Train a GMM with full covariances by EM, starting from a diagonal or a full one.

    FEATS is read once, and kept in a temporary file under $TMPDIR.
    """
    first = ubm = FullGmm.of(load_ubm(ubm_file))
    stream = run.outputs.open(target)
    frames = FrameSpool()
    entries = read_entries(source)
    # With no pass to run, one entry shows that FEATS fits, and that it is not also the output.
    for entry in run.progress(entries) if num_iters else [next(entries)]:
        with blame(entry.source, entry.key):
            frames.append(first.diagonal.check_features(as_matrix(entry.load())[::subsample]))
    passes = full_em_passes(first, frames, num_iters, options, num_gselect=selection.num_gselect, threads=run.threads)
    with blame(source):
        for trained, stats in run.progress(passes, num_iters):
            ubm = trained
            run.notes = [f"log-likelihood {stats.log_likelihood / len(frames):.4f} a frame"]
    stream.write(encode(ubm, binary))
    run.counts[f"frames (one in {subsample})" if subsample > 1 else "frames"] = len(frames) if num_iters else 0
    run.counts["Gaussians"] = ubm.num_gauss
    run.counts["removed for too few frames"] = first.num_gauss - ubm.num_gauss
