"""The check that every system makes first: is there enough speech to enrol or to judge?"""

from dataclasses import dataclass

import numpy as np

from sv.frontend import detector
from sv.io.audio import Audio

ENROLMENT_SECONDS = 1.0  # of a speaker, in all
RECORDING_SECONDS = 0.3  # of one recording
_LONG_PAUSE_SECONDS = 1.5
_MARGIN_SECONDS = 0.3  # of a long pause, kept beside the speech


@dataclass(frozen=True, eq=False)
class Speech:
    """Mono samples, and which of the detector's frames of them hold speech."""

    samples: np.ndarray
    rate: int
    frames: np.ndarray

    @classmethod
    def find(cls, samples: np.ndarray, rate: int) -> "Speech":
        """Run the detector on samples at any rate."""
        audio = Audio(samples, rate).resampled(rate if rate in detector.RATES else detector.RATES[0])
        return cls(samples, rate, detector.speech_frames(audio.samples, audio.rate))

    @property
    def seconds(self) -> float:
        """How long somebody speaks."""
        return round(int(self.frames.sum()) * detector.FRAME_SECONDS, 2)

    @property
    def shortage(self) -> str | None:
        """Why the recording cannot be used, as one word, or None if it can."""
        if self.seconds >= RECORDING_SECONDS:
            return None
        return "too-little-speech" if self.seconds else "no-speech"

    def without_long_pauses(self) -> np.ndarray:
        """Return the samples less any long stretch with no speech, which a network would mix into the voice."""
        edges = np.flatnonzero(np.diff(self.frames, prepend=True, append=True)).reshape(-1, 2)
        kept = []
        resume = 0
        for first, last in edges.tolist():
            start, end = first * detector.FRAME_SECONDS, last * detector.FRAME_SECONDS
            if end - start >= _LONG_PAUSE_SECONDS:
                if first:
                    kept.append(self.samples[resume : round((start + _MARGIN_SECONDS) * self.rate)])
                is_at_end = last == len(self.frames)
                resume = len(self.samples) if is_at_end else round((end - _MARGIN_SECONDS) * self.rate)
        return np.concatenate([*kept, self.samples[resume:]]) if resume else self.samples
