"""Frames kept on disk, for training passes whose memory does not grow with the corpus."""

import os
import tempfile

import numpy as np

from sv.errors import SvError


class FrameSpool:
    """Append (frames, dim) arrays, then slice rows from any thread. The file has no name, so nothing is left behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=1 << 20)  # noqa: SIM115
        self._rows = self._dim = 0

    def append(self, frames: np.ndarray) -> None:
        if self._rows and frames.shape[1] != self._dim:
            raise SvError(f"the features have dimension {frames.shape[1]}, but earlier ones have {self._dim}")
        try:
            self._file.write(np.ascontiguousarray(frames, np.float32).data)
        except OSError as error:
            raise SvError(f"cannot keep the frames in {tempfile.gettempdir()} (set TMPDIR): {error.strerror}") from None
        self._rows, self._dim = self._rows + len(frames), frames.shape[1]

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._rows)
        frames = np.empty((stop - start, self._dim), np.float32)
        self._file.flush()
        os.preadv(self._file.fileno(), [frames.data], 4 * self._dim * start)
        return frames
