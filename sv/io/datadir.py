"""Kaldi data directories."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sv.errors import SvError, blame
from sv.io import folders
from sv.io.audio import Audio
from sv.io.lists import format_rows, read_map, read_rows, read_spk2utt
from sv.io.outputs import Outputs
from sv.io.spool import RecordingShelf
from sv.io.tables import Entry, script_entries

_GENDERS = {"f": "f", "female": "f", "m": "m", "male": "m"}
_OVERSHOOT_SECONDS = 0.5  # as Kaldi's extract-segments allows


class Segment(NamedTuple):
    """A segment is part of a recording, in seconds. An end of -1 is the recording's end, and a channel of -1 is all."""

    recording: str
    start: float
    end: float
    channel: int = -1

    def cut(self, audio: Audio) -> Audio:
        """Return this segment of its whole recording."""
        if self.start >= audio.seconds or self.end > audio.seconds + _OVERSHOOT_SECONDS:
            raise SvError(
                f"the segment {self.start:g} to {self.end:g} s is outside {self.recording}'s {audio.seconds:g} s"
            )
        end = audio.seconds if self.end < 0 else self.end
        first = int(self.start * audio.rate + 0.5)
        last = int(end * audio.rate + 0.5)
        if first >= min(last, len(audio.samples)):
            raise SvError("the segment holds no samples")
        part = Audio(np.array(audio.samples[first:last]), audio.rate)
        return part if self.channel < 0 else part.mono(self.channel, "the segment's channel")


@dataclass
class DataDir:
    """A data directory holds Kaldi's lists. `recordings` is wav.scp, and `name` is what messages call it."""

    name: str
    recordings: dict[str, str]
    utt2spk: dict[str, str]
    segments: dict[str, Segment] = field(default_factory=dict)
    spk2gender: dict[str, str] = field(default_factory=dict)

    @property
    def spk2utt(self) -> dict[str, list[str]]:
        """Return each speaker's utterances, with both in sorted order."""
        groups: dict[str, list[str]] = {}
        for speaker, utterance in sorted((speaker, utterance) for utterance, speaker in self.utt2spk.items()):
            groups.setdefault(speaker, []).append(utterance)
        return groups

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        """Return the data directory of these utterances alone."""
        utt2spk = {key: self.utt2spk[key] for key in utterances}
        segments = {key: self.segments[key] for key in utt2spk if self.segments}
        recordings = [segment.recording for segment in segments.values()] if self.segments else utt2spk
        genders = {speaker: self.spk2gender[speaker] for speaker in utt2spk.values() if speaker in self.spk2gender}
        return DataDir(self.name, {key: self.recordings[key] for key in recordings}, utt2spk, segments, genders)

    def entries(self) -> Iterator[Entry]:
        """Yield each utterance's audio, in the order of wav.scp or segments."""
        if not self.segments:
            yield from script_entries(self.name, ([*row] for row in self.recordings.items()))
            return
        left = Counter(segment.recording for segment in self.segments.values())
        with closing(RecordingShelf()) as shelf:
            for key, segment in self.segments.items():
                left[segment.recording] -= 1
                with blame(self.name, key):
                    whole = shelf.get(self.recordings[segment.recording], again=left[segment.recording] > 0)
                    audio = segment.cut(whole)
                yield Entry(self.name, key, audio)

    def files(self) -> dict[str, str]:
        """Return the text of each file by its name. A file that it does not have is empty."""
        segments = {
            key: " ".join(map(str, segment if segment.channel >= 0 else segment[:3]))
            for key, segment in self.segments.items()
        }
        spk2utt = {speaker: " ".join(keys) for speaker, keys in self.spk2utt.items()}
        tables = {"utt2spk": self.utt2spk, "spk2utt": spk2utt, "segments": segments, "spk2gender": self.spk2gender}
        return {name: format_rows(rows) for name, rows in (tables | {"wav.scp": self.recordings}).items()}

    def write(self, outputs: Outputs, folder: str) -> None:
        """Write the files into a folder, and remove any there that this data directory does not have."""
        outputs.folder(folder)
        for name, text in self.files().items():
            if text:
                outputs.write(f"{folder}/{name}", text)
            else:
                outputs.remove(f"{folder}/{name}")


