"""The search for nearest words: sketches bound every distance from below, and few words get their true one.

Queries go in batches of 64, one to a lane or a bit, so that each step is a long loop with few branches:

1. Each scores the group of words whose mean is nearest, then the groups that could hold a better score.
2. Its k best words get their true distances, which set a radius.
3. It scores the other groups within that radius, and tries each word whose bound is within it too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.parallel import chunks, parallel_map, thread_count
from lvsgls.core.products import (
    FLOAT,
    GROUP,
    PANEL,
    aligned,
    as_panels,
    lane_products,
    list_bits,
    squared_distance,
    subtract_from_rows,
    tile_products,
    wide_rows,
)
from lvsgls.core.simd import (
    WIDE,
    as_floats,
    items_in_a_lane,
    keep_rolled,
    largest,
    less_bits,
    load_lanes,
    maximum,
    minimum,
    padded,
    smallest,
    splat_lanes,
    store,
    total,
    where_less,
    wide_minima,
)
from lvsgls.vocabulary.sketches import Sketcher, Sketches
from lvsgls.vocabulary.word_groups import group_words

f32, u64 = np.float32, np.uint64
_BLOCK, _BLOCK_ELEMENTS = 2048, 2**18  # the most queries in one task, and the most values if they are long
_TRIED_AT_ONCE = 128  # words, between two looks at the limits
_NO_WORD = 2**63 - 1


def query_blocks(queries: Floats) -> list[Floats]:
    """(n, d) queries, cut into tasks."""
    size = max(256, _BLOCK_ELEMENTS // queries.shape[1] // GROUP * GROUP)
    if thread_count() > 1:  # no result depends on the cuts
        size = min(size, _BLOCK)
    return [queries[rows] for rows in chunks(len(queries), size)]


class _Codebook(NamedTuple):
    """Words and their sketches, group by group."""

    numbers: Array
    vectors: Array  # less `centre`, and padded
    centre: Array
    sizes: Array | None
    panels: Array
    terms: Floats  # (groups, 3 * GROUP): the squares, twice the units and twice the rests
    boxes: Floats
    scale: float  # of a squared distance, to a limit on the bounds
    factor: float  # of the margin
    share: float
    least_slack: float


class WordIndex:
    """A codebook of shape (K, d), ready to be searched.

    With fine sketches and an `overlap` of 1, the search is exact and the basis changes only its speed.
    """

    def __init__(self, words: Floats, sketcher: Sketcher | None = None, overlap: float = 1.0) -> None:
        self.sketcher, self.overlap = sketcher or Sketcher(words), overlap
        self.sketches = own = self.sketcher(words)
        order, boxes = group_words(own.leads[:, : len(words)])
        terms = np.zeros((3, padded(len(words), GROUP)), f32)
        terms[:, : len(words)] = own.squares[order], 2 * own.units[order], 2 * own.rests[order]
        terms[0, len(words) :] = np.inf
        vectors, gain = wide_rows(own.vectors[order]), self.sketcher.gain
        factor, share = self.sketcher.margin
        centre = np.zeros(vectors.shape[1], vectors.dtype)
        if own.sizes is None:
            centre[: words.shape[1]] = words.mean(axis=0, dtype=np.float64)
            vectors -= centre
        self._codebook = _Codebook(
            order,
            vectors,
            centre,
            None if own.sizes is None else own.sizes[order],
            as_panels(own.codes[order, : self.sketcher.width]),
            wide_rows(terms.reshape(3, -1, GROUP).transpose(1, 0, 2).reshape(-1, 3 * GROUP)),
            boxes,
            factor * gain**2,
            factor,
            share,
            self.sketcher.least_slack(own),
        )

    def search(self, queries: Floats, k: int = 1) -> tuple[Array, Floats]:
        """The k <= K nearest words of (n, d) queries: (n, k) numbers and squared distances, nearest first.

        Of words equally near, the lower number comes first.
        """
        return self.search_blocks(query_blocks(queries), k)

    def search_blocks(
        self, blocks: Sequence[Floats | Sketches], k: int = 1, overlap: float | None = None
    ) -> tuple[Array, Floats]:
        """`search`, of `query_blocks` or of what the index's sketcher has made of them, under any overlap."""

        def search_block(block: Floats | Sketches) -> tuple[Array, Floats]:
            sketches = block if isinstance(block, Sketches) else self.sketcher(block)
            return _search(sketches, self._codebook, f32(overlap or self.overlap), int(k))

        if len(blocks) == 1:
            return search_block(blocks[0])
        found = parallel_map(search_block, blocks)
        return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])


