"""Array types, and the check that every descriptor array passes before a kernel sees it."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lvsgls.core.errors import LvsglsError

Array = NDArray[Any]
Floats = NDArray[np.float32]


def aligned_floats(*shape: int) -> Floats:
    """`np.empty` on a cache line's border. NumPy's own arrays would split every other SIMD access in two."""
    size = prod(shape)
    spare = np.empty(size + 16, np.float32)
    start = -spare.__array_interface__["data"][0] % 64 // 4
    return spare[start : start + size].reshape(shape)


def as_descriptors(descriptors: ArrayLike) -> Floats:
    """A finite, C-ordered float32 array of shape (rows, cols, d); no copy if it already is one."""
    array = np.asarray(descriptors)
    if array.dtype.kind not in "biuf" or array.ndim != 3 or array.size == 0:
        raise LvsglsError(
            "Descriptors must be a non-empty numeric array of shape (rows, cols, d), "
            f"not {array.dtype} of shape {array.shape}."
        )
    if array.dtype != np.float32 or not array.flags.carray:
        with np.errstate(over="ignore"):
            array = np.array(array, np.float32, order="C")
    if not np.vdot(array, array) < np.inf:  # several times as quick as testing each value
        raise LvsglsError(
            "The descriptors hold NaN or infinite values, or ones too large to square. Rescale or repair them."
        )
    return array


def as_descriptor_grid(descriptors: ArrayLike) -> Floats:
    """`as_descriptors`, which also takes a (d,) vector, as the (1, 1, d) array of one position."""
    array = np.asarray(descriptors)
    return as_descriptors(array[None, None] if array.ndim == 1 else array)


def mismatch(found: Array, expected: Array) -> float:
    """How far one output lies from another; infinity if another processor's rounding cannot explain it."""
    gap = float(np.abs(found - expected).max()) if found.shape == expected.shape else np.inf
    return gap if gap <= 1e-3 * np.abs(expected).max() else np.inf


def fixed_pattern(*shape: int) -> Floats:
    """Values in [0, 1) that look random and are the same everywhere, to try a user's code on."""
    return (
        (np.square(np.arange(prod(shape), dtype=np.int64) + 40) % 1009 / 1009)
        .astype(np.float32)
        .reshape(shape)
    )
