"""Distances between neighbouring descriptors: the metrics of LVS and its kernel.

Many pairs of a region share one offset (the 36 of a 3 x 3 region have 12), so there is one distance map for
each offset and every pair is read from it. Rows are transposed as they stream by, which puts eight columns in a
vector: the same loops then serve any dimension and any division into parts.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from lvsgls.arrays import Array, Floats
from lvsgls.jit import helper, kernel
from lvsgls.simd import LANES, Vector, absolute, load, maximum, minimum, splat, sqrt, store, transpose_tile

f32 = np.float32
Metric = Literal["l2", "l1", "chi2", "intersection", "cosine", "hellinger"]
METRICS = get_args(Metric)
_L2, _L1, _CHI2, _INTERSECTION, _COSINE, _HELLINGER = range(len(METRICS))
HISTOGRAM_METRICS = ("chi2", "intersection", "hellinger")  # undefined for negative elements
_STAGED = 64  # output elements transposed at once


class Graph(NamedTuple):
    """Which distances a region has, as int64 arrays."""

    offsets: Array  # (offsets, 2): dy >= 0, and dx
    pairs: Array  # (pairs, 3): its offset's number, the row of its lower point, the column of its left one
    elements: Array  # the descriptor's elements, part after part
    part_starts: Array  # (parts + 1,), into `elements`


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
def _prepare(metric: int, transposed: Floats, graph: Graph, vectors: int, planes: Floats) -> None:
    """Copy a transposed row into the order of the parts."""
    stride, elements, part_starts = planes.shape[1], graph.elements, graph.part_starts
    for part in range(len(part_starts) - 1):
        for vector in range(vectors):
            at, scale = vector * LANES, splat(1.0)
            if metric == _COSINE:
                squares = splat(1e-36)
                for j in range(part_starts[part], part_starts[part + 1]):
                    values = load(transposed, elements[j] * stride + at)
                    squares += values * values
                scale /= sqrt(squares)
            for j in range(part_starts[part], part_starts[part + 1]):
                values = load(transposed, elements[j] * stride + at)
                store(planes, j * stride + at, sqrt(values) if metric == _HELLINGER else values * scale)


@helper
def _distance_rows(
    term: int, metric: int, planes: Floats, first: int, second: int, starts: Array, vectors: int, out: Floats
) -> None:
    """out[part] = the distances between two rows of `planes`, given by the flat index of their first column."""
    stride = out.shape[1]
    for part in range(len(starts) - 1):
        length = starts[part + 1] - starts[part]
        for vector in range(vectors):
            at = starts[part] * stride + vector * LANES
            a, b = first + at, second + at
            sum0 = sum1 = sum2 = sum3 = splat(0.0)
            for _ in range(length >> 2):
                sum0 += _term(term, load(planes, a), load(planes, b))
                sum1 += _term(term, load(planes, a + stride), load(planes, b + stride))
                sum2 += _term(term, load(planes, a + 2 * stride), load(planes, b + 2 * stride))
                sum3 += _term(term, load(planes, a + 3 * stride), load(planes, b + 3 * stride))
                a, b = a + 4 * stride, b + 4 * stride
            for j in range(length & 3):
                sum0 += _term(term, load(planes, a + j * stride), load(planes, b + j * stride))
            store(out, part * stride + vector * LANES, _finish(metric, (sum0 + sum1) + (sum2 + sum3)))


@helper
def _transpose(source: Floats, rows: int, cols: int, target: Floats, first_col: int) -> None:
    """target[:cols, first_col : first_col + rows] = source[:rows, :cols].T"""
    if rows < LANES or cols < LANES:
        for i in range(rows):
            for j in range(cols):
                target[j, first_col + i] = source[i, j]
        return
    stride, target_stride = source.shape[1], target.shape[1]
    for left in range(0, cols, LANES):
        for top in range(0, rows, LANES):
            i, j = min(top, rows - LANES), min(left, cols - LANES)  # the last tiles overlap their neighbours
            transpose_tile(
                source, i * stride + j, stride, target, j * target_stride + first_col + i, target_stride
            )


@kernel
def pair_distances(descriptors: Floats, size: int, graph: Graph, metric: int, out: Floats) -> None:
    """Fill (rows - size + 1, cols - size + 1, pairs * parts); `metric` is a position in METRICS."""
    rows, cols, dimension = descriptors.shape
    offsets, pairs, elements, starts = graph
    parts, width, depth = len(starts) - 1, out.shape[1], out.shape[2]
    vectors = -(-cols // LANES)
    stride = (
        vectors + 1 | 1
    ) * LANES  # room for shifted loads; odd, to spread the planes over the cache's sets
    transposed, staged = np.zeros((dimension, stride), f32), np.empty((_STAGED + LANES, stride), f32)
    planes = np.zeros((size, len(elements), stride), f32)  # of the last `size` rows, as are the maps
    maps = np.zeros((size, len(offsets), parts, stride), f32)
    sources = np.empty(depth, np.int64)
    for y in range(rows):
        _transpose(descriptors[y], cols, dimension, transposed, 0)
        _prepare(metric, transposed, graph, vectors, planes[y % size])
        for offset in range(len(offsets)):
            dy, dx = offsets[offset, 0], offsets[offset, 1]
            if dy > y:
                continue
            upper = (y - dy) % size * len(elements) * stride + max(-dx, 0)
            lower = y % size * len(elements) * stride + max(dx, 0)
            target, count = maps[y % size, offset], -(-(cols - abs(dx)) // LANES)
            # A constant first argument gives each metric its own inner loop.
            if metric == _L1:
                _distance_rows(_L1, metric, planes, upper, lower, starts, count, target)
            elif metric == _CHI2:
                _distance_rows(_CHI2, metric, planes, upper, lower, starts, count, target)
            elif metric == _INTERSECTION:
                _distance_rows(_INTERSECTION, metric, planes, upper, lower, starts, count, target)
            elif metric == _COSINE:
                _distance_rows(_COSINE, metric, planes, upper, lower, starts, count, target)
            else:
                _distance_rows(_L2, metric, planes, upper, lower, starts, count, target)
        top = y - size + 1
        if top < 0:
            continue
        for pair in range(len(pairs)):
            first_map = ((top + pairs[pair, 1]) % size * len(offsets) + pairs[pair, 0]) * parts
            for part in range(parts):
                sources[pair * parts + part] = (first_map + part) * stride + pairs[pair, 2]
        first = 0
        while first < depth:
            count = depth - first if depth - first < _STAGED + LANES else _STAGED
            for j in range(count):
                for vector in range(-(-width // LANES)):
                    store(
                        staged, j * stride + vector * LANES, load(maps, sources[first + j] + vector * LANES)
                    )
            _transpose(staged, count, width, out[top], first)
            first += count
