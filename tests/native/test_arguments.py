"""Whatever a program passes to a documented function, it gets a result or an SvError.

test_loader.py runs this again against guard pages, where any step outside an array is a crash.
"""

from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
import pytest

from sv.augment.conditions import Conditions
from sv.compensation import ame, channel, vts
from sv.compensation.levels import active_power
from sv.errors import SvError
from sv.evaluation.bootstrap import SpeakerBootstrap
from sv.evaluation.calibration import fit_calibration
from sv.evaluation.roc import Roc
from sv.frontend import detector, features, spectrum
from sv.frontend.config import FrontendConfig
from sv.frontend.normalize import normalize
from sv.frontend.vad import active_frames
from sv.gmm import train
from sv.gmm.adapt import map_adapt
from sv.gmm.model import DiagGmm
from sv.gmm.score import Scorer
from sv.gmm.stats import Stats, accumulate
from sv.noise import estimate, sources
from sv.noise.mix import add_noise
from sv.noise.subtract import Subtraction, subtract
from sv.room.decay import measure_t60
from sv.room.geometry import Scene
from sv.room.reverberate import Reverberator
from sv.room.simulate import simulate
from tests.support import random_gmm

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

RNG = np.random.default_rng(0)
CONFIG = FrontendConfig(num_ceps=5, use_energy=False, delta_order=1)
WITH_ENERGY = FrontendConfig(rasta=True, snip_edges=False, normalize="warp")
SAMPLES = RNG.normal(0, 1000, 3001).astype("f4")
MEL = RNG.uniform(1, 1000, (37, 23)).astype("f4")
FRAMES = RNG.normal(20, 2, (37, 10)).astype("f4")
UBM = random_gmm(RNG, 5, 10)
MODELS = DiagGmm(*(np.stack([each] * 3) for each in (UBM.weights, UBM.means, UBM.variances * 2)))
STATS = Stats(np.full(5, 9.0), 9 * UBM.means, 9 * (UBM.variances + UBM.means**2))
PEOPLE = np.arange(36) // 6, np.arange(36) % 6
LABELS = PEOPLE[0] == PEOPLE[1]
SCORES = RNG.normal(size=36)
SCENE = Scene((4, 3, 3), (1, 1, 1), (2, 2, 2), 30)

CALLS = {
    "extract_features": (lambda x, seed: features.extract_features(x, WITH_ENERGY, seed=seed), SAMPLES, 0),
    "extract_features of int16": (lambda x: features.extract_features(x, CONFIG), SAMPLES.astype("i2")),
    "mel_to_features": (
        lambda mel, energy, speech: features.mel_to_features(mel, WITH_ENERGY, energy=energy, speech=speech),
        *(MEL, MEL[:, 0], np.ones(37)),
    ),
    "mel_to_fbank": (lambda mel, energy: features.mel_to_fbank(mel, WITH_ENERGY, energy=energy), MEL, MEL[:, 0]),
    "frame_powers": (spectrum.frame_powers, SAMPLES, CONFIG),
    "active_frames": (active_frames, MEL[:, 0], 30.0),
    "active_power": (active_power, SAMPLES, CONFIG, np.ones(17)),
    "speech_frames": (detector.speech_frames, SAMPLES, 16000),
    "warp": (normalize, FRAMES, "warp", 11),
    "sliding": (normalize, FRAMES, "sliding-var", 11),
    "white": (sources.white, 1, 0, 100),
    "pink": (lambda rate, start, count: sources.pink(rate)(1, start, count), 16000, 0, 100),
    "recorded": (lambda noise, start, count: sources.recorded(noise)(1, start, count), SAMPLES, 0, 100),
    "add_noise": (
        lambda x, drawn, power, pad: add_noise(x, lambda *_: drawn.copy(), power, pad=pad),
        *(SAMPLES.astype("i2"), SAMPLES, 1.0, 0),
    ),
    "track_noise": (estimate.track_noise, MEL, 11),
    "detect_speech": (estimate.detect_speech, MEL, MEL / 2),
    "subtract": (subtract, MEL, MEL[0], Subtraction()),
    "subtract by frame": (subtract, MEL, MEL, Subtraction()),
    "simulate": (lambda t60, rate, order: simulate(SCENE, t60, rate, order=order), 0.2, 8000, 3),
    "measure_t60": (measure_t60, SAMPLES, 16000),
    "Reverberator": (lambda rir, direct, x: Reverberator(rir, direct, keep_length=False)(x), SAMPLES[:99], 3, SAMPLES),
    "Conditions": (lambda x, number: Conditions().copy(x, "key", number), SAMPLES, 1),
    "train_ubm": (train.train_ubm, FRAMES, 2, 1),
    "accumulate": (accumulate, UBM, FRAMES),
    "update": (train.update, STATS),
    "map_adapt": (lambda ubm, stats: map_adapt(ubm, stats, update="mvw"), UBM, STATS),
    "Scorer": (
        lambda ubm, models, top, frames, numbers: Scorer(ubm, models, top=top)(frames, numbers),
        *(UBM, MODELS, 2, FRAMES, np.array([2, 0])),
    ),
    "enhance": (ame.enhance, UBM, MEL[0], CONFIG, Subtraction()),
    "enhance a stack": (ame.enhance, MODELS, MEL[0], CONFIG, Subtraction()),
    "compensate": (vts.compensate, UBM, UBM.stacked(), MEL[0], CONFIG),
    "estimate_offset": (channel.estimate_offset, UBM, FRAMES, 5),
    "Roc": (lambda *scores: Roc(*scores).hull_eer + Roc(*scores).eer, SCORES[LABELS], SCORES[~LABELS]),
    "SpeakerBootstrap": (
        lambda models, tests, labels, draws, population, scores: SpeakerBootstrap(
            models, tests, labels, draws=draws, population=population
        ).eers(scores),
        *(*PEOPLE, LABELS, 20, 6, SCORES),
    ),
    "fit_calibration": (fit_calibration, SCORES[:, None], LABELS, 0.5),
}


