"""Adding noise at a signal-to-noise ratio: active-speech power over the noise's power during the utterance."""

import numpy as np

from sv.errors import SvError
from sv.native.level import mean_square, scale_and_add
from sv.noise.sources import NoiseSource


def noise_power(speech_power: float, snr_db: float) -> float:
    return speech_power * 10 ** (-snr_db / 10)


def add_noise(samples: np.ndarray, source: NoiseSource, power: float, *, seed: int = 0, pad: int = 0) -> np.ndarray:
    """Type B: float32 samples plus noise of `power`, with `pad` samples of noise alone at each end.

    Padding does not change the noise that the speech gets.
    """
    mixed = source(seed, -pad, len(samples) + 2 * pad)
    overlap = mixed[pad : pad + len(samples)]
    drawn = mean_square(overlap)
    if not drawn > 0 or (overlap[0] == overlap[-1] and overlap.min() == overlap.max()):
        raise SvError("the stretch of noise drawn for it is silent")
    gain = np.float32(np.sqrt(power / drawn))
    scale_and_add(overlap, float(gain), samples)
    if pad:
        mixed[:pad] *= gain
        mixed[-pad:] *= gain
    return mixed


def scale_spectrum(unit_spectrum: np.ndarray, power: float, *, use_power: bool) -> np.ndarray:
    """Type A: the mean mel spectrum of a noise of `power`, from that at power 1."""
    return (unit_spectrum * (power if use_power else np.sqrt(power))).astype(np.float32)
