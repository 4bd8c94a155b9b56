"""Exact nearest words, through a cheap lower bound on every distance.

A vector's *sketch* is its coordinates on an orthonormal basis, followed by the length of what the basis misses,
rounded to 16-bit integers. Two sketches are no further apart than their vectors, give or take a known rounding
margin. Integer products, twice as fast as float ones and over fewer dimensions, score every word; only those
whose bound can still beat the k-th best get their true distance. The basis changes the speed, never the answer.
Where `word_groups` finds it worth while, whole groups of words are passed over without being scored.
"""

from typing import Annotated, NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401 (Numba multiplies through its BLAS, which must be loaded to be limited)
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, as_descriptors
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import helper, kernel
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.parallel import chunks, parallel_map, serial_blas
from lvsgls.core.products import PANEL, TILE, squared_distance, squared_norm, subtract_products, word_panels
from lvsgls.core.settings import Between, check_value
from lvsgls.core.simd import (
    LANES,
    bits_below,
    broadcast,
    is_less,
    largest,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
)
from lvsgls.vocabulary.word_groups import GROUP, Boxes, group_words, route

f32 = np.float32
MOST_NEIGHBORS = 4096  # the time grows with their square
_LONGEST_WORD = 8000  # in sketch units
_LONGEST_QUERY = 32000  # sketches must fit int16; longer queries are compared with every word
_NEVER = 2**31 - 1  # the score of padding
_BLOCK, _BLOCK_ELEMENTS = 2048, 2**18  # the most queries in one task, and the most values if they are long


def nearest_words(descriptors: ArrayLike, words: ArrayLike, k: int = 5) -> tuple[Array, Floats]:
    """Find each descriptor's nearest words, exactly.

    Parameters
    ----------
    descriptors : array_like of shape (..., d)
        The queries.
    words : array_like of shape (K, d)
        The codebook.
    k : int, default=5
        How many words, from 1 to K and at most 4,096.

    Returns
    -------
    numbers : ndarray of shape (..., k)
        The words' rows, nearest first. Of words equally near, the lower number comes first.
    distances : ndarray of shape (..., k)
        Their squared Euclidean distances.

    Examples
    --------
    >>> numbers, distances = lvsgls.nearest_words([[0.0, 1.0]], [[3.0, 1.0], [0.0, 0.0], [9.0, 9.0]], k=2)
    >>> numbers.tolist(), distances.round().tolist()
    ([[1, 0]], [[1.0, 9.0]])
    """
    shape = np.shape(descriptors)
    if np.ndim(words) != 2 or shape[-1:] != np.shape(words)[1:]:
        raise LvsglsError(f"Descriptors of shape {shape} need words of shape (K, d), not {np.shape(words)}.")
    queries = as_descriptors(np.reshape(descriptors, (1, -1, shape[-1])))[0]
    codebook = as_descriptors(np.asarray(words)[None])[0]
    check_value("k", k, Annotated[int, Between(1, min(len(codebook), MOST_NEIGHBORS))])
    basis = search_basis(codebook, queries, k) if len(queries) > 16 * len(codebook) else None
    nearest, distances = WordIndex(codebook, basis).search(queries, k)
    return nearest.reshape(*shape[:-1], k), distances.reshape(*shape[:-1], k)


class _Projection(NamedTuple):
    """How vectors become sketches."""

    centre: Floats  # (d,)
    axes: Floats  # (padded d, m); with m = 0 a sketch has every dimension
    width: int  # of a sketch
    scale: float


class _Codebook(NamedTuple):
    words: Floats  # centred and padded
    panels: Array  # their sketches
    half_squares: Array  # of the sketches
    margin: float  # the most that rounding moved one
    numbers: Array  # of the words whose sketches these are, group by group


