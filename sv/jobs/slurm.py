"""Jobs as Slurm arrays. Slurm does all the scheduling."""

import asyncio
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sv import limits
from sv.errors import SvError
from sv.jobs.array import JobArray, failed_logs, failure, log_status
from sv.jobs.local import all_of, clean_up
from sv.jobs.shared_disk import await_files
from sv.jobs.slurm_queue import Queue, call, pause_after

LEDGER_VARIABLE = "SV_SLURM_LEDGER"  # a folder with a file for each job that may be in the queue, naming its clusters
_CLUSTERS_OPTION = re.compile(r"(?:^| )(?:--clu\w*[= ]|-M ?)(\S+)")
# sbatch names the limit first, as in AssocMaxSubmitJobLimit; old releases give only the last phrase.
_NO_ROOM = re.compile(r"(Max|Grp)SubmitJob|^(?!.*(Assoc|QOS)[A-Z]).*job submit limit")
_SHARED_LIMIT = re.compile(r"GrpSubmitJobs|PerAccount")  # other people's jobs count toward these
_STOPPED_LOG_SECONDS = 2.0


def _clusters(options: list[str]) -> str:
    """Return the clusters that sbatch will choose among, or nothing for this one."""
    inherited = os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS", "")
    clusters = [inherited, *_CLUSTERS_OPTION.findall(" ".join(options))][-1]
    if clusters.lower() == "all":
        raise SvError("a job on any of all clusters could not be cancelled; name them, as in --clusters=one,two")
    return clusters


async def cancel_leftovers(ledger: Path, say: Callable[[str], None]) -> None:
    """Stop the jobs of a run that was killed, or could not cancel them, before they can overwrite anything."""
    queues: dict[str, Queue] = {}

    async def cancel(entry: Path) -> None:
        clusters = entry.read_text()
        await queues.setdefault(clusters, Queue(clusters, say)).cancel(entry.name)
        entry.unlink()

    await all_of(map(cancel, ledger.glob("sv-*")))


@dataclass
class _Piece:
    """A piece is the part of an array that is one Slurm job. Its name finds it, even if sbatch gave no answer."""

    array: JobArray
    numbers: range
    name: str = field(default_factory=lambda: f"sv-{os.urandom(6).hex()}")

    @property
    def logs(self) -> list[str]:
        return list(map(self.array.log_of, self.numbers))

    @property
    def messages(self) -> Path:
        """Return where Slurm's own messages go, such as that of a time limit."""
        return Path(self.array.log_of(self.numbers[0])).absolute().with_name(f"{self.name}.out")

    def read_messages(self) -> str:
        return self.messages.read_text(errors="replace") if self.messages.exists() else ""


