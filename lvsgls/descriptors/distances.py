"""Distances between neighbouring descriptors: the metrics of LVS and its kernel.

Many pairs of a region share one offset (the 36 of a 3 x 3 region have 12), so there is one distance map for each
offset and every pair is read from it. A row of descriptors is taken as a run of equally long parts, and eight
parts' distances make one vector. Parts that do not lie so in the array are first copied, padded with zeros.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.simd import (
    LANES,
    Vector,
    absolute,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    totals,
)

f32 = np.float32
Metric = Literal["l2", "l1", "chi2", "intersection", "cosine", "hellinger"]
METRICS = get_args(Metric)
_L2, _L1, _CHI2, _INTERSECTION, _COSINE, _HELLINGER = range(len(METRICS))
HISTOGRAM_METRICS = ("chi2", "intersection", "hellinger")  # undefined for negative elements
_STRETCH = 1024  # elements of a row that meet every offset while they are in the nearest cache


class Graph(NamedTuple):
    """Which distances a region has, as int64 arrays."""

    offsets: Array  # (offsets, 2): dy >= 0, and dx
    pairs: Array  # (pairs, 3): its offset's number, the row of its lower point, the column of its left one
    elements: Array  # (parts, length): each part's element numbers, padded by -1 to whole vectors


@helper
def _term(metric: int, a: Vector, b: Vector) -> Vector:
    """One element's share. `_prepare` has taken square roots for hellinger and unit parts for cosine."""
    if metric == _L1:
        return absolute(a - b)
    if metric == _CHI2:
        return (a - b) * (a - b) / maximum(a + b, splat(1e-30))
    if metric == _INTERSECTION:
        return minimum(a, b)
    if metric == _COSINE:
        return a * b
    return (a - b) * (a - b)


@helper
def _finish(metric: int, terms: Vector) -> Vector:
    if metric == _L2:
        return sqrt(terms)
    if metric == _HELLINGER:
        return sqrt(splat(0.5) * terms)
    if metric == _CHI2:
        return splat(0.5) * terms
    if metric == _COSINE:
        return maximum(splat(1.0) - terms, splat(0.0))
    return terms


