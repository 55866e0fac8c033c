import warnings

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

from sv.errors import SvError
from sv.gmm.adapt import map_adapt
from sv.gmm.model import DiagGmm
from sv.gmm.score import Scorer
from sv.gmm.stats import accumulate
from sv.gmm.train import accumulate_all, em_passes, initialize, train_ubm, update
from tests import literal
from tests.support import random_gmm


def draw(rng, gmm, count):
    chosen = rng.choice(gmm.num_gauss, count, p=gmm.weights)
    return rng.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen])).astype("f4")


@pytest.mark.parametrize("count, dim, frames", [(1, 1, 1), (5, 3, 97), (64, 38, 500), (130, 30, 333)])
def test_statistics_match_the_literal_version(rng, count, dim, frames):
    gmm = random_gmm(rng, count, dim)
    x = draw(rng, gmm, frames)
    stats = accumulate(gmm, x)
    shares = literal.posteriors(gmm, x)
    for actual, values in (
        (stats.counts[:, None], np.ones((frames, 1))),
        (stats.sums, x),
        (stats.squares, x.astype(float) ** 2),
    ):
        np.testing.assert_allclose(actual, shares.T @ values, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(accumulate(gmm, x, squares=False).sums, stats.sums)
    assert stats.log_likelihood == pytest.approx(logsumexp(literal.log_densities(gmm, x), axis=1).sum(), rel=1e-5)


def test_an_em_step_is_scikit_learns_even_far_from_the_origin(rng):
    start = random_gmm(rng, 8, 5)
    start = DiagGmm(start.weights, start.means + 5000, start.variances)
    x = draw(rng, start, 20_000)
    peer = GaussianMixture(
        8, covariance_type="diag", max_iter=1, reg_covar=0, weights_init=start.weights, means_init=start.means
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer.set_params(precisions_init=1 / start.variances).fit(x.astype(float))
    ours = update(accumulate_all(start, x))
    np.testing.assert_allclose(ours.weights, peer.weights_, rtol=1e-4)
    np.testing.assert_allclose(ours.means, peer.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances, peer.covariances_, rtol=1e-3)


def test_training_climbs_to_the_truth_and_threads_change_nothing(rng):
    truth = random_gmm(rng, 6, 8)
    x = draw(rng, truth, 30_000)
    likelihoods = [stats.mean_log_likelihood for _, stats in em_passes(initialize(x, 12), x, 15)]
    assert np.all(np.diff(likelihoods) > -1e-6)
    assert likelihoods[-1] > accumulate_all(truth, x).mean_log_likelihood - 0.02
    np.testing.assert_array_equal(train_ubm(x, 7, 2).means, train_ubm(x, 7, 2, threads=3).means)


def test_empty_gaussians_are_replaced_and_variances_floored(rng):
    x = np.column_stack([rng.normal(size=500), np.full(500, 3.0)]).astype("f4")
    gmm = update(accumulate(DiagGmm(np.array([0.5, 0.5]), np.array([[0, 3.0], [900, 3]]), np.ones((2, 2))), x))
    np.testing.assert_allclose(gmm.weights, 0.5)
    assert abs(gmm.means[:, 0]).max() < 1 and gmm.means[0, 0] != gmm.means[1, 0] and gmm.variances.min() > 0
    with pytest.raises(SvError, match="too few"):
        initialize(x, 400)


def test_map_follows_reynolds(rng):
    ubm = random_gmm(rng, 4, 3)
    x = draw(rng, ubm, 80) + 1
    shares = literal.posteriors(ubm, x)
    n = shares.sum(axis=0)[:, None]
    a = n / (n + 16)
    means = a * (shares.T @ x / n) + (1 - a) * ubm.means
    variances = a * (shares.T @ x.astype(float) ** 2 / n) + (1 - a) * (ubm.variances + ubm.means**2) - means**2
    weights = a[:, 0] * n[:, 0] / 80 + (1 - a[:, 0]) * ubm.weights
    full = map_adapt(ubm, accumulate(ubm, x), update="mvw")
    plain = map_adapt(ubm, accumulate(ubm, x))
    for actual, expected in (
        (full.means, means),
        (full.variances, variances),
        (full.weights, weights / weights.sum()),
        (plain.means, means),
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-4)
    assert plain.variances is ubm.variances and plain.weights is ubm.weights


@pytest.mark.parametrize("top", [0, 1, 5, 20])
@pytest.mark.parametrize("adapted", [False, True])
def test_scores_match_the_literal_version_and_ignore_the_batch(rng, top, adapted):
    ubm = random_gmm(rng, 70, 7)
    x = draw(rng, ubm, 900)
    weights = rng.dirichlet(np.full(70, 5), 19) if adapted else ubm.weights[None]
    variances = ubm.variances * (rng.uniform(0.7, 1.4, (19, 70, 7)) if adapted else np.ones((1, 1, 1)))
    stack = DiagGmm(weights, ubm.means + rng.normal(0, 0.5, (19, 70, 7)), variances)
    scores = Scorer(ubm, stack, top=top)(x)
    for number in (0, 15, 18):
        alone = stack.take(np.array([number]))
        model = DiagGmm(alone.weights[0], alone.means[0], alone.variances[0])
        assert scores[number] == pytest.approx(literal.score(ubm, model, x, top), abs=1e-4)
        assert Scorer(ubm, alone, top=top)(x)[0] == scores[number]
    np.testing.assert_array_equal(Scorer(ubm, stack, top=top)(x, np.array([18, 2])), scores[[18, 2]])


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_wild_features_are_refused(rng, bad):
    ubm = random_gmm(rng, 9, 2)
    x = np.array([[20, 20], [20, bad]], "f4")
    for function in (lambda: accumulate(ubm, x), lambda: Scorer(ubm, ubm.stacked())(x)):
        with pytest.raises(SvError, match="not finite"):
            function()