class Slurm:
    """This runs any number of arrays side by side. `options` are sbatch's, and `most_running` is for each array."""

    def __init__(
        self, options: list[str], most_running: int | None, ledger: Path | None, say: Callable[[str], None]
    ) -> None:
        self._options = options
        self._most_running = most_running
        self._ledger = ledger
        self._say = say
        self._queue = Queue(_clusters(options), say)
        self._submitting = asyncio.Lock()  # so that only one array asks a full queue for room
        self._array_limit: int | None = None
        self._tasks_that_fit = limits.JOBS
        self._has_waited = False

    async def run_array(self, array: JobArray) -> None:
        """Submit in pieces that the site's limits allow, and wait. A failure or an interrupt cancels the rest."""
        array.prepare()
        async with self._submitting:
            if self._array_limit is None:
                self._array_limit = await self._queue.array_limit()
        left = array.numbers
        queued: list[_Piece] = []
        try:
            while left or queued:
                room = max(self._array_limit, 1) - sum(len(piece.numbers) for piece in queued)
                if left and room and not (queued and self._most_running):
                    async with self._submitting:
                        queued.append(_Piece(array, left[: min(room, 2 * self._tasks_that_fit)]))
                        await self._submit(queued[-1])
                    left = left[len(queued[-1].numbers) :]
                else:
                    states = await self._queue.ended(queued[0].name)
                    self._forget(queued[0])
                    await _check_logs(queued.pop(0), states)
        finally:
            await clean_up(map(self._cancel, queued))

    async def _submit(self, piece: _Piece) -> None:
        """Queue the piece, or as much of its beginning as there is room for, waiting for room if need be."""
        if self._ledger:
            (self._ledger / piece.name).write_text(self._queue.clusters)
        start = time.monotonic()
        was_empty = False
        while True:
            try:
                await self._sbatch(piece)
                self._tasks_that_fit = max(len(piece.numbers), self._tasks_that_fit)
                return
            except SvError as refusal:
                if not _NO_ROOM.search(str(refusal)):
                    raise
                self._tasks_that_fit = len(piece.numbers) // 2 or 1
                if len(piece.numbers) > 1:
                    piece.numbers = piece.numbers[: self._tasks_that_fit]
                    continue
                # Twice, since the last job may have ended just after the refusal.
                is_empty = not _SHARED_LIMIT.search(str(refusal)) and await self._queue.is_empty()
                if is_empty and was_empty:
                    raise
                was_empty = is_empty
            if not self._has_waited:
                self._say("the site's limit on submitted jobs is reached; waiting for room")
            self._has_waited = True
            await asyncio.sleep(pause_after(time.monotonic() - start))

    async def _sbatch(self, piece: _Piece) -> None:
        # A backslash in the name would turn Slurm's patterns off.
        output = "/dev/null" if "\\" in str(piece.messages) else str(piece.messages).replace("%", "%%")
        words = ["--export=ALL", "--ntasks=1", *self._options]
        words += [f"--job-name={piece.name}", f"--output={output}", "--open-mode=append"]
        number = str(piece.numbers[0])
        if self._array_limit:
            throttle = f"%{self._most_running}" if self._most_running else ""
            words.append(f"--array=0-{len(piece.numbers) - 1}{throttle}")
            number = f"$((SLURM_ARRAY_TASK_ID + {number}))"
        is_repeat = False

        async def request() -> None:
            nonlocal is_repeat
            # A submission that timed out may have been accepted all the same.
            if not (is_repeat and await self._queue.states([piece.name])):
                is_repeat = True
                await call("sbatch", *words, script=piece.array.script(number))

        await self._queue.patiently(request)

    def _forget(self, piece: _Piece) -> None:
        if self._ledger:
            (self._ledger / piece.name).unlink(missing_ok=True)

    async def _cancel(self, piece: _Piece) -> None:
        """Stop a piece. One that cannot be stopped stays in the ledger, for the next run to stop before all else."""
        try:
            await self._queue.cancel(piece.name)
        except SvError as error:
            return self._say(str(error))
        self._forget(piece)
        piece.messages.unlink(missing_ok=True)


async def _check_logs(piece: _Piece, states: set[str]) -> None:
    """Raise a failure unless every log ends in success, which takes in jobs that were killed or never ran."""
    if states <= {"COMPLETED"}:
        await await_files(piece.logs, lambda log: log_status(log) is not None)
    else:  # it has failed for sure, and the logs only say why
        was_stopped = "FAILED" not in states or piece.read_messages()
        await await_files(piece.logs, os.path.exists, _STOPPED_LOG_SECONDS if was_stopped else None)
    said = piece.read_messages()
    piece.messages.unlink(missing_ok=True)
    failed = failed_logs(piece.logs)
    if failed and log_status(failed[0]) is None:
        ending = " or ".join(sorted(states - {"COMPLETED"}))
        note = f"Slurm says that the job ended as {ending}" if ending else "It was killed, or this log is not shared"
        with open(failed[0], "a") as log:
            log.write(f"{said}# {note}.\n")
    if failed:
        raise failure(failed[0], len(failed))
