import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_curve

from sv.evaluation.bootstrap import SpeakerBootstrap, interval
from sv.evaluation.calibration import fit_calibration
from sv.evaluation.cost import Costs, actual_dcf, cllr, min_cllr, min_dcf
from sv.evaluation.roc import Roc
from tests import literal


def check_against_peers(scores, labels):
    roc = Roc(scores[labels], scores[~labels])
    costs = Costs(0.05, 10, 1)
    false_alarm, hit, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert roc.eer == pytest.approx(literal.crossing(false_alarm, 1 - hit))
    assert roc.hull_eer == pytest.approx(literal.crossing(*literal.lower_hull(zip(false_alarm, 1 - hit)).T))
    assert min_dcf(roc, costs) == pytest.approx((0.5 * (1 - hit) + 0.95 * false_alarm).min() / 0.5)
    accepted = scores >= np.log(0.95 / 0.5)
    assert actual_dcf(roc, costs) == pytest.approx(
        (0.5 * np.mean(~accepted[labels]) + 0.95 * np.mean(accepted[~labels])) / 0.5
    )
    balance = np.where(labels, 1 / labels.sum(), 1 / (~labels).sum())
    assert cllr(roc) == pytest.approx(log_loss(labels, 1 / (1 + np.exp(-scores)), sample_weight=balance) / np.log(2))
    best = np.clip(IsotonicRegression().fit_transform(scores, labels, sample_weight=balance), 0, 1)
    assert min_cllr(roc) == pytest.approx(log_loss(labels, best, sample_weight=balance) / np.log(2), abs=1e-9)
    miss, false_alarms = roc.rates(roc.threshold)
    assert false_alarms - 1e-12 <= roc.eer <= miss + 1e-12


@pytest.mark.parametrize("seed", range(25))
def test_measures_agree_with_peers_with_ties(seed):
    rng = np.random.default_rng(seed)
    labels = np.append([True, False], rng.random(rng.integers(1, 300)) < 0.3)
    check_against_peers(np.round(rng.normal(labels * rng.uniform(-1, 5)), seed % 3), labels)


@pytest.mark.parametrize("name", ["dev-1", "dev-2", "test-1", "test-2"])
def test_real_scores(real_data, refused, name):
    path = real_data / f"formats/scores/{name}.txt"
    rows = np.loadtxt(path)
    finite = rows[np.isfinite(rows[:, 1])]
    for digits in (17, 1):
        check_against_peers(finite[:, 1].round(digits), finite[:, 0] > 0)
    assert "nan" in refused("compute-eer", path).lower()


@pytest.mark.parametrize(
    "targets, nontargets, eer", [([1, 1], [1, 1, 1], 0.5), ([2], [1], 0), ([1], [2], 1), ([1, 3], [0, 2], 0.5)]
)
def test_known_cases(targets, nontargets, eer):
    assert Roc(np.array(targets, float), np.array(nontargets, float)).eer == eer


def simulate_trials(rng, speakers=40, tests=6):
    """Each speaker has an effect of their own, which makes trials dependent. The true EER is Phi(-separation / 2)."""
    model, test = (each.ravel() for each in np.meshgrid(np.arange(speakers), np.repeat(np.arange(speakers), tests)))
    labels = model == test
    (own, as_model, as_test) = rng.normal(size=(3, speakers))
    shared = np.where(labels, 0.6 * own[model], 0.6 * (as_model[model] + as_test[test]) / np.sqrt(2))
    return model, test, labels, lambda separation: shared + 0.8 * rng.normal(size=len(labels)) + separation * labels


def test_a_draw_is_the_eer_of_the_reweighted_trials(rng):
    model, test, labels, system = simulate_trials(rng, 12, 3)
    bootstrap = SpeakerBootstrap(model, test, labels, draws=20)
    for scores in (system(2), system(2).round(1)):
        for picks, eer in zip(bootstrap._weights.T, bootstrap.eers(scores)):
            weights = np.where(labels, picks[model], picks[model] * picks[test])
            false_alarm, hit, _ = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
            assert eer == pytest.approx(literal.crossing(false_alarm, 1 - hit), abs=1e-5)


@pytest.mark.parametrize("rate", [0.01, 0.29, 0.9])
def test_an_operating_point_is_scikit_learns(rng, rate):
    model, test, labels, system = simulate_trials(rng, 30, 5)
    bootstrap = SpeakerBootstrap(model, test, labels, draws=20)

    def fewest_misses(scores, weights):
        false_alarm, hit, _ = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
        return 1 - hit[false_alarm <= rate + 1e-12].max()

    for scores in (system(2), system(2).round(1)):
        roc = Roc(scores[labels], scores[~labels])
        missed, accepted = roc.rates(roc.threshold_at(rate))
        assert accepted <= rate and missed == pytest.approx(fewest_misses(scores, None))
        drawn = zip(bootstrap._weights.T, *bootstrap.operating_points(scores, rate), *bootstrap.rates(scores > 1))
        for picks, threshold, missed, missed_at_1, accepted_at_1 in drawn:
            weights = np.where(labels, picks[model], picks[model] * picks[test])
            assert missed == pytest.approx(fewest_misses(scores, weights), abs=1e-6)
            shares = [
                np.average(kept[~labels], weights=weights[~labels])
                for kept in (scores > threshold, scores >= threshold, scores > 1)
            ]
            assert shares[0] <= rate + 1e-9 < shares[1] + 1e-9 and shares[2] == pytest.approx(accepted_at_1)
            assert missed_at_1 == pytest.approx(np.average(scores[labels] <= 1, weights=weights[labels]))


def test_intervals_cover_about_95_percent(rng):
    first = 0.105650  # Phi(-1.25)
    second = 0.158655  # Phi(-1)
    runs = 1000
    covered = np.zeros(2)
    for seed in range(runs):
        model, test, labels, system = simulate_trials(rng)
        bootstrap = SpeakerBootstrap(model, test, labels, draws=400, seed=seed)
        one = bootstrap.eers(system(2.5))
        other = bootstrap.eers(system(2))
        for index, (truth, (low, high)) in enumerate(
            [(first, interval(one, 40)), (second - first, interval(other - one, 40))]
        ):
            covered[index] += low <= truth <= high
    print("coverage of the EER and of the paired difference:", covered / runs)
    assert np.all((covered / runs > 0.92) & (covered / runs < 0.985))


def test_calibration_is_scikit_learns_logistic_regression(rng):
    labels = rng.random(3000) < 0.1
    scores = rng.normal(labels[:, None] * [1, 20], [1, 15]) + 100
    weights = np.where(labels, 0.2 / labels.sum(), 0.8 / (~labels).sum())
    peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(scores, labels, sample_weight=weights)
    np.testing.assert_allclose(
        fit_calibration(scores, labels, 0.2), [*peer.coef_[0], peer.intercept_[0] - np.log(0.25)], rtol=1e-3
    )
    assert np.isfinite(fit_calibration(labels[:, None] * 1.0, labels)).all()
