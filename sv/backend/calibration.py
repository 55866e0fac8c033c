"""From the share of strangers who may be accepted to a threshold, and from scores to likelihood ratios."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sv.errors import SvError

_PERCENTS = (50.0, 20.0, 10.0, 5.0, 2.0, 1.0, 0.5, 0.2, 0.1)
_FEWEST_PAIRS = 10  # of speakers above a threshold, for it to be measured and not extrapolated
# The share of true speakers who are taken to sound like strangers, for a cold or a put-on voice. No ratio is below it.
_DISGUISED = 0.01


def _deviate(share: float) -> float:
    """Return how many standard deviations above its mean a normal variable lies with probability `share`."""
    return -NormalDist().inv_cdf(share)


@dataclass(frozen=True)
class Calibration:
    """Strangers of the same sex reach thresholds[i] in percents[i] % of their trials. `speakers` gave those trials.

    `ratio`, where target trials across days were at hand, is the slope and the offset that make a score a natural
    log-likelihood ratio. The system then reports its scores and thresholds as such.
    """

    percents: tuple[float, ...]
    thresholds: tuple[float, ...]
    speakers: int
    ratio: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        in_order = all(np.diff([100, *self.percents, 0]) < 0) and all(np.diff(self.thresholds) > 0)
        if not np.isfinite(self.thresholds).all():
            raise SvError("the calibration has a threshold that is not finite")
        if len(self.percents) != len(self.thresholds) or len(self.percents) < 2 or not in_order:
            raise SvError("the calibration's thresholds do not rise as its rates fall")
        if self.ratio:
            slope, *others = self.ratio
            if not (len(others) == 1 and slope > 0 and np.isfinite(self.ratio).all()):
                raise SvError("the calibration's likelihood ratios do not rise with its scores")

    @classmethod
    def fit(cls, scores: np.ndarray, *, speakers: int, pairs: int, same_sex: bool) -> "Calibration":
        """Fit to strangers' scores, which come from `pairs` different pairs of speakers.

        Unless the pairs are known to be of the same sex, half are taken to be of different sexes and never accepted.
        """
        dilution = 1 if same_sex else 2
        measurable = [percent for percent in _PERCENTS if pairs * percent / 100 / dilution >= _FEWEST_PAIRS]
        percents = _PERCENTS[: max(len(measurable), 3)]
        thresholds = np.quantile(scores, 1 - np.array(percents) / 100 / dilution)
        return cls(percents, tuple(thresholds.round(6).tolist()), speakers)

    def score(self, scores: np.ndarray) -> np.ndarray:
        """Return scores as the system reports them."""
        if not self.ratio:
            return scores
        slope, offset = self.ratio
        return np.logaddexp(math.log(_DISGUISED), math.log1p(-_DISGUISED) + slope * scores + offset)

    def threshold(self, percent: float, people: int = 1) -> float:
        """Return the score with which `percent` % of strangers are taken for any of `people` enrolled people.

        Beyond the measured rates, the scores' tail is continued as a normal one.
        """
        if not 0 < percent < 100:
            raise SvError(f"--false-accept is {percent:g}, but must be a percentage above 0 and below 100")
        share_for_each = -math.expm1(math.log1p(-percent / 100) / people)  # 1 - (1 - share) ** (1 / people)
        wanted = _deviate(share_for_each)
        deviates = [_deviate(each / 100) for each in self.percents]
        # The steepest rise to the last point errs on the safe side.
        slope = max(
            (self.thresholds[-1] - threshold) / (deviates[-1] - deviate)
            for deviate, threshold in zip(deviates[:-1][:3], self.thresholds)
        )
        beyond = wanted - min(max(wanted, deviates[0]), deviates[-1])
        return float(self.score(np.array(np.interp(wanted, deviates, self.thresholds) + slope * beyond)))
