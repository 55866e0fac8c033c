"""Audio that needs decoding: lossless containers through libsndfile, and compressed formats through PyAV.

Each decoder yields blocks of (frames, channels) samples, int16 or float32 from -1 to 1, with their rate. Both
libraries return a cut file short without a word, so each decoder compares what it got with what the file promises.
"""

import re
from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.io import wav

Block = tuple[np.ndarray, int]

BLOCK_SAMPLES = 1 << 22
_EXACT_IN_16_BITS = ("PCM_16", "PCM_S8", "PCM_U8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")
# FFmpeg also knows playlists, which would open other files or the network.
_CONTAINERS = "mp3,ogg,mov,matroska,aac,amr,caf,flac,wv,ape,ac3,wav"
_BARE_FRAMES = ("mp3", "aac", "amr", "ac3")
_TAGGED = (*_BARE_FRAMES, "flac")
_GAP_SECONDS = 0.5  # in a call, Opus may send nothing for 0.4 s of silence
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_SLACK_SECONDS = 0.1  # a container's duration may count the coder's delay and padding


class UnknownFormat(SvError):
    """The library does not know the format, as opposed to finding the audio damaged."""


def _cut_short(found: float, promised: float) -> SvError:
    return SvError(f"the audio is truncated or damaged: it holds {found:.2f} s of {promised:.2f} s")


@cache
def _forward_only_file() -> Any:
    import soundfile

    class ForwardOnly(soundfile.SoundFile):
        # soundfile seeks after each read, which is slow in FLAC and fails where the length is unknown.
        def seekable(self) -> bool:
            return False

    return ForwardOnly


def _promised_frames(file: Any, head: bytes) -> int:
    """Return the length that the header states, or 0. libsndfile shortens it for most formats, and only logs that."""
    if file.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", head)
        return int(count[1]) if count else 0
    for claimed, found in re.findall(r"(?:SSND|Data Size|data|riff) *: (\d+) \(should be (\d+)\)", file.extra_info):
        if int(claimed) > int(found) and not wav.is_unknown_size(int(claimed)):
            raise SvError(f"the audio is truncated: its header promises {claimed} bytes, and {found} are there")
    return file.frames if file.frames < 1 << 62 else 0


