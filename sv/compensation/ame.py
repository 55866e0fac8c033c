"""Acoustic model enhancement: moves clean models' means to where noise and spectral subtraction put the speech."""

from functools import cache

import numpy as np

from sv.compensation.domains import cepstral_maps, check_spectrum
from sv.frontend.config import FrontendConfig
from sv.gmm.model import DiagGmm
from sv.native.loader import LANES, Kernels, aligned, round_up
from sv.noise.subtract import Subtraction

_kernels = Kernels("sv.compensation.kernels")


def _padded(values: np.ndarray) -> np.ndarray:
    padded = np.zeros((*values.shape[:-1], round_up(values.shape[-1])), np.float32)
    padded[..., : values.shape[-1]] = values
    return padded


@cache
def _matrices(config: FrontendConfig) -> tuple[np.ndarray, np.ndarray]:
    forward, inverse = cepstral_maps(config)
    return _padded(inverse.T), _padded(forward.T)


def enhance(gmm: DiagGmm, noise: np.ndarray, config: FrontendConfig, subtraction: Subtraction) -> DiagGmm:
    """A model, or a stack of them, enhanced for a (bins,) noise spectrum. Only the static means change."""
    inverse, forward = _matrices(config)
    check_spectrum(config, gmm.dim, noise)
    static = config.static_dim
    alpha = subtraction.alpha
    beta = subtraction.beta
    variances = (gmm.variances.reshape(-1, gmm.dim)[:, :static] @ np.square(inverse, dtype=np.float64)).astype(
        np.float32
    )
    # The floor applies while the clean energy is below the knee.
    levels = np.array([noise, noise * (alpha / (1 - beta) - 1)], np.float64)
    log_noise, log_knee = _padded(np.log(np.maximum(levels, 1e-300)))
    means = np.array(gmm.means, np.float32, order="C")
    _kernels.enhance(
        *(means, means.size // gmm.dim, gmm.dim, static, np.maximum(variances, 1e-8), len(variances), len(noise)),
        *(inverse, forward, log_noise, log_knee, alpha, beta, aligned(LANES, inverse.shape[1] + forward.shape[1])),
    )
    return DiagGmm(gmm.weights, means, gmm.variances)
