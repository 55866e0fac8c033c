"""Finding speech that two sets of utterances share, under whatever keys and paths."""

import math
import os
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sv.errors import SvError
from sv.io.datadir import DataDir, Segment
from sv.io.inputs import split_offset


def _file_identity(path: str) -> Hashable:
    """Return something that is the same for every link to a file, and every way to write its path."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.normpath(path)


class _Stretch(NamedTuple):
    """A stretch is one utterance. `place` identifies a file and an offset, or a command, whose words are `files`."""

    key: str
    place: Hashable
    files: list[Hashable]
    segment: Segment


def _identify(location: str) -> tuple[Hashable, list[Hashable]]:
    if location.endswith("|"):
        words = [(_file_identity(word.strip("'\"")), None) for word in location[:-1].split()]
        return tuple(words), list(words)
    path, offset = split_offset(location)
    return (_file_identity(path), offset), []


def _stretches(data: DataDir) -> Iterator[_Stretch]:
    identities = {key: _identify(location) for key, location in data.recordings.items()}
    for key in sorted(data.utt2spk):
        segment = data.segments.get(key, Segment(key, 0, -1))
        segment = segment if segment.end >= 0 else segment._replace(end=math.inf)
        yield _Stretch(key, *identities[segment.recording], segment)


def _overlap(one: Segment, other: Segment) -> bool:
    shares_a_channel = one.channel == other.channel or min(one.channel, other.channel) < 0
    shared_seconds = min(one.end, other.end) - max(one.start, other.start)
    # Neighbouring segments are often padded into one another, which is no reuse of speech.
    return shares_a_channel and shared_seconds >= min(one.end - one.start, other.end - other.start) / 2


def sources(data: DataDir) -> dict[str, Hashable]:
    """Return something for each utterance that is equal for two keys of the very same speech."""
    return {stretch.key: (stretch.place, stretch.segment._replace(recording="")) for stretch in _stretches(data)}


def refuse_overlap(heard: DataDir, tests: DataDir, *, role: str = "enrolment") -> None:
    """Refuse a test that is also speech which a system learns from. A copy in another file cannot be seen."""
    by_place: dict[Hashable, list[_Stretch]] = {}
    by_file: dict[Hashable, list[_Stretch]] = {}
    for stretch in _stretches(heard):
        by_place.setdefault(stretch.place, []).append(stretch)
        for file in stretch.files:
            by_file.setdefault(file, []).append(stretch)
    for test in _stretches(tests):
        # Two different commands may take different channels of a file, but a plain file takes in both.
        same = [by_place.get(place, ()) for place in (test.place, *test.files)]
        for twin in chain(*same, by_file.get(test.place, ())):
            if _overlap(test.segment, twin.segment):
                raise SvError(f"the test {test.key} is {role} speech too, as {twin.key}, which flatters the result")
