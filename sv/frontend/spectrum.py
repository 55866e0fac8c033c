"""Samples, on the 16-bit scale, to frames' mel energies and powers."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.filters import analysis_window, mel_filters
from sv.native.level import check_mono, scale_and_add
from sv.native.loader import LANES, Kernels, round_up
from sv.native.plans import fft_plan
from sv.native.random import gaussian

_kernels = Kernels("sv.frontend.kernels")
_CHUNK_FRAMES = 1024
_NOT_FINITE = "the samples hold NaN, infinite or absurdly large values"


def _count_frames(samples: np.ndarray, config: FrontendConfig) -> int:
    if samples.size:
        check_mono(samples)
    return config.count_frames(samples.size)


def _chunks(
    samples: np.ndarray, frames: int, config: FrontendConfig, *, dither: float = 0.0, seed: int = 0
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Cut the samples into runs of frames that fit the processor's cache.

    Yield each run's first frame, its number of frames, and its dithered float32 samples. Those go on past the last
    frame, since the kernels read whole groups of frames.
    """
    shift = config.shift_samples
    window = config.window_samples
    if not config.snip_edges:
        margin = window + shift
        samples = np.pad(samples, margin, mode="symmetric")[margin + config.first_sample :]
    for first in range(0, frames, _CHUNK_FRAMES):
        count = min(_CHUNK_FRAMES, frames - first)
        size = round_up(count) * shift + window + LANES
        part = samples[first * shift : first * shift + size]
        if dither:
            chunk = gaussian(seed, size, first * shift)
            scale_and_add(chunk[: len(part)], dither, part)
        else:
            chunk = np.zeros(size, np.float32)
            chunk[: len(part)] = part
        yield first, count, chunk


def _span(weights: np.ndarray) -> tuple[int, int]:
    """Return the first FFT bin that a band uses, and the one after its last."""
    used = np.flatnonzero(weights)
    return used[0], used[-1] + 1


class FilterBank:
    """A filter bank sums the spectrum of each of a front end's frames with any (bands, fft_size // 2) weights.

    As in Kaldi, a frame is dithered, centred, pre-emphasised, windowed and padded before its FFT.
    """

    def __init__(self, config: FrontendConfig, weights: np.ndarray) -> None:
        self._config = config
        self._weights = weights
        # The kernel keeps a frame, its spectrum and its bands in each lane, with room to align them.
        self._work_size = (2 * config.fft_size + len(weights) + 3 * LANES) * LANES
        roots, order = fft_plan(config.fft_size)
        self._kernel = _kernels.with_settings(
            "mel_energies",
            shift=config.shift_samples,
            length=config.window_samples,
            size=config.fft_size,
            window=analysis_window(config),
            preemphasis=config.preemphasis_coefficient,
            remove_dc=config.remove_dc_offset,
            raw_energy=config.raw_energy,
            power=config.use_power,
            roots=roots,
            order=order,
            bins=len(weights),
            weights=weights,
            spans=np.array([_span(band) for band in weights], np.int32),
        )

    def __reduce__(self) -> tuple[type, tuple[FrontendConfig, np.ndarray]]:
        """Leave the kernel out of a pickle."""
        return FilterBank, (self._config, self._weights)

    def __call__(self, samples: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the (frames, bands) band energies and (frames,) frame energies of mono samples."""
        config = self._config
        frames = _count_frames(samples, config)
        energy = np.empty(round_up(frames), np.float32)
        bands = np.empty((len(energy), len(self._weights)), np.float32)
        work = np.empty(self._work_size, np.float32)
        for first, count, chunk in _chunks(samples, frames, config, dither=config.dither, seed=seed):
            is_finite = self._kernel(samples=chunk, count=count, work=work, mel=bands[first:], energy=energy[first:])
            if not is_finite:
                raise SvError(_NOT_FINITE)
        return bands[:frames], energy[:frames]


@cache
def _mel_bank(config: FrontendConfig) -> FilterBank:
    return FilterBank(config, mel_filters(config))


def mel_energies(samples: np.ndarray, config: FrontendConfig, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return mono samples' (frames, bins) linear mel energies and (frames,) frame energies. `seed` sets the dither."""
    return _mel_bank(config)(samples, seed)


def frame_powers(samples: np.ndarray, config: FrontendConfig) -> np.ndarray:
    """Return the (frames,) mean square of each frame of mono samples about its own mean."""
    powers = np.empty(_count_frames(samples, config), np.float32)
    for first, count, chunk in _chunks(samples, len(powers), config):
        _kernels.frame_powers(
            samples=chunk, count=count, shift=config.shift_samples, length=config.window_samples, out=powers[first:]
        )
    if not np.isfinite(powers).all():
        raise SvError(_NOT_FINITE)
    return powers
