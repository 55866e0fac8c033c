"""The loop over a table's entries, on one core or several."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from sv.errors import SvError
from sv.io.objects import Value
from sv.io.tables import Entry
from sv.parallel import ordered_map

Item = TypeVar("Item")
Result = TypeVar("Result")

_GROUP_ENTRIES = 32
_GROUP_BYTES = 1 << 21


class Batch:
    """A batch works on tables with `threads` cores. It keeps `counts` of what was done or left out, and `notes`."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.may_fork = True  # otherwise threads share the work
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []

    def progress(self, items: Iterable[Item], total: int | None = None) -> Iterable[Item]:
        """Pass the items through. A subclass may show how far they have come."""
        return items

    def map(
        self, function: Callable[..., Result], entries: Iterable[Entry], *lookups: Any, noun: str = "utterances"
    ) -> Iterator[tuple[str, Result]]:
        """Yield each key with function(key, value, *its value in each lookup), in order. A lookup may be None.

        The function may run in another process, so only its result counts.
        """

        def work(job: tuple[Entry, list[Value | None]]) -> tuple[str, Result]:
            entry, found = job
            try:
                return entry.key, function(entry.key, entry.load(), *found)
            except SvError as error:
                raise SvError(f"{entry.source + ', ' if entry.source else ''}key {entry.key}: {error}") from None

        jobs = ((entry, [lookup and lookup.take(entry.key) for lookup in lookups]) for entry in self.progress(entries))
        spread = _in_processes if self.may_fork and self.threads > 1 else ordered_map
        for result in spread(work, jobs, self.threads):
            self.counts[noun] += 1
            yield result
        for lookup in filter(None, lookups):
            lookup.finish()


def _groups(jobs: Iterator[tuple[Entry, Any]]) -> Iterator[list[tuple[Entry, Any]]]:
    """Join jobs into groups that are worth the cost of sending to a worker."""
    group = []
    size = 0
    for job in jobs:
        entry, _ = job
        group.append(job)
        size += entry.size()
        if len(group) == _GROUP_ENTRIES or size > _GROUP_BYTES:
            yield group
            group = []
            size = 0
    if group:
        yield group


def _in_processes(work: Callable[[Any], Result], jobs: Iterator[tuple[Entry, Any]], count: int) -> Iterator[Result]:
    from sv.jobs.workers import forked_map

    # The first runs here, so that the workers inherit loaded kernels and tables.
    yield from map(work, islice(jobs, 1))
    for group in forked_map(lambda group: list(map(work, group)), _groups(jobs), count):
        yield from group
