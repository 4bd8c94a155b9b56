"""The symmetric eigenproblem behind PCA, the weight maps and LDA."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from lvsgls.arrays import Array, Floats
from lvsgls.parallel import serial_blas

# By item size: an eigenvalue under this share of the largest is rounding.
_NULL_SHARE = {4: 1e-6, 8: 1e-12}


@serial_blas()
def spectrum(symmetric: Array) -> tuple[Array, Array]:
    """The non-null eigenvalues of a scatter or Gram matrix, largest first, and their vectors as columns."""
    values, vectors = _single_eigh(symmetric) if symmetric.itemsize == 4 else np.linalg.eigh(symmetric)
    kept = np.flatnonzero(values > max(values[-1], 0) * _NULL_SHARE[symmetric.itemsize])[::-1]
    return values[kept], vectors.T[kept].T


def fix_signs(rows: Array) -> Array:
    """Flip rows in place so that each one's largest element in magnitude is positive."""
    rows *= np.where(rows.max(axis=1) >= -rows.min(axis=1), 1, -1).astype(rows.dtype)[:, None]
    return rows


@cache
def _ssyevd() -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", "ssyevd")
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(address)


def _single_eigh(symmetric: Floats) -> tuple[Array, Array]:
    """`eigh` in float32. NumPy's computes in float64, at twice the cost; SciPy's holds the GIL."""
    vectors, size = np.array(symmetric, order="C"), len(symmetric)
    values = np.empty(size, np.float32)
    work, indices = np.empty(1 + 128 * size + 2 * size**2, np.float32), np.empty(3 + 5 * size, np.intc)
    order, works, indexes, failure = (np.array(n, np.intc) for n in (size, len(work), len(indices), 0))
    arrays = (order, vectors, order, values, work, works, indices, indexes, failure)
    _ssyevd()(b"V", b"L", *(array.ctypes.data for array in arrays))
    if failure:
        raise np.linalg.LinAlgError("The eigenvalues did not converge.")
    return values, vectors.T
