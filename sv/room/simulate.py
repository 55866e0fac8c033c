"""Responses for a wanted reverberation time."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from sv import limits
from sv.errors import SvError, require_range
from sv.room.decay import measure_t60, predict_t60
from sv.room.geometry import SPEED_OF_SOUND, Scene
from sv.room.images import Images, render

HIGH_PASS_HZ = 50.0  # every image is positive, so without this a slow offset outlasts the sound
_TAIL = 1.1  # a full response lasts this many T60s after the direct path
_AIM = 0.01  # the relative error in T60 at which a search stops
_TOLERANCE = 0.05  # and that which is still accepted
_TRIES = 12  # in one search
_STARTS = (1, 0.7, 1.4, 0.5, 2, 0.35, 2.8, 0.25, 4)  # of the searches, as multiples of the predicted loss


def full_duration(scene: Scene, t60: float) -> float:
    """Return the length in seconds of a response that holds the whole decay of `t60` seconds."""
    return scene.distance / SPEED_OF_SOUND + _TAIL * t60 + 0.001


def _six(values: tuple[float, ...], name: str, high: float) -> np.ndarray:
    """Return a value for each wall, from one value or six."""
    if len(values) not in (1, 6):
        raise SvError(f"{name} takes one value or six, not {len(values)}")
    for value in values:
        require_range(name, value, 0, high)
    return np.resize(np.array(values, np.float64), 6)


@dataclass(frozen=True, eq=False)
class Fit:
    """A fit is six walls' pressure reflection coefficients, their full response, and its T60 in seconds.

    `error` is how far that T60 is from the one wanted, as a fraction of the latter.
    """

    reflection: np.ndarray
    response: np.ndarray
    t60: float
    error: float


def _search(images: Images, losses: np.ndarray, scale: float, t60: float, rate: float) -> Fit:
    """Return the best of a few fits whose walls lose `losses` times a scale, which starts at `scale`."""
    best = None
    too_low = 0.0
    too_high = math.inf
    for _ in range(_TRIES):
        reflection = np.exp(-scale * losses)
        response = images.render(reflection)
        ratio = measure_t60(response, rate) / t60
        if best is None or abs(ratio - 1) < best.error:
            best = Fit(reflection, response, t60=ratio * t60, error=abs(ratio - 1))
        if best.error < _AIM:
            break
        if ratio > 1:
            too_low = scale
        else:
            too_high = scale
        scale *= min(max(ratio, 0.8), 1.25)  # a T60 is roughly inverse to the loss
        if too_low and too_high < math.inf:
            margin = (too_high - too_low) / 5
            scale = min(max(scale, too_low + margin), too_high - margin)
    assert best is not None
    return best


def fit_walls(
    scene: Scene, t60: float, rate: float, *, walls: tuple[float, ...] | None = None, high_pass: float = HIGH_PASS_HZ
) -> Fit:
    """Return the walls for which the full response, at `rate` Hz, measures `t60` seconds.

    `walls` gives the six walls' relative loss per reflection, in dB. Without it they are equal, unless no equal walls
    give `t60`, as in a dry corridor; then each wall's loss is proportional to its distance from the opposite one.
    """
    require_range("--t60", t60, 0.001, limits.T60_SECONDS, "seconds (0 is anechoic)")
    given = _six(walls or (1.0,), "--walls", 1000)
    if not given.any():
        raise SvError("--walls must let at least one wall absorb")
    proportions = [given] if walls else [given, np.repeat(scene.size, 2)]
    images = Images(scene, rate, seconds=full_duration(scene, t60), high_pass=high_pass)
    nearest_t60 = math.inf
    # With few echoes the measured decay jumps about, so a search that fails starts again elsewhere.
    for losses, start in itertools.product(proportions, _STARTS):
        fit = _search(images, losses, start * predict_t60(scene.size, losses) / t60, t60, rate)
        if fit.error <= _TOLERANCE:
            return fit
        nearest_t60 = min(nearest_t60, fit.t60, key=lambda measured: abs(measured - t60))
    shortest_t60 = 0.161 / sum(2 / side for side in scene.size)  # Sabine's, for walls that absorb everything
    raise SvError(
        f"no absorption gives a T60 of {t60:g} s with this room and these positions (the nearest is "
        f"{nearest_t60:.3g} s); try {max(shortest_t60, 1.2 * t60):.2g} to {limits.T60_SECONDS:g} s, or 0 for anechoic"
    )


def simulate(
    scene: Scene,
    t60: float,
    rate: float,
    *,
    order: int | None = None,
    walls: tuple[float, ...] | None = None,
    high_pass: float = HIGH_PASS_HZ,
) -> np.ndarray:
    """Return the float32 response, at `rate` Hz, of a room whose full response measures `t60` seconds.

    A path has at most `order` reflections, as in the second paper's equations 2 to 4. A `t60` of 0 is anechoic.
    fit_walls describes `walls`, and `high_pass` is in Hz.
    """
    require_range("--order", order or 0, 0, limits.ORDER)
    if t60 == 0:
        return render(scene, np.zeros(6), rate, seconds=full_duration(scene, 0))
    fit = fit_walls(scene, t60, rate, walls=walls, high_pass=high_pass)
    if order is None:
        return fit.response
    return render(scene, fit.reflection, rate, seconds=full_duration(scene, t60), order=order, high_pass=high_pass)


def simulate_absorption(
    scene: Scene,
    absorption: tuple[float, ...],
    rate: float,
    *,
    order: int | None = None,
    high_pass: float = HIGH_PASS_HZ,
) -> np.ndarray:
    """Return the response, at `rate` Hz, for walls that absorb these fractions of the energy: one, or one each."""
    reflection = np.sqrt(1 - _six(absorption, "--absorption", 1))
    if order is not None:
        return render(scene, reflection, rate, order=order, high_pass=high_pass)
    t60 = predict_t60(scene.size, -np.log(np.maximum(reflection, 1e-3)))
    require_range("the T60 that this absorption gives", t60, 0, limits.T60_SECONDS, "seconds")
    return render(scene, reflection, rate, seconds=full_duration(scene, t60), high_pass=high_pass)
