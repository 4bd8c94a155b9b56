"""The spatial pyramid: which regions a descriptor lies in.

A level is n, for n x n regions, or [rows, cols]. Regions are row-major, level after level. Row i of an array
of R rows lies in region row floor((i + 1/2) * rows / R): the descriptor's centre decides.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.limits import Grid, Items

Levels = Annotated[Sequence[Grid | tuple[Grid, Grid]], Items(1, 16)]
Grids = tuple[tuple[int, int], ...]
_LONGEST_VECTOR = 50_000_000  # 200 MB an image


def _grids(levels: Levels) -> Grids:
    return tuple(
        (level, level) if isinstance(level, int | np.integer) else (level[0], level[1]) for level in levels
    )


def region_count(levels: Levels) -> int:
    """The regions of all levels together."""
    return sum(rows * cols for rows, cols in _grids(levels))


def vector_length(levels: Levels, words: int, each: int = 1) -> int:
    """The values of an image's vector that has `each` for every word in every region. Refuses too many."""
    if (length := region_count(levels) * words * each) > _LONGEST_VECTOR:
        raise LvsglsError(
            f"words={words} with pyramid={levels} would give {length:,} values an image, and the limit is "
            f"{_LONGEST_VECTOR:,}. Use fewer words or a coarser pyramid."
        )
    return length


def pyramid_cells(levels: Levels, rows: int, cols: int) -> tuple[Array, Array]:
    """Cut a rows x cols array along the borders of every level, so that each descriptor is pooled once.

    Returns each descriptor's cell, (rows * cols,), and each cell's region at every level, (cells, levels).
    The arrays are shared between calls: do not change them.
    """
    return _pyramid_cells(_grids(levels), rows, cols)


@lru_cache(maxsize=512)
def _pyramid_cells(grids: Grids, rows: int, cols: int) -> tuple[Array, Array]:
    heights, widths = np.array(grids).T
    (strips, strip_of_row), (bars, bar_of_col) = _cut(rows, heights), _cut(cols, widths)
    first_regions = np.cumsum(heights * widths) - heights * widths
    regions = first_regions + strips[:, None] * widths + bars
    cells = strip_of_row[:, None] * len(bars) + bar_of_col
    return cells.ravel().astype(np.int32), regions.reshape(-1, len(grids)).astype(np.int32)


def _cut(length: int, parts: Array) -> tuple[Array, Array]:
    """Along one axis: each piece's part at every level, and each position's piece."""
    part_of_position = (2 * np.arange(length)[:, None] + 1) * parts // (2 * length)
    _, firsts, pieces = np.unique(part_of_position.sum(axis=1), return_index=True, return_inverse=True)
    return part_of_position[firsts], pieces
