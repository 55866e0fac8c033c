"""What a report adds to the EERs: paired differences, calibration, and a threshold carried from clean speech."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.cost import cllr, min_cllr
from sv.evaluation.floor import NO_SPEECH_SCORE
from sv.evaluation.roc import Roc
from sv.io.datadir import DataDir
from sv.io.trial_lists import load_scores
from sv.io.trials import Trials
from sv.studies.people import trial_speakers

CLEAN_FALSE_ACCEPT = 0.01


class RowKey(NamedTuple):
    """A key names one row of a study."""

    condition: str
    system: str


class Estimate(NamedTuple):
    """An estimate is a figure in percent, and its 95% interval."""

    value: float
    low: float
    high: float


class Carried(NamedTuple):
    """These are the errors at a threshold that was set on clean speech."""

    threshold: float
    false_accepts: Estimate
    misses: Estimate


@dataclass(frozen=True, eq=False)
class Measures:
    """These are one row's figures on all trials.

    `draws` are its EERs in percent, one for each resample of the speakers. `turned_away` counts the trials that had too
    little speech to be scored.
    """

    eer: float
    draws: np.ndarray
    cllr: float
    min_cllr: float
    turned_away: int
    carried: Carried | None


class Comparison:
    """A comparison has every row's `measures` from the same resamples, so that differences are paired.

    `files` has each row's scores. `clean_files` has, for the rows that carry a threshold, the clean scores that set it.
    """

    def __init__(
        self, trials: Trials, data: DataDir, files: dict[RowKey, str], clean_files: dict[RowKey, str], seed: int
    ) -> None:
        self._trials = trials
        self._files = files
        self._labels = trials.labels()
        self._bootstrap = SpeakerBootstrap(*trial_speakers(trials, data.utt2spk), self._labels, seed=seed)
        self.has_nontargets_enough = np.count_nonzero(~self._labels) * CLEAN_FALSE_ACCEPT >= 1
        thresholds = {path: self._threshold(path) for path in set(clean_files.values())}
        self.measures = {
            key: self._measure(path, thresholds[clean_files[key]] if key in clean_files else None)
            for key, path in files.items()
        }

    def _scores(self, path: str) -> np.ndarray:
        scores, _ = load_scores(path, self._trials)
        return scores

    def _roc(self, scores: np.ndarray) -> Roc:
        return Roc.of_trials(scores, self._labels)

    def _threshold(self, path: str) -> float:
        roc = self._roc(self._scores(path))
        return roc.threshold_at(CLEAN_FALSE_ACCEPT) if self.has_nontargets_enough else roc.threshold

    def _estimate(self, value: float, draws: np.ndarray) -> Estimate:
        return Estimate(float(value), *interval(draws, self._bootstrap.target_speakers))

    def _carry(self, scores: np.ndarray, threshold: float) -> Carried:
        is_accepted = (scores >= threshold) & (scores != NO_SPEECH_SCORE)
        miss_draws, false_accept_draws = self._bootstrap.rates(is_accepted)
        return Carried(
            threshold,
            self._estimate(100 * np.mean(is_accepted[~self._labels]), 100 * false_accept_draws),
            self._estimate(100 * np.mean(~is_accepted[self._labels]), 100 * miss_draws),
        )

    def _measure(self, path: str, threshold: float | None) -> Measures:
        scores = self._scores(path)
        roc = self._roc(scores)
        return Measures(
            eer=100 * roc.eer,
            draws=100 * self._bootstrap.eers(scores),
            cllr=cllr(roc),
            min_cllr=min_cllr(roc),
            turned_away=int(np.count_nonzero(scores == NO_SPEECH_SCORE)),
            carried=None if threshold is None else self._carry(scores, threshold),
        )

    def roc(self, key: RowKey) -> Roc:
        """Read one row's scores again, since holding them all would take too much memory."""
        return self._roc(self._scores(self._files[key]))

    def difference(self, key: RowKey, against: RowKey) -> Estimate:
        """Return one row's EER less another's, in points."""
        own = self.measures[key]
        other = self.measures[against]
        return self._estimate(own.eer - other.eer, own.draws - other.draws)
