"""The settings of a system on supervectors or i-vectors. They are stored with a trained system."""

from dataclasses import dataclass
from typing import NamedTuple

from sv import limits
from sv.errors import require_count, require_range

LOW_BAND = 0  # in place of a count of mel filters: the FFT bins of the lowest harmonics, from a long window


class Stream(NamedTuple):
    """A stream is one view of a recording, as frames of `cepstra + deltas` values."""

    filters: int  # how many mel filters, or LOW_BAND
    cepstra: int
    deltas: int  # how many of the first cepstra have a delta
    delta_window: int
    equalised: bool = False  # whether late reverberation, and the recording's own mean spectrum, are taken out


@dataclass(frozen=True)
class StreamSettings:
    """These settings fix the front end, and how large the UBM of each of its streams is."""

    streams: tuple[Stream, ...] = (
        Stream(filters=26, cepstra=20, deltas=20, delta_window=3),
        Stream(filters=64, cepstra=48, deltas=16, delta_window=2),
        Stream(filters=LOW_BAND, cepstra=24, deltas=24, delta_window=2),
    )
    root: float = 0.1  # compression of the band energies; 0 is the logarithm
    alpha: float = 1.0  # the multiple of the noise that is subtracted
    tracker_frames: int = 300  # the window in which the noise is tracked
    copies: int = 6  # of each training and enrolment recording
    gaussians: int = 128

    def __post_init__(self) -> None:
        require_range("the number of streams", len(self.streams), 1, 16)
        for stream in self.streams:
            require_count("a stream's filters", stream.filters, 0, limits.MODEL_DIMENSION)
            require_count("a stream's cepstra", stream.cepstra, 1, limits.MODEL_DIMENSION // 2)
            require_count("a stream's deltas", stream.deltas, 0, stream.cepstra)
            require_count("a stream's delta window", stream.delta_window, 1, 100)
        require_range("the setting root", self.root, 0, 1)
        require_range("the setting alpha", self.alpha, 0, 100)
        require_count("the setting tracker_frames", self.tracker_frames, 1, 1_000_000)
        require_count("the setting copies", self.copies, 0, 100)
        require_count("the setting gaussians", self.gaussians, 1, limits.GAUSSIANS)


@dataclass(frozen=True)
class IvectorSettings(StreamSettings):
    """An i-vector system has one stream."""

    streams: tuple[Stream, ...] = (Stream(filters=40, cepstra=30, deltas=20, delta_window=3),)
    copies: int = 9
    rank: int = 200  # the i-vectors' size

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("the number of streams", len(self.streams), 1, 1)
        require_count("the setting rank", self.rank, 2, limits.MODEL_DIMENSION)


@dataclass(frozen=True)
class SupervectorSettings(StreamSettings):
    """These are a supervector system's settings. The defaults suit tests in noise alone, or in a known room."""

    shrink: float = 200.0  # frames that pull each Gaussian's full covariance toward its diagonal
    relevance: float = 0.2  # frames that are added to each Gaussian's count
    rank: int = 100  # directions of large variance that are damped
    label_weight: float = 0.0  # how much of a labelled speaker's mean is set aside while those are found
    cohort_rank: int = 0  # directions of the training speakers' models against which each test is scaled

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("the setting shrink", self.shrink, 1e-9, 1e12)
        require_range("the setting relevance", self.relevance, 1e-9, 1e9)
        require_range("the setting label_weight", self.label_weight, 0, 1)
        require_count("the setting rank", self.rank, 0, 100_000)
        require_count("the setting cohort_rank", self.cohort_rank, 0, 100_000)


# For tests in any room or channel.
ANYWHERE = SupervectorSettings(
    streams=(*SupervectorSettings.streams, Stream(filters=26, cepstra=20, deltas=20, delta_window=3, equalised=True)),
    copies=9,
    label_weight=0.8,
    cohort_rank=60,
)
