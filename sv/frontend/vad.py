"""Active speech in a clean signal, by energy."""

import numpy as np

from sv.errors import SvError, check_vector

RANGE_DB = 30.0
_CLICK_FRAMES = 4


def active_frames(powers: np.ndarray, range_db: float = RANGE_DB) -> np.ndarray:
    """Frames within `range_db` of the fifth loudest, so that neither a click nor the amount of silence matters."""
    check_vector("the frame powers", powers)
    rank = max(len(powers) - 1 - _CLICK_FRAMES, 0)
    return powers > np.partition(powers, rank)[rank] * np.float32(10 ** (-range_db / 10))


def check_speech(speech: np.ndarray, frames: int) -> np.ndarray:
    """A vector of decisions as a mask over `frames` frames, with at least one set."""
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
    """The one fault that a stage can be told to skip."""
