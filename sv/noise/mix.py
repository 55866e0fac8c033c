"""Adding noise at a signal-to-noise ratio: active-speech power over the noise's power during the utterance."""

import numpy as np

from sv.errors import SvError
from sv.native.level import check_mono, mean_square, scale_and_add
from sv.native.random import derive_seed
from sv.noise.rounding import FAINT_POWER, round_mixture, rounded_gain
from sv.noise.sources import NoiseSource, white

_MOST_DRAWS = 10_000  # enough to find one second of sound in an hour of silence


def noise_power(speech_power: float, snr_db: float) -> float:
    """Return the power of a noise that lies `snr_db` below speech of this power."""
    return speech_power * 10 ** (-snr_db / 10)


def draw_noise(source: NoiseSource, seed: int, count: int, pad: int = 0) -> np.ndarray:
    """Return `count` float32 samples that are not silent, with `pad` more at each end."""
    silence = getattr(source, "silent_power", 0.0)
    for attempt in range(_MOST_DRAWS):
        drawn = source(derive_seed(seed, attempt) if attempt else seed, -pad, count + 2 * pad)
        noise = np.array(drawn, np.float32)  # a copy, since the speech is added in place
        if noise.shape != (count + 2 * pad,):
            raise SvError(f"the noise source was asked for {count + 2 * pad} samples, but gave shape {noise.shape}")
        middle = noise[pad : pad + count]
        is_constant = middle[0] == middle[-1] and middle.min() == middle.max()
        if not is_constant and (not silence or mean_square(middle) - middle.mean() ** 2 > silence):
            return noise
    raise SvError("every stretch of noise that was drawn for it is silent")


def add_noise(
    samples: np.ndarray, source: NoiseSource, power: float, *, seed: int = 0, pad: int = 0, rounded: bool = False
) -> np.ndarray:
    """Return mono samples plus noise of `power`, in float32, with `pad` samples of noise alone at each end.

    This is the first paper's type B. Padding does not change the noise that the speech gets. With `rounded`, the noise
    still has that power once the result is stored in 16 bits.
    """
    check_mono(samples)
    if not 0 <= power < np.inf or pad < 0:
        raise SvError(f"the noise's power is {power:g} and its padding {pad}, but neither may be negative or infinite")
    mixed = draw_noise(source, seed, len(samples), pad)
    overlap = mixed[pad : pad + len(samples)]
    if rounded and 0 < power < FAINT_POWER:
        gain = rounded_gain(samples, overlap, power, is_white=source is white)
        return round_mixture(np.pad(samples, pad), gain * mixed).astype(np.float32, copy=False)
    gain = np.float32(np.sqrt(power / mean_square(overlap)))
    scale_and_add(overlap, float(gain), samples)
    if pad:
        mixed[:pad] *= gain
        mixed[-pad:] *= gain
    return mixed


def scale_spectrum(unit_spectrum: np.ndarray, power: float, *, use_power: bool) -> np.ndarray:
    """Return the (bins,) mean mel spectrum of a noise of `power`, from that at power 1. This is type A noise."""
    return (unit_spectrum * (power if use_power else np.sqrt(power))).astype(np.float32)
