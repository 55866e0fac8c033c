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
        """Return the length from which a stretch without speech is cut out: 1.5 for a network, and otherwise 3."""

    @property
    def lowest_likeness(self) -> float:
        """Return the cosine, after the back end, below which `enrol` takes two recordings for different people.

        One person's recordings from different days should fall below it in about two enrolments of a hundred. Until
        that is measured, -1 refuses none.
        """

    @property
    def same_voice_cosine(self) -> float | None:
        """Return the cosine, after the back end, above which `adapt-room` counts two stretches of speech as one voice.

        It is None for an extractor that cannot tell who is who within one place.
        """

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 vector of mono samples on the 16-bit scale."""
