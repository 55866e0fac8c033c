"""Detection cost and log-likelihood-ratio cost."""

import math
from dataclasses import dataclass

import numpy as np

from sv.evaluation.roc import Roc
from sv.options import check_options, option


@dataclass(frozen=True)
class Costs:
    """These numbers define a detection cost."""

    p_target: float = option(0.01, "Prior probability of a target.", within=(1e-9, 1 - 1e-9))
    c_miss: float = option(1.0, "Cost of a miss.", within=(1e-9, 1e9))
    c_fa: float = option(1.0, "Cost of a false alarm.", within=(1e-9, 1e9))

    def __post_init__(self) -> None:
        check_options(self)

    @property
    def weights(self) -> tuple[float, float]:
        """Return what a miss rate of 1 costs, and what a false-alarm rate of 1 does."""
        return self.p_target * self.c_miss, (1 - self.p_target) * self.c_fa

    def normalized(self, miss: np.ndarray, false_alarm: np.ndarray) -> np.ndarray:
        """Return the expected cost of these rates, over that of the better of always accepting and always rejecting."""
        per_miss, per_false_alarm = self.weights
        return (per_miss * miss + per_false_alarm * false_alarm) / min(per_miss, per_false_alarm)


def min_dcf(roc: Roc, costs: Costs) -> float:
    """Return the normalised detection cost at the best threshold."""
    return float(costs.normalized(*roc.corners).min())


def actual_dcf(roc: Roc, costs: Costs) -> float:
    """Return the normalised cost at Bayes' threshold, taking the scores as natural log-likelihood ratios."""
    per_miss, per_false_alarm = costs.weights
    return float(costs.normalized(*roc.rates(math.log(per_false_alarm / per_miss))))


def cllr(roc: Roc) -> float:
    """Return Cllr in bits: the average of log2(1 + e^-s) over target scores and log2(1 + e^s) over the others."""
    return float(np.logaddexp(0, -roc.targets).mean() + np.logaddexp(0, roc.nontargets).mean()) / (2 * math.log(2))


def min_cllr(roc: Roc) -> float:
    """Return Cllr in bits after the best monotone calibration."""
    shares = np.array(roc.hull_segments)
    return float((shares * np.log2(shares.sum(axis=0) / np.maximum(shares, 1e-300))).sum() / 2)
