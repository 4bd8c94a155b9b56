"""Local binary patterns against scikit-image's, on 8-bit images."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from skimage.feature import local_binary_pattern

from experiments.benchmarks.comparison import Comparison, each
from lvsgls.core.arrays import Array, Floats
from lvsgls.descriptors.lbp import LBP, lbp, lbp_codes

VARIANTS = [(8, 1, "default"), (8, 1, "ror"), (8, 1, "uniform"), (16, 2, "nri_uniform"), (24, 3, "uniform")]


def scikit_histograms(image: Array) -> Array:
    """Those of `lbp` with its defaults."""
    rows, cols = (np.arange(side) * LBP.grid // side for side in image.shape)
    bins = LBP.points * (LBP.points - 1) + 3
    firsts, scales = (rows[:, None] * LBP.grid + cols) * bins, []
    for radius in LBP.radius:
        codes = local_binary_pattern(image, LBP.points, radius, "nri_uniform").astype(int)
        counts = np.bincount((firsts + codes).ravel(), minlength=LBP.grid**2 * bins)
        scales.append(counts.reshape(LBP.grid, LBP.grid, bins))
    return np.dstack(scales) / scales[0].sum(axis=2, keepdims=True)


def comparisons(images: list[Floats]) -> Iterator[Comparison]:
    images = [np.rint(255 * image).astype(np.uint8) for image in images[:6]]
    peers = {"scikit-image": partial(each, scikit_histograms, images)}
    yield Comparison("LBP", partial(each, lbp, images), peers, np.allclose, 5)
    for points, radius, method in VARIANTS:
        yield Comparison(
            f"LBP codes, P={points} R={radius} {method}",
            partial(each, lbp_codes, images, points=points, radius=radius, method=method),
            {"scikit-image": partial(each, local_binary_pattern, images, P=points, R=radius, method=method)},
            np.array_equal,
            5,
        )
