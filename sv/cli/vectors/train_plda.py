"""sv train-plda: a PLDA model from labelled vectors."""

import click

from sv.backend.plda import train_plda
from sv.backend.tables import Grouping
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import blame
from sv.io.vectors import vector_blocks
from sv.kaldi_files import model_pieces


@stage("train-plda --spk2utt=data/train/spk2utt ark:normalized.ark plda")
@click.argument("source", metavar="VECTORS")
@click.argument("target", metavar="PLDA")
@click.option("--spk2utt", metavar="FILE", required=True, help="Each speaker's utterances.")
@click.option("--num-em-iters", type=click.IntRange(1, 10_000), default=10, help="EM passes.")
@switch("--binary", "Write the model in binary.", True)
def command(run: Run, source: str, target: str, spk2utt: str, num_em_iters: int, binary: bool) -> None:
    """Train a PLDA model, on vectors as they are; see transform-vectors."""
    stream = run.outputs.open(target)
    scatter = Grouping.read(run, spk2utt, source).scatter(vector_blocks(source))
    with blame(source):
        stream.writelines(model_pieces(train_plda(scatter, num_em_iters), binary))
    run.counts["with only one utterance"] = (scatter.counts == 1).sum()
    if (directions := len(scatter.counts) - 1) < scatter.dim:
        run.notes.append(f"so few speakers differ in only {directions} of the {scatter.dim} directions")
