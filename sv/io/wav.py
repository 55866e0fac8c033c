"""RIFF headers: what libsndfile does not check, and the plain WAV that archives hold."""

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sv.errors import SvError

MAGICS = (b"RIFF", b"RIFX", b"RF64")
HEADER = struct.Struct("<4sI8sIHHIIHH4sI")  # the shortest: the format, and then the samples
_PCM = 1
_FLOAT = 3
# Sizes that sox, ffmpeg and arecord write when they cannot seek back; sox rounds its own down to whole frames.
_UNKNOWN_SIZES = (range(1), range(0x7FFFE000, 0x7FFFF001), range(0x7FFFFFFF, 0x80000001), range(0xFFFFFFFE, 1 << 32))
_SECOND_HEADER = re.compile(rb"WAVE(fmt |JUNK|LIST)")
_CHUNK_NAME = re.compile(rb"\w[\w ]{3}")
_ID3V1_BYTES = 128
_STRAY_BYTES = 64  # some writers leave a few after the last chunk
# From an MP3, sox estimates the size that it writes to a pipe. It is off by a few of the coder's frames.
_ESTIMATE_SECONDS = 0.25
_ESTIMATE_SHARE = 0.01
JOINED = "a second recording follows the first; join recordings with sox or ffmpeg, not with cat"


class _Format(NamedTuple):
    code: int
    channels: int
    rate: int
    second_bytes: int
    frame_bytes: int
    bits: int


@dataclass
class WavLayout:
    """A WAV's samples are `size` bytes from byte `start` on."""

    rate: int
    channels: int
    plain_dtype: str | None  # set where the samples need no decoding
    start: int
    size: int
    resized: bool  # the header's size was not the true one


def is_unknown_size(size: int) -> bool:
    """Tell whether a header's size is one that programs write to a pipe, where they cannot know the true one."""
    return any(size in sizes for sizes in _UNKNOWN_SIZES)


def _chunk_end(view: memoryview, start: int, size: int) -> int:
    """Return where the next chunk begins. An odd chunk should be padded with a zero, but not every writer does so."""
    end = start + size
    if size % 2 == 0 or view[end + 1 : end + 5] in (b"data", b"fmt ", b"LIST"):
        return end + size % 2
    return end if _CHUNK_NAME.match(view[end : end + 4]) else end + 1


def _is_tag(rest: memoryview) -> bool:
    """Tell whether the end of a file is an ID3 or APE tag and no more."""
    if rest[:3] == b"ID3":
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(rest[6:10])))
        return len(rest) <= size + 20 + _ID3V1_BYTES
    return rest[:8] == b"APETAGEX" or (rest[:3] == b"TAG" and len(rest) == _ID3V1_BYTES)


def _unexplained_bytes(view: memoryview, at: int, order: str) -> int:
    """Count the bytes from `at` to the end that are not chunks, tags or padding."""
    while at + 8 <= len(view) and _CHUNK_NAME.match(view[at : at + 4]):
        name, size = struct.unpack_from(order + "4sI", view, at)
        if name in MAGICS:
            raise SvError(JOINED)
        if at + 8 + size > len(view):
            if name in (b"LIST", b"id3 "):  # only the notes are cut
                return 0
            break
        at = _chunk_end(view, at + 8, size)
    rest = view[at:]
    is_harmless = len(rest) <= _STRAY_BYTES or _is_tag(rest) or not np.asarray(rest).any()
    return 0 if is_harmless else len(rest)


