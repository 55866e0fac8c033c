"""The ROC and its equal error rate. A trial is accepted when its score is at least the threshold."""

from bisect import bisect_left
from functools import cached_property

import numpy as np

from sv.errors import SvError, check_vector

ROUNDING = 1e-12  # so that 29% of 100 trials is 29 of them, and not 28.999...


def check_labels(is_target: np.ndarray) -> None:
    """Refuse labels that are not a vector of booleans; numbers would be taken for indices."""
    check_vector("the labels", is_target)
    if is_target.dtype != bool:
        raise SvError(f"the labels must be booleans, not {is_target.dtype}")


class Roc:
    """A ROC gives the error rates of a vector of target scores and one of nontarget scores. Rates are fractions."""

    def __init__(self, targets: np.ndarray, nontargets: np.ndarray) -> None:
        if np.ndim(targets) != 1 or np.ndim(nontargets) != 1:
            raise SvError("the target and the nontarget scores must each be a vector")
        if not len(targets) or not len(nontargets):
            raise SvError(f"there are {len(targets)} target and {len(nontargets)} nontarget trials; both are needed")
        self.targets = np.sort(targets)
        self.nontargets = np.sort(nontargets)
        if not np.isfinite([*self.targets[[0, -1]], *self.nontargets[[0, -1]]]).all():
            raise SvError("a score is not finite")

    @classmethod
    def of_trials(cls, scores: np.ndarray, is_target: np.ndarray) -> "Roc":
        """Return the ROC of (trials,) scores and their boolean labels."""
        return cls(scores[is_target], scores[~is_target])

    def rates(self, threshold: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Return the miss and false-alarm rates at a threshold, or at each of an array of them."""
        rejected = np.searchsorted(self.nontargets, threshold)
        misses = np.searchsorted(self.targets, threshold) / len(self.targets)
        return misses, (len(self.nontargets) - rejected) / len(self.nontargets)

    @cached_property
    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the miss and false-alarm rates from accepting all to accepting none. Tied scores make a diagonal."""
        values = np.unique(self.targets)
        thresholds = np.column_stack([values, np.nextafter(values, np.inf)]).ravel()
        return self.rates(np.concatenate([[-np.inf], thresholds, [np.inf]]))

    @cached_property
    def _crossing(self) -> tuple[float, float]:
        """Return the highest score at which misses are rarer than false alarms, and the next score up."""
        below = -np.inf
        above = np.inf
        for scores in (self.targets, self.nontargets):
            first = bisect_left(scores, True, key=lambda score: bool(np.greater_equal(*self.rates(score))))
            below = max(below, scores[first - 1]) if first else below
            above = min(above, scores[first]) if first < len(scores) else above
        return below, above

    @property
    def eer(self) -> float:
        """Return the rate at which misses equal false alarms, on the line between neighbouring operating points.

        It is 0.5 when all scores tie.
        """
        miss, false_alarm = self.rates(np.array(self._crossing))
        gap = false_alarm - miss
        return float(miss[0] + (miss[1] - miss[0]) * gap[0] / (gap[0] - gap[1]))

    @property
    def threshold(self) -> float:
        """Return the middle of the thresholds for the first operating point with no fewer misses than false alarms."""
        below, above = self._crossing
        return float((below + above) / 2 if np.isfinite(above) else np.nextafter(below, np.inf))

    def threshold_at(self, false_accept: float) -> float:
        """Return a threshold that accepts the most trials while accepting at most this share of the nontargets.

        It lies halfway between two scores, so that rounding it changes no decision.
        """
        count = len(self.nontargets)
        allowed = int(false_accept * count * (1 + ROUNDING))
        if not 1 <= allowed < count:
            raise SvError(f"{count} nontarget trials are too few to measure {100 * false_accept:g}% of false accepts")
        rejected = self.nontargets[-1 - allowed]
        higher = np.concatenate([scores[scores > rejected][:1] for scores in (self.targets, self.nontargets)])
        return float((rejected + higher.min()) / 2 if len(higher) else np.nextafter(rejected, np.inf))

    @cached_property
    def hull_segments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares of targets and of nontargets in each side of the ROC's convex hull, by rising score."""
        from scipy.optimize import isotonic_regression

        miss, false_alarm = self.corners
        targets = np.diff(miss)
        nontargets = -np.diff(false_alarm)
        used = targets + nontargets > 0
        targets = targets[used]
        nontargets = nontargets[used]
        starts = isotonic_regression(targets / (targets + nontargets), weights=targets + nontargets).blocks[:-1]
        return np.add.reduceat(targets, starts), np.add.reduceat(nontargets, starts)

    @property
    def hull_eer(self) -> float:
        """Return the EER of the ROC's convex hull, which is never above `eer`."""
        miss, rejected = (np.concatenate([[0], np.cumsum(shares)]) for shares in self.hull_segments)
        return float(np.interp(1, miss + rejected, miss))
