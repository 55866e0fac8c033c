"""Responses of rooms of random character, from the statistics of reverberation and with no geometry."""

import numpy as np

_T60_SECONDS = (0.15, 1.2)
_DIRECT_DB = (-14.0, 12.0)  # the direct sound's energy over that of all the reflections
_BAND_CENTRES_HZ = (125.0, 700.0, 2500.0, 7000.0)


def random_response(rate: int, generator: np.random.Generator) -> np.ndarray:
    """Return a response whose direct path is its first sample.

    Its reflections begin sparse and grow dense with the square of time, as in any room, and each of four bands has a
    decay and a level of its own.
    """
    t60 = np.exp(generator.uniform(*np.log(_T60_SECONDS)))
    time = np.arange(round(0.8 * t60 * rate)) / rate
    mixing_seconds = generator.uniform(0.01, 0.08)
    density = np.minimum((time / mixing_seconds) ** 2 + 0.005, 1)
    arrives = (generator.random(len(time)) < density) & (time > generator.uniform(0.0005, 0.008))
    reflections = generator.normal(size=len(time)) * arrives / np.sqrt(density)

    spectrum = np.fft.rfft(reflections)
    octaves = np.log2(np.fft.rfftfreq(len(time), 1 / rate) + 1)
    shortening = np.linspace(0, generator.uniform(-0.2, 0.8), len(_BAND_CENTRES_HZ))  # air and cloth absorb treble
    band_t60s = t60 * np.exp(generator.normal(0, 0.15, len(shortening)) - shortening)
    tail = np.zeros(len(time))
    for corner, band_t60 in zip(np.eye(len(band_t60s)), band_t60s):
        band = np.fft.irfft(spectrum * np.interp(octaves, np.log2(_BAND_CENTRES_HZ), corner), len(time))
        tail += band * 10 ** (generator.normal(0, 3) / 20 - 3 * time / band_t60)

    response = tail / np.linalg.norm(tail)
    response[0] = 10 ** (generator.uniform(*_DIRECT_DB) / 20)
    return response
