"""Extraction and training on tables of features."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sv.embedding.ivector.estimate import Estimator, Utterance, batches
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.stats import IvectorStats, accumulate
from sv.embedding.ivector.update import ExtractorOptions, update_extractor
from sv.gmm.full import FullGmm
from sv.gmm.full_stats import FullAccumulator
from sv.gmm.model import DiagGmm, check_dimension
from sv.gmm.posteriors import PosteriorOptions, Posteriors, compute_posteriors
from sv.io.objects import Value, as_matrix, expect
from sv.io.posteriors import read_posteriors
from sv.io.spool import Spool
from sv.io.tables import Lookup, read_entries
from sv.jobs.batch import Batch
from sv.parallel import ordered_map


class Aligned(NamedTuple):
    """An aligned utterance is its (frames, D) features and their posteriors."""

    frames: np.ndarray
    posteriors: Posteriors

    def summed(self, model: IvectorModel) -> Utterance:
        """Return all that its i-vector depends on."""
        return Utterance(*self.posteriors.sums(self.frames, model.num_gauss))


@dataclass(frozen=True)
class Aligner:
    """Posteriors come from `source`, a table or a UBM with its `options`, and are multiplied by `scale`."""

    source: str | DiagGmm | FullGmm
    options: PosteriorOptions = field(default_factory=PosteriorOptions)
    scale: float = 1.0

    def read(self, batch: Batch, features: str, num_gauss: int, dim: int) -> Iterator[tuple[str, Aligned]]:
        """Yield each utterance of a table, for a model of this size."""

        def align(key: str, value: Value, given: Value | None) -> Aligned:
            frames = as_matrix(value)
            check_dimension(frames, dim)
            if isinstance(self.source, str):
                assert given is not None
                posteriors = expect(given, Posteriors)
                posteriors.check(len(frames), num_gauss)
            else:
                posteriors = compute_posteriors(self.source, frames, self.options)
            return Aligned(frames, replace(posteriors, weights=posteriors.weights * np.float32(self.scale)))

        batch.may_fork = False  # the work is in kernels and BLAS, and the results are large
        lookup = Lookup(self.source, read_posteriors) if isinstance(self.source, str) else None
        return batch.map(align, read_entries(features), lookup)


def extract_table(
    model: IvectorModel, utterances: Iterable[tuple[str, Aligned]], threads: int = 1
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each key with its (R,) i-vector."""
    keys: deque[str] = deque()

    def summed() -> Iterator[Utterance]:
        for key, aligned in utterances:
            keys.append(key)
            yield aligned.summed(model)

    for ivectors in ordered_map(Estimator(model), batches(model, summed()), threads):
        yield from ((keys.popleft(), ivector) for ivector in ivectors)


def accumulate_table(model: IvectorModel, utterances: Iterable[Aligned], threads: int = 1) -> IvectorStats:
    """Run the whole E step on one shard."""
    frames = FullAccumulator(model.num_gauss, model.dim)

    def summed() -> Iterator[Utterance]:
        for aligned in utterances:
            frames.add(*aligned)
            yield aligned.summed(model)

    return accumulate(model, summed(), threads).with_frames(model, frames.stats())


class TrainingPass(NamedTuple):
    """A pass gives a new model, the objective for each frame under the one before, and each Gaussian's (G,) frames."""

    model: IvectorModel
    objective: float
    counts: np.ndarray


def training_passes(
    model: IvectorModel, utterances: Iterable[Aligned], count: int, options: ExtractorOptions | None = None,
    threads: int = 1,
) -> Iterator[TrainingPass]:  # fmt: skip
    """Run `count` passes of EM. The utterances are gone through once, and kept in a temporary file."""
    spool = Spool(utterances)
    accumulator = FullAccumulator(model.num_gauss, model.dim)
    for aligned in spool:
        accumulator.add(*aligned)
    frames = accumulator.stats()
    for _ in range(count):
        stats = accumulate(model, (aligned.summed(model) for aligned in spool), threads).with_frames(model, frames)
        objective = stats.mean_objective
        model = update_extractor(model, stats, options, threads)
        del stats  # or two passes' would be in memory at once
        yield TrainingPass(model, objective, frames.counts)
