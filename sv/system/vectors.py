"""A system that compares recordings as vectors."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sv.augment.conditions import Augmentation
from sv.backend.calibration import Calibration
from sv.backend.cosine import Backend
from sv.embedding.extractor import Extractor
from sv.embedding.network import same_fingerprint
from sv.errors import SvError
from sv.system.base import Speaker

_LONGEST_WEIGHTS = 4.01  # at most 1 for each of at most 16 streams


@dataclass(frozen=True, eq=False)
class VectorSystem:
    """An extractor and a back end. A model is a float32 vector: the signature, then the back end's weights.

    `augmentation` adds copies to each enrolment recording. `room_extractor` takes the extractor's place for tests.
    The methods that have no docstring here are described in sv.system.base.System.
    """

    extractor: Extractor
    backend: Backend
    signature: np.ndarray
    augmentation: Augmentation | None = None
    room_extractor: Extractor | None = None
    calibration: Calibration | None = None

    @property
    def rate(self) -> int:
        return self.extractor.rate

    @property
    def may_fork(self) -> bool:
        return self.extractor.may_fork

    @property
    def long_pause_seconds(self) -> float:
        return self.extractor.long_pause_seconds

    @property
    def lowest_likeness(self) -> float:
        return self.extractor.lowest_likeness

    def statistics(self, samples: np.ndarray, key: str) -> np.ndarray:
        forms: Iterable[np.ndarray] = [samples]
        if augmentation := self.augmentation:
            forms = (augmentation.form(samples, key, number) for number in augmentation.numbers)
        return np.sum([self.backend.prepare_enrolment(self.extractor(form)) for form in forms], axis=0)

    def likeness(self, statistics: Sequence[np.ndarray]) -> np.ndarray:
        return self.backend.likeness(statistics)

    def model(self, statistics: np.ndarray) -> np.ndarray:
        """Make a model from a speaker's summed statistics."""
        return np.concatenate([self.signature, self.backend.weights(statistics)])

    def speaker(self, statistics: np.ndarray, speech_seconds: float) -> Speaker:
        return Speaker(self.model(statistics), speech_seconds)

    def check_model(self, model: object) -> np.ndarray:
        """Return the model as float32 if it is one of this system's, and refuse it otherwise."""
        marked = len(self.signature)
        if (
            not isinstance(model, np.ndarray)
            or model.shape != (marked + self.extractor.size,)
            or not same_fingerprint(model[:marked], self.signature)
        ):
            raise SvError("the model was not enrolled with this system")
        if not 0 < np.linalg.norm(model[marked:]) < _LONGEST_WEIGHTS:
            raise SvError("the model is damaged: its weights are all zero, or longer than enrolment makes them")
        return model.astype(np.float32, copy=False)

    def check(self, speaker: Speaker) -> None:
        self.check_model(speaker.model)

    def scorer(self, speakers: Sequence[Speaker]) -> Callable[[np.ndarray, str], np.ndarray]:
        models = [np.asarray(speaker.model, np.float32) for speaker in speakers]
        return lambda samples, key: self.score(samples, models)

    def embed_test(self, samples: np.ndarray) -> np.ndarray:
        """Return a test's (size,) vector, before the back end."""
        return (self.room_extractor or self.extractor)(samples)

    def score(self, samples: np.ndarray, models: Iterable[np.ndarray]) -> np.ndarray:
        """Score one recording against each model. This does not ask whether it holds speech."""
        test = np.concatenate([0 * self.signature, self.backend.prepare_test(self.embed_test(samples))])
        # One product at a time, since a matrix product's rounding would depend on the other models.
        return np.array([model @ test for model in models], np.float64)


def sign(*fitted: np.ndarray) -> np.ndarray:
    """Return a signature, three whole numbers in float32, for the system that these arrays tell from all others."""
    digest = hashlib.sha256(b"".join(array.astype("<f4").tobytes() for array in fitted)).digest()
    return np.frombuffer(digest[:6], "<u2").astype(np.float32)