class _Batch(NamedTuple):
    """The state of 64 queries. A *score* is a word's bound, less the query's own square."""

    vectors: Array
    to_boxes: Floats  # (groups, queries), squared
    to_means: Floats
    unscored: Array  # (groups,) masks of queries
    scores: Floats  # (groups, queries * words)
    lowest: Floats  # (groups, queries): each group's lowest score
    minima: Floats  # (queries, WIDE): the lowest scores of interleaved sets of words
    limits: Floats  # (1, queries): scores from here on are of no interest
    slacks: Floats  # (1, queries): the limit at a distance of 0
    found: Array  # places in `scores`
    entries: Array  # of the words being tried
    best: Array  # (k, queries) entries


@helper
def _locate(sketches: Sketches, first: int, boxes: Floats, batch: _Batch) -> None:
    """Find the distances to the groups' boxes and means, and set `limits` just above the least to a mean."""
    for part in range(0, GROUP, PANEL):
        least = splat_lanes(np.inf, PANEL)
        for group in range(len(boxes)):
            to_box = to_mean = splat_lanes(0.0, PANEL)
            for lead in range(boxes.shape[1]):
                values = load_lanes(sketches.leads, lead * sketches.leads.shape[1] + first + part, PANEL)
                gap = values - minimum(maximum(values, boxes[group, lead, 0]), boxes[group, lead, 1])
                offset = values - boxes[group, lead, 2]
                to_box, to_mean = to_box + gap * gap, to_mean + offset * offset
            store(batch.to_boxes, group * GROUP + part, to_box)
            store(batch.to_means, group * GROUP + part, to_mean)
            store(batch.lowest, group * GROUP + part, splat_lanes(np.inf, PANEL))
            least = minimum(least, to_mean)
        store(batch.limits, part, least * 1.0001 + 1e-30)


@helper
def _pop(bits: int, otherwise: int) -> tuple[int, int]:
    """The number of the lowest bit that is set, and the other bits."""
    return (trailing_zeros(bits) if bits else otherwise), bits & bits - 1


