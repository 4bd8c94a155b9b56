"""Which distances a region has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lvsgls.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Graph:
    size: int  # the region's side
    joined: list[tuple[int, int]]  # the positions of each distance's first and second argument, row-major
    parts: list[list[int]]  # each part's element numbers

    @cached_property
    def tables(self) -> tuple[Array, Array]:
        """The offsets and the pairs.

        An offset is (dy >= 0, dx, 1 if the later position is the first argument). A pair is its offset's number,
        the row of its lower position, and the column of its left one.
        """
        joined = np.array(self.joined, np.int64)
        rows, cols = np.divmod(np.sort(joined).T, self.size)
        steps = np.column_stack([rows[1] - rows[0], cols[1] - cols[0], joined[:, 0] > joined[:, 1]])
        offsets, numbers = np.unique(steps, axis=0, return_inverse=True)
        pairs = np.column_stack([numbers.ravel(), rows[1], cols.min(axis=0)])
        return np.ascontiguousarray(offsets), np.ascontiguousarray(pairs)
