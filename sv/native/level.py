"""Measuring and scaling int16 or float32 samples."""

import numpy as np

from sv.errors import SvError
from sv.native.loader import Kernels

_kernels = Kernels("sv.native.signal_kernels")


def check_mono(samples: np.ndarray) -> None:
    """Refuse an array that is not one channel of at least one sample."""
    if samples.ndim != 1 or not len(samples):
        raise SvError(f"expected mono samples, found an array of shape {samples.shape}")


def mean_square(samples: np.ndarray) -> float:
    """Return the power of mono samples about zero."""
    check_mono(samples)
    return _kernels.sum_squares(np.ascontiguousarray(samples, np.float32), len(samples)) / len(samples)


def scale_and_add(target: np.ndarray, scale: float, samples: np.ndarray) -> None:
    """Set the float32 `target` to scale * target + samples, in place."""
    check_mono(samples)
    if target.shape != samples.shape:
        raise SvError(f"{len(samples)} samples cannot be added to an array of shape {target.shape}")
    if samples.dtype == np.int16:
        _kernels.add_shorts(np.ascontiguousarray(samples), len(samples), scale, target)
    else:
        target *= np.float32(scale)
        target += samples


def round_to_shorts(samples: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return the samples as int16, and whether they had to be scaled down, whole, so as not to clip."""
    shorts = np.empty(samples.shape, np.int16)
    return shorts, bool(_kernels.round_to_shorts(np.ascontiguousarray(samples, np.float32), samples.size, shorts))
