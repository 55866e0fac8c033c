"""Training the robust system, in memory that does not grow with the corpus."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sv.augment.conditions import Conditions
from sv.compensation.robust.design import Design
from sv.compensation.robust.streams import StreamExtractor
from sv.compensation.robust.system import RobustSystem, StreamModel, version, versions
from sv.errors import SvError, blame
from sv.gmm.model import DiagGmm
from sv.gmm.supervectors import Spread, fit_whiteners, supervector
from sv.gmm.train import train_ubm
from sv.native.random import derive_seed
from sv.parallel import ordered_map

MOST_PIECES, PIECE_SECONDS = 1200, 8
_UBM_FRAMES, _UBM_PASSES = 300_000, 6
_FEWEST_PIECES = 20


class Recording(NamedTuple):
    key: str
    samples: np.ndarray


def sample_pieces(recordings: Iterable[Recording], conditions: Conditions) -> list[Recording]:
    """A seeded sample, the same in any order, of the recordings cut to about a test's length."""

    def pieces(recording: Recording) -> Iterable[Recording]:
        parts = np.array_split(recording.samples, -(-len(recording.samples) // (PIECE_SECONDS * conditions.rate)))
        for number, part in enumerate(parts):
            if len(parts) == 1 or part.min() < part.max():
                yield Recording(recording.key + f"#{number}" * (number > 0), part.copy())

    everything = (piece for recording in recordings for piece in pieces(recording))
    return heapq.nsmallest(
        MOST_PIECES, everything, key=lambda piece: derive_seed(conditions.seed, "train-robust", piece.key)
    )


def _as_stored(gmm: DiagGmm) -> DiagGmm:
    return DiagGmm(*(values.astype(np.float32) for values in (gmm.weights, gmm.means, gmm.variances)))


def train_robust(
    pieces: list[Recording], conditions: Conditions, design: Design | None = None, *, threads: int = 1
) -> RobustSystem:
    """`pieces` come from sample_pieces. No labels are used."""
    if len(pieces) < _FEWEST_PIECES:
        raise SvError(f"training needs at least {_FEWEST_PIECES} recordings, and there are {len(pieces)}")
    chosen = design or Design()
    extract, numbers = StreamExtractor(chosen, conditions.rate), versions(chosen, conditions)

    def features(piece: int, number: int) -> list[np.ndarray]:
        key, samples = pieces[piece]
        with blame(f"key {key}"):
            return extract(version(conditions, samples, key, number))

    def some_frames(piece: int) -> list[np.ndarray]:
        """Of two of the piece's versions, taken by turns."""
        both = [features(piece, numbers[(2 * piece + step) % len(numbers)]) for step in (0, 1)]
        return [np.concatenate(frames) for frames in zip(*both)]

    def background(parts: tuple[np.ndarray, ...]) -> tuple[DiagGmm, np.ndarray]:
        step = -(-sum(map(len, parts)) // _UBM_FRAMES)
        frames = np.concatenate([part[::step] for part in parts])
        ubm = _as_stored(train_ubm(frames, chosen.gaussians, _UBM_PASSES, seed=conditions.seed, threads=threads))
        return ubm, fit_whiteners(ubm, frames, chosen.shrink)

    backgrounds = [background(parts) for parts in zip(*ordered_map(some_frames, range(len(pieces)), threads))]
    vectors = [np.empty((len(pieces), len(numbers), ubm.means.size), np.float32) for ubm, _ in backgrounds]

    def embed(piece: int) -> None:
        for column, number in enumerate(numbers):
            for table, model, frames in zip(vectors, backgrounds, features(piece, number)):
                table[piece, column] = supervector(*model, frames, chosen.relevance)

    list(ordered_map(embed, range(len(pieces)), threads))
    spreads = ordered_map(lambda table: Spread.fit(table.reshape(-1, table.shape[-1]), chosen.rank), vectors, threads)
    streams = [
        StreamModel(*model, spread, np.zeros(model[0].dim, np.float32)) for model, spread in zip(backgrounds, spreads)
    ]
    return RobustSystem(chosen, conditions, streams)
