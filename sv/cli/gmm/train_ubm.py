"""sv train-ubm: a diagonal UBM, in one process."""

import click

from sv import limits
from sv.cli.parsing import options_of, switch
from sv.cli.stage import Run, seed_option, stage
from sv.errors import blame
from sv.gmm.train import UpdateOptions, em_passes, initialize
from sv.io.objects import as_matrix, encode
from sv.io.spool import FrameSpool
from sv.io.tables import read_entries


@stage("train-ubm --num-gauss=256 scp:feats.scp ubm.gmm")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="UBM")
@click.option("--num-gauss", type=click.IntRange(1, limits.GAUSSIANS), required=True, help="Gaussians.")
@click.option(
    "--num-iters", type=click.IntRange(0, 10_000), default=20, help="EM passes over all frames; 0 only initialises."
)
@options_of(UpdateOptions, "options")
@switch("--binary", "Write the model in binary.", True)
@seed_option
def command(
    run: Run, source: str, target: str, num_gauss: int, num_iters: int, options: UpdateOptions, binary: bool, seed: int
) -> None:
    """Train a diagonal GMM by EM.

    FEATS is read once, and kept in a temporary file under $TMPDIR.
    """
    stream = run.outputs.open(target)
    frames = FrameSpool()
    for entry in run.progress(read_entries(source)):
        with blame(entry.source, entry.key):
            frames.append(as_matrix(entry.load()))
    run.counts["frames"] = len(frames)
    with blame(source):
        ubm = initialize(frames, num_gauss, options, seed=seed, threads=run.threads)
        for trained, stats in run.progress(em_passes(ubm, frames, num_iters, options, run.threads), num_iters):
            ubm = trained
            run.notes = [f"log-likelihood {stats.mean_log_likelihood:.4f} a frame"]
    stream.write(encode(ubm, binary))
