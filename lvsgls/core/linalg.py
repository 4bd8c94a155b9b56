"""Matrix products on all threads, in fixed tiles so that rounding does not depend on their number."""

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.parallel import chunks, parallel_map, serial_blas

_TILE = 512


@serial_blas()
def matmul(left: Array, right: Array) -> Array:
    """(n, k) @ (k, m), split along the longer side of the result."""
    out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    if out.shape[0] >= out.shape[1]:
        parallel_map(lambda rows: np.matmul(left[rows], right, out=out[rows]), chunks(len(out), _TILE))
    else:
        parallel_map(
            lambda cols: np.matmul(left, right[:, cols], out=out[:, cols]), chunks(out.shape[1], _TILE)
        )
    return out


@serial_blas()
def gram(rows: Array, first: int | None = None) -> Array:
    """rows @ rows[:first].T for (n, k) rows, computing only one triangle. `gram(X.T)` is the scatter of X."""
    width = len(rows[:first])
    out, tiles = np.empty((len(rows), width), rows.dtype), chunks(width, _TILE)
    tiles_below = [slice(width + tile.start, width + tile.stop) for tile in chunks(len(rows) - width, _TILE)]

    def fill(pair: tuple[slice, slice]) -> None:
        lower, upper = pair
        block = np.matmul(rows[lower], rows[upper].T, out=out[lower, upper])
        if upper.start < lower.start < width:
            out[upper, lower] = block.T

    off_diagonal = [(tile, upper) for at, tile in enumerate(tiles + tiles_below) for upper in tiles[:at]]
    parallel_map(fill, off_diagonal + [(tile, tile) for tile in tiles])
    return out
