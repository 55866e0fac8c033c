"""sv sum-accs: adding the shards' statistics."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import click
import numpy as np

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats
from sv.errors import SvError, blame
from sv.gmm.full import FullGmm
from sv.gmm.full_stats import FullStats
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats
from sv.kaldi_files import load_model, model_pieces, read_model_file


def _refuse_to_replace_a_shard(target: str, total: Stats | FullStats | IvectorStats) -> None:
    """Refuse `sum-accs *.acc`, which names a shard as the output. An earlier sum may be replaced."""
    old = None
    if os.path.isfile(target):
        # load_model would mark the file as an input, which no output may replace.
        with suppress(SvError, OSError), open(target, "rb") as file:
            old = read_model_file(file)
    if isinstance(old, DiagGmm | FullGmm | IvectorModel):
        raise SvError(f"{target}: is a model, but the output comes first; name another")
    if not isinstance(old, Stats | FullStats | IvectorStats) or old.summings >= total.summings:
        return
    if old.counts.shape != total.counts.shape or not np.allclose(old.counts, total.counts):
        raise SvError(f"{target}: is a shard's statistics, but the output comes first; name another, or remove it")


def _refuse_an_earlier_sum(shard_counts: np.ndarray, sum_counts: dict[str, np.ndarray]) -> None:
    """Refuse a `*.acc` that takes in the sum of the very shards that it names."""
    for name, counts in sum_counts.items():
        if np.allclose(counts, shard_counts):
            raise SvError(f"{name}: is the sum of the other files, whose frames would count twice")


@stage("sum-accs 0.acc 0.1.acc 0.2.acc")
@click.argument("target", metavar="SUM")
@click.argument("sources", metavar="STATS...", nargs=-1, required=True)
@switch("--binary", "Write in binary.", True)
def command(run: Run, target: str, sources: tuple[str, ...], binary: bool) -> None:
    """Add the statistics files of a UBM or an extractor.

    The output comes first, as in Kaldi's gmm-global-sum-accs, and unlike its ivector-extractor-sum-accs.
    """
    total: Any = None
    sum_counts: dict[str, np.ndarray] = {}
    for source in sources:
        stats: Any = load_model(source, *([type(total)] if total else [Stats, FullStats, IvectorStats]))
        with blame(source):
            total = total + stats if total else stats
        if stats.summings:
            sum_counts[source] = stats.counts
    assert total
    _refuse_an_earlier_sum(total.counts - sum(sum_counts.values()), sum_counts)
    total = replace(total, summings=total.summings + 1)
    _refuse_to_replace_a_shard(target, total)
    run.outputs.open(target).writelines(model_pieces(total, binary))
    run.counts.update(files=len(sources), frames=round(total.counts.sum()))
