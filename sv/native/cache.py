"""The folder of compiled kernels and optimised networks.

An entry is executed, so only one that no other user can have written is trusted. The cache is optional: an entry that
is damaged, untrusted or cannot be written only costs making it again.
"""

import os
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

_SEAL_BYTES = 4


def _is_private(status: os.stat_result) -> bool:
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _private_folders(*, create: bool) -> Iterator[int]:
    """Yield an open descriptor of each folder that can be trusted, so that none is swapped after its check."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    own = os.environ.get("SV_CACHE_DIR") or f"{home}/sv"
    # Cluster nodes often have a read-only home. Anyone may have put a link in the temporary folder.
    spare = f"{os.environ.get('TMPDIR') or '/tmp'}/sv-{os.geteuid()}"
    for path, flags in ((own, 0), (spare, os.O_NOFOLLOW)):
        try:
            if create:
                os.makedirs(path, 0o700, exist_ok=True)
            folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | flags)
        except OSError:
            continue
        try:
            if _is_private(os.fstat(folder)):
                yield folder
        finally:
            os.close(folder)


def _seal(name: str, entry: bytes | memoryview) -> bytes:
    """Return a checksum against damage. Ownership, not this, keeps other users out."""
    return zlib.crc32(entry, zlib.crc32(name.encode())).to_bytes(_SEAL_BYTES, "little")


def _read(folder: int, name: str) -> memoryview | None:
    def opener(path: str, flags: int) -> int:
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)  # a FIFO would block

    with suppress(OSError), open(name, "rb", opener=opener) as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and _is_private(status):
            seal = file.read(_SEAL_BYTES)
            entry = np.fromfile(file, np.uint8).data  # NumPy asks for huge pages, which fill faster
            if seal == _seal(name, entry):
                return entry
    return None


def _write(folder: int, name: str, entry: bytes) -> bool:
    temporary = f".{os.urandom(8).hex()}.tmp"
    try:
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, 0o600, dir_fd=folder)) as file:
            file.write(_seal(name, entry) + entry)
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        with suppress(OSError):
            os.unlink(temporary, dir_fd=folder)
        return False
    return True


def fetch(name: str) -> memoryview | None:
    """Return an entry, if a whole and trusted one is there."""
    return next(filter(None, (_read(folder, name) for folder in _private_folders(create=False))), None)


def store(name: str, entry: bytes) -> None:
    """Write an entry atomically to the first folder that takes it, if any does."""
    any(_write(folder, name, entry) for folder in _private_folders(create=True))


def fetch_or_make(name: str, make: Callable[[], bytes]) -> bytes | memoryview:
    """Return an entry, which `make` provides if it is not there. It is then stored, unless it is empty."""
    if entry := fetch(name):
        return entry
    if made := make():
        store(name, made)
    return made
