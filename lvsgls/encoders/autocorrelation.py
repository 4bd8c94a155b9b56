"""Region features: the local auto-correlation of descriptors (Eq. 16-18 of the GLS paper).

Descriptor row i lies in region row i * grid // rows, and likewise for columns. A pair belongs to the region
of its first point. Pairs whose partner is outside the array are dropped, each sum is divided by its own
count, and a moment with no pairs is zero.

The kernel copies a strip of a region, with zeros where partners would lie outside. Partners side by side in a
row are then one run of floats, so all the moments are one matrix product: descriptors against runs.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, pairwise, product
from math import comb
from typing import Annotated, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, as_descriptors
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.jit import helper, kernel
from lvsgls.core.limits import SCALES, Grid, Items, check_array_size
from lvsgls.core.parallel import parallel_bands, parallel_map, serial_blas
from lvsgls.core.settings import Between, Pixels, check_value
from lvsgls.core.simd import LANES, broadcast, load, splat, store

Offsets = tuple[tuple[int, int], ...]
DisplacementSet = Literal["paper", "axes", "diagonals", "none"]
Shift = Annotated[int, Between(-4096, 4096)]
Displacements = DisplacementSet | Annotated[Sequence[tuple[Shift, Shift]], Items(1, 256)]
Distances = Pixels | Annotated[Sequence[Pixels], SCALES]
Order = Literal[1, 2]

ORIGIN: Offsets = ((0, 0),)
_SETS: dict[str, Offsets] = {
    "paper": ((0, 1), (1, 1), (1, 0), (1, -1)),
    "axes": ((0, 1), (1, 0)),
    "diagonals": ((1, 1), (1, -1)),
    "none": (),
}
LARGEST_FEATURE = 50_000  # values a region that an encoder accepts; GLS of full SIFT would be 73,920
_MOST_TRIPLES = 10**6  # of a region and two offsets; at order 2 each is a matrix product of its own
_FEWER_VALUES = "Use a coarser grid, fewer displacements or shorter descriptors."
_TILE_ROWS, _TILE_VECTORS = 4, 3  # twelve sums, which with their operands fill the vector registers
_STRIP_FLOATS = 8192  # fits the first-level cache

f32 = np.float32


def region_features(
    descriptors: ArrayLike,
    grid: int = 4,
    displacements: Displacements = "paper",
    distance: int | Sequence[int] = 1,
    order: Order = 1,
) -> Floats:
    """The uncentred moments of each region of a descriptor array (Eq. 18 of the GLS paper).

    Parameters
    ----------
    descriptors : array_like of shape (rows, cols, d)
        Any descriptor array.
    grid : int, default=4
        Regions along each side, from 1 to 256.
    displacements : {"paper", "axes", "diagonals", "none"} or list of (dy, dx), default="paper"
        Where a descriptor's partners lie, in steps of the array. A list has up to 256, each within 4,096
        steps.
    distance : int or list of int, default=1
        Multiplies the displacements, from 1 to 4,096. With a list of up to 16, the whole set comes once for
        each.
    order : {1, 2}, default=1
        2 appends the distinct means of `phi_i(r) phi_j(r + a) phi_k(r + b)`, for a <= b among zero and the
        displacements. A region may then have at most 50,000 values.

    Returns
    -------
    ndarray of shape (grid * grid, D)
        A row holds the mean, the upper triangle of Phi(0), then each Phi(a), all row-major.

    Examples
    --------
    >>> descriptors = np.random.default_rng(0).random((6, 7, 8))
    >>> lvsgls.region_features(descriptors, grid=2, displacements="axes").shape  # 8 + 36 + 2 * 64
    (4, 172)
    """
    check_value("grid", grid, Grid)
    check_value("order", order, Order)
    offsets = ORIGIN + displacement_offsets(displacements, distance)
    array = as_descriptors(descriptors)
    if order == 2 and (size := feature_size(array.shape[2], len(offsets), order)) > LARGEST_FEATURE:
        raise LvsglsError(
            f"order=2 would give {size:,} values a region for descriptors of {array.shape[2]} dimensions, "
            f"and the limit is {LARGEST_FEATURE:,}. Use order=1, fewer displacements or smaller descriptors."
        )
    return moments(array, (grid, grid), offsets, order)


def displacement_offsets(displacements: Displacements, distance: Distances, prefix: str = "") -> Offsets:
    """The checked non-zero (dy, dx), in their order in Eq. 18."""
    is_plain = isinstance(displacements, str) and isinstance(distance, int)  # and so hashable
    return (_remembered_offsets if is_plain else _offsets)(displacements, distance, prefix)


def _offsets(displacements: Displacements, distance: Distances, prefix: str) -> Offsets:
    if isinstance(displacements, str) and displacements not in _SETS:
        raise unknown_choice(f"{prefix}displacements", displacements, get_args(DisplacementSet))
    check_value(f"{prefix}displacements", displacements, Displacements)
    check_value(f"{prefix}distance", distance, Distances)
    units = _SETS[displacements] if isinstance(displacements, str) else displacements
    offsets = tuple((int(dy * far), int(dx * far)) for far in np.atleast_1d(distance) for dy, dx in units)
    if len(set(ORIGIN + offsets)) <= len(offsets):
        raise LvsglsError(
            f"{prefix}displacements={displacements} at {prefix}distance={distance} repeats a displacement. "
            "(0, 0) is always included, so leave it out."
        )
    return offsets


_remembered_offsets = lru_cache(maxsize=64, typed=True)(_offsets)  # checking takes a tenth of an image's time


def feature_size(d: int, offsets: int, order: int = 1) -> int:
    """D, for that many offsets, zero included. With none, it is the mean alone."""
    if not offsets:
        return d
    others, triangle = offsets - 1, d * (d + 1) // 2
    size = d + triangle + others * d * d
    if order == 2:
        size += triangle * (d + 2) // 3 + 2 * others * triangle * d + others * (others - 1) // 2 * d**3
    return size


def moments(
    descriptors: Floats, grid: tuple[int, int], offsets: Offsets, order: int = 1, center: bool = False
) -> Floats:
    """`region_features` of a checked array. `offsets` start with zero, or are empty for the mean alone.

    With `center`, each Phi(a) that has pairs loses the outer product of the region's mean with itself.
    """
    rows, cols, d = descriptors.shape
    # Any partner beyond the array is as absent as the nearest such one, and that keeps the margins small.
    if any(abs(dy) > rows or abs(dx) > cols for dy, dx in offsets):
        offsets = tuple((max(-rows, min(dy, rows)), max(-cols, min(dx, cols))) for dy, dx in offsets)
    check_array_size(*grid, feature_size(d, len(offsets)), remedy=_FEWER_VALUES)
    partners, vectors = _plan(offsets, d)
    out = np.empty((grid[0] * grid[1], feature_size(d, len(offsets))), f32)
    parallel_bands(
        lambda start, stop: _moments(descriptors, *grid, partners, vectors, bool(center), start, stop, out),
        len(out),
        work=descriptors.size * (1 + len(vectors)),
    )
    return out if order == 1 or not offsets else np.hstack([out, _second_order(descriptors, grid, offsets)])


@lru_cache(maxsize=256)
def _plan(offsets: Offsets, d: int) -> tuple[Array, Array]:
    """Each partner's (dy, dx, first column of the product), and each vector's (dy, floats along the row)."""
    vectors: list[tuple[int, int]] = []
    columns: dict[tuple[int, int], int] = {}
    for dy, dx in sorted(set(offsets)):
        if (dy, dx - 1) in columns:
            columns[dy, dx] = columns[dy, dx - 1] + d
        else:
            columns[dy, dx] = len(vectors) * LANES
        while len(vectors) * LANES < columns[dy, dx] + d:
            vectors.append((dy, dx * d + len(vectors) * LANES - columns[dy, dx]))
    vectors += [(0, 0)] * (-len(vectors) % _TILE_VECTORS)
    partners = [(*offset, columns[offset]) for offset in offsets]
    return np.array(partners, np.int64).reshape(-1, 3), np.array(vectors, np.int64).reshape(-1, 2)


@helper
def _edge(region: int, regions: int, length: int) -> int:
    """The first index i with i * regions // length == region."""
    return (region * length + regions - 1) // regions


