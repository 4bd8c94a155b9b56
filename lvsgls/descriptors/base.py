"""What the pipeline needs from a descriptor."""

from typing import Any, ClassVar

from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.data.images import as_image


class Descriptor(Component):
    """Settings for turning an image into a descriptor array of shape (rows, cols, d)."""

    worth_caching: ClassVar[bool] = True  # False where computing is quicker than reading back

    @property
    def needs_color(self) -> bool:
        """Whether `compute` takes (H, W, 3) and not (H, W)."""
        return False

    @property
    def layers(self) -> int:
        """How many descriptors of one kind, such as scales, lie side by side at each position."""
        return 1

    def least_side(self) -> int:
        """The shortest image side that gives a descriptor."""
        return 1

    def compute(self, image: Floats) -> Floats:
        """The descriptor array of a checked, C-ordered float32 image that is large enough."""
        raise NotImplementedError

    def check_size(self, image: Floats) -> None:
        """Refuse an image that is too small."""
        if min(image.shape[:2]) < (least := self.least_side()):
            raise LvsglsError(
                f"The image is {image.shape[1]} x {image.shape[0]} pixels, but {self.name} with these "
                f"settings needs at least {least} x {least}."
            )

    def describe(self, image: Floats) -> Floats:
        """`check_size`, then `compute`."""
        self.check_size(image)
        return self.compute(image)

    def __call__(self, image: ArrayLike | Any) -> Floats:
        """Check the settings and any image array, then describe it."""
        self.check()
        return self.describe(as_image(image, color=self.needs_color))
