"""Active speech in a clean signal, by energy."""

from dataclasses import dataclass

import numpy as np

from sv.errors import SvError, check_vector
from sv.options import check_options, option

RANGE_DB = 30.0
_CLICK_FRAMES = 4


def active_frames(powers: np.ndarray, range_db: float = RANGE_DB) -> np.ndarray:
    """Mark those of (frames,) powers that are within `range_db` of the fifth loudest.

    With that reference, neither a click nor the amount of silence matters.
    """
    check_vector("the frame powers", powers)
    rank = max(len(powers) - 1 - _CLICK_FRAMES, 0)
    return powers > np.partition(powers, rank)[rank] * np.float32(10 ** (-range_db / 10))


@dataclass(frozen=True)
class KaldiVadOptions:
    """These are the options of Kaldi's compute-vad."""

    vad_energy_threshold: float = option(5.0, "The fixed part of the threshold on the log energy.", within=(-1e6, 1e6))
    vad_energy_mean_scale: float = option(0.5, "This much of the mean log energy is added to it.", within=(0, 100))
    vad_frames_context: int = option(0, "Frames on each side that have a vote.", within=(0, 1e6))
    vad_proportion_threshold: float = option(0.6, "The share of them that must be above it.", within=(0, 1))

    def __post_init__(self) -> None:
        check_options(self)


def kaldi_speech(log_energies: np.ndarray, options: KaldiVadOptions) -> np.ndarray:
    """Return the decisions of Kaldi's compute-vad on (frames,) log energies, which are the first MFCC."""
    threshold = options.vad_energy_threshold + options.vad_energy_mean_scale * log_energies.mean(dtype=np.float64)
    loud_so_far = np.append(0, np.cumsum(log_energies > threshold))
    frames = np.arange(len(log_energies))
    starts = np.maximum(frames - options.vad_frames_context, 0)
    ends = np.minimum(frames + options.vad_frames_context + 1, len(frames))
    # Kaldi's product is in single precision, which decides ties such as 3 of 5 at 0.6.
    needed = (ends - starts).astype(np.float32) * np.float32(options.vad_proportion_threshold)
    return loud_so_far[ends] - loud_so_far[starts] >= needed


def check_speech(speech: np.ndarray, frames: int) -> np.ndarray:
    """Return a vector of decisions as a mask over `frames` frames, and refuse one that marks none."""
    if speech.shape != (frames,):
        raise SvError(f"there are {frames} frames but {speech.size} speech decisions; use the same framing for both")
    mask = speech == 1
    if np.count_nonzero(mask) != np.count_nonzero(speech):
        odd = speech[~mask & (speech != 0)][0]
        raise SvError(f"the speech decisions hold {odd:g}, but each must be 0 or 1; apply your own threshold first")
    if not mask.any():
        raise NoSpeech("no frame holds speech")
    return mask


class NoSpeech(SvError):
    """An utterance holds no speech. It is the one fault that a stage can be told to skip."""
