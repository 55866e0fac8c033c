import click
import numpy as np

from sv.cli.options.front_end import feat_config_option, read_feat_config
from sv.cli.stage import Run, stage
from sv.io.sources import read_source


@stage("compute-vad --feat-config=conf/mfcc.conf scp:wav.scp ark:vad.ark")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="VAD")
@click.option(
    "--method", type=click.Choice(["energy", "snr"], False), default="energy", help="For clean speech, or for noisy."
)
@feat_config_option()
def command(run: Run, source: str, target: str, method: str, feat_config: str | None) -> None:
    """Mark each frame of audio or mel energies as speech (1) or not (0).

    `energy` keeps frames within 30 dB of the fifth loudest. `snr` keeps those that stand above the tracked noise.
    """
    writer, extractor = run.table(target), read_feat_config(feat_config)
    extractor.vad = method
    for key, speech in run.map(lambda key, value: np.float32(extractor.analyse(key, value)[2]), read_source(source)):
        writer.write(key, np.asarray(speech))
        run.counts["with no speech"] += not speech.any()
