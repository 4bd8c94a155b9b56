"""Higher-order local auto-correlation (Otsu and Kurita) of Canny edges and of colours."""

from collections.abc import Sequence
from itertools import combinations
from math import ceil
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.limits import SCALES, Grid
from lvsgls.core.settings import Between, Pixels, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.edges import WORD, EdgeDescriptor
from lvsgls.descriptors.global_features import AS_REGIONS
from lvsgls.descriptors.smoothing import smooth
from lvsgls.encoders.autocorrelation import region_features

Resolution = Annotated[float, Between(0.01, 1)]

u64 = np.uint64
_CENTRE = 4  # of a 3 x 3 window whose pixels are numbered row-major


def _masks() -> Array:
    """The two pixels that each of the 25 masks multiplies with the centre; the centre itself stands for none."""
    by_shape: dict[frozenset[tuple[int, int]], tuple[int, int]] = {}
    for pair in combinations([pixel for pixel in range(9) if pixel != _CENTRE], 2):
        points = [divmod(pixel, 3) for pixel in (_CENTRE, *pair)]
        top, left = min(points)
        by_shape.setdefault(frozenset((y - top, x - left) for y, x in points), pair)
    return np.array([(_CENTRE, pixel) for pixel in (_CENTRE, 5, 8, 7, 6)] + list(by_shape.values()))


MASKS = _masks()


class HLAC(EdgeDescriptor):
    """Higher-order local auto-correlation of Canny edges: 25 masks of 3 x 3 pixels in each cell.

    Parameters
    ----------
    grid : int, default=4
        Cells along each side of the image, from 1 to 256. The default for objects is 8.
    smoothing : float, default=1.0
        The sigma in pixels of a Gaussian that is applied before the edges are found, from 0 to 100.
    low : float, default=0.01
        The least slope along an edge, per pixel, where black is 0 and white 1. From 0 to `high`.
    high : float, default=0.025
        The slope that an edge must reach somewhere, from `low` to 1.
    resolutions : list of float, default=(1.0, 0.5)
        Up to 16 factors by which the image is shrunk first, each from 0.01 to 1. Each gives 25 values.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.HLAC(grid=2)(image).shape
    (2, 2, 50)
    """

    name = "hlac"
    title = "HLAC"
    suggests = AS_REGIONS

    resolutions: Annotated[Sequence[Resolution], SCALES] = setting((1.0, 0.5), "Resolutions")

    def least_side(self) -> int:
        return ceil(self.grid / min(self.resolutions))

    def compute(self, image: Floats) -> Floats:
        return np.concatenate([self._shares(_shrink(image, factor)) for factor in self.resolutions], axis=2)

    def _shares(self, image: Floats) -> Floats:
        out = np.zeros((self.grid, self.grid, len(MASKS)), np.float32)
        _mask_shares(self.edge_bits(smooth(image, self.smoothing)), image.shape[1], MASKS, out)
        return out


class ColorHLAC(Descriptor):
    """The auto-correlation of RGB pixels in each cell of a grid (Eq. 18 of the GLS paper).

    Parameters
    ----------
    grid : int, default=4
        Cells along each side of the image, from 1 to 256. The default for objects is 8.
    distance : int, default=1
        Pixels between the two colours of a product, from 1 to 4,096. Products that reach past the image are
        left out.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96, 3))
    >>> lvsgls.ColorHLAC(grid=2)(image).shape
    (2, 2, 45)
    """

    name = "color_hlac"
    title = "Colour HLAC"
    suggests = AS_REGIONS
    worth_caching = False

    grid: Grid = setting(4, "Grid size", objects=8)
    distance: Pixels = setting(1, "Displacement distance")

    @property
    def needs_color(self) -> bool:
        return True

    def least_side(self) -> int:
        return self.grid

    def compute(self, image: Floats) -> Floats:
        moments = region_features(image, grid=self.grid, displacements="paper", distance=self.distance)
        return moments.reshape(self.grid, self.grid, -1)


def color_hlac(image: ArrayLike, grid: int = ColorHLAC.grid, distance: int = ColorHLAC.distance) -> Floats:
    """Describe an image by the auto-correlation of each cell's colours.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    grid, distance
        See `ColorHLAC`.

    Returns
    -------
    ndarray of shape (grid, grid, 45)
        Each cell's 3 means, 6 products within a pixel, and 9 products for each of four directions.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96, 3))
    >>> lvsgls.color_hlac(image, grid=2).shape
    (2, 2, 45)
    """
    return ColorHLAC(grid, distance)(image)


def hlac(
    image: ArrayLike,
    grid: int = HLAC.grid,
    smoothing: float = HLAC.smoothing,
    low: float = HLAC.low,
    high: float = HLAC.high,
    resolutions: Sequence[float] = HLAC.resolutions,
) -> Floats:
    """Describe an image by the HLAC of each cell's edges.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    grid, smoothing, low, high, resolutions
        See `HLAC`.

    Returns
    -------
    ndarray of shape (grid, grid, 25 * len(resolutions))
        The share of a cell's pixels at which each mask lies wholly on edges.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.hlac(image, grid=2).shape
    (2, 2, 50)
    """
    return HLAC(grid, smoothing, low, high, resolutions)(image)


def _shrink(image: Floats, factor: float) -> Floats:
    if factor == 1:
        return image
    import cv2

    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


@helper
def _set_bits(word: np.uint64) -> np.uint64:
    """LLVM knows this idiom, and makes one instruction of it."""
    word -= word >> u64(1) & u64(0x5555555555555555)
    word = (word & u64(0x3333333333333333)) + (word >> u64(2) & u64(0x3333333333333333))
    return (word + (word >> u64(4)) & u64(0x0F0F0F0F0F0F0F0F)) * u64(0x0101010101010101) >> u64(56)


@kernel
def _mask_shares(bits: Array, width: int, masks: Array, out: Floats) -> None:
    height, grid = len(bits) - 2, len(out)
    window, counts, pixels = np.empty(9, u64), np.empty(len(masks), u64), masks.astype(u64)
    for row, col in np.ndindex(grid, grid):
        top, bottom = -(-row * height // grid), -(-(row + 1) * height // grid)
        left, right = -(-col * width // grid), -(-(col + 1) * width // grid)
        counts[:] = 0
        for word in range(left // WORD, (right - 1) // WORD + 1):
            before, after = max(left - word * WORD, 0), max((word + 1) * WORD - right, 0)
            inside = ~u64(0) << u64(before) & ~u64(0) >> u64(after)
            for y in range(top, bottom):
                centres = bits[y + 1, word + 1] & inside
                if not centres:
                    continue
                for dy in range(3):
                    middle = bits[y + dy, word + 1]
                    window[3 * dy] = centres & (middle << u64(1) | bits[y + dy, word] >> u64(63))
                    window[3 * dy + 1] = centres & middle
                    window[3 * dy + 2] = centres & (middle >> u64(1) | bits[y + dy, word + 2] << u64(63))
                for mask in range(len(masks)):
                    counts[mask] += _set_bits(window[pixels[mask, 0]] & window[pixels[mask, 1]])
        for mask in range(len(masks)):
            out[row, col, mask] = counts[mask] / ((bottom - top) * (right - left))
