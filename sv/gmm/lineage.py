"""Which UBM a model or its statistics came from."""

from functools import cache

import numpy as np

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
