"""Taking checked values out of a system's bundle."""

from typing import Any

import numpy as np

from sv.errors import SvError
from sv.io.bundles import Bundle


def with_tuples(settings: dict[str, Any]) -> dict[str, Any]:
    """Return settings with their tuples, which JSON gives back as lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}


def with_streams(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a front end's settings with their Streams, which JSON gives back as lists."""
    from sv.embedding.settings import Stream  # a network's start-up has no need of it

    return settings | {"streams": tuple(Stream(*row) for row in settings["streams"])}


def finite_array(bundle: Bundle, name: str, dtype: type = np.float32) -> np.ndarray:
    """Return one of the arrays, unless a value is NaN or infinite."""
    values: np.ndarray = bundle.arrays[name].astype(dtype, copy=False)
    if not np.isfinite(values).all():
        raise SvError(f"{name} holds NaN or infinite values")
    return values


def directions(bundle: Bundle, name: str, size: int) -> np.ndarray | None:
    """Return a (count, size) array that only some back ends have."""
    return finite_array(bundle, name).reshape(-1, size) if name in bundle.arrays else None
