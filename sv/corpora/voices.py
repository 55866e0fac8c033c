"""Synthetic voices, for trying the toolkit without a corpus. They say nothing about accuracy on people."""

from dataclasses import dataclass

import numpy as np

from sv.native.random import derive_seed

RATE = 16000
_HOP = 1024  # half a sound's length, samples
# Typical first three formants of a man's vowels, Hz; two higher ones are the same for all.
_VOWELS = np.array(
    [[280, 2250, 2950], [420, 1950, 2550], [640, 1700, 2400], [720, 1100, 2450], [560, 850, 2400], [320, 880, 2250]]
)
_HIGHER = np.array([3400, 4400])


@dataclass(frozen=True, eq=False)
class _Voice:
    """A voice has a pitch in Hz, (vowels, 5) formants in Hz, and the exponent of its spectrum's fall."""

    pitch: float
    formants: np.ndarray
    tilt: float


def _draw_voice(gender: str, generator: np.random.Generator) -> _Voice:
    pitch = 205.0 if gender == "f" else 115.0
    tract_scale = 1.15 if gender == "f" else 1.0
    typical = np.column_stack([_VOWELS, np.tile(_HIGHER, (len(_VOWELS), 1))])
    formants = typical * tract_scale * generator.normal(1, 0.03)
    formants *= generator.normal(1, 0.025, formants.shape)
    return _Voice(pitch * generator.normal(1, 0.1), formants, tilt=generator.normal(1, 0.06))


def _envelope(formants: np.ndarray, tilt: float) -> np.ndarray:
    """Return the complex response of one resonance for each formant, at the FFT bins of one sound."""
    hertz = np.fft.rfftfreq(2 * _HOP, 1 / RATE)
    peaks = formants[:, None]
    bandwidths = 70 + peaks / 25
    resonances = peaks**2 / (peaks**2 - hertz**2 + 1j * hertz * bandwidths)
    return np.prod(resonances, axis=0) / (1 + hertz / 300) ** tilt


def synthesize(speaker: str, gender: str, utterance: int, seed: int = 0) -> np.ndarray:
    """Return about two seconds of vowels at RATE, as int16. The speaker sets the pitch, vocal tract and tilt."""
    voice = _draw_voice(gender, np.random.default_rng(derive_seed(seed, "voices", speaker)))
    generator = np.random.default_rng(derive_seed(seed, "voices", speaker, utterance))
    sounds = np.repeat(generator.integers(len(_VOWELS), size=generator.integers(12, 17)), 2)
    length = (len(sounds) + 1) * _HOP
    melody = voice.pitch * np.interp(np.arange(length), np.linspace(0, length, 8), generator.normal(1, 0.08, 8))
    pulses = np.diff(np.floor(np.cumsum(melody) / RATE), prepend=0)
    source = pulses + generator.normal(0, 0.01, length)
    samples = np.zeros(length)
    for number, vowel in enumerate(sounds):
        envelope = _envelope(voice.formants[vowel] * generator.normal(1, 0.025, 5), voice.tilt)
        part = slice(number * _HOP, (number + 2) * _HOP)
        spectrum = np.fft.rfft(source[part] * np.hanning(2 * _HOP)) * envelope
        samples[part] += np.fft.irfft(spectrum) * generator.uniform(0.4, 1)
    samples = np.pad((samples - samples.mean()) * 8000 / np.abs(samples).max(), RATE // 4)
    return (samples + generator.normal(0, 8, len(samples))).astype(np.int16)