@helper
def _copy(source: Floats, start: int, out: Floats, at: int, count: int) -> None:
    """Copy flat ranges. It may write up to a vector's worth too much."""
    whole = count if start + count + LANES <= source.size else count - LANES + 1
    done = 0
    while done < whole:
        store(out, at + done, load(source, start + done))
        done += LANES
    for index in range(done, count):
        out[at + index] = source[start + index]


@helper
def _clear(array: Floats, start: int, stop: int) -> None:
    for at in range(start, stop, LANES):
        store(array, at, splat(0.0))


@helper
def _add_three(sums: Floats, at: int, first: Floats, second: Floats, third: Floats) -> None:
    store(sums, at, load(sums, at) + first)
    store(sums, at + LANES, load(sums, at + LANES) + second)
    store(sums, at + 2 * LANES, load(sums, at + 2 * LANES) + third)


@helper
def _add_tile(
    strip: Floats,
    walk: tuple[int, ...],
    element: int,
    runs: tuple[int, ...],
    sums: Floats,
    at: int,
    width: int,
) -> None:
    """Add the products of four elements of each descriptor with three vectors of its partners."""
    origin, rows, stride, length, d = walk
    a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = d0 = d1 = d2 = splat(0.0)
    for row in range(rows):
        point = origin + row * stride
        end = point + length
        while point < end:
            v0, v1, v2 = (
                load(strip, point + runs[0]),
                load(strip, point + runs[1]),
                load(strip, point + runs[2]),
            )
            value = broadcast(strip, point + element)
            a0, a1, a2 = a0 + value * v0, a1 + value * v1, a2 + value * v2
            value = broadcast(strip, point + element + 1)
            b0, b1, b2 = b0 + value * v0, b1 + value * v1, b2 + value * v2
            value = broadcast(strip, point + element + 2)
            c0, c1, c2 = c0 + value * v0, c1 + value * v1, c2 + value * v2
            value = broadcast(strip, point + element + 3)
            d0, d1, d2 = d0 + value * v0, d1 + value * v1, d2 + value * v2
            point += d
    _add_three(sums, at, a0, a1, a2)
    _add_three(sums, at + width, b0, b1, b2)
    _add_three(sums, at + 2 * width, c0, c1, c2)
    _add_three(sums, at + 3 * width, d0, d1, d2)


