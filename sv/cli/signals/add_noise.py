"""sv add-noise: noise at an SNR, in the waveform or in mel energies."""

import click
import numpy as np

from sv.augment.mixing import Mixer
from sv.cli.options.audio import AudioWriter, Encoded, float_option, resample_option
from sv.cli.options.front_end import read_feat_config
from sv.cli.parsing import Numbers, Range, options_of
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError
from sv.io.audio_input import AudioInput
from sv.io.objects import Value, expect
from sv.io.side_recordings import SideRecordings
from sv.io.sources import read_source
from sv.io.tables import Lookup


def _marks(speech: Value | None) -> np.ndarray | None:
    return None if speech is None else expect(speech, np.ndarray)


@stage(
    "add-noise --snr=10 --noise=babble.flac scp:wav.scp ark:noisy.ark",
    "add-noise --snr=10 --feat-config=conf/mfcc.conf --write-noise=ark:noise.ark scp:wav.scp ark:mel.ark",
)
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option("--snr", type=Range(-100, 200), required=True, help="Active-speech power over noise power, dB.")
@click.option(
    "--noise",
    default="white",
    metavar="white|pink|AUDIO|FOLDER",
    help="A recording is looped from a seeded offset. Each utterance draws one of a folder's, from any depth.",
)
@click.option(
    "--noise-region",
    type=Numbers(2),
    default="0,1",
    metavar="FROM,TO",
    help="The part of the recording to use, as fractions.",
)
@click.option("--noise-channel", type=click.IntRange(-1), default=-1, help="The recording's channel; -1 expects mono.")
@resample_option(default=False, working_rate="the speech's rate")
@click.option("--pad", type=Range(0, 60), default=0.0, help="Noise alone before and after the speech, seconds.")
@click.option(
    "--vad",
    metavar="TABLE",
    help="Speech frames (25 ms every 10 ms, or as --feat-config says); otherwise found by energy.",
)
@click.option(
    "--feat-config", metavar="FILE", help="Type A: add the noise's mean spectrum to this front end's mel energies."
)
@click.option("--write-noise", metavar="TABLE", help="Type A: the mel spectrum added to each utterance.")
@float_option
@options_of(AudioInput, "audio_input", only=("channel",))
@seed_option
def command(
    run: Run,
    source: str,
    target: str,
    snr: float,
    noise: str,
    noise_region: tuple[float, float],
    noise_channel: int,
    resample: bool,
    pad: float,
    vad: str | None,
    feat_config: str | None,
    write_noise: str | None,
    as_float: bool,
    audio_input: AudioInput,
    seed: int,
) -> None:
    """Add noise to the waveform (type B), or a fixed spectrum to its mel energies (type A)."""
    if (write_noise and not feat_config) or (feat_config and (pad or as_float)):
        raise SvError("--write-noise needs --feat-config (type A); --pad and --float apply only without it (type B)")
    is_generated = noise in ("white", "pink")
    recordings = None if is_generated else SideRecordings(noise, noise_channel, "--noise-channel", resample, run.notes)
    mixer = Mixer(noise, recordings, region=noise_region, snr_db=snr, seed=seed)
    entries = read_source(source)
    decisions = Lookup(vad) if vad else None
    if not feat_config:
        audio_writer = AudioWriter(run, target, as_float, source)

        def type_b(key: str, value: Value, speech: Value | None) -> Encoded:
            noisy = mixer.add_to_waveform(key, audio_input.mono(value), _marks(speech), pad, rounded=not as_float)
            return audio_writer.encode(noisy)

        for key, encoded in run.map(type_b, entries, decisions):
            audio_writer.write(key, encoded)
        return
    writer = run.table(target)
    noise_writer = run.table(write_noise) if write_noise else None
    front_end = read_feat_config(feat_config)

    def type_a(key: str, value: Value, speech: Value | None) -> tuple[np.ndarray, np.ndarray]:
        audio = audio_input.mono(value) if audio_input.channel >= 0 else value
        samples = front_end.audio_input.samples(audio, front_end.config.sample_frequency)
        return mixer.add_to_spectrum(key, samples, _marks(speech), front_end.config)

    for key, (mel, spectrum) in run.map(type_a, entries, decisions):
        writer.write(key, mel)
        if noise_writer:
            noise_writer.write(key, spectrum)
