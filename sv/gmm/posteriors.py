"""Which few Gaussians each frame belongs to, and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.errors import SvError
from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.gmm.score import select_gaussians
from sv.options import check_options, option

_PAIRS_PER_CHUNK = 1 << 17


@dataclass(frozen=True)
class PosteriorOptions:
    """These options prune posteriors. The defaults are those of Kaldi's sid scripts."""

    num_gselect: int = option(20, "Gaussians to preselect for each frame.", within=(1, limits.GAUSSIANS))
    min_post: float = option(0.025, "Smaller posteriors are dropped, and the rest scaled up.", within=(0, 1))

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Frame t has the next lengths[t] of the int32 `gaussians` and of their float32 `weights`.

    `log_likelihood` is that of all the frames, where it is known.
    """

    lengths: np.ndarray
    gaussians: np.ndarray
    weights: np.ndarray
    log_likelihood: float = 0.0

    @classmethod
    def join(cls, parts: Sequence["Posteriors"]) -> "Posteriors":
        """Return the posteriors of these runs of frames, one after another."""
        return cls(
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.gaussians for part in parts]),
            np.concatenate([part.weights for part in parts]),
            sum(part.log_likelihood for part in parts),
        )

    def check(self, frames: int, num_gauss: int) -> None:
        """Refuse posteriors that are not for this many frames and Gaussians."""
        if len(self.lengths) != frames:
            raise SvError(f"there are {frames} frames, but posteriors for {len(self.lengths)}")
        if self.gaussians.max(initial=0) >= num_gauss:
            raise SvError(f"the posteriors name Gaussian {self.gaussians.max()}, but the model has {num_gauss}")
        if not self.weights.any():
            raise SvError("the posteriors are all zero")

    def sums(self, frames: np.ndarray, num_gauss: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted counts (G,) and sums (G, D) of (frames, D) features, in float64."""
        from scipy.sparse import csc_array

        self.check(len(frames), num_gauss)
        weights = self.weights.astype(np.float64)
        starts = np.append(0, np.cumsum(self.lengths)).astype(np.int32)
        shares = csc_array((weights, self.gaussians, starts), (num_gauss, len(frames)))
        return np.bincount(self.gaussians, weights, num_gauss), shares @ frames


def _posteriors_of_chunk(ubm: DiagGmm | FullGmm, frames: np.ndarray, options: PosteriorOptions) -> Posteriors:
    diagonal = ubm.diagonal if isinstance(ubm, FullGmm) else ubm
    chosen, densities, expanded = select_gaussians(diagonal, frames, min(options.num_gselect, ubm.num_gauss))
    is_too_large = not np.isfinite(densities).all()
    if isinstance(ubm, FullGmm) and not is_too_large:
        densities = ubm.log_densities(chosen, expanded)
    peaks = densities.max(axis=1, keepdims=True)
    if is_too_large or not np.isfinite(peaks).all():
        raise SvError("the features are not finite, or too large for the model")
    shares = np.exp(np.maximum(densities - peaks, -80))  # below that lie slow denormals
    totals = shares.sum(axis=1, keepdims=True)
    # The best Gaussian's share is 1, and it always stays.
    is_kept = shares >= np.clip(options.min_post * totals, 1e-12, 1)
    shares *= is_kept
    shares /= shares.sum(axis=1, keepdims=True)
    log_likelihood = (peaks + np.log(totals)).sum(dtype=np.float64) if isinstance(ubm, FullGmm) else 0.0
    return Posteriors(np.count_nonzero(is_kept, axis=1), chosen[is_kept], shares[is_kept], float(log_likelihood))


def compute_posteriors(
    ubm: DiagGmm | FullGmm, features: np.ndarray, options: PosteriorOptions | None = None
) -> Posteriors:
    """Return the pruned posteriors of (frames, D) features. A full UBM preselects with its diagonal, as in Kaldi."""
    options = options or PosteriorOptions()
    frames = (ubm.diagonal if isinstance(ubm, FullGmm) else ubm).check_features(features)
    step = _PAIRS_PER_CHUNK // options.num_gselect
    chunks = (frames[start : start + step] for start in range(0, len(frames), step))
    return Posteriors.join([_posteriors_of_chunk(ubm, chunk, options) for chunk in chunks])
