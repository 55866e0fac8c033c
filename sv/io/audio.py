"""Audio, known by its content. Samples are on the 16-bit scale whatever the container, as in Kaldi."""

import os
import re
from dataclasses import dataclass
from functools import cache
from io import BufferedReader, BytesIO
from typing import Any

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.io import wav
from sv.io.inputs import read_exactly, read_up_to
from sv.native.level import round_to_shorts

FULL_SCALE = 32768.0
MAGICS = (
    *wav.MAGICS,
    b"riff",
    b"fLaC",
    b"OggS",
    b"NIST_1A",
    b"ID3",
    b"FORM",
    b".snd",
    b"caff",
    b"\xff\xfb",
    b"\xff\xf3",
    b"\xff\xe3",
)
_EXACT_IN_16_BITS = ("PCM_16", "PCM_S8", "PCM_U8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")
_BLOCK_SAMPLES = 1 << 22


@dataclass(frozen=True, eq=False)
class Audio:
    """int16 or float32 samples: (frames,) when mono, otherwise (frames, channels)."""

    samples: np.ndarray
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def channels(self) -> int:
        return self.samples.shape[1] if self.samples.ndim == 2 else 1

    def mono(self, channel: int = -1, option: str = "--channel") -> "Audio":
        if channel < 0 and self.channels > 1:
            raise SvError(f"the audio has {self.channels} channels; choose one with {option}=0 to {self.channels - 1}")
        if channel >= self.channels:
            raise SvError(f"{option} is {channel}, but the audio's channels are 0 to {self.channels - 1}")
        return self if self.channels == 1 else Audio(np.ascontiguousarray(self.samples[:, channel]), self.rate)

    def resampled(self, rate: int) -> "Audio":
        if rate == self.rate:
            return self
        import soxr

        require_range("the resampled size", self.samples.size * 4 * rate / self.rate, 0, limits.OBJECT_BYTES, "bytes")
        return Audio(soxr.resample(self.samples.astype(np.float32), self.rate, rate), rate)


def _checked(samples: np.ndarray, channels: int, rate: int) -> Audio:
    require_range("the sample rate", rate, 1, limits.SAMPLE_RATE, "Hz")
    require_range("the number of channels", channels, 1, limits.CHANNELS)
    if not samples.size:
        raise SvError("the audio holds no samples")
    if samples.dtype != np.int16:
        if not -1e9 < samples.min() <= samples.max() < 1e9:
            raise SvError("the audio holds NaN, infinite or absurdly large samples")
        samples *= np.float32(FULL_SCALE)
    return Audio(samples.reshape(-1, channels) if channels > 1 else samples.ravel(), rate)


@cache
def _forward_only_file() -> Any:
    import soundfile

    class ForwardOnly(soundfile.SoundFile):
        # soundfile seeks after each read, which is slow in FLAC and fails where the length is unknown.
        def seekable(self) -> bool:
            return False

    return ForwardOnly


def _promised_frames(file: Any, head: bytes) -> int:
    """The length that the header states. libsndfile shortens it without a word for some formats."""
    if file.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", head)
        return int(count[1]) if count else 0
    if file.format == "MP3":
        return file.frames if b"Xing" in head or b"Info" in head else 0
    for claimed, found in re.findall(r"(?:SSND|Data Size|data) *: (\d+) \(should be (\d+)\)", file.extra_info):
        if int(claimed) > int(found) and not wav.is_unknown_size(int(claimed)):
            return file.frames + 1
    return file.frames if file.frames < 1 << 62 else 0


