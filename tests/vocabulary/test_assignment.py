import numpy as np
from hypothesis import given, strategies as st

from lvsgls.vocabulary.assignment import Centres, Gaussians, zero_padded
from tests.naive import aggregators as naive

SIZES = st.integers(1, 70), st.integers(1, 140), st.integers(1, 40), st.sampled_from([1e-6, 1, 1e6])


def statistics(model, points, words, orders, *settings):
    wide, cells = zero_padded(points), np.zeros(len(points), np.int32)
    mass, sums = np.zeros((1, words), np.float32), np.zeros((1, words, orders, wide.shape[1]), np.float32)
    model.accumulate(wide, cells, mass, sums, *settings)
    return mass[0], sums[0, ..., : points.shape[1]] / len(points)


@given(*SIZES, st.sampled_from([0, 1e-6, 0.05]))
def test_rounding_loses_no_gaussian(count, words, dimension, scale, threshold):
    rng = np.random.default_rng([count, words, dimension])
    weights = rng.dirichlet(np.full(words, 5))
    means = (scale * rng.normal(3, 1, (words, dimension))).astype(np.float32)
    variances = scale**2 * 10 ** rng.uniform(-4, 0.5, (words, 1)) * rng.uniform(0.5, 2, means.shape)
    origins = rng.integers(words, size=count)
    points = rng.normal(means[origins], np.sqrt(variances[origins])).astype(np.float32)
    _, sums = statistics(Gaussians(weights, means, variances), points, words, 2, threshold)
    ours = np.concatenate([sums[:, order] / np.sqrt((order + 1) * weights[:, None]) for order in (0, 1)])
    np.testing.assert_allclose(ours, naive.fisher(points, weights, means, variances, threshold), atol=1e-3)


@given(*SIZES, st.sampled_from([0.1, 1, 300]))
def test_rounding_loses_no_centre(count, words, dimension, scale, spread):
    rng = np.random.default_rng([count, words, dimension])
    centres = (scale * rng.normal(3, 1, (words, dimension))).astype(np.float32)
    centres[words // 2] = centres[0]
    points = (scale * rng.normal(3, spread, (count, dimension))).astype(np.float32)
    mass, sums = statistics(Centres(centres), points, words, 1)
    assert mass.sum() == count
    np.testing.assert_allclose(sums[:, 0], naive.vlad(points, centres), atol=1e-4 * scale * max(spread, 1))


def test_centres_closer_than_the_rounding_are_told_apart():
    centres = np.array([[0, 0], [1e-6, 0], [1, 1], [-1, 1]], np.float32)
    mass, _ = statistics(Centres(centres), np.array([[6e-7, 0], [4e-7, 0], [7e-7, 0]]), 4, 1)
    assert mass.tolist() == [1, 2, 0, 0]
