"""Running a network once on a recording that several stages hear, as when it both enrols and is tested."""

import hashlib
from collections.abc import Iterable

import numpy as np

from sv.embedding.extractor import Extractor
from sv.embedding.network import same_fingerprint
from sv.errors import SvError

_MARK = "system"  # the key of a table's first entry


class RememberingExtractor:
    """This Extractor first looks in `known`, by a digest of the samples, and adds each new vector to `made`.

    Other samples under the same utterance key, such as a noisy copy's, therefore never get a wrong vector.
    """

    may_fork = False  # a forked worker's vectors would be lost

    def __init__(self, extractor: Extractor, known: dict[str, np.ndarray]) -> None:
        self._extractor = extractor
        self._known = known
        self.made: dict[str, np.ndarray] = {}
        self.rate = extractor.rate
        self.size = extractor.size
        self.long_pause_seconds = extractor.long_pause_seconds
        self.lowest_likeness = extractor.lowest_likeness
        self.same_voice_cosine = extractor.same_voice_cosine

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) vector of mono samples, which is made only if it is not known."""
        digest = hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()[:32]
        if digest in self._known:
            return self._known[digest]
        self.made[digest] = self._extractor(samples)
        return self.made[digest]


def to_entries(signature: np.ndarray, vectors: dict[str, np.ndarray]) -> list[tuple[str, np.ndarray]]:
    """Return a table of remembered vectors, headed by their system's signature."""
    return [(_MARK, signature), *sorted(vectors.items())]


def from_entries(signature: np.ndarray, entries: Iterable[tuple[str, object]]) -> dict[str, np.ndarray]:
    """Read what to_entries gave, if it came from the system with this signature."""
    vectors = {key: value for key, value in entries if isinstance(value, np.ndarray)}
    if not same_fingerprint(vectors.pop(_MARK, ()), signature):
        raise SvError("is not a table that --write-embeddings made with this system")
    return vectors
