"""Finding speech that two sets of utterances share, under whatever keys and paths."""

import math
import os
from collections.abc import Hashable, Iterator
from contextlib import suppress

from sv.errors import SvError
from sv.io.datadir import DataDir, Segment
from sv.io.inputs import split_offset


def _file_identity(path: str) -> Hashable:
    """Every link to a file, and every way to write its path, gives the same."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.normpath(path)


def _recording_identity(location: str) -> Hashable:
    if location.endswith("|"):
        return tuple(_file_identity(word.strip("'\"")) for word in location[:-1].split())
    path, offset = split_offset(location)
    return _file_identity(path), offset


def _stretches(data: DataDir) -> Iterator[tuple[str, Hashable, Segment]]:
    """Yield each utterance's key, its recording's identity, and its place in that."""
    identities = {key: _recording_identity(location) for key, location in data.recordings.items()}
    for key in sorted(data.utt2spk):
        segment = data.segments.get(key, Segment(key, 0, -1))
        yield key, identities[segment.recording], segment if segment.end >= 0 else segment._replace(end=math.inf)


def _overlap(one: Segment, other: Segment) -> bool:
    shares_a_channel = one.channel == other.channel or min(one.channel, other.channel) < 0
    shared_seconds = min(one.end, other.end) - max(one.start, other.start)
    # Neighbouring segments are often padded into one another, which is no reuse of speech.
    return shares_a_channel and shared_seconds >= min(one.end - one.start, other.end - other.start) / 2


def refuse_overlap(heard: DataDir, tests: DataDir) -> None:
    """Refuse a test that is also speech which a system learns from. A copy in another file cannot be seen."""
    learnt: dict[Hashable, list[tuple[str, Segment]]] = {}
    for key, recording, segment in _stretches(heard):
        learnt.setdefault(recording, []).append((key, segment))
    for key, recording, segment in _stretches(tests):
        for twin, place in learnt.get(recording, ()):
            if _overlap(segment, place):
                raise SvError(f"the test {key} is enrolment speech too, as {twin}, which would flatter the result")
