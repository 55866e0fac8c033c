"""Dividing a data directory among jobs."""

import itertools
import os

import numpy as np

from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.datadir import DataDir
from sv.io.objects import load


def measure(location: str) -> tuple[float, int]:
    """Return a recording's seconds and sample rate, from its header where that has them."""
    import soundfile

    if os.path.isfile(location):
        try:
            info = soundfile.info(os.fsencode(location))
            # A compressed file's header may give a guess, or only the first of its parts.
            if 0 < info.frames < 1 << 40 and info.format not in ("MP3", "OGG"):
                return info.duration, info.samplerate
        except soundfile.LibsndfileError:
            pass  # the full reader names the cause
    audio = load(location, Audio)
    return audio.seconds, audio.rate


def measure_recordings(data: DataDir) -> dict[str, tuple[float, int]]:
    """Return each recording's seconds and sample rate."""
    measured = {}
    for key, location in data.recordings.items():
        with blame(data.name, key):
            measured[key] = measure(location)
    return measured


def durations(data: DataDir, measured: dict[str, tuple[float, int]] | None = None) -> dict[str, float]:
    """Return each utterance's seconds. Audio is opened only where the segments do not say."""
    if not measured and (not data.segments or any(segment.end < 0 for segment in data.segments.values())):
        measured = measure_recordings(data)
    whole = {key: seconds for key, (seconds, _) in (measured or {}).items()}
    cut = {
        key: (whole[part.recording] if part.end < 0 else part.end) - part.start for key, part in data.segments.items()
    }
    return cut or whole


def split(data: DataDir, count: int, seconds: dict[str, float], *, by_speaker: bool = True) -> list[DataDir]:
    """Return shards of about equal duration. They are consecutive, so joining them gives one order for any count."""
    units = list(data.spk2utt.values()) if by_speaker else [[key] for key in sorted(data.utt2spk)]
    if count > len(units):
        raise SvError(
            f"{data.name}: {len(units)} {'speakers' if by_speaker else 'utterances'} cannot fill {count} shards"
        )
    runs = balanced_runs([sum(seconds[key] for key in unit) for unit in units], count)
    return [data.subset(key for unit in units[run] for key in unit) for run in runs]


def balanced_runs(weights: list[float], count: int) -> list[slice]:
    """Cut a list into `count` consecutive runs of about equal weight, none of them empty."""
    ends = np.cumsum([0, *weights])
    edges = [0]
    for left in range(count, 0, -1):
        goal = ends[edges[-1]] + (ends[-1] - ends[edges[-1]]) / left
        nearest = int(np.rint(np.interp(goal, ends, np.arange(len(ends)))))
        edges.append(min(max(nearest, edges[-1] + 1), len(weights) - left + 1))
    edges[-1] = len(weights)
    return [slice(start, end) for start, end in itertools.pairwise(edges)]
