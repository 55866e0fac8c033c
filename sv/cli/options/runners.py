"""The command line that the runners share: Kaldi's `$cmd [options] [JOB=1:N] LOG COMMAND`."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sv.cli.parsing import Decorator, command_name, example_text, with_options
from sv.errors import SvError
from sv.jobs.slurm import Slurm


def say(line: str) -> None:
    """Tell the user what a long run is doing."""
    print(line, file=sys.stderr, flush=True)


class _Runner(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let options follow JOB=1:N too, as Kaldi does, and leave everything from LOG on as it is."""
        options = list[str]()
        array = list[str]()
        words = list(args)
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
    """Make a runner's command of a function that takes `words`, `mem`, `num_threads` and `max_jobs_run`."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        parameters = (
            click.argument("words", metavar="[JOB=1:N] LOG COMMAND...", nargs=-1, required=True),
            click.option("--mem", metavar="SIZE", help="Memory for each job, such as 2G; only Slurm enforces it."),
            click.option(
                "--num-threads", type=click.IntRange(1), default=1, show_default=True, help="Cores for each job."
            ),
            click.option("--max-jobs-run", type=click.IntRange(1), help="Most jobs at once."),
        )
        function = with_options(function, parameters)
        return click.command(command_name(function), _Runner, epilog=example_text(example))(function)

    return decorate


sbatch_option = click.option(
    "--sbatch", metavar="OPTION", multiple=True, help="One more option for sbatch; may be repeated."
)


def make_slurm(
    ledger: Path | None, *, mem: str | None, num_threads: int, max_jobs_run: int | None, sbatch: tuple[str, ...]
) -> Slurm:
    """Make the runner that run-slurm's options describe."""
    # A bare number is bytes to Kaldi and megabytes to Slurm.
    if mem and not re.fullmatch(r"\d+[KMGT]", mem, re.IGNORECASE):
        raise SvError(f"--mem is {mem!r}, but needs a whole number and a unit, such as 500M or 2G")
    options = [f"--cpus-per-task={num_threads}", *([f"--mem={mem.upper()}"] if mem else []), *sbatch]
    return Slurm(options, max_jobs_run, ledger, say)


def parse_slurm(options: list[str], ledger: Path) -> Slurm:
    """Make the runner from run-slurm's options as words."""

    @runner("")
    @sbatch_option
    def parser(words: tuple[str, ...], **values: Any) -> Slurm:
        if words != ("LOG",):
            raise SvError(f"expected run-slurm's options, each with its value, found {' '.join(options)!r}")
        return make_slurm(ledger, **values)

    return parser.invoke(parser.make_context("slurm", [*options, "LOG"]))


relative_to_option = click.option(
    "--relative-to", default=".", metavar="DIR", help="Where the relative paths and commands of a wav.scp start."
)
