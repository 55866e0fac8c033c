import os
from contextlib import suppress
from dataclasses import replace

import click
import numpy as np

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats
from sv.io.objects import encode, load, read_entry


def _refuse_to_replace_a_shard(target: str, total: Stats) -> None:
    """`sum-accs *.acc` names a shard as the output. An earlier sum of such shards may be replaced."""
    old = None
    if os.path.isfile(target):
        with suppress(SvError, OSError), open(target, "rb") as file:  # not by load, which would mark it as an input
            old = read_entry(file)
    if isinstance(old, DiagGmm):
        raise SvError(f"{target}: is a model, but the output comes first; name another")
    if not isinstance(old, Stats) or old.summings >= total.summings:
        return
    if old.sums.shape != total.sums.shape or not np.allclose(old.counts, total.counts):
        raise SvError(f"{target}: is a shard's statistics, but the output comes first; name another, or remove it")


def _refuse_an_earlier_sum(shard_counts: np.ndarray, sum_counts: dict[str, np.ndarray]) -> None:
    """`*.acc` may take in the sum of the very shards that it names."""
    for name, counts in sum_counts.items():
        if np.allclose(counts, shard_counts):
            raise SvError(f"{name}: is the sum of the other files, whose frames would count twice")


@stage("sum-accs 0.acc 0.1.acc 0.2.acc")
@click.argument("target", metavar="SUM")
@click.argument("sources", metavar="STATS...", nargs=-1, required=True)
@switch("--binary", "Write in binary.", True)
def command(run: Run, target: str, sources: tuple[str, ...], binary: bool) -> None:
    """Add statistics files. The output comes first, as in Kaldi's gmm-global-sum-accs."""
    total: Stats | None = None
    sum_counts: dict[str, np.ndarray] = {}
    for source in sources:
        stats = load(source, Stats)
        with blame(source):
            total = total + stats if total else stats
        if stats.summings:
            sum_counts[source] = stats.counts
    assert total
    _refuse_an_earlier_sum(total.counts - sum(sum_counts.values()), sum_counts)
    total = replace(total, summings=total.summings + 1)
    _refuse_to_replace_a_shard(target, total)
    run.outputs.write(target, encode(total, binary))
    run.counts.update(files=len(sources), frames=round(total.counts.sum()))
