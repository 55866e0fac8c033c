"""Additive sufficient statistics."""

from dataclasses import dataclass

import numpy as np

from sv.errors import SvError, check_matrix
from sv.gmm import lineage
from sv.gmm.model import DiagGmm
from sv.native.loader import Kernels, aligned, round_up

_kernels = Kernels("sv.gmm.kernels")
_BLOCK_FRAMES = 96


@dataclass(frozen=True, eq=False)
class Stats:
    """These are posterior-weighted counts (G,), sums (G, D) and sums of squares (G, D), in float64.

    `squares` has no columns where it was not asked for. `ubm` is the fingerprint of the model that gave the posteriors,
    if that is known. `summings` counts how many times in a row sum-accs has added up the files behind these.
    """

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    log_likelihood: float = 0.0
    ubm: bytes = b""
    summings: int = 0

    def __post_init__(self) -> None:
        check_matrix("the sums", self.sums)
        count, dim = self.sums.shape
        if self.counts.shape != (count,) or self.squares.shape not in ((count, dim), (count, 0)):
            raise SvError(f"counts {self.counts.shape} and squares {self.squares.shape} do not fit sums {(count, dim)}")

    def __add__(self, other: "Stats") -> "Stats":
        lineage.check_addable(self.sums.shape, other.sums.shape, self.ubm, other.ubm)
        if self.squares.shape != other.squares.shape:
            raise SvError("statistics with squares cannot be added to those without")
        return Stats(
            self.counts + other.counts,
            self.sums + other.sums,
            self.squares + other.squares,
            self.log_likelihood + other.log_likelihood,
            self.ubm or other.ubm,
            max(self.summings, other.summings),
        )

    @property
    def mean_log_likelihood(self) -> float:
        """Return the log-likelihood of a frame, on average."""
        return self.log_likelihood / self.counts.sum()


def accumulate(gmm: DiagGmm, features: np.ndarray, *, squares: bool = True) -> Stats:
    """Return the statistics of (frames, D) features under a mixture. Adapting means alone needs no `squares`."""
    frames = gmm.check_features(features)
    dim = gmm.dim
    centre = gmm.centre
    terms, pitch = gmm.coefficients.shape
    wanted = terms if squares else round_up(dim + 1, 4)
    totals = np.zeros((wanted, pitch))
    work = aligned((_BLOCK_FRAMES + terms) * pitch + _BLOCK_FRAMES * terms)
    likelihood = _kernels.accumulate(
        frames=frames,
        count=len(frames),
        dim=dim,
        centre=centre,
        coefficients=gmm.coefficients,
        terms=terms,
        pitch=pitch,
        wanted=wanted,
        block=_BLOCK_FRAMES,
        work=work,
        totals=totals,
    )
    if not np.isfinite(likelihood) or likelihood < -1e29:
        raise SvError("the features are not finite, or too large for the model")
    # Each Gaussian's row is its totals of [1, x, x*x] about the centre, which are moved back to the origin here.
    totals = totals.T[: gmm.num_gauss]
    counts = totals[:, 0]
    centred = totals[:, 1 : dim + 1]
    sums = centred + counts[:, None] * centre
    second = totals[:, dim + 1 : 2 * dim + 1] + (centred + sums) * centre if squares else totals[:, :0]
    return Stats(counts, sums, second, likelihood, gmm.fingerprint)
