import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.ndimage import gaussian_filter

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.descriptors.self_similarity import self_similarity
from tests.naive import self_similarity as naive


def noise_image(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize(
    ("shape", "radius", "step", "patch"),
    [((21, 48), 8, 5, 5), ((7, 11), 4, 1, 5), ((700, 5), 4, 7, 5), ((9, 20, 3), 5, 2, 3), ((3, 2), 40, 5, 5)],
)
def test_matches_the_definition(shape, radius, step, patch):
    image = noise_image(*shape)
    ours = self_similarity(image, radius, step, patch, noise=3.0, color=len(shape) == 3)
    np.testing.assert_allclose(ours, naive.self_similarity(image, radius, step, patch, 3.0), atol=1e-5)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(4, 30), st.integers(1, 50))
def test_no_bin_is_empty_on_a_flat_image(height, width, radius, step):
    out = self_similarity(np.full((height, width), 0.3), radius, step)
    np.testing.assert_array_equal(out, np.ones((-(-height // step), -(-width // step), 24)))


def test_stripes_resemble_themselves_along_their_length():
    out = self_similarity(np.repeat(noise_image(60, 1), 60, axis=1))[6, 6].reshape(3, 8)
    assert (out[:, [0, 4]] == 1).all()
    assert (out[:, [2, 6]] < 1).all()


def test_sharpness_is_a_power_of_the_definition():
    image = noise_image(21, 30)
    expected = naive.self_similarity(image, 6, 2, 3, 0.005) ** 4
    np.testing.assert_allclose(self_similarity(image, 6, 2, 3, sharpness=4), expected, atol=1e-5)


def test_smoothing_comes_first():
    image = noise_image(60, 60)
    expected = self_similarity(gaussian_filter(image, 1.0, mode="nearest"))
    np.testing.assert_allclose(self_similarity(image, smoothing=1.0), expected, atol=0.01)


def test_threads_change_nothing():
    image = noise_image(301, 257)
    with threads(1):
        serial = self_similarity(image, step=3)
    with threads(3):
        np.testing.assert_array_equal(self_similarity(image, step=3), serial)


@pytest.mark.parametrize(
    "setting", [{"radius": 3}, {"patch": 4}, {"noise": 0}, {"step": 0}, {"sharpness": 0}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(LvsglsError, match=next(iter(setting))):
        self_similarity(noise_image(9, 9), **setting)
