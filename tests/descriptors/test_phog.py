import numpy as np
import pytest
from hypothesis import given, strategies as st

from lvsgls.core.parallel import threads
from lvsgls.descriptors.edges import canny
from lvsgls.descriptors.phog import phog, phog_pyramid
from lvsgls.descriptors.smoothing import smooth
from tests.naive import global_descriptors as naive


def noise_image(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@given(st.integers(12, 40), st.integers(12, 140), st.integers(1, 8), st.integers(1, 40), st.booleans())
def test_matches_the_definition(height, width, grid, bins, signed):
    image = noise_image(height, width)
    expected = naive.phog(smooth(image, 1.0), canny(image), grid, bins, signed)
    ours = phog(image, grid, bins=bins, signed=signed) * expected.sum()
    misplaced = 0.03 / 180 * bins  # the error of the table of angles, in bins
    np.testing.assert_allclose(ours, expected, atol=2 * misplaced * expected.max())


@pytest.mark.parametrize(("turns", "expected"), [(0, 0), (1, 6), (2, 4), (3, 2)])
def test_a_step_votes_for_one_bin(turns, expected):
    step = np.rot90(np.tile(np.arange(32) > 15, (32, 1)), turns)
    np.testing.assert_allclose(phog(step, 1, bins=8, signed=True)[0, 0], np.eye(8)[expected], atol=1e-6)


@pytest.mark.parametrize("grids", [(1, 2, 4, 8), (1, 3, 6), (1,)])
def test_the_pyramid_holds_every_level(grids):
    image = noise_image(45, 70)
    expected = np.concatenate([phog(image, grid).ravel() for grid in grids]) / len(grids)
    np.testing.assert_allclose(phog_pyramid(phog(image, grids[-1])), expected, atol=1e-7)
    np.testing.assert_allclose(phog(image, grids[-1], pyramid=True), expected[None, None], atol=1e-7)


def test_a_flat_image_gives_zeros():
    np.testing.assert_array_equal(phog(np.full((8, 9), 0.4), pyramid=True), np.zeros((1, 1, 1700)))


def test_threads_change_nothing():
    image = noise_image(1501, 1400)
    with threads(1):
        serial = phog(image)
    with threads(3):
        np.testing.assert_array_equal(phog(image), serial)
