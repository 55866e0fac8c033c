"""Choosing a recording's channel and sample rate."""

from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.objects import Value, expect, load
from sv.options import check_options, option


@dataclass(frozen=True)
class AudioInput:
    channel: int = option(-1, "Channel to use, from 0; -1 expects mono.", within=(-1, limits.CHANNELS))
    allow_downsample: bool = option(False, "Resample audio that is above --sample-frequency.")
    allow_upsample: bool = option(False, "Resample audio that is below --sample-frequency.")

    def __post_init__(self) -> None:
        check_options(self)

    def mono(self, value: Value) -> Audio:
        return expect(value, Audio).mono(self.channel)

    def samples(self, value: Value, rate: float) -> np.ndarray:
        audio = self.mono(value)
        direction, allowed = ("down", self.allow_downsample) if audio.rate > rate else ("up", self.allow_upsample)
        if audio.rate != rate and not allowed:
            remedy = f"change the front end's --sample-frequency, or give it --allow-{direction}sample"
            raise SvError(f"the sample rate is {audio.rate} Hz, but {rate:g} Hz is needed; {remedy}")
        return audio.resampled(round(rate)).samples


class SideRecording:
    """A noise or a response, brought to the speech's rate on request. What was done to it is added to `notes`."""

    def __init__(self, path: str, channel: int, option: str, resample: bool, notes: list[str]) -> None:
        self._path = path
        self._resample = resample
        self._notes = notes
        audio = load(path, Audio)
        with blame(path):
            self._audio = audio.mono(channel, option)
        if audio.channels > 1:
            notes.append(f"took channel {channel} of {path}")

    def at(self, rate: int) -> np.ndarray:
        if rate != self._audio.rate:
            if not self._resample:
                raise SvError(
                    f"the speech is at {rate} Hz, but {self._path} is at {self._audio.rate} Hz; give --resample"
                )
            self._notes.append(f"resampled {self._path} from {self._audio.rate} to {rate} Hz")
        return self._audio.resampled(rate).samples
