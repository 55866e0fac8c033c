"""What every stage shares: its common options, its outputs, its loop over entries and its closing line."""

import functools
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import click

from sv.cli.parsing import Decorator, KaldiCommand, command_name, example_text
from sv.errors import SvError
from sv.io.objects import Value
from sv.io.outputs import Outputs
from sv.io.tables import Entry, TableWriter

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_ENTRIES, _BATCH_BYTES = 32, 1 << 21


class Run:
    """One execution of a stage. `counts` become its summary line."""

    def __init__(self, name: str, outputs: Outputs, threads: int) -> None:
        self.name, self.outputs, self.threads = name, outputs, threads
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self.status = 0

    def table(self, specifier: str) -> TableWriter:
        return TableWriter(self.outputs, specifier)

    def progress(self, items: Iterable[Item], total: int | None = None) -> Iterable[Item]:
        if not sys.stderr.isatty():
            return items
        from tqdm import tqdm

        return tqdm(items, self.name, total, leave=False, delay=0.5)

    def map(
        self, function: Callable[..., Result], entries: Iterable[Entry], *lookups: Any, noun: str = "utterances"
    ) -> Iterator[tuple[str, Result]]:
        """Each key with function(key, value, *its value in each lookup), in order. A lookup may be None.

        The function may run in another process, so only its result counts.
        """

        def work(job: tuple[Entry, list[Value | None]]) -> tuple[str, Result]:
            entry, found = job
            try:
                return entry.key, function(entry.key, entry.load(), *found)
            except SvError as error:
                raise SvError(f"{entry.source + ', ' if entry.source else ''}key {entry.key}: {error}") from None

        jobs = ((entry, [lookup and lookup.take(entry.key) for lookup in lookups]) for entry in self.progress(entries))
        results = map(work, jobs) if self.threads == 1 else _in_parallel(work, jobs, self.threads)
        for result in results:
            self.counts[noun] += 1
            yield result
        for lookup in filter(None, lookups):
            lookup.finish()


def _batches(jobs: Iterator[tuple[Entry, Any]]) -> Iterator[list[tuple[Entry, Any]]]:
    batch, size = [], 0
    for job in jobs:
        batch.append(job)
        size += job[0].size()
        if len(batch) == _BATCH_ENTRIES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _in_parallel(work: Callable[[Any], Result], jobs: Iterator[tuple[Entry, Any]], count: int) -> Iterator[Result]:
    from sv.cli.workers import forked_map

    # The first runs here, so that the workers inherit loaded kernels and tables.
    yield from map(work, islice(jobs, 1))
    for batch in forked_map(lambda batch: list(map(work, batch)), _batches(jobs), count):
        yield from batch


def stage(*examples: str) -> Decorator:
    """Make a command of a function that takes a Run first. The module's name is the stage's."""

    def decorate(function: Callable[..., None]) -> click.Command:
        name = command_name(function)

        @functools.wraps(function)
        def execute(num_threads: int, **values: Any) -> int:
            start = time.perf_counter()
            try:
                with Outputs() as outputs:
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
