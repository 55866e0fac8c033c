"""Finding the faults in a corpus's audio before an experiment meets them."""

from collections import Counter

from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.datadir import DataDir
from sv.io.objects import load
from sv.jobs.batch import Batch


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
