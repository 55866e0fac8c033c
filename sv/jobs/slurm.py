"""Jobs as Slurm arrays. Slurm does all the scheduling."""

import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from sv.errors import SvError
from sv.jobs.array import JobArray, failure

LEDGER_VARIABLE = "SV_SLURM_LEDGER"  # a folder that holds the name of each array while it is in the queue
_LONGEST_POLL, _OUTAGE_SECONDS, _SHARED_DISK_SECONDS = 10.0, 600, 5


def _call(*words: str, script: str = "") -> str:
    try:
        done = subprocess.run(
            words, input=script, capture_output=True, text=True, errors="surrogateescape", start_new_session=True
        )
    except FileNotFoundError:
        raise SvError(f"{words[0]} is not on PATH; is this a Slurm submit host?") from None
    if done.returncode:
        raise SvError(f"{words[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout


def _array_limit() -> int:
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", _call("scontrol", "show", "config"))
    return min(map(int, limits), default=1001)


def _wait(name: str) -> None:
    """sbatch --wait backs off to half a minute, and cannot wait for a job that another process submitted."""
    start = answered = time.monotonic()
    while True:
        try:
            if not _call(
                "squeue", "--noheader", "--all", "--format=%i", f"--user={os.getuid()}", f"--name={name}"
            ).strip():
                return
            answered = time.monotonic()
        except SvError:
            if time.monotonic() - answered > _OUTAGE_SECONDS:
                raise
        time.sleep(min(0.2 + (time.monotonic() - start) / 10, _LONGEST_POLL))


def _cancel(name: str) -> None:
    _call("scancel", f"--user={os.getuid()}", f"--name={name}")


def cancel_leftovers(ledger: Path) -> None:
    """Stop the arrays of a run that was killed, before they can overwrite anything."""
    for entry in ledger.glob("sv-*"):
        _cancel(entry.name)
        _wait(entry.name)
        entry.unlink()


def _run_piece(array: JobArray, numbers: range, as_array: bool, options: list[str], most_running: int | None) -> None:
    name = f"sv-{os.urandom(6).hex()}"
    entry = Path(os.environ[LEDGER_VARIABLE], name) if LEDGER_VARIABLE in os.environ else None
    # Slurm's own messages, such as a time limit, go here. A backslash in the name would turn its patterns off.
    messages = Path(array.log_of(numbers[0])).absolute().with_name(f"{name}.out")
    output = "/dev/null" if "\\" in str(messages) else str(messages).replace("%", "%%")
    words = [
        "sbatch",
        "--export=ALL",
        "--ntasks=1",
        *options,
        f"--job-name={name}",
        f"--output={output}",
        "--open-mode=append",
    ]
    if as_array:
        words.append(f"--array=0-{len(numbers) - 1}" + (f"%{most_running}" if most_running else ""))
    if entry:
        entry.touch()
    try:
        _call(*words, script=array.script(f"$((SLURM_ARRAY_TASK_ID + {numbers[0]}))" if as_array else str(numbers[0])))
        _wait(name)
    except BaseException:
        with suppress(SvError):
            _cancel(name)
            _wait(name)
        raise
    finally:
        if entry:
            entry.unlink()
    said = messages.read_text(errors="replace") if messages.exists() else ""
    messages.unlink(missing_ok=True)
    failed = _failed_after_delay(array, numbers, patient=not said)
    if failed:
        with open(array.log_of(failed[0]), "a") as log:
            log.write(said or "# The job failed, or was cancelled or killed.\n")
        raise failure(array.log_of(failed[0]), len(failed))


def _failed_after_delay(array: JobArray, numbers: range, patient: bool) -> list[int]:
    """A network file system can show a node's files late; listing their folder refreshes its cache."""
    deadline = time.monotonic() + _SHARED_DISK_SECONDS * patient
    while (failed := array.failed(numbers)) and time.monotonic() < deadline:
        os.listdir(os.path.dirname(array.log_of(failed[0])) or ".")
        time.sleep(0.5)
    return failed


def run_array(array: JobArray, options: list[str], most_running: int | None = None) -> None:
    """Submit in pieces of the site's largest array, one after another, and wait. `options` are sbatch's."""
    array.prepare()
    limit = _array_limit()
    for start in range(0, len(array.numbers), max(limit, 1)):
        _run_piece(array, array.numbers[start : start + max(limit, 1)], limit > 0, options, most_running)
