"""The check that every system makes first: is there enough speech to enrol or to judge?"""

from dataclasses import dataclass

import numpy as np

from sv.embedding.extractor import Extractor
from sv.errors import SvError
from sv.frontend import detector
from sv.io.audio import Audio
from sv.io.objects import Value, describe, expect
from sv.system.base import System

ENROLMENT_SECONDS = 1.0  # of a speaker, in all
RECORDING_SECONDS = 0.3  # of one recording
_MARGIN_SECONDS = 0.3  # of a long pause, kept beside the speech


@dataclass(frozen=True, eq=False)
class Speech:
    """This is a recording's mono samples, less its long pauses, and for how many seconds somebody speaks in it."""

    samples: np.ndarray
    seconds: float

    @property
    def shortage(self) -> str | None:
        """Return why the recording cannot be used, as one word, or None if it can."""
        if self.seconds >= RECORDING_SECONDS:
            return None
        return "too-little-speech" if self.seconds else "no-speech"


def cut_pauses(audio: Audio, is_speech: np.ndarray, shortest_seconds: float) -> np.ndarray:
    """Return the samples less each long run of the detector's frames without speech, but for a margin."""
    pauses = np.flatnonzero(np.diff(is_speech, prepend=True, append=True)).reshape(-1, 2)
    kept = []
    resume = 0
    for first, last in pauses.tolist():
        start = first * detector.FRAME_SECONDS
        end = last * detector.FRAME_SECONDS
        if end - start >= shortest_seconds:
            if first:
                kept.append(audio.samples[resume : round((start + _MARGIN_SECONDS) * audio.rate)])
            resume = len(audio.samples) if last == len(is_speech) else round((end - _MARGIN_SECONDS) * audio.rate)
    return np.concatenate([*kept, audio.samples[resume:]]) if resume else audio.samples


def find_speech(audio: Audio, long_pause_seconds: float = np.inf) -> Speech:
    """Find the speech in mono audio at any rate. Long pauses go, since their sound would pass for the voice."""
    if not len(audio.samples):
        return Speech(audio.samples, 0.0)
    heard = audio.resampled(audio.rate if audio.rate in detector.RATES else detector.RATES[0])
    is_speech = detector.speech_frames(heard.samples, heard.rate)
    seconds = round(int(is_speech.sum()) * detector.FRAME_SECONDS, 2)
    return Speech(cut_pauses(audio, is_speech, long_pause_seconds), seconds)


def listen(listener: System | Extractor, value: Value) -> Speech:
    """Find the speech in a recording that has been brought to the listener's rate and to one channel."""
    audio = expect(value, Audio)
    if audio.rate != listener.rate or audio.channels > 1:
        raise SvError(f"expected mono audio at {listener.rate} Hz, found {describe(audio)}")
    return find_speech(audio, listener.long_pause_seconds)
