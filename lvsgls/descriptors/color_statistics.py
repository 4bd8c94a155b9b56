"""Local colour statistics (Clinchant et al. 2007): the mean and deviation of each colour in 4 x 4 cells."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.limits import check_array_size
from lvsgls.core.settings import Between, Pixels, setting
from lvsgls.descriptors.base import Descriptor

_CELLS = 4


def color_statistics(image: ArrayLike, step: int = 4, cell: int = 6) -> Floats:
    """(rows, cols, 96); element 6 * (4 * cell_row + cell_col) + 3 * is_deviation + colour.

    Patches of 4 * cell pixels start every `step` pixels.
    """
    return ColorStatistics(step, cell)(image)


class ColorStatistics(Descriptor):
    """The settings of `color_statistics`."""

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
        numbers = rows.reshape(-1, 1, _CELLS, 1) * len(lefts) + cols.reshape(-1, 1, _CELLS)
        return cells.reshape(-1, 6).take(numbers, axis=0).reshape(*numbers.shape[:2], -1)


@kernel
def _cell_statistics(image: Floats, tops: Array, lefts: Array, cell: int) -> Floats:
    out, size = np.empty((len(tops), len(lefts), 6), np.float32), image.shape[1] * 3
    for i in range(len(tops)):
        sums, squares = np.zeros(size), np.zeros(size)
        for y in range(tops[i], tops[i] + cell):
            row = image[y].ravel()
            for x in range(size):
                sums[x] += row[x]
                squares[x] += np.float64(row[x]) ** 2
        for j, colour in np.ndindex(len(lefts), 3):
            mean = square = 0.0
            for x in range(cell):
                at = np.uint64(3 * (lefts[j] + x) + colour)
                mean, square = mean + sums[at] / cell**2, square + squares[at] / cell**2
            out[i, j, colour], out[i, j, 3 + colour] = mean, np.sqrt(max(square - mean * mean, 0.0))
    return out
