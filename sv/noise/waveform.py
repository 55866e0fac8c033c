"""Spectral subtraction that gives a waveform back, for systems that take audio and not mel energies."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sv.native.level import check_mono
from sv.noise.estimate import quietest_noise
from sv.noise.subtract import Subtraction, subtract

_HOP_SECONDS = 0.016  # half a frame


def subtract_from_waveform(samples: np.ndarray, rate: int, options: Subtraction) -> np.ndarray:
    """Return as many float32 samples, with max(|Y| - alpha N, beta |Y|) as each bin's magnitude and the phase kept.

    N is the mean magnitude spectrum of the quietest 15% of the frames, so the noise is taken to be steady.
    """
    check_mono(samples)
    hop = max(round(_HOP_SECONDS * rate), 1)
    # Applied twice and overlapped by half, a sine window sums to one.
    window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)
    # Padding with zeros would make the end frames the quietest.
    padded = np.pad(samples.astype(np.float32), (hop, hop + -len(samples) % hop), "symmetric")
    spectra = np.fft.rfft(sliding_window_view(padded, 2 * hop)[::hop] * window)
    magnitudes = np.abs(spectra)
    spectra *= subtract(magnitudes, quietest_noise(magnitudes), options) / np.maximum(magnitudes, np.float32(1e-30))
    frames = np.fft.irfft(spectra) * window
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]
