"""A waveform cut down to what a picture of it can show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sv.io.audio import FULL_SCALE, Audio

COLUMNS = 4000  # over three times as many as a picture has pixels


class Outline(NamedTuple):
    """An outline is a line to draw: (points,) `seconds`, and (points, channels) `values` from -1 to 1."""

    seconds: np.ndarray
    values: np.ndarray


def _extremes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and values of the lowest and highest point in each column, or of all points if few."""
    if len(values) <= 2 * COLUMNS:
        return np.arange(len(values)), values
    starts = np.linspace(0, len(values), COLUMNS, endpoint=False, dtype=int)
    pairs = np.stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)], axis=1)
    return np.repeat(starts, 2), pairs.reshape(2 * COLUMNS, -1)


def outline(parts: Iterator[Audio]) -> Outline:
    """Trace a recording's consecutive parts, of which only one is held at a time. No peak is lost."""
    seconds = []
    values = []
    start = 0.0
    for part in parts:
        positions, extremes = _extremes(part.samples.reshape(len(part.samples), -1))
        seconds.append(start + positions / part.rate)
        values.append(extremes / FULL_SCALE)
        start += part.seconds
    positions, extremes = _extremes(np.concatenate(values))
    return Outline(np.concatenate(seconds)[positions], extremes)