@helper
def _prepare(metric: int, row: Floats, elements: Array, runs: Array, out: Floats) -> None:
    """Copy a (cols, d) row into padded parts. `runs` tells where eight elements can be loaded at once."""
    parts, length = elements.shape
    vectors = length // LANES
    for col in range(len(row)):
        for part in range(parts):
            first, squares = (col * parts + part) * length, splat(0.0)
            for vector in range(vectors):
                at, start = first + vector * LANES, runs[part, vector]
                if start >= 0:
                    store(out, at, load(row, col * row.shape[1] + start))
                    continue
                for lane in range(LANES):
                    element = elements[part, vector * LANES + lane]
                    if element < 0:
                        break
                    out[np.uint64(at + lane)] = row[col, np.uint64(element)]
            if metric == _COSINE:
                for vector in range(vectors):
                    squares += load(out, first + vector * LANES) * load(out, first + vector * LANES)
                scale = splat(f32(1) / np.sqrt(total(squares) + f32(1e-36)))
                for vector in range(vectors):
                    store(out, first + vector * LANES, scale * load(out, first + vector * LANES))
    if metric == _HELLINGER:
        for vector in range(len(out) // LANES):
            store(out, vector * LANES, sqrt(load(out, vector * LANES)))


@helper
def _eight_sums(term: int, values: Floats, a: int, b: int, length: int) -> Vector:
    """The sums of terms of eight consecutive parts, from values[a] on against those from values[b] on."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
    for _ in range(length // LANES):
        s0 += _term(term, load(values, a), load(values, b))
        s1 += _term(term, load(values, a + length), load(values, b + length))
        s2 += _term(term, load(values, a + 2 * length), load(values, b + 2 * length))
        s3 += _term(term, load(values, a + 3 * length), load(values, b + 3 * length))
        s4 += _term(term, load(values, a + 4 * length), load(values, b + 4 * length))
        s5 += _term(term, load(values, a + 5 * length), load(values, b + 5 * length))
        s6 += _term(term, load(values, a + 6 * length), load(values, b + 6 * length))
        s7 += _term(term, load(values, a + 7 * length), load(values, b + 7 * length))
        a, b = a + LANES, b + LANES
    return totals((s0, s1, s2, s3, s4, s5, s6, s7))


@helper
def _map_rows(
    term: int, metric: int, values: Floats, spans: Array, longest: int, length: int, maps: Floats
) -> None:
    """Fill one row of each map. A span holds where its two runs of parts start, their count, and its map's start."""
    stretch = max(LANES, _STRETCH // length // LANES * LANES)
    for first in range(0, longest, stretch):
        for span in range(len(spans)):
            a, b, count, target = spans[span, 0], spans[span, 1], spans[span, 2], spans[span, 3]
            for block in range((min(first + stretch, count) - first + LANES - 1) // LANES):
                part = max(
                    min(first + block * LANES, count - LANES), 0
                )  # the last block overlaps its neighbour
                # SIFT's whole length and its cells', as constants, free the registers that addresses would take.
                if length == 128:
                    sums = _eight_sums(term, values, a + part * 128, b + part * 128, 128)
                elif length == LANES:
                    sums = _eight_sums(term, values, a + part * LANES, b + part * LANES, LANES)
                else:
                    sums = _eight_sums(term, values, a + part * length, b + part * length, length)
                store(maps, target + part, _finish(metric, sums))


@helper
def _gather(maps: Floats, sources: Array, parts: int, out: Floats, row: int) -> None:
    """Write out[row], pair after pair. Each store runs past its pair's end, and the next one covers the excess."""
    width, depth = out.shape[1:]
    for col in range(width):
        at, shift = (row * width + col) * depth, col * parts
        if at + depth + LANES > out.size:
            for element in range(depth):
                out[row, col, element] = maps[sources[element // parts] + shift + element % parts]
        elif parts <= LANES:
            for pair in range(len(sources)):
                store(out, at + pair * parts, load(maps, sources[pair] + shift))
        else:
            for pair in range(len(sources)):
                for part in range(0, parts, LANES):
                    store(out, at + pair * parts + part, load(maps, sources[pair] + shift + part))


@kernel
def pair_distances(descriptors: Floats, size: int, graph: Graph, metric: int, out: Floats) -> None:
    """Fill (rows - size + 1, cols - size + 1, pairs * parts); `metric` is a position in METRICS."""
    rows, cols, dimension = descriptors.shape
    offsets, pairs, elements = graph
    parts, length = elements.shape
    runs, in_place = np.empty((parts, length // LANES), np.int64), parts * length == dimension
    for part, vector in np.ndindex(runs.shape):
        start = elements[part, vector * LANES]
        for lane in range(LANES):
            start = start if elements[part, vector * LANES + lane] == start + lane else -1
        runs[part, vector] = start
        in_place &= start == part * length + vector * LANES
    in_place &= metric != _COSINE and metric != _HELLINGER and (cols - size + 1) * parts >= LANES
    # The maps, and the copied descriptors, are kept for the last `size` rows. Short rows are read past their end.
    row_size, map_size = cols * parts * length, cols * parts + LANES
    values = descriptors.reshape(-1) if in_place else np.zeros(size * row_size + LANES * length, f32)
    maps = np.zeros(size * len(offsets) * map_size, f32)
    spans, sources = np.empty((len(offsets), 4), np.int64), np.empty(len(pairs), np.int64)
    slots = rows if in_place else size
    for y in range(rows):
        if not in_place:
            _prepare(metric, descriptors[y], elements, runs, values[y % size * row_size :][:row_size])
        for offset in range(len(offsets)):
            dy, dx = offsets[offset, 0], offsets[offset, 1]
            spans[offset, 0] = (y - dy) % slots * row_size + max(-dx, 0) * parts * length
            spans[offset, 1] = y % slots * row_size + max(dx, 0) * parts * length
            spans[offset, 2] = (cols - abs(dx)) * parts if dy <= y else 0
            spans[offset, 3] = (y % size * len(offsets) + offset) * map_size
        # A constant first argument gives each metric its own inner loop.
        if metric == _L1:
            _map_rows(_L1, metric, values, spans, cols * parts, length, maps)
        elif metric == _CHI2:
            _map_rows(_CHI2, metric, values, spans, cols * parts, length, maps)
        elif metric == _INTERSECTION:
            _map_rows(_INTERSECTION, metric, values, spans, cols * parts, length, maps)
        elif metric == _COSINE:
            _map_rows(_COSINE, metric, values, spans, cols * parts, length, maps)
        else:
            _map_rows(_L2, metric, values, spans, cols * parts, length, maps)
        top = y - size + 1
        if top >= 0:
            for pair in range(len(pairs)):
                slot = (top + pairs[pair, 1]) % size
                sources[pair] = (slot * len(offsets) + pairs[pair, 0]) * map_size + pairs[pair, 2] * parts
            _gather(maps, sources, parts, out, top)
