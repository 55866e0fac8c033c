"""What a system needs of whatever makes its vectors."""

from typing import Protocol

import numpy as np


class Extractor(Protocol):
    """Turns a recording into one vector."""

    @property
    def rate(self) -> int:
        """The sample rate that it takes, in Hz."""

    @property
    def size(self) -> int:
        """The length of its vectors."""

    @property
    def may_fork(self) -> bool:
        """Whether forked workers can share it. If not, it must release the GIL, and threads share it."""

    @property
    def long_pause_seconds(self) -> float:
        """A stretch without speech that lasts this long is cut out before a system enrols or scores a recording."""

    @property
    def lowest_likeness(self) -> float:
        """The cosine below which two recordings are clearly of different people.

        One person's recordings from different days should fall below it in about two enrolments of a hundred.
        """

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 vector of mono samples on the 16-bit scale."""
