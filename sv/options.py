"""Option classes are dataclasses that own their defaults, ranges and help; the command line is made from them."""

from collections.abc import Sequence
from dataclasses import field, fields
from typing import Any, TypeVar

from sv.errors import SvError, require_range

T = TypeVar("T")


def option(default: T, help: str, *, within: tuple[float, float] | None = None, choices: Sequence[str] = ()) -> T:
    return field(default=default, metadata={"help": help, "within": within, "choices": choices})


def check_options(options: Any) -> None:
    for each in fields(options):
        name = "--" + each.name.replace("_", "-")
        value = getattr(options, each.name)
        if each.metadata["within"]:
            require_range(name, value, *each.metadata["within"])
        if each.metadata["choices"] and value not in each.metadata["choices"]:
            raise SvError(f"{name} is {value!r}, but must be one of {', '.join(each.metadata['choices'])}")
