"""Kaldi's posteriors. Their bytes do not tell them from a vector of integers, so a reader has to ask for them."""

from io import BufferedReader

import numpy as np

from sv.errors import SvError
from sv.gmm.posteriors import Posteriors
from sv.io.arrays import INTEGER_CELL, check_finite, parse_numbers, read_line, skip_space
from sv.io.fields import FieldReader
from sv.io.inputs import read_exactly
from sv.native.loader import Kernels

_kernels = Kernels("sv.io.kernels")
_NOT_POSTERIORS = "is damaged, or is not a table of posteriors"


def _is_length(lengths: np.ndarray) -> np.ndarray:
    """Mark the cells that hold a frame's length. The others are its pairs of a Gaussian and a weight."""
    spans = 2 * lengths + 1
    marks = np.zeros(spans.sum(), bool)
    marks[np.cumsum(spans) - spans] = True
    return marks


def _read_binary(stream: BufferedReader, frames: int) -> Posteriors:
    """Read the cells of this many frames. A weight is a cell too, with the bits of a float as its value."""
    pieces = []
    found = [np.zeros(0, np.int64)]
    ahead = np.zeros(1, np.int64)  # cells of the last frame that are still to be read
    # No size is stored, and the next entry must stay unread. So each round reads what is sure to be this entry's.
    while count := int(ahead[0]) + frames:
        pieces.append(read_exactly(stream, INTEGER_CELL.itemsize * count))
        lengths = np.empty(frames, np.int64)
        found.append(lengths[: _kernels.frame_lengths(pieces[-1], count, ahead, lengths)])
        frames -= len(found[-1])
    cells = np.frombuffer(b"".join(piece.data for piece in pieces), INTEGER_CELL)
    if (cells["size"] != 4).any():
        raise SvError(_NOT_POSTERIORS)
    counts = np.concatenate(found)
    pairs = cells["value"][~_is_length(counts)]
    return Posteriors(counts, pairs[::2].copy(), pairs[1::2].copy().view("<f4"))


def _read_text(stream: BufferedReader) -> Posteriors:
    line = read_line(stream)
    *frames, rest = (part.split() for part in line.replace(b"[", b"[ ").split(b"]"))
    if rest or not line.endswith(b"\n") or any(words[:1] != [b"["] or len(words) % 2 == 0 for words in frames):
        raise SvError(_NOT_POSTERIORS)
    pairs = [word for words in frames for word in words[1:]]
    lengths = np.array([len(words) // 2 for words in frames], np.int64)
    return Posteriors(lengths, parse_numbers(pairs[::2], np.int32), parse_numbers(pairs[1::2], np.float32))


def read_posteriors(stream: BufferedReader) -> Posteriors:
    """Read the posteriors that follow a key."""
    skip_space(stream, b" \t")
    reader = FieldReader(stream)
    if reader.binary and stream.peek(1)[:1] != b"\4":
        raise SvError(_NOT_POSTERIORS)
    posteriors = _read_binary(stream, reader.integer()) if reader.binary else _read_text(stream)
    if check_finite(posteriors.weights).min(initial=0) < 0 or posteriors.gaussians.min(initial=0) < 0:
        raise SvError("the posteriors hold a negative number")
    return posteriors


def encode_posteriors(posteriors: Posteriors, binary: bool) -> bytes:
    """Encode an entry, without the binary marker."""
    if not binary:
        layout = b"".join(b"[ " + b"%d %.9g " * length + b"] " for length in posteriors.lengths.tolist())
        pairs = zip(posteriors.gaussians.tolist(), posteriors.weights.tolist())
        return layout % tuple(number for pair in pairs for number in pair) + b"\n"
    is_length = _is_length(posteriors.lengths)
    cells = np.empty(1 + len(is_length), INTEGER_CELL)
    cells["size"] = 4
    cells["value"][0] = len(posteriors.lengths)
    values = cells["value"][1:]
    values[is_length] = posteriors.lengths
    values[~is_length] = np.column_stack([posteriors.gaussians, posteriors.weights.view(np.int32)]).ravel()
    return cells.tobytes()
