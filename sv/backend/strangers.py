"""How strangers score, given how the enrolment and the test sound.

A room, a noise or a band limit that both share passes for the voice, and so raises every stranger's score. With the
traits e and t of the two sides, from sv.frontend.acoustics, those scores have a mean of e' M t and a standard deviation
of e' S t. A score less that mean, over that deviation, means the same in any condition.
"""

from dataclasses import dataclass

import numpy as np

from sv.errors import SvError
from sv.frontend.acoustics import TRAITS, TraitReader

_RIDGE = 1e-4
_ROUNDS = 3
_DEVIATIONS_A_MEAN_ERROR = np.sqrt(np.pi / 2)  # of a normal variable


@dataclass(frozen=True, eq=False)
class Strangers:
    """This model of strangers' scores has M as `mean` and S as `spread`, each (TRAITS, TRAITS).

    `lowest` holds the least mean and deviation that are believed, so that no odd sound can inflate a score.
    """

    reader: TraitReader
    mean: np.ndarray
    spread: np.ndarray
    lowest: np.ndarray

    def __post_init__(self) -> None:
        if (self.mean.shape, self.spread.shape, self.lowest.shape) != ((TRAITS, TRAITS), (TRAITS, TRAITS), (2,)):
            raise SvError("the model of strangers' scores has the wrong shape")
        if not self._lowest_deviation > 0:
            raise SvError("strangers' scores do not vary")

    @property
    def _lowest_mean(self) -> np.floating:
        return self.lowest[0]

    @property
    def _lowest_deviation(self) -> np.floating:
        return self.lowest[1]

    @classmethod
    def fit(cls, reader: TraitReader, scores: np.ndarray, enrolled: np.ndarray, tested: np.ndarray) -> "Strangers":
        """Fit by least squares to strangers' (trials,) scores, given each side's (trials, TRAITS) traits."""
        products = (enrolled[:, :, None] * tested[:, None]).reshape(len(scores), -1).astype(np.float64)
        deviation = np.ones(len(scores))
        # Each round weighs the trials by the last one's deviations, so that wild conditions do not blur calm ones.
        for _ in range(_ROUNDS):
            weights = deviation**-2 / np.sum(deviation**-2)
            gram = (products.T * weights) @ products + _RIDGE * np.eye(TRAITS**2)
            mean = np.linalg.solve(gram, (weights * scores) @ products)
            errors = _DEVIATIONS_A_MEAN_ERROR * abs(scores - products @ mean)
            spread = np.linalg.solve(gram, (weights * errors) @ products)
            deviation = np.maximum(products @ spread, max(errors.mean(), 1e-9) / 3)
        lowest = np.quantile([products @ mean, deviation], 0.05, axis=1)
        # Files hold float32, and a system must score alike before and after it is saved.
        mean, spread = (each.reshape(TRAITS, TRAITS).astype(np.float32) for each in (mean, spread))
        return cls(reader, mean, spread, lowest.astype(np.float32))

    def expected(self, enrolled: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """Return a stranger's mean score. Each side's traits are (TRAITS,) or (trials, TRAITS)."""
        return np.maximum(_bilinear(enrolled, self.mean, tested), self._lowest_mean)

    def normalise(self, scores: np.ndarray, enrolled: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """Return (trials,) scores as standard deviations above a stranger's mean.

        A speaker's traits may be a sum over recordings, in proportion to each one's part in their model. The model is
        scaled to unit length, which magnifies what its recordings share but not how far strangers scatter. The last
        trait, 1 for a single recording, is that magnification.
        """
        spread = _bilinear(enrolled, self.spread, tested) / enrolled[..., -1]
        return (scores - self.expected(enrolled, tested)) / np.maximum(spread, self._lowest_deviation)


def _bilinear(left: np.ndarray, matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    # A matrix product's rounding would depend on the other trials.
    return (left * (matrix * right[..., None, :]).sum(axis=-1)).sum(axis=-1)
