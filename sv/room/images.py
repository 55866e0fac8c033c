"""Rendering a response from image sources, for given walls."""

import math
from functools import cache

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.native.loader import LANES, Kernels, aligned
from sv.room.geometry import MIC_PATTERNS, SPEED_OF_SOUND, Scene

_kernels = Kernels("sv.room.kernels")
_OVERSAMPLING = 16
_HALF_WIDTH = 32  # samples on each side of a fractional delay's sinc


@cache
def _sinc() -> np.ndarray:
    time = np.arange(-_HALF_WIDTH, _HALF_WIDTH, 1 / _OVERSAMPLING)
    return (np.sinc(time) * np.cos(np.pi * time / (2 * _HALF_WIDTH)) ** 2).astype(np.float32)


def _axis_images(scene: Scene, axis: int, count: int, reflection: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset from the microphone, and the walls' gain, of images -count to count along one axis."""
    number, side, source = np.arange(-count, count + 1), scene.size[axis], scene.source[axis]
    offsets = number * side + np.where(number % 2, side - source, source) - scene.mic[axis]
    gains = reflection[2 * axis] ** np.abs(number // 2) * reflection[2 * axis + 1] ** np.abs((number + 1) // 2)
    return offsets, np.where(gains > 1e-9, gains, 0)


def _pattern(scene: Scene) -> np.ndarray:
    shape, facing, turn = scene.radiation, math.radians(scene.azimuth or 0), math.radians(scene.radiation.mic_azimuth)
    source = (0, 0, 0) if scene.azimuth is None else (shape.pattern_p, shape.pattern_q, shape.pattern_eps)
    omni = MIC_PATTERNS[shape.mic_pattern]
    return np.array(
        [math.cos(facing), math.sin(facing), *source, (1 - omni) * math.cos(turn), (1 - omni) * math.sin(turn), omni]
    )


def render(
    scene: Scene,
    reflection: np.ndarray,
    rate: float,
    *,
    seconds: float = math.inf,
    order: int | None = None,
    high_pass: float = 0.0,
) -> np.ndarray:
    """The arrivals within `seconds` and `order`; sample 0 is the emission, and an arrival's gain is 1 at 1 m.

    `reflection` holds the pressure coefficients of the walls x=0, x=L, y=0, y=W, the floor and the ceiling.
    """
    require_range("the sample rate", rate, 1000, limits.SAMPLE_RATE, "Hz")
    reach, images = seconds * SPEED_OF_SOUND, math.inf
    if order is not None:
        require_range("--order", order, 0, limits.ORDER)
        reach = min(reach, order * max(scene.size) + math.hypot(*scene.size) + 0.01)
        images = 4 / 3 * (order + 1) ** 3
    require_range("the response's length", reach / SPEED_OF_SOUND, 0, limits.RESPONSE_SECONDS, "seconds")
    images = min(images, 4 / 3 * math.pi * reach**3 / math.prod(scene.size))
    if images > limits.IMAGES:
        raise SvError(f"this room and decay need {images:.2g} image sources; the limit is {limits.IMAGES:.0g}")
    counts = np.array([int(reach / side) + 1 for side in scene.size], np.int32)
    order = int(counts.sum()) if order is None else order
    counts = np.minimum(counts, order)
    pitch = 2 * int(counts.max()) + 1 + LANES
    offsets, gains = np.ones((2, 3, pitch), np.float32)
    for axis, count in enumerate(counts):
        offsets[axis, : 2 * count + 1], gains[axis, : 2 * count + 1] = _axis_images(scene, axis, count, reflection)

    length = int(reach / SPEED_OF_SOUND * rate) + _HALF_WIDTH
    grid = aligned((length + 2 * _HALF_WIDTH) * _OVERSAMPLING)
    grid[:] = 0
    _kernels.add_images(
        *(offsets, gains, pitch, counts, order, reach, scene.size[2], _pattern(scene)),
        *(rate * _OVERSAMPLING / SPEED_OF_SOUND, aligned(2 * pitch), grid[_HALF_WIDTH * _OVERSAMPLING :]),
    )
    response = np.empty(length, np.float32)
    _kernels.decimate(grid, _sinc(), len(_sinc()), _OVERSAMPLING, length, response)
    if high_pass:
        require_range("--high-pass", high_pass, 0, rate / 4, "Hz")
        # The direct path is left out of the filter, whose ringing would otherwise pass for reverberation.
        direct = render(scene, reflection, rate, seconds=seconds, order=0)
        response[: len(direct)] -= direct
        _kernels.high_pass(response, length, math.tan(math.pi * high_pass / rate))
        response[: len(direct)] += direct
    return response
