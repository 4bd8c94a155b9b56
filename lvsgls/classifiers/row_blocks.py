"""Training rows that are read a block at a time, so that they need not all be in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.parallel import chunks, parallel_map

_BLOCK_ROWS = 128
_COLUMNS = 1024  # that a thread sums at once


@dataclass
class RowBlocks:
    """`count` rows that concatenate channels of `widths`. `read(channel, rows)` gives a block.

    `remember(channel, code, compute)` may give a stored result of that code for the channel's rows.
    """

    count: int
    widths: Sequence[int]
    read: Callable[[int, slice], Array]
    remember: Callable[[int, Any, Callable[[], Array]], Array] = lambda _channel, _code, compute: compute()

    @classmethod
    def of(cls, X: Array | RowBlocks, widths: Sequence[int]) -> RowBlocks:
        """An array's rows. `RowBlocks` stay as they are."""
        if isinstance(X, RowBlocks):
            return X
        channels = np.split(X, np.cumsum(widths)[:-1], axis=1)
        return cls(len(X), widths, lambda channel, rows: channels[channel][rows])

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, sum(self.widths)

    def __len__(self) -> int:
        return self.count

    def __array__(self, *_arguments: Any, **_options: Any) -> Array:
        blocks = [self.read(channel, slice(None)) for channel in range(len(self.widths))]
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]

    def channels(self) -> list[RowBlocks]:
        """Each channel's rows."""

        def alone(channel: int) -> RowBlocks:
            return RowBlocks(
                self.count,
                [self.widths[channel]],
                lambda _, rows: self.read(channel, rows),
                lambda _, code, compute: self.remember(channel, code, compute),
            )

        return list(map(alone, range(len(self.widths))))

    def blocks(self, channel: int) -> Iterator[tuple[slice, Array]]:
        for rows in chunks(self.count, _BLOCK_ROWS):
            yield rows, self.read(channel, rows)

    def mixed(self, weights: Array) -> Array:
        """weights @ X, for (k, count) weights."""
        out = np.zeros((len(weights), self.shape[1]), np.result_type(weights, self.read(0, slice(1))))
        for channel, sums in enumerate(np.split(out, np.cumsum(self.widths)[:-1], axis=1)):
            for rows, block in self.blocks(channel):
                _add_product(weights[:, rows], block, sums)
        return out


def _add_product(left: Array, right: Array, sums: Array) -> None:
    def add(columns: slice) -> None:
        sums[:, columns] += left @ right[:, columns]

    parallel_map(add, chunks(right.shape[1], _COLUMNS))
