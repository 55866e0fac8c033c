"""sv adapt-plda: a PLDA model for another domain."""

import click

from sv.backend.plda import AdaptOptions, Plda, adapt_plda
from sv.backend.tables import pooled_scatter
from sv.cli.parsing import options_of, switch
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.io.vectors import vector_blocks
from sv.kaldi_files import load_model, model_pieces


@stage("adapt-plda --within-covar-scale=0.75 --between-covar-scale=0.25 plda ark:in_domain.ark plda.adapted")
@click.argument("plda_file", metavar="PLDA")
@click.argument("source", metavar="VECTORS")
@click.argument("target", metavar="ADAPTED")
@options_of(AdaptOptions, "options")
@switch("--binary", "Write the model in binary.", True)
def command(run: Run, plda_file: str, source: str, target: str, options: AdaptOptions, binary: bool) -> None:
    """Adapt a PLDA model to unlabelled vectors from another domain, which must hold no trial's test."""
    plda = load_model(plda_file, Plda)
    stream = run.outputs.open(target)
    scatter = pooled_scatter(vector_blocks(source, plda.dim, plda_file))
    if scatter.count < 2:
        raise SvError(f"{source}: holds only one vector, which does not show how the domain's vectors vary")
    stream.writelines(model_pieces(adapt_plda(plda, scatter.mean, scatter.within / scatter.count, options), binary))
    run.counts["vectors"] = scatter.count
