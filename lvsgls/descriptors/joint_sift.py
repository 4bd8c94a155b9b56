"""Joint SIFT (the macrofeature): a region's descriptors side by side."""

from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats, as_descriptors
from lvsgls.core.limits import check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.descriptors.neighborhood import Neighborhood


def joint_sift(descriptors: ArrayLike, size: int = 3) -> Floats:
    """Concatenate each size x size region, row-major: (rows - size + 1, cols - size + 1, size * size * d)."""
    settings = JointSIFT(size=size)
    settings.check()
    return settings.derive(as_descriptors(descriptors))


class JointSIFT(Neighborhood):
    """The settings of `joint_sift`, over any base descriptor."""

    name = "joint_sift"
    title = "Joint SIFT"
    suggests: ClassVar = {"encoder": "lsc"}

    def combine(self, descriptors: Floats) -> Floats:
        regions = np.moveaxis(sliding_window_view(descriptors, (self.size, self.size), axis=(0, 1)), 2, -1)
        check_array_size(*regions.shape, remedy="Use a smaller size, a larger step or a smaller image.")
        out = np.empty(regions.shape, np.float32)
        parallel_bands(
            lambda start, stop: np.copyto(out[start:stop], regions[start:stop]), len(out), out.size
        )
        return out.reshape(*out.shape[:2], -1)
