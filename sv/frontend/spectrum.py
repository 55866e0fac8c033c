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


def _count_frames(samples: np.ndarray, config: FrontendConfig) -> int:
    if samples.size:
        check_mono(samples)
    return config.count_frames(samples.size)


def _chunks(
    samples: np.ndarray, frames: int, config: FrontendConfig, dither: float, seed: int
) -> Iterator[tuple[int, int, np.ndarray]]:
    """The first frame, frame count and dithered float samples of each cache-sized run, with room for whole lanes."""
    shift = config.shift_samples
    window = config.window_samples
    if not config.snip_edges:
        samples = np.pad(samples, (window + shift, window + shift), mode="symmetric")
        samples = samples[window + shift + config.first_sample :]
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


class FilterBank:
    """Any (bands, fft_size // 2) weights on the spectrum of a front end's frames."""

    def __init__(self, config: FrontendConfig, weights: np.ndarray) -> None:
        self._config = config
        self._weights = weights
        self._work_size = (2 * config.fft_size + len(weights) + 3 * LANES) * LANES
        spans = np.array([np.flatnonzero(row)[[0, -1]] + [0, 1] for row in weights], np.int32)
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
            spans=spans,
        )

    def __reduce__(self) -> tuple[type, tuple[FrontendConfig, np.ndarray]]:
        """Leave the kernel out of a pickle."""
        return FilterBank, (self._config, self._weights)

    def __call__(self, samples: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        config = self._config
        frames = _count_frames(samples, config)
        energy = np.empty(round_up(frames), np.float32)
        bands = np.empty((len(energy), len(self._weights)), np.float32)
        work = np.empty(self._work_size, np.float32)
        for first, count, chunk in _chunks(samples, frames, config, config.dither, seed):
            if not self._kernel(chunk, count, work, bands[first:], energy[first:]):
                raise SvError("the samples hold NaN, infinite or absurdly large values")
        return bands[:frames], energy[:frames]


@cache
def _mel_bank(config: FrontendConfig) -> FilterBank:
    return FilterBank(config, mel_filters(config))


def mel_energies(samples: np.ndarray, config: FrontendConfig, *, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Linear mel energies (frames, bins) and frame energies (frames,). `seed` sets the dither."""
    return _mel_bank(config)(samples, seed)


def frame_powers(samples: np.ndarray, config: FrontendConfig) -> np.ndarray:
    """The mean square of each frame about its own mean, (frames,)."""
    powers = np.empty(_count_frames(samples, config), np.float32)
    for first, count, chunk in _chunks(samples, len(powers), config, 0, 0):
        _kernels.frame_powers(chunk, count, config.shift_samples, config.window_samples, powers[first:])
    return powers
