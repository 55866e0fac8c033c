"""A system that compares recordings as vectors."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from sv.augment.conditions import Augmentation
from sv.backend.cosine import Backend
from sv.embedding.extractor import Extractor
from sv.embedding.supervector import SupervectorExtractor
from sv.errors import SvError


@dataclass(frozen=True, eq=False)
class VectorSystem:
    """An extractor and a back end. A model is a float32 vector: the signature, then the back end's weights.

    `augmentation` adds copies to each enrolment recording. `room_extractor` takes the extractor's place for tests.
    """

    extractor: Extractor
    backend: Backend
    signature: np.ndarray
    augmentation: Augmentation | None = None
    room_extractor: Extractor | None = None

    @property
    def rate(self) -> int:
        return self.extractor.rate

    def statistics(self, samples: np.ndarray, key: str) -> np.ndarray:
        forms: Iterable[np.ndarray] = [samples]
        if augmentation := self.augmentation:
            forms = (augmentation.form(samples, key, number) for number in augmentation.numbers)
        return np.sum([self.backend.prepare_enrolment(self.extractor(form)) for form in forms], axis=0)

    def model(self, statistics: np.ndarray) -> np.ndarray:
        return np.concatenate([self.signature, self.backend.weights(statistics)])

    def check_model(self, model: np.ndarray) -> np.ndarray:
        size = len(self.signature) + self.extractor.size
        if model.shape != (size,) or (model[: len(self.signature)] != self.signature).any():
            raise SvError("the model was not enrolled with this system")
        return model.astype(np.float32, copy=False)

    def embed_test(self, samples: np.ndarray) -> np.ndarray:
        """Return a test's (size,) vector, before the back end."""
        return (self.room_extractor or self.extractor)(samples)

    def score(self, samples: np.ndarray, models: Iterable[np.ndarray]) -> np.ndarray:
        test = np.concatenate([0 * self.signature, self.backend.prepare_test(self.embed_test(samples))])
        # One product at a time, since a matrix product's rounding would depend on the other models.
        return np.array([model @ test for model in models], np.float64)


def sign(*fitted: np.ndarray) -> np.ndarray:
    """Return a signature, three whole numbers in float32, for the system that these arrays tell from all others."""
    digest = hashlib.sha256(b"".join(array.astype("<f4").tobytes() for array in fitted)).digest()
    return np.frombuffer(digest[:6], "<u2").astype(np.float32)


def adapt_to_room(system: VectorSystem, heard: Iterable[np.ndarray]) -> VectorSystem:
    """Return the system for the room in which these samples, of several people, were heard. Models stay valid."""
    extractor = system.extractor
    if not isinstance(extractor, SupervectorExtractor):
        raise SvError("only a system on supervectors can be adapted to a room")
    return replace(system, room_extractor=extractor.adapted(list(map(extractor.streams, heard))))
