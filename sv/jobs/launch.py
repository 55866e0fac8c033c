"""Starting the tasks of a recipe's step: on this machine, on Slurm, or through a runner such as Kaldi's run.pl."""

import asyncio
import os

from sv.jobs import local
from sv.jobs.array import JobArray, failed_logs, failure
from sv.jobs.plan import Step, Task
from sv.jobs.scripts import await_outputs, script_path, write_script
from sv.jobs.slurm import LEDGER_VARIABLE, Slurm
from sv.jobs.work_folder import LEDGER

Runner = Slurm | list[str] | None  # Slurm, the words of a program such as Kaldi's run.pl, or this machine

_QUEUED_STEPS = 32


def log_path(step: Step, number: int | str) -> str:
    """Return where the log of one of a step's tasks lies."""
    return f"log/{step.name}.{number}.log"


class Launcher:
    """A launcher runs tasks, with at most `most_running` local jobs or queued steps at once.

    Children inherit the work folder's `lock`, so that a new run waits for any that outlive a killed one.
    """

    def __init__(self, runner: Runner, lock: int, most_running: int | None) -> None:
        self._runner = runner
        self._lock = lock
        self._slots = asyncio.Semaphore(most_running or (_QUEUED_STEPS if runner else local.count_cores()))

    async def run(self, step: Step, tasks: list[Task]) -> None:
        """Run tasks with consecutive numbers, and wait until this machine sees what they wrote."""
        for task in tasks:
            write_script(step, task, with_receipt=bool(self._runner))
        numbers = f"JOB={tasks[0].number}:{tasks[-1].number}"
        words = [numbers, log_path(step, "JOB"), "bash", str(script_path(step, "JOB"))]
        array = JobArray.parse(words)
        if not self._runner:
            return await local.run_array(array, self._slots, pass_fds=[self._lock])
        async with self._slots:
            if isinstance(self._runner, Slurm):
                await self._runner.run_array(array)
            else:
                await self._run_program([*self._runner, *words], array, log_path(step, "runner"))
        await local.all_of(await_outputs(step, task) for task in tasks)

    async def _run_program(self, words: list[str], array: JobArray, own_log: str) -> None:
        array.prepare()
        environment = os.environ | {LEDGER_VARIABLE: str(LEDGER.absolute())}  # in case it calls run-slurm
        with open(own_log, "w") as log:
            status = await local.run_process(*words, pass_fds=[self._lock], env=environment, stdout=log, stderr=log)
        if status:
            failed = failed_logs(filter(os.path.exists, map(array.log_of, array.numbers))) or [own_log]
            raise failure(failed[0], len(failed))
        os.unlink(own_log)
