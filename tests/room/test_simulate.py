import numpy as np
import pytest
from pyroomacoustics.experimental import measure_rt60

from sv.errors import SvError
from sv.room.decay import measure_t60
from sv.room.geometry import Scene, displace
from sv.room.reverberate import Reverberator, find_direct_path
from sv.room.simulate import fit_walls, simulate

SCENE = Scene((6, 4, 4), (3.5, 2, 1.7), (0.1, 2.1, 1.6), 180)


@pytest.mark.parametrize("size", [(3, 2.5, 2.4), (6, 4, 4), (15, 11, 5), (20, 2.5, 3)])
@pytest.mark.parametrize("t60", [0.2, 0.4, 0.6, 0.8, 1.0])
def test_the_response_decays_as_asked(rng, size, t60):
    for azimuth in (None, 100.0):
        scene = Scene(size, *(tuple(point) for point in rng.uniform(0.15, 0.85, (2, 3)) * size), azimuth)
        response = simulate(scene, t60, 16000).astype(float)
        decay = 10 * np.log10(np.cumsum(response[::-1] ** 2)[::-1] / (response**2).sum() + 1e-30)
        fitted = np.flatnonzero((decay <= -5) & (decay >= -35))
        assert -60 / np.polyfit(fitted / 16000, decay[fitted], 1)[0] == pytest.approx(t60, rel=0.05)


def test_measuring_agrees_with_a_known_decay_and_with_pyroomacoustics(rng):
    assert measure_t60(rng.normal(size=16000) * 10 ** (-3 * np.arange(16000) / 8000), 16000) == pytest.approx(
        0.5, rel=0.03
    )
    assert measure_rt60(simulate(SCENE, 0.6, 16000), 16000, decay_db=30) == pytest.approx(0.6, rel=0.05)


def test_walls_keep_their_relative_loss():
    fit = fit_walls(SCENE, 0.5, 16000, walls=(1, 1, 1, 1, 4, 0))
    reflection = fit.reflection
    response = fit.response
    assert reflection[4] == pytest.approx(reflection[0] ** 4) and reflection[5] == 1
    assert measure_t60(response, 16000) == pytest.approx(0.5, rel=0.05)


def test_higher_orders_approach_the_full_response():
    full = simulate(SCENE, 0.3, 16000)
    errors = [
        np.sum((np.pad(cut := simulate(SCENE, 0.3, 16000, order=order), (0, len(full) - len(cut))) - full) ** 2)
        for order in (2, 8, 18, 200)
    ]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 1e-10 < errors[0]


def test_reverberation_keeps_length_timing_and_level(speech):
    wet = Reverberator(simulate(SCENE, 0.2, 16000), SCENE.direct_delay(16000))(speech)
    assert len(wet) == len(speech) and np.mean(wet**2.0) == pytest.approx(np.mean(speech**2.0), rel=1e-4)
    dry = Reverberator(simulate(SCENE, 0, 16000), SCENE.direct_delay(16000))(speech)
    assert np.argmax([np.dot(np.roll(dry, lag), speech) for lag in range(-5, 6)]) == 5


def test_the_direct_path_need_not_be_the_largest_peak():
    response = np.zeros(1000)
    response[[100, 300]] = 0.4, 1
    assert find_direct_path(response, 16000) == 100


def test_displacement_has_the_stated_size():
    moved = displace(SCENE, 0.5, 1)
    assert np.linalg.norm(np.subtract([moved.source, moved.mic], [SCENE.source, SCENE.mic]), axis=1) == pytest.approx(
        0.5
    )


@pytest.mark.parametrize(
    "scene, t60, message",
    [(SCENE, 600, "seconds"), (SCENE, -1, "t60"), (Scene((0.5,) * 3, (0.1,) * 3, (0.4,) * 3), 9, "image sources")],
)
def test_impossible_rooms_are_refused(scene, t60, message):
    with pytest.raises(SvError, match=message):
        simulate(scene, t60, 16000)
