import numpy as np
import pytest
from scipy import integrate, stats

from sv.compensation.ame import enhance
from sv.errors import SvError
from sv.frontend.cepstrum import cepstral_matrix
from sv.frontend.config import FrontendConfig
from sv.gmm.model import DiagGmm
from sv.noise.subtract import Subtraction

CONFIG = FrontendConfig(num_mel_bins=26, num_ceps=19, use_energy=False, delta_order=1)
C = cepstral_matrix(CONFIG)


@pytest.fixture
def gmm(rng):
    means = np.hstack([rng.normal(12, 2, (3, 26)) @ C.T, rng.normal(size=(3, 19))])
    return DiagGmm(np.ones(3) / 3, means, np.tile(rng.uniform(0.3, 2, (3, 19)) * (C**2).sum(axis=1), 2))


def by_integration(mean, variance, noise, alpha, beta):
    def enhanced(z):
        noisy = np.exp(mean + np.sqrt(variance) * z) + noise
        return max(noisy - alpha * noise, beta * noisy) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    expected = integrate.quad(enhanced, -12, 14, limit=400, epsrel=1e-7)[0]
    return np.log(expected) - np.log1p(stats.lognorm(np.sqrt(variance), scale=np.exp(mean)).var() / expected**2) / 2


@pytest.mark.parametrize("alpha, beta", [(1, 0.1), (2.5, 0.02), (0.5, 0.1), (0, 0.1)])
def test_means_match_numerical_integration(rng, gmm, alpha, beta):
    noise = np.exp(rng.normal(13, 3, 26))
    inverse = np.linalg.pinv(C)
    moved = enhance(gmm, noise, CONFIG, Subtraction(alpha, beta))
    for before, variances, after in zip(gmm.means, gmm.variances, moved.means):
        spread = np.diag(inverse @ np.diag(variances[:19]) @ inverse.T)
        log_mel = [by_integration(*each, alpha, beta) for each in zip(inverse @ before[:19], spread, noise)]
        np.testing.assert_allclose(after, np.append(C @ log_mel, before[19:]), atol=2e-3)
    assert moved.variances is gmm.variances and moved.weights is gmm.weights


@pytest.mark.parametrize("noise, subtraction", [(0.0, Subtraction()), (1e6, Subtraction(1, 0))])
def test_limits_that_change_nothing(gmm, noise, subtraction):
    np.testing.assert_allclose(enhance(gmm, np.full(26, noise), CONFIG, subtraction).means, gmm.means, atol=1e-4)


def test_a_stack_is_enhanced_as_its_models_are(rng, gmm):
    stack = DiagGmm(gmm.weights[None], gmm.means + rng.normal(size=(9, 3, 38)), gmm.variances[None])
    noise = np.full(26, 1e5)
    alone = enhance(DiagGmm(gmm.weights, stack.means[7], gmm.variances), noise, CONFIG, Subtraction())
    np.testing.assert_array_equal(enhance(stack, noise, CONFIG, Subtraction()).means[7], alone.means)


@pytest.mark.parametrize(
    "options", [{"use_energy": True}, {"normalize": "warp"}, {"subtract_mean": True}, {"drop_c0": True}]
)
def test_front_ends_that_lose_the_level_are_refused(gmm, options):
    with pytest.raises(SvError, match="cannot invert"):
        enhance(gmm, np.ones(23), FrontendConfig(**{"use_energy": False} | options), Subtraction())
