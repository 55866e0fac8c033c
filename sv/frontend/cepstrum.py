"""Mel energies to cepstra: the only DCT in the toolkit."""

from collections.abc import Callable
from functools import cache

import numpy as np

from sv.errors import SvError, check_matrix, check_vector
from sv.frontend.config import FrontendConfig
from sv.native.loader import LANES, Kernels, pad_columns

_kernels = Kernels("sv.frontend.kernels")


def cepstral_matrix(config: FrontendConfig) -> np.ndarray:
    """Return the (static_dim, bins) map from log-mel energies to cepstra: a DCT-II, then the lifter."""
    bins = config.num_mel_bins
    index = np.arange(config.num_ceps)[:, None]
    matrix = np.sqrt(2 / bins) * np.cos(np.pi / bins * (np.arange(bins) + 0.5) * index)
    if config.cepstral_lifter:
        matrix *= 1 + config.cepstral_lifter / 2 * np.sin(np.pi * index / config.cepstral_lifter)
    if config.drop_c0:
        return matrix[1:]
    if config.htk_compat:
        return np.roll(matrix, -1, axis=0)
    matrix[0] /= np.sqrt(2)
    return matrix


@cache
def _cepstral_kernel(config: FrontendConfig) -> Callable[..., None]:
    matrix = pad_columns(cepstral_matrix(config).T)
    return _kernels.with_settings(
        "cepstra", bins=config.num_mel_bins, matrix=matrix, dim=config.static_dim, root=config.root_compression
    )


def cepstra(mel: np.ndarray, config: FrontendConfig, energy: np.ndarray | None = None) -> np.ndarray:
    """Return the (frames, static_dim) cepstra of (frames, bins) linear mel energies.

    The (frames,) `energy` is needed where it takes c0's place.
    """
    check_matrix("the mel energies", mel)
    frames, bins = mel.shape
    if bins != config.num_mel_bins:
        raise SvError(f"there are {bins} mel energies a frame, but --num-mel-bins is {config.num_mel_bins}")
    dim = config.static_dim
    out = np.empty((frames + 4) * dim + LANES, np.float32)
    work = np.empty(4 * bins + LANES, np.float32)
    _cepstral_kernel(config)(np.ascontiguousarray(mel, np.float32), frames, work, out)
    result = out[: frames * dim].reshape(frames, dim)
    if config.needs_energy:
        result[:, -1 if config.htk_compat else 0] = log_energy(energy, frames, config)
    return result


def log_energy(energy: np.ndarray | None, frames: int, config: FrontendConfig) -> np.ndarray:
    """Return the floored log of (frames,) frame energies, which only audio provides."""
    if energy is None:
        raise SvError("mel energies do not hold the frame energy that --use-energy needs; give --use-energy=false")
    check_vector("the frame energies", energy, frames)
    return np.log(np.maximum(energy, max(config.energy_floor, 2.0**-23)))
