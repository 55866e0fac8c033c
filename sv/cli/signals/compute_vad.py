"""sv compute-vad: which frames hold speech."""

import click
import numpy as np

from sv.cli.options.front_end import feat_config_option, read_feat_config
from sv.cli.parsing import options_of, refuse_options
from sv.cli.stage import Run, stage
from sv.frontend.vad import KaldiVadOptions, kaldi_speech
from sv.io.objects import Value, as_matrix
from sv.io.sources import read_source


@stage("compute-vad --feat-config=conf/mfcc.conf scp:wav.scp ark:vad.ark")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="VAD")
@click.option(
    "--method",
    type=click.Choice(["energy", "snr", "kaldi"], False),
    default="energy",
    help="For clean speech, for noisy, or as Kaldi does it.",
)
@feat_config_option()
@options_of(KaldiVadOptions, "options")
def command(run: Run, source: str, target: str, method: str, feat_config: str | None, options: KaldiVadOptions) -> None:
    """Mark each frame of audio or mel energies as speech (1) or not (0).

    `energy` keeps frames within 30 dB of the fifth loudest. `snr` keeps those that stand above the tracked noise.
    `kaldi` takes MFCC features instead, goes by their first column, and has the options of Kaldi's vad.conf.
    """
    refuse_options(["feat_config"] if method == "kaldi" else vars(options), f"with --method={method}")
    writer = run.table(target)
    extractor = read_feat_config(feat_config)
    extractor.vad = method

    def decide(key: str, value: Value) -> np.ndarray:
        if method == "kaldi":
            return kaldi_speech(as_matrix(value)[:, 0], options).astype(np.float32)
        return extractor.detect(key, value).astype(np.float32)

    for key, speech in run.map(decide, read_source(source)):
        writer.write(key, speech)
        run.counts["with no speech"] += not speech.any()
