"""Finding and naming the recordings in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePath

from sv.errors import SvError
from sv.io.audio_files import is_audio
from sv.io.inputs import file_head

# Some of these cannot be decoded, but an error is better than passing them over.
_SUFFIXES = {
    ".wav",
    ".flac",
    ".ogg",
    ".opus",
    ".mp3",
    ".sph",
    ".nist",
    ".aif",
    ".aiff",
    ".au",
    ".m4a",
    ".aac",
    ".wma",
    ".w64",
    ".caf",
    ".webm",
    ".mp4",
    ".amr",
}


def has_audio_suffix(path: str) -> bool:
    """Tell whether a name is that of a recording."""
    return os.path.splitext(path)[1].lower() in _SUFFIXES


def holds_audio(path: str) -> bool:
    """Tell whether a path is an ordinary file that begins as a recording does."""
    return is_audio(file_head(path, 12))


def find_recordings(folder: str, _above: tuple[str, ...] = ()) -> Iterator[PurePath]:
    """Yield the recordings' paths below a folder, in byte order. Hidden files and folders are passed over."""
    real = os.path.realpath(folder)
    if real in _above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from (entry.name / path for path in find_recordings(entry.path, (*_above, real)))
        elif has_audio_suffix(entry.name) or holds_audio(entry.path):
            yield PurePath(entry.name)
        elif not os.path.exists(entry.path) and "." not in entry.name:
            raise SvError(f"{entry.path}: is a link to nothing, so a speaker or a day may be missing")


def as_key(text: str) -> str:
    """Return text as a Kaldi key, with _ for each space or control character."""
    return re.sub(r"[\s\x00-\x1f]", "_", text)


def listed_key(name: str) -> str:
    """Return the key that a folder gives to a path in a list: id1/x/1.wav is id1-x-1."""
    stem = os.path.splitext(name)[0] if has_audio_suffix(name) else name
    return as_key(stem.removeprefix("./").replace("/", "-"))


def recording_key(path: PurePath) -> str:
    """Return the key of a path within a folder: its parts without the suffix, joined by hyphens."""
    return as_key("-".join((*path.parts[:-1], path.stem)))


def name_recordings(folder: str, *, path_keys: bool = False) -> dict[str, PurePath]:
    """Return the paths of a folder's recordings by their keys. With `path_keys`, a key is the path itself."""
    named: dict[str, PurePath] = {}
    speakers: dict[str, str] = {}
    for path in find_recordings(folder):
        top = path.parts[0]
        if len(path.parts) > 1 and (first := speakers.setdefault(as_key(top), top)) != top:
            raise SvError(f"{folder}: {first} and {top} would both be the speaker {as_key(first)}")
        key = as_key(str(path)) if path_keys else recording_key(path)
        if key in named:
            raise SvError(f"{folder}: {named[key]} and {path} would both have the key {key}")
        named[key] = path
    if not named:
        raise SvError(f"{folder}: holds no audio files")
    return named


def location(folder: str, path: PurePath | str) -> str:
    """Return an absolute path that wav.scp can hold, and that is read as nothing but a path."""
    full = os.path.abspath(os.path.join(folder, path))
    if full != full.strip() or full.endswith("|") or "\n" in full or "\r" in full:
        raise SvError(f"{full!r}: wav.scp cannot hold a name that has a line break, or ends in a space or |")
    return full
