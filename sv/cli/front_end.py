"""The front end as the stages share it: its options, its config file, and its use on one entry."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click
import numpy as np

from sv.cli.parsing import Decorator, KaldiCommand, options_of, switch
from sv.cli.signals import AudioInput
from sv.cli.stage import seed_option
from sv.errors import SvError, blame
from sv.frontend.config import FrontendConfig
from sv.frontend.features import mel_to_features
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import active_frames, check_speech
from sv.io.audio import Audio
from sv.io.objects import Value, as_mel, expect
from sv.native.random import derive_seed
from sv.noise.estimate import detect_speech

DETECTORS = ("none", "energy", "snr")


def front_end_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Those of extract-feats, and so all that its config file may hold."""
    options = (
        click.option(
            "--output",
            type=click.Choice(["mfcc", "mel"], False),
            default="mfcc",
            help="Cepstra, or linear mel energies.",
        ),
        click.option(
            "--vad",
            default="none",
            metavar="none|energy|snr|TABLE",
            help="Keep speech frames only: as compute-vad finds them, or as a table of 0/1 vectors marks them.",
        ),
        switch("--skip-silent", "Leave out and count utterances with no speech, instead of failing."),
        options_of(FrontendConfig, "config"),
        options_of(AudioInput, "audio_input"),
        seed_option,
    )
    for option in reversed(options):
        function = option(function)
    return function


def feat_config_option(required: bool = False) -> Decorator:
    return click.option(
        "--feat-config", metavar="FILE", required=required, help="The config file given to extract-feats."
    )


def read_feat_config(path: str | None) -> "Extractor":
    @click.command("extract-feats", KaldiCommand)
    @front_end_options
    def parser(config: FrontendConfig, audio_input: AudioInput, vad: str, seed: int, **others: object) -> Extractor:
        return Extractor(config, audio_input, vad.lower(), seed)

    context = parser.make_context(parser.name, [f"--config={path}"] if path else [])
    with blame(path):
        return parser.invoke(context)


def self_contained(path: str, audio_input: AudioInput) -> "Extractor":
    """For stages that start from audio and have no table of speech frames. Their audio options beat the file's."""
    extractor = read_feat_config(path)
    if extractor.vad not in DETECTORS:
        raise SvError(f"{path}: --vad must be one of {', '.join(DETECTORS)} here, not a table")
    given = {name: value for name, value in vars(audio_input).items() if value != getattr(AudioInput, name)}
    extractor.audio_input = replace(extractor.audio_input, **given)
    return extractor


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
            power = mel if config.use_power else np.square(mel)
            speech = active_frames(power.sum(axis=1)) if self.vad == "energy" else detect_speech(power)
        return mel, energy, speech

    def __call__(self, key: str, value: Value, given: Value | None = None, output: str = "mfcc") -> np.ndarray:
        mel, energy, speech = self.analyse(key, value)
        speech = speech if given is None else expect(given, np.ndarray)
        if output == "mfcc":
            return mel_to_features(mel, self.config, energy=energy, speech=speech)
        return mel if speech is None else mel[check_speech(speech, len(mel))]
