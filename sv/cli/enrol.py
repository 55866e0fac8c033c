import operator
from functools import reduce
from itertools import chain

import click

from sv.cli.extract_feats import DETECTORS, Extractor
from sv.cli.map_adapt import relevance_option
from sv.cli.signals import feat_config_option, read_feat_config
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.gmm.adapt import map_adapt
from sv.gmm.model import DiagGmm
from sv.gmm.stats import accumulate
from sv.io.objects import encode, load
from sv.io.sources import read_source


def configured_extractor(feat_config: str) -> Extractor:
    config, audio_input, vad = read_feat_config(feat_config)
    if vad.lower() not in DETECTORS:
        raise SvError(f"{feat_config}: --vad must be one of {', '.join(DETECTORS)} here, not a table")
    return Extractor(config, audio_input, vad.lower())


@stage("enrol --feat-config=mfcc.conf --model=alice.gmm ubm.gmm alice1.wav alice2.wav")
@click.argument("ubm_file", metavar="UBM")
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--model", "target", metavar="FILE", required=True, help="Where the speaker's model goes.")
@feat_config_option(required=True)
@relevance_option
def command(run: Run, ubm_file: str, sources: tuple[str, ...], target: str, feat_config: str, relevance: float) -> None:
    """Make one speaker's model from a few recordings."""
    ubm, extract = load(ubm_file, DiagGmm), configured_extractor(feat_config)
    parts = run.map(lambda key, value: accumulate(ubm, extract(key, value)), chain(*map(read_source, sources)))
    stats = reduce(operator.add, (part for _, part in parts))
    run.outputs.write(target, encode(map_adapt(ubm, stats, relevance=relevance)))
    run.counts["frames"] = round(stats.counts.sum())
