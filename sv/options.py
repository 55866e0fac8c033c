"""Option classes are dataclasses that own their defaults, ranges and help; the command line is made from them."""

from collections.abc import Iterable, Sequence
from dataclasses import field, fields
from typing import Any, TypeVar

from sv.errors import SvError, require_range

T = TypeVar("T")


def option(default: T, help: str, *, within: tuple[float, float] | None = None, choices: Sequence[str] = ()) -> T:
    """Return a dataclass field with its help, and its range or its choices."""
    return field(default=default, metadata={"help": help, "within": within, "choices": choices})


def join_numbers(values: Iterable[float]) -> str:
    """Return numbers as an option takes them, such as 6,4,2.5."""
    return ",".join(f"{value:g}" for value in values)


def check_options(options: Any) -> None:
    """Refuse an options object that has a field outside its range or its choices."""
    for each in fields(options):
        name = "--" + each.name.replace("_", "-")
        value = getattr(options, each.name)
        if each.metadata["within"]:
            require_range(name, value, *each.metadata["within"])
        if each.metadata["choices"] and value not in each.metadata["choices"]:
            raise SvError(f"{name} is {value!r}, but must be one of {', '.join(each.metadata['choices'])}")
