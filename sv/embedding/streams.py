"""The blind front end. Every floor and threshold is relative, so a recording's gain changes nothing."""

from dataclasses import replace

import numpy as np

from sv.embedding.settings import SupervectorSettings
from sv.frontend.cepstrum import cepstra
from sv.frontend.config import FrontendConfig
from sv.frontend.deltas import add_deltas
from sv.frontend.filters import mel_filters
from sv.frontend.spectrum import FilterBank
from sv.frontend.vad import NoSpeech
from sv.noise.estimate import detect_speech, frame_snr, track_noise
from sv.noise.subtract import Subtraction, subtract

_LOW_BAND_HZ, _LONG_WINDOW_MS = (40, 620), 50.0
_FEWEST_FRAMES = 10


class StreamExtractor:
    """The first stream also finds the speech."""

    def __init__(self, settings: SupervectorSettings, rate: int) -> None:
        self._settings, self._subtraction = settings, Subtraction(settings.alpha)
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
        mel = [mel_filters(config) for config, stream in zip(self._configs, settings.streams) if stream.filters]
        self._short, self._long = (
            FilterBank(short, np.vstack([*mel, np.ones((1, short.fft_size // 2), np.float32)])),
            FilterBank(long, low),
        )
        self._edges = np.cumsum([len(weights) for weights in mel])
        extra = long.window_samples - short.window_samples
        self._centring = (extra // 2, extra - extra // 2)

    def _energies(self, samples: np.ndarray) -> list[np.ndarray]:
        peak = max(float(samples.max()), -float(samples.min()), 1e-30)
        scaled = samples * np.float32(1 / peak)
        bands = self._short(scaled)[0]
        # Digital silence would pass for the noise.
        live = bands[:, -1] > 1e-12 * max(bands[:, -1].max(), 1)
        if not live.any():
            raise NoSpeech("the recording is silent")
        mel = iter(np.split(bands, self._edges, axis=1))
        return [
            (next(mel) if stream.filters else self._long(np.pad(scaled, self._centring))[0])[live]
            for stream in self._settings.streams
        ]

    def __call__(self, samples: np.ndarray) -> list[np.ndarray]:
        """Each stream's features for the speech frames."""
        settings, speech, streams = self._settings, None, []
        for stream, config, energies in zip(settings.streams, self._configs, self._energies(samples)):
            noise = track_noise(energies, settings.tracker_frames)
            if speech is None:
                speech = detect_speech(energies, noise)
                if speech.sum() < _FEWEST_FRAMES:
                    speech = (snr := frame_snr(energies, noise)) >= np.sort(snr)[-_FEWEST_FRAMES:][0]
            clean = subtract(energies, noise, self._subtraction)
            clean *= np.exp(-np.log(np.einsum("tb->t", clean)[speech] / clean.shape[1] + 1e-30).mean())
            features = add_deltas(cepstra(clean + np.float32(1e-6), config), 1, stream.delta_window)
            streams.append(features[speech, : stream.cepstra + stream.deltas])
        return streams
