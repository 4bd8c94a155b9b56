import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from lvsgls.core.errors import LvsglsError
from lvsgls.data.images import read_image
from lvsgls.descriptors.gist import color_gist, gist
from tests.naive import global_descriptors as naive


def picture(*shape):
    """Blobs with sharp outlines, under a little noise."""
    rng = np.random.default_rng(0)
    blobs = gaussian_filter(rng.normal(size=shape), 4, axes=(0, 1)) > 0
    return (0.2 + 0.5 * blobs + 0.1 * rng.random(shape)).astype(np.float32)


def error(ours, expected):
    return np.linalg.norm(ours - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("settings", [(4, 256, 6, 6), (8, 128, 4, 8), (3, 75, 3, 4), (16, 64, 2, 2)])
def test_is_within_a_hundredth_of_full_size_filtering(settings):
    image = picture(83, 150)
    assert error(gist(image, *settings), naive.gist(image, *settings)) < 0.01


def test_is_exact_where_no_sample_is_skipped():
    image = picture(40, 50, 3)
    assert error(color_gist(image, 16, 32, 3, 6), naive.gist(image, 16, 32, 3, 6)) < 0.002


def test_holds_on_a_photograph(shared):
    image = read_image(min((shared / "data" / "scene15").glob("*/*.jpg")))
    assert error(gist(image), naive.gist(image, 4, 256, 6, 6)) < 0.01


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (1, 2), (2, 3)])
def test_a_wave_excites_its_own_filter(scale, orientation):
    y, x = np.mgrid[:256, :256]
    angle, frequency = np.pi * orientation / 6, 0.3 / 1.85**scale
    wave = 0.5 + 0.1 * np.sin(2 * np.pi * frequency * (x * np.cos(angle) - y * np.sin(angle)))
    assert (gist(wave).argmax(axis=2) == 6 * scale + orientation).all()


def test_a_grey_image_repeats_its_gist_in_colour():
    image = picture(30, 31)
    np.testing.assert_array_equal(color_gist(image), np.tile(gist(image), 3))


@pytest.mark.parametrize("level", [0, 0.6])
def test_a_flat_image_gives_zeros(level):
    np.testing.assert_allclose(gist(np.full((1, 7), level)), np.zeros((4, 4, 36)), atol=1e-5)


def test_cells_must_hold_a_pixel():
    with pytest.raises(LvsglsError, match="grid=17"):
        gist(picture(9, 9), grid=17, size=16)
