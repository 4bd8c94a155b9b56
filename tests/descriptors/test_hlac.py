import numpy as np
import pytest
from hypothesis import given, strategies as st

from lvsgls.core.errors import LvsglsError
from lvsgls.descriptors.edges import canny
from lvsgls.descriptors.hlac import color_hlac, hlac
from tests.naive import global_descriptors as naive


@given(st.integers(5, 50), st.integers(5, 200), st.integers(1, 5))
def test_matches_the_masks(height, width, grid):
    image = np.random.default_rng([height, width]).random((height, width))
    expected = naive.hlac(canny(image, smoothing=0), grid)
    np.testing.assert_allclose(hlac(image, grid, smoothing=0, resolutions=[1]), expected, atol=1e-6)


def test_resolutions_are_concatenated():
    small = np.random.default_rng(0).integers(0, 256, (30, 41)) / 256
    large = small.repeat(2, axis=0).repeat(2, axis=1)
    expected = np.concatenate([hlac(image, resolutions=[1]) for image in (large, small)], axis=2)
    np.testing.assert_array_equal(hlac(large), expected)


def test_the_least_image_runs_and_a_smaller_one_is_refused():
    assert not hlac(np.ones((14, 14)), resolutions=[0.3]).any()
    with pytest.raises(LvsglsError, match="at least 14 x 14"):
        hlac(np.ones((13, 14)), resolutions=[0.3])


def test_color_hlac_holds_the_products_of_colours():
    image = np.random.default_rng(0).random((12, 18, 3))
    out, cell = color_hlac(image, grid=2, distance=2), image[:6, :9]
    assert out.shape == (2, 2, 45)
    np.testing.assert_allclose(out[0, 0, :3], cell.mean(axis=(0, 1)), rtol=1e-5)
    to_the_right = np.einsum("yxi,yxj->ij", cell, image[:6, 2:11]) / 54
    np.testing.assert_allclose(out[0, 0, 9:18], to_the_right.ravel(), rtol=1e-5)
    np.testing.assert_allclose(color_hlac(np.full((9, 9), 0.5))[..., 3:], 0.25)
