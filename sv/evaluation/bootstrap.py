"""Confidence intervals by resampling speakers, since trials that share a speaker are not independent."""

from collections.abc import Iterator

import numpy as np

from sv.errors import SvError, check_vector, require_count
from sv.evaluation.roc import ROUNDING, check_labels
from sv.native.loader import LANES, Kernels, round_up
from sv.native.random import derive_seed

_kernels = Kernels("sv.evaluation.kernels")
DRAWS = 1000
_BLOCK_TRIALS = 2048  # weighed at once, for every draw


class SpeakerBootstrap:
    """A bootstrap is one fixed set of resamples of a trial list, so that the draws of different systems pair up.

    `model_speakers`, `test_speakers` and `is_target` are (trials,) vectors. Speakers are numbered, with one number for
    a person on either side. Each draw picks speakers with replacement. A trial counts once for each pick of its
    speaker, or each pairing of picks where it has two. With `population`, the picks are from speakers 0 to population -
    1, so that different trial lists of one corpus pair up too.
    """

    def __init__(
        self,
        model_speakers: np.ndarray,
        test_speakers: np.ndarray,
        is_target: np.ndarray,
        *,
        draws: int = DRAWS,
        seed: int = 0,
        population: int = 0,
    ) -> None:
        check_labels(is_target)
        require_count("the number of draws", draws, 1, 1_000_000)
        for speakers in (model_speakers, test_speakers):
            check_vector("the speakers", speakers, len(is_target))
            if population and not (0 <= speakers.min() <= speakers.max() < population):
                raise SvError(f"the speakers must be numbered from 0 to {population - 1}")
        if population:
            count = population
            numbers = np.array([model_speakers, test_speakers])
        else:
            present, numbers = np.unique([model_speakers, test_speakers], return_inverse=True)
            count = len(present)
        first, second = numbers.reshape(2, -1).astype(np.int32)
        # The extra last row of weights is all ones, for trials with one speaker.
        self._first = first
        self._second = np.where(first == second, np.int32(count), second)
        self.target_speakers = len(np.unique(first[is_target]))
        self._is_target = is_target.astype(np.uint8)
        self._weights = np.ones((count + 1, round_up(draws)), np.float32)
        generator = np.random.default_rng(derive_seed(seed, "bootstrap"))
        self._weights[:count] = generator.multinomial(count, np.full(count, 1 / count), round_up(draws)).T
        totals = [self._count(is_target), self._count(~is_target)]
        self._usable = np.flatnonzero(np.all(totals, axis=0)[:draws])
        self._totals = np.maximum(totals, 1)
        if not len(self._usable):
            raise SvError("too few speakers for an interval")

    def _count(self, is_counted: np.ndarray) -> np.ndarray:
        """Return how many of the marked trials each draw holds."""
        from scipy.sparse import coo_array

        speakers = (self._first[is_counted], self._second[is_counted])
        pairs = coo_array((np.ones(is_counted.sum()), speakers), shape=(len(self._weights),) * 2)
        return (self._weights * (pairs.tocsr() @ self._weights)).sum(axis=0)

    def _blocks(self, trials: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield runs of these trials' numbers, each with how often every draw holds them, as (trials, draws)."""
        for start in range(0, len(trials), _BLOCK_TRIALS):
            block = trials[start : start + _BLOCK_TRIALS]
            yield block, self._weights[self._first[block]] * self._weights[self._second[block]]

    def rates(self, is_accepted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each draw's shares of misses and of false accepts, for one decision on each trial."""
        is_target = self._is_target.astype(bool)
        errors = np.array([self._count(is_target & ~is_accepted), self._count(~is_target & is_accepted)])
        misses, false_accepts = (errors / self._totals)[:, self._usable]
        return misses, false_accepts

    def operating_points(self, scores: np.ndarray, false_accept: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each draw's threshold and share of misses, where it accepts at most this share of nontargets.

        A threshold here is the highest score that is rejected.
        """
        check_vector("the scores", scores, len(self._is_target))
        targets = np.flatnonzero(self._is_target)
        nontargets = np.flatnonzero(self._is_target == 0)
        target_totals, nontarget_totals = self._totals
        allowed = false_accept * nontarget_totals * (1 + ROUNDING)
        thresholds = np.full(len(allowed), -np.inf)
        for block, weights in self._blocks(nontargets[np.argsort(-scores[nontargets])]):
            left = allowed - weights.cumsum(axis=0, dtype=np.float64)
            ends_here = (allowed >= 0) & (left[-1] < 0)
            thresholds[ends_here] = scores[block[(left < 0).argmax(axis=0)]][ends_here]
            allowed = left[-1]
            if (allowed[self._usable] < 0).all():
                break
        missed = np.zeros(len(allowed))
        for block, weights in self._blocks(targets):
            missed += (weights * (scores[block, None] <= thresholds)).sum(axis=0)
        return thresholds[self._usable], (missed / target_totals)[self._usable]

    def eers(self, scores: np.ndarray) -> np.ndarray:
        """Return the EER of (trials,) scores, as a fraction, in each draw that holds both kinds of trial."""
        check_vector("the scores", scores, len(self._is_target))
        order = np.argsort(scores)
        is_target = self._is_target[order]
        changes = np.append(np.diff(scores[order]) != 0, True)
        # Along a run of untied nontargets the ROC is one straight line.
        plain = changes & np.append(True, changes[:-1]) & (is_target == 0)
        corners = changes & ~(plain & np.append(plain[1:], False))
        draws = self._weights.shape[1]
        out = np.empty(draws, np.float32)
        _kernels.weighted_eers(
            first=self._first[order],
            second=self._second[order],
            is_target=is_target,
            ends_tie=corners.astype(np.uint8),
            count=len(order),
            weights=self._weights,
            draws=draws,
            totals=self._totals,
            work=np.empty(2 * LANES, np.float32),
            out=out,
        )
        return out[self._usable].astype(np.float64)


def interval(draws: np.ndarray, speakers: int) -> tuple[float, float]:
    """Return the 95% percentile interval of a statistic's (draws,) values, widened as Student's t is."""
    from scipy.special import ndtr, stdtrit

    freedom = max(speakers - 1, 1)
    tail = ndtr(np.sqrt(1 + 1 / freedom) * stdtrit(freedom, 0.025))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return float(low), float(high)
