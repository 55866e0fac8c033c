"""Score normalisation against a cohort of other speakers."""

import numpy as np

from sv.errors import SvError
from sv.evaluation.floor import NO_SPEECH_SCORE


def cohort_moments(scores: np.ndarray, top: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of the `top` highest of (..., cohort) scores, or with 0 of all."""
    if 0 < top < scores.shape[-1]:
        scores = np.sort(scores, axis=-1)[..., -top:]
    deviation = scores.std(axis=-1)
    if not np.all(deviation > 0):
        raise SvError("the cohort's scores are all the same; it needs at least two different members")
    return scores.mean(axis=-1), deviation


def normalize_scores(scores: np.ndarray, *sides: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """Return the mean of (scores - mean) / deviation over the sides, each of which is a pair from cohort_moments.

    The models' moments give Z-norm, the tests' give T-norm, and both give S-norm. They must broadcast against the
    scores.
    """
    normalized = np.mean([(scores - mean) / deviation for mean, deviation in sides], axis=0)
    return np.where(scores == NO_SPEECH_SCORE, NO_SPEECH_SCORE, normalized)
