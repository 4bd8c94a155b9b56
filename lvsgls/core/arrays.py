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
