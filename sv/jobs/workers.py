"""Forked workers for per-utterance work, which spends too long in Python for threads to help.

They are not a library's pool because those pass everything through pipes. On two cores, ProcessPoolExecutor makes
extract-feats take 1.4 times as long, and add-noise 1.8. These workers also end by themselves when their parent is
killed.
"""

import mmap
import os
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from sv.errors import SvError
from sv.io.inputs import widen_pipe
from sv.parallel import ordered_map

In = TypeVar("In")
Out = TypeVar("Out")

_IN_FLIGHT = 4  # jobs of one worker
_SLOT_BYTES = 1 << 22


class _Channel:
    """A channel carries objects one way between two processes, of which at most _IN_FLIGHT may be unread.

    They go through shared memory. A pipe says when one is there, and itself carries any that is too large.
    """

    def __init__(self) -> None:
        reader, writer = os.pipe()
        widen_pipe(writer)
        self.reader = open(reader, "rb")  # noqa: SIM115
        self.writer = open(writer, "wb")  # noqa: SIM115
        self._slots = cycle([mmap.mmap(-1, _SLOT_BYTES) for _ in range(_IN_FLIGHT)])

    def send(self, value: object) -> None:
        slot = next(self._slots)
        slot.seek(0)
        try:
            pickle.dump(value, slot, pickle.HIGHEST_PROTOCOL)
            overflow = []
        except ValueError:  # the slot is full
            overflow = [value]
        pickle.dump(overflow, self.writer, pickle.HIGHEST_PROTOCOL)
        self.writer.flush()

    def receive(self) -> Any:
        slot = next(self._slots)
        overflow = pickle.load(self.reader)
        return overflow[0] if overflow else pickle.loads(slot)


def _drain(jobs: _Channel, waiting: "SimpleQueue[object]") -> None:
    """Queue each job as it arrives, and end the process when the parent closes the channel or dies."""
    try:
        while True:
            waiting.put(jobs.receive())
    finally:
        os._exit(0)


class _Worker:
    """A worker is a forked process that applies `function` to each job. `others` are those forked before it."""

    def __init__(self, function: Callable[[Any], object], others: list["_Worker"]) -> None:
        self._jobs = _Channel()
        self._results = _Channel()
        self._pid = os.fork()
        if self._pid:
            self._jobs.reader.close()
            self._results.writer.close()
            return
        try:
            for worker in (self, *others):
                worker._jobs.writer.close()
                worker._results.reader.close()
            # Jobs are always drained, so the parent can queue ahead without either side blocking the other.
            waiting: SimpleQueue[object] = SimpleQueue()
            Thread(target=_drain, args=(self._jobs, waiting), daemon=True).start()
            while True:
                job = waiting.get()
                try:
                    outcome = function(job)
                except Exception as error:
                    outcome = error
                self._results.send(outcome)
        finally:
            os._exit(0)  # the parent alone finishes or abandons the outputs

    def start(self, job: object) -> None:
        with suppress(BrokenPipeError):  # result reports it
            self._jobs.send(job)

    def result(self) -> Any:
        try:
            outcome = self._results.receive()
        except (EOFError, pickle.UnpicklingError):
            raise SvError("a worker process was killed, perhaps for lack of memory") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._results.reader.close()
        with suppress(BrokenPipeError):
            self._jobs.writer.close()


def spread_map(function: Callable[[In], Out], items: Iterable[In], count: int, *, may_fork: bool) -> Iterator[Out]:
    """Yield what `map` would, on `count` cores: in forked processes if that is allowed, and otherwise in threads."""
    return forked_map(function, items, count) if may_fork and count > 1 else ordered_map(function, items, count)


def forked_map(function: Callable[[In], Out], items: Iterable[In], count: int) -> Iterator[Out]:
    """Yield what `map` would, on up to `count` processes. What the function changes stays in its process."""
    workers: list[_Worker] = []
    busy: deque[_Worker] = deque()
    try:
        for number, item in enumerate(items):
            if number < count:
                workers.append(_Worker(function, workers))
            workers[number % count].start(item)
            busy.append(workers[number % count])
            if len(busy) == _IN_FLIGHT * count:
                yield busy.popleft().result()
        yield from (worker.result() for worker in busy)
    finally:
        for worker in workers:
            worker.stop()
