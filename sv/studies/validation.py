"""Finding the faults in a corpus's audio, and in noises and responses, before an experiment meets them."""

from collections import Counter

from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.datadir import DataDir
from sv.io.objects import load
from sv.io.side_recordings import list_side_recordings
from sv.jobs.batch import Batch
from sv.noise.sources import recorded
from sv.room.reverberate import find_direct_path
from sv.studies.survey import glance_at


def check_noises(name: str, *, in_halves: bool = False) -> None:
    """Refuse a noise, or any of a folder's, that is unreadable or silent. `in_halves` asks that of each half."""
    paths = list_side_recordings(name)
    for path in paths:
        # Decoding all of a folder such as MUSAN would take minutes at every rerun.
        if len(paths) > 1 and not in_halves and glance_at(path):
            continue
        samples = load(path, Audio).mono(0).samples
        with blame(path):
            recorded(samples)
        for half, region in (("first", (0, 0.5)), ("second", (0.5, 1))) if in_halves else ():
            with blame(f"{path}, in its {half} half"):
                recorded(samples, region)


def check_responses(name: str) -> None:
    """Refuse a measured response, or any of a folder's, that is unreadable, silent or too long to be one."""
    for path in list_side_recordings(name):
        audio = load(path, Audio).mono(0)
        with blame(path):
            find_direct_path(audio.samples, audio.rate)


def check_audio(batch: Batch, data: DataDir, problems: list[str]) -> None:
    """Decode every recording, and add a line to `problems` for each fault."""
    cuts: dict[str, list[str]] = {}
    for key, segment in data.segments.items():
        cuts.setdefault(segment.recording, []).append(key)
    rates = {}
    for key, location in batch.progress(data.recordings.items()):
        try:
            with blame(data.name, key):
                audio = load(location, Audio)
                rates[key] = audio.rate
                if not audio.samples.any():
                    raise SvError("the audio is silent")
        except SvError as error:
            problems.append(str(error))
            continue
        for utterance in cuts.get(key, ()):
            try:
                data.segments[utterance].cut(audio)
            except SvError as error:
                problems.append(f"segments, key {utterance}: {error}")
    for usual, _ in Counter(rates.values()).most_common(1):
        problems += [
            f"{data.name}, key {key}: is at {rate} Hz, but most are at {usual} Hz"
            for key, rate in rates.items()
            if rate != usual
        ]
