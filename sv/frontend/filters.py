"""The analysis window and the triangular mel filters."""

import numpy as np

from sv.errors import SvError
from sv.frontend.config import FrontendConfig


def analysis_window(config: FrontendConfig) -> np.ndarray:
    """Return the (window_samples,) window, as Kaldi defines it."""
    angle = np.linspace(0, 2 * np.pi, config.window_samples)
    hann = 0.5 - 0.5 * np.cos(angle)
    shapes = {
        "povey": hann**0.85,
        "hamming": 0.08 + 0.92 * hann,
        "hanning": hann,
        "rectangular": np.ones_like(angle),
        "sine": np.sqrt(hann),
        "blackman": hann + (0.5 - config.blackman_coeff) * (np.cos(2 * angle) - 1),
    }
    return shapes[config.window_type].astype(np.float32)


def _mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.divide(hertz, 700))


def filter_edges(config: FrontendConfig) -> np.ndarray:
    """Return the filters' edges in Hz. Filter i rises from edge i to edge i + 1, and falls to edge i + 2."""
    low = config.low_freq
    high = config.top_frequency
    warp = config.vtln_warp
    edges = 700 * np.expm1(np.linspace(_mel(low), _mel(high), config.num_mel_bins + 2) / 1127)
    if warp == 1:
        return edges
    upper = config.vtln_high if config.vtln_high >= 0 else config.sample_frequency / 2 + config.vtln_high
    low_knee = config.vtln_low * max(1, warp)
    high_knee = upper * min(1, warp)
    if not (low < config.vtln_low and low_knee < high_knee and upper < high):
        raise SvError(f"--vtln-low and --vtln-high must lie, in order, between {low:g} and {high:g} Hz")
    return np.interp(edges, [low, low_knee, high_knee, high], [low, low_knee / warp, high_knee / warp, high])


def mel_filters(config: FrontendConfig) -> np.ndarray:
    """Return the (num_mel_bins, fft_size // 2) weights of the filters. The Nyquist bin is unused, as in Kaldi."""
    edges = _mel(filter_edges(config))[:, None]
    fft_bins = _mel(np.arange(config.fft_size // 2) * config.sample_frequency / config.fft_size)
    rising = (fft_bins - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - fft_bins) / (edges[2:] - edges[1:-1])
    weights = np.maximum(np.minimum(rising, falling), 0).astype(np.float32)
    if not weights.any(axis=1).all():
        raise SvError(f"--num-mel-bins={config.num_mel_bins} leaves a filter empty with a {config.fft_size}-point FFT")
    return weights
