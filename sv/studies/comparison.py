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


class Place(NamedTuple):
    """One row of a study."""

    condition: str
    system: str


class Estimate(NamedTuple):
    """A figure in percent, and its 95% interval."""

    value: float
    low: float
    high: float


class Carried(NamedTuple):
    """The errors at a threshold that was set on clean speech."""

    threshold: float
    false_accepts: Estimate
    misses: Estimate


@dataclass(frozen=True, eq=False)
class Measures:
    """One row's figures, on all trials. `draws` are its EERs in percent, one for each resample of the speakers.

    `turned_away` counts the trials that had too little speech to be scored.
    """

    eer: float
    draws: np.ndarray
    cllr: float
    min_cllr: float
    turned_away: int
    carried: Carried | None


class Comparison:
    """Every row's `measures`, from the same resamples, so that differences between rows are paired.

    `files` has each row's scores. `clean_files` has, for the rows that carry a threshold, the clean scores that set it.
    """

    def __init__(
        self, trials: Trials, data: DataDir, files: dict[Place, str], clean_files: dict[Place, str], seed: int
    ) -> None:
        self._trials = trials
        self._files = files
        self._labels = trials.labels()
        self._bootstrap = SpeakerBootstrap(*trial_speakers(trials, data.utt2spk), self._labels, seed=seed)
        self.has_nontargets_enough = np.count_nonzero(~self._labels) * CLEAN_FALSE_ACCEPT >= 1
        thresholds = {path: self._threshold(path) for path in set(clean_files.values())}
        self.measures = {
            place: self._measure(path, thresholds[clean_files[place]] if place in clean_files else None)
            for place, path in files.items()
        }

    def _roc(self, scores: np.ndarray) -> Roc:
        return Roc(scores[self._labels], scores[~self._labels])

    def _threshold(self, path: str) -> float:
        roc = self._roc(load_scores(path, self._trials)[0])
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
        scores = load_scores(path, self._trials)[0]
        roc = self._roc(scores)
        return Measures(
            eer=100 * roc.eer,
            draws=100 * self._bootstrap.eers(scores),
            cllr=cllr(roc),
            min_cllr=min_cllr(roc),
            turned_away=int(np.count_nonzero(scores == NO_SPEECH_SCORE)),
            carried=None if threshold is None else self._carry(scores, threshold),
        )

    def roc(self, place: Place) -> Roc:
        """Read one row's scores again, since holding them all would take too much memory."""
        return self._roc(load_scores(self._files[place], self._trials)[0])

    def difference(self, place: Place, against: Place) -> Estimate:
        """Return one row's EER less another's, in points."""
        own = self.measures[place]
        other = self.measures[against]
        return self._estimate(own.eer - other.eer, own.draws - other.draws)
