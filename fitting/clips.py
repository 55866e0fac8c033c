"""Labelled clips for the speech detector: a talker or none, among other sounds, through a random room and channel."""

import numpy as np
import soxr

from fitting import distractors
from fitting.distractors import RATE, log_uniform
from sv.corpora.voices import synthesize
from sv.frontend import detector
from sv.frontend.spectrum import frame_powers, mel_energies
from sv.frontend.vad import active_frames
from sv.native.convolve import Convolver
from sv.noise.synthetic import random_colour

FRAMING = detector.framing(RATE)
_FEWEST_SPEECH_FRAMES = 10
_SYNTHETIC_SEED = 7919  # so that these voices are none that the docs and tests make


def _at_unit_power(samples):
    return (samples / max(samples.std(), 1e-12)).astype(np.float32)


def _cut(rng, samples, count):
    start = rng.integers(max(len(samples) - count, 0) + 1)
    part = samples[start : start + count]
    return np.pad(part, (0, count - len(part)))


def _brief_window(rng, count, seconds):
    """Return zeros, but for one stretch that swells and fades."""
    window = np.minimum(log_uniform(rng, 2, 20) * np.hanning(min(int(seconds * RATE), count)), 1)
    start = rng.integers(count - len(window) + 1)
    return np.pad(window, (start, count - len(window) - start)).astype(np.float32)


def _random_room(rng):
    """Return a direct path, a few echoes and a decaying tail of coloured noise."""
    t60 = log_uniform(rng, 0.1, 1.2)
    time = np.arange(int(0.7 * t60 * RATE)) / RATE
    tail = random_colour(RATE, rng, 0.5)(rng.integers(1 << 40), 0, len(time)) * 10 ** (-3 * time / t60)
    response = tail / np.linalg.norm(tail) * 10 ** (rng.uniform(-12, 10) / 20)
    response[0] = 1
    response[rng.integers(20, 500, 4)] += rng.uniform(0, 0.6, 4)
    return Convolver(response)


def _random_channel(rng):
    """Return a microphone's colour, often with a band limit."""
    hertz = np.linspace(1, RATE / 2, 129)
    gains = 10 ** (np.interp(np.log(hertz), np.linspace(4, 9, 10), rng.normal(0, rng.uniform(0, 6), 10)) / 20)
    if rng.random() < 0.5:
        gains /= (1 + (rng.uniform(50, 400) / hertz) ** 8) * (1 + (hertz / rng.uniform(2500, 6000)) ** 16)
    taps = np.fft.fftshift(np.fft.irfft(gains))
    return Convolver((taps * np.hanning(len(taps)))[64:-64])


