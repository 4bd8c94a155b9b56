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
    """(rows, cols, d1 + d2): each of the first's descriptors, then the second's at the same relative place.

    Eq. 16 over this array holds both descriptors' auto-correlations and, in its other blocks, their
    cross-correlations.
    """
    ours, theirs = as_descriptors(first), as_descriptors(second)
    rows, cols = (
        (2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(ours.shape[:2], theirs.shape[:2], strict=True)
    )
    depth = ours.shape[2] + theirs.shape[2]
    check_array_size(len(rows), len(cols), depth, remedy="Use a larger first.step or a smaller image.")
    return np.concatenate([ours, theirs.take(rows, axis=0).take(cols, axis=1)], axis=2)


class Paired(Descriptor):
    """The two descriptors of `paired`."""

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
