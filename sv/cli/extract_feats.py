import click
import numpy as np

from sv.cli.parsing import options_of, switch
from sv.cli.signals import AudioInput
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.features import mel_to_features
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import NoSpeech, active_frames, check_speech
from sv.io.audio import Audio
from sv.io.objects import Value, as_mel, expect
from sv.io.sources import read_source
from sv.io.tables import Lookup
from sv.native.random import derive_seed

DETECTORS = ("none", "energy", "snr")


class Extractor:
    """Audio or mel energies to features, with the speech frames given or found."""

    def __init__(self, config: FrontendConfig, audio_input: AudioInput, vad: str, seed: int = 0) -> None:
        self.config, self.audio_input, self.vad, self.seed = config, audio_input, vad, seed

    def analyse(self, key: str, value: Value) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Mel energies, frame energies where there is audio, and the detector's decisions where there is one."""
        config, samples, energy, speech = self.config, None, None, None
        if isinstance(value, Audio):
            samples = self.audio_input.samples(value, config.sample_frequency)
            mel, energy = mel_energies(samples, config, seed=derive_seed(self.seed, "extract-feats", key))
        else:
            mel = as_mel(value)
        if self.vad == "energy" and samples is not None:
            speech = active_frames(frame_powers(samples, config))
        elif self.vad in ("energy", "snr"):
            from sv.noise.estimate import detect_speech

            power = mel if config.use_power else np.square(mel)
            speech = active_frames(power.sum(axis=1)) if self.vad == "energy" else detect_speech(power)
        return mel, energy, speech

    def __call__(self, key: str, value: Value, given: Value | None = None, output: str = "mfcc") -> np.ndarray:
        mel, energy, speech = self.analyse(key, value)
        speech = speech if given is None else expect(given, np.ndarray)
        if output == "mfcc":
            return mel_to_features(mel, self.config, energy=energy, speech=speech)
        return mel if speech is None else mel[check_speech(speech, len(mel))]


@stage("extract-feats --config=conf/mfcc.conf --delta-order=1 --vad=energy scp:wav.scp ark:feats.ark")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--output", type=click.Choice(["mfcc", "mel"], False), default="mfcc", help="Cepstra, or linear mel energies."
)
@click.option(
    "--vad",
    default="none",
    metavar="none|energy|snr|TABLE",
    help="Keep speech frames only: as compute-vad finds them, or as a table of 0/1 vectors marks them.",
)
@switch("--skip-silent", "Leave out and count utterances with no speech, instead of failing.")
@options_of(FrontendConfig, "config")
@options_of(AudioInput, "audio_input")
@seed_option
def command(
    run: Run,
    source: str,
    target: str,
    output: str,
    vad: str,
    skip_silent: bool,
    config: FrontendConfig,
    audio_input: AudioInput,
    seed: int,
) -> None:
    """MFCC or mel energies from audio, or MFCC from mel energies.

    IN is a table, a data directory, a folder or one recording.
    """
    method = vad.lower() if vad.lower() in DETECTORS else "none"
    writer, extractor = run.table(target), Extractor(config, audio_input, method, seed)

    def extract(key: str, value: Value, given: Value | None) -> bytes | None:
        try:
            return writer.encode(extractor(key, value, given, output))
        except NoSpeech:
            if skip_silent:
                return None
            raise SvError("no frame holds speech (--skip-silent leaves such utterances out)") from None

    for key, features in run.map(extract, read_source(source), None if vad.lower() in DETECTORS else Lookup(vad)):
        if features:
            writer.write(key, features)
        else:
            run.counts["skipped as silent"] += 1
