"""A shoebox room with one source and one microphone. Metres; azimuths in degrees from +x toward +y."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.native.random import gaussian
from sv.options import check_options, join_numbers, option

SPEED_OF_SOUND = 343.0  # m/s
# Each pattern is this share of an omnidirectional one, and the rest of a figure of eight.
MIC_PATTERNS = {"omni": 1.0, "subcardioid": 0.75, "cardioid": 0.5, "hypercardioid": 0.25, "figure-eight": 0.0}
_CLOSEST = 0.01  # metres
_MOVES_TRIED = 1000

Point = tuple[float, ...]


@dataclass(frozen=True)
class Radiation:
    """These options shape the source's and the microphone's patterns.

    The source's gain is (((1 + cos az) / 2)**p * ((1 + cos el) / 2)**q + eps) / (1 + eps), at an azimuth az and an
    elevation el from where it faces.
    """

    pattern_p: float = option(3.0, "Source pattern: exponent in azimuth.", within=(0, 100))
    pattern_q: float = option(1.0, "Source pattern: exponent in elevation.", within=(0, 100))
    pattern_eps: float = option(0.01, "Source pattern: gain that is left behind the source.", within=(0, 100))
    mic_pattern: str = option("omni", "Microphone pattern.", choices=tuple(MIC_PATTERNS))
    mic_azimuth: float = option(0.0, "Where the microphone faces, degrees.", within=(-360, 360))

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class Scene:
    """A scene is a room's three sides, and the places of the source and the microphone in it, in metres.

    The source faces `azimuth`, in degrees. Without one, it is omnidirectional.
    """

    size: Point
    source: Point
    mic: Point
    azimuth: float | None = None
    radiation: Radiation = field(default_factory=Radiation)

    def __post_init__(self) -> None:
        check_size(self.size)
        require_range("the azimuth", self.azimuth or 0, -360, 360, "degrees")
        for name, point in (("source", self.source), ("microphone", self.mic)):
            if len(point) != 3 or not all(0 <= place <= side for place, side in zip(point, self.size)):
                raise SvError(f"the {name} at {join_numbers(point)} is outside the room of {join_numbers(self.size)} m")
        if self.distance < _CLOSEST:
            raise SvError(f"the source and the microphone are less than {_CLOSEST} m apart")

    @property
    def distance(self) -> float:
        """Return the length of the direct path in metres."""
        return math.dist(self.source, self.mic)

    def direct_delay(self, rate: float) -> int:
        """Return the sample nearest to the direct path's arrival, at `rate` Hz."""
        return round(self.distance / SPEED_OF_SOUND * rate)


def check_size(size: Point) -> None:
    """Refuse anything but three sides of a room, in metres."""
    if len(size) != 3:
        raise SvError(f"a room has three sides, not {join_numbers(size)}")
    for side in size:
        require_range("a side of the room", side, 0.1, limits.ROOM_METRES, "metres")


def displace(scene: Scene, metres: float, seed: int) -> Scene:
    """Return the scene with the source and the microphone each moved that far, in a random direction."""
    directions = gaussian(seed, 2 * _MOVES_TRIED * 3).reshape(2, _MOVES_TRIED, 3).astype(np.float64)
    steps = metres * directions / np.linalg.norm(directions, axis=2, keepdims=True)

    def first_inside(points: np.ndarray) -> Point:
        inside = points[((points > 0) & (points < scene.size)).all(axis=1)]
        if not len(inside):
            raise SvError(f"a move of {metres:g} m leaves the room")
        return tuple(inside[0].tolist())

    return replace(scene, source=first_inside(scene.source + steps[0]), mic=first_inside(scene.mic + steps[1]))
