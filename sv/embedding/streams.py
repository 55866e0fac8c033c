"""The blind front end. Every floor and threshold is relative, so a recording's gain changes nothing."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from sv.embedding.settings import StreamSettings
from sv.frontend.cepstrum import cepstra
from sv.frontend.config import FrontendConfig
from sv.frontend.deltas import add_deltas
from sv.frontend.filters import mel_filters
from sv.frontend.spectrum import FilterBank
from sv.frontend.vad import NoSpeech
from sv.noise.estimate import detect_speech, frame_snr, track_noise
from sv.noise.subtract import Subtraction, subtract

_LOW_BAND_HZ = (40, 620)
_LONG_WINDOW_MS = 50.0
_FEWEST_FRAMES = 10
_LATE_FRAMES = 4  # reverberation counts as late from this far behind its source
_LATE_DECAY = 0.85  # of its power in each frame, as with a T60 of 0.85 s
_LATE_SHARE = 0.6  # of its source's energy
_LATE_FLOOR = 0.05  # of a frame's energy is always kept


def _less_late_reverberation(energies: np.ndarray) -> np.ndarray:
    """Subtract from (frames, bands) energies a decaying sum of earlier frames."""
    late = np.zeros_like(energies)
    late[_LATE_FRAMES:] = energies[:-_LATE_FRAMES] * np.float32(_LATE_SHARE * (1 - _LATE_DECAY))
    for step in (1, 2, 4, 8, 16):  # each doubles the number of frames in the sum
        late[step:] += late[:-step] * np.float32(_LATE_DECAY**step)
    return np.maximum(energies - late, np.float32(_LATE_FLOOR) * energies)


def _equalise(energies: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """Divide each band by its mean over the speech frames, taken in the cube root so that no few frames decide it."""
    return energies / (np.cbrt(energies[speech]).mean(axis=0) ** 3 + np.float32(1e-4) * energies.mean())


class StreamExtractor:
    """The first stream also finds the speech."""

    def __init__(self, settings: StreamSettings, rate: int) -> None:
        self._settings = settings
        self._subtraction = Subtraction(settings.alpha)
        short = FrontendConfig(rate, dither=0.0, use_energy=False, cepstral_lifter=0.0, root_compression=settings.root)
        long = replace(short, frame_length=_LONG_WINDOW_MS, preemphasis_coefficient=0.0)
        hertz = np.arange(long.fft_size // 2) * rate / long.fft_size
        low = (
            np.flatnonzero((hertz >= _LOW_BAND_HZ[0]) & (hertz <= _LOW_BAND_HZ[1]))[:, None] == np.arange(len(hertz))
        ).astype(np.float32)
        self._configs = [
            replace(short, num_mel_bins=s.filters or len(low), num_ceps=s.cepstra) for s in settings.streams
        ]
        # One FFT serves all the mel streams; the plain sum, last, tells digital silence.
        self._filters = list(dict.fromkeys(stream.filters for stream in settings.streams))
        mel = [mel_filters(replace(short, num_mel_bins=filters, num_ceps=1)) for filters in self._filters if filters]
        self._short = FilterBank(short, np.vstack([*mel, np.ones((1, short.fft_size // 2), np.float32)]))
        self._long = FilterBank(long, low)
        ends = accumulate(self._filters)
        self._columns = {filters: slice(end - filters, end) for filters, end in zip(self._filters, ends)}
        extra = long.window_samples - short.window_samples
        self._centring = (extra // 2, extra - extra // 2)

    def _energies(self, samples: np.ndarray) -> list[np.ndarray]:
        peak = max(float(samples.max()), -float(samples.min()), 1e-30)
        before, after = self._centring
        padded = np.zeros(before + len(samples) + after, np.float32)
        scaled = np.multiply(samples, np.float32(1 / peak), out=padded[before : before + len(samples)])
        bands = self._short(scaled)[0]
        # Digital silence would pass for the noise.
        live = bands[:, -1] > 1e-12 * max(bands[:, -1].max(), 1)
        if not live.any():
            raise NoSpeech("the recording is silent")
        rows = slice(None) if live.all() else live
        return [
            np.ascontiguousarray(bands[rows, self._columns[filters]]) if filters else self._long(padded)[0][rows]
            for filters in self._filters
        ]

    def __call__(self, samples: np.ndarray) -> list[np.ndarray]:
        """Each stream's features for the speech frames."""
        energies = self._energies(samples)
        noises = [track_noise(each, self._settings.tracker_frames) for each in energies]
        speech = detect_speech(energies[0], noises[0])
        if speech.sum() < _FEWEST_FRAMES:
            snr = frame_snr(energies[0], noises[0])
            speech = snr >= np.sort(snr)[-_FEWEST_FRAMES:][0]
        cleaned = {
            filters: subtract(noisy, noise, self._subtraction)
            for filters, noisy, noise in zip(self._filters, energies, noises)
        }
        streams = []
        for stream, config in zip(self._settings.streams, self._configs):
            clean = cleaned[stream.filters]
            if stream.equalised:
                clean = _equalise(_less_late_reverberation(clean), speech)
            gain = np.exp(-np.log(np.einsum("tb->t", clean)[speech] / clean.shape[1] + 1e-30).mean())
            features = add_deltas(cepstra(clean * gain + np.float32(1e-6), config), 1, stream.delta_window)
            streams.append(features[speech, : stream.cepstra + stream.deltas])
        return streams
