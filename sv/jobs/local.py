"""Jobs on this machine."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

from sv.jobs.array import JobArray, failure

_GRACE_SECONDS = 30


def count_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


async def run_process(*words: str, **options: Any) -> int:
    """Run a program and return its status. Cancelling this stops the program and all that it started."""
    child = await asyncio.create_subprocess_exec(
        *words, stdin=asyncio.subprocess.DEVNULL, start_new_session=True, **options
    )
    try:
        return await child.wait()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError, asyncio.TimeoutError):
            os.killpg(child.pid, signal.SIGTERM)
            await asyncio.wait_for(child.wait(), _GRACE_SECONDS)
            for _ in range(40):  # its children may still be removing their temporary files
                os.killpg(child.pid, 0)
                await asyncio.sleep(0.05)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        raise


async def clean_up(work: Iterable[Awaitable[Any]]) -> None:
    """Wait for all the work to end, even if this is cancelled meanwhile, as when another step fails too."""
    everything = asyncio.gather(*work, return_exceptions=True)
    try:
        await asyncio.shield(everything)
    finally:
        await everything


async def all_of(work: Iterable[Awaitable[Any]]) -> None:
    """Run side by side; the first failure cancels the rest, and waits until they have stopped."""
    tasks = list(map(asyncio.ensure_future, work))
    try:
        if tasks:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
            for task in sorted(done, key=lambda task: task.cancelled()):
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await clean_up(tasks)


async def run_array(array: JobArray, slots: asyncio.Semaphore, **options: Any) -> None:
    """Run each job as soon as it gets one of the `slots`. `options` are those of subprocess.Popen."""

    async def run_job(number: int) -> None:
        async with slots:
            if await run_process("bash", "-c", array.script(str(number)), **options):
                raise failure(array.log_of(number))

    array.prepare()
    await all_of(map(run_job, array.numbers))


def run_until_signal(work: Coroutine[Any, Any, None]) -> None:
    """Run to the end, or until a signal, which cancels the work and then exits as that signal would."""
    received: list[int] = []

    async def main() -> None:
        task = asyncio.ensure_future(work)

        def stop(number: int) -> None:
            if not received:
                task.cancel()
            received.append(number)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())
    if received:
        raise SystemExit(128 + received[0])
