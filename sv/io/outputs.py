"""A stage's outputs, which appear whole and together or not at all."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedWriter, FileIO
from types import TracebackType
from typing import Any

from sv.errors import SvError
from sv.io import inputs
from sv.io.folders import has_audio_suffix, holds_audio

# An archive has no terminator, so a stream that fails ends in an entry that no reader can accept.
_BROKEN_ENTRY = b"upstream-stage-failed \0B"


class _File(FileIO):
    """This file names itself when a write fails, as on a full disk."""

    label = ""
    started = False

    def write(self, data: Any) -> int:
        self.started = True
        try:
            return super().write(data)
        except BrokenPipeError:
            if self.label == "-":
                raise
            raise SvError(f"{self.label}: the reader stopped early") from None
        except OSError as error:
            raise SvError(f"{self.label}: cannot be written: {error.strerror}") from None


@dataclass
class _Output:
    file: _File
    stream: BufferedWriter
    is_archive: bool
    child: Any = None
    temporary: str = ""
    target: str = ""


def _is_special(path: str) -> bool:
    return path.startswith(("/dev/fd/", "/dev/std", "/proc/")) or (os.path.exists(path) and not os.path.isfile(path))


class Outputs:
    """Outputs are written under temporary names, and renamed in order when the `with` block ends without an error."""

    def __enter__(self) -> "Outputs":
        self._outputs: list[_Output] = []
        self._targets: set[str] = set()
        self._folders: list[str] = []
        self._removals: list[str] = []
        self._inputs: set[tuple[int, int]] = set()
        inputs.watchers.append(self._inputs)
        return self

    def folder(self, path: str) -> None:
        """Make a folder, which is removed again on failure."""
        path = os.path.abspath(path)
        if not os.path.isdir(path):
            self.folder(os.path.dirname(path))
            os.makedirs(path, exist_ok=True)
            self._folders.append(path)

    def remove(self, path: str) -> None:
        """On success, delete a file that would contradict the new ones."""
        self._removals.append(path)

    def open(self, name: str, *, is_archive: bool = False) -> BufferedWriter:
        """Open a path, `-` or `| command` for writing. Devices and FIFOs are written in place.

        With `is_archive`, a stream that is abandoned ends in an entry that no reader can accept.
        """
        child = None
        temporary = ""
        target = ""
        try:
            if name == "-":
                descriptor = os.dup(1)
            elif name.startswith("|"):
                reader, descriptor = os.pipe()
                child = inputs.start_command(name[1:], stdin=reader)
                os.close(reader)
            elif name.endswith("/"):
                raise SvError(f"{name}: names a folder, but this output is a file; export-audio fills a folder")
            elif _is_special(name):
                descriptor = os.open(name, os.O_WRONLY | os.O_APPEND)
            else:
                target = os.path.realpath(name)
                if target in self._targets:
                    raise SvError(f"{name}: is named as two outputs")
                self._targets.add(target)
                folder, base = os.path.split(target)
                temporary = f"{folder}/.{base[:100]}.{os.urandom(4).hex()}.sv-tmp"
                descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
                with suppress(OSError):
                    os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        except OSError as error:
            raise SvError(f"{name}: cannot be written: {error.strerror}") from None
        inputs.widen_pipe(descriptor)
        file = _File(descriptor, "wb")
        file.label = name
        self._outputs.append(_Output(file, BufferedWriter(file, 1 << 18), is_archive, child, temporary, target))
        return self._outputs[-1].stream

    def write(self, name: str, data: bytes | str) -> None:
        """Write one whole output."""
        with self.open(name) as stream:
            stream.write(data.encode(errors="surrogateescape") if isinstance(data, str) else data)

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        inputs.watchers.pop()
        if error is not None:
            return self._abandon()
        try:
            self._commit()
        except BaseException:
            self._abandon()
            raise

    def _commit(self) -> None:
        for output in self._outputs:
            output.stream.close()
            if output.child and output.child.wait():
                raise SvError(
                    f"the command `{output.file.label[1:].strip()}` failed with status {output.child.returncode}"
                )
        files = [output for output in self._outputs if output.target]
        for path in [output.target for output in files] + self._removals:
            with suppress(FileNotFoundError):
                status = os.stat(path)
                if (status.st_dev, status.st_ino) in self._inputs:
                    raise SvError(f"{path}: is both an input and an output; write to another name")
        for output in files:
            if has_audio_suffix(output.target) and holds_audio(output.target) and not holds_audio(output.temporary):
                raise SvError(f"{output.file.label}: is a recording, and this output would replace it")
        # An old index must not outlive the archive that it points into.
        for path in [output.target for output in files[1:]] + self._removals:
            with suppress(FileNotFoundError):
                os.unlink(path)
        for output in files:
            os.replace(output.temporary, output.target)

    def _abandon(self) -> None:
        for output in self._outputs:
            with suppress(OSError, SvError, ValueError):
                if output.is_archive and not output.temporary and output.file.started:
                    output.stream.write(_BROKEN_ENTRY)
                    output.stream.flush()
            with suppress(OSError):
                output.file.close()
            if output.temporary:
                with suppress(OSError):
                    os.unlink(output.temporary)
        for folder in reversed(self._folders):
            with suppress(OSError):
                os.rmdir(folder)
