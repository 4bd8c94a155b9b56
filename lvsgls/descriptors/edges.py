"""Canny edges, as bit maps: the front end of HLAC and PHOG.

The edges are exactly those of OpenCV's `Canny` with `L2gradient` on the smoothed image rounded to 8 bits.
Whole numbers of that size are exact in float32, so ridges are found eight pixels at a time without a branch,
and followed 64 pixels at a time.
"""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import helper, kernel
from lvsgls.core.limits import Grid
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Sigma, setting
from lvsgls.core.simd import LANES, absolute, less_bits, load, splat, store
from lvsgls.data.images import as_image
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.smoothing import smooth

Slope = Annotated[float, Between(0, 1)]

f32, u64 = np.float32, np.uint64
WORD = 64  # pixels in one word of a bit map
SOBEL_GAIN = 8 * 255  # the response to a slope of one, from black to white, per pixel
_TAN_22 = 13573 / 2**15  # tan(22.5 degrees), in few enough bits for exact products


class EdgeDescriptor(Descriptor):
    """A global feature that is gathered from Canny edges in grid x grid cells."""

    worth_caching = False

    grid: Grid = setting(4, "Grid size", objects=8)
    smoothing: Sigma = setting(1.0, "Smoothing (sigma)")
    low: Slope = setting(0.01, "Low edge threshold")
    high: Slope = setting(0.025, "High edge threshold")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.low > self.high:
            raise LvsglsError(f"{prefix}low={self.low} must not be above {prefix}high={self.high}.")

    def least_side(self) -> int:
        return self.grid

    def edge_bits(self, smoothed: Floats) -> Array:
        """The edges as uint64 words inside an empty frame: pixel (y, x) is bit x % 64 of [y + 1, x // 64 + 1]."""
        height, width = smoothed.shape
        weak, strong = np.zeros((2, height + 2, -(-width // WORD) + 2), u64)
        low, high = (f32(int((SOBEL_GAIN * slope) ** 2)) for slope in (self.low, self.high))
        octets = weak.view(np.uint8), strong.view(np.uint8)
        parallel_bands(
            lambda start, stop: _ridges(smoothed, start, stop, low, high, *octets), height, 20 * smoothed.size
        )
        _follow(weak, strong)
        return strong


def canny(
    image: ArrayLike,
    smoothing: float = EdgeDescriptor.smoothing,
    low: float = EdgeDescriptor.low,
    high: float = EdgeDescriptor.high,
) -> Array:
    """A boolean (H, W) map of the gradient's ridges above `low` that are joined to one above `high`.

    The thresholds are slopes per pixel, where black is 0 and white 1.
    """
    settings = EdgeDescriptor(smoothing=smoothing, low=low, high=high)
    settings.check()
    smoothed = smooth(as_image(image), smoothing)
    octets = settings.edge_bits(smoothed)[1:-1, 1:-1].view(np.uint8)
    return np.unpackbits(octets, axis=1, count=smoothed.shape[1], bitorder="little").view(np.bool_)


@helper
def _round_row(row: Floats, out: Floats) -> None:
    """Grey levels from 0 to 255, with the border pixel repeated on each side."""
    inner = out[1:]
    for x in range(len(row)):
        inner[x] = np.rint(min(max(row[x], f32(0)), f32(1)) * f32(255))
    out[0], out[len(row) + 1] = out[1], out[len(row)]


@helper
def _sobel_row(above: Floats, row: Floats, below: Floats, width: int, out: Floats) -> None:
    """Rows of dx, dy and the squared magnitude. The last starts at index 1 and lies between zeros."""
    two, stride = splat(2.0), out.shape[1]
    for x in range(0, width, LANES):
        falling, rising = load(below, x + 2) - load(above, x), load(above, x + 2) - load(below, x)
        dx = falling + rising + two * (load(row, x + 2) - load(row, x))
        dy = falling - rising + two * (load(below, x + 1) - load(above, x + 1))
        store(out, x, dx)
        store(out, stride + x, dy)
        store(out, 2 * stride + x + 1, dx * dx + dy * dy)
    out[2, width + 1 :] = 0


@helper
def _peaks(slopes: Floats, above: Floats, row: Floats, below: Floats, x: int) -> int:
    """Bits for the eight pixels from x on: is the magnitude greatest along the gradient's direction?"""
    dx, dy, here = load(slopes, x), load(slopes, slopes.shape[1] + x), load(row, x + 1)
    run, rise = absolute(dx), absolute(dy)
    limit = run * splat(_TAN_22)
    level, steep = less_bits(rise, limit), less_bits(limit, rise - run - run)
    opposed = less_bits(dx * dy, splat(0.0))
    along_x = less_bits(load(row, x), here) & ~less_bits(here, load(row, x + 2))
    along_y = less_bits(load(above, x + 1), here) & ~less_bits(here, load(below, x + 1))
    falling = less_bits(load(above, x), here) & less_bits(load(below, x + 2), here)
    rising = less_bits(load(above, x + 2), here) & less_bits(load(below, x), here)
    return level & along_x | steep & along_y | ~(level | steep) & (opposed & rising | ~opposed & falling)


@kernel
def _ridges(
    image: Floats, start: int, stop: int, low: float, high: float, weak: Array, strong: Array
) -> None:
    height, width = image.shape
    levels = np.zeros((4, width + 2 * LANES), f32)  # row y of both lies in slot y & 3
    slopes = np.zeros((4, 3, width + 2 * LANES), f32)
    for ahead in range(start - 2, stop + 2):
        _round_row(image[min(max(ahead, 0), height - 1)], levels[ahead & 3])
        y = ahead - 1
        if 0 <= y < height:
            _sobel_row(levels[(y - 1) & 3], levels[y & 3], levels[ahead & 3], width, slopes[y & 3])
        else:
            slopes[y & 3] = 0
        y = ahead - 2
        if y >= start:
            here, above, below = slopes[y & 3], slopes[(y - 1) & 3, 2], slopes[(y + 1) & 3, 2]
            row, weak_row, strong_row = here[2], weak[y + 1, WORD // 8 :], strong[y + 1, WORD // 8 :]
            for octet in range((width + LANES - 1) // LANES):
                x = octet * LANES
                peaks = _peaks(here, above, row, below, x)
                weak_row[octet] = peaks & less_bits(splat(low), load(row, x + 1))
                strong_row[octet] = peaks & less_bits(splat(high), load(row, x + 1))


@helper
def _column(bits: Array, at: int, stride: int) -> np.uint64:
    return bits[at - stride] | bits[at] | bits[at + stride]


@helper
def _widen(word: np.uint64) -> np.uint64:
    return word | word << u64(1) | word >> u64(1)


@kernel
def _follow(weak_map: Array, strong_map: Array) -> None:
    """Grow `strong_map` through the 8-connected pixels of `weak_map`, from a stack of words to look at."""
    stride, weak, strong = weak_map.shape[1], weak_map.ravel(), strong_map.ravel()
    stack, waiting, size = np.empty(len(weak), np.int64), np.zeros(len(weak), np.bool_), 0
    for at in range(len(weak)):
        waiting[at], stack[size] = weak[at] != strong[at], at
        size += waiting[at]
    while size:
        size -= 1
        at = stack[size]
        waiting[at] = False
        beside = _column(strong, at - 1, stride) >> u64(63) | _column(strong, at + 1, stride) << u64(63)
        known, grown = strong[at], (_widen(_column(strong, at, stride)) | beside) & weak[at]
        added = u64(0)
        while grown != known:
            added, known, grown = added | grown ^ known, grown, _widen(grown) & weak[at]
        if added:
            strong[at] = grown
            for column in range(at - ((added & u64(1)) != 0), at + 1 + (added >> u64(63) != 0)):
                for other in (column - stride, column, column + stride):
                    if other != at and weak[other] != strong[other] and not waiting[other]:
                        waiting[other], stack[size] = True, other
                        size += 1
