"""Array types, and the check that every descriptor array passes before a kernel sees it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lvsgls.errors import LvsglsError

Array = NDArray[Any]
Floats = NDArray[np.float32]


def as_descriptors(descriptors: ArrayLike) -> Floats:
    """A finite, C-ordered float32 array of shape (rows, cols, d); no copy if it already is one."""
    array = np.asarray(descriptors)
    if array.dtype.kind not in "biuf" or array.ndim != 3 or array.size == 0:
        raise LvsglsError(
            "Descriptors must be a non-empty numeric array of shape (rows, cols, d), "
            f"not {array.dtype} of shape {array.shape}."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        array = np.require(array, np.float32, ["C", "A", "W"])
        squares = np.vdot(array, array)  # several times as quick as testing each value
    if not np.isfinite(squares):
        raise LvsglsError(
            "The descriptors hold NaN or infinite values, or ones too large to square. Rescale or repair them."
        )
    return array
