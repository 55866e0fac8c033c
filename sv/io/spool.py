"""Arrays kept in nameless temporary files, so that memory does not grow with the corpus."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np

from sv.errors import SvError
from sv.io.audio import Audio
from sv.io.objects import load

Item = TypeVar("Item")


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SvError(f"cannot keep the frames in {tempfile.gettempdir()} (set TMPDIR): {error.strerror}") from None


class Spool(Generic[Item]):
    """A spool takes objects once, and gives them in order any number of times, to one reader at a time."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0
        for item in items:
            with _naming_the_folder():
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            self._count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


class FrameSpool:
    """This spool takes (frames, dim) arrays, and then gives slices of their rows to any thread."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=1 << 20)  # noqa: SIM115
        self._rows = 0
        self._dim = 0

    def append(self, frames: np.ndarray) -> None:
        """Add (frames, dim) values, as float32."""
        if self._rows and frames.shape[1] != self._dim:
            raise SvError(f"the features have dimension {frames.shape[1]}, but earlier ones have {self._dim}")
        with _naming_the_folder():
            self._file.write(np.ascontiguousarray(frames, np.float32).data)
        self._rows += len(frames)
        self._dim = frames.shape[1]

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._rows)
        frames = np.empty((stop - start, self._dim), np.float32)
        self._file.flush()
        os.preadv(self._file.fileno(), [frames.data], 4 * self._dim * start)
        return frames


class RecordingShelf:
    """A shelf decodes each recording once, in whatever order its segments come. One is held in memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._shelved: dict[str, tuple[int, np.dtype, tuple[int, ...], int]] = {}
        self._held: dict[str, Audio] = {}

    def get(self, location: str, *, again: bool) -> Audio:
        """Return a recording. `again` says that it will be asked for later too."""
        if location in self._shelved:
            offset, dtype, shape, rate = self._shelved[location]
            return Audio(np.memmap(self._file, dtype, "r", offset, shape), rate)
        if location not in self._held:
            for other, audio in self._held.items():
                offset = self._file.seek(0, os.SEEK_END)
                self._shelved[other] = (offset, audio.samples.dtype, audio.samples.shape, audio.rate)
                self._file.write(audio.samples.data)
                self._file.flush()
            self._held = {location: load(location, Audio)}
        return self._held[location] if again else self._held.pop(location)

    def close(self) -> None:
        """Remove the temporary file."""
        self._file.close()
