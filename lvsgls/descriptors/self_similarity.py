"""Local self-similarity (Shechtman and Irani): how well a patch matches the patches around it.

    value[bin] = max over the bin's offsets of exp(-sharpness * SSD / max(noise, largest SSD within one pixel))

divided by the largest of the 24. The exponential is monotonic, so only each bin's least SSD is kept.
"""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import helper, kernel
from lvsgls.core.limits import check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Pixels, Positive, Sigma, setting
from lvsgls.core.simd import LANES, load, maximum, minimum, splat, store
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.smoothing import smooth

_ANGLES, _RINGS = 8, 3
_BINS = _ANGLES * _RINGS  # also the label of the eight nearest offsets, which set the scale
_GROUP = 4  # offsets that share each load of the central patch
_BLOCK_PIXELS = 40  # image rows that stay in the fastest cache while every offset passes over them
_TILE_PIXELS = 320
_MOST_DIFFERENCES = 2_000_000  # for each pixel of an image; the defaults take 450


class SelfSimilarity(Descriptor):
    """Local self-similarity: how well a patch matches those around it, in 3 rings of 8 sectors.

    The grid is centred on the image, which is mirrored beyond its borders. Settings that need over 2,000,000
    differences for each pixel are refused. The count is `pi * radius**2 * patch * min(patch, step) /
    step**2`, and three times that with `color`.

    Parameters
    ----------
    radius : int, default=12
        Pixels to the farthest patch compared, from 4 to 200. The default for objects is 16.
    step : int, default=5
        Pixels between descriptors, from 1 to 4,096.
    patch : int, default=5
        The patches' side in pixels: odd, from 1 to 31.
    noise : float, default=0.005
        The least sum of squared differences that counts as a difference. Above 0 and under 1e18. The default
        for objects is 0.03.
    smoothing : float, default=0.0
        The sigma in pixels of a Gaussian that is applied first, from 0 to 100. Under 0.125 it changes
        nothing. The default for objects is 1.0.
    color : bool, default=False
        Compare RGB patches.
    sharpness : float, default=1.0
        Raises every value to this power, so that above 1 only close matches count. Above 0 and under 1,000.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.SelfSimilarity(step=8)(image).shape
    (8, 12, 24)
    """

    name = "self_similarity"
    title = "Self-similarity"

    radius: Annotated[int, Between(4, 200)] = setting(
        12, "Radius", objects=16
    )  # a smaller one leaves bins empty
    step: Pixels = setting(5, "Step")
    patch: Annotated[int, Between(1, 31)] = setting(5, "Patch size")
    noise: Positive = setting(0.005, "Noise level", objects=0.03)
    smoothing: Sigma = setting(0.0, "Smoothing (sigma)", objects=1.0)
    color: bool = setting(False, "Colour")
    sharpness: Annotated[float, Between(0, 1000, open=True)] = setting(1.0, "Match sharpness")

    @property
    def worth_caching(self) -> bool:  # type: ignore[override]
        return self.radius * self.step > 16  # a denser array of nearer matches takes about as long to store

    @property
    def needs_color(self) -> bool:
        return self.color

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.patch % 2 == 0:
            raise LvsglsError(f"{prefix}patch={self.patch} is not valid: it must be odd, to have a centre.")
        # Patches that overlap vertically share their rows' sums.
        each_offset = self.patch * min(self.patch, self.step) * (3 if self.color else 1) / self.step**2
        if (differences := round(np.pi * self.radius**2 * each_offset)) > _MOST_DIFFERENCES:
            raise LvsglsError(
                f"{prefix}radius={self.radius} with {prefix}patch={self.patch} and {prefix}step={self.step} would "
                f"take {differences:,} differences for each pixel, and the limit is {_MOST_DIFFERENCES:,}. "
                "Use a smaller radius or patch, or a larger step."
            )

    def compute(self, image: Floats) -> Floats:
        step = min(self.step, max(image.shape[:2]))
        rows, cols = (-(-side // step) for side in image.shape[:2])
        check_array_size(rows, cols, _BINS, remedy="Use a larger step or a smaller image.")
        top, left = ((side - 1) % step // 2 for side in image.shape[:2])
        margin = self.radius + self.patch // 2
        planes = np.stack([smooth(plane, self.smoothing) for plane in _planes(image)])
        planes = np.pad(planes, ((0, 0), (margin, margin), (margin, margin)), "symmetric")
        offsets, labels = _offset_groups(self.radius)
        taps = (0,) * (self.patch * len(planes))  # a tuple's length is known when compiling: loops unroll
        noise = np.float32(np.clip(self.noise, 1e-30, 1e30))
        out = np.empty((rows, cols, _BINS), np.float32)

        def fill(start: int, stop: int) -> None:
            band = out[start:stop]
            _exponents(planes, top + start * step, left, step, margin, taps, offsets, labels, noise, band)
            band *= self.sharpness
            np.exp(band, out=band)

        parallel_bands(fill, rows, rows * cols * len(labels) * len(taps) * self.patch)
        return out


def self_similarity(
    image: ArrayLike,
    radius: int = SelfSimilarity.radius,
    step: int = SelfSimilarity.step,
    patch: int = SelfSimilarity.patch,
    noise: float = SelfSimilarity.noise,
    smoothing: float = SelfSimilarity.smoothing,
    color: bool = SelfSimilarity.color,
    sharpness: float = SelfSimilarity.sharpness,
) -> Floats:
    """Describe an image by its local self-similarity.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    radius, step, patch, noise, smoothing, color, sharpness
        See `SelfSimilarity`.

    Returns
    -------
    ndarray of shape (ceil(H / step), ceil(W / step), 24)
        Element `8 * ring + sector`. Ring k ends at `radius ** ((k + 1) / 3)`, and sector j is centred on 45 j
        degrees from +x towards +y.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.self_similarity(image, step=8).shape
    (8, 12, 24)
    """
    return SelfSimilarity(radius, step, patch, noise, smoothing, color, sharpness)(image)


def _planes(image: Floats) -> Floats:
    return np.ascontiguousarray(np.atleast_3d(image).transpose(2, 0, 1))


@lru_cache(maxsize=16)
def _offset_groups(radius: int) -> tuple[Array, Array]:
    """(groups, 4, 2) offsets as (dy, dx), and each group's bin. Repeats fill a bin's last group."""
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    squares = (offsets**2).sum(axis=1)
    rings = np.searchsorted([0, radius**2, radius**4, radius**6], squares**3) - 1
    sectors = np.rint(np.arctan2(*offsets.T) * _ANGLES / (2 * np.pi)).astype(int) % _ANGLES
    members = [offsets[(rings == ring) & (sectors == sector)] for ring, sector in np.ndindex(_RINGS, _ANGLES)]
    members.append(offsets[(squares > 0) & (squares <= 2)])
    groups = [np.resize(some, (-(-len(some) // _GROUP), _GROUP, 2)) for some in members]
    return np.concatenate(groups), np.repeat(np.arange(len(groups)), [len(some) for some in groups])


@helper
def _gather(planes: Floats, top: int, left: int, step: int, count: int, tile: Floats) -> None:
    """tile[y, x, channel, lane] = pixel (y, x) of the surroundings of the lane's grid column."""
    for y in range(len(tile)):
        for channel in range(len(planes)):
            for lane in range(count):
                row = planes[channel, top + y, left + lane * step :]
                for x in range(tile.shape[1]):
                    tile[y, x, channel, lane] = row[x]


@helper
def _row_distances(tile: Floats, at: int, shifts: Any, taps: Any, sums: Floats, row: int) -> None:
    """The SSD of one row of the patch at each of four shifts."""
    a = b = c = d = splat(0.0)
    for tap in range(len(taps)):
        here = at + tap * LANES
        centre = load(tile, here)
        da, db = load(tile, here + shifts[0]) - centre, load(tile, here + shifts[1]) - centre
        dc, dd = load(tile, here + shifts[2]) - centre, load(tile, here + shifts[3]) - centre
        a, b, c, d = a + da * da, b + db * db, c + dc * dc, d + dd * dd
    at = row * _GROUP * LANES
    store(sums, at, a)
    store(sums, at + LANES, b)
    store(sums, at + 2 * LANES, c)
    store(sums, at + 3 * LANES, d)


@helper
def _keep_extreme(sums: Floats, first: int, patch: int, label: int, best: Floats, row: int) -> None:
    """Add the patch's rows, then update the bin's least SSD, or the nearest offsets' largest."""
    a = b = c = d = splat(0.0)
    for y in range(first, first + patch):
        at = y * _GROUP * LANES
        a, b = a + load(sums, at), b + load(sums, at + LANES)
        c, d = c + load(sums, at + 2 * LANES), d + load(sums, at + 3 * LANES)
    at = (row * (_BINS + 1) + label) * LANES
    if label < _BINS:
        store(best, at, minimum(load(best, at), minimum(minimum(a, b), minimum(c, d))))
    else:
        store(best, at, maximum(load(best, at), maximum(maximum(a, b), maximum(c, d))))


@helper
def _write_exponents(best: Floats, row: int, out: Floats) -> None:
    """(least SSD - SSD) / scale for a row of up to eight descriptors."""
    at = row * (_BINS + 1) * LANES
    least, scale = load(best, at), splat(1.0) / load(best, at + _BINS * LANES)
    for label in range(_BINS):
        least = minimum(least, load(best, at + label * LANES))
    for label in range(_BINS):
        store(best, at + label * LANES, (least - load(best, at + label * LANES)) * scale)
        for lane in range(len(out)):
            out[lane, label] = best[row, label, lane]


@kernel
def _exponents(
    planes: Floats,
    top: int,
    left: int,
    step: int,
    margin: int,
    taps: Any,
    offsets: Array,
    labels: Array,
    noise: float,
    out: Floats,
) -> None:
    """The descriptors' logarithms, eight grid columns at a time. Overlapping patches share their rows."""
    channels = len(planes)
    patch, side = len(taps) // channels, 2 * margin + 1
    x_stride, y_stride = channels * LANES, side * channels * LANES
    corner = (margin - patch // 2) * (y_stride + x_stride)
    tile_rows, block_rows = _TILE_PIXELS // step + 1, _BLOCK_PIXELS // step + 1
    tile = np.zeros(((tile_rows - 1) * step + side, side, channels, LANES), np.float32)
    sums = np.empty(((block_rows - 1) * step + patch, _GROUP, LANES), np.float32)
    best = np.empty((block_rows, _BINS + 1, LANES), np.float32)
    for tile_start in range(0, len(out), tile_rows):
        tile_stop = min(tile_start + tile_rows, len(out))
        for col in range(0, out.shape[1], LANES):
            count, height = min(LANES, out.shape[1] - col), (tile_stop - tile_start - 1) * step + side
            _gather(planes, top + tile_start * step, left + col * step, step, count, tile[:height])
            for start in range(tile_start, tile_stop, block_rows):
                rows = min(block_rows, tile_stop - start)
                origin = corner + (start - tile_start) * step * y_stride
                for row in range(rows):
                    for label in range(_BINS + 1):
                        store(
                            best,
                            (row * (_BINS + 1) + label) * LANES,
                            splat(np.inf if label < _BINS else noise),
                        )
                for group in range(len(labels)):
                    shifts = (
                        offsets[group, 0, 0] * y_stride + offsets[group, 0, 1] * x_stride,
                        offsets[group, 1, 0] * y_stride + offsets[group, 1, 1] * x_stride,
                        offsets[group, 2, 0] * y_stride + offsets[group, 2, 1] * x_stride,
                        offsets[group, 3, 0] * y_stride + offsets[group, 3, 1] * x_stride,
                    )
                    done = 0
                    for row in range(rows):
                        for y in range(max(done, row * step), row * step + patch):
                            _row_distances(tile, origin + y * y_stride, shifts, taps, sums, y)
                        done = row * step + patch
                        _keep_extreme(sums, row * step, patch, labels[group], best, row)
                for row in range(rows):
                    _write_exponents(best, row, out[start + row, col : col + count])
