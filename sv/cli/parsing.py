"""Kaldi's option conventions on top of click: config files, `--flag` for `--flag=true`, and option classes."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from sv.errors import SvError, blame

Decorator = Callable[[Callable[..., Any]], Any]

KALDI_ONLY = (
    "--debug-mel",
    "--max-feature-vectors",
    "--min-duration",
    "--output-format",
    "--utt2spk",
    "--vtln-map",
    "--write-utt2dur",
    "--print-args",
    "--verbose",
    "--gselect",
    "--weights",
    "--update-flags",
    "--mix-up",
    "--use-log-fbank",
    "--use-weights",
    "--acoustic-weight",
    "--max-count",
    "--diagonalize",
    "--update-variances",
)


class Numbers(click.ParamType):
    """This type is finite numbers with commas between. `lengths`, if any are given, are how many there may be."""

    name = "numbers"

    def __init__(self, *lengths: int) -> None:
        self.lengths = lengths

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[float, ...]:
        """Return the numbers as a tuple."""
        try:
            numbers = tuple(map(float, value.split(",") if isinstance(value, str) else value))
        except ValueError:
            numbers = ()
        if not numbers or not all(map(math.isfinite, numbers)) or len(numbers) not in (self.lengths or [len(numbers)]):
            count = " or ".join(map(str, self.lengths))
            self.fail(f"{value!r} is not {count}{' ' * bool(count)}numbers with commas between", param, ctx)
        return numbers


class Range(click.FloatRange):
    """This type is a finite number in a range. Click's own range lets NaN through."""

    name = "float"

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        """Return the number."""
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value!r} is not a finite number", param, ctx)


def _normalized(word: str) -> str:
    name, equals, value = word.partition("=")
    return name.lower().replace("_", "-") + equals + value


class KaldiCommand(click.Command):
    """This command reads options as Kaldi does. Those from `--config` files come first, so the command line wins."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Rewrite each option as --name=value, and pass them all to click."""
        options = {name: param for param in self.params if isinstance(param, click.Option) for name in param.opts}
        configured: list[str] = []
        given: list[str] = []
        words = list(args)
        while words:
            word = words.pop(0)
            if word == "--":
                given += [word, *words]
                break
            if not word.startswith("--") or word == "--help":
                given.append(word)
                continue
            word = _normalized(word)
            if "=" not in word and word in options and words:
                takes_next = options[word].type is not click.BOOL or words[0].lower() in ("true", "false")
                word += "=" + words.pop(0) if takes_next else ""
            word = self._checked(word, options)
            if word.startswith("--config=") and not ctx.resilient_parsing:
                path = word.partition("=")[2]
                configured += self._read_config(path, options)
                ctx.meta.setdefault("configs", []).append(path)
            else:
                given.append(word)
        ctx.meta["typed"] = {word.partition("=")[0] for word in given}
        return super().parse_args(ctx, configured + given)

    @staticmethod
    def _checked(word: str, options: dict[str, click.Option]) -> str:
        """Refuse an option that only Kaldi has, and give a bare switch its value."""
        name = word.partition("=")[0]
        if name in KALDI_ONLY and name not in options:
            raise SvError(f"Kaldi's option {name} is not supported")
        return f"{word}=true" if word in options and options[word].type is click.BOOL else word

    def _read_config(self, path: str, options: dict[str, click.Option]) -> list[str]:
        from sv.io.lines import read_lines

        words = []
        for number, line in read_lines(path):
            if text := line.partition("#")[0].strip():
                with blame(f"{path}, line {number}"):
                    match = re.fullmatch(r"(--[\w-]+)(?:(?:\s*=\s*|\s+)(?!\s*--)([\"']?)(.*)\2)?", text)
                    if not match or re.search(r"\s--\w", text):
                        raise SvError(f"expected one --name=value, found {text[:60]!r}")
                    name = _normalized(match[1])
                    word = self._checked(name if match[3] is None else f"{name}={match[3]}", options)
                    if name not in options or name == "--config" or "=" not in word:
                        raise SvError(f"{name} is not an option of {self.name}, or lacks its value")
                    try:
                        options[name].type.convert(word.partition("=")[2], None, None)
                    except click.BadParameter as error:
                        raise SvError(f"{name}: {error.message}") from None
                    words.append(word)
        return words


def with_options(function: Callable[..., Any], options: Sequence[Decorator]) -> Callable[..., Any]:
    """Decorate a function with these options, so that its help lists them in this order."""
    for option in reversed(options):
        function = option(function)
    return function


def switch(name: str, help: str, default: bool = False, argument: str = "") -> Decorator:
    """Add a boolean option in Kaldi's form, --name=true. `argument` names its parameter, where `name` cannot."""
    return click.option(
        *filter(None, (name, argument)), type=click.BOOL, default=default, is_flag=False, metavar="BOOL", help=help
    )


def options_of(kind: Any, argument: str, only: tuple[str, ...] = ()) -> Decorator:
    """Add an option for each field of an option class, or `only` some. The command gets an instance as `argument`."""
    fields = [field for field in dataclasses.fields(kind) if not only or field.name in only]

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def gather(*arguments: Any, **values: Any) -> Any:
            instance = kind(**{field.name: values.pop(field.name) for field in fields})
            return function(*arguments, **values, **{argument: instance})

        for field in reversed(fields):
            name = "--" + field.name.replace("_", "-")
            about = field.metadata
            default: Any = field.default
            if isinstance(default, bool):
                switch(name, about["help"], default)(gather)
            else:
                choice = click.Choice(about["choices"], case_sensitive=False) if about["choices"] else type(default)
                click.option(name, type=choice, default=default, help=about["help"])(gather)
        return gather

    return decorate


def command_name(function: Callable[..., Any]) -> str:
    """Return a stage's name, which is that of its function's module."""
    return function.__module__.rpartition(".")[2].replace("_", "-")


def example_text(*examples: str) -> str:
    """Return the end of a stage's help. Its first line is the mark that keeps click from rewrapping it."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in examples)


def is_given(name: str) -> bool:
    """Tell whether the command line or a config file set the option with this parameter name."""
    return click.get_current_context().get_parameter_source(name) not in (None, click.core.ParameterSource.DEFAULT)


def refuse_options(names: Iterable[str], reason: str) -> None:
    """Refuse any of these parameters that was given, since it would have no effect for this `reason`."""
    for name in filter(is_given, names):
        raise SvError(f"--{name.replace('_', '-')} has no effect {reason}")
