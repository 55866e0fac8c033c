"""The posterior of each utterance's i-vector, for batches of utterances.

With M the projection of a Gaussian, P its precision, n its count and f its sum of offsets from the mean, the posterior
of w less the prior's mean has the precision I + sum(n M.T @ P @ M), and solves precision @ w = sum(M.T @ P @ f).
Symmetric matrices are in LAPACK's rectangular full packed form, which halves the work and still factors at full speed.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from sv.embedding.ivector.model import IvectorModel
from sv.errors import SvError
from sv.native.product import TILE_ROWS, product

_BATCH_ROWS = 21 * TILE_ROWS
_WEIGHT_STEPS = 4
_SETTLED = 0.1  # a step of this length ends them


class Utterance(NamedTuple):
    """An utterance is summed up by its posterior-weighted counts (G,) and sums (G, D)."""

    counts: np.ndarray
    sums: np.ndarray


class UtteranceBatch(NamedTuple):
    """A batch holds utterances' float32 counts (rows, G) and sums of offsets from the means (rows, G, D)."""

    counts: np.ndarray
    offsets: np.ndarray


def batches(model: IvectorModel, utterances: Iterable[Utterance]) -> Iterator[UtteranceBatch]:
    """Yield the utterances in batches that are large enough for fast matrix products."""
    waiting = iter(utterances)
    for first in waiting:
        counts = np.empty((_BATCH_ROWS, model.num_gauss), np.float32)
        offsets = np.empty((_BATCH_ROWS, *model.means.shape), np.float32)
        for row, utterance in enumerate(chain([first], islice(waiting, _BATCH_ROWS - 1))):
            counts[row] = utterance.counts
            np.subtract(utterance.sums, utterance.counts[:, None] * model.means, out=offsets[row])
        yield UtteranceBatch(counts[: row + 1], offsets[: row + 1])


class Estimator:
    """An estimator holds what every utterance needs of a model: 0.85 GB for 2,048 Gaussians of 60 x 400."""

    def __init__(self, model: IvectorModel) -> None:
        from scipy.linalg import lapack

        self.model = model
        self.lapack = lapack
        rank = model.rank
        self._weighted = np.empty(model.projections.shape, np.float32)
        self._squares = np.empty((model.num_gauss, rank * (rank + 1) // 2), np.float32)
        for number, factor in enumerate(model.factors):
            white = (factor.T @ model.projections[number]).astype(np.float32)
            np.matmul(factor.astype(np.float32), white, out=self._weighted[number])
            self.add_square(self._squares[number], white, keep=False)
        self._diagonal = np.flatnonzero(lapack.strttf(np.eye(rank, dtype=np.float32))[0])

    def add_square(self, packed: np.ndarray, rows: np.ndarray, *, keep: bool = True) -> None:
        """Add rows.T @ rows to a packed float32 matrix in place, or with no `keep` replace it."""
        self.lapack.ssfrk(self.model.rank, len(rows), 1.0, rows.T, float(keep), packed, overwrite_c=True)

    def equations(self, batch: UtteranceBatch) -> tuple[np.ndarray, np.ndarray]:
        """Return each utterance's packed precision, and its (R,) right-hand side."""
        sides = product(batch.offsets.reshape(len(batch.offsets), -1), self._weighted.reshape(-1, self.model.rank))
        precisions = product(batch.counts, self._squares)
        precisions[:, self._diagonal] += 1
        return precisions, sides

    def solve(self, precision: np.ndarray, side: np.ndarray) -> np.ndarray:
        """Return the (R,) solution. The packed precision is replaced by its Cholesky factor."""
        _, failure = self.lapack.spftrf(self.model.rank, precision, overwrite_a=True)
        solution = self.lapack.spftrs(self.model.rank, precision, side[:, None])[0][:, 0]
        if failure or not np.isfinite(solution).all():
            raise SvError("the features or posteriors are too large for the extractor, or it is degenerate")
        return solution

    def log_determinant(self, factor: np.ndarray) -> float:
        """Return the log determinant of the precision whose packed Cholesky factor this is."""
        return 2 * float(np.log(factor[self._diagonal], dtype=np.float64).sum())

    def _solve_with_weights(self, precision: np.ndarray, side: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Take Kaldi's few steps on a quadratic bound of the weights' likelihood."""
        weights = self.model.weights
        ivector = self.solve(precision.copy(), side)
        for _ in range(_WEIGHT_STEPS):
            moved = weights @ ivector
            logits = moved + self.model.prior_offset * weights[:, 0]
            shares = np.exp(logits - logits.max())
            expected = counts.sum() * shares / shares.sum()
            curvature = np.maximum(counts, expected)
            bounded = precision.copy()
            self.add_square(bounded, (weights * np.sqrt(curvature)[:, None]).astype(np.float32))
            previous = ivector
            ivector = self.solve(bounded, side + (counts - expected + curvature * moved) @ weights)
            if np.linalg.norm(ivector - previous) < _SETTLED:
                break
        return ivector

    def __call__(self, batch: UtteranceBatch) -> np.ndarray:
        """Return the (rows, R) float32 i-vectors, less the prior's mean, as Kaldi writes them."""
        precisions, sides = self.equations(batch)
        if self.model.has_fixed_weights:
            return np.array(list(map(self.solve, precisions, sides)))
        return np.array(list(map(self._solve_with_weights, precisions, sides, batch.counts)))
