"""The total-variability model, which Kaldi calls an IvectorExtractor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sv import limits
from sv.errors import SvError, require_count
from sv.gmm import lineage
from sv.gmm.full import FullGmm, precision_factors
from sv.gmm.model import DiagGmm
from sv.io.fields import check_size
from sv.native.random import derive_seed, gaussian

_FIRST_OFFSET = 100.0


@dataclass(frozen=True, eq=False)
class IvectorModel:
    """An utterance's w is drawn from N([prior_offset, 0, ...], I), and Gaussian g has the mean projections[g] @ w.

    `projections` is (G, D, R) and `precisions` is (G, D, D). `weights` is (G,), or else (G, R): then the Gaussians'
    weights are the softmax of weights @ w. `ubm` gives the posteriors, if the model carries it.
    """

    projections: np.ndarray
    precisions: np.ndarray
    weights: np.ndarray
    prior_offset: float
    ubm: FullGmm | None = None

    def __post_init__(self) -> None:
        count, dim, rank = self.projections.shape
        require_count("the i-vectors' dimension", rank, 1, limits.MODEL_DIMENSION)
        check_size((count, rank * (rank + 1) // 2), 4)
        if self.precisions.shape != (count, dim, dim) or self.weights.shape not in ((count,), (count, rank)):
            raise SvError(
                f"projections {self.projections.shape}, precisions {self.precisions.shape} and weights "
                f"{self.weights.shape} are not of one extractor"
            )
        if self.ubm:
            self.check_ubm(self.ubm)

    @classmethod
    def initial(cls, ubm: DiagGmm | FullGmm, rank: int, seed: int = 0) -> "IvectorModel":
        """Start from a UBM, with random directions, as ivector-extractor-init --use-weights=false does."""
        ubm = FullGmm.of(ubm)
        require_count("--ivector-dim", rank, 2, min(limits.MODEL_DIMENSION, ubm.means.size))
        check_size((*ubm.means.shape, rank), 8)
        draws = gaussian(derive_seed(seed, "train-extractor"), ubm.means.size * rank)
        # Kaldi's draws are of size 1, which on small features would drown the prior in single precision's rounding.
        deviations = np.diagonal(ubm.precisions, axis1=1, axis2=2).astype(np.float64) ** -0.5
        projections = draws.reshape(*ubm.means.shape, rank) * deviations[..., None]
        projections[..., 0] = ubm.means / _FIRST_OFFSET
        return cls(projections, ubm.precisions.astype(np.float64), ubm.weights.astype(np.float64), _FIRST_OFFSET, ubm)

    @property
    def num_gauss(self) -> int:
        """Return G, the number of Gaussians."""
        return self.projections.shape[0]

    @property
    def dim(self) -> int:
        """Return D, the dimension of a frame."""
        return self.projections.shape[1]

    @property
    def rank(self) -> int:
        """Return R, the dimension of an i-vector."""
        return self.projections.shape[2]

    @property
    def has_fixed_weights(self) -> bool:
        """Tell whether the Gaussians' weights are the same for every i-vector."""
        return self.weights.ndim == 1

    @cached_property
    def means(self) -> np.ndarray:
        """Return the (G, D) means at the prior's own mean."""
        return self.prior_offset * self.projections[..., 0].astype(np.float64)

    @cached_property
    def factors(self) -> np.ndarray:
        """Return the (G, D, D) Cholesky factors of the precisions."""
        return precision_factors(self.precisions)

    @cached_property
    def fingerprint(self) -> bytes:
        """Return the few bytes that tell this model from that of another pass or seed; see sv.gmm.lineage."""
        variances = 1 / np.diagonal(self.precisions, axis1=1, axis2=2)
        return lineage.fingerprint(self.means + self.projections[..., -1], variances)

    def check_ubm(self, ubm: DiagGmm | FullGmm) -> None:
        """Refuse a UBM that is not the model's own. Training never changes the weights, so those tell."""
        if ubm.means.shape != self.means.shape:
            shapes = f"{ubm.num_gauss} x {ubm.dim}, but the extractor's are {self.num_gauss} x {self.dim}"
            raise SvError(f"the UBM's means are {shapes}")
        if self.has_fixed_weights and not np.allclose(ubm.weights, self.weights, rtol=1e-3, atol=1e-9):
            raise SvError("is not the UBM that the extractor was made from: their weights differ")

    def check_trainable(self) -> None:
        """Refuse a model whose weights depend on the i-vector."""
        if not self.has_fixed_weights:
            raise SvError("was made with --use-weights=true; sv extracts with such a model, but does not train it")