def spoilt(value):
    """Yield functions that each make one wrong or unusual version of a value."""
    if isinstance(value, np.ndarray):
        versions = [value[:0], value[:1], value[1:], value[0, ...], value[None], value[..., None], value[..., 1:]]
        versions += [value.T, value[::-1], np.tile(value, 2), value.astype("f8"), value.astype("i8")]
        versions += [value * factor for factor in (0, -1, 1000, 1e30, np.nan)]
        versions.append(np.where(np.arange(value.size).reshape(value.shape) == 1, np.inf, value))
        yield from (lambda version=version: version for version in versions)
    elif isinstance(value, DiagGmm | Stats):
        names = [field.name for field in fields(value)][:3]
        for name in names:
            yield from (lambda n=name, m=make: replace(value, **{n: m()}) for make in spoilt(getattr(value, name)))
        for together in zip(*(spoilt(getattr(value, name)) for name in names)):
            yield lambda together=together: type(value)(*(make() for make in together))
    elif isinstance(value, int | float):
        numbers = [-1000, -1, 0, 1, 2, 5000] + [np.nan, np.inf] * isinstance(value, float)
        yield from (lambda number=number: number for number in numbers)


@pytest.mark.parametrize("name", CALLS)
def test_a_result_or_an_error(name):
    function, *arguments = CALLS[name]
    function(*arguments)
    for place, argument in enumerate(arguments):
        for make in spoilt(argument):
            with suppress(SvError):
                function(*arguments[:place], make(), *arguments[place + 1 :])


def test_stacked_means_need_stacked_variances():
    with pytest.raises(SvError, match="nor of a stack"):
        Scorer(UBM, DiagGmm(UBM.weights, MODELS.means, UBM.variances))


def test_a_source_must_give_what_it_is_asked_for():
    with pytest.raises(SvError, match="asked for 3001 samples"):
        add_noise(SAMPLES.astype("i2"), lambda seed, start, count: SAMPLES[:10].copy(), 1.0)


def test_what_would_give_a_plausible_number_is_refused():
    with pytest.raises(SvError, match="NaN"):
        features.extract_features(np.append(np.nan, SAMPLES), CONFIG)
    with pytest.raises(SvError, match="another UBM"):
        Scorer(replace(UBM, means=UBM.means + 1), map_adapt(UBM, STATS).stacked())


def test_a_sources_own_array_is_left_alone():
    noise = SAMPLES.copy()
    add_noise(SAMPLES, lambda seed, start, count: noise[:count], 1.0)
    assert np.array_equal(noise, SAMPLES)
