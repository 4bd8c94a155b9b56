import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn import mixture as sklearn_mixture

from lvsgls.core.parallel import threads
from lvsgls.encoders.mixture import GaussianMixture
from tests.naive import aggregators as naive


def blobs(count, dimension=5, clusters=4):
    rng = np.random.default_rng(0)
    centres, spreads = rng.normal(0, 2, (clusters, dimension)), rng.uniform(0.5, 1.5, (clusters, dimension))
    labels = rng.integers(clusters, size=count)
    return rng.normal(centres[labels], spreads[labels]).astype(np.float32)


def parameters(mixture):
    return mixture.weights_, mixture.means_, mixture.variances_


def test_a_round_follows_the_equations():
    points = blobs(600)
    before, after = (GaussianMixture(6, rounds=rounds, threshold=0).fit(points) for rounds in (0, 1))
    for ours, expected in zip(parameters(after), naive.em_round(points, *parameters(before)), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)
    likelihood = logsumexp(naive.log_joint(points, *parameters(after)), axis=1).mean()
    assert after.score(points) == pytest.approx(likelihood, abs=1e-4)


def test_is_as_likely_as_scikit_learns():
    points = blobs(3000, 12, 10)
    theirs = sklearn_mixture.GaussianMixture(24, covariance_type="diag", random_state=0).fit(points)
    assert GaussianMixture(24).fit(points).score(points) > theirs.score(points) - 0.05


def test_threads_change_nothing():
    points, fitted = blobs(40_000), []
    for count in (1, 3):
        with threads(count):
            fitted.append(parameters(GaussianMixture(5, rounds=2).fit(points)))
    np.testing.assert_equal(*fitted)


@pytest.mark.parametrize("distinct", [1, 3])
def test_repeated_points_keep_a_least_variance(distinct):
    points = np.repeat(blobs(distinct), 20, axis=0)
    mixture = GaussianMixture(5).fit(points)
    assert mixture.variances_.min() > 0
    assert mixture.weights_.sum() == pytest.approx(1)
    assert np.isfinite(mixture.score(points))
