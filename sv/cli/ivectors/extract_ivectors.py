"""sv extract-ivectors: i-vectors from features."""

import click

from sv.cli.options.posteriors import PosteriorChoice, posterior_options
from sv.cli.stage import Run, stage
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.tables import extract_table
from sv.kaldi_files import load_model


@stage(
    "extract-ivectors exp/extractor/final.ie scp:feats.scp ark,scp:ivectors.ark,ivectors.scp",
    "extract-ivectors --posteriors='ark:gunzip -c post.gz |' final.ie scp:feats.scp ark:ivectors.ark",
)
@click.argument("model_file", metavar="EXTRACTOR")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="VECTORS")
@posterior_options
def command(run: Run, model_file: str, source: str, target: str, choice: PosteriorChoice) -> None:
    """Write each utterance's i-vector.

    Without --posteriors or --ubm, the UBM is the one that an extractor from sv carries, or the final.ubm that lies
    beside one from Kaldi.
    """
    model = load_model(model_file, IvectorModel)
    utterances = choice.aligner(run, model, model_file).read(run, source, model.num_gauss, model.dim)
    writer = run.table(target)
    for key, ivector in extract_table(model, utterances, run.threads):
        writer.write(key, ivector)
