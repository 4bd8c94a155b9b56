"""Gaussian smoothing, several times as fast as SciPy's on small images."""

from functools import lru_cache

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import parallel_bands


@lru_cache(maxsize=64)
def _half_gaussian(sigma: float) -> Floats:
    """The centre tap and those on one side, out to four sigmas."""
    taps = np.exp(-0.5 * (np.arange(int(4 * sigma + 0.5) + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


def smooth(image: Floats, sigma: float) -> Floats:
    """An (H, W) image under a Gaussian, with its border repeated; the image itself if sigma is 0."""
    if sigma == 0:
        return image
    taps, out = _half_gaussian(sigma), np.empty_like(image)
    parallel_bands(
        lambda start, stop: _smooth_rows(image, taps, start, stop, out), len(image), len(taps) * image.size
    )
    return out


@kernel
def _smooth_rows(image: Floats, taps: Floats, start: int, stop: int, out: Floats) -> None:
    height, width = image.shape
    radius = len(taps) - 1
    extended = np.empty(width + 2 * radius, np.float32)
    middle = extended[radius : radius + width]
    for y in range(start, stop):
        row, result = image[y], out[y]
        for x in range(width):
            middle[x] = taps[0] * row[x]
        for offset in range(1, radius + 1):
            weight, above, below = taps[offset], image[max(y - offset, 0)], image[min(y + offset, height - 1)]
            for x in range(width):
                middle[x] += weight * (above[x] + below[x])
        extended[:radius] = middle[0]
        extended[radius + width :] = middle[width - 1]
        for x in range(width):
            result[x] = taps[0] * middle[x]
        for offset in range(1, radius + 1):
            weight, left, right = taps[offset], extended[radius - offset :], extended[radius + offset :]
            for x in range(width):
                result[x] += weight * (left[x] + right[x])
