"""What a system needs of whatever makes its vectors."""

from typing import Protocol

import numpy as np


class Extractor(Protocol):
    """An extractor turns a recording into one vector. Plain attributes will do for the properties."""

    @property
    def rate(self) -> int:
        """Return the sample rate that it takes, in Hz."""

    @property
    def size(self) -> int:
        """Return the length of its vectors."""

    @property
    def may_fork(self) -> bool:
        """Tell whether forked workers can share it. If not, threads do, and it should release the GIL."""

    @property
    def long_pause_seconds(self) -> float:
        """Return how long a stretch without speech must last to be cut out before a system hears the recording."""

    @property
    def lowest_likeness(self) -> float:
        """Return the cosine below which two recordings are clearly of different people.

        One person's recordings from different days should fall below it in about two enrolments of a hundred.
        """

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 vector of mono samples on the 16-bit scale."""
