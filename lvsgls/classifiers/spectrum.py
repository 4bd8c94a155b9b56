"""The symmetric eigenproblem behind PCA, the weight maps and LDA.

It is the largest cost of learning. NumPy solves a float32 problem in float64, and SciPy holds the GIL, which
would make validation folds wait for each other. So LAPACK's first two stages are called directly, and the
last is done with large matrix products, on only the vectors that are wanted.
"""

import ctypes
from collections.abc import Sequence
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg.lapack import strtri

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.linalg import matmul
from lvsgls.core.parallel import chunks, parallel_map, serial_blas

# By item size: an eigenvalue under this share of the largest is rounding.
_NULL_SHARE = {4: 1e-6, 8: 1e-12}
_REFLECTORS = 96  # applied at once
_VECTORS = 512  # a thread takes at once


class Spectrum:
    """Up to `most` non-null eigenvalues of a scatter or Gram matrix, descending, and their vectors on demand."""

    @serial_blas()
    def __init__(self, symmetric: Array, most: int | None = None) -> None:
        self._blocks: list[tuple[Floats, Floats]] = []
        if symmetric.itemsize == 4 and len(symmetric) > _REFLECTORS:
            values, rows, reflectors, factors = _tridiagonal_spectrum(symmetric)
            self._blocks = _compact(reflectors, factors)
        else:
            values, columns = np.linalg.eigh(symmetric)
            rows = columns.T
        kept = np.flatnonzero(values > max(values[-1], 0) * _NULL_SHARE[symmetric.itemsize])[::-1][:most]
        self.values, self._rows = values[kept], rows[kept]

    def vectors(self) -> Array:
        """As columns."""
        return _reflected(self._rows, self._blocks[::-1]).T

    def project(self, rows: Array) -> Array:
        """rows @ vectors. It is quicker to reflect the rows than the vectors, if they are fewer."""
        if len(rows) >= len(self._rows):
            return matmul(rows, self.vectors())
        return matmul(_reflected(rows, [block[::-1] for block in self._blocks]), self._rows.T)


def spectrum(symmetric: Array, most: int | None = None) -> tuple[Array, Array]:
    """A `Spectrum`'s values and vectors."""
    found = Spectrum(symmetric, most)
    return found.values, found.vectors()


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


def _compact(packed: Floats, factors: Floats) -> list[tuple[Floats, Floats]]:
    """Pairs (V, W), with Q the product of all I - W'V. Row i of `packed` ends in the v of the i-th I - tau v v'."""
    blocks = []
    for block in chunks(len(packed) - 1, _REFLECTORS):
        vectors, taus = packed[block, block.start + 1 :], factors[block]
        vectors[:, : len(taus)] = np.triu(vectors[:, : len(taus)], 1) + np.eye(len(taus), dtype=np.float32)
        overlaps = np.triu(vectors @ vectors.T, 1) * taus[:, None]
        inverse = strtri(overlaps, unitdiag=True)[0] + np.eye(len(taus), dtype=np.float32)
        blocks.append((vectors, (inverse * taus).T @ vectors))  # the compact WY form
    return blocks


def _reflected(rows: Array, blocks: Sequence[tuple[Floats, Floats]]) -> Array:
    """The rows, times each I - V'W in turn."""
    rows = rows.copy()

    def apply(some: slice) -> None:
        for first, second in blocks:
            tails = rows[some, -first.shape[1] :]
            tails -= (tails @ first.T) @ second

    parallel_map(apply, chunks(len(rows), _VECTORS))
    return rows
