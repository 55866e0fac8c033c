"""Talking to Slurm's controller: its commands, their passing faults, and one poll for all the jobs of a process."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from sv.errors import SvError

Result = TypeVar("Result")

OUTAGE_SECONDS = 600.0
_CANCEL_OUTAGE_SECONDS = 20.0  # somebody has pressed Ctrl-C, and is waiting
_STOP_SECONDS = 120.0  # Slurm kills a cancelled job after KillWait, 30 s by default
_SHORTEST_POLL = 0.5
_LONGEST_POLL = 15.0
_SUBMISSION_SECONDS = 15.0
# These would hide our jobs from squeue and scancel, or change what sbatch does.
_USERS_SETTINGS = re.compile(r"SQUEUE_.*|SCANCEL_.*|SBATCH_(WAIT|ARRAY_INX|ERROR)")
_PASSING_FAULT = re.compile(
    r"timed out|unable to contact|zero bytes|communication \w+ failure|connection (refused|reset)|standby mode"
    r"|transport endpoint|missing socket|temporarily|try again",
    re.IGNORECASE,
)
_FINAL_STATES = {
    "COMPLETED",
    "FAILED",
    "CANCELLED",
    "TIMEOUT",
    "DEADLINE",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "BOOT_FAIL",
    "PREEMPTED",
}


class PassingFault(SvError):
    """The controller did not answer. The request may or may not have reached it."""


async def call(program: str, *words: str, script: str = "") -> str:
    """Run one of Slurm's commands, and return what it prints."""
    environment = {name: value for name, value in os.environ.items() if not _USERS_SETTINGS.fullmatch(name)}
    pipe = asyncio.subprocess.PIPE
    try:
        child = await asyncio.create_subprocess_exec(
            program, *words, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
    except FileNotFoundError:
        raise SvError(f"{program} is not on PATH; is this a Slurm submit host?") from None
    except BlockingIOError as error:  # a login node's limit on processes
        raise PassingFault(f"{program} cannot be started: {error.strerror}") from None
    exchange = asyncio.ensure_future(child.communicate(os.fsencode(script)))
    try:
        printed, complaint = map(os.fsdecode, await asyncio.shield(exchange))
    except asyncio.CancelledError:
        # A submission must arrive before the scancel that follows it.
        await asyncio.wait([exchange], timeout=_SUBMISSION_SECONDS if script else 0)
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
        raise
    if child.returncode:
        is_passing = program == "squeue" or _PASSING_FAULT.search(complaint)
        raise (PassingFault if is_passing else SvError)(f"{program} failed: {' '.join(complaint.split())}")
    return printed


def pause_after(seconds: float) -> float:
    """Return how long to wait before asking again, when nothing has changed for this long."""
    return min(_SHORTEST_POLL + seconds / 5, _LONGEST_POLL)


class Queue:
    """A queue shows the user's jobs by name, on the named clusters or else on this one. `say` reports a long wait."""

    def __init__(self, clusters: str, say: Callable[[str], None]) -> None:
        self.clusters = clusters
        self._say = say
        self._waiting: dict[str, asyncio.Future[set[str]]] = {}
        self._poller: asyncio.Future[None] | None = None
        self._last_change = time.monotonic()

    @property
    def _each_cluster(self) -> list[list[str]]:
        """Return the option that names each cluster, for the commands that take only one."""
        return [[f"--clusters={name}"] for name in self.clusters.split(",") if name] or [[]]

    async def patiently(self, request: Callable[[], Awaitable[Result]], seconds: float | None = None) -> Result:
        """Repeat a request through an outage of OUTAGE_SECONDS, unless told."""
        start = time.monotonic()
        is_first = True
        while True:
            try:
                return await request()
            except PassingFault as fault:
                waited = time.monotonic() - start
                if waited > (OUTAGE_SECONDS if seconds is None else seconds):
                    raise
                if is_first:
                    self._say(f"{fault}; trying again")
                is_first = False
                await asyncio.sleep(pause_after(waited))

    async def array_limit(self) -> int:
        """Return the most tasks that one array may have, which is 0 where arrays are turned off."""
        limits: list[int] = []
        for cluster in self._each_cluster:
            config = await self.patiently(partial(call, "scontrol", *cluster, "show", "config"))
            limits += map(int, re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config))
        return min(limits, default=1001)

    async def states(self, names: Iterable[str] = ()) -> dict[str, set[str]]:
        """Return the states of the tasks of these jobs, or of all the user's. Slurm soon forgets one that ends."""
        words = ["--noheader", "--all", "--states=all", "--format=%T %j", f"--user={os.getuid()}"]
        words += [f"--clusters={self.clusters}"] if self.clusters else []
        words += [f"--name={','.join(names)}"] if names else []
        states: dict[str, set[str]] = {}
        for state, name in re.findall(r"^([A-Z_]+) (.*)$", await call("squeue", *words), re.MULTILINE):
            states.setdefault(name, set()).add(state)
        return states

    async def is_empty(self) -> bool:
        """Tell whether the user has no job that waits or runs."""
        return all(states <= _FINAL_STATES for states in (await self.patiently(self.states)).values())

    async def ended(self, name: str) -> set[str]:
        """Wait until all of a job's tasks have ended, and return the states of those that Slurm still knows."""
        self._waiting[name] = asyncio.get_running_loop().create_future()
        self._last_change = time.monotonic()
        if not self._poller or self._poller.done():
            self._poller = asyncio.ensure_future(self._poll())
        try:
            return await self._waiting[name]
        finally:
            del self._waiting[name]

    async def _poll(self) -> None:
        while True:
            asked = time.monotonic()
            # In short naps, since a new job shortens the pause.
            while time.monotonic() < asked + pause_after(max(asked - self._last_change, 0)):
                await asyncio.sleep(_SHORTEST_POLL / 4)
            # Only these: a job that is submitted during the request may be missing from its answer.
            waiting = {name: future for name, future in self._waiting.items() if not future.done()}
            if not waiting:
                return
            try:
                found = await self.patiently(partial(self.states, list(waiting)))
            except Exception as error:  # whatever it is, those who wait must hear of it
                for future in waiting.values():
                    if not future.done():
                        future.set_exception(error)
                continue
            for name, future in waiting.items():
                if found.get(name, set()) <= _FINAL_STATES and not future.done():
                    future.set_result(found.get(name, set()))
                    self._last_change = time.monotonic()

    async def cancel(self, name: str) -> None:
        """Stop a job, and return once Slurm says that it has ended."""
        cause = f"it was still there after {_STOP_SECONDS:g} s"
        try:
            for cluster in self._each_cluster:
                request = partial(call, "scancel", *cluster, f"--user={os.getuid()}", f"--name={name}")
                await self.patiently(request, _CANCEL_OUTAGE_SECONDS)
            await asyncio.wait_for(self.ended(name), _STOP_SECONDS)
            return
        except asyncio.TimeoutError:
            pass
        except (SvError, OSError) as error:
            cause = str(error)
        raise SvError(f"the Slurm job {name} may still be running ({cause}); stop it with scancel --name={name}")
