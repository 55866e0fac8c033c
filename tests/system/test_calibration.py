from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from sv.backend.calibration import Calibration
from sv.backend.cosine import Cosine
from sv.backend.strangers import Strangers
from sv.corpora.voices import synthesize
from sv.errors import SvError
from sv.frontend.acoustics import TRAITS, shipped_reader
from sv.frontend.config import FrontendConfig
from sv.frontend.spectrum import mel_energies
from sv.system.enrolment import widest_split
from sv.system.pieces import Recording
from sv.system.rehearsal import Cast, calibrate
from sv.system.vectors import VectorSystem


@pytest.mark.parametrize("percent", [80, 10, 1, 0.3, 0.001])
@pytest.mark.parametrize("people", [1, 20, 10_000])
def test_thresholds_of_normal_scores(rng, percent, people):
    calibration = Calibration.fit(rng.normal(3, 2, 1_000_000), speakers=1000, pairs=500_000, same_sex=True)
    expected = norm.ppf((1 - percent / 100) ** (1 / people), 3, 2)
    assert calibration.threshold(percent, people) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("percent", [0, 100, float("nan")])
def test_an_impossible_rate(percent):
    with pytest.raises(SvError, match="percentage"):
        Calibration((10, 1), (0, 1), 30).threshold(percent)


def test_ratios_keep_the_decisions_and_are_the_stated_mixture(rng):
    scores = rng.normal(size=100_000)
    plain = Calibration.fit(scores, speakers=1000, pairs=100_000, same_sex=True)
    # Targets around 4 have a log ratio of 4 s - 8, but for the hundredth of them who score as strangers do.
    ratios = replace(plain, ratio=(4, -8))
    expected = np.log((0.99 * norm.pdf(scores, 4) + 0.01 * norm.pdf(scores)) / norm.pdf(scores))
    np.testing.assert_allclose(ratios.score(scores), expected, atol=1e-9)
    for percent in (30, 1, 0.01):
        assert ((ratios.score(scores) >= ratios.threshold(percent)) == (scores >= plain.threshold(percent))).all()


def test_strangers_score_alike_in_any_condition_once_normalised(rng):
    enrolled, tested = np.concatenate([rng.random((2, 200_000, TRAITS - 1)), np.ones((2, 200_000, 1))], axis=2)
    shared = enrolled[:, 0] * tested[:, 0]
    scores = rng.normal(0.05 + 0.5 * shared, 0.1 + 0.05 * shared)
    strangers = Strangers.fit(shipped_reader(), scores, enrolled, tested)
    normalised = strangers.normalise(scores, enrolled, tested)
    for part in (shared < 0.1, shared > 0.6):
        assert np.mean(normalised[part] > norm.isf(0.02)) == pytest.approx(0.02, abs=0.003)
    unheard_of = np.append(np.full(TRAITS - 1, -50.0), 1)
    assert strangers.normalise(np.array([0.1]), unheard_of, tested[0]) < 1


def test_a_rehearsal_tries_only_strangers_of_one_group(rng):
    place = np.arange(400) // 8
    cast = Cast(place, rng.integers(30, size=400), place % 3, place % 5 == 0)
    enrolments, tests = cast.trials()
    assert (cast.speaker[enrolments] != cast.speaker[tests]).all()
    assert (cast.group[enrolments] == cast.group[tests]).all()
    assert 0.35 < np.mean(place[enrolments] == place[tests]) < 0.5 and np.mean(cast.is_clean[enrolments]) > 0.45


class Spectrum:
    """A quick extractor: the long-term spectrum."""

    rate = 16000
    size = 23
    long_pause_seconds = 3.0
    may_fork = False

    def __call__(self, samples):
        levels = np.log(mel_energies(samples, FrontendConfig(dither=0.0))[0].mean(axis=0) + 1e-3)
        return levels - levels.mean()


def test_a_fitted_system_never_hears_those_whom_it_is_tried_on():
    pieces = [
        Recording(f"k{n}", np.concatenate([synthesize(f"s{n}", sex, take) for take in range(4)]), f"s{n}", sex)
        for n, sex in enumerate("fm" * 15)
    ]
    tried = []

    class Watchful(VectorSystem):
        def total(self, samples, key, vector=None):
            tried.append(self.signature[int(key.split()[0][1:])])
            return super().total(samples, key, vector)

    def fitted_to(is_heard):
        assert is_heard.sum() == 15
        return Watchful(Spectrum(), Cosine(), is_heard)

    assert calibrate(pieces, fitted_to, rate=16000)[1].speakers == 30
    assert len(tried) > 500 and not any(tried)
    for too_little in (np.zeros(99), pieces[0].samples[:48000]):
        assert calibrate([*pieces[1:], pieces[0]._replace(samples=too_little)], fitted_to, rate=16000) is None


@pytest.mark.parametrize("gendered", [True, False])
def test_strangers_of_the_other_sex_do_not_dilute_the_rate(rng, gendered):
    same_sex = rng.normal(size=100_000)
    scores = same_sex if gendered else np.concatenate([same_sex, rng.normal(-5, 1, 100_000)])
    calibration = Calibration.fit(scores, speakers=500, pairs=100_000, same_sex=gendered)
    assert calibration.threshold(2) == pytest.approx(norm.isf(0.02), abs=0.03)


@pytest.mark.parametrize("owners, odd", [("ab", [1]), ("aaba", [2]), ("babaa", [0, 2]), ("aaaaaaaabaaa", [8])])
def test_the_odd_recordings_are_found(rng, owners, odd):
    voices = dict(zip("ab", rng.normal(size=(2, 200))))
    found, likeness = widest_split(Cosine().likeness([voices[each] + rng.normal(0, 0.7, 200) for each in owners]))
    assert found.tolist() == odd and likeness < 0.2
