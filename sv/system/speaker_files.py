"""A person as one file, and a gallery as a folder of them or as a table.

A GMM's file begins with its DiagGmm, which is all that Kaldi reads.
"""

import os
from dataclasses import replace
from io import BufferedReader, BytesIO
from operator import attrgetter
from pathlib import PurePath
from typing import Any

import numpy as np

from sv.errors import SvError, blame, require_range
from sv.gmm.model import DiagGmm
from sv.io.bundles import MARK_BYTES, Bundle, decode_bundle, encode_bundle, has_mark
from sv.io.folders import as_key
from sv.io.inputs import file_head, read_bytes, read_file_bytes
from sv.io.objects import MORE_DATA, encode, expect, is_object, read_entry
from sv.io.outputs import Outputs
from sv.io.specifiers import is_specifier
from sv.io.tables import read_table
from sv.system.base import Speaker, System
from sv.system.files import is_system

MARK = "sv-speaker"
VERSION = 1
UNKNOWN = "unknown"  # what identify calls a stranger


def is_speaker(head: bytes) -> bool:
    """Tell whether these bytes begin the bundle of a speaker's file."""
    return has_mark(head, MARK)


def encode_speaker(speaker: Speaker) -> bytes:
    """Return a speaker's file."""
    settings: dict[str, Any] = {"speech_seconds": speaker.speech_seconds, "front_end": speaker.front_end}
    if not isinstance(speaker.model, DiagGmm):
        return encode_bundle(MARK, VERSION, Bundle(settings, {"model": speaker.model}))
    settings["ubm"] = speaker.model.parent.hex()  # a DiagGmm of a few Gaussians has no room for it
    return encode_bundle(MARK, VERSION, Bundle(settings, {}), prefix=encode(speaker.model))


def _unpack(bundle: Bundle, gmm: DiagGmm | None) -> Speaker:
    try:
        seconds = bundle.settings["speech_seconds"]
        if seconds is not None:
            require_range("the seconds of speech", seconds, 0, 1e12)
        if gmm is None:
            return Speaker(bundle.arrays["model"], seconds)
        parent = bytes.fromhex(bundle.settings["ubm"])
        return Speaker(replace(gmm, parent=parent), seconds, dict(bundle.settings["front_end"] or {}))
    except (KeyError, TypeError, ValueError) as error:
        raise SvError(f"the speaker's settings are damaged ({error})") from None


def decode_speaker(data: bytes) -> Speaker:
    """Read a speaker's file, or a bare DiagGmm."""
    if is_speaker(data):
        return _unpack(decode_bundle(MARK, VERSION, data), None)
    if not is_object(data[:16]):
        raise SvError("is not a speaker's file from enrol")
    stream: BufferedReader = BufferedReader(BytesIO(data))
    model = expect(read_entry(stream), DiagGmm)
    start = stream.tell()
    if not data[start:].strip():
        return Speaker(model)
    if not is_speaker(data[start:]):
        raise SvError(MORE_DATA)
    return _unpack(decode_bundle(MARK, VERSION, data, start), model)


def save_speaker(path: str | os.PathLike[str], speaker: Speaker, outputs: Outputs | None = None) -> None:
    """Write a speaker's file, whole or not at all, and make its folder. With `outputs`, it is one of those."""
    if outputs is None:
        with Outputs() as own:
            return save_speaker(path, speaker, own)
    name = os.fspath(path)
    if PurePath(name).stem == UNKNOWN:
        raise SvError(f"{name}: the name {UNKNOWN} is taken by strangers")
    if PurePath(name).name.startswith("."):
        raise SvError(f"{name}: is a hidden name, which a gallery would pass over")
    if is_system(file_head(name, MARK_BYTES)):
        raise SvError(f"{name}: is a trained system, and a speaker's file would replace it")
    if not name.startswith("|"):
        outputs.folder(os.path.dirname(name))
    outputs.write(name, encode_speaker(speaker))


def _checked(speaker: Speaker, system: System | None) -> Speaker:
    if system:
        system.check(speaker)
    return speaker


def load_speaker(path: str | os.PathLike[str], system: System | None = None) -> Speaker:
    """Read a speaker's file. With `system`, refuse one that another system enrolled."""
    with blame(os.fspath(path)):
        return _checked(decode_speaker(read_bytes(os.fspath(path))), system)


def _files_by_name(folder: str) -> dict[str, str]:
    paths: dict[str, str] = {}
    for file in sorted(os.scandir(folder), key=attrgetter("name")):
        if file.name.startswith("."):
            continue
        name = as_key(os.path.splitext(file.name)[0])
        if name == UNKNOWN or name in paths:
            raise SvError(f"{file.path}: the name {name} is taken by {paths.get(name, 'strangers')}")
        if not file.is_file():
            raise SvError(f"{file.path}: is not a speaker's file from enrol")
        paths[name] = file.path
    if not paths:
        raise SvError(f"{folder}: holds no speakers; enrol adds one")
    return paths


def _table_of_speakers(specifier: str, system: System | None) -> dict[str, Speaker]:
    speakers = {}
    for name, model in read_table(specifier):
        with blame(specifier, name):
            if name == UNKNOWN:
                raise SvError(f"the name {UNKNOWN} is taken by strangers")
            speaker = Speaker(model if isinstance(model, DiagGmm) else expect(model, np.ndarray))
            speakers[name] = _checked(speaker, system)
    return speakers


def load_speakers(gallery: str | os.PathLike[str], system: System | None = None) -> dict[str, Speaker]:
    """Read a gallery: a table of models, or a folder in which each file that is not hidden is a speaker.

    A speaker is named by their key, or by their file's stem. With `system`, refuse any that another system enrolled.
    """
    folder = os.fspath(gallery)
    if is_specifier(folder):
        return _table_of_speakers(folder, system)
    if not os.path.isdir(folder):
        raise SvError(f"{folder}: is not a folder, nor a table such as ark:people.ark")
    speakers = {}
    for name, path in _files_by_name(folder).items():
        with blame(path):
            speakers[name] = _checked(decode_speaker(read_file_bytes(path)), system)
    return speakers
