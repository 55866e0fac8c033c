"""Estimating the noise in (frames, bins) linear mel energies."""

import math

import numpy as np

from sv.errors import SvError, check_matrix, require_count
from sv.native.loader import Kernels

_kernels = Kernels("sv.noise.kernels")
TRACKER_FRAMES = 300
_TRACKER_STEPS = 12  # estimates in one window's length
_SPEECH_SNR_DB = 3.0
_SPEECH_RANGE_DB = 40.0
_QUIET_SHARE = 0.15
_GUARD_FRAMES = 3  # the padding's innermost frames overlap the speech


def quietest_noise(mel: np.ndarray) -> np.ndarray:
    """Return the (bins,) mean of the quietest 15% of the frames."""
    count = max(1, round(_QUIET_SHARE * len(mel)))
    mel = np.asarray(mel, np.float32)
    quietest = np.einsum("tb->t", mel).argpartition(count - 1)[:count]  # einsum is the fastest along short rows
    return np.einsum("tb->b", mel[quietest]) / count


def split_padding(mel: np.ndarray, frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the energies less `frames` frames of noise alone at each end, and the (bins,) mean of that noise."""
    if len(mel) <= 2 * frames:
        raise SvError(f"there are {len(mel)} frames, too few for {frames} of padding at each end")
    clear = max(frames - _GUARD_FRAMES, 1)
    return mel[frames:-frames], np.concatenate([mel[:clear], mel[-clear:]]).mean(axis=0)


def track_noise(mel: np.ndarray, window: int = TRACKER_FRAMES) -> np.ndarray:
    """Return the (frames, bins) noise: at each frame, the mean of the quietest 15% of a centred window.

    `window` is in frames. The estimate scales with the input.
    """
    check_matrix("the mel energies", mel)
    require_count("the window", window, 1, 1 << 30)
    mel = np.ascontiguousarray(mel, np.float32)
    count, bins = mel.shape
    window = min(window, count)
    floor = max(1e-8 * float(np.einsum("tb->", mel)) / mel.size, 1e-30)
    quiet = min(max(3, int(_QUIET_SHARE * window)), window)
    # By the mean log, a frame is quiet only if most of its bands are, whatever the noise's colour.
    loudness = np.einsum("tb->t", np.log(mel + np.float32(floor)))
    if not math.isfinite(loudness.sum()):
        raise SvError("the mel energies are negative or not finite")
    starts = np.array([*range(0, count - window, max(window // _TRACKER_STEPS, 1)), count - window])
    limits = np.partition(loudness[starts[:, None] + np.arange(window)], quiet - 1)[:, quiet - 1].copy()
    knots = np.zeros((len(starts) + 1, bins), np.float32)
    _kernels.quiet_means(
        mel=mel,
        bins=bins,
        loudness=loudness,
        starts=starts,
        limits=limits,
        knots=len(starts),
        window=window,
        quiet=quiet,
        floor=floor,
        out=knots,
    )
    noise = np.empty_like(mel)
    _kernels.interpolate(rows=knots, bins=bins, starts=starts, knots=len(starts), window=window, count=count, out=noise)
    return noise


def frame_snr(mel: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return each frame's ratio of energy to noise, not in dB, averaged over its bands and its two neighbours."""
    ratio = np.einsum("tb->t", mel / noise) / (3 * mel.shape[1])
    return np.concatenate([ratio[:1], ratio[:-1]]) + ratio + np.concatenate([ratio[1:], ratio[-1:]])


def detect_speech(mel: np.ndarray, noise: np.ndarray | None = None) -> np.ndarray:
    """Mark the frames of (frames, bins) power energies that are 3 dB above the noise and within 40 dB of the loudest.

    The noise is (bins,) or (frames, bins). If it is not given, it is tracked.
    """
    check_matrix("the mel energies", mel)
    if noise is not None and noise.shape not in (mel.shape, mel.shape[1:]):
        raise SvError(f"the noise has shape {noise.shape}, but the mel energies have {mel.shape}")
    level = np.einsum("tb->t", mel)
    snr = frame_snr(mel, track_noise(mel) if noise is None else noise)
    return (snr > 10 ** (_SPEECH_SNR_DB / 10)) & (level > level.max() * 10 ** (-_SPEECH_RANGE_DB / 10))
