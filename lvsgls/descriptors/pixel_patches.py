"""Patches of pixels, normalised for brightness and contrast (Coates, Ng and Lee 2011), at several scales."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.limits import SCALES, check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Pixels, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.smoothing import smooth

Spacing = Annotated[int, Between(1, 64)]

f32 = np.float32
_BLUR = 0.45  # a sigma, in spacings, that keeps the samples from aliasing


class PixelPatches(Descriptor):
    """Patches of pixels at several scales, normalised for brightness and contrast.

    Each of a patch's n samples v becomes `(v - mean) / sqrt(n * (variance + noise**2))`, on the image
    smoothed by a sigma of `0.45 * sqrt(spacing**2 - 1)`. The grid is that of the least spacing. Wider ones
    may reach past the border, which repeats. Fisher vectors and VLAD take each spacing as a descriptor of its
    own.

    Parameters
    ----------
    step : int, default=4
        Pixels between descriptors, from 1 to 4,096.
    side : int, default=6
        Samples along each side of a patch, from 2 to 32.
    spacings : list of int, default=(1, 2, 4)
        Pixels between samples, from 1 to 64, for each of up to 16 scales.
    noise : float, default=0.03
        A patch whose standard deviation is under this fades towards zero; white is 1. From 0.0001 to 10,000.
    color : bool, default=False
        Sample red, green and blue.
    flip_invariant : bool, default=False
        Describe a patch that grows darker to the right on the whole as its mirror image, so that the two get
        the same descriptor.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.PixelPatches(side=4)(image).shape
    (16, 24, 48)
    """

    name = "pixel_patches"
    title = "Pixel patches"
    suggests: ClassVar = {"encoder": "fisher"}
    worth_caching = False

    step: Pixels = setting(4, "Step")
    side: Annotated[int, Between(2, 32)] = setting(6, "Patch size")
    spacings: Annotated[Sequence[Spacing], SCALES] = setting((1, 2, 4), "Sample spacings")
    noise: Annotated[float, Between(1e-4, 1e4)] = setting(0.03, "Noise level")
    color: bool = setting(False, "Colour")
    flip_invariant: bool = setting(False, "Flip invariance")

    @property
    def needs_color(self) -> bool:
        return self.color

    @property
    def layers(self) -> int:
        return len(self.spacings)

    def least_side(self) -> int:
        return (self.side - 1) * min(self.spacings) + 1

    def compute(self, image: Floats) -> Floats:
        least, (height, width) = self.least_side(), image.shape[:2]
        planes = np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1))
        tops, lefts = (np.arange(0, length - least + 1, self.step)[:, None] for length in (height, width))
        shape = len(tops), len(lefts), self.layers, self.side**2 * len(planes)
        check_array_size(
            *shape, remedy="Use a larger step, a smaller side, fewer spacings or a smaller image."
        )
        out = np.empty(shape, f32)
        for layer, spacing in enumerate(self.spacings):
            smoothed = np.stack([smooth(plane, _BLUR * (spacing**2 - 1) ** 0.5) for plane in planes])
            offsets = spacing * np.arange(self.side) + (least - 1 - spacing * (self.side - 1)) // 2
            ys, xs = (tops + offsets).clip(0, height - 1), (lefts + offsets).clip(0, width - 1)
            settings = f32(self.noise), self.flip_invariant, out, layer
            fill = partial(_fill, smoothed, ys, np.ascontiguousarray(xs.T, np.uint32), *settings)
            parallel_bands(fill, len(out), 4 * out[:, :, 0].size)
        return out.reshape(*out.shape[:2], -1)


def pixel_patches(
    image: ArrayLike,
    step: int = PixelPatches.step,
    side: int = PixelPatches.side,
    spacings: Sequence[int] = PixelPatches.spacings,
    noise: float = PixelPatches.noise,
    color: bool = PixelPatches.color,
    flip_invariant: bool = PixelPatches.flip_invariant,
) -> Floats:
    """Describe an image by normalised patches of its pixels.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    step, side, spacings, noise, color, flip_invariant
        See `PixelPatches`.

    Returns
    -------
    ndarray of shape (rows, cols, n * len(spacings))
        For each spacing, `n = side * side` samples, or three times as many with `color`. They are ordered by
        colour, row and column.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.pixel_patches(image, side=4).shape
    (16, 24, 48)
    """
    return PixelPatches(step, side, spacings, noise, color, flip_invariant)(image)


@kernel
def _fill(
    planes: Floats,
    ys: Array,
    xs: Array,
    noise: float,
    flips: bool,
    out: Floats,
    layer: int,
    start: int,
    stop: int,
) -> None:
    """Describe rows of patches that sample (colours, H, W) at ys (rows, side) and xs (side, cols)."""
    (side, cols), size = xs.shape, out.shape[3]
    # A whole row of patches at once, element by element, so that the sums run in SIMD lanes.
    samples = np.empty((size, cols), f32)
    mirrored = np.arange(size).reshape(len(planes), side, side)[:, :, ::-1].ravel()
    for row in range(start, stop):
        means, squares, slopes = np.zeros(cols, f32), np.zeros(cols, f32), np.zeros(cols, f32)
        for element, (colour, i, j) in enumerate(np.ndindex(len(planes), side, side)):
            line, places, values = planes[colour, ys[row, i]], xs[j], samples[element]
            for col in range(cols):
                values[col] = line[places[col]]
        # Measured from the first sample, a flat patch is exactly zero.
        firsts = samples[0].copy()
        for element in range(size):
            values, from_middle = samples[element], f32(2 * (element % side) - side + 1)
            for col in range(cols):
                values[col] -= firsts[col]
                means[col] += values[col]
                slopes[col] += from_middle * values[col]
        means /= f32(size)
        for element in range(size):
            values = samples[element]
            for col in range(cols):
                values[col] -= means[col]
                squares[col] += values[col] * values[col]
        for col in range(cols):
            scale, patch = f32(1) / np.sqrt(squares[col] + f32(size) * noise * noise), out[row, col, layer]
            if flips and slopes[col] < 0:
                for element in range(size):
                    patch[element] = scale * samples[np.uint64(mirrored[element]), col]
            else:
                for element in range(size):
                    patch[element] = scale * samples[element, col]
