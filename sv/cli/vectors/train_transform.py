"""sv train-transform: LDA, WCCN or a mean."""

import click
import numpy as np

from sv.backend.lda import LdaOptions, fit_lda, fit_wccn
from sv.backend.tables import Grouping, mean_vector
from sv.cli.parsing import options_of, refuse_options, switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.objects import encode
from sv.io.vectors import vector_blocks


@stage(
    "train-transform --dim=200 --spk2utt=data/train/spk2utt scp:ivectors.scp transform.mat",
    "train-transform --method=mean scp:ivectors.scp mean.vec",
)
@click.argument("source", metavar="VECTORS")
@click.argument("target", metavar="TRANSFORM")
@click.option("--method", type=click.Choice(["lda", "wccn", "mean"], False), default="lda", help="What to fit.")
@click.option("--spk2utt", metavar="FILE", help="Each speaker's utterances, for LDA and WCCN.")
@options_of(LdaOptions, "options")
@switch("--binary", "Write in binary.", True)
def command(
    run: Run, source: str, target: str, method: str, spk2utt: str | None, options: LdaOptions, binary: bool
) -> None:
    """Fit LDA, WCCN or the mean, for transform-vectors.

    LDA and WCCN are Kaldi matrices whose last column also centres the vectors. The mean is a Kaldi vector.
    """
    stream = run.outputs.open(target)
    if method == "mean":
        refuse_options(["spk2utt", *vars(options)], "with --method=mean")
        stream.write(encode(mean_vector(vector_blocks(source)).astype(np.float32), binary))
        return
    if method == "wccn":
        refuse_options(["dim"], "with --method=wccn")
    if not spk2utt:
        raise SvError(f"--method={method} needs --spk2utt")
    scatter = Grouping.read(run, spk2utt, source).scatter(vector_blocks(source))
    with blame(source):
        stream.write(encode((fit_lda if method == "lda" else fit_wccn)(scatter, options), binary))
