"""The whole front end, in order."""

import numpy as np

from sv.errors import check_matrix
from sv.frontend.cepstrum import cepstra, log_energy
from sv.frontend.config import FrontendConfig
from sv.frontend.deltas import add_deltas, rasta
from sv.frontend.normalize import normalize
from sv.frontend.spectrum import mel_energies
from sv.frontend.vad import check_speech


def mel_to_features(
    mel: np.ndarray, config: FrontendConfig, *, energy: np.ndarray | None = None, speech: np.ndarray | None = None
) -> np.ndarray:
    """Turn (frames, bins) linear mel energies into (kept frames, config.dim) features.

    `energy` is needed with config.use_energy, and `speech` marks the frames to keep; both are (frames,). Deltas see the
    frames that are dropped.
    """
    return _finish(cepstra(mel, config, energy), config, speech)


def mel_to_fbank(
    mel: np.ndarray, config: FrontendConfig, *, energy: np.ndarray | None = None, speech: np.ndarray | None = None
) -> np.ndarray:
    """Do as mel_to_features does, but stop short of the DCT, as Kaldi's compute-fbank-feats does.

    With config.use_energy, the log of the (frames,) `energy` is one more column.
    """
    check_matrix("the mel energies", mel)
    floored = np.maximum(mel, np.float32(2.0**-23))
    static = floored**config.root_compression if config.root_compression else np.log(floored)
    if config.use_energy:
        column = static.shape[1] if config.htk_compat else 0
        static = np.insert(static, column, log_energy(energy, len(mel), config), axis=1)
    return _finish(static, config, speech)


def _finish(static: np.ndarray, config: FrontendConfig, speech: np.ndarray | None) -> np.ndarray:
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
    """Turn mono samples on the 16-bit scale into (kept frames, config.dim) features.

    The (frames,) `speech` marks the frames to keep, and `seed` sets the dither.
    """
    mel, energy = mel_energies(samples, config, seed=seed)
    return mel_to_features(mel, config, energy=energy, speech=speech)
