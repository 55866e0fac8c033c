"""The options that describe a simulated room."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click

from sv.augment.responses import SimulatedResponse
from sv.cli.parsing import Numbers, Range, options_of, refuse_options
from sv.errors import SvError
from sv.native.random import derive_seed
from sv.room.geometry import Point, Radiation, Scene, displace
from sv.room.simulate import HIGH_PASS_HZ


@dataclass(frozen=True)
class RoomChoice:
    """This is what the user said of a simulated room. An option with no default is None unless it was given."""

    room: Point | None
    source: Point | None
    mic: Point | None
    t60: float | None
    absorption: tuple[float, ...] | None
    walls: tuple[float, ...] | None
    order: int | None
    azimuth: float | None
    position_error: float | None
    radiation: Radiation
    high_pass: float

    def refuse(self, reason: str) -> None:
        """Refuse any of these options that was given."""
        refuse_options([*vars(self), *vars(self.radiation)], reason)

    def response(self, seed: int) -> SimulatedResponse:
        """Return the room's response, unless the options are too few or contradict one another."""
        if self.azimuth is None:
            refuse_options(["pattern_p", "pattern_q", "pattern_eps"], "without --azimuth")
        has_one_kind_of_wall = (self.t60 is None) != (self.absorption is None)
        if not (self.room and self.source and self.mic and has_one_kind_of_wall):
            raise SvError("give --rir, or --room, --source and --mic with one of --t60 and --absorption")
        if self.walls and self.absorption:
            raise SvError("--walls goes with --t60; --absorption takes six values itself")
        scene = Scene(self.room, self.source, self.mic, self.azimuth, self.radiation)
        if self.position_error:
            scene = displace(scene, self.position_error, derive_seed(seed, "contaminate-rir"))
        return SimulatedResponse(
            scene,
            t60=self.t60 or 0.0,
            walls=self.walls,
            absorption=self.absorption,
            order=self.order,
            high_pass=self.high_pass,
        )


def room_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of a simulated room. The command gets `simulated`, a RoomChoice."""

    @click.option("--room", type=Numbers(3), metavar="X,Y,Z", help="The room's sides, metres.")
    @click.option("--source", type=Numbers(3), metavar="X,Y,Z", help="The talker's position, metres.")
    @click.option("--mic", type=Numbers(3), metavar="X,Y,Z", help="The microphone's position, metres.")
    @click.option(
        "--t60", type=float, help="The reverberation time that the full response measures, seconds; 0 is anechoic."
    )
    @click.option(
        "--walls",
        type=Numbers(6),
        help="With --t60: relative loss in dB of the walls x=0, x=X, y=0, y=Y, floor, ceiling.",
    )
    @click.option(
        "--absorption", type=Numbers(1, 6), help="Instead of --t60: the energy that all walls absorb, or each, 0 to 1."
    )
    @click.option("--order", type=int, help="Most reflections in a path; the response is full without it.")
    @click.option(
        "--azimuth", type=float, help="Where the talker faces, degrees from +x toward +y; omnidirectional without it."
    )
    @options_of(Radiation, "radiation")
    @click.option(
        "--position-error",
        type=Range(0),
        help="Move the source and the microphone this far, each in a seeded direction, metres.",
    )
    @click.option(
        "--high-pass", type=Range(0), default=HIGH_PASS_HZ, help="Cut-off for the reflections, Hz; 0 for none."
    )
    @functools.wraps(function)
    def gather(*arguments: Any, **values: Any) -> Any:
        choice = RoomChoice(**{field.name: values.pop(field.name) for field in fields(RoomChoice)})
        return function(*arguments, simulated=choice, **values)

    return gather