class WordIndex:
    """A codebook of shape (K, d), ready to be searched. `basis` comes from `search_basis`."""

    def __init__(self, words: Floats, basis: Floats | None = None) -> None:
        count, dimension = words.shape
        centre = words.mean(axis=0, dtype=np.float64).astype(f32)
        centred = _centred(words, centre)
        axes = np.zeros((centred.shape[1], 0 if basis is None else basis.shape[1]), f32)
        axes[:dimension] = 0 if basis is None else basis
        longest = np.sqrt(np.einsum("kd,kd->k", centred, centred).max(), dtype=np.float64)
        width = padded(axes.shape[1] + 1 if axes.size else dimension, 2)
        self.projection = _Projection(centre, axes, width, _LONGEST_WORD / (longest or 1.0))
        with serial_blas():
            sketches, margins = _sketch(centred, self.projection, padded(count, GROUP))
        order, self.boxes = group_words(sketches[:count])
        if len(self.boxes.columns):
            sketches[:count] = sketches[order]
        half_squares = np.einsum("kd,kd->k", sketches, sketches, dtype=np.int32) // np.int32(2)
        half_squares[count:] = _NEVER
        self.codebook = _Codebook(centred, word_panels(sketches), half_squares, float(margins.max()), order)

    @serial_blas()
    def search(self, queries: Floats, k: int = 1) -> tuple[Array, Floats]:
        """The k <= K nearest words of (n, d) queries: (n, k) numbers and squared distances, nearest first.

        Of words equally near, the lower number comes first.
        """
        nearest, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), f32)

        def search_block(rows: slice) -> None:
            _search(queries[rows], self.projection, self.codebook, self.boxes, nearest[rows], distances[rows])

        parallel_map(
            search_block,
            chunks(len(queries), min(_BLOCK, max(256, _BLOCK_ELEMENTS // queries.shape[1]))),
        )
        return nearest, distances


@serial_blas()
def search_basis(words: Floats, queries: Floats, k: int) -> Floats:
    """The (d, m) leading principal axes of the words that make searches like `queries` cheapest.

    The cost of each m is counted on a few of the queries. m is 0 where sketching every dimension is best.
    """
    count, dimension = words.shape
    centre = words.mean(axis=0)
    words, probes = words - centre, queries[:: max(1, len(queries) // 128)] - centre
    axes = _principal_axes(words)
    word_coordinates, probe_coordinates = matmul(words, axes), probes @ axes
    word_squares, probe_squares = np.square(words).sum(axis=1), np.square(probes).sum(axis=1)
    squares = probe_squares[:, None] + word_squares
    kth = np.partition(squares - 2 * probes @ words.T, k - 1, axis=1)[:, k - 1 : k]
    exact_cost = 50 + dimension / 3  # in cycles, as are all costs here
    costs = {0: dimension * count / 32 + k * exact_cost}
    for size in {2 * round(4 * 1.25**power) - 1 for power in range(32)}:
        if size < axes.shape[1]:
            ours, theirs = probe_coordinates[:, :size], word_coordinates[:, :size]
            our_rest = np.sqrt(np.maximum(probe_squares - np.square(ours).sum(axis=1), 0))
            their_rest = np.sqrt(np.maximum(word_squares - np.square(theirs).sum(axis=1), 0))
            bounds = squares - 2 * (ours @ theirs.T + np.outer(our_rest, their_rest))
            survivors = max(k, (bounds <= kth).sum(axis=1).mean())
            costs[size] = (size + 8) * count / 32 + size * dimension / 13 + survivors * exact_cost
    return np.ascontiguousarray(axes[:, : min(costs, key=costs.__getitem__)])


def _principal_axes(centred: Floats) -> Floats:
    """Orthonormal (d, m) axes, roughly by falling variance. Wide words get only the leading ones."""
    dimension = centred.shape[1]
    kept = min(dimension, len(centred), max(128, dimension // 3))
    if kept == dimension:
        frame = np.eye(dimension, dtype=f32)
    else:  # two rounds of subspace iteration, from some of the words
        frame = np.linalg.qr(centred[:: len(centred) // kept][:kept].T)[0]
        for _ in range(2):
            frame = np.linalg.qr(matmul(centred.T, matmul(centred, frame)))[0]
    rotation = np.linalg.eigh(gram(matmul(centred, frame).T.astype(np.float64)))[1]
    return (frame @ rotation[:, ::-1]).astype(f32)


@kernel
def _centred(vectors: Floats, centre: Floats) -> Floats:
    """vectors - centre, with rows padded by zeros to whole SIMD vectors."""
    count, dimension = vectors.shape
    out = np.empty((count, -(-dimension // LANES) * LANES), f32)
    for i in range(count):
        source, target = vectors[i], out[i]
        store(target, len(target) - LANES, splat(0.0))
        for j in range(dimension):
            target[j] = source[j] - centre[j]
    return out


@kernel
def _sketch(centred: Floats, projection: _Projection, rows: int) -> tuple[Array, Array]:
    """The sketches, padded to that many rows, and a bound on how far each lies from its unrounded self."""
    sketches, margins = np.zeros((rows, projection.width), np.int16), np.empty(len(centred))
    has_rest, scale = projection.axes.size > 0, projection.scale
    coordinates = centred @ projection.axes if has_rest else centred
    kept = min(coordinates.shape[1], sketches.shape[1])
    rounding = 0.5 * np.sqrt(sketches.shape[1])
    for i in range(len(centred)):
        squares = squared_norm(centred[i]) * scale * scale
        if not squares < _LONGEST_QUERY**2:
            margins[i] = np.inf
            continue
        source, target = coordinates[i], sketches[i]
        for j in range(kept):
            target[j] = np.int32(np.rint(source[j] * f32(scale)))
        margins[i] = rounding + 2  # float32 errors stay far below two units
        if has_rest:
            rest, error_bound = squares - squared_norm(source) * scale * scale, 3e-5 * squares
            low, high = np.sqrt(max(rest - error_bound, 0.0)), np.sqrt(max(rest + error_bound, 0.0))
            target[kept] = np.int32(np.rint(0.5 * (low + high)))
            margins[i] += 0.5 * (high - low)
    return sketches, margins


@helper
def _score_group(sketches: Array, count: int, codebook: _Codebook, group: int, scores: Array) -> None:
    """A score is half the squared distance between sketches, less the query's own square."""
    first = group * (GROUP // PANEL)
    subtract_products(
        codebook.half_squares, sketches, count, codebook.panels, first, first + GROUP // PANEL, scores
    )


@helper
def _kth_score_at_most(scores: Array, row: int, groups: Array, k: int, minima: Array) -> int:
    """A score that at least k words reach: the k-th least of the minima of 16 interleaved sets of words."""
    if k > PANEL:
        return _NEVER
    low = high = splat(_NEVER)
    for index in range(len(groups)):
        for panel in range(GROUP // PANEL):
            at = row * scores.shape[1] + groups[index] * GROUP + panel * PANEL
            low, high = minimum(low, load(scores, at)), minimum(high, load(scores, at + LANES))
    store(minima, 0, low)
    store(minima, LANES, high)
    low_ranks = high_ranks = splat(0)
    for lane in range(PANEL):
        value = broadcast(minima, lane)
        low_ranks, high_ranks = low_ranks + is_less(value, low), high_ranks + is_less(value, high)
    floor = splat(-_NEVER)  # which stands in for the lanes of rank k and over
    low = floor + (low - floor) * is_less(low_ranks, splat(k))
    high = floor + (high - floor) * is_less(high_ranks, splat(k))
    return largest(maximum(low, high))


@helper
def _collect(
    scores: Array, row: int, groups: Array, limit: int, seen: Array, masks: Array, found: Array
) -> np.int64:
    """List in `found` the groups' words not yet `seen` that score under `limit`, with few branches to mispredict."""
    busy = 0
    for index in range(len(groups)):
        group = groups[index]
        at = row * scores.shape[1] + group * GROUP
        bits = bits_below(scores, at, limit) | bits_below(scores, at + 32, limit) << 32
        fresh = bits & ~seen[row, group]
        seen[row, group] = bits
        store_at = np.uint64(busy)
        masks[store_at, 0], masks[store_at, 1] = group * GROUP, fresh
        busy += fresh != 0
    count, at = np.uint64(0), np.uint64(0)
    while at < np.uint64(busy):
        bits = masks[at, 1]
        found[count] = masks[at, 0] + trailing_zeros(bits)
        bits &= bits - 1
        masks[at, 1] = bits
        count += np.uint64(1)
        at += np.uint64(bits == 0)
    return np.int64(count)


@helper
def _sketch_square(sketches: Array, row: int) -> np.int32:
    square = np.int32(0)
    for j in range(sketches.shape[1]):
        square = np.int32(square + np.int32(sketches[row, j]) * np.int32(sketches[row, j]))
    return square


@helper
def _score_limit(radius: float, squares: int) -> np.int64:
    """Sketches within `radius` of a query sketch of squared norm `squares` score under this."""
    return np.int64(min(0.5 * (radius * radius - squares) + 2, _NEVER))


@helper
def _entry(distance: float, word: int) -> np.int64:
    """A distance's bits above the word's number. Positive floats sort as integers, and ties go to the first word."""
    return np.int64(f32(distance).view(np.int32)) << 32 | np.int64(word)


@helper
def _distance_of(entry: int) -> np.float32:
    return np.int32(entry >> 32).view(f32)


@helper
def _insert(best: Array, row: int, entry: int) -> None:
    for place in range(best.shape[1]):
        best[row, place], entry = min(best[row, place], entry), max(best[row, place], entry)


@helper
def _nearest_groups_first(to_middles: Floats, queries: Array, count: int, keys: Array, groups: Array) -> None:
    """Bring to the front of `groups` the `count` whose middles are nearest to the first and last query."""
    for group in range(len(groups)):
        groups[group], keys[group] = (
            group,
            np.int64(to_middles[queries[0], group] + to_middles[queries[-1], group]),
        )
    for place in range(count):
        least = 2**62
        for index in range(place, len(groups)):
            least = min(least, keys[groups[index]] << 24 | index)
        index = least & 2**24 - 1
        groups[place], groups[index] = groups[index], groups[place]


@kernel
def _search(
    vectors: Floats,
    projection: _Projection,
    codebook: _Codebook,
    boxes: Boxes,
    nearest: Array,
    distances: Floats,
) -> None:
    words, numbers, scale = codebook.words, codebook.numbers, projection.scale
    queries = _centred(vectors, projection.centre)
    sketches, margins = _sketch(queries, projection, len(queries))
    order, to_boxes, to_middles = route(sketches, len(queries), boxes)
    k, slots = nearest.shape[1], len(codebook.half_squares)
    groups, keys = np.arange(slots // GROUP).astype(np.uint32), np.empty(slots // GROUP, np.int64)
    first_groups = groups[: boxes.searched_first if k <= PANEL else len(groups)]
    # Large panels are read once for many queries, unless most can be passed over for a few.
    batch = TILE if codebook.panels.nbytes < 300_000 or len(first_groups) < len(groups) else 8 * TILE
    tile, scores = np.zeros((batch, projection.width), np.int16), np.empty((batch, slots), np.int32)
    seen, masks = np.empty((batch, len(groups)), np.int64), np.empty((len(groups), 2), np.int64)
    best, minima, found = (
        np.empty((batch, k), np.int64),
        np.empty(PANEL, np.int32),
        np.empty(slots, np.uint32),
    )
    squares, limits, radii = np.empty(batch, np.int64), np.empty(batch, np.int64), np.empty(batch)
    for first in range(0, len(queries), batch):
        rows = order[first : first + batch]
        count, scored = -(-len(rows) // TILE) * TILE, len(first_groups)
        for row in range(len(rows)):
            margins[rows[row]] += codebook.margin
            sketch = sketches[rows[row]]
            for j in range(projection.width):
                tile[row, j] = sketch[j]
        if len(first_groups) < len(groups):
            _nearest_groups_first(to_middles, rows, len(first_groups), keys, groups)
        for index in range(len(first_groups)):
            _score_group(tile, count, codebook, groups[index], scores)
        seen[:], best[:] = 0, 2**63 - 1
        # Each step runs over all the queries, so that one's long chain of dependent operations overlaps the next's.
        for row in range(len(rows)):
            squares[row] = _sketch_square(tile, row)
            kth = _kth_score_at_most(scores, row, first_groups, k, minima)
            radius = np.sqrt(max(2 * kth + squares[row], 0) + 2) + 2 * margins[rows[row]]
            limits[row] = _score_limit(radius, squares[row])
        for row in range(len(rows)):  # the likeliest words set a radius ...
            for candidate in range(_collect(scores, row, first_groups, limits[row], seen, masks, found)):
                word = numbers[found[candidate]]
                _insert(best, row, _entry(squared_distance(queries, rows[row], words, word), word))
            radii[row] = np.sqrt(_distance_of(best[row, k - 1])) * scale + margins[rows[row]]
        for index in range(len(first_groups), len(groups)):  # ... and the groups that it reaches join
            group, is_reached = groups[index], False
            for row in range(len(rows)):
                is_reached |= to_boxes[np.uint64(rows[row]), group] <= radii[row] * radii[row]
            groups[scored] = group
            scored += is_reached
        for index in range(len(first_groups), scored):
            _score_group(tile, count, codebook, groups[index], scores)
        reached = groups[:scored]
        for row in range(len(rows)):  # any other word that might lie inside the radius is tried
            query, needed = rows[row], _score_limit(radii[row], squares[row])
            if needed > limits[row] or scored > len(first_groups):
                for candidate in range(_collect(scores, row, reached, needed, seen, masks, found)):
                    if scores[row, found[candidate]] < needed:
                        word = numbers[found[candidate]]
                        entry = _entry(squared_distance(queries, query, words, word), word)
                        if entry < best[row, k - 1]:
                            _insert(best, row, entry)
                            radius = np.sqrt(_distance_of(best[row, k - 1])) * scale + margins[query]
                            needed = _score_limit(radius, squares[row])
            for place in range(k):
                entry = best[row, place]
                nearest[query, place], distances[query, place] = entry & 0xFFFFFFFF, _distance_of(entry)
