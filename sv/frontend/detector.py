"""Tells a talker from every other sound, with a small convolutional network that fitting/detector.py trains.

An energy detector finds whatever stands out, be it a tone or a click. This one decides whether anybody speaks at all.
"""

from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import mel_energies

RATES = (8000, 16000)  # Hz; both give the same FFT bins
FRAME_SECONDS = 0.02
BANDS = 48
DILATIONS = (1, 1, 2, 4, 8, 16)
WEIGHTS_FILE = Path(__file__).with_name("detector.npz")
_BLOCK_FRAMES = 250  # longer recordings are judged in equal parts of at most this
_LOWEST_LOG_ODDS = -0.75  # for a talker in a block; at 0, over 1% of talkers as loud as a crowd are lost
_HELD_LOG_ODDS = -1.5  # for a frame next to speech, so that a long vowel does not fade out
_FLOOR = 1e-4  # of the block's mean band energy


@cache
def framing(rate: int) -> FrontendConfig:
    """Return the detector's front end. It ends below 4 kHz, so that telephone speech is like any other."""
    return FrontendConfig(
        sample_frequency=rate,
        frame_length=32.0,
        frame_shift=1000 * FRAME_SECONDS,
        dither=0.0,
        window_type="hanning",
        num_mel_bins=BANDS,
        low_freq=60.0,
        high_freq=3700.0,
    )


def block_features(mel: np.ndarray) -> np.ndarray:
    """Turn (frames, BANDS) energies into logs less each band's mean, which neither gain nor colour changes."""
    logs = np.log(mel / max(mel.mean(), np.float32(1e-20)) + np.float32(_FLOOR))
    return logs - logs.mean(axis=0)


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS_FILE) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


def _convolve(values: np.ndarray, taps: np.ndarray, dilation: int) -> np.ndarray:
    """Filter (frames, inputs) along time by (3, inputs, outputs) taps, with zeros beyond the ends."""
    earlier, present, later = values @ taps
    present[dilation:] += earlier[:-dilation]
    present[:-dilation] += later[dilation:]
    return present


def log_odds(features: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the log odds that a block holds a talker at all, and that each of its frames holds their speech."""
    weights = _weights()
    hidden = features
    for layer, dilation in enumerate(DILATIONS):
        output = np.maximum(_convolve(hidden, weights[f"taps{layer}"], dilation) + weights[f"bias{layer}"], 0)
        hidden = hidden + output if layer else output
    summary = np.concatenate([hidden.mean(axis=0), hidden.max(axis=0)])
    block = summary @ weights["block"] + weights["block_bias"]
    return float(block), hidden @ weights["frame"] + weights["frame_bias"]


def _with_hysteresis(frames: np.ndarray) -> np.ndarray:
    """Mark each run of frames above _HELD_LOG_ODDS in which some frame is more likely speech than not."""
    is_held = frames > _HELD_LOG_ODDS
    runs = np.cumsum(~is_held)
    return is_held & (np.bincount(runs, frames > 0)[runs] > 0)


def speech_frames(samples: np.ndarray, rate: int) -> np.ndarray:
    """Mark the speech in mono samples at one of RATES: one boolean for every FRAME_SECONDS."""
    if rate not in RATES:
        raise SvError(f"the detector takes {RATES[0]} or {RATES[1]} Hz, not {rate}")
    config = framing(rate)
    if samples.size < config.window_samples:
        return np.zeros(0, bool)
    mel, _ = mel_energies(samples, config)
    speech = np.zeros(len(mel), bool)
    blocks = -(-len(mel) // _BLOCK_FRAMES)
    for start, end in pairwise(np.linspace(0, len(mel), blocks + 1, dtype=int)):
        block, frames = log_odds(block_features(mel[start:end]))
        speech[start:end] = _with_hysteresis(frames) & (block > _LOWEST_LOG_ODDS)
    return speech
