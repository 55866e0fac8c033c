"""A trained robust system: enrolment, adaptation to a room, and scoring."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sv.augment.conditions import Conditions
from sv.compensation.channel import estimate_offset
from sv.compensation.robust.design import Design
from sv.compensation.robust.streams import StreamExtractor
from sv.errors import SvError
from sv.gmm.model import DiagGmm
from sv.gmm.supervectors import Spread, supervector


@dataclass(frozen=True, eq=False)
class StreamModel:
    ubm: DiagGmm
    whiteners: np.ndarray
    spread: Spread
    offset: np.ndarray  # the room's colour, which is removed from tests only


def versions(design: Design, conditions: Conditions) -> range:
    """The numbers of a recording's versions; -1 is the recording itself, which no test in a room resembles."""
    return range(0 if conditions.room and design.copies else -1, design.copies)


def version(conditions: Conditions, samples: np.ndarray, key: str, number: int) -> np.ndarray:
    return samples if number < 0 else conditions.copy(samples, key, number)


@dataclass(frozen=True, eq=False)
class RobustSystem:
    """Samples are mono, at conditions.rate. A model is a float32 vector that starts with the system's signature."""

    design: Design
    conditions: Conditions
    streams: list[StreamModel]

    @cached_property
    def extract(self) -> StreamExtractor:
        return StreamExtractor(self.design, self.conditions.rate)

    @cached_property
    def signature(self) -> np.ndarray:
        """Tells this system's models from another's. Adapting to a room keeps it."""
        digest = hashlib.sha256(
            b"".join(stream.spread.centre.astype("<f4").tobytes() for stream in self.streams)
        ).digest()
        return np.frombuffer(digest[:6], "<u2").astype(np.float32)

    def _supervectors(self, features: Iterable[np.ndarray]) -> list[np.ndarray]:
        return [
            supervector(s.ubm, s.whiteners, frames, self.design.relevance) for s, frames in zip(self.streams, features)
        ]

    def statistics(self, samples: np.ndarray, key: str) -> np.ndarray:
        """Of one clean enrolment recording. Add up a speaker's, then call `model`."""
        copies = (version(self.conditions, samples, key, n) for n in versions(self.design, self.conditions))
        return np.sum([np.concatenate(self._supervectors(self.extract(copy))) for copy in copies], axis=0)

    def model(self, statistics: np.ndarray) -> np.ndarray:
        parts = np.split(statistics, np.cumsum([stream.ubm.means.size for stream in self.streams]))
        return np.concatenate(
            [self.signature, *(stream.spread.detector(part) for stream, part in zip(self.streams, parts))]
        )

    def check_model(self, model: np.ndarray) -> np.ndarray:
        size = len(self.signature) + sum(stream.ubm.means.size for stream in self.streams)
        if model.shape != (size,) or (model[: len(self.signature)] != self.signature).any():
            raise SvError("the model was not enrolled with this system")
        return model.astype(np.float32, copy=False)

    def adapted(self, heard: list[list[np.ndarray]]) -> "RobustSystem":
        """For the room in which these recordings, each passed through `extract`, were heard. Models stay valid."""
        offsets = (
            estimate_offset(stream.ubm, np.concatenate(frames), shape.cepstra)
            for stream, shape, frames in zip(self.streams, self.design.streams, zip(*heard))
        )
        return replace(self, streams=[replace(stream, offset=offset) for stream, offset in zip(self.streams, offsets)])

    def score(self, samples: np.ndarray, models: Iterable[np.ndarray]) -> np.ndarray:
        """One recording against each model; the streams' scores are summed."""
        vectors = self._supervectors(
            frames - stream.offset for stream, frames in zip(self.streams, self.extract(samples))
        )
        test = np.concatenate(
            [0 * self.signature, *(vector - stream.spread.centre for stream, vector in zip(self.streams, vectors))]
        )
        # One product at a time, since a matrix product's rounding would depend on the other models.
        return np.array([model @ test for model in models], np.float64)
