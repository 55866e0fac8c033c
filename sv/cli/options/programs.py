"""The options that name an outside program."""

import functools
from collections.abc import Callable
from typing import Any

import click

from sv.cli.parsing import Decorator
from sv.studies.outside import Program


def program_options(kind: str) -> Decorator:
    """Add the options that name a program. The command gets `program`, which messages call a `kind`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @click.option("--command", "shell_command", required=True, help=f"The {kind}, as a shell command.")
        @click.option("--name", default="", help="What messages call it.")
        @click.option("--directory", default=".", metavar="DIR", help="Where it runs.")
        @functools.wraps(function)
        def gather(*arguments: Any, shell_command: str, name: str, directory: str, **values: Any) -> Any:
            program = Program(f"the {kind} {name}".rstrip(), shell_command, directory)
            return function(*arguments, program=program, **values)

        return gather

    return decorate
