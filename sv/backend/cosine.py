"""Back ends whose score is one dot product, of a speaker's weights and a test's vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sv.backend.transforms import Damping, unit


class Backend(Protocol):
    """Every vector here is (size,), as the extractor gives it."""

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
    """For vectors that join several parts of unit length. Each part has its own damping, and their scores add up."""

    parts: list[Damping]

    def _split(self, vector: np.ndarray) -> list[np.ndarray]:
        return np.split(vector, np.cumsum([len(part.centre) for part in self.parts[:-1]], dtype=int))

    def prepare_enrolment(self, vector: np.ndarray) -> np.ndarray:
        return vector

    def weights(self, total: np.ndarray) -> np.ndarray:
        """The speaker's side takes all the damping, so that a test needs no projection."""
        weights = []
        for damping, part in zip(self.parts, self._split(total)):
            offset = unit(part) - damping.centre
            damped = damping(offset)
            weights.append(damped / np.sqrt(damped @ offset))
        return np.concatenate(weights)

    def prepare_test(self, vector: np.ndarray) -> np.ndarray:
        return vector - np.concatenate([part.centre for part in self.parts])

    def likeness(self, totals: Sequence[np.ndarray]) -> np.ndarray:
        weights = np.array([self.weights(total) for total in totals])
        units = [np.concatenate([unit(part) for part in self._split(total)]) for total in totals]
        products = weights @ np.array([self.prepare_test(vector) for vector in units]).T
        cosines = products / np.diag(products)
        return (cosines + cosines.T) / 2


class Cosine:
    """The cosine of a test and the mean of a speaker's vectors, each first brought to unit length."""

    def prepare_enrolment(self, vector: np.ndarray) -> np.ndarray:
        return unit(vector)

    def weights(self, total: np.ndarray) -> np.ndarray:
        return unit(total)

    def prepare_test(self, vector: np.ndarray) -> np.ndarray:
        return unit(vector)

    def likeness(self, totals: Sequence[np.ndarray]) -> np.ndarray:
        vectors = np.array([unit(total) for total in totals])
        return vectors @ vectors.T
