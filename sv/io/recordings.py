"""Recordings as people have them, brought to one channel at a system's rate while they are decoded."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.io.audio import Audio
from sv.io.audio_files import NoSamples, join
from sv.io.decoders import resample_blocks
from sv.io.sources import file_entry
from sv.io.tables import Entry
from sv.options import check_options, option

AnyRecording = str | os.PathLike[str] | Audio | Entry

_ALIKE = 0.9  # the lowest cosine of two channels' spectrograms; two talkers give about 0.3, and two hisses 0.8
_SPECTRUM_SECONDS = 0.032
_LOWEST_RATE = 1000


def _checked(audio: Audio) -> Audio:
    """Give a program's own samples the checks that a file's have had."""
    samples = np.asarray(audio.samples)
    if samples.ndim not in (1, 2) or not samples.size or audio.channels > min(limits.CHANNELS, len(samples)):
        raise SvError(f"the samples have shape {samples.shape}, but must be (frames,) or (frames, channels)")
    if not np.isfinite(samples).all():
        raise SvError("the audio holds NaN or infinite samples")
    samples = samples if samples.dtype == np.int16 else samples.astype(np.float32, copy=False)
    return Audio(samples if audio.channels > 1 else samples.ravel(), audio.rate)


def as_entry(recording: AnyRecording, key: str = "recording") -> Entry:
    """Make an entry of a path, whose stem is its key, or of an Audio, which gets `key`."""
    if isinstance(recording, Entry):
        return recording
    if isinstance(recording, Audio):
        return Entry("", key, _checked(recording))
    if not isinstance(recording, str | os.PathLike):
        raise SvError(f"a recording is a path or sv.io.audio.Audio(samples, rate), not {type(recording).__name__}")
    return file_entry(os.fspath(recording))


def _spectrogram_products(audio: Audio) -> np.ndarray:
    """Return the (channels, channels) inner products of the magnitudes, which a short delay does not change."""
    length = min(max(round(_SPECTRUM_SECONDS * audio.rate), 2), len(audio.samples))
    frames = audio.samples[: len(audio.samples) // length * length].T.reshape(audio.channels, -1, length)
    magnitudes = np.abs(np.fft.rfft(frames.astype(np.float32))[..., 1:]).reshape(audio.channels, -1)
    return (magnitudes @ magnitudes.T).astype(np.float64)


def _first_of_alike(parts: Iterable[Audio], channels: int) -> Iterator[Audio]:
    products = np.zeros((channels, channels))
    for part in parts:
        products += _spectrogram_products(part)
        yield part.mono(0)
    norms = np.sqrt(np.diag(products))
    if norms.any() and not (products[0] > _ALIKE * norms[0] * norms).all():
        raise SvError(f"the audio's {channels} channels differ; choose one with --channel=0 to {channels - 1}")


@dataclass(frozen=True)
class RecordingInput:
    """These options say how a system takes its audio. By default it takes any rate, and channels that are alike."""

    channel: int = option(
        -1, "Channel to use, from 0; -1 takes the first if all are alike.", within=(-1, limits.CHANNELS)
    )
    allow_downsample: bool = option(True, "Resample audio that is above the system's rate.")
    allow_upsample: bool = option(True, "Resample audio that is below the system's rate.")

    def __post_init__(self) -> None:
        check_options(self)

    def gather(self, parts: Iterator[Audio], rate: int, allow_empty: bool = False) -> Audio:
        """Join a recording's parts as mono audio at `rate`."""
        try:
            first = next(parts)
        except NoSamples:
            if allow_empty:
                return Audio(np.zeros(0, np.int16), rate)
            raise
        if self.channel < 0 and first.channels > 1:
            mono = _first_of_alike(chain([first], parts), first.channels)
        else:
            mono = (part.mono(self.channel) for part in chain([first], parts))
        if first.rate == rate:
            return join(mono)
        if not (self.allow_downsample if first.rate > rate else self.allow_upsample):
            raise SvError(f"the sample rate is {first.rate} Hz, but {rate} Hz is needed, and resampling is turned off")
        require_range("the sample rate", first.rate, _LOWEST_RATE, limits.SAMPLE_RATE, "Hz")
        blocks = resample_blocks(((part.samples[:, None], part.rate) for part in mono), rate)
        return join(Audio(samples.ravel(), rate) for samples, _ in blocks)

    def convert(self, entries: Iterable[Entry], rate: int, *, allow_empty: bool = False) -> Iterator[Entry]:
        """Yield entries that load as mono audio at `rate`. With `allow_empty`, a file with no samples is no error."""
        gather = partial(self.gather, rate=rate, allow_empty=allow_empty)
        return (entry._replace(gather=gather) for entry in entries)
