import numpy as np
import pyroomacoustics as pra
import pytest
from pyroomacoustics.directivities import CardioidFamily, DirectionVector
from scipy import signal

from sv.room.geometry import MIC_PATTERNS, Radiation, Scene
from sv.room.images import render
from tests import literal

SIZE = (5.1, 3.7, 2.9)
SOURCE = (1.3, 2.2, 1.6)
MIC = (3.9, 0.8, 1.1)
WALLS = np.array([0.9, 0.8, 0.7, 0.95, 0.5, 0.85])


@pytest.mark.parametrize(
    "azimuth, radiation",
    [(None, Radiation()), (-70, Radiation()), (130, Radiation(1.5, 2.5, 0.2)), (9, Radiation(2, 0, 0))],
)
@pytest.mark.parametrize("order", [0, 1, 5])
def test_rendering_matches_repeated_mirroring(azimuth, radiation, order):
    scene = Scene(SIZE, SOURCE, MIC, azimuth, radiation)
    ours = render(scene, WALLS, 16000, order=order)
    assert literal.error_db(ours, literal.response(scene, WALLS, order, 16000, len(ours) + 500)) < -50


@pytest.mark.parametrize("pattern", ["omni", "cardioid", "figure-eight"])
def test_arrivals_agree_with_pyroomacoustics(pattern):
    materials = pra.make_materials(**dict(zip(("west", "east", "south", "north", "floor", "ceiling"), 1 - WALLS**2)))
    room = pra.ShoeBox(SIZE, fs=16000, materials=materials, max_order=12)
    room.add_source(SOURCE)
    room.add_microphone(MIC, directivity=CardioidFamily(DirectionVector(40, 90, degrees=True), MIC_PATTERNS[pattern]))
    pra.constants.set("rir_hpf_enable", False)
    room.compute_rir()
    scene = Scene(SIZE, SOURCE, MIC, None, Radiation(mic_pattern=pattern, mic_azimuth=40))
    # pyroomacoustics leads by 40 samples; its wider sinc differs near Nyquist, which the smoothing leaves out.
    ours, theirs = (
        np.convolve(each, [1, 2, 1]) for each in (render(scene, WALLS, 16000, order=12), room.rir[0][0][40:])
    )
    assert literal.error_db(ours, theirs) < -45
    positions = {tuple(position.round(2)) for position, *_ in literal.images(scene, WALLS, 12)}
    assert positions == {tuple(position) for position in room.sources[0].images.T.astype(float).round(2)}


def test_a_time_limit_loses_no_earlier_arrival():
    scene = Scene(SIZE, SOURCE, MIC, 20)
    np.testing.assert_allclose(
        render(scene, WALLS, 16000, seconds=0.1)[:1560], render(scene, WALLS, 16000, order=30)[:1560], atol=1e-6
    )


def test_the_high_pass_is_butterworths_on_the_reflections_alone():
    scene = Scene((5, 4, 3), (1, 1, 1), (3, 2.5, 2))
    walls = np.full(6, 0.8)
    direct = render(scene, np.zeros(6), 16000, seconds=0.2)
    reflections = render(scene, walls, 16000, seconds=0.2) - direct
    expected = direct + signal.sosfilt(signal.butter(2, 50, "highpass", fs=16000, output="sos"), reflections)
    np.testing.assert_allclose(render(scene, walls, 16000, seconds=0.2, high_pass=50), expected, atol=1e-6)
