"""Local colour statistics (Clinchant et al. 2007): the mean and deviation of each colour in 4 x 4 cells."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.limits import check_array_size
from lvsgls.core.settings import Between, Pixels, setting
from lvsgls.core.simd import LANES, load, store
from lvsgls.descriptors.base import Descriptor

_CELLS = 4


class ColorStatistics(Descriptor):
    """The mean and standard deviation of red, green and blue in 4 x 4 cells.

    Parameters
    ----------
    step : int, default=4
        Pixels between descriptors, from 1 to 4,096.
    cell : int, default=6
        The side in pixels of each of a patch's 4 x 4 cells, from 1 to 1,024.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96, 3))
    >>> lvsgls.ColorStatistics(step=8)(image).shape
    (6, 10, 96)
    """

    name = "color_statistics"
    title = "Colour statistics"
    suggests: ClassVar = {"encoder": "fisher"}
    worth_caching = False

    step: Pixels = setting(4, "Step")
    cell: Annotated[int, Between(1, 1024)] = setting(6, "Cell size")

    @property
    def needs_color(self) -> bool:
        return True

    def least_side(self) -> int:
        return _CELLS * self.cell

    def compute(self, image: Floats) -> Floats:
        grids = [np.arange(0, side - self.least_side() + 1, self.step)[:, None] for side in image.shape[:2]]
        check_array_size(*map(len, grids), 6 * _CELLS**2, remedy="Use a larger step or a smaller image.")
        (tops, rows), (lefts, cols) = (
            np.unique(g + self.cell * np.arange(_CELLS), return_inverse=True) for g in grids
        )
        cells = _cell_statistics(image, tops, lefts, self.cell)
        return _assemble(cells, rows.reshape(-1, _CELLS), cols.reshape(-1, _CELLS))


def color_statistics(
    image: ArrayLike, step: int = ColorStatistics.step, cell: int = ColorStatistics.cell
) -> Floats:
    """Describe an image by its local colour statistics.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    step, cell
        See `ColorStatistics`.

    Returns
    -------
    ndarray of shape (rows, cols, 96)
        Element `6 * (4 * cell_row + cell_col) + 3 * is_deviation + colour`.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96, 3))
    >>> lvsgls.color_statistics(image, step=8).shape
    (6, 10, 96)
    """
    return ColorStatistics(step, cell)(image)


@kernel
def _cell_statistics(image: Floats, tops: Array, lefts: Array, cell: int) -> Floats:
    """Each cell's six values, at the start of a vector."""
    out, size = np.zeros((len(tops), len(lefts), LANES), np.float32), image.shape[1] * 3
    sums, squares = np.empty(size), np.empty(size)
    means, mean_squares = np.empty(size - 3 * (cell - 1)), np.empty(size - 3 * (cell - 1))
    for i in range(len(tops)):
        sums[:], squares[:], means[:], mean_squares[:] = 0, 0, 0, 0
        for y in range(tops[i], tops[i] + cell):
            row = image[y].ravel()
            for x in range(size):
                sums[x] += row[x]
                squares[x] += np.float64(row[x]) ** 2
        for shift in range(cell):
            some_sums, some_squares = sums[3 * shift :], squares[3 * shift :]
            for x in range(len(means)):
                means[x] += some_sums[x] / cell**2
                mean_squares[x] += some_squares[x] / cell**2
        deviations = mean_squares
        for x in range(len(means)):
            deviations[x] = np.sqrt(max(mean_squares[x] - means[x] * means[x], 0.0))
        for j in range(len(lefts)):
            for colour in range(3):
                at = np.uint64(3 * lefts[j] + colour)
                out[i, j, colour], out[i, j, 3 + colour] = means[at], deviations[at]
    return out


@kernel
def _assemble(cells: Floats, row_cells: Array, col_cells: Array) -> Floats:
    size = len(row_cells) * len(col_cells) * 6 * _CELLS**2
    out, at = np.empty(size + LANES, np.float32), 0
    for i in range(len(row_cells)):
        for j in range(len(col_cells)):
            for a in range(_CELLS):
                for b in range(_CELLS):  # the next cell overwrites each vector's spare lanes
                    store(out, at, load(cells, (row_cells[i, a] * cells.shape[1] + col_cells[j, b]) * LANES))
                    at += 6
    return out[:size].reshape(len(row_cells), len(col_cells), 6 * _CELLS**2)
