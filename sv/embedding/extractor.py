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

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 vector of mono samples on the 16-bit scale."""
