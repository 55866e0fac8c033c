"""What enrolling and deciding need of a system, whatever its models are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sv.backend.calibration import Calibration
from sv.gmm.model import DiagGmm


@dataclass(frozen=True, eq=False)
class Speaker:
    """A speaker is an enrolled person.

    A vector model begins with its system's signature. A GMM has the settings of its front end beside it, unless it
    comes from a bare DiagGmm.
    """

    model: np.ndarray | DiagGmm
    speech_seconds: float | None = None
    front_end: dict[str, Any] | None = None


class System(Protocol):
    """A system enrols and scores. Samples are mono, on the 16-bit scale and at `rate`.

    Random draws depend on a recording's `key`.
    """

    @property
    def rate(self) -> int:
        """Return the sample rate that it takes, in Hz."""

    @property
    def may_fork(self) -> bool:
        """Tell whether forked workers can share it."""

    @property
    def calibration(self) -> Calibration | None:
        """Return how strangers score, if that is known."""

    @property
    def long_pause_seconds(self) -> float:
        """Return how long a stretch without speech must last to be cut out first."""

    @property
    def lowest_likeness(self) -> float:
        """Return the likeness below which two recordings are clearly of different people."""

    def statistics(self, samples: np.ndarray, key: str) -> Any:
        """Return what one enrolment recording gives. A speaker's statistics add up."""

    def likeness(self, statistics: Sequence[Any]) -> np.ndarray:
        """Return how alike each pair of enrolment recordings is, as (count, count) cosines."""

    def speaker(self, statistics: Any, speech_seconds: float) -> Speaker:
        """Make a speaker from summed statistics."""

    def check(self, speaker: Speaker) -> None:
        """Refuse a speaker whom another system enrolled."""

    def scorer(self, speakers: Sequence[Speaker]) -> Callable[[np.ndarray, str], np.ndarray]:
        """Return a function of (samples, key) that gives one score for each of these checked speakers."""
