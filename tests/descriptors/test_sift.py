import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.ndimage import gaussian_filter

import lvsgls
from lvsgls.descriptors.smoothing import smooth
from tests.naive import lvs as naive, vlfeat
from tests.pictures import texture

needs_vlfeat = pytest.mark.skipif(vlfeat.LIBRARY is None, reason="VLFeat is not installed")


@given(
    st.sampled_from([4, 8, 12, 16]),
    st.integers(0, 14),
    st.integers(0, 20),
    st.integers(2, 19),
    st.sampled_from([0, 0.5]),
)
def test_follows_its_definition(patch, taller, wider, step, floor):
    image = texture(3 * patch // 4 + 1 + taller, 3 * patch // 4 + 1 + wider)
    ours = lvsgls.dense_sift(image, step, patch, contrast_floor=floor)
    np.testing.assert_allclose(ours, naive.dense_sift(image, step, patch, floor), atol=1e-4)


def assert_like_vlfeat(image, step):
    ours, theirs = lvsgls.dense_sift(image, step, contrast_floor=0), vlfeat.dense_sift(image, step)
    assert ours.shape == theirs.shape
    assert np.mean((ours * theirs).sum(axis=2)[1:-1, 1:-1] > 0.999) >= 0.95


@needs_vlfeat
@pytest.mark.parametrize("step", [1, 3, 4, 5, 6, 8, 13])
def test_agrees_with_vlfeat(step):
    assert_like_vlfeat(texture(77, 102), step)


@needs_vlfeat
@pytest.mark.parametrize("step", [5, 6, 8])
def test_agrees_with_vlfeat_on_photographs(shared, step):
    for name in ("Forest", "Kitchen", "Street"):
        assert_like_vlfeat(lvsgls.read_image(shared / "data" / "scene15" / name / "image_0002.jpg"), step)


@given(st.integers(1, 30), st.integers(1, 30), st.sampled_from([0.3, 1.0, 4.0]))
def test_smoothing_agrees_with_scipy(height, width, sigma):
    image = np.random.default_rng(0).random((height, width), np.float32)
    np.testing.assert_allclose(smooth(image, sigma), gaussian_filter(image, sigma, mode="nearest"), atol=1e-6)


def test_root_sift_is_the_root_of_the_l1_normalised_descriptor():
    image = texture(40, 50)
    plain = lvsgls.dense_sift(image, contrast_floor=0)
    np.testing.assert_allclose(
        lvsgls.dense_sift(image, contrast_floor=0, root=True) ** 2,
        plain / plain.sum(2, keepdims=True),
        atol=1e-6,
    )


@pytest.mark.parametrize("smoothing", [0, 1.5])
def test_a_flat_image_gives_zeros(smoothing):
    assert abs(lvsgls.dense_sift(np.full((30, 41), 0.7), smoothing=smoothing)).max() < 1e-6


def test_any_array_of_one_picture_gives_the_same_descriptors():
    picture = np.uint8(texture(40, 50) * 255)
    frozen = (picture / 255).astype(np.float32)
    frozen.flags.writeable = False
    twins = [
        picture.astype(np.uint16) * 257,
        picture / 255,
        np.asfortranarray(picture),
        picture.repeat(2, 1)[:, ::2],
        frozen,
    ]
    for twin in twins:
        np.testing.assert_allclose(lvsgls.dense_sift(twin), lvsgls.dense_sift(picture), atol=1e-5)


def test_bands_of_a_large_image_join_exactly():
    image, results = texture(700, 900), []
    for count in (1, 3):
        with lvsgls.threads(count):
            results.append(lvsgls.lvs(lvsgls.dense_sift(image, step=5, smoothing=2.0), normalization="l1"))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("image", "settings", "message"),
    [
        (np.zeros((12, 40)), {}, "at least 13 x 13"),
        (np.zeros((40, 40)), {"patch": 10}, "multiple of 4"),
        (np.zeros((40, 40)), {"step": 0}, "step=0"),
        (np.full((40, 40), np.nan), {}, "NaN"),
    ],
)
def test_refusals_name_the_cause(image, settings, message):
    with pytest.raises(lvsgls.LvsglsError, match=message):
        lvsgls.dense_sift(image, **settings)
