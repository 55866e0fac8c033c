"""A recipe's work folder, which is the current one: its lock, and removing what its tasks wrote."""

import fcntl
import glob
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from sv.errors import SvError
from sv.jobs.journal import STATE, Journal

LEDGER = STATE / "slurm"


def lock_work_folder(written: Iterable[str], say: Callable[[str], None]) -> int:
    """Claim the folder for writing these names, and return the descriptor that holds its lock.

    The kernel drops the lock when the last process that has the descriptor ends, however it ends.
    """
    if taken := [name for name in sorted(written) if os.path.lexists(name) and not STATE.exists()]:
        raise SvError(f"{os.getcwd()}: already holds {taken[0]}, which no recipe made; choose another --work")
    LEDGER.mkdir(parents=True, exist_ok=True)
    lock = os.open(STATE / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say(f"another run is using {os.getcwd()}; waiting for it to end")
        fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def discard(journal: Journal, outputs: list[str]) -> None:
    """Delete what the task with these outputs wrote, and forget it. Files that others put in an output folder stay."""
    stamp = journal.stamp(outputs[0]) or {}
    for path in map(Path, [*outputs, *stamp.get("outputs", ())]):
        if not path.is_dir():
            path.unlink(missing_ok=True)
    for output in map(Path, outputs):
        for leftover in [*output.parent.glob(f".{glob.escape(output.name)}.*.sv-tmp"), *output.rglob(".*.sv-tmp")]:
            leftover.unlink(missing_ok=True)
        for folder, _, _ in os.walk(output, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)
    if stamp:
        journal.set_stamp(outputs[0], {})


def remove_whole(outputs: Iterable[str]) -> None:
    """Delete these scratch files and folders, with whatever they hold."""
    for path in map(Path, outputs):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def withdraw(work: str, outputs: Iterable[str], say: Callable[[str], None]) -> None:
    """Remove what earlier runs in `work` made for these outputs."""
    if not os.path.isdir(Path(work, STATE)):
        return
    os.chdir(work)
    lock = lock_work_folder((), say)
    journal = Journal(os.getcwd())
    journal.compact()
    for output in filter(journal.stamp, outputs):
        discard(journal, [output])
    os.close(lock)
