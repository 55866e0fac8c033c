"""The whole front end, in order."""

import numpy as np

from sv.frontend.cepstrum import cepstra
from sv.frontend.config import FrontendConfig
from sv.frontend.deltas import add_deltas, rasta
from sv.frontend.normalize import normalize
from sv.frontend.spectrum import mel_energies
from sv.frontend.vad import check_speech


def mel_to_features(
    mel: np.ndarray, config: FrontendConfig, *, energy: np.ndarray | None = None, speech: np.ndarray | None = None
) -> np.ndarray:
    """(frames, bins) linear mel energies to (kept frames, config.dim). Deltas see the frames that are dropped."""
    static = cepstra(mel, config, energy)
    if config.rasta:
        static = rasta(static)
    if config.subtract_mean:
        static = normalize(static, "mean")
    features = add_deltas(static, config.delta_order, config.delta_window)
    if speech is not None:
        features = features[check_speech(speech, len(features))]
    return normalize(features, config.normalize, config.norm_window)


def extract_features(
    samples: np.ndarray, config: FrontendConfig, *, speech: np.ndarray | None = None, seed: int = 0
) -> np.ndarray:
    """Mono samples on the 16-bit scale to (kept frames, config.dim)."""
    mel, energy = mel_energies(samples, config, seed=seed)
    return mel_to_features(mel, config, energy=energy, speech=speech)
