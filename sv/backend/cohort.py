"""A cohort's scores, matched to a list of trials."""

import numpy as np

from sv.errors import SvError, blame
from sv.evaluation.cohort import cohort_moments
from sv.evaluation.floor import NO_SPEECH_SCORE
from sv.io.trials import Trials


def trial_moments(
    path: str, cohort: Trials, keys: list[str], index: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (trials,) mean and deviation of the `top` cohort scores of each trial's key, keys[index].

    The keys are the tests of `cohort`, which was read from `path`.
    """
    assert cohort.scores is not None
    moments = np.empty((len(keys), 2))
    for row, key in enumerate(keys):
        with blame(path, key):
            if key not in cohort.by_test:
                raise SvError("has no cohort scores")
            scores = cohort.scores[cohort.by_test[key]]
            measured = scores[scores != NO_SPEECH_SCORE]
            # A test with no speech has only the floor, which normalising keeps.
            moments[row] = cohort_moments(measured, top) if len(measured) else (0, 1)
    return moments[index, 0], moments[index, 1]
