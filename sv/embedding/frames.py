"""The front end on one entry of a table, with its choice of channel, rate and speech frames."""

import numpy as np

from sv.frontend.config import FrontendConfig
from sv.frontend.features import mel_to_fbank, mel_to_features
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import active_frames, check_speech
from sv.io.audio import Audio
from sv.io.audio_input import AudioInput
from sv.io.objects import Value, as_mel, expect
from sv.native.random import derive_seed
from sv.noise.estimate import detect_speech

DETECTORS = ("none", "energy", "snr")


class FrameExtractor:
    """Audio or mel energies to features, with the speech frames given or found."""

    def __init__(self, config: FrontendConfig, audio_input: AudioInput, vad: str, seed: int = 0) -> None:
        self.config = config
        self.audio_input = audio_input
        self.vad = vad
        self.seed = seed

    def analyse(self, key: str, value: Value) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Mel energies, frame energies where there is audio, and the detector's decisions where there is one."""
        config = self.config
        samples = None
        energy = None
        speech = None
        if isinstance(value, Audio):
            samples = self.audio_input.samples(value, config.sample_frequency)
            seed = derive_seed(self.seed, "extract-feats", key) if config.dither else 0
            mel, energy = mel_energies(samples, config, seed=seed)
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
        if output == "fbank":
            return mel_to_fbank(mel, self.config, energy=energy, speech=speech)
        return mel if speech is None else mel[check_speech(speech, len(mel))]
