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

_DATA_FILES = ("wav.scp", "segments", "utt2spk", "spk2utt", "spk2gender")


def toolkit_version() -> str:
    """The release and a digest of its source and data, so that an edited checkout counts as another version."""
    digest = hashlib.sha256()
    for path in sorted(
        path for suffix in ("py", "npz", "json") for path in Path(sv.__file__).parent.rglob(f"*.{suffix}")
    ):
        digest.update(path.read_bytes())
    return f"{sv.__version__}+{digest.hexdigest()[:12]}"


def _listed_files(script: str, base: str) -> list[str]:
    """The audio behind a wav.scp. Its commands may change folder first."""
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


class Journal:
    """An append-only file of JSON lines, so that a kill loses at most the last line. Later lines win."""

    def __init__(self, path: Path, base: str) -> None:
        """`base` is where a wav.scp's relative paths start."""
        self._path, self._base, self._lock = path, base, threading.Lock()
        self._records: dict[str, Any] = {}
        self._unsaved: dict[str, Any] = {}
        with suppress(FileNotFoundError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    self._records.update(json.loads(line))

    def compact(self) -> None:
        temporary = self._path.with_suffix(".new")
        temporary.write_text(json.dumps(self._records) + "\n")
        temporary.replace(self._path)

    def _note(self, name: str, record: Any) -> None:
        with self._lock:
            self._records[name] = self._unsaved[name] = record

    def save(self) -> None:
        with self._lock, open(self._path, "a") as file:
            file.write(json.dumps(self._unsaved) + "\n" if self._unsaved else "")
            self._unsaved.clear()

    def stamp(self, output: str) -> dict[str, Any] | None:
        return self._records.get(f"task {output}")

    def set_stamp(self, output: str, stamp: dict[str, Any]) -> None:
        self._note(f"task {output}", stamp)
        self.save()

    def digest(self, path: str) -> str | None:
        """Of a file's content, or of all that a folder holds or its wav.scp names. None if it is missing."""
        try:
            status = os.stat(path)
        except OSError:
            return None
        if stat.S_ISDIR(status.st_mode):
            parts = [(os.path.relpath(member, path), self.digest(member)) for member in self._members(path)]
            return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
        return self._file_digest(path, status)

    def _members(self, folder: str) -> list[str]:
        if os.path.exists(f"{folder}/wav.scp"):
            files = [f"{folder}/{name}" for name in _DATA_FILES] + _listed_files(f"{folder}/wav.scp", self._base)
            return list(dict.fromkeys(files))
        from sv.io.folders import find_recordings

        return [f"{folder}/spk2gender", *(f"{folder}/{path}" for path in find_recordings(folder))]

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
