"""The maps between a model's static cepstra and the log-mel domain."""

from functools import cache

import numpy as np

from sv.errors import SvError, check_vector
from sv.frontend.cepstrum import cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.noise.subtract import check_noise


@cache
def cepstral_maps(config: FrontendConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return the (static_dim, bins) map from log-mel energies to cepstra, and its pseudo-inverse.

    A front end that loses the level, or that no matrix undoes, is refused.
    """
    obstacles = {
        "--use-energy=true": config.use_energy,
        "--drop-c0=true": config.drop_c0,
        "--subtract-mean=true": config.subtract_mean,
        "--root-compression": config.root_compression,
        "--rasta=true": config.rasta,
        f"--normalize={config.normalize}": config.normalize != "none",
    }
    if found := [name for name, present in obstacles.items() if present]:
        raise SvError(f"compensation cannot invert a front end with {' and '.join(found)}")
    forward = cepstral_matrix(config)
    if np.abs(forward).max(axis=1).min() < 1e-6:
        raise SvError(
            f"compensation cannot invert --cepstral-lifter={config.cepstral_lifter:g}, which zeroes a cepstrum"
        )
    return forward, np.linalg.pinv(forward)


def check_model(config: FrontendConfig, dim: int) -> None:
    """Refuse models of dimension `dim` unless the front end gives features of that size."""
    if dim != config.dim:
        raise SvError(f"the models have dimension {dim}, but the front-end options give {config.dim}")


def check_spectrum(config: FrontendConfig, dim: int, noise: np.ndarray) -> None:
    """Refuse models of dimension `dim`, or a (bins,) noise spectrum, that do not fit the front end."""
    check_model(config, dim)
    check_vector("the noise", noise)
    check_noise(noise, config.num_mel_bins)
