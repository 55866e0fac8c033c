"""Acoustic model enhancement: moves clean models' means to where noise and spectral subtraction put the speech."""

from functools import cache

import numpy as np

from sv.compensation.domains import cepstral_maps, check_spectrum
from sv.frontend.config import FrontendConfig
from sv.gmm.model import DiagGmm
from sv.native.loader import LANES, Kernels, aligned, pad_columns
from sv.noise.subtract import Subtraction

_kernels = Kernels("sv.compensation.kernels")


@cache
def _matrices(config: FrontendConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return the maps of rows from cepstra to log-mel energies and back, padded for the kernel."""
    forward, inverse = cepstral_maps(config)
    return pad_columns(inverse.T), pad_columns(forward.T)


def enhance(gmm: DiagGmm, noise: np.ndarray, config: FrontendConfig, subtraction: Subtraction) -> DiagGmm:
    """Return a model, or a stack of them, enhanced for a (bins,) noise spectrum in linear mel energies.

    This is the first paper's equations 6 to 18. Each Gaussian goes to the log-mel domain, where its energy is taken to
    be log-normal, gains the noise, loses what `subtraction` takes, and comes back. Only the static means change.
    """
    inverse, forward = _matrices(config)
    check_spectrum(config, gmm.dim, noise)
    static_variances = gmm.variances.reshape(-1, gmm.dim)[:, : config.static_dim]
    mel_variances = (static_variances @ np.square(inverse, dtype=np.float64)).astype(np.float32)
    # Subtraction's floor applies while the clean energy is below the knee.
    knee = noise * (subtraction.alpha / (1 - subtraction.beta) - 1)
    log_noise, log_knee = pad_columns(np.log(np.maximum(np.array([noise, knee], np.float64), 1e-300)))
    means = np.array(gmm.means, np.float32, order="C")
    _kernels.enhance(
        means=means,
        rows=means.size // gmm.dim,
        dim=gmm.dim,
        static=config.static_dim,
        variances=np.maximum(mel_variances, 1e-8),
        variance_rows=len(mel_variances),
        bins=len(noise),
        inverse=inverse,
        forward=forward,
        log_noise=log_noise,
        log_knee=log_knee,
        alpha=subtraction.alpha,
        beta=subtraction.beta,
        work=aligned(LANES, inverse.shape[1] + forward.shape[1]),
    )
    return DiagGmm(gmm.weights, means, gmm.variances)
