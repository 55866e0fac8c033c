"""sv transform-vectors: preparing vectors for a back end."""

from collections.abc import Iterable

import click
import numpy as np

from sv.backend.lda import apply_transform
from sv.backend.scoring import unit_rows
from sv.backend.tables import Grouping, mean_vector
from sv.cli.parsing import refuse_options, switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame, check_matrix, check_vector
from sv.io.objects import load
from sv.io.vectors import Vectors, vector_blocks, write_counts, write_vectors


def _subtracts(matrix: np.ndarray, mean: np.ndarray) -> bool:
    """Tell whether an affine matrix takes this mean to zero."""
    if matrix.shape[1] != len(mean) + 1:
        return False
    return bool(np.linalg.norm(apply_transform(matrix, mean)) < 1e-3 * np.linalg.norm(matrix[:, -1]))


@stage(
    "transform-vectors --transform=transform.mat --normalize-length scp:ivectors.scp ark:-",
    "transform-vectors --spk2utt=data/enrol/spk2utt --write-num-utts=ark,t:num_utts.ark scp:ivectors.scp ark:means.ark",
)
@click.argument("source", metavar="VECTORS")
@click.argument("target", metavar="OUT")
@click.option("--spk2utt", metavar="FILE", help="Take each speaker's mean vector.")
@click.option("--write-num-utts", metavar="TABLE", help="How many utterances each mean is of.")
@click.option("--mean", "mean_file", metavar="VECTOR", help="Subtract this vector.")
@switch("--subtract-mean", "Subtract the mean of these very vectors, which holds them all in memory.")
@click.option("--transform", metavar="MATRIX", multiple=True, help="Multiply by this matrix; may be repeated.")
@switch("--normalize-length", "Scale each vector to the root of its size.")
@switch("--scaleup", "With false, scale it to 1 instead.", True)
def command(
    run: Run, source: str, target: str, spk2utt: str | None, write_num_utts: str | None, mean_file: str | None,
    subtract_mean: bool, transform: tuple[str, ...], normalize_length: bool, scaleup: bool,
) -> None:  # fmt: skip
    """Average, centre, project and normalise vectors, in that order, as far as the options ask.

    A matrix with one more column than the vectors have values adds that column as an offset.
    """
    if not spk2utt:
        refuse_options(["write_num_utts"], "without --spk2utt")
    if not normalize_length:
        refuse_options(["scaleup"], "without --normalize-length")
    if mean_file and subtract_mean:
        raise SvError("give --mean or --subtract-mean, not both")
    mean = load(mean_file, np.ndarray) if mean_file else np.zeros(0)
    if mean_file:
        check_vector(f"{mean_file}: the mean", mean)
    matrices = [(name, load(name, np.ndarray)) for name in transform]
    for name, matrix in matrices:
        check_matrix(f"{name}: the transform", matrix)
    for name, first in matrices[:1]:
        if mean_file and _subtracts(first, mean):
            raise SvError(f"{name}: already subtracts the mean in {mean_file}; leave out --mean")
    writer = run.table(target)
    blocks: Iterable[Vectors] = vector_blocks(source, len(mean), str(mean_file))
    if spk2utt:
        grouping = Grouping.read(run, spk2utt, source)
        blocks = [grouping.means(blocks)]
        if write_num_utts:
            write_counts(run.table(write_num_utts), grouping.speakers, grouping.counts)
    if subtract_mean:
        blocks = list(blocks)
        mean = mean_vector(blocks)
    for keys, values in blocks:
        values = values.astype(np.float64) - (mean if len(mean) else 0)
        for name, matrix in matrices:
            with blame(name):
                values = apply_transform(matrix, values)
        with blame(source):
            if normalize_length:
                values = unit_rows(Vectors(keys, values)) * np.sqrt(values.shape[1] if scaleup else 1)
            write_vectors(writer, Vectors(keys, values))
        run.counts["vectors written"] += len(keys)
