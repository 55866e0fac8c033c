"""The E step of an extractor's training, as statistics that add up across shards."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sv.embedding.ivector.estimate import Estimator, Utterance, UtteranceBatch, batches
from sv.embedding.ivector.model import IvectorModel
from sv.errors import SvError
from sv.gmm import lineage
from sv.gmm.full import log_normalisers
from sv.gmm.full_stats import FullStats
from sv.io.packed import unpack
from sv.parallel import ordered_map


@dataclass(frozen=True, eq=False)
class IvectorStats:
    """These are sums over utterances, in which w is an i-vector with the prior's offset.

        counts (G,): each Gaussian's count n
      cross (G, D, R): its sum x times E[w].T
      moments (G, R (R + 1) / 2): n E[w w.T], as float32 triangles
      total (R,) and scatter (R, R): E[w] and E[w w.T]
      frame_scatters (G, D, D): the frames' outer products, without which the covariances are not updated

    `objective` is the log-likelihood of the frames, given their posteriors. `ubm` and `summings` are as in
    sv.gmm.stats.Stats, with the extractor as the model.
    """

    counts: np.ndarray
    cross: np.ndarray
    moments: np.ndarray
    utterances: float
    total: np.ndarray
    scatter: np.ndarray
    objective: float
    frame_scatters: np.ndarray | None = None
    ubm: bytes = b""
    summings: int = 0

    def __add__(self, other: "IvectorStats") -> "IvectorStats":
        lineage.check_addable(self.cross.shape, other.cross.shape, self.ubm, other.ubm)
        own = self.frame_scatters
        others = other.frame_scatters
        if (own is None) != (others is None):
            raise SvError("statistics with variances cannot be added to those without")
        return IvectorStats(
            self.counts + other.counts,
            self.cross + other.cross,
            self.moments + other.moments,
            self.utterances + other.utterances,
            self.total + other.total,
            self.scatter + other.scatter,
            self.objective + other.objective,
            None if own is None else own + others,
            self.ubm or other.ubm,
            max(self.summings, other.summings),
        )

    @property
    def mean_objective(self) -> float:
        """Return the objective for each frame, which Kaldi logs as auxf."""
        return self.objective / self.counts.sum()

    def with_frames(self, model: IvectorModel, frames: FullStats) -> "IvectorStats":
        """Add the frames' own statistics, which are the same in every pass, and their part of the objective."""
        means = model.means
        pulled = np.einsum("gde,ge->gd", model.precisions, means)
        distances = (
            np.einsum("gde,gde->", model.precisions, frames.scatters)
            - 2 * np.einsum("gd,gd->", pulled, frames.sums)
            + frames.counts @ np.einsum("gd,gd->g", pulled, means)
        )
        peaks = np.log(np.maximum(model.weights, 1e-30)) + log_normalisers(model.factors)
        objective = self.objective + frames.counts @ peaks - distances / 2
        return replace(self, objective=float(objective), frame_scatters=frames.scatters)


class _Expectations(NamedTuple):
    """These are a batch's E[w] (rows, R), its E[w w.T] as triangles, and the i-vectors' part of its likelihood."""

    batch: UtteranceBatch
    ivectors: np.ndarray
    moments: np.ndarray
    gain: float


def _expect(estimator: Estimator, batch: UtteranceBatch) -> _Expectations:
    model = estimator.model
    lapack = estimator.lapack
    matrices, sides = estimator.equations(batch)
    ivectors = np.empty_like(sides)
    gain = 0.0
    # Each matrix is in turn the precision, its factor, the covariance and the second moment.
    for matrix, side, ivector in zip(matrices, sides, ivectors):
        ivector[:] = estimator.solve(matrix, side)
        gain += (ivector.astype(np.float64) @ side - estimator.log_determinant(matrix)) / 2
        ivector[0] += model.prior_offset
        lapack.spftri(model.rank, matrix, overwrite_a=True)
        estimator.add_square(matrix, ivector[None])
        matrix[:] = lapack.stfttp(model.rank, matrix)[0]
    return _Expectations(batch, ivectors, matrices, gain)


def _add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Add left.T @ right in place, in float32. NumPy would pass a second array of the total's size through memory."""
    from scipy.linalg import blas

    blas.sgemm(1.0, right.T, left.T, 1.0, total.T, trans_b=True, overwrite_c=True)


def accumulate(model: IvectorModel, utterances: Iterable[Utterance], threads: int = 1) -> IvectorStats:
    """Go once through the utterances. The result lacks what IvectorStats.with_frames adds."""
    model.check_trainable()
    estimator = Estimator(model)
    rank = model.rank
    counts = np.zeros(model.num_gauss)
    offset_cross = np.zeros(model.projections.shape, np.float32)
    weighted = np.zeros((model.num_gauss, rank))
    moments = np.zeros((model.num_gauss, rank * (rank + 1) // 2), np.float32)
    total = np.zeros(rank)
    triangle = np.zeros(moments.shape[1])
    number = 0
    objective = 0.0
    for found in ordered_map(lambda batch: _expect(estimator, batch), batches(model, utterances), threads):
        batch_counts, offsets = found.batch
        size = len(offsets)
        _add_product(moments, batch_counts, found.moments)
        _add_product(offset_cross.reshape(-1, rank), offsets.reshape(size, -1), found.ivectors)
        weighted += batch_counts.T @ found.ivectors.astype(np.float64)
        counts += batch_counts.sum(axis=0, dtype=np.float64)
        total += found.ivectors.sum(axis=0, dtype=np.float64)
        triangle += found.moments.sum(axis=0, dtype=np.float64)
        number += size
        objective += found.gain
    # The sums were of offsets from the means, which single precision holds better.
    cross = model.means[:, :, None] * weighted[:, None, :]
    cross += offset_cross
    return IvectorStats(counts, cross, moments, number, total, unpack(triangle), objective, ubm=model.fingerprint)
