"""Random sounds with no talker in them, from which the speech detector learns what speech is not.

Each maker takes a NumPy generator and a number of samples at 16 kHz, and gives samples at any level.
"""

import subprocess
import tempfile

import mido
import numpy as np
import soundfile

from sv.noise.synthetic import random_clatter, random_colour

RATE = 16000
_SUNG_PROGRAMS = (52, 53, 54, 85)  # General MIDI's choirs and voices
_DRUM_CHANNEL = 9


def log_uniform(rng, low, high):
    """Draw a number whose logarithm is uniform."""
    return low * (high / low) ** rng.random()


def wander(rng, count, per_second):
    """Return a smooth random curve of about unit size that turns this many times a second."""
    knots = 2 + int(per_second * count / RATE)
    return np.interp(np.arange(count), np.linspace(0, count, knots), rng.normal(size=knots))


def _envelope(rng, count):
    """Return a level that is steady, swells, pulses, or is switched on and off."""
    pulse = np.sin(2 * np.pi * (log_uniform(rng, 0.3, 12) * np.arange(count) / RATE + rng.random()))
    kind = rng.integers(6)
    if kind < 2:
        return np.ones(count)
    if kind == 2:
        return np.exp(rng.uniform(0.1, 1.5) * wander(rng, count, log_uniform(rng, 0.3, 15)))
    if kind == 3:
        return np.maximum(pulse + rng.uniform(0, 1.5), 0)
    return (pulse if kind == 4 else wander(rng, count, log_uniform(rng, 1, 10))) > rng.uniform(-0.6, 0.6)


def noise(rng, count):
    """Return a noise of random colour, under a random envelope."""
    colour = random_colour(RATE, rng, rng.uniform(0, 2))
    return colour(rng.integers(1 << 40), 0, count) * _envelope(rng, count)


def clatter(rng, count):
    """Return a noise with bursts."""
    return random_clatter(RATE, rng)(rng.integers(1 << 40), 0, count)


def _oscillate(rng, pitch):
    """Play one random waveform at a pitch, in Hz, that is given for each sample."""
    harmonics = np.arange(1, max(2, min(rng.choice([2, 4, 8, 16, 60]), RATE / 2 / pitch.max())))
    strengths = harmonics ** -rng.uniform(0, 2) * np.exp(rng.uniform(0, 1) * rng.normal(size=len(harmonics)))
    strengths[1::2] *= rng.random() > 0.25  # as in a square wave
    period = np.fft.irfft(np.append(0, strengths * np.exp(2j * np.pi * rng.random(len(harmonics)))), 4096)
    return period[(np.cumsum(pitch) * (4096 / RATE)).astype(int) % 4096]


def drone(rng, count):
    """Return hum, a motor, a beep or a chord."""
    drift = np.exp(rng.choice([0, 0, 0.01, 0.1]) * wander(rng, count, log_uniform(rng, 0.2, 2)))
    parts = [_oscillate(rng, log_uniform(rng, 40, 3500) * drift) for _ in range(rng.choice([1, 1, 2, 3]))]
    return sum(part / part.std() for part in parts) * _envelope(rng, count)


def glide(rng, count):
    """Return a siren, a chirp or a whistle."""
    cycles = log_uniform(rng, 0.1, 6) * np.arange(count) / RATE + rng.random()
    shapes = (np.sin(2 * np.pi * cycles), 2 * (cycles % 1) - 1, wander(rng, count, 4) / 2)
    pitch = log_uniform(rng, 120, 2000) * np.exp(rng.uniform(-1, 1) * shapes[rng.integers(3)])
    return _oscillate(rng, pitch) * _envelope(rng, count)


def tune(rng, count):
    """Return notes of one electronic timbre."""
    lengths = np.ceil(log_uniform(rng, 0.08, 0.8) * RATE * rng.choice([1, 1, rng.choice([1, 2])], 80)).astype(int)
    note = np.searchsorted(np.cumsum(lengths), np.arange(count), side="right")
    age = np.arange(count) - np.append(0, np.cumsum(lengths))[note]
    pitches = log_uniform(rng, 80, 900) * 2 ** (rng.integers(13, size=len(lengths)) / 12)
    vibrato = 1 + rng.choice([0, 0, 0.01, 0.03]) * np.sin(2 * np.pi * rng.uniform(4, 7) * np.arange(count) / RATE)
    place = np.minimum(age / lengths[note] / rng.choice([1, 1, 0.8, 0.5]), 1)
    swell = np.sin(np.pi * place).clip(0) ** rng.choice([0.01, 0.2, 1, 2]) * (place < 1)
    return _oscillate(rng, pitches[note] * vibrato) * swell * np.exp(-rng.choice([0, 0, 2, 6]) * place)


