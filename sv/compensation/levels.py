"""The speech and noise levels that an SNR is made of."""

from dataclasses import replace

import numpy as np

from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import active_frames, check_speech
from sv.native.level import mean_square
from sv.noise.mix import draw_noise
from sv.noise.sources import NoiseSource

_SPECTRUM_SECONDS = 60


def active_power(samples: np.ndarray, config: FrontendConfig, speech: np.ndarray | None = None) -> float:
    """Return the mean power of the speech frames of mono samples, in squared 16-bit steps.

    `speech` is a (frames,) vector of decisions. Without it, the speech frames are found by their energy.
    """
    powers = frame_powers(samples, config)
    if not powers.any():
        raise SvError("the speech is silent, so it has no SNR")
    return float(
        powers[check_speech(active_frames(powers) if speech is None else speech, len(powers))].mean(dtype=np.float64)
    )


def unit_spectrum(source: NoiseSource, config: FrontendConfig) -> np.ndarray:
    """Return the (bins,) mean mel spectrum of a minute of the noise, at a power of 1."""
    noise = draw_noise(source, 0, int(_SPECTRUM_SECONDS * config.sample_frequency))
    mel, _ = mel_energies(noise / np.float32(np.sqrt(mean_square(noise))), replace(config, dither=0.0))
    return mel.mean(axis=0, dtype=np.float64)
