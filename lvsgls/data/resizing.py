"""Shrinking and enlarging. Sizes are (width, height)."""

from typing import Annotated

import numpy as np
from PIL import Image

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.settings import Between, Count, check_value

LARGEST_MIN_SIDE = 4096
MinSide = Annotated[int, Between(1, LARGEST_MIN_SIDE)] | None

_ONE_OPENCV_THREAD = 98_000  # pixels up to which OpenCV resizes without a thread pool of its own


def shrink(image: Floats, max_side: int | None) -> Floats:
    """A result of `as_image` with its longest side at most `max_side`; itself if it is that small."""
    check_max_side(max_side)
    return resize(image, fitted(image.shape[1], image.shape[0], max_side))


def enlarge(image: Floats, min_side: int | None) -> Floats:
    """A result of `as_image` with its longest side at least `min_side`; itself if it is that large."""
    height, width = image.shape[:2]
    if min_side is None or max(height, width) >= min_side:
        return image
    return resize(image, _scaled(width, height, min_side))


def check_max_side(max_side: int | None) -> None:
    if max_side is not None and not (type(max_side) is int and max_side > 0):
        check_value("max_side", max_side, Count | None)


def fitted(width: int, height: int, max_side: int | None) -> tuple[int, int]:
    """The (width, height) after shrinking."""
    if max_side is None or max(width, height) <= max_side:
        return width, height
    return _scaled(width, height, max_side)


def _scaled(width: int, height: int, side: int) -> tuple[int, int]:
    longest = max(width, height)
    return max(1, round(width * side / longest)), max(1, round(height * side / longest))


def resize(image: Floats, size: tuple[int, int]) -> Floats:
    """Bicubic resampling to (width, height), antialiased; the overshoot at edges is clipped."""
    if size == image.shape[1::-1]:
        return image
    low, high = image.min(), image.max()
    slight = max(image.shape[:2]) <= 1.25 * max(size) and size[0] * size[1] <= _ONE_OPENCV_THREAD
    if slight and low >= 0 and 0.1 < high <= 1:
        import cv2

        # This needs no antialiasing, and is several times as fast without. Integers keep flat areas flat.
        levels = image * np.float32(65535)
        levels += 0.5
        levels = cv2.resize(levels.astype(np.uint16), size, interpolation=cv2.INTER_CUBIC).astype(np.float32)
        return np.divide(levels, 65535, out=levels)
    planes = np.moveaxis(np.atleast_3d(image), 2, 0)
    resized = [Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC) for plane in planes]
    small = np.dstack([np.asarray(plane) for plane in resized])
    small.clip(low, high, out=small)
    return small.reshape(small.shape[:2] + image.shape[2:])


def block_means(pixels: Array, step: int) -> Array:
    """Samples of any type, averaged over blocks of `step` x `step`. Blocks at the far edges may be smaller."""
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).reduce(step))
    rows, cols = (np.arange(0, length, step) for length in pixels.shape[:2])
    bands = np.stack([pixels[row : row + step].mean(axis=0, dtype=np.float64) for row in rows])
    means = np.add.reduceat(bands, cols, axis=1)
    means /= np.diff(cols, append=pixels.shape[1]).reshape(-1, *[1] * (pixels.ndim - 2))
    return means.astype(pixels.dtype)
