"""Descriptors built from S x S regions of another descriptor's array."""

from typing import Annotated, ClassVar

from lvsgls.core.arrays import Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Between, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.sift import SIFT

Size = Annotated[int, Between(2, 16)]


class Neighborhood(Descriptor):
    """Only whole regions count, so `base`'s (rows, cols, d) becomes (rows - size + 1, cols - size + 1, D)."""

    worth_caching = False
    suggests: ClassVar = {"encoder": "lsc"}

    base: Descriptor = setting(SIFT, "Base descriptor")
    size: Size = setting(3, "Region size S")

    @property
    def needs_color(self) -> bool:
        return self.base.needs_color

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        self.base.check(prefix)

    def least_side(self) -> int:
        return self.base.least_side() + (self.size - 1) * getattr(self.base, "step", 0)

    def compute(self, image: Floats) -> Floats:
        return self.derive(self.base.describe(image))

    def check_array(self, descriptors: Floats) -> None:
        """Refuse a base array that holds no whole region."""
        rows, cols, _ = descriptors.shape
        if min(rows, cols) < self.size:
            raise LvsglsError(
                f"The descriptor array is {rows} x {cols}, but {self.name} with size={self.size} "
                f"needs at least {self.size} x {self.size}."
            )

    def derive(self, descriptors: Floats) -> Floats:
        """This descriptor's array, from a checked array of the base's."""
        self.check_array(descriptors)
        return self.combine(descriptors)

    def combine(self, descriptors: Floats) -> Floats:
        """`derive` for an array that is large enough."""
        raise NotImplementedError
