"""Reading a recording, known by its content. It is read whole, or refused."""

import mmap
import os
import re
from collections.abc import Callable, Iterator
from io import BufferedReader, BytesIO
from itertools import chain

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.io import decoders, wav
from sv.io.audio import FULL_SCALE, Audio
from sv.io.decoders import Block
from sv.io.inputs import read_exactly, read_up_to

# Makes one Audio of a recording's consecutive parts, and may shrink each as it comes.
Gather = Callable[[Iterator[Audio]], Audio]

_LOSSLESS = (b"riff", b"fLaC", b"NIST_1A", b"FORM", b".snd", b"caff")
_SIGNATURE = re.compile(
    rb"(RIFF|RIFX|RF64)....WAVE|FORM....AIF|riff\x2e\x91|fLaC[\0\x80]|NIST_1A\n|\.snd\0|caff\0"
    rb"|OggS\0|ID3[\2-\4]|\xff[\xe2\xe3\xf0-\xfd]|\0...ftyp(?!hei|mif1|avif)|\x1a\x45\xdf\xa3|#!AMR|0&\xb2u",
    re.DOTALL,
)
_HEAD_BYTES = 4096
_TAIL_BYTES = 256
_WHOLE_BYTES = 1 << 26  # a larger WAV is read in parts


class NoSamples(SvError):
    """The file is sound, but empty, as after a call that ended at once."""


def is_audio(head: bytes) -> bool:
    """Tell from its first 12 bytes whether a file is a recording."""
    return bool(_SIGNATURE.match(head))


def join(parts: Iterator[Audio]) -> Audio:
    """Put a recording's parts together as they are."""
    first = next(parts)
    second = next(parts, None)
    if second is None:
        return first
    # A bytearray grows in place, where a list and its concatenation would take twice the memory.
    joined = bytearray()
    for part in chain([first, second], parts):
        joined += np.ascontiguousarray(part.samples).data
    return Audio(np.frombuffer(joined, first.samples.dtype).reshape(-1, *first.samples.shape[1:]), first.rate)


def _checked(blocks: Iterator[Block]) -> Iterator[Audio]:
    size = 0
    for samples, rate in blocks:
        require_range("the sample rate", rate, 1, limits.SAMPLE_RATE, "Hz")
        require_range("the number of channels", samples.shape[1], 1, limits.CHANNELS)
        if not samples.size:
            continue
        size += samples.nbytes
        require_range("the decoded audio's size", size, 0, limits.OBJECT_BYTES, "bytes")
        if samples.dtype != np.int16:
            if not -1e9 < samples.min() <= samples.max() < 1e9:
                raise SvError("the audio holds NaN, infinite or absurdly large samples")
            samples *= np.float32(FULL_SCALE)
        yield Audio(samples if samples.shape[1] > 1 else samples.ravel(), rate)
    if not size:
        raise NoSamples("the audio holds no samples")


def _wav_in_memory(data: np.ndarray, *, piped: bool = False) -> Iterator[Block]:
    layout = wav.inspect_wav(data, piped=piped)
    if not layout.plain_dtype:
        return decoders.lossless_blocks(BytesIO(data.data), b"")
    samples = data[layout.start : layout.start + layout.size].view(layout.plain_dtype).reshape(-1, layout.channels)
    return iter([(samples if samples.flags.aligned else samples.copy(), layout.rate)])


def _wav_in_parts(stream: BufferedReader) -> Iterator[Block]:
    data = np.memmap(stream, np.uint8, "c")
    layout = wav.inspect_wav(data)
    if layout.plain_dtype:
        stream.seek(layout.start)
        step = decoders.BLOCK_SAMPLES // layout.channels * layout.channels * np.dtype(layout.plain_dtype).itemsize
        for done in range(0, layout.size, step):
            part = read_exactly(stream, min(step, layout.size - done))
            yield part.view(layout.plain_dtype).reshape(-1, layout.channels), layout.rate
    else:
        yield from decoders.lossless_blocks(BytesIO(data.data) if layout.resized else _rewound(stream), b"")


def _rewound(stream: BufferedReader) -> int:
    """Return a descriptor at the file's start, for a library to read and close."""
    os.lseek(stream.fileno(), 0, os.SEEK_SET)
    return os.dup(stream.fileno())


