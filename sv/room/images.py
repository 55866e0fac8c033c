"""Rendering a response from image sources, for given walls."""

import math
from functools import cache

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.native.loader import LANES, Kernels, aligned, round_up
from sv.room.geometry import MIC_PATTERNS, SPEED_OF_SOUND, Scene

_kernels = Kernels("sv.room.kernels")
_OVERSAMPLING = LANES  # the kernel takes the cells of one sample as one vector
_HALF_WIDTH = 32  # samples on each side of a fractional delay's sinc


@cache
def _sinc() -> np.ndarray:
    time = np.arange(-_HALF_WIDTH, _HALF_WIDTH, 1 / _OVERSAMPLING)
    taps = aligned(len(time))
    taps[:] = np.sinc(time) * np.cos(np.pi * time / (2 * _HALF_WIDTH)) ** 2
    return taps


def _offsets(scene: Scene, numbers: np.ndarray) -> np.ndarray:
    """Return how far from the microphone, along each axis, the (3, count) images of these numbers lie, in metres."""
    side, source, mic = np.array([scene.size, scene.source, scene.mic])[:, :, None]
    return numbers * side + np.where(numbers % 2, side - source, source) - mic


def _pattern(scene: Scene) -> np.ndarray:
    """Return the directivities, in the order in which the kernel add_images reads them."""
    shape = scene.radiation
    facing = math.radians(scene.azimuth or 0)
    turn = math.radians(scene.radiation.mic_azimuth)
    source = (0, 0, 0) if scene.azimuth is None else (shape.pattern_p, shape.pattern_q, shape.pattern_eps)
    omni = MIC_PATTERNS[shape.mic_pattern]
    return np.array(
        [math.cos(facing), math.sin(facing), *source, (1 - omni) * math.cos(turn), (1 - omni) * math.sin(turn), omni]
    )


def _reach(scene: Scene, seconds: float, order: int | None) -> float:
    """Return the longest path in metres, unless it is past the limits."""
    reach = seconds * SPEED_OF_SOUND
    images = math.inf
    if order is not None:
        require_range("--order", order, 0, limits.ORDER)
        reach = min(reach, order * max(scene.size) + math.hypot(*scene.size) + 0.01)
        images = 4 / 3 * (order + 1) ** 3
    require_range("the response's length", reach / SPEED_OF_SOUND, 0, limits.RESPONSE_SECONDS, "seconds")
    images = min(images, 4 / 3 * math.pi * reach**3 / math.prod(scene.size))
    if images > limits.IMAGES:
        raise SvError(f"this room and decay need {images:.2g} image sources; the limit is {limits.IMAGES:.0g}")
    return reach


class Images:
    """These are the image sources within `seconds` and `order`, which can then be rendered for any walls.

    `rate` is in Hz. So is `high_pass`, the cutoff of a filter on the reflections, where 0 means none.
    """

    def __init__(
        self, scene: Scene, rate: float, *, seconds: float = math.inf, order: int | None = None, high_pass: float = 0.0
    ) -> None:
        require_range("the sample rate", rate, 1000, limits.SAMPLE_RATE, "Hz")
        reach = _reach(scene, seconds, order)
        require_range("--high-pass", high_pass, 0, rate / 4, "Hz")
        counts = np.array([int(reach / side) + 1 for side in scene.size], np.int32)
        order = int(counts.sum()) if order is None else order
        counts = np.minimum(counts, order)
        # Each axis has a row of images from -count on. The kernel ignores those past +count.
        numbers = np.arange(2 * int(counts.max()) + 1 + LANES) - counts[:, None]
        self._bounces = np.abs([numbers // 2, (numbers + 1) // 2])  # off each axis's first wall, and off its second
        self._add_images = _kernels.with_settings(
            "add_images",
            offsets=_offsets(scene, numbers).astype(np.float32),
            pitch=numbers.shape[1],
            counts=counts,
            order=order,
            reach=reach,
            height=scene.size[2],
            pattern=_pattern(scene),
            cells_per_metre=rate * _OVERSAMPLING / SPEED_OF_SOUND,
        )
        self._length = int(reach / SPEED_OF_SOUND * rate) + _HALF_WIDTH
        self._cutoff_tangent = math.tan(math.pi * high_pass / rate)
        self._direct = Images(scene, rate, seconds=seconds, order=0).render(np.ones(6)) if high_pass else None

    def render(self, reflection: np.ndarray) -> np.ndarray:
        """Return the response. Sample 0 is the emission, and an arrival's gain is 1 at 1 m.

        `reflection` holds the pressure coefficients of the walls x=0, x=L, y=0, y=W, the floor and the ceiling.
        """
        gains = reflection[::2, None] ** self._bounces[0] * reflection[1::2, None] ** self._bounces[1]
        gains[gains <= 1e-9] = 0
        padded_length = round_up(self._length)
        grid = aligned((padded_length + 2 * _HALF_WIDTH) * _OVERSAMPLING)
        grid[:] = 0
        from_emission = grid[_HALF_WIDTH * _OVERSAMPLING :]
        self._add_images(gains=gains.astype(np.float32), work=aligned(2 * gains.shape[1]), grid=from_emission)
        response = np.empty(padded_length, np.float32)
        _kernels.decimate(grid=grid, taps=_sinc(), width=2 * _HALF_WIDTH, count=padded_length, out=response)
        if self._direct is not None:
            # The direct path is left out of the filter, whose ringing would otherwise pass for reverberation.
            response[: len(self._direct)] -= self._direct
            _kernels.high_pass(response, self._length, self._cutoff_tangent)
            response[: len(self._direct)] += self._direct
        return response[: self._length]


def render(
    scene: Scene,
    reflection: np.ndarray,
    rate: float,
    *,
    seconds: float = math.inf,
    order: int | None = None,
    high_pass: float = 0.0,
) -> np.ndarray:
    """Return the response for one set of walls. Images describes the arguments."""
    return Images(scene, rate, seconds=seconds, order=order, high_pass=high_pass).render(reflection)
