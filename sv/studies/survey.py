"""A look at a corpus's recordings before an experiment, for the faults that would stop it halfway."""

import os
from typing import NamedTuple

from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.datadir import DataDir
from sv.io.objects import expect, load

_BLOCK_FRAMES = 2048
_PAPERS_RATE = 16000
_FRAME_SECONDS = 0.025
_SILENT = "its first channel is silent; take it out"


class Glance(NamedTuple):
    """This is what is known of one utterance. `is_plain` says that its file is a mono 16-bit WAV."""

    seconds: float
    rate: int
    is_plain: bool = False


def glance_at(path: str) -> Glance | None:
    """Read a file only as far as its first sound. Return None where that does not show whether it has any."""
    import soundfile

    if not os.path.isfile(path):
        return None
    try:
        with soundfile.SoundFile(os.fsencode(path)) as file:
            while len(block := file.read(_BLOCK_FRAMES, "float32", always_2d=True)[:, 0]):
                if block.min() < block.max():
                    is_plain = (file.format, file.subtype, file.endian, file.channels) == ("WAV", "PCM_16", "FILE", 1)
                    return Glance(file.frames / file.samplerate, file.samplerate, is_plain)
    except soundfile.LibsndfileError:
        pass  # the full reader takes more formats, and names the cause
    return None


def inspect(audio: Audio) -> Glance:
    """Refuse a recording whose first channel, the one that recipes take, is silent."""
    samples = audio.mono(0).samples
    if samples.min() == samples.max():
        raise SvError(_SILENT)
    return Glance(audio.seconds, audio.rate)


def survey(data: DataDir, *, thorough: bool) -> dict[str, Glance]:
    """Refuse silent and unreadable utterances, and return what was seen of the others.

    Segments and commands are slow to read, so they are passed over unless the survey is `thorough`.
    """
    seen = {}
    unseen = list(data.segments)
    for key, location in () if data.segments else data.recordings.items():
        if glance := glance_at(location):
            seen[key] = glance
        elif thorough or not location.endswith("|"):
            unseen.append(key)
    if thorough or not data.segments:
        for entry in data.subset(unseen).entries():
            with blame(data.name, entry.key):
                seen[entry.key] = inspect(expect(entry.load(), Audio))
    return seen


def require_one_rate(name: str, rates: dict[str, int]) -> None:
    """Refuse a corpus whose utterances, given with their rates in Hz, differ in rate."""
    examples = {rate: key for key, rate in rates.items()}
    if len(examples) > 1:
        listed = ", ".join(f"{key} has {rate} Hz" for rate, key in examples.items())
        raise SvError(f"{name}: the sample rates differ: {listed}")


def require_a_frame(name: str, seen: dict[str, Glance]) -> None:
    """Refuse an utterance that is too short to give any features."""
    for key, glance in seen.items():
        if glance.seconds < _FRAME_SECONDS:
            with blame(name, key):
                raise SvError(f"it lasts only {1000 * glance.seconds:.1f} ms, which is less than a frame; take it out")


def working_rate(data: DataDir) -> int:
    """Return the rate at which a recipe hears a corpus: 16 kHz, unless its own is lower and suits 10 ms frames."""
    location = next(iter(data.recordings.values()))
    rate = (glance_at(location) or load(location, Audio)).rate
    return rate if rate < _PAPERS_RATE and rate % 100 == 0 else _PAPERS_RATE
