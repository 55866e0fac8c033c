"""Measures of how a recording sounds, whoever speaks: its band, its noise and its reverberation."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sv.errors import SvError
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import mel_energies

RATE = 16000  # Hz
TRAITS = 6
READER_FILE = Path(__file__).with_name("acoustics.npz")
_BANDS = 8
_FILTERS_A_BAND = 8
_FRAMING = FrontendConfig(RATE, dither=0.0, num_mel_bins=_BANDS * _FILTERS_A_BAND)
_FLOOR = 1e-5  # of the mean filter energy
_SILENCE = 1e-9  # likewise
_LAGS = (2, 6)  # frames
MEASURES = _BANDS * (5 + 3 * len(_LAGS)) + 1


def _quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    return np.sort(values, axis=0)[[round(share * (len(values) - 1)) for share in shares]]


def _by_band(values: np.ndarray) -> np.ndarray:
    """Average (frames, filters) values into (frames, bands)."""
    return np.einsum("tbf->tb", values.reshape(len(values), _BANDS, _FILTERS_A_BAND)) / _FILTERS_A_BAND


def measure_acoustics(samples: np.ndarray) -> np.ndarray:
    """Return the (MEASURES,) float32 measures of mono sound at RATE. Its gain changes none of them.

    Each of eight bands gives its level, which shows a band limit; how far its peaks and its median stand above its
    troughs, which noise fills; how fast it rises and falls, which reverberation slows; and how distinct and how steady
    its harmonics are. The last measure is the reciprocal of the length in seconds.
    """
    mel, _ = mel_energies(samples, _FRAMING)
    # Digital silence would make a noisy recording pass for a clean one.
    mel = mel[mel.mean(axis=1) > _SILENCE * mel.mean()]
    if len(mel) <= max(_LAGS):
        raise SvError(f"the recording has {len(mel)} frames of sound, too few to measure")
    seconds = len(mel) * _FRAMING.frame_shift / 1000
    mel = mel / mel.mean() + np.float32(_FLOOR)
    logs = np.log(mel)
    levels = np.log(_by_band(mel))
    trough, median, peak = _quantiles(levels, 0.1, 0.5, 0.95)
    measures = [peak, np.log(peak - trough + 0.3), np.log(median - trough + 0.3)]
    for lag in _LAGS:
        changes = levels[lag:] - levels[:-lag]
        fall, rise = _quantiles(changes, 0.05, 0.95)
        measures += [np.log(abs(each) + 0.1) for each in (fall, rise, abs(changes).mean(axis=0))]
    ripple = np.diff(logs - logs.mean(axis=0), axis=1, prepend=0)
    ripple[:, 0] = ripple[:, 1]
    measures.append(_by_band(abs(ripple)).mean(axis=0))
    measures.append(_by_band(abs(ripple[2:] - ripple[:-2])).mean(axis=0))
    return np.append(measures, 1 / seconds).astype(np.float32)


@dataclass(frozen=True, eq=False)
class TraitReader:
    """A reader sums the measures up as the few traits that make strangers sound alike.

    It is a network with one hidden layer, which fitting/ready_made.py fits. `inner` (MEASURES + 1, hidden) and `outer`
    (MEASURES + 1 + hidden, TRAITS - 2) hold its weights. `bounds` (2, TRAITS - 2) are the lowest and highest outputs
    that it gave in fitting, and no strange sound takes it beyond them.
    """

    inner: np.ndarray
    outer: np.ndarray
    bounds: np.ndarray

    def __post_init__(self) -> None:
        shapes = (self.inner.shape[0], self.outer.shape, self.bounds.shape)
        if shapes != (MEASURES + 1, (sum(self.inner.shape), TRAITS - 2), (2, TRAITS - 2)):
            raise SvError("the weights that read a recording's traits have the wrong shape")

    def expand(self, measures: np.ndarray) -> np.ndarray:
        """Return the last layer's inputs for (..., MEASURES) measures."""
        inputs = np.concatenate([measures, np.ones_like(measures[..., :1])], axis=-1)
        return np.concatenate([inputs, np.maximum(inputs @ self.inner, 0)], axis=-1)

    def __call__(self, measures: np.ndarray) -> np.ndarray:
        """Return (..., TRAITS) traits: the network's outputs, the recording's brevity, and a 1."""
        outputs = np.clip(self.expand(measures) @ self.outer, *self.bounds)
        brevity = np.minimum(2 * measures[..., -1:], 2)  # no fit has heard less than a second
        return np.concatenate([outputs, brevity, np.ones_like(brevity)], axis=-1)


@cache
def shipped_reader() -> TraitReader:
    """Return the reader that new systems are given. Each keeps its own copy."""
    with np.load(READER_FILE) as stored:
        return TraitReader(**stored)
