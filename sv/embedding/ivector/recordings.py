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
    """See sv.embedding.extractor.Extractor. `model` carries its UBM."""

    settings: IvectorSettings
    rate: int
    model: IvectorModel

    may_fork = True
    long_pause_seconds = 3.0  # as for supervectors

    @property
    def lowest_likeness(self) -> float:
        # One person's lowest cosines across days lie near this; the fewer the dimensions, the more they scatter.
        return 0.2 - 2 / self.size**0.5

    @property
    def size(self) -> int:
        return self.model.rank

    @cached_property
    def streams(self) -> StreamExtractor:
        """The front end, which gives a list of one stream's (frames, D) features."""
        return StreamExtractor(self.settings, self.rate)

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self.model)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        assert self.model.ubm
        (frames,) = self.streams(samples)
        (batch,) = batches(self.model, [sum_frames(self.model.ubm, frames)])
        return self._estimator(batch)[0]
