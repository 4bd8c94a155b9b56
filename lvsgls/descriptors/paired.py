"""Two descriptors on one grid, for the cross-correlation that the GLS paper proposes as future work."""

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats, as_descriptors
from lvsgls.core.errors import LvsglsError
from lvsgls.core.limits import check_array_size
from lvsgls.core.settings import setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.hog import HOG
from lvsgls.descriptors.sift_cell import SiftCell


def paired(first: ArrayLike, second: ArrayLike) -> Floats:
    """Join two descriptor arrays of one image, on the grid of the first.

    Parameters
    ----------
    first : array_like of shape (rows, cols, d1)
        It gives the grid.
    second : array_like of shape (any, any, d2)
        It is read at the same relative places.

    Returns
    -------
    ndarray of shape (rows, cols, d1 + d2)
        Each of the first's descriptors, then the second's.

    Examples
    --------
    >>> lvsgls.paired(np.zeros((6, 8, 9)), np.ones((3, 4, 24))).shape
    (6, 8, 33)
    """
    ours, theirs = as_descriptors(first), as_descriptors(second)
    rows, cols = (
        (2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(ours.shape[:2], theirs.shape[:2], strict=True)
    )
    depth = ours.shape[2] + theirs.shape[2]
    check_array_size(len(rows), len(cols), depth, remedy="Use a larger first.step or a smaller image.")
    return np.concatenate([ours, theirs.take(rows, axis=0).take(cols, axis=1)], axis=2)


class Paired(Descriptor):
    """Two descriptors side by side on one grid.

    GLS of this array holds both descriptors' auto-correlations and, in its other blocks, their
    cross-correlations (Eq. 16 of the GLS paper).

    Parameters
    ----------
    first : Descriptor, default=HOG()
        It gives the grid. On the command line its settings are `descriptor.first.cell` and so on.
    second : Descriptor, default=SiftCell()
        It is read at the same relative places.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.Paired(lvsgls.HOG(cell=8, step=8), lvsgls.SelfSimilarity())(image).shape
    (8, 12, 33)
    """

    name = "paired"
    title = "Paired"
    worth_caching = False

    first: Descriptor = setting(HOG, "First descriptor")
    second: Descriptor = setting(SiftCell, "Second descriptor")

    @property
    def needs_color(self) -> bool:
        return self.first.needs_color or self.second.needs_color

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        for key, part in (("first", self.first), ("second", self.second)):
            part.check(f"{prefix}{key}.")
            if part.name == "arrays":
                raise LvsglsError(f"{prefix}{key}=arrays cannot be paired: both descriptors need the image.")

    def least_side(self) -> int:
        return max(self.first.least_side(), self.second.least_side())

    def compute(self, image: Floats) -> Floats:
        return paired(self.first(image), self.second(image))
