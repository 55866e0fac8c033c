"""Convolving speech with a response."""

import numpy as np

from sv import limits
from sv.errors import SvError, require_count, require_range
from sv.native.convolve import Convolver
from sv.native.level import check_mono, mean_square

_ONSET = 0.2  # of the largest peak, which is often a reflection


def find_direct_path(response: np.ndarray, rate: float) -> int:
    """Return the sample at which a measured response's first strong arrival peaks."""
    require_range("the response's length", len(response) / rate, 0, limits.RESPONSE_SECONDS, "seconds")
    size = np.abs(response.astype(np.float32))
    if not size.any():
        raise SvError("the response is silent")
    onset = int(np.argmax(size >= _ONSET * size.max()))
    return onset + int(np.argmax(size[onset : onset + max(3, round(rate * 0.0003))]))


class Reverberator:
    """A reverberator convolves speech with a response whose direct path arrives at sample `direct`.

    By default the output keeps the input's length and power, and its timing along the direct path.
    """

    def __init__(
        self,
        response: np.ndarray,
        direct: int,
        *,
        align: bool = True,
        keep_length: bool = True,
        keep_level: bool = True,
    ) -> None:
        self._convolve = Convolver(response)
        self._keep_level = keep_level
        require_count("the direct path's sample", direct, 0, len(response) - 1)
        self._start = direct if align else 0
        self._extra = 0 if keep_length else len(response) - 1 - self._start

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return mono samples as they are heard in the room, in float32."""
        check_mono(samples)
        count = len(samples) + self._extra
        if not self._keep_level:
            return self._convolve(samples, self._start, count)
        # A DC offset is the recorder's and makes no sound, so it neither enters the room nor counts toward the level.
        dry = samples.astype(np.float32)
        offset = dry.mean()
        dry -= offset
        wet = self._convolve(dry, self._start, count)
        if (power := mean_square(wet[: len(samples)])) > 0:
            wet *= np.float32(np.sqrt(mean_square(dry) / power))
        wet += offset
        return wet
