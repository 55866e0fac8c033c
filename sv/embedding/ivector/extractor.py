"""A recording as an i-vector, on the front end that the supervectors have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sv.embedding.ivector.estimate import Estimator, Utterance, batches
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.settings import IvectorSettings
from sv.embedding.streams import StreamExtractor
from sv.gmm.full import FullGmm
from sv.gmm.posteriors import compute_posteriors


def sum_frames(ubm: FullGmm, frames: np.ndarray) -> Utterance:
    """Return the statistics of (frames, D) features, with Kaldi's usual pruning."""
    return Utterance(*compute_posteriors(ubm, frames).sums(frames, ubm.num_gauss))


@dataclass(frozen=True, eq=False)
class IvectorExtractor:
    """This Extractor gives a recording's i-vector. `model` carries its UBM."""

    settings: IvectorSettings
    rate: int
    model: IvectorModel

    may_fork = True
    long_pause_seconds = 3.0  # as for supervectors
    same_voice_cosine = 0.2

    @property
    def lowest_likeness(self) -> float:
        """Return about one person's lowest cosine across days. The fewer the dimensions, the more those scatter."""
        return 0.2 - 2 / self.size**0.5

    @property
    def size(self) -> int:
        """Return the i-vectors' dimension."""
        return self.model.rank

    @cached_property
    def streams(self) -> StreamExtractor:
        """Return the front end, which gives a list of one stream's (frames, D) features."""
        return StreamExtractor(self.settings, self.rate)

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self.model)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the (size,) float32 i-vector of mono samples on the 16-bit scale."""
        assert self.model.ubm
        (frames,) = self.streams(samples)
        (batch,) = batches(self.model, [sum_frames(self.model.ubm, frames)])
        return self._estimator(batch)[0]