@helper
def _score_groups(
    sketches: Sketches,
    first: int,
    codebook: _Codebook,
    overlap: float,
    distances: Floats,
    radii: Floats,
    batch: _Batch,
) -> None:
    """Score each group for the queries whose distance to it is under their radius, if that has not been done."""
    terms, scores = codebook.terms, batch.scores
    for group in range(len(terms)):
        bits = less_bits(load_lanes(distances, group * GROUP, GROUP), load_lanes(radii, 0, GROUP))
        bits &= batch.unscored[group]
        batch.unscored[group] ^= bits
        while bits:
            a, bits = _pop(bits, 0)
            b, bits = _pop(bits, a)
            c, bits = _pop(bits, a)
            d, bits = _pop(bits, a)
            tile = first + a, first + b, first + c, first + d
            for part in range(0, GROUP, PANEL):
                sums = tile_products(sketches.codes, tile, codebook.panels, (group * GROUP + part) // PANEL)
                at, target = 3 * GROUP * group + part, GROUP * GROUP * group + part
                store(scores, target + a * GROUP, _scores(sums[0], sketches, tile[0], overlap, terms, at))
                store(scores, target + b * GROUP, _scores(sums[1], sketches, tile[1], overlap, terms, at))
                store(scores, target + c * GROUP, _scores(sums[2], sketches, tile[2], overlap, terms, at))
                store(scores, target + d * GROUP, _scores(sums[3], sketches, tile[3], overlap, terms, at))
            _note_lowest(batch, group, a)
            _note_lowest(batch, group, b)
            _note_lowest(batch, group, c)
            _note_lowest(batch, group, d)


@helper
def _scores(sums: Array, sketches: Sketches, query: int, overlap: float, terms: Floats, at: int) -> Floats:
    if items_in_a_lane(sketches.codes) == 4:
        sums -= sketches.biases[u64(query)]
    products = as_floats(sums) * load_lanes(terms, at + GROUP, PANEL)
    rests = load_lanes(terms, at + 2 * GROUP, PANEL) * (overlap * sketches.rests[u64(query)])
    return load_lanes(terms, at, PANEL) - rests - products * sketches.units[u64(query)]


@helper
def _note_lowest(batch: _Batch, group: int, row: int) -> None:
    lows = wide_minima(load_lanes(batch.scores, (group * GROUP + row) * GROUP, GROUP))
    store(batch.minima, row * WIDE, minimum(lows, load_lanes(batch.minima, row * WIDE, WIDE)))
    batch.lowest[group, u64(row)] = smallest(lows)


@helper
def _kth_score_at_most(minima: Floats, row: int, k: int) -> float:
    """A score that min(k, WIDE) words reach."""
    lows, ranks = load_lanes(minima, row * WIDE, WIDE), splat_lanes(0.0, WIDE)
    if k == 1:
        return smallest(lows)
    for lane in range(WIDE):
        ranks = where_less(splat_lanes(minima[row, lane], WIDE), lows, ranks + 1.0, ranks)
    return largest(where_less(ranks, k, lows, -np.inf))


@helper
def _collect(batch: _Batch) -> int:
    """List the words that score under their query's limit."""
    count, found = 0, batch.found
    for group in range(len(batch.scores)):
        rows = less_bits(load_lanes(batch.lowest, group * GROUP, GROUP), load_lanes(batch.limits, 0, GROUP))
        while rows:
            row, rows = _pop(rows, 0)
            at = (group * GROUP + row) * GROUP
            bits = less_bits(load_lanes(batch.scores, at, GROUP), batch.limits[0, u64(row)])
            count = list_bits(bits, at, found, count)
    return count


@helper
def _distance(
    queries: Array, row: int, words: Array, slot: int, own: Any, query: int, sizes: Array | None
) -> np.float32:
    if sizes is not None:
        width, sums = words.shape[1], splat_lanes(0, WIDE)
        for vector in range(width // (2 * WIDE)):
            keep_rolled()
            ours, theirs = row * width + 2 * WIDE * vector, slot * width + 2 * WIDE * vector
            sums += lane_products(load_lanes(queries, ours, WIDE), load_lanes(words, theirs, WIDE))
        i, j = u64(query), u64(slot)
        return f32(max(own[i, 1] + sizes[j, 1] - 2 * own[i, 0] * sizes[j, 0] * total(sums), 0.0))
    return squared_distance(queries, row, words, slot)


@helper
def _distance_of(entry: int) -> np.float32:
    return np.int32(entry >> 32).view(f32)


@helper
def _limit(batch: _Batch, row: int, scale: float) -> np.float32:
    limit = f32(_distance_of(batch.best[u64(batch.best.shape[0] - 1), row]) * scale) + batch.slacks[0, row]
    return limit if limit < np.inf else f32(np.inf)  # until there are k words, it is NaN


@helper
def _try_words(sketches: Sketches, first: int, codebook: _Codebook, batch: _Batch) -> None:
    """Give their true distances to the words that score under the limits, and make those the k-th best's."""
    best, scores, limits, found, entries = batch.best, batch.scores, batch.limits, batch.found, batch.entries
    count = _collect(batch)
    for start in range(0, count, _TRIED_AT_ONCE):
        kept = 0
        for index in range(start, min(start + _TRIED_AT_ONCE, count)):
            at = found[u64(index)]
            found[u64(kept)] = at
            kept += scores[u64(at >> 12), u64(at & 4095)] < limits[0, u64(at >> 6 & 63)]
        for index in range(kept):
            at = found[index]
            scores[u64(at >> 12), u64(at & 4095)] = np.inf
            row, slot = at >> 6 & 63, at >> 12 << 6 | at & 63
            distance = _distance(
                batch.vectors, row, codebook.vectors, slot, sketches.sizes, first + row, codebook.sizes
            )
            # Positive floats sort as integers, and ties go to the first word.
            entries[index] = np.int64(f32(distance).view(np.int32)) << 32 | codebook.numbers[u64(slot)]
        for index in range(kept):
            own, entry = u64(found[index] >> 6 & 63), entries[index]
            for rank in range(len(best)):
                keep_rolled()
                best[rank, own], entry = min(best[rank, own], entry), max(best[rank, own], entry)
        # With coarse sketches, what a query finds would then depend on the others in its batch.
        for row in range(GROUP if items_in_a_lane(batch.vectors) == 1 else 0):
            limits[0, row] = min(limits[0, row], _limit(batch, row, codebook.scale))
    for row in range(GROUP):
        limits[0, row] = _limit(batch, row, codebook.scale)


@helper
def _search_batch(
    sketches: Sketches,
    first: int,
    count: int,
    codebook: _Codebook,
    overlap: float,
    radii: Floats,
    batch: _Batch,
) -> None:
    limits, slacks, k = batch.limits, batch.slacks, len(batch.best)
    subtract_from_rows(sketches.vectors[first : first + count], codebook.centre, batch.vectors)
    _locate(sketches, first, codebook.boxes, batch)
    for group in range(len(batch.unscored)):
        batch.unscored[group] = -1 if count == GROUP else (1 << count) - 1
    for row in range(GROUP):
        store(batch.minima, row * WIDE, splat_lanes(np.inf, WIDE))
        for rank in range(k):
            batch.best[rank, row] = _NO_WORD
    squares = load_lanes(sketches.squares, first, GROUP)
    slack = squares * codebook.share + codebook.least_slack
    store(slacks, 0, where_less(squares, np.inf, slack - squares, np.inf))
    rests = load_lanes(sketches.rests, first, GROUP)
    reach = squares - rests * rests * (1 - overlap * overlap)  # the rests add that much to any word's bound
    store(radii, 0, load_lanes(limits, 0, GROUP))
    for step in range(3):
        _score_groups(
            sketches, first, codebook, overlap, batch.to_boxes if step else batch.to_means, radii, batch
        )
        if step == 0:
            for row in range(count):
                limits[0, row] = smallest(load_lanes(batch.minima, row * WIDE, WIDE))
        else:
            for row in range(count if step == 1 else 0):
                square = sketches.squares[u64(first + row)]
                bound = _kth_score_at_most(batch.minima, row, k) + square
                limits[0, row] = bound * f32(codebook.factor) + slacks[0, row]
            _try_words(sketches, first, codebook, batch)
        store(radii, 0, load_lanes(limits, 0, GROUP) + reach)


@kernel
def _search(sketches: Sketches, codebook: _Codebook, overlap: float, k: int) -> tuple[Array, Floats]:
    count, groups = len(sketches.codes), len(codebook.terms)
    nearest, distances = np.empty((count, k), np.int32), np.empty((count, k), f32)
    batch = _Batch(
        aligned(GROUP, len(codebook.centre), codebook.centre.dtype),
        aligned(groups, GROUP, FLOAT),
        aligned(groups, GROUP, FLOAT),
        np.empty(groups, np.int64),
        aligned(groups, GROUP * GROUP, FLOAT),
        aligned(groups, GROUP, FLOAT),
        aligned(GROUP, WIDE, FLOAT),
        aligned(1, GROUP, FLOAT),
        aligned(1, GROUP, FLOAT),
        np.empty(groups * GROUP * GROUP + 4, np.int32),
        np.empty(_TRIED_AT_ONCE, np.int64),
        np.empty((k, GROUP), np.int64),
    )
    radii, best = aligned(1, GROUP, FLOAT), batch.best
    for first in range(0, count, GROUP):
        rows = min(GROUP, count - first)
        _search_batch(sketches, first, rows, codebook, overlap, radii, batch)
        for row in range(rows):
            for rank in range(k):
                nearest[u64(first + row), rank] = best[rank, row] & 0xFFFFFFFF
                distances[u64(first + row), rank] = _distance_of(best[rank, row])
    return nearest, distances
