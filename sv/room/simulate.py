"""Responses for a wanted reverberation time."""

import itertools
import math

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.room.decay import measure_t60, predict_t60
from sv.room.geometry import SPEED_OF_SOUND, Scene
from sv.room.images import Images, render

HIGH_PASS_HZ = 50.0  # every image is positive, so without this a slow offset outlasts the sound
_TAIL = 1.1  # a full response lasts this many T60s after the direct path
_AIM = 0.01
_TOLERANCE = 0.05
_TRIES = 12
_STARTS = (1, 0.7, 1.4, 0.5, 2, 0.35, 2.8, 0.25, 4)


def full_duration(scene: Scene, t60: float) -> float:
    return scene.distance / SPEED_OF_SOUND + _TAIL * t60 + 0.001


def _six(values: tuple[float, ...], name: str, high: float) -> np.ndarray:
    if len(values) not in (1, 6):
        raise SvError(f"{name} takes one value or six, not {len(values)}")
    for value in values:
        require_range(name, value, 0, high)
    return np.resize(np.array(values, np.float64), 6)


def fit_walls(
    scene: Scene, t60: float, rate: float, *, walls: tuple[float, ...] | None = None, high_pass: float = HIGH_PASS_HZ
) -> tuple[np.ndarray, np.ndarray]:
    """The reflection coefficients for which the full response measures `t60`, and that response.

    `walls` gives the six walls' relative loss per reflection, in dB. Without it they are equal, unless no equal walls
    give `t60`, as in a dry corridor; then each wall's loss is proportional to its distance from the opposite one.
    """
    require_range("--t60", t60, 0.001, limits.T60_SECONDS, "seconds (0 is anechoic)")
    weights = _six(walls or (1.0,), "--walls", 1000)
    if not weights.any():
        raise SvError("--walls must let at least one wall absorb")
    best = (math.inf, 0.0, weights, weights)
    shapes = [weights] if walls else [weights, np.repeat(scene.size, 2)]
    images = Images(scene, rate, seconds=full_duration(scene, t60), high_pass=high_pass)
    # With few echoes the measured decay jumps about, so a search that fails starts again elsewhere.
    for weights, start in itertools.product(shapes, _STARTS):
        scale = start * predict_t60(scene.size, weights) / t60
        too_low = 0.0
        too_high = math.inf
        for _ in range(_TRIES):
            reflection = np.exp(-scale * weights)
            response = images.render(reflection)
            ratio = measure_t60(response, rate) / t60
            if abs(ratio - 1) < best[0]:
                best = (abs(ratio - 1), ratio * t60, reflection, response)
            if best[0] < _AIM:
                break
            too_low, too_high = (scale, too_high) if ratio > 1 else (too_low, scale)
            scale *= min(max(ratio, 0.8), 1.25)
            if too_low and too_high < math.inf:
                margin = (too_high - too_low) / 5
                scale = min(max(scale, too_low + margin), too_high - margin)
        if best[0] <= _TOLERANCE:
            break
    if best[0] > _TOLERANCE:
        sabine = 0.161 / sum(2 / side for side in scene.size)
        raise SvError(
            f"no absorption gives a T60 of {t60:g} s with this room and these positions (the nearest is "
            f"{best[1]:.3g} s); try {max(sabine, 1.2 * t60):.2g} to {limits.T60_SECONDS:g} s, or 0 for anechoic"
        )
    return best[2], best[3]


def simulate(
    scene: Scene,
    t60: float,
    rate: float,
    *,
    order: int | None = None,
    walls: tuple[float, ...] | None = None,
    high_pass: float = HIGH_PASS_HZ,
) -> np.ndarray:
    """The response of a room whose full response measures `t60`, with at most `order` reflections a path."""
    require_range("--order", order or 0, 0, limits.ORDER)
    if t60 == 0:
        return render(scene, np.zeros(6), rate, seconds=full_duration(scene, 0))
    reflection, full = fit_walls(scene, t60, rate, walls=walls, high_pass=high_pass)
    if order is None:
        return full
    return render(scene, reflection, rate, seconds=full_duration(scene, t60), order=order, high_pass=high_pass)


def simulate_absorption(
    scene: Scene,
    absorption: tuple[float, ...],
    rate: float,
    *,
    order: int | None = None,
    high_pass: float = HIGH_PASS_HZ,
) -> np.ndarray:
    """The response for walls that absorb the given fractions of the energy."""
    reflection = np.sqrt(1 - _six(absorption, "--absorption", 1))
    if order is not None:
        return render(scene, reflection, rate, order=order, high_pass=high_pass)
    t60 = predict_t60(scene.size, -np.log(np.maximum(reflection, 1e-3)))
    require_range("the T60 that this absorption gives", t60, 0, limits.T60_SECONDS, "seconds")
    return render(scene, reflection, rate, seconds=full_duration(scene, t60), high_pass=high_pass)