class ClipMaker:
    """This makes clips from `speech`, a list of clean 16 kHz recordings, and one each of `music` and `crowd`."""

    def __init__(self, rng, speech, music, crowd):
        self._music = music
        self._crowds = [soxr.resample(np.float32(crowd), RATE * speed, RATE) for speed in np.linspace(0.8, 1.2, 41)]
        # Other speeds stand in for higher and lower voices.
        self._speech = [
            _at_unit_power(soxr.resample(samples.astype(np.float32), RATE * speed, RATE))
            for samples in speech
            for speed in (1, rng.uniform(0.8, 0.95), rng.uniform(1.05, 1.2), rng.uniform(1.2, 1.4))
        ]
        self._voices = [
            _at_unit_power(synthesize(f"v{number}", "fm"[number % 2], 0, _SYNTHETIC_SEED)) for number in range(400)
        ]
        self._rooms = [_random_room(rng) for _ in range(400)]
        self._channels = [_random_channel(rng) for _ in range(400)]

    def _reverberate(self, rng, samples):
        return _at_unit_power(self._rooms[rng.integers(len(self._rooms))](samples, 0, len(samples)))

    def _some_speech(self, rng, count):
        return _cut(rng, self._speech[rng.integers(len(self._speech))], count)

    def _babble(self, rng, count):
        talkers = range(round(log_uniform(rng, 5, 30)))
        crowd = sum(log_uniform(rng, 0.35, 1) * self._some_speech(rng, count) for _ in talkers)
        for _ in range(rng.choice([0, 1, 1, 1, 2, 2])):
            crowd = self._reverberate(rng, crowd)
        crowd = _at_unit_power(crowd)
        for _ in range(rng.choice([0, 0, 1, 2])):  # somebody in the crowd calls out
            call = self._some_speech(rng, count) * _brief_window(rng, count, log_uniform(rng, 0.1, 0.6))
            crowd += self._reverberate(rng, call) * call.std() * 10 ** (rng.uniform(-8, 3) / 20)
        return crowd

    def _thing(self, rng, count):
        if rng.random() < 0.25:
            return _at_unit_power(_cut(rng, self._music, count))
        return _at_unit_power(rng.choice(distractors.SYNTHETIC)(rng, count))

    def _steady(self, rng, count):
        draw = rng.random()
        if draw < 0.09:  # people in a real crowd raise their voices, which readers of books do not
            return _cut(rng, self._crowds[rng.integers(len(self._crowds))], count)
        if draw < 0.3:
            return self._babble(rng, count)
        if draw < 0.5:
            return random_colour(RATE, rng, rng.uniform(0, 2))(rng.integers(1 << 40), 0, count)
        sound = self._thing(rng, count)
        return self._reverberate(rng, sound) if rng.random() < 0.3 else sound

    def _event(self, rng, count):
        """Return a sound that is as brief as a word, and has a power of 1 while it lasts."""
        window = _brief_window(rng, count, log_uniform(rng, 0.05, 1.5))
        lasts = np.flatnonzero(window)
        length = -(-len(lasts) // 1024) * 1024
        sound = distractors.resonance(rng, length) if rng.random() < 0.4 else self._thing(rng, length)
        window[lasts] *= _at_unit_power(sound)[: len(lasts)]
        return self._reverberate(rng, window) * window.std() if rng.random() < 0.5 else window

    def _background(self, rng, count):
        """Return up to three lasting sounds, often with a few brief ones, at a power of 1."""
        sound = _at_unit_power(self._steady(rng, count))
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            sound += _at_unit_power(self._steady(rng, count)) * 10 ** (rng.uniform(-30, 0) / 20)
        loudest = rng.choice([5, 15, 15, 40])
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 3, 6])):
            sound += self._event(rng, count) * 10 ** ((loudest - rng.uniform(0, 20)) / 20)
        return _at_unit_power(sound)

    def _talker(self, rng, count):
        """Return samples whose speech has a power of about 1, and the frames that hold it."""
        if rng.random() < 0.06:
            samples = _cut(rng, self._voices[rng.integers(len(self._voices))], count)
        else:
            samples = self._some_speech(rng, count)
        if rng.random() < 0.3:  # a word or a phrase alone
            samples = samples * _brief_window(rng, count, log_uniform(rng, 0.4, 3))
        powers = frame_powers(samples, FRAMING)
        active = active_frames(powers)
        if (powers > 0.1).sum() < _FEWEST_SPEECH_FRAMES:
            return self._talker(rng, count)
        level = np.float32(np.sqrt(powers[active].mean()))
        if rng.random() < 0.35:
            samples = self._reverberate(rng, samples) * samples.std()
        # Gaps of a few frames belong to the speech around them.
        return samples / level, np.convolve(active, np.ones(5), "same") >= 2

    def clip(self, rng, frames, has_talker):
        """Return the detector's (frames, bands) features, and which frames hold speech."""
        count = (frames - 1) * FRAMING.shift_samples + FRAMING.window_samples
        samples = self._background(rng, count)
        speech = np.zeros(frames, bool)
        if has_talker:
            talker, speech = self._talker(rng, count)
            # A lone word has to stand out further, or it is like any brief sound.
            lowest = np.interp(speech.sum() * detector.FRAME_SECONDS, [0.3, 1.2], [8, -2.5])
            snr = lowest + (rng.uniform(0, 7) if rng.random() < 0.6 else rng.uniform(7, 50))
            samples = talker + samples * np.float32(10 ** (-snr / 20))
        elif rng.random() < 0.15:  # the sound starts or stops within the clip
            samples[:: rng.choice([-1, 1])][: rng.integers(count)] *= rng.choice([0, 0.01, 0.1])
        if rng.random() < 0.6:
            samples = self._channels[rng.integers(len(self._channels))](samples, 64, count)
        samples = _at_unit_power(samples)
        if rng.random() < 0.4:
            samples += rng.standard_normal(count, np.float32) * np.float32(10 ** (rng.uniform(-60, -20) / 20))
        if rng.random() < 0.05:
            samples = np.clip(samples, -1.5, 1.5)
        if rng.random() < 0.15:  # so faint that rounding is heard
            samples = np.rint(samples * np.float32(log_uniform(rng, 4 if has_talker else 0.2, 100)))
        return detector.block_features(mel_energies(samples, FRAMING)[0]), speech
