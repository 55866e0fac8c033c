import numpy as np
import pytest
from scipy.stats import norm

from sv.backend.calibration import Calibration
from sv.backend.cosine import Cosine
from sv.errors import SvError
from sv.system.enrolment import widest_split
from sv.system.pieces import Recording
from sv.system.strangers import calibrate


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


def people(rng, count, gendered):
    """Three pieces each. The sexes lie apart, so strangers of the same sex score higher than the rest."""
    voices = rng.normal(size=(count, 1, 60)) + np.where(np.arange(count) % 2, 0.7, -0.7)[:, None, None]
    vectors = (voices + rng.normal(0, 0.5, (count, 3, 60))).reshape(-1, 1, 60)
    genders = "fm" if gendered else ["", ""]
    return [Recording(str(n), None, f"s{n // 3}", genders[n // 3 % 2]) for n in range(3 * count)], vectors


@pytest.mark.parametrize("gendered", [True, False])
def test_new_strangers_of_the_same_sex_are_accepted_as_asked(rng, gendered):
    threshold = calibrate(*people(rng, 200, gendered), Cosine()).threshold(2)
    vectors = people(rng, 1000, True)[1].reshape(1000, 3, 60)[::2]
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    models = vectors.sum(axis=1) / np.linalg.norm(vectors.sum(axis=1), axis=1, keepdims=True)
    assert 0.012 < np.mean(models[:250] @ vectors[250:, 0].T >= threshold) < 0.03


def test_a_fitted_back_end_never_hears_those_whom_it_is_tried_on(rng):
    pieces, vectors = people(rng, 30, True)

    class Watchful(Cosine):
        def __init__(self, heard):
            self.heard = vectors[heard, 0]

        def prepare_test(self, vector):
            assert len(self.heard) == 45 and not (self.heard == vector).all(axis=1).any()
            return super().prepare_test(vector)

    assert calibrate(pieces, vectors, Watchful).speakers == 30
    assert calibrate(pieces[:-3], vectors[:-3], Watchful) is None


@pytest.mark.parametrize("owners, odd", [("ab", [1]), ("aaba", [2]), ("babaa", [0, 2]), ("aaaaaaaabaaa", [8])])
def test_the_odd_recordings_are_found(rng, owners, odd):
    voices = dict(zip("ab", rng.normal(size=(2, 200))))
    found, likeness = widest_split(Cosine().likeness([voices[each] + rng.normal(0, 0.7, 200) for each in owners]))
    assert found.tolist() == odd and likeness < 0.2
