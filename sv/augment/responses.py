"""Reverberating the utterances of a table, with measured responses or a simulated one."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from sv.errors import blame
from sv.io.audio import FULL_SCALE, Audio
from sv.io.side_recordings import SideRecordings
from sv.native.random import derive_seed
from sv.room.geometry import Scene
from sv.room.reverberate import Reverberator, find_direct_path
from sv.room.simulate import HIGH_PASS_HZ, simulate, simulate_absorption

_HELD_RESPONSES = 64


class Response(NamedTuple):
    """A response has float32 `taps`, which are gains, and its direct path arrives at sample `direct`."""

    taps: np.ndarray
    direct: int


class Responses(Protocol):
    """This is a set of named responses, of which each utterance gets one."""

    def choose(self, key: str) -> str:
        """Return the name of an utterance's response."""

    def make(self, name: str, rate: int) -> Response:
        """Return a response at `rate` Hz."""


@dataclass(frozen=True)
class MeasuredResponses:
    """These Responses are one recording, or all those in a folder."""

    recordings: SideRecordings
    seed: int = 0

    def choose(self, key: str) -> str:
        """Return the path of the recording that this key draws."""
        return self.recordings.draw(derive_seed(self.seed, "response", key))

    def make(self, name: str, rate: int) -> Response:
        """Read a recording at `rate` Hz, and find its direct path."""
        taps = self.recordings.samples(name, rate) / np.float32(FULL_SCALE)
        with blame(name):
            return Response(taps, find_direct_path(taps, rate))


@dataclass(frozen=True)
class SimulatedResponse:
    """These Responses are just one, by the image method. sv.room.simulate describes the fields.

    The walls have the given `absorption` or, without it, are fitted to `t60`.
    """

    scene: Scene
    t60: float = 0.0
    walls: tuple[float, ...] | None = None
    absorption: tuple[float, ...] | None = None
    order: int | None = None
    high_pass: float = HIGH_PASS_HZ

    def choose(self, key: str) -> str:
        """Return the same name for every key."""
        return "simulated"

    def make(self, name: str, rate: int) -> Response:
        """Simulate the response at `rate` Hz."""
        if self.absorption:
            taps = simulate_absorption(self.scene, self.absorption, rate, order=self.order, high_pass=self.high_pass)
        else:
            taps = simulate(self.scene, self.t60, rate, order=self.order, walls=self.walls, high_pass=self.high_pass)
        return Response(taps, self.scene.direct_delay(rate))


class Contaminator:
    """A contaminator gives each utterance its response, at its own rate. The options are those of a Reverberator."""

    def __init__(
        self, responses: Responses, *, align: bool = True, keep_length: bool = True, keep_level: bool = True
    ) -> None:
        def make_reverberator(name: str, rate: int) -> Reverberator:
            taps, direct = self._response(name, rate)
            return Reverberator(taps, direct, align=align, keep_length=keep_length, keep_level=keep_level)

        self._choose = responses.choose
        self._response = lru_cache(_HELD_RESPONSES)(responses.make)
        self._reverberator = lru_cache(_HELD_RESPONSES)(make_reverberator)

    def response(self, key: str, rate: int) -> Response:
        """Return the response that an utterance at `rate` Hz gets."""
        return self._response(self._choose(key), rate)

    def __call__(self, key: str, audio: Audio) -> Audio:
        """Return mono audio as it is heard in its room, in float32."""
        reverberate = self._reverberator(self._choose(key), audio.rate)
        return Audio(reverberate(audio.samples), audio.rate)
