"""The one exception that means "bad input", and the means to say where it arose."""

from types import TracebackType


class SvError(Exception):
    """A fault in the user's input or environment, stated in one line."""


class blame:
    """Prefix any SvError raised inside the block with a file, and a key if one is given."""

    def __init__(self, source: object, key: str | None = None) -> None:
        self.source, self.key = source, key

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
