"""Scoring millions of trials by cosine or PLDA. Either is one dot product, of a model's row and a test's."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sv.backend.plda import Plda
from sv.errors import SvError
from sv.evaluation.cohort import cohort_moments, normalize_scores
from sv.io.trials import Trials
from sv.io.vectors import Vectors
from sv.native.loader import Kernels, aligned, round_up
from sv.options import check_options, option
from sv.parallel import ordered_map

_kernels = Kernels("sv.backend.kernels")
_BLOCK_ROWS = 1024
_BLOCK_TRIALS = 1 << 16
_BLOCK_COHORT_SCORES = 1 << 22


@dataclass(frozen=True)
class PldaOptions:
    """These are the options of ivector-plda-scoring."""

    normalize_length: bool = option(True, "Scale each vector to the length that the model expects of it.")
    simple_length_normalization: bool = option(False, "Take that length to be the root of the dimension.")
    smoothing: float = option(0.0, "Add this much of the covariance between speakers to that within.", within=(0, 1))

    def __post_init__(self) -> None:
        check_options(self)


class RowMaker(Protocol):
    """A row maker turns (count, D) vectors into rows whose dot products are the scores."""

    def model_rows(self, means: Vectors, counts: np.ndarray) -> np.ndarray:
        """Return the rows of models, each of which is the mean of its (count,) `counts` of utterances."""

    def test_rows(self, tests: Vectors) -> np.ndarray:
        """Return the rows of tests, each of which is one utterance."""


def scaled(vectors: Vectors, squared_lengths: np.ndarray) -> np.ndarray:
    """Divide each vector by its length, which must not be zero."""
    if not squared_lengths.all():
        raise SvError(f"the vector of {vectors.keys[squared_lengths.argmin()]} has no length, and so no direction")
    return vectors.values / np.sqrt(squared_lengths)[:, None]


def unit_rows(vectors: Vectors) -> np.ndarray:
    """Return the vectors at length 1, in float64."""
    return scaled(vectors, np.einsum("nd,nd->n", vectors.values, vectors.values, dtype=np.float64))


class CosineRows:
    """This RowMaker scores by the cosine."""

    def model_rows(self, means: Vectors, counts: np.ndarray) -> np.ndarray:
        """Return the means at unit length, whatever their counts."""
        return unit_rows(means)

    def test_rows(self, tests: Vectors) -> np.ndarray:
        """Return the tests at unit length."""
        return unit_rows(tests)


class PldaRows:
    """This RowMaker scores by the log-likelihood ratio of ivector-plda-scoring, for models of any of these `counts`.

    With u the mean of n vectors and s = psi / (1 + n psi), the test t is N(n s u, 1 + s) if it is that speaker's, and
    N(0, 1 + psi) if not. A row has the term that joins u and t, then that of t for each n, and last that of u.
    """

    def __init__(self, plda: Plda, counts: np.ndarray, options: PldaOptions | None = None) -> None:
        self._options = options or PldaOptions()
        self._plda = plda.smoothed(self._options.smoothing)
        self._counts = np.unique(counts)
        psi = self._plda.psi
        uncertainty = psi / (1 + self._counts[:, None] * psi)
        self._shrinkage = self._counts[:, None] * uncertainty
        self._precisions = 1 / (1 + uncertainty)
        self._test_weights = (1 / (1 + psi) - self._precisions) / 2
        self._constants = np.log((1 + psi) * self._precisions).sum(axis=1) / 2

    def _project(self, vectors: Vectors, counts: np.ndarray | int) -> np.ndarray:
        projected = self._plda.project(vectors.values)
        if not self._options.normalize_length:
            return projected
        expected = 1 if self._options.simple_length_normalization else self._plda.psi + 1 / counts
        return scaled(Vectors(vectors.keys, projected), (projected**2 / expected).mean(axis=1))

    def model_rows(self, means: Vectors, counts: np.ndarray) -> np.ndarray:
        """Return each model's weights on a test, a 1 that picks the test's term for its count, and its own term."""
        kinds = np.searchsorted(self._counts, counts)
        centres = self._shrinkage[kinds] * self._project(means, counts[:, None])
        weights = centres * self._precisions[kinds]
        own_terms = self._constants[kinds] - np.einsum("nd,nd->n", weights, centres) / 2
        is_kind = kinds[:, None] == np.arange(len(self._counts))
        return np.column_stack([weights, is_kind, own_terms])

    def test_rows(self, tests: Vectors) -> np.ndarray:
        """Return each test in the model's space, its term for each count, and a 1."""
        projected = self._project(tests, 1)
        return np.column_stack([projected, projected**2 @ self._test_weights.T, np.ones(len(projected))])


def make_rows(maker: RowMaker, vectors: Vectors, counts: np.ndarray | None = None) -> np.ndarray:
    """Return the padded float32 rows of models with these `counts`, or else of tests."""
    for start in range(0, len(vectors.keys), _BLOCK_ROWS):
        part = slice(start, start + _BLOCK_ROWS)
        block = Vectors(vectors.keys[part], vectors.values[part])
        made = maker.test_rows(block) if counts is None else maker.model_rows(block, counts[part])
        if not start:
            rows = aligned(len(vectors.keys), round_up(made.shape[1]))
        rows[part, made.shape[1] :] = 0
        with np.errstate(over="ignore"):  # writing the scores refuses what overflows
            rows[part, : made.shape[1]] = made
    return rows


def cohort_statistics(rows: np.ndarray, cohort_rows: np.ndarray, top: int) -> np.ndarray:
    """Return the (2, count) mean and deviation of each row's `top` highest scores against a cohort (0: of all)."""
    cohort = cohort_rows.astype(np.float64).T
    step = max(_BLOCK_COHORT_SCORES // len(cohort_rows), 1)
    return np.hstack([cohort_moments(rows[start : start + step] @ cohort, top) for start in range(0, len(rows), step)])


def score_pairs(
    trials: Trials, models: np.ndarray, tests: np.ndarray, cohort: tuple[np.ndarray, np.ndarray] | None = None,
    threads: int = 1,
) -> np.ndarray:  # fmt: skip
    """Score the trials, given a row from make_rows for each of their models and tests.

    With the cohort_statistics of the models and of the tests, the scores are S-normalised.
    """
    if (len(models), len(tests)) != (len(trials.models), len(trials.tests)) or models.shape[1] != tests.shape[1]:
        raise SvError(f"rows of the shapes {models.shape} and {tests.shape} are not those of these trials")
    scores = np.empty(len(trials))

    def score_block(start: int) -> None:
        part = slice(start, start + _BLOCK_TRIALS)
        model_index = trials.model_index[part]
        test_index = trials.test_index[part]
        _kernels.pair_products(
            models=models,
            tests=tests,
            width=models.shape[1],
            model_index=model_index,
            test_index=test_index,
            count=len(test_index),
            products=scores[part],
        )
        if cohort:
            sides = (tuple(moments[:, index]) for moments, index in zip(cohort, (model_index, test_index)))
            scores[part] = normalize_scores(scores[part], *sides)

    list(ordered_map(score_block, range(0, len(trials), _BLOCK_TRIALS), threads))
    return scores
