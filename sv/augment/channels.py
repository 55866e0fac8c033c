"""What a microphone, a line or a codec does to speech. Samples are mono, on the 16-bit scale."""

from functools import cache
from io import BytesIO

import numpy as np

from sv.errors import SvError
from sv.io.audio import FULL_SCALE, Audio
from sv.native.convolve import Convolver

TELEPHONE_RATE = 8000
TELEPHONE_BAND = (300.0, 3400.0)  # Hz
# FFmpeg's encoder for each codec, the container that it needs, and its bits a second.
CODECS = {
    "mu-law": ("pcm_mulaw", "wav", 64000),
    "a-law": ("pcm_alaw", "wav", 64000),
    "g726": ("g726", "wav", 16000),
    "g723.1": ("g723_1", "g723_1", 6300),
    "opus": ("libopus", "ogg", 8000),
}
_LINE_PEAK = 0.5 * FULL_SCALE
_NARROWEST_HZ = 100  # what a filter of this length can resolve
_FILTER_SECONDS = 0.016  # on each side of the centre


def filter_frequencies(rate: int) -> np.ndarray:
    """Return the frequencies in Hz, from 0 to Nyquist, at which a Filter takes its gains."""
    return np.linspace(0, rate / 2, round(_FILTER_SECONDS * rate) + 1)


def band_gains(hertz: np.ndarray, low: float, high: float, order: int = 8) -> np.ndarray:
    """Return a Butterworth band-pass filter's gains at these frequencies."""
    hertz = np.maximum(hertz, 1.0)
    return ((1 + (low / hertz) ** (2 * order)) * (1 + (hertz / high) ** (2 * order))) ** -0.5


class Filter:
    """A filter has no delay, and has the given gains at filter_frequencies."""

    def __init__(self, gains: np.ndarray) -> None:
        taps = np.fft.fftshift(np.fft.irfft(gains))
        self._centre = len(taps) // 2
        self._convolve = Convolver(taps * np.hanning(len(taps) + 1)[:-1])

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the filtered samples, as many as were given, in float32."""
        return self._convolve(samples, self._centre, len(samples))


@cache
def line_filter(low: float, high: float) -> Filter:
    """Return the filter, at TELEPHONE_RATE, that passes the band between these frequencies in Hz."""
    if not 0 <= low <= high - _NARROWEST_HZ or high > TELEPHONE_RATE / 2:
        raise SvError(
            f"the band is {low:g} to {high:g} Hz, but must rise by {_NARROWEST_HZ} or more, within 0 to "
            f"{TELEPHONE_RATE // 2}"
        )
    return Filter(band_gains(filter_frequencies(TELEPHONE_RATE), low, high))


def _to_length(samples: np.ndarray, count: int) -> np.ndarray:
    return np.pad(samples[:count], (0, max(count - len(samples), 0)))


def transcode(samples: np.ndarray, codec: str) -> np.ndarray:
    """Encode and decode samples at TELEPHONE_RATE with one of CODECS. Their level and length are kept."""
    import av

    encoder, container, bit_rate = CODECS[codec]
    gain = np.float32(_LINE_PEAK / max(np.abs(samples).max(), 1e-9))
    frame = av.AudioFrame.from_ndarray(np.rint(samples * gain).astype(np.int16)[None], layout="mono")
    frame.sample_rate = TELEPHONE_RATE
    file = BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(encoder, TELEPHONE_RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        output.mux(stream.encode(frame) + stream.encode())
    to_line = av.AudioResampler("s16", "mono", TELEPHONE_RATE)
    with av.open(BytesIO(file.getvalue()), "r", container) as source:
        parts = [part for each in [*source.decode(audio=0), None] for part in to_line.resample(each)]
    return _to_length(np.concatenate([part.to_ndarray()[0] for part in parts]), len(samples)) / gain


def telephone(samples: np.ndarray, rate: int, codec: str | None = None, band: Filter | None = None) -> np.ndarray:
    """Return float32 samples at the same rate, as they come out of a telephone line.

    `codec` is one of CODECS. `band` is a filter at TELEPHONE_RATE, in place of TELEPHONE_BAND.
    """
    line = (band or line_filter(*TELEPHONE_BAND))(Audio(samples, rate).resampled(TELEPHONE_RATE).samples)
    if codec:
        line = transcode(line, codec)
    return _to_length(Audio(line, TELEPHONE_RATE).resampled(rate).samples, len(samples))
