"""The GLS paper's SIFT-: each of SIFT's cells, a histogram of signed gradients, is a descriptor."""

from typing import Any

from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.descriptors.cells import CellDescriptor


def sift_cell(image: ArrayLike, **settings: Any) -> Floats:
    """(rows, cols, 8 a scale): bin k is centred at 45 k degrees.

    The settings are `cell`, `step`, `smoothing`, `normalization`, `contrast_floor` and `root`.
    """
    return SiftCell(**settings)(image)


class SiftCell(CellDescriptor):
    """The settings of `sift_cell`."""

    name = "sift_cell"
    title = "SIFT⁻"
    bins, signed, phase = 8, True, 0.0
