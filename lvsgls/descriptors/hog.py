"""Dense HOG as the GLS paper uses it: each cell's histogram of unsigned gradients is a descriptor."""

from typing import Any

from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.descriptors.cells import CellDescriptor


def hog(image: ArrayLike, **settings: Any) -> Floats:
    """(rows, cols, 9): bin k is centred at 20 k degrees.

    The settings are `cell`, `step`, `smoothing`, `normalization`, `contrast_floor` and `root`.
    """
    return HOG(**settings)(image)


class HOG(CellDescriptor):
    """The settings of `hog`."""

    name = "hog"
    title = "HOG"
    bins, signed, phase = 9, False, 0.0
