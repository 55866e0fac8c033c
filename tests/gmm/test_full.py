"""Full covariances, against SciPy's densities and scikit-learn's EM."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from sv.errors import SvError
from sv.gmm.full import FullGmm
from sv.gmm.full_train import FullUpdateOptions, accumulate_full, update_full
from sv.gmm.model import DiagGmm
from sv.gmm.posteriors import PosteriorOptions, compute_posteriors
from tests import literal
from tests.support import random_full_gmm


def draw(rng, gmm, count):
    chosen = rng.choice(gmm.num_gauss, count, p=gmm.weights)
    roots = np.linalg.cholesky(np.linalg.inv(gmm.precisions))[chosen]
    return (gmm.means[chosen] + np.einsum("tde,te->td", roots, rng.normal(size=(count, gmm.dim)))).astype("f4")


def dense(posteriors, count):
    table = np.zeros((len(posteriors.lengths), count))
    table[np.repeat(np.arange(len(table)), posteriors.lengths), posteriors.gaussians] = posteriors.weights
    return table


@pytest.mark.parametrize(
    "count, dim, top, least", [(1, 1, 20, 0.025), (7, 3, 20, 0.0), (70, 17, 5, 0.025), (30, 60, 20, 0.1), (9, 2, 4, 1)]
)
def test_posteriors_are_preselected_by_the_diagonal_and_pruned(rng, count, dim, top, least):
    gmm = random_full_gmm(rng, count, dim)
    frames = draw(rng, gmm, 101)
    covariances = np.linalg.inv(gmm.precisions)
    rough = literal.log_densities(DiagGmm(gmm.weights, gmm.means, np.einsum("gdd->gd", covariances)), frames)
    densities = np.transpose([multivariate_normal(*each).logpdf(frames) for each in zip(gmm.means, covariances)])
    is_chosen = (-rough).argsort(axis=1).argsort(axis=1) < top
    expected = softmax(np.where(is_chosen, densities + np.log(gmm.weights), -np.inf), axis=1)
    expected *= (expected >= least) | (expected == expected.max(axis=1, keepdims=True))
    found = compute_posteriors(gmm, frames, PosteriorOptions(top, least))
    np.testing.assert_allclose(dense(found, count), expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


def test_a_pass_is_scikit_learns(rng):
    start = random_full_gmm(rng, 5, 6)
    frames = draw(rng, random_full_gmm(rng, 5, 6), 70_000)
    stats = accumulate_full(start, np.array_split(frames, 9))
    ours = update_full(start, stats)
    peer = GaussianMixture(
        5, max_iter=1, reg_covar=0, init_params="random",
        weights_init=start.weights, means_init=start.means, precisions_init=start.precisions,
    )  # fmt: skip
    with pytest.warns(Warning, match="converge"):
        peer.fit(frames.astype(float))
    assert stats.log_likelihood / len(frames) == pytest.approx(peer.lower_bound_, abs=1e-4)
    for own, theirs in zip((ours.weights, ours.means, ours.precisions), (peer.weights_, peer.means_, peer.precisions_)):
        np.testing.assert_allclose(own, theirs, atol=1e-4)


def test_singular_and_starved_gaussians(rng):
    start = FullGmm(np.array([0.5, 0.5]), np.array([[0.0, 0, 0], [90, 90, 90]]), np.tile(np.eye(3), (2, 1, 1)))
    frames = (rng.normal(0, 10, (500, 1)) * [1, -1, 0]).astype("f4")
    stats = accumulate_full(start, [frames])
    variances = 1 / np.linalg.eigvalsh(update_full(start, stats).precisions)
    np.testing.assert_allclose(variances, frames.var(axis=0).sum() * np.array([[1, 1e-4, 1e-4]]), rtol=1e-4)
    kept = update_full(start, stats, FullUpdateOptions(remove_low_count_gaussians=False))
    assert (kept.means[1] == 90).all() and kept.weights[1] == pytest.approx(1e-4, rel=1e-3)
    with pytest.raises(SvError, match="no Gaussian has over 100 frames"):
        update_full(start, accumulate_full(start, [frames[:50]]))
    with pytest.raises(SvError, match="too large"):
        compute_posteriors(start, np.full((3, 3), 1e30, "f4"))