def read_genders(path: str, problems: list[str] | None = None, speakers: Container[str] = ()) -> dict[str, str]:
    """Read a spk2gender, which should name these `speakers`, as f and m."""
    found = [] if problems is None else problems
    genders = read_map(path, "speaker gender", problems, speakers)
    found += [
        f"{path}, key {key}: the gender is {value!r}, not f or m"
        for key, value in genders.items()
        if value.lower() not in _GENDERS
    ]
    if found and problems is None:
        raise SvError(found[0])
    return {speaker: _GENDERS.get(gender.lower(), gender) for speaker, gender in genders.items()}


def _read_segments(path: str, problems: list[str]) -> dict[str, Segment]:
    segments = {}
    for key, recording, *values in read_rows(path, "utterance recording start end [channel]", problems):
        try:
            segment = Segment(recording, float(values[0]), float(values[1]), *map(int, values[2:]))
            if not (0 <= segment.start < segment.end < 1e9 or (0 <= segment.start < 1e9 and segment.end == -1)):
                raise ValueError
            segments[key] = segment
        except ValueError:
            problems.append(f"{path}, key {key}: {' '.join(values)!r} is not a start and a later end, in seconds")
    return segments


def _read_kaldi(folder: str, problems: list[str]) -> DataDir:
    def present(name: str) -> bool:
        return os.path.exists(f"{folder}/{name}")

    def lacking(name: str, keys: Iterable[str], table: dict, other: str) -> None:
        problems.extend(f"{folder}/{name}, key {key}: is not in {other}" for key in keys if key not in table)

    data = DataDir(f"{folder}/wav.scp", read_map(f"{folder}/wav.scp", "key location*", problems), {})
    listing = "wav.scp"
    utterances = dict(data.recordings)
    if present("segments"):
        data.segments = _read_segments(f"{folder}/segments", problems)
        listing = "segments"
        utterances = {key: segment.recording for key, segment in data.segments.items()}
        lacking("segments", dict.fromkeys(utterances.values()), data.recordings, "wav.scp")
    if not utterances:
        problems.append(f"{folder}/{listing}: is empty")
    if present("utt2spk"):
        data.utt2spk = read_map(f"{folder}/utt2spk", "utterance speaker", problems, utterances)
    speakers = set(data.utt2spk.values())
    spk2utt = read_spk2utt(f"{folder}/spk2utt", problems, speakers) if present("spk2utt") else {}
    inverted = {key: speaker for speaker, keys in spk2utt.items() for key in keys}
    if not present("utt2spk"):
        data.utt2spk = inverted or {key: key for key in utterances}
    elif spk2utt:
        differing = sorted({key for key, _ in inverted.items() ^ data.utt2spk.items()})
        problems += [f"{folder}/spk2utt, key {key}: disagrees with utt2spk" for key in differing]
    lacking(listing, utterances, data.utt2spk, "utt2spk")
    lacking("utt2spk", data.utt2spk, utterances, listing)
    return data


def read_data(folder: str, problems: list[str] | None = None, *, path_keys: bool = False) -> DataDir:
    """Read a data directory, or a folder with a subfolder for each speaker. Faults are raised, or added to `problems`.

    With `path_keys`, a folder's keys are its recordings' relative paths.
    """
    found: list[str] = []
    if not os.path.isdir(folder):
        raise SvError(f"{folder}: is not a folder")
    if os.path.exists(f"{folder}/wav.scp"):
        data = _read_kaldi(folder, found)
    else:
        paths = folders.name_recordings(folder, path_keys=path_keys)
        speakers = {key: folders.as_key(path.parts[0]) if len(path.parts) > 1 else key for key, path in paths.items()}
        data = DataDir(folder, {key: folders.location(folder, path) for key, path in paths.items()}, speakers)
    if os.path.exists(genders := f"{folder}/spk2gender"):
        data.spk2gender = read_genders(genders, found, set(data.utt2spk.values()))
        found += [
            f"{genders}: lacks the speaker {speaker}" for speaker in data.spk2utt if speaker not in data.spk2gender
        ]
    if problems is not None:
        problems += found
    elif found:
        raise SvError(found[0] + (f" (and {len(found) - 1} more; see sv validate-data)" if len(found) > 1 else ""))
    return data
