"""sv compute-posteriors: frames' alignments with a UBM."""

import click

from sv.cli.options.posteriors import load_ubm, posterior_scale_option
from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.embedding.ivector.tables import Aligner
from sv.gmm.posteriors import PosteriorOptions


@stage("compute-posteriors final.ubm scp:feats.scp 'ark:| gzip >post.gz'")
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="POSTERIORS")
@options_of(PosteriorOptions, "options")
@posterior_scale_option
def command(
    run: Run, ubm_file: str, source: str, target: str, options: PosteriorOptions, posterior_scale: float
) -> None:
    """Write each frame's few likely Gaussians of a diagonal or a full UBM, as Kaldi's posteriors."""
    ubm = load_ubm(ubm_file)
    writer = run.table(target)
    for key, aligned in Aligner(ubm, options, posterior_scale).read(run, source, ubm.num_gauss, ubm.dim):
        writer.write(key, aligned.posteriors)
        run.counts["frames"] += len(aligned.frames)
