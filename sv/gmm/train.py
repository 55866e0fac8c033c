"""Maximum-likelihood training by EM."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np

from sv import limits
from sv.errors import SvError, check_matrix, require_count, require_range
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats, accumulate
from sv.native.random import derive_seed, gaussian
from sv.options import check_options, option
from sv.parallel import ordered_map

CHUNK_FRAMES = 8192
_SAMPLE_FRAMES_PER_GAUSSIAN = 200
_PASSES_PER_DOUBLING = 4
_SPLIT_DISTANCE = 0.5  # standard deviations, in a random direction


class Frames(Protocol):
    """Frames are a (frames, D) array, or something that reads slices of one from disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class UpdateOptions:
    """These are the floors of the M step for diagonal covariances."""

    variance_floor: float = option(0.001, "Floor, as a fraction of the data's variance.", within=(1e-9, 1))
    min_count: float = option(
        3.0, "A Gaussian with fewer frames is replaced by half of the heaviest.", within=(1e-9, 1e9)
    )

    def __post_init__(self) -> None:
        check_options(self)


def _split_heaviest(gmm: DiagGmm, vacant: np.ndarray) -> DiagGmm:
    """Fill each vacant place with half of the heaviest Gaussian. The arrays are changed in place."""
    weights = gmm.weights
    means = gmm.means
    variances = gmm.variances
    weights[vacant] = 0
    for place in vacant:
        heaviest = int(np.argmax(weights))
        direction = gaussian(derive_seed("split", place), gmm.dim).astype(np.float64)
        step = _SPLIT_DISTANCE * np.sqrt(variances[heaviest]) * direction / np.linalg.norm(direction)
        weights[place] = weights[heaviest] = weights[heaviest] / 2
        means[place] = means[heaviest] + step
        variances[place] = variances[heaviest]
        means[heaviest] -= step
    return DiagGmm(weights / weights.sum(), means, variances)


def update(stats: Stats, options: UpdateOptions | None = None) -> DiagGmm:
    """Run the M step: with counts N, sums F and squares S, a mean is F / N and a variance is S / N - mean**2."""
    options = options or UpdateOptions()
    if stats.squares.shape != stats.sums.shape:
        raise SvError("the statistics hold no variances")
    total = stats.counts.sum()
    counts = np.maximum(stats.counts, 1e-10)[:, None]
    if stats.counts.max() < options.min_count:
        raise SvError(f"no Gaussian has {options.min_count:g} frames; there are {total:g} in all")
    overall = stats.squares.sum(axis=0) / total - (stats.sums.sum(axis=0) / total) ** 2
    means = stats.sums / counts
    variances = np.maximum(stats.squares / counts - means**2, np.maximum(options.variance_floor * overall, 1e-8))
    gmm = DiagGmm(stats.counts / total, means, variances)
    return _split_heaviest(gmm, np.flatnonzero(stats.counts < options.min_count))


def accumulate_all(gmm: DiagGmm, frames: Frames, threads: int = 1) -> Stats:
    """Run the E step. Chunks are fixed and summed in order, so the thread count changes nothing."""
    starts = range(0, len(frames), CHUNK_FRAMES)
    parts = ordered_map(lambda start: accumulate(gmm, frames[start : start + CHUNK_FRAMES]), starts, threads)
    return reduce(operator.add, parts)


def _sample(frames: Frames, count: int, seed: int) -> np.ndarray:
    """Return one random frame from each of `count` equal stretches."""
    edges = np.arange(count + 1) * len(frames) // count
    chosen = np.random.default_rng(derive_seed(seed, "train-ubm")).integers(edges[:-1], edges[1:])
    starts = np.arange(0, len(frames), CHUNK_FRAMES)
    groups = np.split(chosen, np.searchsorted(chosen, starts[1:]))
    return np.concatenate([frames[start : start + CHUNK_FRAMES][rows - start] for start, rows in zip(starts, groups)])


def initialize(
    frames: Frames, num_gauss: int, options: UpdateOptions | None = None, *, seed: int = 0, threads: int = 1
) -> DiagGmm:
    """Grow a mixture from one Gaussian by splitting, with a few EM passes on a sample at each size."""
    options = options or UpdateOptions()
    require_count("--num-gauss", num_gauss, 1, limits.GAUSSIANS)
    if isinstance(frames, np.ndarray):
        check_matrix("the features", frames)
    if len(frames) < num_gauss * options.min_count:
        raise SvError(
            f"{len(frames)} frames are too few for {num_gauss} Gaussians of {options.min_count:g} frames each"
        )
    sample = _sample(frames, min(len(frames), max(_SAMPLE_FRAMES_PER_GAUSSIAN * num_gauss, 20_000)), seed)
    require_range("the feature dimension", sample.shape[1], 1, limits.MODEL_DIMENSION)
    mean = sample.mean(axis=0, dtype=np.float64, keepdims=True)
    gmm = update(accumulate_all(DiagGmm(np.ones(1), mean, np.ones_like(mean)), sample, threads), options)
    while gmm.num_gauss < num_gauss:
        size = min(2 * gmm.num_gauss, num_gauss)
        rows = np.arange(size) % gmm.num_gauss
        enlarged = DiagGmm(gmm.weights[rows], gmm.means[rows], gmm.variances[rows])
        gmm = _split_heaviest(enlarged, vacant=np.arange(gmm.num_gauss, size))
        wanted_frames = max(size, 32) * _SAMPLE_FRAMES_PER_GAUSSIAN
        subset = np.ascontiguousarray(sample[:: max(1, len(sample) // wanted_frames)])
        for _ in range(_PASSES_PER_DOUBLING):
            gmm = update(accumulate_all(gmm, subset, threads), options)
    return gmm


def em_passes(
    gmm: DiagGmm, frames: Frames, count: int, options: UpdateOptions | None = None, threads: int = 1
) -> Iterator[tuple[DiagGmm, Stats]]:
    """Yield the model after each of `count` passes, with the statistics that made it."""
    for _ in range(count):
        stats = accumulate_all(gmm, frames, threads)
        gmm = update(stats, options)
        yield gmm, stats


def train_ubm(frames: Frames, num_gauss: int, num_iters: int = 20, *, seed: int = 0, threads: int = 1) -> DiagGmm:
    """Train a mixture on (frames, D) features: grow it by splitting, then make `num_iters` EM passes over them all."""
    gmm = initialize(frames, num_gauss, seed=seed, threads=threads)
    for trained, _ in em_passes(gmm, frames, num_iters, threads=threads):
        gmm = trained
    return gmm
