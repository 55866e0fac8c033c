"""The back end against its definitions."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from sv.backend.lda import LdaOptions, apply_transform, fit_lda, fit_wccn
from sv.backend.plda import Plda, train_plda
from sv.backend.scatter import Scatter
from sv.backend.scoring import PldaOptions, PldaRows, make_rows, score_pairs
from sv.io.trials import Trials
from sv.io.vectors import Vectors


def vectors_of(values):
    return Vectors([str(number) for number in range(len(values))], np.array(values))


@pytest.mark.parametrize("dim", [1, 13, 33])
def test_a_score_is_the_ratio_of_joint_densities(rng, dim):
    plda = Plda(rng.normal(size=dim), np.eye(dim) + rng.normal(0, 0.1, (dim, dim)), rng.uniform(0, 5, dim))
    back = np.linalg.inv(plda.transform)
    within = back @ back.T
    between = back * plda.psi @ back.T

    def as_one_speaker(*vectors):
        count = len(vectors)
        covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
        return multivariate_normal(np.tile(plda.mean, count), covariance).logpdf(np.ravel(vectors))

    counts = np.array([3, 1, 2, 3])
    enrolments = [rng.normal(size=(count, dim)) for count in counts]
    tests = rng.normal(size=(2, dim))
    trials = Trials.from_rows((str(model), str(test), False) for model in range(4) for test in range(2))
    maker = PldaRows(plda, counts, PldaOptions(normalize_length=False))
    models = make_rows(maker, vectors_of([own.mean(axis=0) for own in enrolments]), counts)
    expected = [as_one_speaker(*own, t) - as_one_speaker(*own) - as_one_speaker(t) for own in enrolments for t in tests]
    np.testing.assert_allclose(score_pairs(trials, models, make_rows(maker, vectors_of(tests))), expected, atol=1e-4)


@pytest.fixture
def labelled(rng):
    speakers = rng.permutation(np.repeat(np.arange(3000), rng.integers(1, 7, 3000)))
    points = rng.normal(size=(3000, 4)) * np.sqrt([9, 4, 1, 0.5])
    values = (points[speakers] + rng.normal(size=(len(speakers), 4))) @ rng.normal(size=(4, 4)) + 1e4
    return values, speakers, Scatter.gather(zip(np.array_split(values, 3), np.array_split(speakers, 3)), 3000)


def test_training_finds_the_variances_that_made_the_data(labelled):
    np.testing.assert_allclose(train_plda(labelled[2], 50).psi, [9, 4, 1, 0.5], rtol=0.1)


def test_lda_is_scikit_learns_and_wccn_whitens(labelled):
    values, speakers, scatter = labelled
    theirs = LinearDiscriminantAnalysis(n_components=2).fit_transform(values, speakers)
    ours = apply_transform(fit_lda(scatter, LdaOptions(dim=2)), values)
    assert min(abs(np.corrcoef(own, other)[0, 1]) for own, other in zip(ours.T, theirs.T)) > 0.99999
    white = Scatter.gather([(apply_transform(fit_wccn(scatter), values), speakers)], 3000)
    np.testing.assert_allclose(white.within / white.count, np.eye(4), atol=1e-4)
    np.testing.assert_allclose(white.mean, 0, atol=0.05)
