import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.descriptors.hog import hog
from lvsgls.descriptors.sift_cell import sift_cell
from tests.naive import gls as naive

IMAGE = np.random.default_rng(0).random((40, 50), np.float32)
RAW = {"smoothing": 0.0, "normalization": "none", "root": False}


@given(
    kind=st.sampled_from([(hog, 9, 180), (sift_cell, 8, 360)]),
    shape=st.tuples(st.integers(5, 14), st.integers(5, 19)),
    cell=st.integers(1, 5),
    step=st.integers(1, 6),
    smoothing=st.sampled_from([0.0, 1.0]),
    normalization=st.sampled_from(["block", "cell", "none"]),
    contrast_floor=st.sampled_from([0.0, 0.1]),
    root=st.booleans(),
)
def test_against_the_definition(kind, shape, **settings):
    describe, bins, degrees = kind
    image, power = IMAGE[: shape[0], : shape[1]], 1 + settings["root"]
    expected = naive.cell_descriptors(image, bins, degrees, **settings)
    assert_allclose(describe(image, **settings) ** power, expected**power, atol=3e-4)


@pytest.mark.parametrize("degrees", [0, 40, 90, 179.9, 180, 315])
@pytest.mark.parametrize(("describe", "period"), [(hog, 180), (sift_cell, 360)])
def test_a_ramp_keeps_its_mass_in_its_direction(describe, period, degrees):
    y, x = np.mgrid[:15, :17]
    ramp = 0.5 + 0.02 * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))
    cells = describe(ramp, cell=3, step=3, **RAW)
    assert_allclose(cells.sum(axis=2), 0.02, rtol=1e-3)
    bins = cells.shape[2]
    gaps = (cells.argmax(axis=2) - degrees * bins / period) % bins
    assert (np.minimum(gaps, bins - gaps) <= 0.501).all()


def test_scales_share_their_centres():
    both = sift_cell(IMAGE, cell=[1, 5], step=1, **RAW | {"smoothing": [0.0, 1.0]})
    assert_array_equal(both[..., :8], sift_cell(IMAGE, cell=1, step=1, **RAW)[2:-2, 2:-2])
    assert_array_equal(both[..., 8:], sift_cell(IMAGE, cell=5, step=1, **RAW | {"smoothing": 1.0}))


@pytest.mark.parametrize("normalization", ["block", "cell", "none"])
def test_one_colour_gives_zeros(normalization):
    assert not hog(np.full((9, 9), 0.7), smoothing=1.0, normalization=normalization).any()


def test_threads_change_nothing():
    image = np.random.default_rng(0).random((700, 600), np.float32)
    with threads(1):
        expected = hog(image, cell=2, step=1)
    with threads(3):
        assert_array_equal(hog(image, cell=2, step=1), expected)


def test_refusals():
    with pytest.raises(LvsglsError, match="at least 45 x 45"):
        sift_cell(IMAGE, cell=[2, 45])
    with pytest.raises(LvsglsError, match="one for each"):
        sift_cell(IMAGE, cell=2, smoothing=[0.0, 1.0])