def lossless_blocks(source: int | BinaryIO, head: bytes) -> Iterator[Block]:
    """Decode a file descriptor, which is then closed, or a file object. `head` is the file's first bytes."""
    import soundfile

    if head.startswith(b"NIST_1A") and b"shorten" in head[:1024]:
        raise SvError("SPHERE compressed with shorten cannot be read; in wav.scp write `KEY sph2pipe -f wav -p FILE |`")
    try:
        file = _forward_only_file()(source)
    except soundfile.LibsndfileError as error:
        raise UnknownFormat(f"not readable as audio ({error.error_string.rstrip('.')})") from None
    with file:
        dtype = np.dtype(np.int16 if file.subtype in _EXACT_IN_16_BITS else np.float32)
        promised = _promised_frames(file, head)
        most = limits.OBJECT_BYTES // (dtype.itemsize * file.channels)
        require_range("the length in the header", promised, 0, most, "samples")
        count = 0
        # Asking for more than there should be makes FLAC's decoder find whatever follows its last frame.
        wanted = min(file.frames + 1, BLOCK_SAMPLES // file.channels)
        while True:
            try:
                block = file.read(wanted, dtype.name, always_2d=True)
            except soundfile.LibsndfileError as error:
                cause = error.error_string.rstrip(".")
                raise SvError(f"the audio is truncated or damaged, or is several files joined ({cause})") from None
            count += len(block)
            yield block, file.samplerate
            if len(block) < wanted:
                break
        if count < promised:
            raise _cut_short(count / file.samplerate, promised / file.samplerate)


def _check_length(container: Any, decoded: float, first: float, last: float) -> None:
    """Refuse a cut file, given that `decoded` seconds came from packets that span the times `first` to `last`."""
    import av

    # Bare frames have only a guessed duration. An MP3's header, which states it, also shows as a coder's delay.
    is_guessed = container.format.name in _BARE_FRAMES and not container.streams.audio[0].start_time
    stated = 0 if is_guessed else (container.duration or 0) / av.time_base
    if last < stated - _SLACK_SECONDS:
        raise _cut_short(decoded, stated)
    # Ogg's reader passes over a damaged page, however short.
    if container.format.name == "ogg" and decoded < last - first - _SLACK_SECONDS:
        raise _cut_short(decoded, last - first)


def _frames(container: Any) -> Iterator[Any]:
    """Yield the one audio track's frames, and check that none is missing."""
    import av

    track = container.streams.audio[0]
    decoded = 0.0
    first = np.inf  # this and `last` are the times that the packets of any track span
    last = 0.0
    expected = np.inf  # when the next frame should begin
    has_failed = False
    for packet in container.demux():
        if packet.pts is not None:
            first = min(first, packet.pts * float(packet.time_base))
            last = max(last, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
        try:
            frames = packet.decode() if packet.stream.index == track.index else []
        except av.InvalidDataError:
            if container.format.name not in _TAGGED:
                raise
            has_failed = True  # at the very end, it is only a tag
            continue
        for frame in frames:
            start = expected if frame.time is None else frame.time
            if has_failed or start > expected + _GAP_SECONDS:
                raise SvError(f"the audio is damaged at {decoded:.2f} s, or is several files joined")
            decoded += frame.samples / frame.sample_rate
            expected = start + frame.samples / frame.sample_rate
            yield frame
    _check_length(container, decoded, first, last)


def _join_frames(frames: Iterator[Any]) -> Iterator[Block]:
    import av

    waiting = av.AudioFifo()

    def take() -> Block:
        joined = waiting.read()
        converter = av.AudioResampler(format="flt")
        assert joined is not None
        parts = [part.to_ndarray() for part in converter.resample(joined) + converter.resample(None)]
        return np.concatenate(parts, axis=1).reshape(-1, joined.layout.nb_channels), joined.sample_rate

    for frame in frames:
        frame.pts = None  # chained streams start their times again
        try:
            waiting.write(frame)
        except ValueError:
            raise SvError("the audio's sample rate or channels change partway; it is several files joined") from None
        if waiting.samples > BLOCK_SAMPLES // 8:
            yield take()
    if waiting.samples:
        yield take()


def resample_blocks(blocks: Iterator[Block], rate: int) -> Iterator[Block]:
    """Bring the blocks of one recording to `rate`, as if they were resampled whole. They become float32."""
    import soxr

    resampler = None
    for samples, given_rate in blocks:
        resampler = resampler or soxr.ResampleStream(given_rate, rate, samples.shape[1])
        yield resampler.resample_chunk(np.ascontiguousarray(samples, np.float32)), rate
    if resampler:
        yield resampler.resample_chunk(np.zeros((0, samples.shape[1]), np.float32), last=True), rate


def compressed_blocks(file: BinaryIO, head: bytes) -> Iterator[Block]:
    """Decode a seekable file object. `head` is its first bytes."""
    import av

    # A browser's WebM states no duration, and FFmpeg would guess one if it could seek.
    source: Any = SimpleNamespace(read=file.read) if head.startswith(b"\x1a\x45\xdf\xa3") else file
    # Python 3.10 has no PyAV 19, and earlier ones fail on a tag that is not UTF-8 unless told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
    try:
        container = av.open(source, "r", options={"format_whitelist": _CONTAINERS}, **lenient)
    except av.FFmpegError:
        raise UnknownFormat("not readable as audio: its format is unknown, or it is truncated") from None
    with container:
        if len(container.streams.audio) != 1:
            raise SvError(f"holds {len(container.streams.audio)} audio tracks, not one")
        codec = container.streams.audio[0].codec_context
        if codec is None:
            raise SvError("not readable as audio: its codec is unknown")
        blocks = _join_frames(_frames(container))
        if codec.name == "opus" and codec.extradata:
            # FFmpeg decodes all Opus at 48 kHz. Its header keeps the recording's own rate (RFC 7845, section 5.1).
            recorded = int.from_bytes(codec.extradata[12:16], "little")
            rate = next((each for each in _OPUS_RATES if each >= recorded > 0), 48000)
            blocks = resample_blocks(blocks, rate) if rate < 48000 else blocks
        try:
            yield from blocks
        except av.FFmpegError as error:
            raise SvError(f"the audio is truncated or damaged ({error.strerror})") from None
