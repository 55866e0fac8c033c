"""A GMM-UBM as a system: MAP-adapted means, and the mean log-likelihood ratio per frame."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sv.embedding.frames import DETECTORS, FrameExtractor
from sv.errors import SvError
from sv.gmm import lineage
from sv.gmm.adapt import RELEVANCE, map_adapt
from sv.gmm.model import DiagGmm
from sv.gmm.score import Scorer
from sv.gmm.stack import ModelCheck, ModelStack
from sv.gmm.stats import Stats, accumulate
from sv.io.audio import Audio
from sv.system.base import Speaker

_FREE_SETTINGS = ("dither", "vtln_warp")  # these may differ between enrolment and test
_MEAN_TOLERANCE = 1e-3  # standard deviations; allows for Kaldi's text form


@dataclass(frozen=True, eq=False)
class UbmSystem:
    """This System is a UBM with the front end that it was trained on."""

    ubm: DiagGmm
    front_end: FrameExtractor
    relevance: float = RELEVANCE
    top: int = 5

    may_fork = True
    calibration = None
    long_pause_seconds = 3.0  # its front end picks its own frames
    lowest_likeness = 0.03  # one person on different days falls below it in about two enrolments of a hundred

    def __post_init__(self) -> None:
        if self.front_end.vad not in DETECTORS:
            raise SvError(f"the front end's --vad must be one of {', '.join(DETECTORS)} here, not a table")
        if self.front_end.config.dim != self.ubm.dim:
            raise SvError(f"has dimension {self.ubm.dim}, but the front end gives {self.front_end.config.dim}")

    @property
    def rate(self) -> int:
        """Return the front end's sample rate in Hz."""
        return round(self.front_end.config.sample_frequency)

    def statistics(self, samples: np.ndarray, key: str) -> Stats:
        """Return a recording's counts and sums under the UBM."""
        return accumulate(self.ubm, self.front_end(key, Audio(samples, self.rate)), squares=False)

    def likeness(self, statistics: Sequence[Stats]) -> np.ndarray:
        """Return the (count, count) cosines of the recordings' adapted means, as scaled offsets from the UBM's."""
        ubm = self.ubm
        scale = np.sqrt(ubm.weights[:, None] / ubm.variances)
        offsets = np.array([((map_adapt(ubm, each).means - ubm.means) * scale).ravel() for each in statistics])
        offsets /= np.linalg.norm(offsets, axis=1, keepdims=True)
        return offsets @ offsets.T

    def speaker(self, statistics: Stats, speech_seconds: float) -> Speaker:
        """Adapt the UBM's means to summed statistics."""
        model = map_adapt(self.ubm, statistics, relevance=self.relevance)
        return Speaker(model, speech_seconds, self._settings())

    def _settings(self) -> dict[str, Any]:
        return asdict(self.front_end.config) | {"vad": self.front_end.vad}

    def check(self, speaker: Speaker) -> None:
        """Refuse a speaker who was enrolled with another UBM or another front end."""
        if not isinstance(speaker.model, DiagGmm):
            raise SvError("the model was not enrolled with this system")
        ubm = self.ubm
        model = speaker.model
        if ubm.parent and not lineage.differ(ubm.parent, model.fingerprint):
            raise SvError("is the UBM, and the SYSTEM is a speaker's model: they are swapped")
        try:
            ModelCheck(ubm)(model)
        except SvError:
            raise SvError("the model was enrolled with another UBM, or more than its means were adapted") from None
        if (abs(model.means - ubm.means) < _MEAN_TOLERANCE * ubm.variances**0.5).all():
            raise SvError("is the UBM itself, not a speaker")
        settings = self._settings()
        for name, value in (speaker.front_end or {}).items():
            if name not in _FREE_SETTINGS and settings.get(name) != value:
                option = "--" + name.replace("_", "-")
                raise SvError(
                    f"the model was enrolled with {option}={value}, but the front end has {settings.get(name)}"
                )

    def scorer(self, speakers: Sequence[Speaker]) -> Callable[[np.ndarray, str], np.ndarray]:
        """Return a function of (samples, key) that gives each speaker's mean log-likelihood ratio per frame."""
        stack = ModelStack(self.ubm, len(speakers))
        for number, speaker in enumerate(speakers):
            assert isinstance(speaker.model, DiagGmm)
            stack.put(number, speaker.model)
        score = Scorer(self.ubm, stack.models, top=self.top)
        return lambda samples, key: score(self.front_end(key, Audio(samples, self.rate)))
