"""From a recording to a decision: is this the claimed person, and who of these people is it?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sv.errors import SvError, blame
from sv.evaluation.floor import NO_SPEECH_SCORE
from sv.io.objects import Value
from sv.io.recordings import AnyRecording, RecordingInput, as_entry
from sv.system.base import Speaker, System
from sv.system.speech import listen

FALSE_ACCEPT_PERCENT = 1.0


@dataclass(frozen=True)
class Decision:
    """A decision's `name` is who was recognised, or None, and its `score` is the best speaker's.

    Where no score could be computed, `cause` says why.
    """

    name: str | None
    score: float
    threshold: float
    speech_seconds: float
    cause: str | None = None

    @property
    def accepted(self) -> bool:
        """Tell whether anybody was recognised."""
        return self.name is not None

    def __bool__(self) -> bool:
        """Be true only on acceptance, so that `if verify(...)` does not let everyone in."""
        return self.accepted


def choose_threshold(system: System, false_accept: float | None, threshold: float | None, people: int = 1) -> float:
    """Return `threshold` if it is given, or else the one at which `false_accept` % of strangers are accepted."""
    if threshold is not None:
        if false_accept is not None:
            raise SvError("give --false-accept or --threshold, not both")
        if math.isnan(threshold):
            raise SvError("the threshold is not a number")
        return threshold
    if system.calibration is None:
        raise SvError(
            "the system has no calibration, so give --threshold; compute-eer --false-accept finds one from trials"
        )
    return system.calibration.threshold(FALSE_ACCEPT_PERCENT if false_accept is None else false_accept, people)


def accepts(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Decide on each score. A test with too little speech is rejected at any threshold."""
    return (scores >= threshold) & (scores != NO_SPEECH_SCORE)


class Gallery:
    """A gallery holds named speakers, ready to be compared with any number of recordings.

    `false_accept` is the percentage of strangers who are taken for any of them. `threshold` is a score in its place.
    `checked` says that load_speakers was given this system, and so has refused any other's speakers already.
    """

    def __init__(
        self,
        system: System,
        speakers: Mapping[str, Speaker],
        *,
        false_accept: float | None = None,
        threshold: float | None = None,
        checked: bool = False,
    ) -> None:
        if not speakers:
            raise SvError("there is no speaker to compare with")
        if not checked:
            for name, speaker in speakers.items():
                with blame(name):
                    system.check(speaker)
        self.system = system
        self.threshold = choose_threshold(system, false_accept, threshold, len(speakers))
        self._names = list(speakers)
        self._score = system.scorer(list(speakers.values()))

    def decide(self, key: str, value: Value) -> Decision:
        """Judge one mono recording at the system's rate."""
        speech = listen(self.system, value)
        if speech.shortage:
            return Decision(None, NO_SPEECH_SCORE, self.threshold, speech.seconds, speech.shortage)
        scores = self._score(speech.samples, key)
        best = int(scores.argmax())
        name = self._names[best] if accepts(scores, self.threshold)[best] else None
        return Decision(name, float(scores[best]), self.threshold, speech.seconds)

    def __call__(self, recording: AnyRecording, audio_input: RecordingInput | None = None) -> Decision:
        """Judge a path or an Audio."""
        [entry] = (audio_input or RecordingInput()).convert([as_entry(recording)], self.system.rate, allow_empty=True)
        return self.decide(entry.key, entry.load())


def identify(
    system: System,
    speakers: Mapping[str, Speaker],
    recording: AnyRecording,
    *,
    false_accept: float | None = None,
    threshold: float | None = None,
    audio_input: RecordingInput | None = None,
) -> Decision:
    """Find which of the named speakers, if any, speaks in a path or an Audio. Gallery describes the options."""
    return Gallery(system, speakers, false_accept=false_accept, threshold=threshold)(recording, audio_input)


def verify(
    system: System,
    speaker: Speaker,
    recording: AnyRecording,
    *,
    false_accept: float | None = None,
    threshold: float | None = None,
    audio_input: RecordingInput | None = None,
) -> Decision:
    """Decide whether it is this speaker who speaks in a path or an Audio. Gallery describes the options."""
    gallery = Gallery(system, {"the speaker": speaker}, false_accept=false_accept, threshold=threshold)
    return gallery(recording, audio_input)
