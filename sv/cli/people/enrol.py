import operator
from functools import reduce
from itertools import chain

import click

from sv.cli.options.front_end import feat_config_option, self_contained
from sv.cli.options.models import relevance_option
from sv.cli.parsing import options_of
from sv.cli.stage import Run, stage
from sv.gmm.adapt import map_adapt
from sv.gmm.model import DiagGmm
from sv.gmm.stats import accumulate
from sv.io.audio_input import AudioInput
from sv.io.objects import encode, load
from sv.io.sources import read_source


@stage("enrol --feat-config=mfcc.conf --model=alice.gmm ubm.gmm alice1.wav alice2.wav")
@click.argument("ubm_file", metavar="UBM")
@click.argument("sources", metavar="AUDIO...", nargs=-1, required=True)
@click.option("--model", "target", metavar="FILE", required=True, help="Where the speaker's model goes.")
@feat_config_option(required=True)
@options_of(AudioInput, "audio_input")
@relevance_option
def command(
    run: Run,
    ubm_file: str,
    sources: tuple[str, ...],
    target: str,
    feat_config: str,
    audio_input: AudioInput,
    relevance: float,
) -> None:
    """Make one speaker's model from a few recordings."""
    ubm, extract = load(ubm_file, DiagGmm), self_contained(feat_config, audio_input)
    parts = run.map(lambda key, value: accumulate(ubm, extract(key, value)), chain(*map(read_source, sources)))
    stats = reduce(operator.add, (part for _, part in parts))
    run.outputs.write(target, encode(map_adapt(ubm, stats, relevance=relevance)))
    run.counts["frames"] = round(stats.counts.sum())