def _decode(source: int | BytesIO, head: bytes) -> Audio:
    import soundfile

    if head.startswith(b"NIST_1A") and b"shorten" in head[:1024]:
        raise SvError("SPHERE compressed with shorten cannot be read; in wav.scp write `KEY sph2pipe -f wav -p FILE |`")
    try:
        file = _forward_only_file()(source)
    except soundfile.LibsndfileError as error:
        is_table = re.match(rb"[^\0-\x20]+[ \t]+[^ \t]", head) and not head.startswith(MAGICS)
        hint = "; a Kaldi table needs ark: or scp: before its name" if is_table else ""
        raise SvError(f"not readable as audio ({error.error_string.rstrip('.')}){hint}") from None
    with file:
        dtype = np.dtype(np.int16 if file.subtype in _EXACT_IN_16_BITS else np.float32)
        most, promised = limits.OBJECT_BYTES // (dtype.itemsize * file.channels), _promised_frames(file, head)
        require_range("the length in the header", promised, 0, most, "samples")
        blocks, count, step = list[np.ndarray](), 0, min(file.frames + 1, _BLOCK_SAMPLES // file.channels)
        try:
            while not blocks or len(blocks[-1]) == step:
                blocks.append(file.read(step, dtype.name))
                count += len(blocks[-1])
                require_range("the audio's length", count, 0, most, "samples")
        except soundfile.LibsndfileError as error:
            raise SvError(f"the audio is truncated or damaged ({error.error_string.rstrip('.')})") from None
        if count < promised:
            raise SvError(f"the audio is truncated: it ends after {count} samples, before the length in its header")
        return _checked(np.concatenate(blocks) if len(blocks) > 1 else blocks[0], file.channels, file.samplerate)


def _check_ogg_end(data: bytes) -> None:
    page = data[data.rfind(b"OggS\0") :]
    if len(page) < 27 or not page[5] & 4 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise SvError("the audio is truncated: its last Ogg page is missing")


def _decode_bytes(data: np.ndarray) -> Audio:
    head = data[:4096].tobytes()
    if head.startswith(wav.MAGICS):
        layout = wav.inspect_wav(data)
        if layout.plain_dtype:
            samples = data[layout.start : layout.start + layout.size].view(layout.plain_dtype)
            return _checked(samples if samples.flags.aligned else samples.copy(), layout.channels, layout.rate)
    if head.startswith(b"OggS"):
        _check_ogg_end(data[-(1 << 17) :].tobytes())
    return _decode(BytesIO(data.data), head)


def read_audio(stream: BufferedReader) -> Audio:
    """A whole file or pipe."""
    head = stream.peek(1)
    if not head:
        raise SvError("the file is empty")
    size = os.fstat(stream.fileno()).st_size if stream.seekable() and not stream.tell() else 0
    if not size:
        data = read_up_to(stream, limits.OBJECT_BYTES + 1)
        require_range("the audio's size", len(data), 0, limits.OBJECT_BYTES, "bytes")
        return _decode_bytes(data)
    if head.startswith((*wav.MAGICS, b"OggS")):
        return _decode_bytes(read_exactly(stream, size))
    os.lseek(stream.fileno(), 0, os.SEEK_SET)
    return _decode(os.dup(stream.fileno()), head)


def read_audio_entry(stream: BufferedReader) -> Audio:
    """One WAV of an archive, whose header says where it ends."""
    head = stream.read(8)
    if len(head) < 8 or head[:4] not in wav.MAGICS[:2]:
        raise SvError("expected a WAV entry; the data is damaged or cut short")
    return _decode_bytes(
        read_exactly(stream, int.from_bytes(head[4:], "big" if head[:4] == b"RIFX" else "little"), head)
    )


def to_pcm16(audio: Audio) -> tuple[Audio, bool]:
    """Round to 16 bits. Audio that would clip is scaled down whole, and the flag says so."""
    if audio.samples.dtype == np.int16:
        return audio, False
    shorts, scaled = round_to_shorts(audio.samples)
    return Audio(shorts, audio.rate), scaled


def encode_wav(audio: Audio) -> bytes:
    samples = audio.samples if audio.samples.dtype == np.int16 else audio.samples * np.float32(1 / FULL_SCALE)
    return b"".join((wav.wav_header(samples, audio.rate), np.ascontiguousarray(samples).data))


def encode_file(audio: Audio, name: str) -> bytes:
    """FLAC where the name asks for it, otherwise WAV."""
    if name.lower().endswith((".mp3", ".ogg", ".opus", ".m4a", ".sph", ".aiff", ".ark", ".scp")):
        raise SvError(f"{name}: a plain output is WAV or FLAC, and a table needs ark: before its name")
    if not name.lower().endswith(".flac"):
        return encode_wav(audio)
    if audio.samples.dtype != np.int16:
        raise SvError(f"{name}: FLAC cannot hold float samples; write WAV")
    import soundfile

    buffer = BytesIO()
    soundfile.write(buffer, audio.samples, audio.rate, format="FLAC")
    return buffer.getvalue()
