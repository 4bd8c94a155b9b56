import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.encoders.autocorrelation import ORIGIN, feature_size, moments, region_features
from tests.naive import gls as naive


def array(*shape, seed=0):
    return np.random.default_rng(seed).normal(0.3, 1, shape).astype(np.float32)


@pytest.mark.parametrize(("d", "size"), [(3, 45), (8, 300), (9, 378), (24, 2628), (36, 5886), (128, 73920)])
def test_equations_16_to_18(d, size):
    phi = array(5, 8, d)
    features = region_features(phi, grid=2)
    assert (features.shape, features.dtype) == ((4, size), np.float32)
    assert_allclose(features, naive.region_features(phi, 2, naive.PAPER), atol=1e-5)


@given(
    shape=st.tuples(st.integers(1, 7), st.integers(1, 9), st.integers(1, 27)),
    grid=st.integers(1, 5),
    offsets=st.lists(
        st.tuples(st.integers(-4, 4), st.integers(-10, 10)).filter(any), min_size=1, max_size=4, unique=True
    ),
)
def test_any_shape_grid_and_displacements(shape, grid, offsets):
    phi = array(*shape)
    assert_allclose(region_features(phi, grid, offsets), naive.region_features(phi, grid, offsets), atol=1e-5)


@pytest.mark.parametrize(
    ("displacements", "distance", "offsets"),
    [
        ("none", 3, []),
        ("axes", [1, 3], [(0, 1), (1, 0), (0, 3), (3, 0)]),
        ("diagonals", 2, [(2, 2), (2, -2)]),
        ([[-1, 2]], 2, [(-2, 4)]),
        ("axes", 4096, [(0, 99), (99, 0)]),
    ],
)
def test_named_sets_and_distances(displacements, distance, offsets):
    phi = array(7, 10, 5)
    assert_allclose(
        region_features(phi, 2, displacements, distance), naive.region_features(phi, 2, offsets), atol=1e-5
    )


def test_a_region_of_several_strips():
    phi, offsets = array(30, 45, 20), [(1, -1), (-2, 0)]
    assert_allclose(region_features(phi, 1, offsets), naive.region_features(phi, 1, offsets), atol=1e-5)


@pytest.mark.parametrize(("shape", "grid"), [((5, 7, 3), 2), ((2, 5, 2), 3)])
def test_second_order(shape, grid):
    phi = array(*shape)
    features = region_features(phi, grid, order=2)
    assert features.shape[1] == feature_size(shape[2], 5, 2)
    assert_allclose(features, naive.region_features(phi, grid, naive.PAPER, 2), atol=1e-5)


def test_centring_takes_off_the_product_of_the_means_where_there_are_pairs():
    phi, offsets = array(1, 12, 11), (*ORIGIN, (0, 1), (1, 0))
    plain, centred = (moments(phi, (1, 1), offsets, center=center)[0] for center in (False, True))
    outer = np.outer(plain[:11], plain[:11])
    removed = np.concatenate([np.zeros(11), outer[np.triu_indices(11)], outer.ravel(), np.zeros(121)])
    assert_allclose(plain - centred, removed, atol=1e-5)


def test_threads_and_layouts_change_nothing():
    phi = array(300, 400, 9)
    with threads(1):
        expected = region_features(phi, 3)
    with threads(3):
        assert_array_equal(region_features(np.asfortranarray(phi, np.float64), 3), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": 0}, "grid=0"),
        ({"displacements": "papers"}, "Did you mean paper"),
        ({"displacements": [(0, 0)]}, "always included"),
        ({"displacements": [(0, 1, 2)]}, "displacements="),
        ({"distance": [1, 1]}, "repeats"),
        ({"distance": 0}, "distance=0"),
        ({"order": 3}, "order=3"),
        ({"order": 2}, "145,772 values"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(LvsglsError, match=message):
        region_features(array(4, 4, 24), **settings)
