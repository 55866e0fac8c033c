"""What a work folder remembers: files' digests, and what each finished task read and wrote."""

import hashlib
import json
import os
import shlex
import stat
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import sv
from sv.errors import SvError

STATE = Path(".sv")  # in a work folder
_DATA_FILES = ("wav.scp", "segments", "utt2spk", "spk2utt", "spk2gender")


def toolkit_version() -> str:
    """Return the release and a digest of its source and data, so that an edited checkout counts as another version."""
    digest = hashlib.sha256()
    package = Path(sv.__file__).parent
    for path in sorted(path for suffix in ("py", "npz", "system") for path in package.rglob(f"*.{suffix}")):
        digest.update(path.read_bytes())
    return f"{sv.__version__}+{digest.hexdigest()[:12]}"


def _listed_files(script: str, base: str) -> list[str]:
    """Return the audio files behind a wav.scp, whose commands may change folder first."""
    from sv.io.inputs import files_named
    from sv.io.lists import read_rows
    from sv.io.objects import split_range

    files = []
    with suppress(SvError, ValueError):  # the stage that reads the list will name the fault
        for _, location in read_rows(script, "key location*"):
            folder = shlex.split(location)[1] if location.startswith("cd ") else base
            # A command that names no file could give anything, so it always counts as changed.
            files += files_named(split_range(location)[0], os.path.join(base, folder)) or [os.urandom(8).hex()]
    return files


def _files_below(folder: str, _above: tuple[str, ...] = ()) -> list[str]:
    """List a folder's ordinary files, but none in a hidden folder or a work folder, and none that is half written."""
    real = os.path.realpath(folder)
    if real in _above:
        return []
    if os.path.isdir(Path(folder, STATE)):
        return [] if _above else [f"{folder}/{name}" for name in _DATA_FILES]
    files = []
    with suppress(PermissionError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.is_dir() and not entry.name.startswith("."):
                files += _files_below(entry.path, (*_above, real))
            elif entry.is_file() and not entry.name.endswith(".sv-tmp"):
                files.append(entry.path)
    return files


class Journal:
    """A journal is an append-only file of JSON lines, so that a kill loses at most the last. Later lines win.

    It keeps each file's digest, and each finished task's stamp: its command, and the digests of what it read and wrote.
    """

    def __init__(self, base: str) -> None:
        """Open the current folder's journal. `base` is where a wav.scp's relative paths start."""
        self._path = STATE / "journal"
        self._base = base
        self._lock = threading.Lock()
        self._records: dict[str, Any] = {}
        self._unsaved: dict[str, Any] = {}
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    self._records.update(json.loads(line))

    def compact(self) -> None:
        """Write the file anew as one line."""
        temporary = self._path.with_suffix(".new")
        temporary.write_text(json.dumps(self._records) + "\n")
        temporary.replace(self._path)

    def _note(self, name: str, record: Any) -> None:
        with self._lock:
            self._records[name] = self._unsaved[name] = record

    def save(self) -> None:
        """Append the records that are not yet in the file."""
        with self._lock, open(self._path, "a") as file:
            file.write(json.dumps(self._unsaved) + "\n" if self._unsaved else "")
            self._unsaved.clear()

    def stamp(self, output: str) -> dict[str, Any] | None:
        """Return the stamp of the task with this first output, if it has finished."""
        return self._records.get(f"task {output}")

    def set_stamp(self, output: str, stamp: dict[str, Any]) -> None:
        """Save the stamp of the task with this first output. An empty one forgets the task."""
        self._note(f"task {output}", stamp)
        self.save()

    def digest(self, path: str) -> str | None:
        """Return the digest of a file's content, or None if it is missing."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        return self._file_digest(path, status)

    def input_digest(self, path: str) -> str | None:
        """Return the digest of a file, or of every file in a folder, and of all that a script file among them names."""
        if os.path.isdir(path):
            members = _files_below(path)
            script = f"{path}/wav.scp"
        elif path.endswith(".scp") and os.path.isfile(path):
            members = [path]
            script = path
        else:
            return self.digest(path)
        if os.path.exists(script):
            members += [script, *_listed_files(script, self._base)]
        parts = [(os.path.relpath(member, path), self._member_digest(member)) for member in dict.fromkeys(members)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    def _member_digest(self, path: str) -> str | None:
        with suppress(OSError):  # a stage that needs an unreadable file will say so
            return self.digest(path)
        return None

    def _file_digest(self, path: str, status: os.stat_result) -> str:
        if not stat.S_ISREG(status.st_mode):
            raise SvError(f"{path}: a recipe's inputs are read many times, so they must be ordinary files")
        identity = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        known = self._records.get(f"file {path}")
        if known and known[:-1] == identity:
            return known[-1]
        digest = hashlib.sha256()
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        self._note(f"file {path}", [*identity, digest.hexdigest()[:32]])
        return digest.hexdigest()[:32]