def knocks(rng, count):
    """Return the sound of struck things, from a click to a ringing plate."""
    sound = np.zeros(count)
    time = np.arange(RATE // 2) / RATE
    for _ in range(rng.integers(1, 4)):
        modes = sum(np.sin(2 * np.pi * log_uniform(rng, 80, 5000) * time) for _ in range(rng.integers(1, 6)))
        ring = (modes + rng.choice([0, 1, 5]) * rng.normal(size=len(time))) * np.exp(
            -time / log_uniform(rng, 1e-4, 0.2)
        )
        gap = int(RATE / log_uniform(rng, 0.4, 25))
        onsets = np.arange(0, count, gap) if rng.random() < 0.3 else rng.integers(count, size=1 + count // gap)
        for onset in onsets:
            sound[onset : onset + len(ring)] += rng.uniform(0.2, 1) * ring[: count - onset]
    return sound


def resonance(rng, count):
    """Return noise in a few bands, as in a thump, a scrape or a distant horn."""
    hertz = np.fft.rfftfreq(count, 1 / RATE) + 1
    bands = [np.log(hertz / log_uniform(rng, 50, 3500)) / log_uniform(rng, 0.01, 1) for _ in range(rng.integers(1, 5))]
    gains = sum(rng.uniform(0.2, 1) / (1 + band**4) for band in bands)
    rattle = np.exp(rng.choice([0, 0.5, 1.2]) * wander(rng, count, log_uniform(rng, 10, 100)))
    return np.fft.irfft(np.fft.rfft(rng.normal(size=count) * rattle) * gains, count)


SYNTHETIC = (noise, noise, resonance, clatter, drone, glide, tune, knocks)


def _part(rng, channel, start, seconds):
    """Yield the (time, message) pairs of one random instrument's random notes."""
    program = rng.choice([number for number in range(128) if number not in _SUNG_PROGRAMS])
    yield start, mido.Message("program_change", channel=channel, program=0 if channel == _DRUM_CHANNEL else program)
    time = start
    beat = log_uniform(rng, 0.1, 0.8)
    centre = rng.integers(42, 80)
    chord = [0, 4, 7][: rng.choice([1, 1, 1, 2, 3])]
    while time < start + seconds:
        length = beat * rng.choice([1, 1, 2])
        root = centre + rng.integers(-7, 8)
        end = min(time + length * rng.uniform(0.6, 0.99), start + seconds - 0.001)
        for step in chord:
            yield time, mido.Message("note_on", channel=channel, note=root + step, velocity=rng.integers(60, 120))
            yield max(end, time), mido.Message("note_off", channel=channel, note=root + step)
        time += length


def render_music(rng, sound_font, pieces, seconds=5):
    """Return `pieces` random pieces for one to four sampled instruments, end to end, as FluidSynth plays them."""
    events = [
        event
        for piece in range(pieces)
        for channel in rng.choice([0, 1, 2, 3, 4, _DRUM_CHANNEL], rng.choice([1, 1, 1, 2, 4]), replace=False)
        for event in _part(rng, channel, piece * seconds, seconds)
    ]
    events.sort(key=lambda event: event[0])
    ticks = np.diff([0] + [round(1000 * time) for time, _ in events])
    # At MIDI's default tempo a beat is half a second, so a tick is a millisecond.
    score = mido.MidiFile(ticks_per_beat=500)
    score.add_track().extend(message.copy(time=tick) for (_, message), tick in zip(events, ticks.tolist()))
    with tempfile.TemporaryDirectory() as folder:
        score.save(f"{folder}/music.mid")
        options = ["-niq", "-R0", "-C0", f"-r{RATE}", "-Ofloat", "-F", f"{folder}/music.wav"]
        subprocess.run(["fluidsynth", *options, sound_font, f"{folder}/music.mid"], check=True)
        return soundfile.read(f"{folder}/music.wav", dtype="float32")[0].mean(axis=1)
