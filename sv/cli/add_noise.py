from collections.abc import Callable
from functools import cache

import click
import numpy as np

from sv.cli.front_end import Extractor, read_feat_config
from sv.cli.parsing import Numbers, Range, options_of
from sv.cli.signals import AudioInput, AudioWriter, SideRecording, float_option, resample_option
from sv.cli.stage import Run, seed_option, stage
from sv.compensation.levels import active_power, unit_spectrum
from sv.errors import SvError, blame
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import mel_energies
from sv.io.audio import Audio
from sv.io.objects import Value, expect
from sv.io.sources import read_source
from sv.io.tables import Lookup
from sv.native.random import derive_seed
from sv.noise import sources
from sv.noise.mix import add_noise, noise_power, scale_spectrum


class _Mixer:
    """What both types of noise need."""

    def __init__(
        self, name: str, recording: SideRecording | None, region: tuple[float, float], snr: float, seed: int
    ) -> None:
        self.name, self._recording, self._region, self._snr, self.seed = name, recording, region, snr, seed
        self.source = cache(self._source)

    def _source(self, rate: int) -> sources.NoiseSource:
        if not self._recording:
            return sources.white if self.name == "white" else sources.pink(rate)
        samples = self._recording.at(rate)
        with blame(self.name):
            return sources.recorded(samples, self._region)

    def power(self, samples: np.ndarray, framing: FrontendConfig, speech: Value | None) -> float:
        return noise_power(
            active_power(samples, framing, None if speech is None else expect(speech, np.ndarray)), self._snr
        )


def _type_b(
    mixer: _Mixer, audio_input: AudioInput, pad: float, writer: AudioWriter
) -> Callable[..., tuple[bytes, bool]]:
    framing = cache(FrontendConfig)

    def mix(key: str, value: Value, speech: Value | None) -> tuple[bytes, bool]:
        audio = audio_input.mono(value)
        source, power = mixer.source(audio.rate), mixer.power(audio.samples, framing(audio.rate), speech)
        with blame(mixer.name):
            mixed = add_noise(
                audio.samples,
                source,
                power,
                seed=derive_seed(mixer.seed, "add-noise", key),
                pad=round(pad * audio.rate),
            )
        return writer.encode(Audio(mixed, audio.rate))

    return mix


def _type_a(
    mixer: _Mixer, audio_input: AudioInput, front_end: Extractor
) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    config = front_end.config
    shape = unit_spectrum(mixer.source(round(config.sample_frequency)), config)

    def add_spectrum(key: str, value: Value, speech: Value | None) -> tuple[np.ndarray, np.ndarray]:
        audio = audio_input.mono(value) if audio_input.channel >= 0 else value
        samples = front_end.audio_input.samples(audio, config.sample_frequency)
        spectrum = scale_spectrum(shape, mixer.power(samples, config, speech), use_power=config.use_power)
        return mel_energies(samples, config, seed=derive_seed(mixer.seed, "extract-feats", key))[0] + spectrum, spectrum

    return add_spectrum


@stage(
    "add-noise --snr=10 --noise=babble.flac scp:wav.scp ark:noisy.ark",
    "add-noise --snr=10 --feat-config=conf/mfcc.conf --write-noise=ark:noise.ark scp:wav.scp ark:mel.ark",
)
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option("--snr", type=Range(-100, 200), required=True, help="Active-speech power over noise power, dB.")
@click.option(
    "--noise", default="white", metavar="white|pink|AUDIO", help="A recording is looped from a seeded offset."
)
@click.option(
    "--noise-region",
    type=Numbers(2),
    default="0,1",
    metavar="FROM,TO",
    help="The part of the recording to use, as fractions.",
)
@click.option("--noise-channel", type=click.IntRange(-1), default=-1, help="The recording's channel; -1 expects mono.")
@resample_option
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
    recording = (
        None if noise in ("white", "pink") else SideRecording(run, noise, noise_channel, "--noise-channel", resample)
    )
    mixer = _Mixer(noise, recording, noise_region, snr, seed)
    entries, decisions = read_source(source), Lookup(vad) if vad else None
    if not feat_config:
        audio_writer = AudioWriter(run, target, as_float, source)
        for key, encoded in run.map(_type_b(mixer, audio_input, pad, audio_writer), entries, decisions):
            audio_writer.write(key, encoded)
        return
    writer, noise_writer = run.table(target), run.table(write_noise) if write_noise else None
    for key, (mel, spectrum) in run.map(_type_a(mixer, audio_input, read_feat_config(feat_config)), entries, decisions):
        writer.write(key, mel)
        if noise_writer:
            noise_writer.write(key, spectrum)
