"""The robust system's front end. Every floor and threshold is relative, so a recording's gain changes nothing."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sv.embedding.settings import LOW_BAND, StreamSettings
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
_ENERGY_FLOOR = np.float32(1e-6)  # of the speech's level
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


def _at_unit_level(energies: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """Scale (frames, bands) energies so that the speech frames' levels have a geometric mean of 1.

    A frame's level is its mean over the bands. A root, unlike the logarithm, would spread a recording's gain over
    every cepstrum, so the gain has to go first. The geometric mean keeps a few loud frames from deciding it.
    """
    levels = np.einsum("tb->t", energies)[speech] / energies.shape[1]
    return energies * np.exp(-np.log(levels + 1e-30).mean())


def _find_speech(energies: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Mark the frames that stand above the noise or, where too few do, those that come nearest."""
    speech = detect_speech(energies, noise)
    if speech.sum() >= _FEWEST_FRAMES:
        return speech
    snr = frame_snr(energies, noise)
    return snr >= np.sort(snr)[-_FEWEST_FRAMES:][0]


def _low_band_weights(config: FrontendConfig) -> np.ndarray:
    """Return (bands, fft_size // 2) weights in which each band is one FFT bin within _LOW_BAND_HZ."""
    lowest, highest = _LOW_BAND_HZ
    hertz = np.arange(config.fft_size // 2) * config.sample_frequency / config.fft_size
    bins = np.flatnonzero((hertz >= lowest) & (hertz <= highest))
    weights = np.zeros((len(bins), len(hertz)), np.float32)
    weights[np.arange(len(bins)), bins] = 1
    return weights


class _Bands:
    """This measures the band energies that the streams start from. Streams with the same `filters` share them."""

    def __init__(self, filter_counts: Iterable[int], short: FrontendConfig) -> None:
        self._filter_counts = list(dict.fromkeys(filter_counts))
        long = replace(short, frame_length=_LONG_WINDOW_MS, preemphasis_coefficient=0.0)
        low_weights = _low_band_weights(long)
        self.low_bins = len(low_weights)
        self._low_bank = FilterBank(long, low_weights)
        self._extra_samples = long.window_samples - short.window_samples

        # One FFT serves all the mel filters, which stand side by side. A last band is the whole spectrum's sum.
        rows = np.zeros((0, short.fft_size // 2), np.float32)
        self._columns = {}
        for count in self._filter_counts:
            if count != LOW_BAND:
                self._columns[count] = slice(len(rows), len(rows) + count)
                rows = np.vstack([rows, mel_filters(replace(short, num_mel_bins=count, num_ceps=1))])
        self._mel_bank = FilterBank(short, np.vstack([rows, np.ones(rows.shape[1], np.float32)]))

    def __call__(self, samples: np.ndarray) -> dict[int, np.ndarray]:
        """Map each count of filters to its (frames, bands) energies, less the frames of digital silence."""
        peak = max(float(samples.max()), -float(samples.min()), 1e-30)
        # The padding centres each long frame on a short one.
        padded = np.zeros(len(samples) + self._extra_samples, np.float32)
        scaled = padded[self._extra_samples // 2 :][: len(samples)]
        np.multiply(samples, np.float32(1 / peak), out=scaled)
        mel, _ = self._mel_bank(scaled)
        totals = mel[:, -1]
        is_live = totals > 1e-12 * max(totals.max(), 1)  # digital silence would pass for the noise
        if not is_live.any():
            raise NoSpeech("the recording is silent")
        live = slice(None) if is_live.all() else is_live
        energies = {}
        for count in self._filter_counts:
            if count == LOW_BAND:
                low, _ = self._low_bank(padded)
                energies[count] = low[live]
            else:
                energies[count] = np.ascontiguousarray(mel[live, self._columns[count]])
        return energies


class StreamExtractor:
    """This turns mono samples at `rate` Hz into the features of each stream. The first stream finds the speech.

    A stream's band energies lose their tracked noise by spectral subtraction, and are brought to unit level. Their
    root then gives cepstra, to which deltas are appended.
    """

    def __init__(self, settings: StreamSettings, rate: int) -> None:
        self._settings = settings
        self._subtraction = Subtraction(settings.alpha)
        short = FrontendConfig(rate, dither=0.0, use_energy=False, cepstral_lifter=0.0, root_compression=settings.root)
        self._bands = _Bands((stream.filters for stream in settings.streams), short)
        self._configs = [
            replace(short, num_mel_bins=stream.filters or self._bands.low_bins, num_ceps=stream.cepstra)
            for stream in settings.streams
        ]

    def __call__(self, samples: np.ndarray) -> list[np.ndarray]:
        """Return each stream's (speech frames, cepstra + deltas) features."""
        settings = self._settings
        noisy = self._bands(samples)
        noises = {count: track_noise(energies, settings.tracker_frames) for count, energies in noisy.items()}
        cleaned = {count: subtract(noisy[count], noises[count], self._subtraction) for count in noisy}
        first = settings.streams[0].filters
        speech = _find_speech(noisy[first], noises[first])
        streams = []
        for stream, config in zip(settings.streams, self._configs):
            energies = cleaned[stream.filters]
            if stream.equalised:
                energies = _equalise(_less_late_reverberation(energies), speech)
            static = cepstra(_at_unit_level(energies, speech) + _ENERGY_FLOOR, config)
            features = add_deltas(static, order=1, window=stream.delta_window)
            streams.append(features[speech, : stream.cepstra + stream.deltas])
        return streams
