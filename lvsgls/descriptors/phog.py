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


def phog(
    image: ArrayLike,
    grid: int = 8,
    smoothing: float = 1.0,
    low: float = 0.01,
    high: float = 0.025,
    bins: int = 20,
    signed: bool = False,
    pyramid: bool = False,
) -> Floats:
    """Histograms of the gradient's orientation on Canny edges, weighted by its magnitude: (grid, grid, bins).

    Together they sum to 1, or to 0 without edges. Bin k is centred at k / bins of 180 degrees, or of 360 if
    `signed`. With `pyramid` the result is their `phog_pyramid`, as (1, 1, D). See `canny` for the rest.
    """
    return PHOG(grid, smoothing, low, high, bins, signed, pyramid)(image)


def phog_pyramid(cells: ArrayLike) -> Floats:
    """The vector of all levels, coarsest first, from the finest level's (grid, grid, bins), with one l1 norm.

    The grid is halved while it is even, and the first level is the whole image: 8 gives 1, 2, 4 and 8.
    """
    levels = [as_descriptors(cells)]
    while (rows := len(levels[0])) % 2 == 0 and (cols := levels[0].shape[1]) % 2 == 0:
        levels.insert(0, levels[0].reshape(rows // 2, 2, cols // 2, 2, -1).sum(axis=(1, 3)))
    if levels[0].shape[:2] != (1, 1):
        levels.insert(0, levels[0].sum(axis=(0, 1)))
    return _unit_sum(np.concatenate([level.ravel() for level in levels]))


class PHOG(EdgeDescriptor):
    """The settings of `phog`."""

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
