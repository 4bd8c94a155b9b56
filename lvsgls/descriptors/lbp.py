"""Local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002), with the codes of scikit-image.

Point p of P lies at (dy, dx) = radius * (-sin, cos)(2 pi p / P), rounded to five decimals, and is interpolated
bilinearly; beyond the image all is black. Bit p of a pixel's pattern is set where that point is at least as bright
as the pixel. Where the two are equal but for rounding, the rounding decides. So the kernel works in float64, on the
file's whole grey levels, and in scikit-image's order of operations.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import exact_kernel, helper, kernel
from lvsgls.core.limits import SCALES, Grid, check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Pixels, check_value, setting
from lvsgls.core.simd import count_ones
from lvsgls.data.images import as_image
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.global_features import AS_REGIONS

u32 = np.uint32
Points = Annotated[int, Between(2, 32)]
Radius = Annotated[float, Between(0.1, 100)]
Method = Literal["default", "ror", "uniform", "nri_uniform"]
_DEFAULT, _ROR, _UNIFORM, _NRI_UNIFORM = range(4)
_MOST_POINTS = {"default": 12, "ror": 16}  # of a histogram: about 4,100 bins


class LBP(Descriptor):
    """Histograms of local binary patterns, one for each cell of the image.

    Parameters
    ----------
    points : int or list of int
        Points on a circle, from 2 to 32: one number, or one for each radius.
    radius : float or list of float
        The circles' radii, in pixels. Their histograms lie side by side, and each sums to 1.
    method : {"nri_uniform", "uniform", "ror", "default"}
        How patterns of P points share bins, by scikit-image's names. "uniform" is rotation-invariant and uniform
        (P + 2 bins), "nri_uniform" is uniform (P (P - 1) + 3), "ror" is rotation-invariant (36 for P = 8), and
        "default" keeps all patterns apart (2 ** P).
    grid : int
        Cells along each side. 1 gives the whole image's histogram.
    cell : int, optional
        The cells' least side in pixels, in place of `grid`. 1 gives a histogram for each pixel.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(256, size=(64, 96), dtype=np.uint8)
    >>> lvsgls.LBP(points=[8, 16], radius=[1, 2], method="uniform", cell=16)(image).shape
    (4, 6, 28)
    """

    name = "lbp"
    title = "LBP"
    suggests = AS_REGIONS
    worth_caching = False

    points: Points | Annotated[Sequence[Points], SCALES] = setting(8, "Points")
    radius: Radius | Annotated[Sequence[Radius], SCALES] = setting((1, 2, 3), "Radius")
    method: Method = setting(
        "nri_uniform",
        "Patterns",
        values={"default": "all", "ror": "ri", "uniform": "riu2", "nri_uniform": "u2"},
    )
    grid: Grid = setting(3, "Grid size")
    cell: Pixels | None = setting(None, "Cell size")

    def idle_settings(self) -> Collection[str]:
        return ("grid",) if self.cell else ()

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if np.ndim(self.points) and np.size(self.points) != np.size(self.radius):
            raise LvsglsError(
                f"{prefix}points={self.points} must be one number, or one for each of {prefix}radius={self.radius}."
            )
        if np.max(self.points) > (most := _MOST_POINTS.get(self.method, 32)):
            raise LvsglsError(
                f"{prefix}method={self.method} has too many bins beyond {most} points, and {prefix}points is "
                f"{self.points}. Use fewer, or method=uniform or nri_uniform."
            )

    def least_side(self) -> int:
        return self.cell or self.grid

    def compute(self, image: Floats) -> Floats:
        height, width = image.shape
        rows, cols = (side // self.cell if self.cell else self.grid for side in image.shape)
        circles = [(int(points), float(radius)) for points, radius in np.broadcast(self.points, self.radius)]
        tables = [_bin_numbers(points, self.method) for points, _ in circles]
        firsts = np.cumsum([0, *(table[-1] + 1 for table in tables)])
        check_array_size(rows, cols, firsts[-1], remedy="Use larger cells, fewer points or method=uniform.")
        margin = int(np.max(self.radius)) + 1
        levels, method = _grey_levels(image, margin), get_args(Method).index(self.method)
        tops, lefts = -(-np.arange(rows + 1) * height // rows), -(-np.arange(cols + 1) * width // cols)
        counts, codes = np.zeros((rows, cols, firsts[-1]), u32), np.empty(image.shape, u32)

        def fill(start: int, stop: int) -> None:
            for circle, table, first in zip(circles, tables, firsts, strict=False):
                _fill_codes(levels, margin, _circle(*circle), method, tops[start], tops[stop], codes)
                _count(codes, table, tops[start : stop + 1], lefts, first, counts[start:stop])

        parallel_bands(fill, rows, work=4 * image.size * sum(points for points, _ in circles))
        areas = np.outer(np.diff(tops), np.diff(lefts))[..., None]
        return np.divide(counts, areas, dtype=np.float32)


def lbp(
    image: ArrayLike,
    points: int | Sequence[int] = LBP.points,
    radius: float | Sequence[float] = LBP.radius,
    method: Method = LBP.method,
    grid: int = LBP.grid,
    cell: int | None = LBP.cell,
) -> Floats:
    """Histograms of local binary patterns, one for each cell of the image.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, C)
        A colour image is first made grey.
    points, radius, method, grid, cell
        As for `LBP`.

    Returns
    -------
    float32 array of shape (rows, cols, bins of all radii)
        Pixel row y of H counts in cell row `y * rows // H`. A radius's bins are its codes, in rising order.

    Examples
    --------
    >>> stripes = np.tile(np.array([0, 255], np.uint8), (8, 4))
    >>> lvsgls.lbp(stripes, points=4, radius=1, method="uniform", grid=1).round(3)
    array([[[0.   , 0.125, 0.   , 0.   , 0.5  , 0.375]]], dtype=float32)
    """
    return LBP(points=points, radius=radius, method=method, grid=grid, cell=cell)(image)


def lbp_codes(image: ArrayLike, points: int = 8, radius: float = 1, method: Method = "default") -> Array:
    """Each pixel's local binary pattern, as `skimage.feature.local_binary_pattern` gives it.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, C)
        A grey array is compared as it is, with no scaling. A colour image is first made grey.
    points : int
        Points on the circle, from 2 to 32.
    radius : float
        The circle's radius, in pixels.
    method : {"default", "ror", "uniform", "nri_uniform"}
        How patterns become codes. See `LBP`.

    Returns
    -------
    uint32 array of shape (H, W)

    Examples
    --------
    >>> import lvsgls
    >>> int(lvsgls.lbp_codes([[0, 9, 0], [1, 5, 7], [0, 2, 0]], points=4)[1, 1])  # right and up
    3
    """
    for given in (("points", points, Points), ("radius", radius, Radius), ("method", method, Method)):
        check_value(*given)
    grey, margin = as_image(image), int(radius) + 1
    is_plain = isinstance(image, np.ndarray | list) and np.ndim(image) == 2
    levels = np.pad(np.asarray(image, float, order="C"), margin) if is_plain else _grey_levels(grey, margin)
    codes, circle = np.empty(grey.shape, u32), _circle(int(points), float(radius))
    number = get_args(Method).index(method)
    parallel_bands(
        lambda start, stop: _fill_codes(levels, margin, circle, number, start, stop, codes),
        len(codes),
        work=4 * codes.size * points,
    )
    return codes


class _Circle(NamedTuple):
    dy: Array
    dx: Array


@lru_cache(maxsize=64)
def _circle(points: int, radius: float) -> _Circle:
    angles = 2 * np.pi * np.arange(points) / points
    return _Circle(np.round(-radius * np.sin(angles), 5), np.round(radius * np.cos(angles), 5))


@lru_cache(maxsize=64)
def _bin_numbers(points: int, method: Method) -> Array:
    """The bin of each code. Only `ror` leaves codes unused: those that a rotation would make smaller."""
    if method != "ror":
        count = {"default": 2**points, "uniform": points + 2, "nri_uniform": points * (points - 1) + 3}[
            method
        ]
        return np.arange(count, dtype=u32)
    codes = np.arange(2**points)
    rotations = [(codes >> turn | codes << points - turn) & codes[-1] for turn in range(points)]
    return (np.cumsum(np.min(rotations, axis=0) == codes) - 1).astype(u32)


@exact_kernel
def _grey_levels(image: Floats, margin: int) -> Array:
    """In a black margin: the whole numbers of an image that had 8 or 16 bits, or else its values."""
    height, width = image.shape
    levels = np.zeros((height + 2 * margin, width + 2 * margin))
    for white in (np.float32(255), np.float32(65535)):
        others = 0
        for y in range(height):
            row, out = image[y], levels[y + margin, margin:]
            for x in range(width):
                level = np.rint(row[x] * white)
                others += level / white != row[x]
                out[x] = level
            if others:
                break
        if not others:
            return levels
    for y in range(height):
        row, out = image[y], levels[y + margin, margin:]
        for x in range(width):
            out[x] = row[x]
    return levels


@helper
def _map_patterns(row: Array, points: int, method: int) -> None:
    """Replace patterns by their codes. Numba widens every integer result, and u32() keeps the lanes narrow."""
    ones, last = u32((1 << points) - 1), u32(points - 1)
    if method == _ROR:
        for x in range(len(row)):
            least = turned = row[x]
            for _ in range(last):
                turned = u32(turned >> u32(1) | (turned & u32(1)) << last)
                least = min(least, turned)
            row[x] = least
    elif method != _DEFAULT:
        for x in range(len(row)):
            pattern = row[x]
            starts = u32(pattern & ~(pattern << u32(1) | pattern >> last))  # of the runs of ones
            count, is_uniform = count_ones(pattern), u32(starts & (starts - u32(1))) == 0
            if method == _UNIFORM:
                row[x] = count if is_uniform else u32(points + 1)
            else:
                start = count_ones(u32(starts - u32(1)))
                turn = u32(u32(points) - start) if start else u32(0)
                code = u32(u32(1) + u32(count - u32(1)) * u32(points) + turn)
                code = u32(0) if pattern == 0 else u32(points * last + 1) if pattern == ones else code
                row[x] = code if is_uniform else u32(points * last + 2)


@exact_kernel
def _fill_codes(
    levels: Array, margin: int, circle: _Circle, method: int, start: int, stop: int, codes: Array
) -> None:
    """Rows `start` to `stop` of the code image."""
    points, width = len(circle.dy), codes.shape[1]
    shares = np.empty((points, width))  # of the right-hand pixel; its rounding depends on the column
    for point in range(points):
        for x in range(width):
            shares[point, x] = (x + circle.dx[point]) - np.floor(x + circle.dx[point])
    for y in range(start, stop):
        row, centres = codes[y], levels[y + margin, margin:]
        row[:] = 0
        for point in range(points):
            dy, dx, bit, rights = circle.dy[point], circle.dx[point], u32(1 << point), shares[point]
            top, left = y + margin + int(np.floor(dy)), margin + int(np.floor(dx))
            upper, lower, down = levels[top, left:], levels[top + 1, left:], (y + dy) - np.floor(y + dy)
            if dy == np.floor(dy) and dx == np.floor(dx):
                for x in range(width):
                    row[x] |= bit if upper[x] >= centres[x] else u32(0)
            else:
                for x in range(width):
                    above = (1 - rights[x]) * upper[x] + rights[x] * upper[x + 1]
                    below = (1 - rights[x]) * lower[x] + rights[x] * lower[x + 1]
                    row[x] |= bit if (1 - down) * above + down * below >= centres[x] else u32(0)
        _map_patterns(row, points, method)


@kernel
def _count(codes: Array, bins: Array, tops: Array, lefts: Array, first: int, counts: Array) -> None:
    """Add each pixel to its cell's histogram, which starts at element `first`."""
    width = codes.shape[1]
    starts = np.empty(width, np.uint64)
    for col in range(len(lefts) - 1):
        starts[lefts[col] : lefts[col + 1]] = col * counts.shape[2] + first
    quarter = width // 4
    for cell_row in range(len(tops) - 1):
        histograms = counts[cell_row].reshape(-1)
        for y in range(tops[cell_row], tops[cell_row + 1]):
            row = codes[y]
            for step in range(quarter):  # neighbours often share a bin, and would wait for each other
                for part in range(4):
                    x = np.uint64(step + part * quarter)
                    histograms[starts[x] + bins[row[x]]] += u32(1)
            for rest in range(4 * quarter, width):
                histograms[starts[rest] + bins[row[rest]]] += u32(1)
