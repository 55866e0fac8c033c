"""Floored spectral subtraction on linear mel energies."""

from dataclasses import dataclass

import numpy as np

from sv.errors import SvError, check_matrix
from sv.options import check_options, option


@dataclass(frozen=True)
class Subtraction:
    """These are the two constants of spectral subtraction."""

    alpha: float = option(1.0, "Multiple of the noise that is subtracted.", within=(0, 100))
    beta: float = option(0.1, "Floor, as a fraction of the noisy energy.", within=(0, 0.999))

    def __post_init__(self) -> None:
        check_options(self)


def check_noise(noise: np.ndarray, bins: int) -> None:
    """Refuse a noise that is not linear mel energies of shape (bins,) or (frames, bins)."""
    if noise.ndim not in (1, 2) or not noise.size:
        raise SvError(f"the noise must be a vector or a matrix, but its shape is {noise.shape}")
    if noise.shape[-1] != bins:
        raise SvError(f"the noise has {noise.shape[-1]} mel bins, but the speech has {bins}")
    if noise.min() < 0:
        raise SvError("the noise has negative values, so it is not linear mel energies")


def subtract(mel: np.ndarray, noise: np.ndarray, options: Subtraction) -> np.ndarray:
    """Return max(Y - alpha N, beta Y), the first paper's equation 2, for (frames, bins) energies Y.

    The noise N is (bins,) or (frames, bins).
    """
    check_matrix("the mel energies", mel)
    check_noise(noise, mel.shape[1])
    if noise.ndim == 2 and len(noise) != len(mel):
        raise SvError(f"the noise has {len(noise)} frames, but the speech has {len(mel)}")
    mel = np.asarray(mel, np.float32)
    noise = np.asarray(noise, np.float32)
    cleaned = mel - np.float32(options.alpha) * noise
    return np.maximum(cleaned, np.float32(options.beta) * mel, out=cleaned)
