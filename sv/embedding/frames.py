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
    """This turns audio or mel energies into features. `vad` is one of DETECTORS, or else names a table of decisions."""

    def __init__(self, config: FrontendConfig, audio_input: AudioInput, vad: str, seed: int = 0) -> None:
        self.config = config
        self.audio_input = audio_input
        self.vad = vad
        self.seed = seed

    def _samples(self, value: Value) -> np.ndarray | None:
        return self.audio_input.samples(value, self.config.sample_frequency) if isinstance(value, Audio) else None

    def _energies(self, key: str, value: Value, samples: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the mel energies, and the frame energies, which only samples provide."""
        if samples is None:
            return as_mel(value), None
        seed = derive_seed(self.seed, "extract-feats", key) if self.config.dither else 0
        return mel_energies(samples, self.config, seed=seed)

    def _detect_in_samples(self, samples: np.ndarray | None) -> np.ndarray | None:
        """Return the decisions if the detector can make them from samples alone."""
        if self.vad == "energy" and samples is not None:
            return active_frames(frame_powers(samples, self.config))
        return None

    def _detect_in_mel(self, mel: np.ndarray) -> np.ndarray:
        power = mel if self.config.use_power else np.square(mel)
        return active_frames(power.sum(axis=1)) if self.vad == "energy" else detect_speech(power)

    def detect(self, key: str, value: Value) -> np.ndarray:
        """Return the (frames,) decisions of the detector, which must be energy or snr."""
        samples = self._samples(value)
        speech = self._detect_in_samples(samples)
        if speech is None:
            mel, _ = self._energies(key, value, samples)
            speech = self._detect_in_mel(mel)
        return speech

    def __call__(self, key: str, value: Value, given: Value | None = None, output: str = "mfcc") -> np.ndarray:
        """Return the (speech frames, dim) `output`, which is mfcc, fbank or mel. `given` is a table's decisions."""
        samples = self._samples(value)
        mel, energy = self._energies(key, value, samples)
        speech = self._detect_in_samples(samples) if given is None else expect(given, np.ndarray)
        if speech is None and self.vad in ("energy", "snr"):
            speech = self._detect_in_mel(mel)
        if output == "mfcc":
            return mel_to_features(mel, self.config, energy=energy, speech=speech)
        if output == "fbank":
            return mel_to_fbank(mel, self.config, energy=energy, speech=speech)
        return mel if speech is None else mel[check_speech(speech, len(mel))]
