"""Each query region's exact nearest neighbour among all the regions of many images, one image at a time.

A vector's coordinates on the queries' leading axes, and the length of the rest, bound its distances from below.
One matrix product gives those bounds, and only a region that could beat a query's best so far gets its true distance.
"""

from collections.abc import Sequence

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import chunks
from lvsgls.data.sources import Source
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.pipeline.image_loop import for_each
from lvsgls.reduction.pca import PCA

f32 = np.float32
_TILE = 256  # regions, whose bounds stay in the processor's cache
_STRETCH = 0.01  # of the square length, added to the rest so that its root is not mostly rounding
_ROUNDING = 1e-4  # of the square lengths, taken off each bound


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
    pca = PCA(round(4 * queries.shape[1] ** 0.5)).fit(queries)
    axes = np.linalg.qr(pca.components_.T)[0]
    left = _sketches(queries - pca.mean_, axes)
    left = np.column_stack([-2 * left[:, :-2], left[:, -1], left[:, -2]])
    numbers = np.zeros((len(bases), 2, len(places)), np.int32)
    squares = np.full(numbers.shape, np.inf, f32)
    limits = np.full(len(places), np.inf, f32)  # the threads share them, which changes only the speed

    def search(image: int) -> None:
        array = space.combine(bases[image])
        vectors, place = array.reshape(-1, array.shape[2]), (image, array.shape[1], reach)
        for tile in chunks(len(vectors), _TILE):
            bounds = left @ _sketches(vectors[tile] - pca.mean_, axes).T
            _improve(
                bounds, vectors, tile.start, queries, places, place, limits, numbers[image], squares[image]
            )

    for_each(sources, range(len(bases)), search, "Searching regions")
    images = squares.argmin(axis=0)
    widths = np.array([base.shape[1] - space.size + 1 for base in bases])[images]
    return np.stack([images, *np.divmod(np.take_along_axis(numbers, images[None], 0)[0], widths)], axis=2)


def _sketches(centred: Floats, axes: Floats) -> Floats:
    """Each row's coordinates, the length of its rest, its square length less the rounding, and 1."""
    coordinates, squares = centred @ axes, np.vecdot(centred, centred) * f32(1 + _STRETCH)
    rests = np.sqrt(np.maximum(squares - np.vecdot(coordinates, coordinates), 0))
    return np.column_stack([coordinates, rests, squares * f32(1 - _ROUNDING), np.ones_like(rests)])


@kernel
def _improve(
    bounds: Floats,
    vectors: Floats,
    first: int,
    queries: Floats,
    places: Array,
    place: tuple[int, int, int],
    limits: Floats,
    numbers: Array,
    squares: Floats,
) -> None:
    """Try the vectors from `first` on, whose bounds are given, for the (2, queries) best of their image."""
    image, width, reach = place
    for query in range(len(queries)):
        row, limit, hopeful = bounds[query], limits[query], np.int32(0)
        for j in range(len(row)):
            hopeful |= np.int32(row[j] <= limit)
        for j in range(len(row) if hopeful else 0):
            if row[j] > limit:
                continue
            vector, own, square, gap = vectors[first + j], queries[query], f32(0), reach
            for k in range(len(own)):
                square += (vector[k] - own[k]) * (vector[k] - own[k])
            if places[query, 0] == image:
                gap = max(
                    abs((first + j) // width - places[query, 1]), abs((first + j) % width - places[query, 2])
                )
            for kind, least_gap in enumerate((1, reach)):
                if gap >= least_gap and square < squares[kind, query]:
                    numbers[kind, query], squares[kind, query] = first + j, square
            if gap >= reach and square * f32(1 + 2 * _STRETCH) < limit:
                limit = limits[query] = square * f32(1 + 2 * _STRETCH)
