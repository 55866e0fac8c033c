"""What every stage shares: its common options, its outputs and its closing line."""

import functools
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import click

from sv.cli.parsing import Decorator, KaldiCommand, command_name, example_text
from sv.io.inputs import note_input
from sv.io.outputs import Outputs
from sv.io.tables import TableWriter
from sv.jobs.batch import Batch, Item


class Run(Batch):
    """A run is one execution of a stage. Its `counts` and `notes` become the summary line."""

    def __init__(self, name: str, outputs: Outputs, threads: int) -> None:
        super().__init__(threads)
        self.name = name
        self.outputs = outputs
        self.status = 0

    def table(self, specifier: str) -> TableWriter:
        """Open a table as one of the stage's outputs."""
        return TableWriter(self.outputs, specifier)

    def progress(self, items: Iterable[Item], total: int | None = None) -> Iterable[Item]:
        """Pass the items through, with a progress bar if a terminal is watching."""
        if not sys.stderr.isatty():
            return items
        from tqdm import tqdm

        return tqdm(items, self.name, total, leave=False, delay=0.5)


def stage(*examples: str) -> Decorator:
    """Make a command of a function that takes a Run first. The module's name is the stage's."""

    def decorate(function: Callable[..., None]) -> click.Command:
        name = command_name(function)

        @functools.wraps(function)
        def execute(num_threads: int, **values: Any) -> int:
            start = time.perf_counter()
            try:
                with Outputs() as outputs:
                    for path in filter(os.path.isfile, click.get_current_context().meta.get("configs", ())):
                        note_input(os.stat(path))  # it was read before there were outputs to guard
                    run = Run(name, outputs, num_threads)
                    function(run, **values)
            except BrokenPipeError:
                return 128 + signal.SIGPIPE
            if summary := [f"{count} {noun}" for noun, count in run.counts.items() if count] + run.notes:
                print(f"sv {name}: {', '.join(summary)} ({time.perf_counter() - start:.2f} s)", file=sys.stderr)
            return run.status

        command = click.command(
            name, KaldiCommand, epilog=example_text(*examples), context_settings={"show_default": True}
        )(execute)
        command.params += [
            click.Option(
                ["--num-threads"],
                type=click.IntRange(1, 1024),
                default=1,
                help="Cores to use; the result is the same for any number.",
            ),
            click.Option(
                ["--config", "config_file"],
                metavar="FILE",
                expose_value=False,
                help="Options, one --name=value a line.",
            ),
        ]
        return command

    return decorate


seed_option = click.option(
    "--seed", type=click.IntRange(0, 1 << 53), default=0, help="Random draws depend on this, the stage and the key."
)
