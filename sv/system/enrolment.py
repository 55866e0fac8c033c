"""From a person's recordings to a speaker."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from sv.errors import SvError, blame
from sv.io.objects import Value
from sv.io.recordings import AnyRecording, RecordingInput, as_entry
from sv.io.tables import Entry
from sv.jobs.batch import Batch
from sv.system.base import Speaker, System
from sv.system.speech import ENROLMENT_SECONDS, RECORDING_SECONDS, listen

_TRUSTED_SECONDS = 1.5


@dataclass(frozen=True, eq=False)
class Evidence:
    """Evidence is what recordings give toward a speaker. `statistics` is None where none holds enough speech."""

    statistics: Any
    speech_seconds: float

    def __str__(self) -> str:
        return f"{self.speech_seconds:.2f} s of speech" if self.speech_seconds else "no speech"

    def __add__(self, other: "Evidence") -> "Evidence":
        usable = [each for each in (self, other) if each.statistics is not None]
        if len(usable) < 2:
            return usable[0] if usable else self
        return Evidence(self.statistics + other.statistics, self.speech_seconds + other.speech_seconds)


def gather_evidence(system: System, key: str, value: Value) -> Evidence:
    """Return the evidence in one mono recording at the system's rate."""
    speech = listen(system, value)
    return Evidence(None if speech.shortage else system.statistics(speech.samples, key), speech.seconds)


def make_speaker(system: System, evidence: Evidence) -> Speaker:
    """Make a speaker of their summed evidence, unless it is too little."""
    if evidence.speech_seconds < ENROLMENT_SECONDS:
        raise SvError(f"there is {evidence}, and enrolling needs at least {ENROLMENT_SECONDS:g} s")
    return system.speaker(evidence.statistics, round(evidence.speech_seconds, 2))


def widest_split(likeness: np.ndarray) -> tuple[np.ndarray, float]:
    """Divide recordings in two by their (count, count) likeness.

    Return the smaller group's numbers, and the mean likeness between the groups. The groups tried are each recording
    alone, and each cut along the direction in which the recordings differ most.
    """
    count = len(likeness)
    centred = likeness - likeness.mean(axis=0) - likeness.mean(axis=1)[:, None] + likeness.mean()
    ranks = np.linalg.eigh(centred).eigenvectors[:, -1].argsort().argsort()
    groups = np.vstack([np.eye(count)[::-1], ranks < np.arange(1, count)[:, None]])
    sizes = groups.sum(axis=1)
    between = (groups @ likeness * (1 - groups)).sum(axis=1) / (sizes * (count - sizes))
    best = int(between.argmin())
    return np.flatnonzero(groups[best] == (sizes[best] <= count / 2)), float(between[best])


def _check_one_voice(system: System, names: list[str], parts: list[Evidence]) -> None:
    if len(parts) < 2:
        return
    # A short recording's vector is noisy, which lowers its likeness to every other.
    trust = np.sqrt(np.minimum([part.speech_seconds / _TRUSTED_SECONDS for part in parts], 1))
    odd, likeness = widest_split(system.likeness([part.statistics for part in parts]) / np.outer(trust, trust))
    if likeness < system.lowest_likeness:
        odd_names = [names[number] for number in odd]
        others = [name for number, name in enumerate(names) if number not in odd]
        rest = others[0] if len(others) == 1 else f"the other {len(others)} recordings"
        raise SvError(
            f"{', '.join(odd_names)}: sounds like a different person from {rest}; "
            "if they are one person, give --check-voices=false"
        )


def enrol(
    system: System,
    recordings: Iterable[AnyRecording],
    *,
    check_voices: bool = True,
    audio_input: RecordingInput | None = None,
    batch: Batch | None = None,
) -> Speaker:
    """Make one speaker from their recordings, each a path or an Audio.

    A recording without speech is refused, and so are recordings that are clearly of different people.
    """
    if isinstance(recordings, str):
        raise SvError("give a list of recordings, even if there is only one")
    batch = batch or Batch()
    batch.may_fork = system.may_fork
    names: list[str] = []

    def named(recording: AnyRecording) -> Entry:
        entry = as_entry(recording, f"recording{len(names) + 1}")
        names.append(entry.stored if isinstance(entry.stored, str) else entry.key)
        return entry

    entries = (audio_input or RecordingInput()).convert(map(named, recordings), system.rate)
    parts = [part for _, part in batch.map(partial(gather_evidence, system), entries, noun="recordings")]
    if not parts:
        raise SvError("there are no recordings to enrol")
    for name, part in zip(names, parts):
        if part.statistics is None:
            raise SvError(f"{name}: holds {part}, and a recording needs at least {RECORDING_SECONDS:g} s")
    if check_voices:
        _check_one_voice(system, names, parts)
    with blame(", ".join(names)):
        return make_speaker(system, reduce(operator.add, parts))
