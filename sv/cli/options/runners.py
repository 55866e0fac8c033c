"""The command line that the runners share: Kaldi's `$cmd [options] [JOB=1:N] LOG COMMAND`."""

import re
from collections.abc import Callable
from typing import Any

import click

from sv.cli.parsing import Decorator, command_name, example_text


class _Runner(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Kaldi lets options follow JOB=1:N too; everything from LOG on is left as it is."""
        options, array, words = list[str](), list[str](), list(args)
        while words:
            if words[0].startswith("-"):
                options.append(words.pop(0))
                if "=" not in options[-1] and options[-1] not in ctx.help_option_names and words:
                    options.append(words.pop(0))
            elif not array and re.fullmatch(r"\w+=[\d:]+", words[0]):
                array.append(words.pop(0))
            else:
                break
        return super().parse_args(ctx, [*options, "--", *array, *words])


def runner(example: str) -> Decorator:
    def decorate(function: Callable[..., Any]) -> click.Command:
        click.option("--max-jobs-run", type=click.IntRange(1), help="Most jobs at once.")(function)
        click.option("--num-threads", type=click.IntRange(1), default=1, show_default=True, help="Cores for each job.")(
            function
        )
        click.option("--mem", metavar="SIZE", help="Memory for each job, such as 2G; only Slurm enforces it.")(function)
        click.argument("words", metavar="[JOB=1:N] LOG COMMAND...", nargs=-1, required=True)(function)
        return click.command(command_name(function), _Runner, epilog=example_text(example))(function)

    return decorate
