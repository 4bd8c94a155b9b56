"""A geometry for the moments, which the GLS paper names as future work.

A moment matrix is positive semi-definite, so plain distances suit it badly. Its logarithm or square root lies
in a flat space. Phi(a) alone is not symmetric, so the matrix here is the joint moment of a descriptor with
all its displaced neighbours; with no displacements that is Phi(0).
"""

from typing import Literal

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.limits import check_array_size
from lvsgls.core.parallel import serial_blas
from lvsgls.encoders.autocorrelation import ORIGIN, Offsets, feature_size, moments

Geometry = Literal["none", "log", "sqrt"]
LOG_FLOOR = 0.01  # of the image's mean eigenvalue


def geometric_size(d: int, offsets: int) -> int:
    """D, for that many offsets, zero included."""
    return feature_size(d * offsets, 1) - d * (offsets - 1)


@serial_blas()
def geometric_moments(
    descriptors: Floats, grid: tuple[int, int], offsets: Offsets, geometry: Geometry, center: bool
) -> Floats:
    """Each region's mean, then the upper triangle of J^(1/2) or log(I + J / floor), as (regions, D).

    J is the mean of z z', where z stacks phi(r + a) for all offsets a and the array's border repeats; with
    `center` it is z's covariance. Elements off the diagonal are multiplied by sqrt(2), so that distances are
    those between the matrices.
    """
    rows, cols, d = descriptors.shape
    size = d * len(offsets)
    check_array_size(rows, cols, 2 * size, remedy="Use geometry=none, fewer displacements or a larger step.")
    # Four float64 matrices a region are alive at once.
    check_array_size(*grid, 8 * size**2, remedy="Use geometry=none, fewer displacements or a coarser grid.")
    shifted = [
        descriptors.take(np.arange(rows) + dy, 0, mode="clip").take(np.arange(cols) + dx, 1, mode="clip")
        for dy, dx in offsets
    ]
    plain = moments(np.concatenate(shifted, axis=2), grid, ORIGIN, center=center)
    upper = np.triu_indices(size)
    joint = np.zeros((len(plain), size, size))
    joint[:, *upper] = plain[:, size:]
    values, vectors = np.linalg.eigh(joint, UPLO="U")
    values = np.maximum(values, 0)
    values = np.sqrt(values) if geometry == "sqrt" else np.log1p(values / (LOG_FLOOR * values.mean() or 1))
    mapped = ((vectors * values[:, None]) @ vectors.mT)[:, *upper] * np.where(
        upper[0] < upper[1], np.sqrt(2), 1
    )
    return np.hstack([plain[:, :d], mapped], dtype=np.float32)
