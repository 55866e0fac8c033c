"""Estimating the noise in (frames, bins) linear mel energies."""

import numpy as np

from sv.errors import SvError

_QUIET_SHARE = 0.15
_GUARD_FRAMES = 3  # the padding's innermost frames overlap the speech


def quietest_noise(mel: np.ndarray) -> np.ndarray:
    """The mean of the quietest 15% of the frames."""
    count = max(1, round(_QUIET_SHARE * len(mel)))
    return mel[np.argpartition(mel.sum(axis=1), count - 1)[:count]].mean(axis=0)


def split_padding(mel: np.ndarray, frames: int) -> tuple[np.ndarray, np.ndarray]:
    """The energies less `frames` frames of noise alone at each end, and the mean of that noise."""
    if len(mel) <= 2 * frames:
        raise SvError(f"there are {len(mel)} frames, too few for {frames} of padding at each end")
    clear = max(frames - _GUARD_FRAMES, 1)
    return mel[frames:-frames], np.concatenate([mel[:clear], mel[-clear:]]).mean(axis=0)
