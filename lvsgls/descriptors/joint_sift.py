"""Joint SIFT (the macrofeature): a region's descriptors side by side."""

from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats, as_descriptors
from lvsgls.core.limits import check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.descriptors.neighborhood import Neighborhood


class JointSIFT(Neighborhood):
    """Joint SIFT, or the macrofeature: the descriptors of each square region, concatenated.

    Parameters
    ----------
    base : Descriptor, default=SIFT()
        The descriptor whose regions are taken. On the command line its settings join these, as in
        `descriptor.step=6`.
    size : int, default=3
        The region's side in descriptors, from 2 to 16.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.JointSIFT(lvsgls.HOG(cell=8, step=8), size=2)(image).shape
    (7, 11, 36)
    """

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


def joint_sift(descriptors: ArrayLike, size: int = JointSIFT.size) -> Floats:
    """Concatenate the descriptors of each size x size region.

    Parameters
    ----------
    descriptors : array_like of shape (rows, cols, d)
        Any descriptor array.
    size
        See `JointSIFT`.

    Returns
    -------
    ndarray of shape (rows - size + 1, cols - size + 1, size * size * d)
        A region's descriptors come row by row.

    Examples
    --------
    >>> descriptors = np.random.default_rng(0).random((6, 7, 8))
    >>> lvsgls.joint_sift(descriptors).shape
    (4, 5, 72)
    """
    settings = JointSIFT(size=size)
    settings.check()
    return settings.derive(as_descriptors(descriptors))
