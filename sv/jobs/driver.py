"""Running the steps of a plan that are out of date, side by side. The current folder is the work folder."""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable, Coroutine, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from sv.errors import SvError
from sv.jobs import local
from sv.jobs.array import failure
from sv.jobs.brief import BriefReaders
from sv.jobs.journal import Journal, toolkit_version
from sv.jobs.launch import Launcher, Runner, log_path
from sv.jobs.plan import SCRATCH, Plan, Step, Task
from sv.jobs.slurm import cancel_leftovers
from sv.jobs.work_folder import LEDGER, discard, remove_whole


def _files(outputs: list[str]) -> dict[str, tuple[int, int]]:
    """Return the files that these outputs are or hold, each with something that changes when it is written."""
    paths = (path for output in map(Path, outputs) for path in (output, *output.rglob("*")) if path.is_file())
    return {str(path): (path.stat().st_ino, path.stat().st_ctime_ns) for path in paths}


def _consecutive(tasks: list[Task]) -> Iterator[list[Task]]:
    """Yield runs of tasks with consecutive numbers, since an array is a range."""
    for _, run in groupby(enumerate(tasks), lambda pair: pair[1].number - pair[0]):
        yield [task for _, task in run]


class Driver:
    """A driver decides which tasks must run for the `goals`, has them run, and records them in the journal.

    `base` is the folder that the user started in. With no `lock` it is a dry run, which writes nothing.
    """

    def __init__(
        self, plan: Plan, goals: list[str], base: str, runner: Runner, lock: int | None, say: Callable[[str], None]
    ) -> None:
        self._plan = plan
        self._runner = runner
        self._lock = lock
        self._is_dry_run = lock is None
        self._say = say
        self._wanted = goals
        self._goals = plan.goals(goals)
        self._journal = Journal(base)
        self._version = toolkit_version()
        self._started: dict[tuple[str, Step], asyncio.Future[None]] = {}
        self._launcher: Launcher | None = None  # a dry run has none
        self._absent: dict[str, str] = {}  # the digests of outputs that are not on disk until they are needed
        self._readers = BriefReaders(plan.steps)
        self._pending: set[str] = set()  # the outputs that a dry run would have made
        self._withdrawn: set[Step] = set()  # the goals whose old results have been removed
        self.ran = 0
        self.skipped = 0

    async def run(self, most_running: int | None) -> None:
        """Bring the goals up to date, with at most that many local jobs or queued steps at once."""
        if self._lock is not None:
            self._launcher = Launcher(self._runner, self._lock, most_running)
            await cancel_leftovers(LEDGER, self._say)
            self._journal.compact()
        try:
            await asyncio.gather(*(self._once(self._update, step) for step in self._goals))
            await asyncio.gather(*(self._once(self._restore, step) for step in self._goals))
        finally:
            for future in self._started.values():
                future.cancel()
            await local.clean_up(self._started.values())
            for step in self._readers.brief_steps:
                self._remove(step)
        if not self._is_dry_run:
            self._journal.save()
            if missing := [goal for goal in self._wanted if not os.path.exists(goal)]:
                raise SvError(f"the goal {missing[0]} is not among the files that its step wrote")

    def _once(self, action: Callable[[Step], Coroutine[Any, Any, None]], step: Step) -> "asyncio.Future[None]":
        """Start an action on a step, unless it has been started, and return a future for its end.

        That is shielded, so that each piece of work is cancelled once, by run, and has time to stop its jobs.
        """
        if (action.__name__, step) not in self._started:
            self._started[action.__name__, step] = asyncio.ensure_future(action(step))
        return asyncio.shield(self._started[action.__name__, step])

    def _inputs(self, task: Task) -> dict[str, str | None]:
        return {path: self._absent.get(path) or self._journal.input_digest(path) for path in task.inputs}

    def _may_change(self, path: str) -> bool:
        """Tell whether a dry run has found that this path would be made again."""
        return not self._pending.isdisjoint(map(str, [path, *Path(path).parents]))

    def _reason(self, task: Task) -> str | None:
        """Return why the task must run, or None if it is up to date."""
        stamp = self._journal.stamp(task.outputs[0])
        if not stamp:
            return "it has not finished before"
        if stamp["version"] != self._version:
            return "the toolkit changed"
        if stamp["command"] != task.command:
            return "its command changed"
        if dropped := sorted(stamp["inputs"].keys() - set(task.inputs)):
            return f"it no longer reads {dropped[0]}"
        for path, digest in self._inputs(task).items():
            if digest != stamp["inputs"].get(path):
                return f"{path} changed"
            if self._may_change(path):
                return f"{path} may change"
        for path, recorded in stamp["outputs"].items():
            digest = self._journal.digest(path)
            if digest is None and path.startswith(f"{SCRATCH}/"):
                self._absent[path] = recorded
            elif digest != recorded:
                return f"{path} is {'missing' if digest is None else 'not as it was written'}"
        return None

    async def _update(self, step: Step) -> None:
        """Run those of a step's tasks that are out of date, once the steps before it are done."""
        await asyncio.gather(*(self._once(self._update, need) for need in step.needs + step.follows))
        try:
            if step.is_brief:
                return await asyncio.to_thread(self._promise, step)
            reasons = await asyncio.to_thread(lambda: {task: why for task in step.tasks if (why := self._reason(task))})
        except (SvError, OSError):
            self._withdraw_results(step)
            raise
        self.skipped += len(step.tasks) - len(reasons)
        if reasons:
            self._withdraw_results(step)
            await self._execute(step, reasons)
            if self._is_dry_run:
                self._pending.update(path for task in reasons for path in task.outputs)
        self._release_inputs(step)

    def _promise(self, step: Step) -> None:
        """Know a brief step's outputs by what they are made from, so that checking their readers need not make them."""
        for task in step.tasks:
            origin = json.dumps([self._version, task.command, self._inputs(task)])
            self._absent.update(dict.fromkeys(task.outputs, hashlib.sha256(origin.encode()).hexdigest()[:32]))
            if any(map(self._may_change, task.inputs)):
                self._pending.update(task.outputs)

    def _release_inputs(self, reader: Step) -> None:
        """Remove the brief outputs that only this step was still to read."""
        for step in self._readers.release(reader):
            self._remove(step)

    def _remove(self, step: Step) -> None:
        if not self._is_dry_run:
            self._started.pop((self._restore.__name__, step), None)  # a late reader has it made again
            remove_whole(path for task in step.tasks for path in task.outputs)

    def _withdraw_results(self, step: Step) -> None:
        """Remove, once, the old results that this step leads to. They must not outlive a run that fails."""
        for goal in self._goals:
            if not self._is_dry_run and goal not in self._withdrawn and step in goal.ancestry:
                self._withdrawn.add(goal)
                for task in goal.tasks:
                    discard(self._journal, task.outputs)

    async def _restore(self, step: Step) -> None:
        """Make again those of a step's outputs that are up to date but not on disk."""
        absent = [task for task in step.tasks if any(path in self._absent for path in task.outputs)]
        if not absent:
            return
        if not step.is_brief:
            self.skipped -= len(absent)
        reason = "it is needed" if step.is_brief else "it was cleaned away and is needed"
        self._readers.hold(step)
        await self._execute(step, dict.fromkeys(absent, reason))
        self._release_inputs(step)

    async def _execute(self, step: Step, reasons: dict[Task, str]) -> None:
        """Run these tasks of a step, after restoring their inputs."""
        sources = {self._plan.producer(path) for task in reasons for path in task.inputs if path in self._absent}
        await asyncio.gather(*(self._once(self._restore, source) for source in sources if source))
        self.ran += len(reasons)
        if self._is_dry_run:
            for task, reason in reasons.items():
                self._say(f"would make {task.outputs[0]}: {reason}")
            return
        assert self._launcher
        inputs = await asyncio.to_thread(lambda: {task: self._inputs(task) for task in reasons})
        for task in reasons:
            self._prepare(step, task)
        for tasks in _consecutive(list(reasons)):
            before = _files([path for task in tasks for path in task.outputs])
            try:
                await self._launcher.run(step, tasks)
            except BaseException:
                for task in tasks:
                    discard(self._journal, task.outputs)
                raise
            for task in tasks:
                await asyncio.to_thread(self._record, step, task, inputs[task], before)
        first, *others = reasons
        self._say(f"made {first.outputs[0]}" + (f" and {len(others)} more" if others else ""))

    def _prepare(self, step: Step, task: Task) -> None:
        """Remove a task's old outputs, and make their folders."""
        discard(self._journal, task.outputs)
        if step.is_brief:
            remove_whole(task.outputs)
        for path in task.outputs:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)

    def _record(
        self, step: Step, task: Task, inputs: dict[str, str | None], before: dict[str, tuple[int, int]]
    ) -> None:
        """Stamp a finished task with its inputs' digests, and those of the files that differ from `before`."""
        if not all(map(os.path.exists, task.outputs)):
            raise failure(log_path(step, task.number))
        if step.is_brief:
            return
        outputs = {
            path: self._journal.digest(path) for path, mark in _files(task.outputs).items() if before.get(path) != mark
        }
        for path in task.outputs:
            self._absent.pop(path, None)
        self._journal.set_stamp(
            task.outputs[0], {"version": self._version, "command": task.command, "inputs": inputs, "outputs": outputs}
        )
