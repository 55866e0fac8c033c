"""Seeded sounds that hold no speech, at 16 kHz on the 16-bit scale. The tests and benchmarks/speech.py share them."""

import numpy as np

RATE = 16000


def _harmonics(pitch, strengths):
    """A note whose pitch, in Hz, is given for each sample."""
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    return sum(
        strength * np.sin(number * phase) * (number * pitch < RATE / 2) for number, strength in enumerate(strengths, 1)
    )


def _timbre(rng):
    count = rng.choice([1, 3, 8, 20])
    return rng.uniform(0.3, 1, count) / np.arange(1, count + 1) ** rng.uniform(0.5, 2)


def silence(rng, count):
    return np.zeros(count)


def hiss(rng, count):
    spectrum = np.fft.rfft(rng.normal(size=count))
    return np.fft.irfft(spectrum / (20 + np.arange(len(spectrum))) ** rng.uniform(-0.3, 1), count)


def bursts(rng, count):
    """Hiss that comes and goes at the pace of syllables."""
    return hiss(rng, count) * np.maximum(np.sin(2 * np.pi * rng.uniform(1, 6) * np.arange(count) / RATE), 0.02)


def hum(rng, count):
    return _harmonics(np.full(count, rng.choice([50.0, 60, 100, 120])), _timbre(rng))


def tones(rng, count):
    """One or two sines, steady or beeping."""
    time = np.arange(count) / RATE
    sound = sum(np.sin(2 * np.pi * 100 * 40 ** rng.random() * time) for _ in range(rng.integers(1, 3)))
    return sound * (np.sin(2 * np.pi * rng.uniform(0.5, 5) * time) > rng.choice([-2, 0]))


def sweep(rng, count):
    """A siren."""
    wail = np.sin(2 * np.pi * rng.uniform(0.2, 3) * np.arange(count) / RATE)
    return _harmonics(rng.uniform(300, 1200) * 1.5**wail, _timbre(rng))


def clicks(rng, count):
    impulses = np.zeros(count)
    impulses[rng.integers(count, size=1 + round(rng.uniform(1, 20) * count / RATE))] = 1
    time = np.arange(800) / RATE
    ring = np.cos(2 * np.pi * rng.uniform(200, 4000) * time) * np.exp(-time / rng.uniform(0.0002, 0.01))
    return np.convolve(impulses, ring)[:count]


def melody(rng, count):
    """Held or plucked notes, with or without vibrato."""
    length = round(rng.uniform(0.12, 0.6) * RATE)
    notes = rng.choice([110, 165, 220, 440]) * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 11, 12], count // length + 1) / 12)
    vibrato = 1 + rng.choice([0, 0.01]) * np.sin(2 * np.pi * 5.5 * np.arange(count) / RATE)
    place = np.arange(count) % length / length
    envelope = np.minimum(20 * place, 1) * np.minimum(10 * (1 - place), 1) * np.exp(-rng.choice([0, 4]) * place)
    return envelope * _harmonics(np.repeat(notes, length)[:count] * vibrato, _timbre(rng))


KINDS = (silence, hiss, bursts, hum, tones, sweep, clicks, melody)


def make(kind, seed, seconds=3):
    """int16 samples with a peak of 10 to 20,000, over nothing, one-bit noise or a faint hiss."""
    rng = np.random.default_rng(seed)
    sound = kind(rng, round(seconds * RATE))
    peak = 10 * 2000 ** np.sqrt(rng.random())
    floor = (0, 0.5, peak / 100)[seed % 3] * rng.normal(size=len(sound))
    return np.rint(sound * peak / max(np.abs(sound).max(), 1e-9) + floor).astype(np.int16)
