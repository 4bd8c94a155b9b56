"""The Gram matrix of rows that are mostly zero, as max-pooled codes are.

Each non-zero value is multiplied by the same column of 64 other rows at once. Those rows are spread out over a
slab of columns that fits the processor's cache.
"""

import numpy as np

from lvsgls.classifiers.row_blocks import RowBlocks
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.linalg import gram
from lvsgls.core.parallel import chunks, parallel_map
from lvsgls.core.products import FLOAT, aligned
from lvsgls.core.simd import keep_rolled, load_lanes, store

_ROWS = 64
_SLAB = 256  # columns, which take 64 KB when spread out; more miss the second cache where it is small
_MOST_DENSITY = 0.35  # beyond which BLAS is as fast


def gram_matrix(X: Array | RowBlocks, channel: int = 0) -> Floats:
    """X @ X.T in float32, by the quicker way. Of `RowBlocks`, it is one channel's."""
    rows = RowBlocks.of(X, [X.shape[1]])
    count, probe = len(rows), rows.read(channel, slice(None, None, max(1, len(rows) // 32)))
    if probe.dtype != np.float32 or count < 2 * _ROWS or np.count_nonzero(probe) > _MOST_DENSITY * probe.size:
        return gram(rows.read(channel, slice(None))).astype(np.float32, copy=False)
    strips = _strips(*_compressed(rows, channel))
    out = np.empty((count, count), np.float32)
    for block, strip in zip(chunks(count, _ROWS), strips, strict=True):
        products = strip[:, : block.stop - block.start]
        out[block, : block.stop], out[: block.stop, block] = products.T, products
    return out


def _strips(spans: Array, places: Array, values: Floats) -> list[Floats]:
    """Each 64 rows' products with all the rows up to them."""
    strips = [np.zeros((block.stop, _ROWS), np.float32) for block in chunks(spans.shape[1], _ROWS)]
    parallel_map(lambda strip: [_add_products(slab, places, values, strip) for slab in spans], strips[::-1])
    return strips


def _compressed(rows: RowBlocks, channel: int) -> tuple[Array, Array, Floats]:
    """The (slabs, rows, 2) spans of the non-zero values, their places in a spread-out slab, and those values."""
    slabs = chunks(rows.widths[channel], _SLAB)
    spans, used = np.empty((len(slabs), len(rows), 2), np.int64), 0
    places, values = np.empty(0, np.uint16), np.empty(0, np.float32)
    for some, block in rows.blocks(channel):
        parts = parallel_map(_compress, [block[:, columns] for columns in slabs])
        if (needed := used + sum(len(part[1]) for part in parts)) > len(values):
            room = needed * len(rows) // some.stop * 3 // 2  # what stays unwritten takes no memory
            places, values = (_grown(array, used, room) for array in (places, values))
        for span, (starts, own_places, own_values) in zip(spans[:, some], parts, strict=True):
            span[:, 0], span[:, 1], end = used + starts[:-1], used + starts[1:], used + len(own_values)
            places[used:end], values[used:end], used = own_places, own_values, end
    return spans, places, values


def _grown(array: Array, used: int, size: int) -> Array:
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger


@kernel
def _compress(slab: Floats) -> tuple[Array, Array, Floats]:
    """Where each row starts, then the non-zero values' places, then those values."""
    count, width = slab.shape
    starts, used = np.zeros(count + 1, np.int64), np.uint64(0)
    places, values = np.empty(slab.size + 1, np.uint16), np.empty(slab.size + 1, np.float32)
    for i in range(count):
        for j in range(width):
            places[used], values[used] = j * _ROWS, slab[i, j]
            used += np.uint64(slab[i, j] != 0)
        starts[i + 1] = used
    return starts, places[:used].copy(), values[:used].copy()


@kernel
def _add_products(spans: Array, places: Array, values: Floats, strip: Floats) -> None:
    """Add to strip[i, j] the product of row i and row j of the last 64 that the strip reaches."""
    first = (len(strip) - 1) // _ROWS * _ROWS
    spread = aligned(_SLAB, _ROWS, FLOAT).ravel()
    spread[:] = 0
    for i in range(first, len(strip)):
        for at in range(spans[i, 0], spans[i, 1]):
            spread[places[at] + i - first] = values[at]
    for i in range(len(strip)):
        sums = load_lanes(strip, i * _ROWS, _ROWS)
        for at in range(spans[i, 0], spans[i, 1]):
            keep_rolled()
            sums += load_lanes(spread, places[np.uint64(at)], _ROWS) * values[np.uint64(at)]
        store(strip, i * _ROWS, sums)
