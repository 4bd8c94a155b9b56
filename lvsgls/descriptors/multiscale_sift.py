"""Dense SIFT at several patch sizes about common centres."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats, aligned_floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.limits import SCALES, ContrastFloor, check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Pixels, Sigma, check_value, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.sift import SIFT

Patch = Annotated[int, Between(4, 1024)]

_COSINES = np.tile(np.cos(np.arange(8) * np.pi / 4), 16).astype(np.float32)
_MIRRORED = np.arange(128, dtype=np.uint8).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()


def multiscale_sift(
    image: ArrayLike,
    step: int = 4,
    patches: Sequence[int] = (12, 16, 24, 36),
    blur: float = 0.15,
    contrast_floor: float = 0.0,
    root: bool = True,
    flip_invariant: bool = False,
) -> Floats:
    """(rows, cols, 128 * len(patches)): `dense_sift` of each patch size, side by side.

    The grid is that of the smallest patch, and larger ones may reach past the border, whose gradients repeat.
    Each size is smoothed by a sigma of `blur` cells, and has a `contrast_floor` in proportion to its side.
    With `flip_invariant`, a patch whose gradients point left on the whole is described as its mirror image.
    """
    return MultiscaleSIFT(step, patches, blur, contrast_floor, root, flip_invariant)(image)


class MultiscaleSIFT(Descriptor):
    """The settings of `multiscale_sift`. Fisher vectors and VLAD take each size as a descriptor of its own."""

    name = "multiscale_sift"
    title = "Multi-scale SIFT"
    suggests: ClassVar = {"encoder": "fisher"}
    worth_caching = False

    step: Pixels = setting(4, "Step")
    patches: Annotated[Sequence[Patch], SCALES] = setting((12, 16, 24, 36), "Patch sizes")
    blur: Annotated[float, Between(0, 10)] = setting(0.15, "Blur")
    contrast_floor: ContrastFloor = setting(0.0, "Contrast floor")
    root: bool = setting(True, "RootSIFT")
    flip_invariant: bool = setting(False, "Flip invariance")

    def _scales(self) -> list[SIFT]:
        return [
            SIFT(self.step, p, self.blur * p / 4, self.contrast_floor * p / 16, self.root)
            for p in self.patches
        ]

    @property
    def layers(self) -> int:
        return len(self.patches)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if any(patch % 4 for patch in self.patches):
            raise LvsglsError(f"{prefix}patches={self.patches} is not valid: each must be a multiple of 4.")
        sigma = self.blur * max(self.patches) / 4
        check_value(
            f"The smoothing, {prefix}blur times a quarter of the largest of {prefix}patches", sigma, Sigma
        )

    def least_side(self) -> int:
        return min(scale.least_side() for scale in self._scales())

    def compute(self, image: Floats) -> Floats:
        least = self.least_side()
        rows, cols = ((side - least) // self.step + 1 for side in image.shape)
        check_array_size(
            rows, cols, self.layers, 128, remedy="Use a larger step, fewer patches or a smaller image."
        )
        out = aligned_floats(rows, cols, self.layers, 128)
        for layer, scale in enumerate(self._scales()):
            scale.fill(image, (least - scale.least_side()) // 2, out, layer)
        if self.flip_invariant:
            parallel_bands(lambda start, stop: _face_right(out[start:stop].reshape(-1, 128)), rows, out.size)
        return out.reshape(rows, cols, -1)


@kernel
def _face_right(descriptors: Floats) -> None:
    """Mirror each of (n, 128) descriptors whose elements, times their orientations' cosines, sum to under 0."""
    before = np.empty(128, np.float32)
    for row in range(len(descriptors)):
        descriptor, rightwards = descriptors[row], np.float32(0)
        for j in range(128):
            before[j] = descriptor[j]
            rightwards += descriptor[j] * _COSINES[j]
        if rightwards < 0:
            for j in range(128):
                descriptor[j] = before[_MIRRORED[j]]
