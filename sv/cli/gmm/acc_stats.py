import operator
from collections.abc import Iterator
from functools import reduce

import click
import numpy as np

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.gmm.model import DiagGmm
from sv.gmm.stats import accumulate
from sv.gmm.train import CHUNK_FRAMES
from sv.io.objects import as_matrix, encode, load
from sv.io.tables import read_entries
from sv.parallel import ordered_map


def _chunks(run: Run, source: str, ubm: DiagGmm) -> Iterator[np.ndarray]:
    """Utterances joined into runs long enough that the cost of each call is lost."""
    pending, frames = [], 0
    for entry in run.progress(read_entries(source)):
        with blame(entry.source, entry.key):
            pending.append(ubm.check_features(as_matrix(entry.load())))
        frames += len(pending[-1])
        if frames >= CHUNK_FRAMES:
            yield np.concatenate(pending) if len(pending) > 1 else pending[0]
            pending, frames = [], 0
    if pending:
        yield np.concatenate(pending)


@stage("acc-stats 0.gmm scp:split/3/feats.scp 0.3.acc")
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="STATS")
@switch("--binary", "Write in binary.", True)
def command(run: Run, ubm_file: str, source: str, target: str, binary: bool) -> None:
    """The E step on one shard, written as Kaldi's gmm-global-acc-stats does."""
    ubm, stream = load(ubm_file, DiagGmm), run.outputs.open(target)
    stats = reduce(
        operator.add, ordered_map(lambda chunk: accumulate(ubm, chunk), _chunks(run, source, ubm), run.threads)
    )
    stream.write(encode(stats, binary))
    run.notes.append(f"{stats.counts.sum():.0f} frames, log-likelihood {stats.mean_log_likelihood:.4f} a frame")
