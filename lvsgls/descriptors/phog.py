"""The pyramid histogram of oriented gradients (Bosch, Zisserman and Munoz).

Few pixels are edges and the cells stretch with the image, so this visits the edges one by one, where
`gradients` slides a fixed window over every pixel. Gradients and bins are defined as they are there.
"""

from functools import lru_cache
from typing import Annotated

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, as_descriptors
from lvsgls.core.jit import kernel
from lvsgls.core.limits import Grid
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, setting
from lvsgls.descriptors.edges import WORD, EdgeDescriptor
from lvsgls.descriptors.global_features import AS_REGIONS
from lvsgls.descriptors.smoothing import smooth

f32 = np.float32
_STEPS = 2048  # of the table of angles in a quarter turn: an error of at most 0.03 degrees


def phog_pyramid(cells: ArrayLike) -> Floats:
    """Build PHOG's vector of all levels from the finest level's cells.

    The grid is halved while it is even, and the first level is the whole image: 8 gives 1, 2, 4 and 8.

    Parameters
    ----------
    cells : array_like of shape (grid, grid, bins)
        Histograms, as `phog` gives them.

    Returns
    -------
    ndarray of shape (D,)
        The levels, coarsest first, with one l1 norm.

    Examples
    --------
    >>> lvsgls.phog_pyramid(np.ones((4, 4, 10))).shape  # 1 + 4 + 16 cells
    (210,)
    """
    levels = [as_descriptors(cells)]
    while (rows := len(levels[0])) % 2 == 0 and (cols := levels[0].shape[1]) % 2 == 0:
        levels.insert(0, levels[0].reshape(rows // 2, 2, cols // 2, 2, -1).sum(axis=(1, 3)))
    if levels[0].shape[:2] != (1, 1):
        levels.insert(0, levels[0].sum(axis=(0, 1)))
    return _unit_sum(np.concatenate([level.ravel() for level in levels]))


class PHOG(EdgeDescriptor):
    """Histograms of the gradient's orientation on Canny edges, weighted by its magnitude.

    Parameters
    ----------
    grid : int, default=8
        Cells along each side of the finest level, from 1 to 256. The pyramid's level 3 has 8.
    smoothing : float, default=1.0
        The sigma in pixels of a Gaussian that is applied before the edges are found, from 0 to 100.
    low : float, default=0.01
        The least slope along an edge, per pixel, where black is 0 and white 1. From 0 to `high`.
    high : float, default=0.025
        The slope that an edge must reach somewhere, from `low` to 1.
    bins : int, default=20
        Orientations, from 1 to 360. Bin k is centred at `k / bins` of their range.
    signed : bool, default=False
        Orientations range over 360 degrees, and not 180. It has no effect with one bin.
    pyramid : bool, default=False
        Give all levels as one cell (see `phog_pyramid`), in place of the finest level's cells. It has no
        effect with `grid=1`.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.PHOG(grid=4)(image).shape
    (4, 4, 20)
    """

    name = "phog"
    title = "PHOG"
    suggests = AS_REGIONS

    grid: Grid = setting(8, "Grid size")
    bins: Annotated[int, Between(1, 360)] = setting(20, "Orientation bins")
    signed: bool = setting(False, "Signed orientations")
    pyramid: bool = setting(False, "Pyramid")

    def idle_settings(self) -> list[str]:
        idle = {"signed": self.bins == 1, "pyramid": self.grid == 1}
        return [name for name, is_idle in idle.items() if is_idle]

    def compute(self, image: Floats) -> Floats:
        smoothed = smooth(image, self.smoothing)
        bits, places = self.edge_bits(smoothed), _places(self.bins, self.signed)
        votes = np.zeros((self.grid, self.grid, self.bins + 1))
        parallel_bands(
            lambda start, stop: _vote(smoothed, bits, places, start, stop, votes), self.grid, 4 * image.size
        )
        votes[..., 0] += votes[..., -1]
        cells = _unit_sum(votes[..., :-1])
        return phog_pyramid(cells)[None, None] if self.pyramid else cells


def phog(
    image: ArrayLike,
    grid: int = PHOG.grid,
    smoothing: float = PHOG.smoothing,
    low: float = PHOG.low,
    high: float = PHOG.high,
    bins: int = PHOG.bins,
    signed: bool = PHOG.signed,
    pyramid: bool = PHOG.pyramid,
) -> Floats:
    """Describe an image by the orientations of each cell's edges.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    grid, smoothing, low, high, bins, signed, pyramid
        See `PHOG`.

    Returns
    -------
    ndarray of shape (grid, grid, bins), or (1, 1, D) with `pyramid`
        Together the histograms sum to 1, or to 0 without edges.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.phog(image, grid=4).shape
    (4, 4, 20)
    """
    return PHOG(grid, smoothing, low, high, bins, signed, pyramid)(image)


def _unit_sum(values: Array) -> Floats:
    return (values / (values.sum() or 1)).astype(f32)


@lru_cache(maxsize=16)
def _places(bins: int, signed: bool) -> Floats:
    """Angles in bins, 0 <= place < bins, at the points of the diamond |dx| + |dy| = 1, by [dy < 0, dx]."""
    dx = np.linspace(-1, 1, 2 * _STEPS + 1)
    turns = np.arctan2(np.outer([1, -1], 1 - np.abs(dx)), dx) / (2 * np.pi if signed else np.pi)
    return (turns % 1 * bins).astype(f32) % f32(bins)


@kernel
def _vote(image: Floats, bits: Array, places: Floats, start: int, stop: int, votes: Array) -> None:
    """Fill these rows of cells. The last of a cell's bins + 1 votes belongs to its first bin."""
    height, width = image.shape
    grid, depth = votes.shape[1:]
    first_bins, columns = np.arange(width) * grid // width * depth, np.empty(width, np.int64)
    for y in range(-(-start * height // grid), -(-stop * height // grid)):
        count = 0
        for word in range(bits.shape[1] - 2):
            edges = bits[y + 1, word + 1]
            while edges:
                columns[count] = word * WORD + np.int64(trailing_zeros(edges))
                edges &= edges - np.uint64(1)
                count += 1
        above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
        cells, y_scale = votes[y * grid // height].ravel(), f32(0.5) if 0 < y < height - 1 else f32(1)
        for x in columns[:count]:
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            dx = (row[right] - row[left]) * (f32(0.5) if right - left == 2 else f32(1))
            dy = (below[x] - above[x]) * y_scale
            step = dx / (abs(dx) + abs(dy) + f32(1e-30)) * f32(_STEPS) + f32(_STEPS + 0.5)
            place = places[int(dy < 0), min(np.uint32(step), np.uint32(2 * _STEPS))]
            magnitude, lower = np.sqrt(dx * dx + dy * dy), int(place)
            upper_share = magnitude * (place - f32(lower))
            cells[first_bins[x] + lower] += magnitude - upper_share
            cells[first_bins[x] + lower + 1] += upper_share
