"""First-order vector Taylor series: adapts means, deltas and variances to additive noise, with no subtraction."""

from dataclasses import replace
from functools import cache

import numpy as np

from sv.compensation.domains import cepstral_maps, check_spectrum
from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.features import extract_features
from sv.gmm.model import DiagGmm
from sv.native.random import gaussian


@cache
def noise_variances(config: FrontendConfig) -> np.ndarray:
    """Return the (dim,) variances of the features in steady noise, which hardly depend on its level or colour."""
    noise = 1000 * gaussian(0, int(30 * config.sample_frequency))
    return extract_features(noise, replace(config, dither=0.0)).var(axis=0, dtype=np.float64)


def compensate(ubm: DiagGmm, models: DiagGmm, noise: np.ndarray, config: FrontendConfig) -> tuple[DiagGmm, DiagGmm]:
    """Return the UBM and a stack of its means-only models, adapted to a (bins,) noise spectrum in linear mel energies.

    In log power, noisy speech is y = x + log(1 + exp(n - x)). That is expanded to first order about each mean of the
    UBM, with the Jacobian J = dy/dx. Deltas and the models' offsets from the UBM are multiplied by J, and a variance
    becomes J^2 var(x) + (I - J)^2 var(n).
    """
    ubm.check_single()
    if models.means.shape[1:] != ubm.means.shape:
        raise SvError(f"the models must be a stack of shape (models, {ubm.num_gauss}, {ubm.dim})")
    check_spectrum(config, ubm.dim, noise)
    forward, inverse = cepstral_maps(config)
    static = config.static_dim
    exponent = 1 if config.use_power else 2  # speech and noise add in power
    log_noise = np.log(np.maximum(noise.astype(np.float64), 1e-300))
    log_speech = ubm.means[:, :static] @ inverse.T
    rise = np.logaddexp(0, exponent * (log_noise - log_speech))  # (G, bins)
    jacobians = ((forward * np.exp(-rise)[:, None]) @ inverse).transpose(0, 2, 1)  # (G, clean, noisy)

    def through(matrices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Apply each Gaussian's matrix to the static part and to each order of deltas, of (G, ...) values."""
        return (values.reshape(len(values), -1, static) @ matrices).reshape(values.shape)

    means = through(jacobians, ubm.means)
    means[:, :static] = ubm.means[:, :static] + rise @ forward.T / exponent
    steady = np.broadcast_to(noise_variances(config), ubm.means.shape)
    from_speech = through(jacobians**2, ubm.variances)
    from_noise = through((np.eye(static) - jacobians) ** 2, steady)
    variances = (from_speech + from_noise).astype(np.float32)
    offsets = through(jacobians, (models.means - ubm.means).transpose(1, 0, 2)).transpose(1, 0, 2)
    return DiagGmm(ubm.weights, means, variances), DiagGmm(models.weights, means + offsets, variances[None])
