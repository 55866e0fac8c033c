"""sv update-model: the M step of an extractor or a full UBM."""

from typing import Any

import click

from sv.cli.parsing import options_of, refuse_options, switch
from sv.cli.stage import Run, stage
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats
from sv.embedding.ivector.update import ExtractorOptions, update_extractor
from sv.errors import blame
from sv.gmm.full import FullGmm
from sv.gmm.full_stats import FullStats
from sv.gmm.full_train import FullUpdateOptions, update_full
from sv.kaldi_files import load_model, model_pieces


@stage("update-model 0.ie 0.acc 1.ie", "update-model --remove-low-count-gaussians=false 0.ubm 0.acc 1.ubm")
@click.argument("model_file", metavar="MODEL")
@click.argument("source", metavar="STATS")
@click.argument("target", metavar="NEW_MODEL")
@options_of(ExtractorOptions, "extractor_options")
@options_of(FullUpdateOptions, "ubm_options")
@switch("--binary", "Write the model in binary.", True)
def command(
    run: Run, model_file: str, source: str, target: str, extractor_options: ExtractorOptions,
    ubm_options: FullUpdateOptions, binary: bool,
) -> None:  # fmt: skip
    """Run the M step for an extractor or a full UBM, on the summed statistics that it gave.

    The first two options are for an extractor, and the next five for a full UBM. A diagonal one has update-ubm.
    """
    model: Any = load_model(model_file, IvectorModel, FullGmm)
    stream = run.outputs.open(target)
    updated: IvectorModel | FullGmm
    if isinstance(model, FullGmm):
        refuse_options(vars(extractor_options), "on a UBM")
        frame_stats = load_model(source, FullStats)
        with blame(source):
            updated = update_full(model, frame_stats, ubm_options)
        run.counts["Gaussians"] = updated.num_gauss
        run.counts["removed for too few frames"] = model.num_gauss - updated.num_gauss
    else:
        refuse_options(vars(ubm_options), "on an extractor")
        with blame(model_file):
            model.check_trainable()
        stats = load_model(source, IvectorStats)
        with blame(source):
            updated = update_extractor(model, stats, extractor_options, run.threads)
        run.counts["Gaussians"] = model.num_gauss
        run.counts["left as they were for too few frames"] = (stats.counts < extractor_options.gaussian_min_count).sum()
        run.notes.append(f"objective {stats.mean_objective:.6f} a frame before the update")
    stream.writelines(model_pieces(updated, binary))
