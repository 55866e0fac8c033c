"""Forked workers for per-utterance work, which spends too long in Python for threads to help.

Unlike multiprocessing's pools, these take a closure, and end by themselves when their parent is killed.
"""

import os
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from sv.errors import SvError
from sv.io.inputs import widen_pipe
from sv.parallel import ordered_map

In = TypeVar("In")
Out = TypeVar("Out")


def _pipe() -> tuple[Any, Any]:
    reader, writer = os.pipe()
    widen_pipe(writer)
    return open(reader, "rb"), open(writer, "wb")


def _send(stream: Any, value: object) -> None:
    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _receive(jobs: Any, waiting: "SimpleQueue[object]") -> None:
    try:
        while True:
            waiting.put(pickle.load(jobs))
    finally:
        os._exit(0)


class _Worker:
    def __init__(self, function: Callable[[Any], object], others: list["_Worker"]) -> None:
        (jobs, self._jobs), (self._results, results) = _pipe(), _pipe()
        self._pid = os.fork()
        if self._pid:
            jobs.close()
            results.close()
            return
        try:
            for worker in (self, *others):
                worker._jobs.close()
                worker._results.close()
            # Jobs are always drained, so the parent can queue ahead without either side blocking the other.
            waiting: SimpleQueue[object] = SimpleQueue()
            Thread(target=_receive, args=(jobs, waiting), daemon=True).start()
            while True:
                job = waiting.get()
                try:
                    outcome = function(job)
                except Exception as error:
                    outcome = error
                _send(results, outcome)
        finally:
            os._exit(0)  # the parent alone finishes or abandons the outputs

    def start(self, job: object) -> None:
        with suppress(BrokenPipeError):  # result reports it
            _send(self._jobs, job)

    def result(self) -> Any:
        try:
            outcome = pickle.load(self._results)
        except (EOFError, pickle.UnpicklingError):
            raise SvError("a worker process was killed, perhaps for lack of memory") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._results.close()
        with suppress(BrokenPipeError):
            self._jobs.close()


def spread_map(function: Callable[[In], Out], items: Iterable[In], count: int, *, may_fork: bool) -> Iterator[Out]:
    """Like map, on `count` cores: in forked processes if the function allows that, and otherwise in threads."""
    return forked_map(function, items, count) if may_fork and count > 1 else ordered_map(function, items, count)


def forked_map(function: Callable[[In], Out], items: Iterable[In], count: int) -> Iterator[Out]:
    """Like map, on up to `count` processes. What the function changes stays in its process."""
    workers: list[_Worker] = []
    busy: deque[_Worker] = deque()
    try:
        for number, item in enumerate(items):
            if number < count:
                workers.append(_Worker(function, workers))
            workers[number % count].start(item)
            busy.append(workers[number % count])
            if len(busy) > 3 * count:
                yield busy.popleft().result()
        yield from (worker.result() for worker in busy)
    finally:
        for worker in workers:
            worker.stop()
