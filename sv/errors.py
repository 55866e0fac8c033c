"""The one exception that means "bad input", the means to say where it arose, and the commonest checks."""

from types import TracebackType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


class SvError(Exception):
    """The user's input or environment is at fault. The message is one line."""


class blame:
    """Prefix any SvError raised inside the block with a file, and a key if one is given."""

    def __init__(self, source: object, key: str | None = None) -> None:
        self.source = source
        self.key = key

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, SvError):
            place = self.source if self.key is None else f"{self.source}, key {self.key}"
            raise SvError(f"{place}: {error}") from None


def require_range(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    """Refuse a value outside [low, high], or NaN."""
    if not low <= value <= high:
        raise SvError(f"{name} is {value:g}, but must be from {low:g} to {high:g} {unit}".rstrip())


def require_count(name: str, value: int, low: int, high: int) -> None:
    """Refuse a value that is not a whole number in [low, high]."""
    if not hasattr(value, "__index__"):
        raise SvError(f"{name} is {value!r}, but must be a whole number")
    require_range(name, value, low, high)


def check_vector(name: str, values: "np.ndarray", length: int | None = None) -> None:
    """Refuse an array that is not a vector of `length` values, or of at least one."""
    if values.ndim != 1 or not values.size or length not in (None, values.size):
        raise SvError(f"{name} must be a vector of {length or 'one or more'} values, but the shape is {values.shape}")


def check_matrix(name: str, values: "np.ndarray") -> None:
    """Refuse an array that is not (frames, columns), with at least one of each."""
    if values.ndim != 2 or not values.size:
        raise SvError(f"{name} must be a matrix of at least one frame, but the shape is {values.shape}")
