"""Back ends whose score is one dot product, of a speaker's weights and a test's vector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from sv.backend.lda import apply_transform
from sv.backend.transforms import Damping, unit


class Backend(Protocol):
    """A back end scores a trial as weights(sum of prepare_enrolment(each vector)) @ prepare_test(the test's vector).

    Every vector here is (size,) float32, as the extractor gives it. The weights usually have length 1, and a model
    whose weights are longer than 4 is refused as damaged.
    """

    def prepare_enrolment(self, vector: np.ndarray) -> np.ndarray:
        """Return what one recording adds to its speaker's total."""

    def weights(self, total: np.ndarray) -> np.ndarray:
        """Return a speaker's side of the product."""

    def prepare_test(self, vector: np.ndarray) -> np.ndarray:
        """Return a test's side of the product."""

    def likeness(self, totals: Sequence[np.ndarray]) -> np.ndarray:
        """Return the (count, count) cosines of enrolment totals with one another."""


@dataclass(frozen=True, eq=False)
class DampedCosine:
    """This back end is for vectors that join several parts of unit length. The parts' scores add up.

    A part scores m' P t / sqrt(m' P m), where P is its damping, and m and t are the speaker's and the test's offsets
    from its centre.

    Some tests resemble everybody. So with a `cohort`, as with T-norm, each is divided by the root mean square of its
    scores on the training speakers. That is the length of `cohort` (rank, size) times the test.
    """

    parts: list[Damping]
    cohort: np.ndarray | None = None

    def with_cohort(self, totals: Iterable[np.ndarray], rank: int) -> "DampedCosine":
        """Return this back end with the `rank` leading directions of these speakers' models as its cohort."""
        models = np.array([self.weights(total) for total in totals])
        mixtures = np.linalg.eigh(models @ models.T).eigenvectors[:, -rank:]
        return replace(self, cohort=mixtures.T @ models / np.float32(np.sqrt(len(models))))

    def _split(self, vector: np.ndarray) -> list[np.ndarray]:
        return np.split(vector, np.cumsum([len(part.centre) for part in self.parts[:-1]], dtype=int))

    def prepare_enrolment(self, vector: np.ndarray) -> np.ndarray:
        """Return the vector as it is."""
        return vector

    def weights(self, total: np.ndarray) -> np.ndarray:
        """Return P m / sqrt(m' P m) for each part. This side takes all the damping, so a test needs no projection."""
        weights = []
        for damping, part in zip(self.parts, self._split(total)):
            offset = unit(part) - damping.centre
            damped = damping(offset)
            weights.append(damped / np.sqrt(damped @ offset))
        return np.concatenate(weights)

    def prepare_test(self, vector: np.ndarray) -> np.ndarray:
        """Return the vector's offset from the centre, scaled against the cohort if there is one."""
        offset = vector - np.concatenate([part.centre for part in self.parts])
        return offset if self.cohort is None else offset / np.linalg.norm(self.cohort @ offset)

    def likeness(self, totals: Sequence[np.ndarray]) -> np.ndarray:
        """Return each total's score on each other, over the other's score on itself, made symmetric."""
        weights = np.array([self.weights(total) for total in totals])
        units = [np.concatenate([unit(part) for part in self._split(total)]) for total in totals]
        products = weights @ np.array([self.prepare_test(vector) for vector in units]).T
        cosines = products / np.diag(products)
        return (cosines + cosines.T) / 2


@dataclass(frozen=True, eq=False)
class Cosine:
    """This back end gives the cosine of a test and the mean of a speaker's vectors, each brought to unit length.

    `ignored` (count, size) are orthonormal directions, which are taken out of every vector first.
    """

    ignored: np.ndarray | None = None

    def prepare_enrolment(self, vector: np.ndarray) -> np.ndarray:
        """Treat an enrolment's vector as a test's is treated."""
        return self.prepare_test(vector)

    def weights(self, total: np.ndarray) -> np.ndarray:
        """Return the total at unit length."""
        return unit(total)

    def prepare_test(self, vector: np.ndarray) -> np.ndarray:
        """Return the vector, less its ignored directions, at unit length."""
        return unit(vector if self.ignored is None else vector - (self.ignored @ vector) @ self.ignored)

    def likeness(self, totals: Sequence[np.ndarray]) -> np.ndarray:
        """Return the (count, count) cosines of the totals."""
        vectors = np.array([unit(total) for total in totals])
        return vectors @ vectors.T


@dataclass(frozen=True, eq=False)
class WhitenedCosine(Cosine):
    """This is the cosine after every vector has been through the (size, size + 1) affine map `whitening`."""

    whitening: np.ndarray = field(kw_only=True)

    def prepare_test(self, vector: np.ndarray) -> np.ndarray:
        """Return the whitened vector at unit length."""
        return super().prepare_test(apply_transform(self.whitening, vector))
