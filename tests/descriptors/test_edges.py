import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.descriptors.edges import SOBEL_GAIN, canny
from lvsgls.descriptors.smoothing import smooth


def opencv_canny(image, smoothing, low, high):
    levels = np.rint(smooth(image, smoothing) * 255).astype(np.uint8)
    return cv2.Canny(levels, low * SOBEL_GAIN, high * SOBEL_GAIN, L2gradient=True) > 0


@given(
    st.integers(1, 60), st.integers(1, 200), st.sampled_from([0, 1, 2.5]), st.floats(0.01, 0.2), st.booleans()
)
def test_matches_opencv(height, width, smoothing, high, binary):
    image = np.random.default_rng([height, width]).random((height, width), np.float32)
    image = image.round() if binary else image
    np.testing.assert_array_equal(
        canny(image, smoothing, 0.002, high), opencv_canny(image, smoothing, 0.002, high)
    )


def test_a_weak_edge_is_followed_across_words_and_bands():
    y, x = np.mgrid[-450:450, -450:450]
    image = (0.1 * (np.hypot(y, x) < 400) * (1 + 5 * np.exp(-(np.hypot(y, x - 400) ** 2) / 2000))).astype(
        np.float32
    )
    with threads(3):
        edges = canny(image, 1.5, 0.01, 0.1)
    assert edges[:, :100].any()
    np.testing.assert_array_equal(edges, opencv_canny(image, 1.5, 0.01, 0.1))


def test_thresholds_must_be_in_order():
    with pytest.raises(LvsglsError, match="must not be above high"):
        canny(np.zeros((5, 5)), low=0.2, high=0.1)
