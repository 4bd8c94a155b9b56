"""Gaussian smoothing, several times as fast as SciPy's on small images."""

from functools import lru_cache

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.products import REGISTER
from lvsgls.core.simd import keep_rolled, load_lanes, store

_RUN = 4 * REGISTER  # pixels smoothed at once


@lru_cache(maxsize=64)
def _half_gaussian(sigma: float) -> Floats:
    """The centre tap and those on one side, out to four sigmas."""
    taps = np.exp(-0.5 * (np.arange(int(4 * sigma + 0.5) + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


def smooth(image: Floats, sigma: float) -> Floats:
    """An (H, W) image under a Gaussian, with its border repeated; the image itself if sigma is 0."""
    if sigma == 0:
        return image
    if (width := image.shape[1]) < _RUN:
        return smooth(image.take(np.arange(_RUN), axis=1, mode="clip"), sigma)[:, :width].copy()
    image = np.ascontiguousarray(image)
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
    for y in range(start, stop):
        for run in range(0, width, _RUN):
            x = min(run, width - _RUN)  # the last run overlaps the one before
            sums = load_lanes(image, y * width + x, _RUN) * taps[0]
            for offset in range(1, radius + 1):
                keep_rolled()
                above, below = max(y - offset, 0) * width + x, min(y + offset, height - 1) * width + x
                sums += (load_lanes(image, above, _RUN) + load_lanes(image, below, _RUN)) * taps[
                    np.uint64(offset)
                ]
            store(extended, radius + x, sums)
        for x in range(radius):
            keep_rolled()
            extended[x], extended[radius + width + x] = extended[radius], extended[radius + width - 1]
        for run in range(0, width, _RUN):
            x = radius + min(run, width - _RUN)
            sums = load_lanes(extended, x, _RUN) * taps[0]
            for offset in range(1, radius + 1):
                keep_rolled()
                pair = load_lanes(extended, x - offset, _RUN) + load_lanes(extended, x + offset, _RUN)
                sums += pair * taps[np.uint64(offset)]
            store(out, y * width + x - radius, sums)
