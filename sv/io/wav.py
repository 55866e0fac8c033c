"""RIFF headers: what libsndfile does not check, and the plain WAV that archives hold."""

import struct
from dataclasses import dataclass

import numpy as np

from sv.errors import SvError

MAGICS = (b"RIFF", b"RIFX", b"RF64")
_PCM, _FLOAT = 1, 3
# Sizes that sox, ffmpeg and arecord write when they cannot seek back; sox rounds its own down to whole frames.
_UNKNOWN_SIZES = (range(1), range(0x7FFFE000, 0x7FFFF001), range(0x7FFFFFFF, 0x80000001), range(0xFFFFFFFE, 1 << 32))


@dataclass
class WavLayout:
    rate: int
    channels: int
    plain_dtype: str | None  # set where the samples need no decoding
    start: int
    size: int


def is_unknown_size(size: int) -> bool:
    return any(size in sizes for sizes in _UNKNOWN_SIZES)


def inspect_wav(data: np.ndarray) -> WavLayout:
    """Find the samples, refuse a file that is cut short, and fill in the size of one that was streamed."""
    view = data.data
    order, at, form, long_size = ">" if view[:4] == b"RIFX" else "<", 12, None, None
    while at + 8 <= len(data):
        name, size = struct.unpack_from(order + "4sI", view, at)
        at += 8
        if name == b"data" and form:
            code, channels, rate, _, frame, bits = form
            if long_size is not None and size == 0xFFFFFFFF:
                size = long_size
            if is_unknown_size(size) and size != len(data) - at and not (size == 0 and view[at : at + 4] == b"LIST"):
                size = min(len(data) - at, 0xFFFFFFFF)
                struct.pack_into(order + "I", view, at - 4, size)
                struct.pack_into(order + "I", view, 4, min(len(data) - 8, 0xFFFFFFFF))
            if at + size > len(data):
                raise SvError(
                    f"the audio is truncated: its header promises {size} bytes, and {len(data) - at} are there"
                )
            dtype = {(_PCM, 16): "<i2", (_FLOAT, 32): "<f4"}.get((code, bits))
            plain = order == "<" and channels and frame == channels * bits // 8
            return WavLayout(
                rate, channels, dtype if plain else None, at, size - size % frame if plain and frame else size
            )
        if name == b"fmt " and at + 16 <= len(data):
            form = struct.unpack_from(order + "HHIIHH", view, at)
        if name == b"ds64" and at + 16 <= len(data):
            long_size = struct.unpack_from("<Q", view, at + 8)[0]
        at += size + size % 2
    raise SvError("the WAV header is truncated or damaged")


def wav_header(samples: np.ndarray, rate: int) -> bytes:
    """For (frames,) or (frames, channels) int16 or float32 samples."""
    channels, width = samples.shape[1] if samples.ndim == 2 else 1, samples.itemsize
    if samples.nbytes >= 0x7FFFE000:
        raise SvError("the audio is too long for one WAV entry (2 GB); cut it with a segments file")
    form = (_PCM if width == 2 else _FLOAT, channels, rate, rate * channels * width, channels * width, 8 * width)
    return struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", 36 + samples.nbytes, b"WAVEfmt ", 16, *form, b"data", samples.nbytes
    )
