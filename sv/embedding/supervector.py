"""A recording as one long unit vector: its whitened offsets from a UBM's means."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sv.compensation.channel import estimate_offset
from sv.embedding.settings import SupervectorSettings
from sv.embedding.streams import StreamExtractor
from sv.gmm.model import DiagGmm
from sv.gmm.score import select_gaussians
from sv.gmm.stats import accumulate

_NEAREST = 4  # Gaussians whose covariances a frame counts toward


def fit_whiteners(ubm: DiagGmm, frames: np.ndarray, shrink: float) -> np.ndarray:
    """Return (G, D, D) matrices that whiten each Gaussian's full covariance on (frames, D) features.

    A covariance is shrunk toward the UBM's diagonal one, as if `shrink` more frames had that.
    """
    top = min(_NEAREST, ubm.num_gauss)
    chosen, log_shares, _ = select_gaussians(ubm, ubm.check_features(frames), top)
    chosen = chosen.ravel()
    log_shares = log_shares.ravel()
    # A pair is a frame with one of its nearest Gaussians. Those that matter are grouped by Gaussian.
    pairs = np.flatnonzero(log_shares > np.log(0.01))
    pairs = pairs[np.argsort(chosen[pairs], kind="stable")]
    groups = np.split(pairs, np.searchsorted(chosen[pairs], np.arange(1, ubm.num_gauss)))
    whiteners = []
    for own, mean, variances in zip(groups, ubm.means, ubm.variances):
        shares = np.exp(log_shares[own])
        offsets = (frames[own // top] - mean) * np.sqrt(shares)[:, None]
        covariance = (offsets.T @ offsets + shrink * np.diag(variances)) / (shares.sum() + shrink)
        whiteners.append(np.linalg.inv(np.linalg.cholesky(covariance)))
    return np.array(whiteners, np.float32)


def supervector(ubm: DiagGmm, whiteners: np.ndarray, frames: np.ndarray, relevance: float) -> np.ndarray:
    """Return the (G * D,) supervector of (frames, D) features, at length 1.

    With a Gaussian's count N, sums F and whitener W, its part is W (F - N mean) / sqrt(N + relevance).
    """
    stats = accumulate(ubm, frames, squares=False)
    counts = stats.counts[:, None]
    offsets = ((stats.sums - counts * ubm.means) / np.sqrt(counts + relevance)).astype(np.float32)
    vector = (whiteners @ offsets[..., None]).ravel()
    return vector / np.linalg.norm(vector)


@dataclass(frozen=True, eq=False)
class Background:
    """A background is one stream's UBM, and the (G, D, D) whiteners of its Gaussians."""

    ubm: DiagGmm
    whiteners: np.ndarray


@dataclass(frozen=True, eq=False)
class SupervectorExtractor:
    """This Extractor joins several streams' supervectors. `offsets`, a (D,) colour for each, is first removed."""

    settings: SupervectorSettings
    rate: int
    backgrounds: list[Background]
    offsets: list[np.ndarray] | None = None

    may_fork = True
    long_pause_seconds = 3.0  # it picks its own frames, and measures the noise in shorter pauses
    same_voice_cosine = None

    @property
    def lowest_likeness(self) -> float:
        """Return about one person's lowest cosine across days. With a cohort, voices are damped less."""
        return 0.025 if self.settings.cohort_rank else 0.01

    @property
    def size(self) -> int:
        """Return the length of all the streams' supervectors together."""
        return sum(background.ubm.means.size for background in self.backgrounds)

    @cached_property
    def streams(self) -> StreamExtractor:
        """Return the front end, which gives each stream's (frames, D) features."""
        return StreamExtractor(self.settings, self.rate)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 vector of mono samples on the 16-bit scale."""
        return self.embed_frames(self.streams(samples))

    def embed_frames(self, features: list[np.ndarray]) -> np.ndarray:
        """Return the (size,) vector of a recording that has been passed through `streams`."""
        if self.offsets:
            features = [frames - offset for frames, offset in zip(features, self.offsets)]
        parts = [
            supervector(background.ubm, background.whiteners, frames, self.settings.relevance)
            for background, frames in zip(self.backgrounds, features)
        ]
        return np.concatenate(parts)

    def adapted(self, heard: list[list[np.ndarray]]) -> "SupervectorExtractor":
        """Return an extractor that removes the colour of these recordings, each passed through `streams`."""
        offsets = [
            estimate_offset(background.ubm, np.concatenate(frames), stream.cepstra)
            for background, stream, frames in zip(self.backgrounds, self.settings.streams, zip(*heard))
        ]
        return replace(self, offsets=offsets)