def _true_size(view: memoryview, start: int, stated: int, form: _Format, order: str, piped: bool) -> int:
    """Return the bytes of samples from `start` on, of which the header states `stated`."""
    there = len(view) - start
    if stated == there:
        return stated
    is_streamed = is_unknown_size(stated) and not (stated == 0 and view[start : start + 4] == b"LIST")
    if is_streamed or (view[4:8] == b"\xff\xff\xff\xff" and view[:4] != b"RF64"):
        if _SECOND_HEADER.search(view, start):
            raise SvError(JOINED)
        return there
    if stated < there and not _unexplained_bytes(view, _chunk_end(view, start, stated), order):
        return stated
    if piped and abs(stated - there) <= max(_ESTIMATE_SECONDS * form.second_bytes, _ESTIMATE_SHARE * stated):
        return there
    fault = "truncated" if stated > there else "damaged, or is several files joined"
    raise SvError(f"the audio is {fault}: its header promises {stated} bytes, and {there} are there")


def _plain_dtype(form: _Format, order: str) -> str | None:
    if form.code in (_PCM, _FLOAT) and form.channels and form.frame_bytes > form.channels * -(-form.bits // 8):
        raise SvError(
            f"its {form.bits}-bit samples lie in slots of {form.frame_bytes // form.channels} bytes, and the header "
            "does not say where; record as S16_LE or S24_3LE"
        )
    is_plain = order == "<" and form.channels and form.frame_bytes == form.channels * form.bits // 8
    return {(_PCM, 16): "<i2", (_FLOAT, 32): "<f4"}.get((form.code, form.bits)) if is_plain else None


def inspect_wav(data: np.ndarray, *, piped: bool = False) -> WavLayout:
    """Find the samples, and refuse a file that is cut or joined. The header of a streamed one is put right in place."""
    view = data.data
    order = ">" if view[:4] == b"RIFX" else "<"
    at = 12
    form = None
    long_size = None
    while at + 8 <= len(data):
        name, stated = struct.unpack_from(order + "4sI", view, at)
        at += 8
        if name == b"data" and form:
            if long_size is not None and stated == 0xFFFFFFFF:
                stated = long_size
            size = _true_size(view, at, stated, form, order, piped)
            if size != stated:
                struct.pack_into(order + "I", view, at - 4, size)
                struct.pack_into(order + "I", view, 4, len(data) - 8)
            dtype = _plain_dtype(form, order)
            whole_frames = size - size % form.frame_bytes if dtype else size
            return WavLayout(form.rate, form.channels, dtype, at, whole_frames, resized=size != stated)
        if name == b"fmt " and at + 16 <= len(data):
            form = _Format(*struct.unpack_from(order + "HHIIHH", view, at))
        if name == b"ds64" and at + 16 <= len(data):
            long_size = struct.unpack_from("<Q", view, at + 8)[0]
        at = _chunk_end(view, at, stated)
    raise SvError("the WAV header is truncated or damaged")


def plain_mono_rate(data: np.ndarray) -> int:
    """Return the sample rate of a whole 16-bit mono WAV with the shortest header, and 0 for any other.

    Most are such, and inspect_wav would take as long as the front end does on a short one.
    """
    if len(data) <= HEADER.size:
        return 0
    riff, total, wave, form_size, code, channels, rate, _, frame_bytes, bits, name, size = HEADER.unpack_from(data.data)
    is_plain = (riff, wave, form_size, name) == (b"RIFF", b"WAVEfmt ", 16, b"data")
    is_whole = total == len(data) - 8 and size == len(data) - HEADER.size and size % 2 == 0
    return rate if is_plain and is_whole and (code, channels, frame_bytes, bits) == (_PCM, 1, 2, 16) else 0


def wav_header(samples: np.ndarray, rate: int) -> bytes:
    """Return the shortest header for (frames,) or (frames, channels) int16 or float32 samples."""
    channels = samples.shape[1] if samples.ndim == 2 else 1
    width = samples.itemsize
    if samples.nbytes >= 0x7FFFE000:
        raise SvError("the audio is too long for one WAV entry (2 GB); cut it with a segments file")
    form = (_PCM if width == 2 else _FLOAT, channels, rate, rate * channels * width, channels * width, 8 * width)
    return HEADER.pack(b"RIFF", 36 + samples.nbytes, b"WAVEfmt ", 16, *form, b"data", samples.nbytes)
