"""Confidence intervals by resampling speakers, since trials that share a speaker are not independent."""

import numpy as np

from sv.errors import SvError, check_vector, require_count
from sv.evaluation.roc import check_labels
from sv.native.loader import LANES, Kernels, round_up
from sv.native.random import derive_seed

_kernels = Kernels("sv.evaluation.kernels")
DRAWS = 1000


class SpeakerBootstrap:
    """One fixed set of resamples of a trial list, so that systems' draws pair up.

    Speakers are numbered, with one number for a person on either side. Each draw picks speakers with replacement. A
    trial counts once for each pick of its speaker, or each pairing of picks where it has two. With `population`,
    the picks are from speakers 0 to population - 1, so that different trial lists of one corpus pair up too.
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
        from scipy.sparse import coo_array

        check_labels(is_target)
        require_count("the number of draws", draws, 1, 1_000_000)
        for speakers in (model_speakers, test_speakers):
            check_vector("the speakers", speakers, len(is_target))
            if population and not (0 <= speakers.min() <= speakers.max() < population):
                raise SvError(f"the speakers must be numbered from 0 to {population - 1}")
        if population:
            count, numbers = population, np.array([model_speakers, test_speakers])
        else:
            present, numbers = np.unique([model_speakers, test_speakers], return_inverse=True)
            count = len(present)
        first, second = numbers.reshape(2, -1).astype(np.int32)
        # The extra last row of weights is all ones, for trials with one speaker.
        self._first, self._second = first, np.where(first == second, np.int32(count), second)
        self.target_speakers = len(np.unique(first[is_target]))
        self._is_target = is_target.astype(np.uint8)
        self._weights = np.ones((count + 1, round_up(draws)), np.float32)
        generator = np.random.default_rng(derive_seed(seed, "bootstrap"))
        self._weights[:count] = generator.multinomial(count, np.full(count, 1 / count), round_up(draws)).T
        totals = []
        for kind in (is_target, ~is_target):
            pairs = coo_array((np.ones(kind.sum()), (first[kind], self._second[kind])), shape=(count + 1, count + 1))
            totals.append((self._weights * (pairs.tocsr() @ self._weights)).sum(axis=0))
        self._usable = np.flatnonzero(np.all(totals, axis=0)[:draws])
        self._totals = np.maximum(totals, 1)
        if not len(self._usable):
            raise SvError("too few speakers for an interval")

    def eers(self, scores: np.ndarray) -> np.ndarray:
        """The EER of each draw that holds both kinds of trial."""
        check_vector("the scores", scores, len(self._is_target))
        order = np.argsort(scores)
        is_target, changes = self._is_target[order], np.append(np.diff(scores[order]) != 0, True)
        # Along a run of untied nontargets the ROC is one straight line.
        plain = changes & np.append(True, changes[:-1]) & (is_target == 0)
        corners = changes & ~(plain & np.append(plain[1:], False))
        draws = self._weights.shape[1]
        out = np.empty(draws, np.float32)
        _kernels.weighted_eers(
            *(self._first[order], self._second[order], is_target, corners.astype(np.uint8), len(order)),
            *(self._weights, draws, self._totals, np.empty(2 * LANES, np.float32), out),
        )
        return out[self._usable].astype(np.float64)


def interval(draws: np.ndarray, speakers: int) -> tuple[float, float]:
    """The 95% percentile interval of a statistic's draws, widened as Student's t is for a few speakers."""
    from scipy.special import ndtr, stdtrit

    freedom = max(speakers - 1, 1)
    tail = ndtr(np.sqrt(1 + 1 / freedom) * stdtrit(freedom, 0.025))
    low, high = np.quantile(draws, [tail, 1 - tail])
    return float(low), float(high)
