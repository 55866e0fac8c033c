"""A shoebox room with one source and one microphone. Metres; azimuths in degrees from +x toward +y."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.native.random import gaussian
from sv.options import check_options, option

SPEED_OF_SOUND = 343.0
MIC_PATTERNS = {"omni": 1.0, "subcardioid": 0.75, "cardioid": 0.5, "hypercardioid": 0.25, "figure-eight": 0.0}
_CLOSEST = 0.01

Point = tuple[float, ...]


@dataclass(frozen=True)
class Radiation:
    """The source's gain is (((1 + cos az) / 2)**p * ((1 + cos el) / 2)**q + eps) / (1 + eps)."""

    pattern_p: float = option(3.0, "Source pattern: exponent in azimuth.", within=(0, 100))
    pattern_q: float = option(1.0, "Source pattern: exponent in elevation.", within=(0, 100))
    pattern_eps: float = option(0.01, "Source pattern: gain that is left behind the source.", within=(0, 100))
    mic_pattern: str = option("omni", "Microphone pattern.", choices=tuple(MIC_PATTERNS))
    mic_azimuth: float = option(0.0, "Where the microphone faces, degrees.", within=(-360, 360))

    def __post_init__(self) -> None:
        check_options(self)


@dataclass(frozen=True)
class Scene:
    """Without an azimuth the source is omnidirectional."""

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
                raise SvError(f"the {name} at {_show(point)} is outside the room of {_show(self.size)} m")
        if self.distance < _CLOSEST:
            raise SvError(f"the source and the microphone are less than {_CLOSEST} m apart")

    @property
    def distance(self) -> float:
        return math.dist(self.source, self.mic)

    def direct_delay(self, rate: float) -> int:
        """The sample nearest to the direct path's arrival."""
        return round(self.distance / SPEED_OF_SOUND * rate)


def check_size(size: Point) -> None:
    if len(size) != 3:
        raise SvError(f"a room has three sides, not {_show(size)}")
    for side in size:
        require_range("a side of the room", side, 0.1, limits.ROOM_METRES, "metres")


def _show(point: Point) -> str:
    return ",".join(f"{value:g}" for value in point)


def displace(scene: Scene, metres: float, seed: int) -> Scene:
    """The scene with the source and the microphone each moved that far, in a random direction that stays inside."""
    directions = gaussian(seed, 2 * 1000 * 3).reshape(2, -1, 3).astype(np.float64)
    moved = np.array([scene.source, scene.mic])[:, None] + metres * directions / np.linalg.norm(
        directions, axis=2, keepdims=True
    )
    inside = ((moved > 0) & (moved < scene.size)).all(axis=2)
    if not inside.any(axis=1).all():
        raise SvError(f"a move of {metres:g} m leaves the room")
    source, mic = (tuple(points[fits.argmax()].tolist()) for points, fits in zip(moved, inside))
    return replace(scene, source=source, mic=mic)
