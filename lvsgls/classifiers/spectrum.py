"""The symmetric eigenproblem behind PCA, the weight maps and LDA.

It is the largest cost of learning. NumPy solves a float32 problem in float64, and SciPy holds the GIL, which
would make validation folds wait for each other. So LAPACK's first two stages are called directly, and the
last is done with large matrix products, on only the vectors that are wanted.
"""

import ctypes
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.parallel import chunks, parallel_map, serial_blas

# By item size: an eigenvalue under this share of the largest is rounding.
_NULL_SHARE = {4: 1e-6, 8: 1e-12}
_REFLECTORS = 96  # applied at once
_VECTORS = 512  # a thread takes at once


@serial_blas()
def spectrum(symmetric: Array, most: int | None = None) -> tuple[Array, Array]:
    """Up to `most` non-null eigenvalues of a scatter or Gram matrix, descending, and their column vectors."""
    is_single = symmetric.itemsize == 4 and len(symmetric) > _REFLECTORS
    if is_single:
        values, rows, reflectors, factors = _tridiagonal_spectrum(symmetric)
    else:
        values, columns = np.linalg.eigh(symmetric)
        rows = columns.T
    kept = np.flatnonzero(values > max(values[-1], 0) * _NULL_SHARE[symmetric.itemsize])[::-1][:most]
    rows = rows[kept]
    if is_single:
        _reflect(rows, reflectors, factors)
    return values[kept], rows.T


def fix_signs(rows: Array) -> Array:
    """Flip rows in place so that each one's largest element in magnitude is positive."""
    rows *= np.where(rows.max(axis=1) >= -rows.min(axis=1), 1, -1).astype(rows.dtype)[:, None]
    return rows


@cache
def _address(routine: str) -> int:
    return get_cython_function_address("scipy.linalg.cython_lapack", routine)


def _lapack(routine: str, mode: bytes, *arguments: int | Array) -> None:
    """Call one of SciPy's LAPACK routines without the GIL."""
    arrays = [np.array(one, np.intc) if isinstance(one, int) else one for one in (*arguments, 0)]
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (1 + len(arrays)))(_address(routine))
    function(mode, *(array.ctypes.data for array in arrays))
    if arrays[-1]:
        raise np.linalg.LinAlgError(f"LAPACK's {routine} failed with code {arrays[-1]}.")


def _tridiagonal_spectrum(symmetric: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """With symmetric = Q T Q': T's ascending eigenvalues, its vectors as rows, and Q's reflectors and taus."""
    size, scale = len(symmetric), symmetric.diagonal().max() or np.float32(1)
    packed, rows = np.divide(symmetric, scale, order="C"), np.empty((size, size), np.float32)
    values, beside, factors = np.zeros((3, size), np.float32)
    work, indices = np.empty(size * (size + 64), np.float32), np.empty(3 + 5 * size, np.intc)
    _lapack("ssytrd", b"L", size, packed, size, values, beside, factors, work, 64 * size)
    _lapack("sstedc", b"I", size, values, beside, rows, size, work, len(work), indices, len(indices))
    return values * scale, rows, packed, factors


def _reflect(rows: Floats, packed: Floats, factors: Floats) -> None:
    """rows = rows Q', where Q is the product of all I - tau v v', and row i of `packed` ends in the i-th v."""
    blocks = []
    for block in reversed(chunks(len(packed) - 1, _REFLECTORS)):
        vectors, taus = np.triu(packed[block, block.start + 1 :]), factors[block]
        np.fill_diagonal(vectors, 1)
        overlaps = np.triu(vectors @ vectors.T, 1) * taus[:, None] + np.eye(len(taus), dtype=np.float32)
        blocks.append((vectors, (np.linalg.inv(overlaps) * taus).T @ vectors))  # the compact WY form

    def apply(some: slice) -> None:
        for vectors, weighted in blocks:
            tails = rows[some, -vectors.shape[1] :]
            tails -= (tails @ vectors.T) @ weighted

    parallel_map(apply, chunks(len(rows), _VECTORS))
