"""Additive statistics for full covariances."""

from dataclasses import dataclass

import numpy as np

from sv.gmm import lineage
from sv.gmm.model import check_dimension
from sv.gmm.posteriors import Posteriors

_RUN_FRAMES = 1 << 16  # enough that each Gaussian's product is worth its call
_PIECE_ROWS = 2048


@dataclass(frozen=True, eq=False)
class FullStats:
    """These are posterior-weighted counts (G,), sums (G, D) and sums of outer products (G, D, D), in float64.

    The other fields are as in sv.gmm.stats.Stats.
    """

    counts: np.ndarray
    sums: np.ndarray
    scatters: np.ndarray
    log_likelihood: float = 0.0
    ubm: bytes = b""
    summings: int = 0

    def __add__(self, other: "FullStats") -> "FullStats":
        lineage.check_addable(self.sums.shape, other.sums.shape, self.ubm, other.ubm)
        return FullStats(
            self.counts + other.counts,
            self.sums + other.sums,
            self.scatters + other.scatters,
            self.log_likelihood + other.log_likelihood,
            self.ubm or other.ubm,
            max(self.summings, other.summings),
        )


class FullAccumulator:
    """An accumulator gathers FullStats from utterance after utterance, in memory that does not grow with them."""

    def __init__(self, num_gauss: int, dim: int) -> None:
        # The outer products of the rows [1, x] hold the count and the sums too.
        self._products = np.zeros((num_gauss, dim + 1, dim + 1))
        self._log_likelihood = 0.0
        self._frames: list[np.ndarray] = []
        self._posteriors: list[Posteriors] = []
        self._waiting = 0

    def add(self, frames: np.ndarray, posteriors: Posteriors) -> None:
        """Take (frames, D) features and their posteriors."""
        posteriors.check(len(frames), len(self._products))
        check_dimension(frames, self._products.shape[1] - 1)
        self._frames.append(frames)
        self._posteriors.append(posteriors)
        self._waiting += len(frames)
        if self._waiting >= _RUN_FRAMES:
            self._flush()

    def _flush(self) -> None:
        """Add the waiting frames, grouped by Gaussian so that each takes a few large products."""
        rows = np.ones((self._waiting, self._products.shape[1]), np.float32)
        np.concatenate(self._frames, out=rows[:, 1:])
        posteriors = Posteriors.join(self._posteriors)
        order = np.argsort(posteriors.gaussians.astype(np.int16), kind="stable")
        frame_numbers = np.repeat(np.arange(len(rows)), posteriors.lengths)[order]
        roots = np.sqrt(posteriors.weights[order, None], dtype=np.float64)
        edges = np.append(0, np.cumsum(np.bincount(posteriors.gaussians))).tolist()
        for products, first, end in zip(self._products, edges, edges[1:]):
            for start in range(first, end, _PIECE_ROWS):
                piece = slice(start, min(start + _PIECE_ROWS, end))
                weighted = rows.take(frame_numbers[piece], axis=0).astype(np.float64)
                weighted *= roots[piece]
                products += weighted.T @ weighted
        self._log_likelihood += posteriors.log_likelihood
        self._frames.clear()
        self._posteriors.clear()
        self._waiting = 0

    def stats(self, ubm: bytes = b"") -> FullStats:
        """Return the totals. `ubm` is the fingerprint of the model that gave the posteriors."""
        if self._waiting:
            self._flush()
        products = self._products
        return FullStats(products[:, 0, 0], products[:, 0, 1:], products[:, 1:, 1:], self._log_likelihood, ubm)
