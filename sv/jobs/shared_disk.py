"""Waiting for files that another machine wrote.

An NFS client remembers that a name was missing for as long as it caches the folder's attributes: up to 60 s by default
(acdirmax in nfs(5)). Opening the folder makes it ask the server again.
"""

import asyncio
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import PurePath

LAG_SECONDS = 90.0


def _refresh(paths: Iterable[str]) -> None:
    folders = {folder for path in paths for folder in PurePath(path).parents}
    for folder in sorted(folders):  # parents first
        with suppress(OSError), os.scandir(folder) as entries:
            next(entries, None)


async def await_files(paths: Iterable[str], is_ready: Callable[[str], bool], seconds: float | None = None) -> list[str]:
    """Wait until each path is ready, for LAG_SECONDS unless told, and return those that still are not."""
    start = time.monotonic()
    late = list(paths)
    while late := [path for path in late if not is_ready(path)]:
        waited = time.monotonic() - start
        if waited > (LAG_SECONDS if seconds is None else seconds):
            break
        _refresh(late)
        await asyncio.sleep(min(0.05 + waited / 4, 2))
    return late
