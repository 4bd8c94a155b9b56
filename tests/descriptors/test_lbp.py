import numpy as np
import pytest
from hypothesis import given, strategies as st

import lvsgls
from lvsgls import lbp, lbp_codes
from tests.naive import lbp as naive

METHODS = ["default", "ror", "uniform", "nri_uniform"]


def noise(height, width):
    return np.random.default_rng(0).random((height, width), np.float32)


def terraces(dtype=np.uint8):
    """Flat areas, slopes and black, so that most comparisons are ties."""
    y, x = np.mgrid[:70, :300]
    image = np.where(y < 35, (y // 9 * 37 + x // 7 * 11) % 200, (x + y) % 256) * (x % 100 > 9)
    return (image + (noise(70, 300) > 0.97)).astype(dtype)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("points", "radius"), [(4, 1), (8, 1), (12, 1.5), (16, 2), (24, 3), (7, 0.4), (8, 90)]
)
def test_codes_are_scikit_images_with_ties_and_borders(points, radius, method):
    theirs = pytest.importorskip("skimage.feature").local_binary_pattern
    for image in (terraces(), terraces(np.int32).T - 50):
        np.testing.assert_array_equal(
            lbp_codes(image, points, radius, method), theirs(image, points, radius, method)
        )


@pytest.mark.parametrize("image", [terraces(), terraces(np.uint16) * 100])
def test_histograms_settle_ties_on_the_files_own_levels(image):
    per_pixel = lbp(image, 8, 2, "default", cell=1)
    np.testing.assert_array_equal(per_pixel.argmax(axis=2), lbp_codes(image, 8, 2))


@pytest.mark.parametrize("method", METHODS)
@given(st.integers(1, 9), st.integers(1, 14), st.integers(4, 9), st.floats(0.5, 4), st.integers(1, 5))
def test_any_shape_follows_the_definition(method, height, width, points, radius, grid):
    image, grid = noise(height, width), min(grid, height, width)
    codes = naive.codes(image, points, radius, method)
    np.testing.assert_array_equal(lbp_codes(image, points, radius, method), codes)
    expected = naive.histograms(codes, points, method, grid, grid)
    np.testing.assert_allclose(lbp(image, points, radius, method, grid), expected, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_32_points_fit_the_codes(method):
    image = noise(9, 9) / 9 + np.arange(9)
    np.testing.assert_array_equal(lbp_codes(image, 32, 2, method), naive.codes(image, 32, 2, method))


@pytest.mark.parametrize("method", ["ror", "uniform"])
def test_a_quarter_turn_changes_no_invariant_histogram(method):
    image = noise(30, 40)
    np.testing.assert_array_equal(
        lbp(image, method=method, grid=1), lbp(np.rot90(image), method=method, grid=1)
    )


def test_radii_lie_side_by_side_whatever_the_thread_count():
    image = noise(500, 600)
    with lvsgls.threads(1):
        apart = np.dstack([lbp(image, 8, 1, cell=9), lbp(image, 16, 2, cell=9)])
    with lvsgls.threads(3):
        np.testing.assert_array_equal(lbp(image, [8, 16], [1, 2], cell=9), apart)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"points": [8, 16], "radius": [1, 2, 3]}, "one for each"),
        ({"points": 24, "method": "ror"}, "too many bins"),
        ({"points": 33}, "from 2 to 32"),
        ({"method": "var"}, "nri_uniform"),
        ({"cell": 700}, "at least 700 x 700"),
        ({"cell": 1, "points": 12, "method": "default"}, "larger cells"),
    ],
)
def test_refusals_name_the_cause(settings, message):
    with pytest.raises(lvsgls.LvsglsError, match=message):
        lbp(noise(600, 600), **settings)