def _check_ends(data: bytes | mmap.mmap) -> None:
    """Refuse what the libraries would pass over: a cut Ogg stream, and a second file after the first."""
    head = data[:16]
    if head.startswith(b"OggS"):
        page = data[data.rfind(b"OggS\0") :]
        if len(page) < 27 or not page[5] & 4 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
            raise SvError("the audio is truncated: its last Ogg page is missing")
    elif head.startswith(_LOSSLESS) or head[4:8] == b"ftyp":
        mark = head[8:] if head.startswith(b"FORM") else head[:8]
        if data.rfind(mark, 16) > 0:
            raise SvError(wav.JOINED)


def _needs_ffmpeg(head: bytes, tail: bytes) -> bool:
    """Tell whether a file is not one for libsndfile, which fails on AAC in CAF and on a tag after FLAC."""
    if head.startswith(b"fLaC"):
        return tail[-128:].startswith(b"TAG") or b"APETAGEX" in tail
    return not head.startswith(_LOSSLESS) or (head.startswith(b"caff") and head[28:32] == b"aac ")


def _other_formats(file: BufferedReader | BytesIO, head: bytes, tail: bytes) -> Iterator[Block]:
    if _needs_ffmpeg(head, tail):
        try:
            yield from decoders.compressed_blocks(file, head)
            return
        except decoders.UnknownFormat:
            if is_audio(head):
                raise
    file.seek(0)
    try:
        yield from decoders.lossless_blocks(file if isinstance(file, BytesIO) else _rewound(file), head)
    except decoders.UnknownFormat as error:
        is_table = not is_audio(head) and re.match(rb"[^\0-\x20]+[ \t]+[^ \t]", head)
        raise SvError(f"{error}; a Kaldi table needs ark: or scp: before its name" if is_table else error) from None


def _blocks(stream: BufferedReader) -> Iterator[Block]:
    head = stream.peek(1)[:_HEAD_BYTES]
    if not head:
        raise SvError("the file is empty")
    size = os.fstat(stream.fileno()).st_size if stream.seekable() and not stream.tell() else 0
    if not size:
        data = read_up_to(stream, limits.OBJECT_BYTES + 1)
        require_range("the audio's size", len(data), 0, limits.OBJECT_BYTES, "bytes")
        if data[:4].tobytes() in wav.MAGICS:
            return _wav_in_memory(data, piped=True)
        content = data.tobytes()
        _check_ends(content)
        return _other_formats(BytesIO(content), content[:_HEAD_BYTES], content[-_TAIL_BYTES:])
    if head.startswith(wav.MAGICS):
        require_range("the audio's size", size, 0, limits.OBJECT_BYTES, "bytes")
        return _wav_in_parts(stream) if size > _WHOLE_BYTES else _wav_in_memory(read_exactly(stream, size))
    tail = os.pread(stream.fileno(), _TAIL_BYTES, max(size - _TAIL_BYTES, 0))
    if not head.startswith(b"fLaC") or _needs_ffmpeg(head, tail):  # libsndfile itself stops at a second FLAC file
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            _check_ends(mapped)
    return _other_formats(stream, head, tail)


def audio_parts(stream: BufferedReader) -> Iterator[Audio]:
    """Yield the consecutive parts of the recording in a file or pipe."""
    return _checked(_blocks(stream))


def read_audio(stream: BufferedReader, gather: Gather = join) -> Audio:
    """Read a whole file or pipe."""
    return gather(audio_parts(stream))


def read_audio_entry(stream: BufferedReader) -> Audio:
    """Read one WAV of an archive, whose header says where it ends."""
    head = stream.read(8)
    if len(head) < 8 or head[:4] not in wav.MAGICS[:2]:
        raise SvError("expected a WAV entry; the data is damaged or cut short")
    size = int.from_bytes(head[4:], "big" if head[:4] == b"RIFX" else "little")
    data = read_exactly(stream, size, head)
    if 0 < (rate := wav.plain_mono_rate(data)) <= limits.SAMPLE_RATE:
        return Audio(data[wav.HEADER.size :].view("<i2"), rate)
    return join(_checked(_wav_in_memory(data)))
