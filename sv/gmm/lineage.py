"""Which UBM a model or its statistics came from."""

from functools import cache

import numpy as np

from sv.errors import SvError

FINGERPRINT_BYTES = 3
_STEP = 1e-3  # in standard deviations, roughly; a hundred times what Kaldi's text form loses


@cache
def _directions(size: int) -> np.ndarray:
    """Return (FINGERPRINT_BYTES, size) unit vectors that are the same in every release."""
    angles = np.outer(np.arange(1, FINGERPRINT_BYTES + 1), np.arange(1, size + 1) ** 2)
    return np.cos(angles) * np.sqrt(2 / size)


def fingerprint(means: np.ndarray, variances: np.ndarray) -> bytes:
    """Return a few projections of a mixture's means. Unlike a hash, they survive a copy that rounds the numbers."""
    values = np.arcsinh(means / np.sqrt(variances)).ravel()
    projections = np.nan_to_num(_directions(len(values)) @ values, posinf=0, neginf=0)
    return bytes(round(projection / _STEP) % 256 for projection in projections)


def differ(one: bytes, other: bytes) -> bool:
    """Tell whether two fingerprints are of different mixtures. An empty one is unknown, and differs from none."""
    return one != other and any((first - second) % 256 not in (255, 0, 1) for first, second in zip(one, other))


def check_addable(shape: tuple[int, ...], other_shape: tuple[int, ...], ubm: bytes, other_ubm: bytes) -> None:
    """Refuse to add statistics of another shape, or of a model with another fingerprint."""
    if shape != other_shape:
        raise SvError(f"statistics of shape {other_shape} cannot be added to those of {shape}")
    if differ(ubm, other_ubm):
        raise SvError("the statistics were accumulated with another UBM or extractor than those before them")


def check_made_with(shape: tuple[int, ...], model_shape: tuple[int, ...], ubm: bytes, model: bytes) -> None:
    """Refuse to update a model with statistics of another shape, or with another fingerprint."""
    if shape != model_shape:
        raise SvError(f"the statistics have the shape {shape}, but the model has {model_shape}")
    if differ(ubm, model):
        raise SvError("the statistics were accumulated with another model, such as that of another pass")
