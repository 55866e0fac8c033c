"""TIMIT as it is distributed, and as people copy it."""

import os
import re

from sv.errors import SvError
from sv.io.datadir import DataDir
from sv.io.folders import find_recordings, location

_LAYOUT = re.compile(r"(?:.*/)?(train|test)/dr[1-8]/([fm][a-z]{3}\d)/(s[aix]\d+)\.[^/]+")
_SPEAKERS = {("train", "m"): 326, ("train", "f"): 136, ("test", "m"): 112, ("test", "f"): 56}
_SENTENCES = 8  # without the two that everyone reads


def read_timit(folder: str) -> tuple[DataDir, set[str]] | None:
    """Return the corpus without its SA sentences, and its training speakers; or None if the folder is not TIMIT."""
    if not os.path.isdir(folder) or os.path.exists(f"{folder}/wav.scp"):
        return None
    # Shortest first, so that SI1.WAV is taken before its converted twin SI1.WAV.wav.
    paths = sorted(map(str, find_recordings(folder)), key=lambda path: (len(path), path))
    matches = [(path, match) for path in paths if (match := _LAYOUT.fullmatch(path.lower()))]
    if not matches:
        return None
    data = DataDir(folder, {}, {})
    parts = {}
    for path, match in matches:
        part, speaker, sentence = match.groups()
        if not sentence.startswith("sa"):
            data.recordings.setdefault(f"{speaker}-{sentence}", location(folder, path))
            data.utt2spk[f"{speaker}-{sentence}"] = speaker
            data.spk2gender[speaker] = speaker[0]
            parts[speaker] = part
    for (part, gender), expected in _SPEAKERS.items():
        found = sum(where == part and speaker[0] == gender for speaker, where in parts.items())
        if found != expected:
            raise SvError(
                f"{folder}: TIMIT's {part} set has {expected} speakers of gender {gender}, but this copy has {found}; "
                "give part of TIMIT as a data directory"
            )
    for speaker, utterances in data.spk2utt.items():
        if len(utterances) != _SENTENCES:
            raise SvError(f"{folder}, key {speaker}: has {len(utterances)} SI and SX sentences, not {_SENTENCES}")
    return data, {speaker for speaker, part in parts.items() if part == "train"}
