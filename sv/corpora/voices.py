"""Synthetic voices, for trying the toolkit without a corpus. They say nothing about accuracy on people."""

import numpy as np

from sv.native.random import derive_seed

RATE = 16000
_HOP = 1024  # half a sound's length, samples
# Typical first three formants of a man's vowels, Hz; two higher ones are the same for all.
_VOWELS = np.array(
    [[280, 2250, 2950], [420, 1950, 2550], [640, 1700, 2400], [720, 1100, 2450], [560, 850, 2400], [320, 880, 2250]]
)
_HIGHER = np.array([3400, 4400])


def synthesize(speaker: str, gender: str, utterance: int, seed: int = 0) -> np.ndarray:
    """About two seconds of vowels, as int16. The speaker sets the pitch, vocal tract and spectral tilt."""
    person, words = (
        np.random.default_rng(derive_seed(seed, "voices", *parts)) for parts in ([speaker], [speaker, utterance])
    )
    pitch, tract = (205.0, 1.15) if gender == "f" else (115.0, 1.0)
    formants = np.column_stack([_VOWELS, np.tile(_HIGHER, (len(_VOWELS), 1))]) * tract * person.normal(1, 0.03)
    formants *= person.normal(1, 0.025, formants.shape)
    pitch = pitch * person.normal(1, 0.1)
    tilt = person.normal(1, 0.06)

    sounds = np.repeat(words.integers(len(formants), size=words.integers(12, 17)), 2)
    length = (len(sounds) + 1) * _HOP
    melody = pitch * np.interp(np.arange(length), np.linspace(0, length, 8), words.normal(1, 0.08, 8))
    source = np.diff(np.floor(np.cumsum(melody) / RATE), prepend=0) + words.normal(0, 0.01, length)
    hertz = np.fft.rfftfreq(2 * _HOP, 1 / RATE)
    voice = np.zeros(length)
    for number, vowel in enumerate(sounds):
        peaks = (formants[vowel] * words.normal(1, 0.025, 5))[:, None]
        envelope = (
            np.prod(peaks**2 / (peaks**2 - hertz**2 + 1j * hertz * (70 + peaks / 25)), axis=0)
            / (1 + hertz / 300) ** tilt
        )
        part = slice(number * _HOP, (number + 2) * _HOP)
        voice[part] += np.fft.irfft(np.fft.rfft(source[part] * np.hanning(2 * _HOP)) * envelope) * words.uniform(0.4, 1)
    voice = np.pad((voice - voice.mean()) * 8000 / np.abs(voice).max(), RATE // 4)
    return (voice + words.normal(0, 8, len(voice))).astype(np.int16)
