"""Choosing a recording's channel and sample rate."""

from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.errors import SvError
from sv.io.audio import Audio
from sv.io.objects import Value, expect
from sv.options import check_options, option


@dataclass(frozen=True)
class AudioInput:
    """These options say how a front end takes its audio. By default it wants mono at its own rate, as Kaldi does."""

    channel: int = option(-1, "Channel to use, from 0; -1 expects mono.", within=(-1, limits.CHANNELS))
    allow_downsample: bool = option(False, "Resample audio that is above --sample-frequency.")
    allow_upsample: bool = option(False, "Resample audio that is below --sample-frequency.")

    def __post_init__(self) -> None:
        check_options(self)

    def mono(self, value: Value) -> Audio:
        """Return the chosen channel of a value, which must be audio."""
        return expect(value, Audio).mono(self.channel)

    def samples(self, value: Value, rate: float) -> np.ndarray:
        """Return the chosen channel's samples at `rate` Hz, and refuse another rate unless resampling is allowed."""
        audio = self.mono(value)
        allowed = self.allow_downsample if audio.rate > rate else self.allow_upsample
        if audio.rate != rate and not allowed:
            direction = "down" if audio.rate > rate else "up"
            remedy = f"change the front end's --sample-frequency, or give it --allow-{direction}sample"
            raise SvError(f"the sample rate is {audio.rate} Hz, but {rate:g} Hz is needed; {remedy}")
        return audio.resampled(round(rate)).samples
