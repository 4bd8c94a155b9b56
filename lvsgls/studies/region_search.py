"""Each query region's exact nearest neighbour among all the regions of many images, one image at a time.

Sketches bound every distance from below, and only a region that could beat a query's best so far gets its true one.
The queries play the part of a codebook's words, since they are the few.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.products import HALF_GROUP, PANEL, TILE, as_panels, tile_products
from lvsgls.core.simd import as_floats, less_bits, load_lanes, padded
from lvsgls.data.sources import Source
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.pipeline.image_loop import for_each
from lvsgls.vocabulary.search_plan import principal_axes
from lvsgls.vocabulary.sketches import Sketcher, Sketches, origin_of

f32 = np.float32
_BLOCK = 64  # regions, whose sketches and vectors stay in the processor's cache


class _Queries(NamedTuple):
    vectors: Floats
    places: Array
    panels: Array
    terms: Floats  # (4, padded n): the sketches' squares less their limits, twice the units and rests, the squares
    scale: float  # of a squared distance, to a limit on the bounds
    share: float
    least_slack: float
    reach: int


def nearest_regions(
    space: Neighborhood,
    sources: Sequence[Source],
    bases: Sequence[Floats],
    queries: Floats,
    places: Array,
    reach: int,
) -> Array:
    """(2, n, 3) places: each query's nearest other region, and its nearest that is `reach` steps away or more.

    A place is an image, a row and a column; `places` are the queries' own. Of equals, the first wins.
    """
    count, dimension = queries.shape
    size = padded(round(3 * dimension**0.5), HALF_GROUP)
    moved = (queries - origin_of(queries)) / max(np.abs(queries).max(), f32(1e-30))
    sketcher = Sketcher(queries, principal_axes(moved, size) if 2 * size < dimension else None)
    own, (factor, share) = sketcher(queries), sketcher.margin
    limits = np.where(np.arange(len(own.squares)) < count, f32(-np.inf), f32(np.inf))
    shared = _Queries(  # the threads share the limits, which changes only the speed
        queries,
        places,
        as_panels(own.codes[:, : sketcher.width]),
        np.stack([limits, 2 * own.units, 2 * own.rests, own.squares]),
        factor * sketcher.gain**2,
        share,
        sketcher.least_slack(own),
        reach,
    )
    numbers = np.zeros((len(bases), 2, count), np.int32)
    squares = np.full(numbers.shape, np.inf, f32)

    def search(image: int) -> None:
        array = space.combine(bases[image])
        regions = sketcher(array.reshape(-1, dimension))
        _improve(regions, shared, (image, array.shape[1]), numbers[image], squares[image])

    for_each(sources, range(len(bases)), search, "Searching regions")
    images = squares.argmin(axis=0)
    widths = np.array([base.shape[1] - space.size + 1 for base in bases])[images]
    return np.stack([images, *np.divmod(np.take_along_axis(numbers, images[None], 0)[0], widths)], axis=2)


@helper
def _hopeful(sums: Array, regions: Sketches, region: int, queries: _Queries, first: int) -> int:
    """A bit for each query of a panel whose bound is under its limit."""
    terms, square = queries.terms, regions.squares[np.uint64(region)]
    units, rests = (
        load_lanes(terms, terms.shape[1] + first, PANEL),
        load_lanes(terms, 2 * terms.shape[1] + first, PANEL),
    )
    scores = load_lanes(terms, first, PANEL) - rests * regions.rests[np.uint64(region)]
    scores -= as_floats(sums) * units * regions.units[np.uint64(region)]
    return less_bits(scores, f32(queries.share - 1) * square if square < np.inf else square)


@helper
def _try(
    vector: Floats,
    region: int,
    queries: _Queries,
    query: int,
    image: tuple[int, int],
    numbers: Array,
    squares: Floats,
) -> None:
    own, place, square, gap = queries.vectors[query], queries.places[query], f32(0), queries.reach
    for k in range(len(own)):
        square += (vector[k] - own[k]) * (vector[k] - own[k])
    if place[0] == image[0]:
        gap = max(abs(region // image[1] - place[1]), abs(region % image[1] - place[2]))
    for kind, least_gap in enumerate((1, queries.reach)):
        if gap >= least_gap and square < squares[kind, query]:
            numbers[kind, query], squares[kind, query] = region, square
    if gap >= queries.reach:
        score = queries.terms[3, query] - f32(square * queries.scale + queries.least_slack)
        queries.terms[0, query] = max(queries.terms[0, query], score)


@kernel
def _improve(
    regions: Sketches, queries: _Queries, image: tuple[int, int], numbers: Array, squares: Floats
) -> None:
    """Find the (2, queries) best among the regions of an image, which is given by its number and width."""
    count = len(regions.codes)
    for start in range(0, count, _BLOCK):
        for panel in range(-(-len(queries.vectors) // PANEL)):
            at = panel * PANEL
            for a in range(start, min(start + _BLOCK, count), TILE):
                tile = a, min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
                sums = tile_products(regions.codes, tile, queries.panels, panel)
                masks = (
                    _hopeful(sums[0], regions, tile[0], queries, at),
                    _hopeful(sums[1], regions, tile[1], queries, at),
                    _hopeful(sums[2], regions, tile[2], queries, at),
                    _hopeful(sums[3], regions, tile[3], queries, at),
                )
                for row in range(TILE if masks[0] | masks[1] | masks[2] | masks[3] else 0):
                    region, bits = tile[row], masks[row]
                    while bits:
                        query, bits = at + trailing_zeros(bits), bits & bits - 1
                        _try(regions.vectors[region], region, queries, query, image, numbers, squares)
