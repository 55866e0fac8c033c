"""Linear calibration and fusion by prior-weighted logistic regression."""

import math

import numpy as np

from sv.errors import SvError, check_matrix, require_range
from sv.evaluation.floor import NO_SPEECH_SCORE
from sv.evaluation.roc import check_labels

_RIDGE = 1e-6  # on standardised scores; keeps the weights finite when the classes separate


def fit_calibration(scores: np.ndarray, is_target: np.ndarray, p_target: float = 0.5) -> np.ndarray:
    """Return a weight for each system, then an offset, that turn (trials, systems) scores into log-likelihood ratios.

    Newton's method minimises the cross-entropy, with the targets weighing `p_target` in all and the nontargets the
    rest. Trials without speech are left out.
    """
    check_matrix("the scores", scores)
    check_labels(is_target)
    require_range("the prior", p_target, 1e-9, 1 - 1e-9)
    if len(scores) != len(is_target) or not np.isfinite(scores).all():
        raise SvError(f"there must be one row of finite scores for each of the {len(is_target)} labels")
    measured = (scores != NO_SPEECH_SCORE).all(axis=1)
    scores = scores[measured]
    is_target = is_target[measured]
    if is_target.all() or not is_target.any():
        raise SvError("calibration needs both target and nontarget trials")
    mean = scores.mean(axis=0)
    spread = np.maximum(scores.std(axis=0), 1e-12)
    signed = np.column_stack([(scores - mean) / spread, np.ones(len(scores))]) * np.where(is_target, 1, -1)[:, None]
    weights = np.where(is_target, p_target / is_target.sum(), (1 - p_target) / (~is_target).sum())
    prior = signed[:, -1] * math.log(p_target / (1 - p_target))
    ridge = _RIDGE * min(p_target, 1 - p_target)

    def loss(solution: np.ndarray) -> float:
        return float(weights @ np.logaddexp(0, -(signed @ solution + prior)) + ridge / 2 * solution @ solution)

    solution = np.zeros(signed.shape[1])
    for _ in range(100):
        wrong = np.exp(-np.logaddexp(0, signed @ solution + prior))
        curvature = (signed.T * (weights * wrong * (1 - wrong))) @ signed + ridge * np.eye(len(solution))
        step = np.linalg.solve(curvature, (weights * wrong) @ signed - ridge * solution)
        current = loss(solution)
        while loss(solution + step) > current:
            step /= 2
        solution += step
        if np.abs(step).max() < 1e-8:
            break
    slopes = solution[:-1] / spread
    return np.append(slopes, solution[-1] - slopes @ mean)


def fuse(scores: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """Return the (trials,) log-likelihood ratios of (trials, systems) scores, given what fit_calibration returned."""
    if len(calibration) != scores.shape[1] + 1:
        raise SvError(f"there are weights for {len(calibration) - 1} systems, but scores from {scores.shape[1]}")
    fused = (scores * calibration[:-1]).sum(axis=1) + calibration[-1]
    return np.where((scores == NO_SPEECH_SCORE).any(axis=1), NO_SPEECH_SCORE, fused)
