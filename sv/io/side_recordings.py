"""The noises and responses that speech is heard with: one recording, or all those below a folder."""

import os
from functools import lru_cache

import numpy as np

from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.folders import find_recordings, location
from sv.io.objects import load

HELD_RECORDINGS = 8  # of a folder, at once; MUSAN's hundred hours would not fit in memory


def list_side_recordings(name: str) -> list[str]:
    """Return the one file, or a folder's recordings at any depth. Notes and licences beside them are no recordings."""
    if not os.path.isdir(name):
        return [name]
    paths = [location(name, path) for path in find_recordings(name)]
    if not paths:
        raise SvError(f"{name}: holds no audio files")
    return paths


class SideRecordings:
    """These recordings are brought to the speech's rate on request. What is done to them is added to `notes`.

    `option` is what the user gives to choose the `channel`.
    """

    def __init__(self, name: str, channel: int, option: str, resample: bool, notes: list[str]) -> None:
        self.paths = list_side_recordings(name)
        self._channel = channel
        self._option = option
        self._resample = resample
        self._notes = notes
        self._mono = lru_cache(1)(self._load)
        if len(self.paths) > 1:
            notes.append(f"drew from the {len(self.paths)} recordings in {name}")
            self._notes = []  # a line for each would bury the summary
        self._mono(self.paths[0])

    def _load(self, path: str) -> Audio:
        audio = load(path, Audio)
        with blame(path):
            mono = audio.mono(self._channel, self._option)
        if audio.channels > 1:
            self._notes.append(f"took channel {self._channel} of {path}")
        return mono

    def draw(self, seed: int) -> str:
        """Return the path of one recording. Each is as likely as any other, whatever its length."""
        return self.paths[seed % len(self.paths)]

    def samples(self, path: str, rate: int) -> np.ndarray:
        """Return one of the recordings as mono samples at `rate`, on the 16-bit scale."""
        audio = self._mono(path)
        if rate != audio.rate:
            if not self._resample:
                raise SvError(f"the speech is at {rate} Hz, but {path} is at {audio.rate} Hz; give --resample")
            self._notes.append(f"resampled {path} from {audio.rate} to {rate} Hz")
        return audio.resampled(rate).samples
