"""Kaldi's extended input names: a path, `-`, `command |` or `path:offset`."""

import fcntl
import glob
import os
import re
import shlex
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import Any

import numpy as np

from sv import limits
from sv.errors import SvError, require_range

# Each open Outputs keeps a set here, to learn which files it must not replace.
watchers: list[set[tuple[int, int]]] = []
_PIECE = 1 << 24
_SPECIFIER = re.compile(r"^(--[\w-]+=|ark:|scp:)")


def note_input(status: os.stat_result) -> None:
    """Record that a file has been read, so that no open Outputs replaces it."""
    for seen in watchers:
        seen.add((status.st_dev, status.st_ino))


def start_command(command: str, **pipes: Any) -> Any:
    """Start a user's shell command, such that a failure anywhere in its pipeline is its status."""
    import subprocess

    return subprocess.Popen(["bash", "-o", "pipefail", "-c", command], **pipes)


def widen_pipe(descriptor: int) -> None:
    """Enlarge a pipe, so that its two ends wake less often. Only Linux has the setting."""
    with suppress(OSError, AttributeError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


def split_offset(name: str) -> tuple[str, int | None]:
    """Split Kaldi's `path:offset`. The offset is None where there is none, or where a file has that very name."""
    path, _, offset = name.rpartition(":")
    if path and offset.isascii() and offset.isdigit() and len(offset) < 19 and not os.path.exists(name):
        return path, int(offset)
    return name, None


def files_named(name: str, base: str = "") -> list[str]:
    """Return the files that an input name reads, as far as can be seen: for a command, those among its words."""
    if not name.endswith("|"):
        return [split_offset(os.path.join(base, name))[0]]
    with suppress(ValueError):
        words = shlex.shlex(name, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        literal = [_SPECIFIER.sub("", word) for word in words]
        patterns = [os.path.join(glob.escape(base), os.path.expanduser(os.path.expandvars(word))) for word in literal]
        paths = [os.path.join(base, word) for word in literal]
        paths += [path for pattern in patterns for path in sorted(glob.glob(pattern))]
        return list(filter(os.path.isfile, dict.fromkeys(paths)))
    return []


@contextmanager
def _read_command(name: str) -> Iterator[BufferedReader]:
    import subprocess

    for path in files_named(name):
        note_input(os.stat(path))
    with start_command(name[:-1], stdout=subprocess.PIPE) as child:
        widen_pipe(child.stdout.fileno())
        try:
            yield child.stdout
            while child.stdout.read(_PIECE):
                pass
        except SvError:
            # Output that stops short is better explained by its command's failure.
            child.stdout.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.5)
            if child.returncode in (None, 0, 141, -13):
                raise
        else:
            child.wait()
        finally:
            child.kill()
    if child.returncode:
        raise SvError(f"the command `{name[:-1].strip()}` failed with status {child.returncode}")


@contextmanager
def open_input(name: str) -> Iterator[BufferedReader]:
    """Open an extended input name. Errors do not repeat the name, so callers wrap this in blame."""
    if "\0" in name:
        raise SvError("the name holds a NUL byte")
    if name.rstrip().endswith("|"):
        with _read_command(name.rstrip()) as stream:
            yield stream
        return
    path, offset = split_offset(name)
    try:
        stream = open(0 if name == "-" else path, "rb", closefd=name != "-")  # noqa: SIM115
    except OSError as error:
        raise SvError(f"cannot be read: {error.strerror}") from None
    with stream:
        status = os.fstat(stream.fileno())
        note_input(status)
        if stat.S_ISFIFO(status.st_mode):
            widen_pipe(stream.fileno())
        if offset is not None:
            seek(stream, offset)
        yield stream


def file_head(path: str, count: int) -> bytes:
    """Return an ordinary file's first bytes. Anything else gives none, so that a pipe is never read."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(count)


def read_bytes(name: str) -> bytes:
    """Read a whole input. Errors do not repeat the name."""
    with open_input(name) as stream:
        data = read_up_to(stream, limits.OBJECT_BYTES + 1)
    if len(data) > limits.OBJECT_BYTES:
        raise SvError(f"is larger than the limit of {limits.OBJECT_BYTES} bytes")
    return data.tobytes()


def read_file_bytes(path: str) -> bytes:
    """Do as read_bytes does for an ordinary file, whatever its name looks like, and faster."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise SvError(f"cannot be read: {error.strerror}") from None
    try:
        status = os.fstat(descriptor)
        note_input(status)
        require_range("its size", status.st_size, 0, limits.OBJECT_BYTES, "bytes")
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def is_pipe(name: str) -> bool:
    """Tell whether an input's bytes arrive over time, and can be read only once."""
    if name == "-" or name.rstrip().endswith("|"):
        return True
    return os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)


def seek(stream: BufferedReader, offset: int) -> None:
    """Move to an offset, which must lie within the file."""
    if not stream.seekable() or offset >= os.fstat(stream.fileno()).st_size:
        raise SvError(f"offset {offset} is past the end of the file")
    stream.seek(offset)


def read_exactly(stream: BufferedReader, size: int, prefix: bytes = b"") -> np.ndarray:
    """Return `prefix` and `size` more bytes, as uint8. Memory follows the bytes that arrive, not the size claimed."""
    if not 0 <= size <= limits.OBJECT_BYTES:
        raise SvError(f"a header claims {size} bytes; the limit is {limits.OBJECT_BYTES}")
    if size <= _PIECE:
        data = np.empty(len(prefix) + size, np.uint8)
        data.data[: len(prefix)] = prefix
        got = stream.readinto(data.data[len(prefix) :])
    else:
        data = read_up_to(stream, size, prefix)
        got = len(data) - len(prefix)
    if got < size:
        raise SvError(f"the data is cut short: {got} of {size} bytes")
    return data


def read_up_to(stream: BufferedReader, size: int, prefix: bytes = b"") -> np.ndarray:
    """Return `prefix` and at most `size` more bytes, as uint8."""
    data = bytearray(prefix)
    end = len(prefix) + size
    while piece := stream.read(min(_PIECE, end - len(data))):
        data += piece
    return np.frombuffer(data, np.uint8)
