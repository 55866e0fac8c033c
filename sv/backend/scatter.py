"""How vectors spread, in all and within each speaker: what LDA and PLDA are fitted to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.errors import SvError, require_range

_SINGULAR = 1e-11  # of the largest variance; far above what rounding to float32 leaves in an empty direction


@dataclass(frozen=True, eq=False)
class Scatter:
    """A scatter holds each speaker's `counts` (S,) and `means` (S, D), and `within` (D, D).

    That is the sum of the outer products of the vectors' offsets from their speakers' means.
    """

    counts: np.ndarray
    means: np.ndarray
    within: np.ndarray

    @classmethod
    def gather(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]], speakers: int) -> "Scatter":
        """Go once through blocks of (count, D) vectors, each with the (count,) numbers of their speakers."""
        counts = np.zeros(speakers, np.int64)
        origin = None
        for vectors, numbers in blocks:
            if origin is None:
                require_range("the vectors' size", vectors.shape[1], 1, limits.VECTOR_DIMENSION)
                # Working about a point among the vectors keeps a large mean from swamping a small spread.
                origin = vectors.mean(axis=0, dtype=np.float64)
                sums = np.zeros((speakers, len(origin)))
                products = np.zeros((len(origin), len(origin)))
            offsets = vectors - origin
            products += offsets.T @ offsets
            add_by_speaker(sums, offsets, numbers)
            counts += np.bincount(numbers, minlength=speakers)
        if origin is None or not counts.all():
            raise SvError("a speaker has no vectors")
        scaled = sums / np.sqrt(counts)[:, None]
        return cls(counts, sums / counts[:, None] + origin, products - scaled.T @ scaled)

    @property
    def dim(self) -> int:
        """Return D, the size of a vector."""
        return self.means.shape[1]

    @property
    def count(self) -> int:
        """Return the number of vectors."""
        return int(self.counts.sum())

    @property
    def mean(self) -> np.ndarray:
        """Return the (D,) mean of all vectors."""
        return self.counts @ self.means / self.count

    @property
    def between(self) -> np.ndarray:
        """Return the (D, D) outer products of the speakers' offsets from the mean, summed once for each vector."""
        scaled = (self.means - self.mean) * np.sqrt(self.counts)[:, None]
        return scaled.T @ scaled

    def require_repeats(self, remedy: str = "") -> None:
        """Refuse vectors that are too few to show how a speaker varies in every dimension. `remedy` ends the line."""
        repeats = self.count - len(self.counts)
        if not repeats:
            raise SvError("every speaker has only one utterance, which does not show how a speaker varies")
        if repeats < self.dim:
            raise SvError(
                f"{self.count} utterances of {len(self.counts)} speakers are too few for {self.dim} dimensions: "
                f"there must be at least {self.dim} more utterances than speakers{remedy}"
            )

    def within_rank(self) -> int:
        """Return the number of independent directions in which a speaker's vectors vary."""
        largest = np.trace(self.within + self.between) / self.dim
        return int(np.count_nonzero(np.linalg.eigvalsh(self.within) > _SINGULAR * largest))


def add_by_speaker(sums: np.ndarray, vectors: np.ndarray, numbers: np.ndarray) -> None:
    """Add each of (count, D) vectors to the row of `sums` that `numbers` gives it."""
    order = np.argsort(numbers, kind="stable")
    present, starts = np.unique(numbers[order], return_index=True)
    sums[present] += np.add.reduceat(vectors[order], starts, dtype=np.float64)


def whitener(covariance: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Return the symmetric matrix that whitens a covariance, whose eigenvalues have a `floor` relative to the top."""
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(np.maximum(variances, floor * variances[-1])) @ axes.T


def diagonalise(within: np.ndarray, between: np.ndarray, floor: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that makes `within` the identity and `between` diagonal, and that diagonal, largest first."""
    white = whitener(within, floor)
    variances, axes = np.linalg.eigh(white @ between @ white)
    return axes.T[::-1] @ white, np.maximum(variances[::-1], 0)
