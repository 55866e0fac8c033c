"""Runs the steps of a plan that are out of date, side by side. The current folder is the work folder."""

import asyncio
import fcntl
import glob
import os
import shlex
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from sv.errors import SvError
from sv.jobs import local, slurm
from sv.jobs.array import JobArray, failure, log_tail
from sv.jobs.journal import Journal, toolkit_version
from sv.jobs.plan import SCRATCH, Plan, Step, Task

STATE = Path(".sv")
_QUEUED_STEPS = 32


def lock_work_folder(plan: Plan, say: Callable[[str], None]) -> int:
    """The kernel drops the lock when the last process that holds this descriptor ends, however it ends."""
    if taken := [name for name in sorted(plan.top_level) if os.path.lexists(name) and not STATE.exists()]:
        raise SvError(f"{os.getcwd()}: already holds {taken[0]}, which no recipe made; choose another --work")
    (STATE / "slurm").mkdir(parents=True, exist_ok=True)
    lock = os.open(STATE / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say(f"another run is using {os.getcwd()}; waiting for it to end")
        fcntl.flock(lock, fcntl.LOCK_EX)
    slurm.cancel_leftovers(STATE / "slurm")
    return lock


def _files(outputs: list[str]) -> dict[str, tuple[int, int]]:
    """The files that these outputs are or hold, each with something that changes when it is written."""
    paths = (path for output in map(Path, outputs) for path in (output, *output.rglob("*")) if path.is_file())
    return {str(path): (path.stat().st_ino, path.stat().st_ctime_ns) for path in paths}


def _consecutive(tasks: list[Task]) -> Iterator[list[Task]]:
    """Runs of consecutive numbers, since an array is a range."""
    for _, run in groupby(enumerate(tasks), lambda pair: pair[1].number - pair[0]):
        yield [task for _, task in run]


class Driver:
    """With no lock it is a dry run, which writes nothing. With no runner, jobs run here."""

    def __init__(
        self, plan: Plan, goals: list[str], base: str, runner: list[str], lock: int | None, say: Callable[[str], None]
    ) -> None:
        self._plan, self._runner, self._lock, self._say = plan, runner, lock, say
        self._goals = list(dict.fromkeys(filter(None, map(plan.producer, goals))))
        self._journal, self._version = Journal(STATE / "journal", base), toolkit_version()
        self._started: dict[tuple[str, Step], asyncio.Future[None]] = {}
        self._cleaned: dict[str, str] = {}
        self._pending: set[str] = set()
        self.ran = self.skipped = 0

    async def run(self, most_running: int | None) -> None:
        self._slots = asyncio.Semaphore(most_running or (_QUEUED_STEPS if self._runner else local.count_cores()))
        if self._lock is not None:
            self._journal.compact()
        try:
            await asyncio.gather(*(self._once(self._update, step) for step in self._goals))
        finally:
            for future in self._started.values():
                future.cancel()
            await asyncio.gather(*self._started.values(), return_exceptions=True)
        if self._lock is not None:
            self._journal.save()

    def _once(self, action: Callable[[Step], Coroutine[Any, Any, None]], step: Step) -> "asyncio.Future[None]":
        """Shielded, so that each piece of work is cancelled once, by run, and has time to stop its jobs."""
        if (action.__name__, step) not in self._started:
            self._started[action.__name__, step] = asyncio.ensure_future(action(step))
        return asyncio.shield(self._started[action.__name__, step])

    def _inputs(self, task: Task) -> dict[str, str | None]:
        return {path: self._cleaned.get(path) or self._journal.digest(path) for path in task.inputs}

    def _reason(self, task: Task) -> str | None:
        """Why the task must run, if it must."""
        stamp = self._journal.stamp(task.outputs[0])
        if not stamp:
            return "it has not finished before"
        if stamp["version"] != self._version:
            return "the toolkit changed"
        if stamp["command"] != task.command:
            return "its command changed"
        for path, digest in self._inputs(task).items():
            if digest != stamp["inputs"].get(path):
                return f"{path} changed"
            if not self._pending.isdisjoint(map(str, [path, *Path(path).parents])):
                return f"{path} may change"
        for path, recorded in stamp["outputs"].items():
            digest = self._journal.digest(path)
            if digest is None and path.startswith(f"{SCRATCH}/"):
                self._cleaned[path] = recorded
            elif digest != recorded:
                return f"{path} is {'missing' if digest is None else 'not as it was written'}"
        return None

    async def _update(self, step: Step) -> None:
        await asyncio.gather(*(self._once(self._update, need) for need in step.needs))
        reasons = await asyncio.to_thread(lambda: {task: why for task in step.tasks if (why := self._reason(task))})
        self.skipped += len(step.tasks) - len(reasons)
        if reasons:
            # Results that this step leads to must not outlive a run that fails.
            for goal in self._goals if self._lock is not None else ():
                for task in goal.tasks if step in goal.ancestry else ():
                    self._discard(task)
            await self._execute(step, reasons)
            if self._lock is None:
                self._pending.update(path for task in reasons for path in task.outputs)

    async def _restore(self, step: Step) -> None:
        cleaned = [task for task in step.tasks if any(path in self._cleaned for path in task.outputs)]
        self.skipped -= len(cleaned)
        await self._execute(step, dict.fromkeys(cleaned, "it was cleaned away and is needed"))

    async def _execute(self, step: Step, reasons: dict[Task, str]) -> None:
        sources = {self._plan.producer(path) for task in reasons for path in task.inputs if path in self._cleaned}
        await asyncio.gather(*(self._once(self._restore, source) for source in sources if source))
        self.ran += len(reasons)
        if self._lock is None:
            for task, reason in reasons.items():
                self._say(f"would make {task.outputs[0]}: {reason}")
            return
        inputs = await asyncio.to_thread(lambda: {task: self._inputs(task) for task in reasons})
        for task in reasons:
            self._prepare(step, task)
        for tasks in _consecutive(list(reasons)):
            before = _files([path for task in tasks for path in task.outputs])
            try:
                await self._submit(step, range(tasks[0].number, tasks[-1].number + 1))
            except BaseException:
                for task in tasks:
                    self._discard(task)
                raise
            for task in tasks:
                await asyncio.to_thread(self._record, step, task, inputs[task], before)
        self._say(
            f"made {next(iter(reasons)).outputs[0]}" + (f" and {len(reasons) - 1} more" if len(reasons) > 1 else "")
        )

    def _discard(self, task: Task) -> None:
        """Delete what the task wrote, and forget it. Files that others put in an output folder stay."""
        stamp = self._journal.stamp(task.outputs[0]) or {}
        for path in map(Path, [*task.outputs, *stamp.get("outputs", ())]):
            if not path.is_dir():
                path.unlink(missing_ok=True)
        for output in map(Path, task.outputs):
            for leftover in [*output.parent.glob(f".{glob.escape(output.name)}.*.sv-tmp"), *output.rglob(".*.sv-tmp")]:
                leftover.unlink(missing_ok=True)
            for folder, _, _ in os.walk(output, topdown=False):
                with suppress(OSError):
                    os.rmdir(folder)
        if stamp:
            self._journal.set_stamp(task.outputs[0], {})

    def _prepare(self, step: Step, task: Task) -> None:
        self._discard(task)
        for path in task.outputs:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        script = STATE / "jobs" / f"{step.name}.{task.number}.sh"
        script.parent.mkdir(exist_ok=True)
        # A script of its own keeps the command clear of the runner's quoting, and gives Kaldi's runners pipefail.
        lines = [
            "set -o pipefail",
            f"export PATH={shlex.quote(os.environ['PATH'])}",
            f"cd {shlex.quote(os.getcwd())} || exit",
        ]
        script.write_bytes(
            os.fsencode("\n".join([*lines, f"printf '# %s\\n' {shlex.quote(task.command)} >&2", task.command, ""]))
        )

    async def _submit(self, step: Step, numbers: range) -> None:
        words = [
            f"JOB={numbers[0]}:{numbers[-1]}",
            f"log/{step.name}.JOB.log",
            "bash",
            f"{STATE}/jobs/{step.name}.JOB.sh",
        ]
        array = JobArray.parse(words)
        # Jobs inherit the lock, so a new run waits for any that outlive a killed one.
        if not self._runner:
            return await local.run_array(array, self._slots, pass_fds=[self._lock])
        array.prepare()
        environment = os.environ | {slurm.LEDGER_VARIABLE: str((STATE / "slurm").absolute())}
        said = f"log/{step.name}.runner.log"
        async with self._slots:
            with open(said, "w") as log:
                status = await local.run_process(
                    *self._runner, *words, pass_fds=[self._lock], env=environment, stdout=log, stderr=log
                )
        if status:
            logs = [array.log_of(n) for n in numbers if os.path.exists(array.log_of(n))]
            bad = [log for log in logs if "status 0" not in (tail := log_tail(log)) and "(code 0)" not in tail]
            raise failure(bad[0] if bad else said, max(len(bad), 1))
        os.unlink(said)

    def _record(
        self, step: Step, task: Task, inputs: dict[str, str | None], before: dict[str, tuple[int, int]]
    ) -> None:
        outputs = {
            path: self._journal.digest(path) for path, mark in _files(task.outputs).items() if before.get(path) != mark
        }
        if not all(map(os.path.exists, task.outputs)):
            raise failure(f"log/{step.name}.{task.number}.log")
        for path in task.outputs:
            self._cleaned.pop(path, None)
        self._journal.set_stamp(
            task.outputs[0], {"version": self._version, "command": task.command, "inputs": inputs, "outputs": outputs}
        )
