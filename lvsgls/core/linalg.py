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
def gram(rows: Array) -> Array:
    """rows @ rows.T for (n, k) rows, computing only one triangle. `gram(X.T)` is the scatter of X."""
    out = np.empty((len(rows), len(rows)), rows.dtype)
    tiles = chunks(len(rows), _TILE)

    def fill(pair: tuple[slice, slice]) -> None:
        first, second = pair
        block = rows[first] @ rows[second].T
        out[first, second] = block
        out[second, first] = block.T

    off_diagonal = [(first, second) for index, first in enumerate(tiles) for second in tiles[:index]]
    parallel_map(fill, off_diagonal + [(tile, tile) for tile in tiles])
    return out
