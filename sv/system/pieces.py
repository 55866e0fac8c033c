"""The sample of a corpus that a system is trained on, so that memory does not grow with the corpus."""

import heapq
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sv.augment.conditions import Conditions
from sv.errors import SvError
from sv.io.audio import Audio, equal_parts
from sv.io.datadir import read_data
from sv.io.objects import expect
from sv.io.recordings import RecordingInput
from sv.io.sources import read_source
from sv.jobs.batch import Batch
from sv.native.random import derive_seed

FEWEST_PIECES = 20
MOST_PIECES = 1200
PIECE_SECONDS = 8


class Recording(NamedTuple):
    """A recording, or a piece of one, has mono samples on the 16-bit scale.

    `speaker` and `gender` are empty where they are not known.
    """

    key: str
    samples: np.ndarray
    speaker: str = ""
    gender: str = ""


def read_recordings(batch: Batch, source: str, rate: int, audio_input: RecordingInput) -> Iterator[Recording]:
    """Yield a source's recordings at `rate`. Only a folder or a data directory tells their speakers."""
    data = read_data(source) if os.path.isdir(source) else None
    entries = audio_input.convert(data.entries() if data else read_source(source), rate)
    for key, samples in batch.map(lambda key, value: expect(value, Audio).samples, entries):
        # A recording that is its own speaker has no label: another may be of the same person.
        if data and (speaker := data.utt2spk[key]) != key:
            yield Recording(key, samples, speaker, data.spk2gender.get(speaker, ""))
        else:
            yield Recording(key, samples)


def require_pieces(pieces: list[Recording]) -> None:
    """Refuse too little to train on."""
    if len(pieces) < FEWEST_PIECES:
        raise SvError(
            f"training needs at least {FEWEST_PIECES} recordings, and there are {len(pieces)}, "
            f"with those over {PIECE_SECONDS} s counted as several"
        )


def sample_pieces(recordings: Iterable[Recording], conditions: Conditions) -> list[Recording]:
    """Cut the recordings to at most PIECE_SECONDS, and return a seeded sample that is the same in any order."""

    def pieces(recording: Recording) -> Iterable[Recording]:
        parts = equal_parts(recording.samples, PIECE_SECONDS * conditions.rate)
        for number, part in enumerate(parts):
            if len(parts) == 1 or part.min() < part.max():
                key = f"{recording.key}#{number}" if number else recording.key
                yield recording._replace(key=key, samples=part.copy())

    everything = (piece for recording in recordings for piece in pieces(recording))
    return heapq.nsmallest(
        MOST_PIECES, everything, key=lambda piece: derive_seed(conditions.seed, "train-robust", piece.key)
    )
