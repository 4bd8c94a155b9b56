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


class MultiscaleSIFT(Descriptor):
    """Dense SIFT at several patch sizes about common centres.

    The grid is that of the smallest patch. Larger ones may reach past the border, whose gradients repeat.
    Fisher vectors and VLAD take each size as a descriptor of its own.

    Parameters
    ----------
    step : int, default=4
        Pixels between descriptors, from 1 to 4,096.
    patches : list of int, default=(12, 16, 24, 36)
        Up to 16 sides in pixels, each a multiple of 4 from 4 to 1,024.
    blur : float, default=0.15
        Each size is smoothed by a sigma of this many cells, from 0 to 10. A cell is a quarter of a patch, and
        no sigma may exceed 100 pixels.
    contrast_floor : float, default=0.0
        As in `SIFT` for a patch of 16 pixels, and in proportion for the others. From 0 to 1,000,000.
    root : bool, default=True
        RootSIFT: take the square root of the l1-normalised descriptor.
    flip_invariant : bool, default=False
        Describe a patch whose gradients point left on the whole as its mirror image, so that the two get the
        same descriptor.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.MultiscaleSIFT(patches=[16, 32])(image).shape
    (13, 21, 256)
    """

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


def multiscale_sift(
    image: ArrayLike,
    step: int = MultiscaleSIFT.step,
    patches: Sequence[int] = MultiscaleSIFT.patches,
    blur: float = MultiscaleSIFT.blur,
    contrast_floor: float = MultiscaleSIFT.contrast_floor,
    root: bool = MultiscaleSIFT.root,
    flip_invariant: bool = MultiscaleSIFT.flip_invariant,
) -> Floats:
    """Describe an image by SIFT at several patch sizes.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    step, patches, blur, contrast_floor, root, flip_invariant
        See `MultiscaleSIFT`.

    Returns
    -------
    ndarray of shape (rows, cols, 128 * len(patches))
        `dense_sift` of each patch size, side by side.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.multiscale_sift(image, patches=[16, 32]).shape
    (13, 21, 256)
    """
    return MultiscaleSIFT(step, patches, blur, contrast_floor, root, flip_invariant)(image)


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
