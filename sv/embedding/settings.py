"""The settings of a system on supervectors. They are stored with a trained system."""

from dataclasses import dataclass
from typing import NamedTuple


class Stream(NamedTuple):
    filters: int  # mel filters; 0 takes the FFT bins of the lowest harmonics, from a long window
    cepstra: int
    deltas: int  # how many of the first cepstra have a delta
    delta_window: int


@dataclass(frozen=True)
class SupervectorSettings:
    streams: tuple[Stream, ...] = (Stream(26, 20, 20, 3), Stream(64, 48, 16, 2), Stream(0, 24, 24, 2))
    root: float = 0.1  # compression of the band energies; 0 is the logarithm
    alpha: float = 1.0
    tracker_frames: int = 300
    copies: int = 6  # of each training and enrolment recording
    gaussians: int = 128
    shrink: float = 200.0  # frames that pull each Gaussian's full covariance toward its diagonal
    relevance: float = 0.2
    rank: int = 100  # directions of large variance that are damped
