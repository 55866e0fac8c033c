"""EM for full covariances, with the floors of Kaldi's fgmm-global-est."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sv.errors import SvError
from sv.gmm import lineage
from sv.gmm.full import FullGmm
from sv.gmm.full_stats import FullAccumulator, FullStats
from sv.gmm.posteriors import PosteriorOptions, Posteriors, compute_posteriors
from sv.gmm.train import CHUNK_FRAMES, Frames
from sv.options import check_options, option
from sv.parallel import ordered_map


@dataclass(frozen=True)
class FullUpdateOptions:
    """These are the floors of the M step for full covariances."""

    min_gaussian_occupancy: float = option(100.0, "A Gaussian with no more frames is not updated.", within=(0, 1e9))
    min_gaussian_weight: float = option(1e-4, "Nor is one with no more of the weight.", within=(1e-30, 1))
    remove_low_count_gaussians: bool = option(True, "Remove such Gaussians; in training, on the last pass only.")
    variance_floor: float = option(0.001, "Floor on a covariance's eigenvalues.", within=(1e-12, 1e12))
    max_condition: float = option(1e4, "Nor may they lie further apart than this factor.", within=(1, 1e6))

    def __post_init__(self) -> None:
        check_options(self)


def accumulate_full(ubm: FullGmm, chunks: Iterable[np.ndarray], num_gselect: int = 20, threads: int = 1) -> FullStats:
    """Run the E step on runs of (frames, D) features, with each frame's `num_gselect` preselected Gaussians."""
    options = PosteriorOptions(num_gselect, min_post=0.0)

    def align(frames: np.ndarray) -> tuple[np.ndarray, Posteriors]:
        return frames, compute_posteriors(ubm, frames, options)

    accumulator = FullAccumulator(ubm.num_gauss, ubm.dim)
    for frames, posteriors in ordered_map(align, chunks, threads):
        accumulator.add(frames, posteriors)
    return accumulator.stats(ubm.diagonal.fingerprint)


def update_full(ubm: FullGmm, stats: FullStats, options: FullUpdateOptions | None = None) -> FullGmm:
    """Run the M step. Gaussians with too few frames are removed, or else keep their old means and covariances."""
    options = options or FullUpdateOptions()
    lineage.check_made_with(stats.sums.shape, ubm.means.shape, stats.ubm, ubm.diagonal.fingerprint)
    shares = stats.counts / max(stats.counts.sum(), 1e-30)
    is_fed = (stats.counts > options.min_gaussian_occupancy) & (shares > options.min_gaussian_weight)
    if not is_fed.any():
        raise SvError(
            f"no Gaussian has over {options.min_gaussian_occupancy:g} frames, since {len(shares)} share "
            f"{stats.counts.sum():.0f}; use more speech or fewer Gaussians"
        )
    counts = stats.counts[is_fed, None]
    fed_means = stats.sums[is_fed] / counts
    covariances = stats.scatters[is_fed] / counts[..., None] - fed_means[:, :, None] * fed_means[:, None, :]
    variances, axes = np.linalg.eigh(covariances)
    floors = np.maximum(variances[:, -1:] / options.max_condition, options.variance_floor)
    means = ubm.means.astype(np.float64)
    means[is_fed] = fed_means
    precisions = ubm.precisions.astype(np.float64)
    precisions[is_fed] = axes / np.maximum(variances, floors)[:, None, :] @ axes.swapaxes(1, 2)
    kept = is_fed if options.remove_low_count_gaussians else slice(None)
    weights = np.maximum(shares, options.min_gaussian_weight)[kept]
    return FullGmm(weights / weights.sum(), means[kept], precisions[kept])


def full_em_passes(
    ubm: FullGmm, frames: Frames, count: int, options: FullUpdateOptions | None = None, *, num_gselect: int = 20,
    threads: int = 1,
) -> Iterator[tuple[FullGmm, FullStats]]:  # fmt: skip
    """Yield the model after each pass, with the statistics that made it."""
    options = options or FullUpdateOptions()
    for passes_left in reversed(range(count)):
        chunks = (frames[start : start + CHUNK_FRAMES] for start in range(0, len(frames), CHUNK_FRAMES))
        stats = accumulate_full(ubm, chunks, num_gselect, threads)
        ubm = update_full(ubm, stats, replace(options, remove_low_count_gaussians=False) if passes_left else options)
        yield ubm, stats
