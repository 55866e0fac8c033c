"""A recording in memory, and its encoding as WAV or FLAC. Samples are on the 16-bit scale, as in Kaldi."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.io import wav
from sv.native.level import round_to_shorts

FULL_SCALE = 32768.0
_FAINTEST_RMS = 3.0  # rounding's noise is then 20 dB down


@dataclass(frozen=True, eq=False)
class Audio:
    """Audio is int16 or float32 samples on the 16-bit scale, at `rate` Hz.

    Their shape is (frames,) if they are mono, and otherwise (frames, channels).
    """

    samples: np.ndarray
    rate: int

    @property
    def seconds(self) -> float:
        """Return the duration in seconds."""
        return len(self.samples) / self.rate

    @property
    def channels(self) -> int:
        """Return the number of channels."""
        return self.samples.shape[1] if self.samples.ndim == 2 else 1

    def mono(self, channel: int = -1, option: str = "--channel") -> "Audio":
        """Return one channel, counted from 0. With -1 the audio must be mono. Messages name `option`."""
        if channel < 0 and self.channels > 1:
            raise SvError(f"the audio has {self.channels} channels; choose one with {option}=0 to {self.channels - 1}")
        if channel >= self.channels:
            raise SvError(f"{option} is {channel}, but the audio's channels are 0 to {self.channels - 1}")
        return self if self.channels == 1 else Audio(np.ascontiguousarray(self.samples[:, channel]), self.rate)

    def loudest(self, seconds: float) -> "Audio":
        """Return the stretch of this length that has the most energy, or all of a shorter recording."""
        count = max(round(seconds * self.rate), 1)
        if count >= len(self.samples):
            return self
        centred = (self.samples - self.samples.mean(axis=0)).reshape(len(self.samples), -1)
        energy = np.cumsum(np.append(0, np.square(centred).sum(axis=1)), dtype=np.float64)
        start = int(np.argmax(energy[count:] - energy[:-count]))
        return Audio(self.samples[start : start + count], self.rate)

    def resampled(self, rate: int) -> "Audio":
        """Return the audio at `rate` Hz, in float32 unless it is at that rate already."""
        if rate == self.rate:
            return self
        import soxr

        require_range("the resampled size", self.samples.size * 4 * rate / self.rate, 0, limits.OBJECT_BYTES, "bytes")
        return Audio(soxr.resample(self.samples.astype(np.float32), self.rate, rate), rate)


def equal_parts(samples: np.ndarray, longest: int) -> list[np.ndarray]:
    """Cut samples into the fewest parts of equal length, to within one, that are at most `longest` samples each."""
    return np.array_split(samples, -(-len(samples) // longest))


def to_pcm16(audio: Audio) -> tuple[Audio, bool]:
    """Round to 16 bits. Audio that would clip is scaled down whole, and the flag says so."""
    if audio.samples.dtype == np.int16:
        return audio, False
    shorts, scaled = round_to_shorts(audio.samples)
    return Audio(shorts, audio.rate), scaled


def check_not_faded(audio: Audio, original: Audio) -> None:
    """Refuse audio that has been turned down so far that rounding it to 16 bits would drown it."""
    level = audio.samples.std()
    if level < _FAINTEST_RMS and level < original.samples.std() / 2:
        raise SvError(f"the result has an RMS of {level:.2g} steps, which 16 bits lose; give --float")


def encode_wav(audio: Audio) -> bytes:
    """Return a WAV file: 16-bit for int16 samples, and otherwise float, from -1 to 1."""
    samples = audio.samples if audio.samples.dtype == np.int16 else audio.samples * np.float32(1 / FULL_SCALE)
    return b"".join((wav.wav_header(samples, audio.rate), np.ascontiguousarray(samples).data))


def encode_file(audio: Audio, name: str) -> bytes:
    """Return a FLAC file where the name asks for one, and otherwise a WAV file."""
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
