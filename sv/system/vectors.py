"""A system that compares recordings as vectors."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sv.backend.calibration import Calibration
from sv.backend.cosine import Backend
from sv.backend.strangers import Strangers
from sv.embedding.extractor import Extractor
from sv.embedding.network import NetworkExtractor, same_fingerprint
from sv.embedding.remembered import RememberingExtractor
from sv.errors import SvError
from sv.frontend import acoustics
from sv.io.arrays import check_finite
from sv.io.audio import Audio
from sv.system.base import Speaker

if TYPE_CHECKING:  # noises and rooms are slow to import, and a network has no use for them
    from sv.augment.conditions import Augmentation

_LONGEST_WEIGHTS = 4.01  # at most 1 for each of at most 16 streams
_OTHER_SEX_DEVIATIONS = 0.25  # by which a mixed group scores below strangers of one sex, whom thresholds are for


@dataclass(frozen=True, eq=False)
class Bystanders:
    """Bystanders are people who were heard in the tests' place, summed up by their mean test `vector` and `traits`.

    A speaker's scores are lowered by the share `trust` of what these people score beyond expectation.
    """

    vector: np.ndarray
    traits: np.ndarray
    trust: float


@dataclass(frozen=True, eq=False)
class VectorSystem:
    """This System is an extractor, a back end and, once it is calibrated, a model of how `strangers` score.

    Enrolment goes from each recording's `total`, the sum of its forms' prepared vectors, to its `statistics`, which add
    its traits. Those are summed over a speaker and become a `model`: one float32 vector of the `signature` (see sign),
    the back end's weights, and any traits.

    `augmentation` adds copies to each enrolment recording. Adapting to a place sets `room_extractor`, which stands in
    for the extractor on tests, or `bystanders`, or both.
    """

    extractor: Extractor
    backend: Backend
    signature: np.ndarray
    augmentation: "Augmentation | None" = None
    room_extractor: Extractor | None = None
    calibration: Calibration | None = None
    strangers: Strangers | None = None
    bystanders: Bystanders | None = None
    credit: str | None = None  # for the data that a shipped system was fitted on

    @property
    def rate(self) -> int:
        """Return the extractor's sample rate in Hz."""
        return self.extractor.rate

    @property
    def may_fork(self) -> bool:
        """Tell whether forked workers can share the extractor."""
        return self.extractor.may_fork

    @property
    def long_pause_seconds(self) -> float:
        """Return the length from which the extractor wants pauses cut out."""
        return self.extractor.long_pause_seconds

    @property
    def lowest_likeness(self) -> float:
        """Return the likeness below which the extractor's vectors are of different people."""
        return self.extractor.lowest_likeness

    @cached_property
    def _weights(self) -> slice:
        """Return where a model's weights lie. Its signature comes before them, and its traits after."""
        return slice(len(self.signature), len(self.signature) + self.extractor.size)

    def _checked(self, maker: object, vector: np.ndarray) -> np.ndarray:
        """Return an extractor's or a back end's vector, or name its maker if it is unusable."""
        name = type(maker).__name__
        if vector.shape != (self.extractor.size,):
            raise SvError(f"{name} gave a vector of shape {vector.shape}, but the size is {self.extractor.size}")
        return check_finite(vector, f"{name} gave")

    def remembering(self, known: dict[str, np.ndarray]) -> tuple["VectorSystem", dict[str, np.ndarray]]:
        """Return a system that takes its network's vectors from `known` if it can, and a table that gains the rest.

        Supervectors are not remembered, since they are about as large as their audio and quick to make.
        """
        if not isinstance(self.extractor, NetworkExtractor):
            return self, {}
        extractor = RememberingExtractor(self.extractor, known)
        return replace(self, extractor=extractor), extractor.made

    def acoustics(self, samples: np.ndarray) -> np.ndarray:
        """Return a recording's acoustic measures."""
        return acoustics.measure_acoustics(Audio(samples, self.rate).resampled(acoustics.RATE).samples)

    def traits(self, samples: np.ndarray) -> np.ndarray:
        """Return a recording's traits, of which a system that knows nothing of strangers has none."""
        return self.strangers.reader(self.acoustics(samples)) if self.strangers else np.zeros(0, np.float32)

    def total(self, samples: np.ndarray, key: str, vector: np.ndarray | None = None) -> np.ndarray:
        """Return the back end's (size,) sum over a recording's forms. `vector` is the original's, if that is known."""
        forms = self.augmentation.forms(samples, key) if self.augmentation else [samples]
        vectors = [vector if form is samples and vector is not None else self.extractor(form) for form in forms]
        prepared = [self.backend.prepare_enrolment(self._checked(self.extractor, each)) for each in vectors]
        return self._checked(self.backend, np.sum(prepared, axis=0))

    def statistics(self, samples: np.ndarray, key: str) -> np.ndarray:
        """Return the recording's total, followed by its traits in proportion to that total's length."""
        total = self.total(samples, key)
        return np.concatenate([total, self.traits(samples) * np.linalg.norm(total)])

    def likeness(self, statistics: Sequence[np.ndarray]) -> np.ndarray:
        """Return the back end's (count, count) cosines of the recordings' totals."""
        return self.backend.likeness([each[: self.extractor.size] for each in statistics])

    def model(self, statistics: np.ndarray) -> np.ndarray:
        """Make a model from a speaker's summed statistics."""
        total, traits = np.split(statistics, [self.extractor.size])
        return np.concatenate([self.signature, self.backend.weights(total), traits / np.linalg.norm(total)])

    def speaker(self, statistics: np.ndarray, speech_seconds: float) -> Speaker:
        """Make a speaker from summed statistics."""
        return Speaker(self.model(statistics), speech_seconds)

    def check_model(self, model: object) -> np.ndarray:
        """Return the model as float32 if it is one of this system's, and refuse it otherwise."""
        span = self._weights
        if not (
            isinstance(model, np.ndarray)
            and model.shape in (self.signature.shape, (span.stop + acoustics.TRAITS * bool(self.strangers),))
            and same_fingerprint(model[: span.start], self.signature)
        ):
            raise SvError("the model was not enrolled with this system")
        if len(model) == span.start:
            raise SvError("the speaker had too little speech, so --keep-going gave them no model")
        weights = model[span]
        if not 0 < weights.dot(weights) < _LONGEST_WEIGHTS**2:
            raise SvError("the model is damaged: its weights are all zero, or longer than enrolment makes them")
        traits = model[span.stop :].tolist()
        # The last trait is 1 for one recording, and more for several.
        if traits and not (math.isfinite(sum(traits)) and traits[-1] > 0.99):
            raise SvError("the model is damaged: its traits are none that enrolment gives")
        return model.astype(np.float32, copy=False)

    def check(self, speaker: Speaker) -> None:
        """Refuse a speaker whom another system enrolled."""
        self.check_model(speaker.model)

    def scorer(self, speakers: Sequence[Speaker]) -> Callable[[np.ndarray, str], np.ndarray]:
        """Return a function of (samples, key) that gives one score for each of these checked speakers."""
        models = [np.asarray(speaker.model, np.float32) for speaker in speakers]
        return lambda samples, key: self.score(samples, models)

    def embed_test(self, samples: np.ndarray) -> np.ndarray:
        """Return a test's (size,) vector, before the back end."""
        extractor = self.room_extractor or self.extractor
        return self._checked(extractor, extractor(samples))

    def score(self, samples: np.ndarray, models: Iterable[np.ndarray]) -> np.ndarray:
        """Score one recording against each model. This does not ask whether it holds speech."""
        test = self.backend.prepare_test(self.embed_test(samples))
        bystanders = self.bystanders
        if bystanders:
            test = test - np.float32(bystanders.trust) * bystanders.vector
        models = list(models)
        span = self._weights
        # One product at a time, since a matrix product's rounding would depend on the other models.
        scores = np.array([model[span] @ test for model in models], np.float64)
        if not self.strangers or not models:
            return scores
        enrolled = np.array([model[span.stop :] for model in models])
        if bystanders:
            scores += bystanders.trust * self.strangers.expected(enrolled, bystanders.traits)
        scores = self.strangers.normalise(scores, enrolled, self.traits(samples))
        if bystanders:
            scores -= bystanders.trust * _OTHER_SEX_DEVIATIONS
        return self.calibration.score(scores) if self.calibration else scores


def sign(*fitted: np.ndarray) -> np.ndarray:
    """Return a signature, three whole numbers in float32, for the system that these arrays tell from all others."""
    digest = hashlib.sha256(b"".join(array.astype("<f4").tobytes() for array in fitted)).digest()
    return np.frombuffer(digest[:6], "<u2").astype(np.float32)