@helper
def _add_descriptors(strip: Floats, walk: tuple[int, ...], sums: Floats) -> None:
    origin, rows, stride, length, d = walk
    for element in range(0, d, LANES):
        for row in range(rows):
            point, line = origin + row * stride + element, splat(0.0)
            end = point + length
            while point < end:
                line += load(strip, point)
                point += d
            store(sums, element, load(sums, element) + line)


@helper
def _write_means(
    sums: Floats, start: int, share: float, first: int, weight: float, d: int, out: Floats, at: int
) -> int:
    """Write share * sums[start + j] - weight * sums[j] for first <= j < d, and some more; returns the end."""
    for j in range(first, d, LANES):
        store(out, at + j - first, splat(share) * load(sums, start + j) - splat(weight) * load(sums, j))
    return at + d - first


@kernel
def _moments(
    descriptors: Floats,
    grid_rows: int,
    grid_cols: int,
    partners: Array,
    vectors: Array,
    center: bool,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    rows, cols, d = descriptors.shape
    flat = descriptors.reshape(descriptors.size)
    up = down = left = right = 0
    for partner in range(len(partners)):
        dy, dx = partners[partner, 0], partners[partner, 1]
        up, down, left, right = max(up, -dy), max(down, dy), max(left, -dx), max(right, dx)
    stride = (left + (cols + grid_cols - 1) // grid_cols + right) * d + LANES
    height = max(_STRIP_FLOATS // stride, 2 * (up + down), 1)
    width = len(vectors) * LANES
    strip = np.empty((up + height + down) * stride + 2 * LANES, f32)
    sums = np.empty((d + _TILE_ROWS) * width + d + 2 * LANES, f32)  # the mean's, then the product
    feature = np.empty(out.shape[1] + LANES, f32)
    products = d + LANES
    _clear(strip, 0, len(strip) - LANES)
    for region in range(start, stop):
        y0, y1 = _edge(region // grid_cols, grid_rows, rows), _edge(region // grid_cols + 1, grid_rows, rows)
        x0, x1 = _edge(region % grid_cols, grid_cols, cols), _edge(region % grid_cols + 1, grid_cols, cols)
        first, last = max(x0 - left, 0), min(x1 + right, cols)
        _clear(sums, 0, len(sums) - LANES)
        for top in range(y0, y1, height):
            bottom = min(top + height, y1)
            for y in range(top - up, bottom + down):
                line = (y - top + up) * stride
                end = line + (left + x1 - x0 + right) * d
                if 0 <= y < rows:
                    at, count = line + (first - x0 + left) * d, (last - first) * d
                    _clear(strip, line, at)
                    _copy(flat, (y * cols + first) * d, strip, at, count)
                    line = at + count
                _clear(strip, line, end)
            walk = (up * stride + left * d, bottom - top, stride, (x1 - x0) * d, d)
            _add_descriptors(strip, walk, sums)
            for v in range(0, len(vectors), _TILE_VECTORS):
                runs = (
                    vectors[v, 0] * stride + vectors[v, 1],
                    vectors[v + 1, 0] * stride + vectors[v + 1, 1],
                    vectors[v + 2, 0] * stride + vectors[v + 2, 1],
                )
                column = v * LANES - partners[0, 2]  # of Phi(0), which needs no rows under its diagonal
                for element in range(
                    0, d if column < 0 else min(d, column + _TILE_VECTORS * LANES), _TILE_ROWS
                ):
                    _add_tile(strip, walk, element, runs, sums, products + element * width + v * LANES, width)
        per_point = f32(1) / f32(max(1, (y1 - y0) * (x1 - x0)))
        at = _write_means(sums, 0, per_point, 0, f32(0), d, feature, 0)
        for partner in range(len(partners)):
            dy, dx, row = partners[partner, 0], partners[partner, 1], products + partners[partner, 2]
            pairs = max(0, min(y1, rows - dy) - max(y0, -dy)) * max(0, min(x1, cols - dx) - max(x0, -dx))
            per_pair, removed = f32(1) / f32(max(1, pairs)), per_point if center and pairs else f32(0)
            for i in range(d):
                weight = removed * feature[i]
                at = _write_means(
                    sums, row + i * width, per_pair, 0 if partner else i, weight, d, feature, at
                )
        result = out[region]
        for index in range(len(result)):
            result[index] = feature[index]


@lru_cache(maxsize=16)
def _distinct_triples(d: int, offsets: int) -> list[tuple[int, int, Array]]:
    """For each pair of offsets a <= b, the flat (i, j, k) whose products differ."""
    i, j, k = np.indices((d, d, d)).reshape(3, -1)
    return [
        (a, b, np.flatnonzero(((i <= j) | (a > 0)) & ((j <= k) | (a < b))))
        for a, b in combinations_with_replacement(range(offsets), 2)
    ]


@serial_blas()
def _second_order(descriptors: Floats, grid: tuple[int, int], offsets: Offsets) -> Floats:
    rows, cols, d = descriptors.shape
    if (count := grid[0] * grid[1] * comb(len(offsets) + 1, 2)) > _MOST_TRIPLES:
        raise LvsglsError(
            f"order=2 would take {count:,} matrix products an image, and the limit is {_MOST_TRIPLES:,}. "
            "Use a coarser grid or fewer displacements."
        )
    check_array_size(*grid, 3 * feature_size(d, len(offsets), 2), remedy=_FEWER_VALUES)  # it is copied twice
    largest_region = -(-rows // grid[0]), -(-cols // grid[1])
    check_array_size(
        *largest_region, len(offsets), d * d, remedy="Use order=1, a finer grid or a larger step."
    )
    margin = max(abs(step) for offset in offsets for step in offset)
    extended = np.pad(descriptors, ((margin, margin), (margin, margin), (0, 0)))
    present = np.pad(np.ones((rows, cols), f32), margin)
    triples = _distinct_triples(d, len(offsets))

    def region(spans: tuple[tuple[int, int], ...]) -> Floats:
        (y0, y1), (x0, x1) = spans
        windows = [np.s_[y0 + dy : y1 + dy, x0 + dx : x1 + dx] for dy, dx in offsets]
        partners = np.stack([extended[window].reshape(-1, d) for window in windows])
        masks = np.stack([present[window].ravel() for window in windows])
        counts = np.maximum(masks @ masks.T, 1)
        pairs = (partners[0, :, :, None] * partners[:, :, None, :]).reshape(*masks.shape, d * d)
        return np.concatenate(
            [(pairs[a].T @ partners[b]).ravel()[kept] / counts[a, b] for a, b, kept in triples]
        )

    edges = [
        margin - (-np.arange(count + 1) * side // count)
        for count, side in zip(grid, (rows, cols), strict=True)
    ]
    return np.stack(parallel_map(region, list(product(*(pairwise(axis) for axis in edges)))))
