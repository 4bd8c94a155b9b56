"""The kernel for distances that are formulas.

Many pairs of a region share one offset (the 36 of a 3 x 3 region have 12), so there is one distance map for each
offset and every pair is read from it. A row of descriptors is taken as a run of equally long parts, and eight
parts' distances make one vector. Parts that do not lie so in the array are first copied, padded with zeros.
"""

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.simd import LANES, load, splat, store, total
from lvsgls.descriptors.distance_maps.lowering import Code, Parts, eight_distances, prepare_eight

f32 = np.float32
_STRETCH = 1024  # elements of a row that meet every offset while they are in the nearest cache


@helper
def _copy_parts(row: Floats, elements: Array, runs: Array, out: Floats) -> None:
    """Copy a (cols, d) row into padded parts. `runs` tells where eight elements can be loaded at once."""
    parts, length = elements.shape
    for col in range(len(row)):
        for part in range(parts):
            for vector in range(length // LANES):
                at, start = (col * parts + part) * length + vector * LANES, runs[part, vector]
                if start >= 0:
                    store(out, at, load(row, col * row.shape[1] + start))
                    continue
                store(out, at, splat(0.0))
                for lane in range(LANES):
                    element = elements[part, vector * LANES + lane]
                    if element < 0:
                        break
                    out[np.uint64(at + lane)] = row[col, np.uint64(element)]


@helper
def _map_rows(code: Code, parts: Parts, spans: Array, longest: int, length: int, maps: Floats) -> float:
    """Fill one row of each map, and return 0 if all is finite.

    A span holds the first part of each of its two runs, their count, and its map's start.
    """
    stretch, zeros = max(LANES, _STRETCH // length // LANES * LANES), splat(0.0)
    for first in range(0, longest, stretch):
        for span in range(len(spans)):
            a, b, count, target = spans[span, 0], spans[span, 1], spans[span, 2], spans[span, 3]
            for block in range((min(first + stretch, count) - first + LANES - 1) // LANES):
                part = max(min(first + block * LANES, count - LANES), 0)  # the last overlaps its neighbour
                # SIFT's whole length and its cells', as constants, free the registers that addresses would take.
                if length == 128:
                    distances = eight_distances(code, parts, 128, a + part, b + part)
                elif length == LANES:
                    distances = eight_distances(code, parts, LANES, a + part, b + part)
                else:
                    distances = eight_distances(code, parts, length, a + part, b + part)
                store(maps, target + part, distances)
                zeros += splat(0.0) * distances
    return total(zeros)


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
def fill_distances(
    code: Code,
    needs: tuple[int, int, int],
    constants: Floats,
    elements: Array,
    descriptors: Floats,
    offsets: Array,
    pairs: Array,
    out: Floats,
) -> bool:
    """Fill (rows - size + 1, cols - size + 1, pairs * parts). False if some may be NaN or infinite.

    `needs` is that of the code, and `elements` holds each part's element numbers, padded by -1 to whole vectors.
    """
    rows, cols, dimension = descriptors.shape
    (planes, summaries, changes_parts), size = needs, rows - len(out) + 1
    count, length = elements.shape
    runs, in_place = np.empty((count, length // LANES), np.int64), count * length == dimension
    for part in range(count):
        for vector in range(length // LANES):
            start = elements[part, vector * LANES]
            for lane in range(LANES):
                start = start if elements[part, vector * LANES + lane] == start + lane else -1
            runs[part, vector] = start
            in_place &= start == part * length + vector * LANES
    in_place &= not changes_parts and (cols - size + 1) * count >= LANES
    # The maps, and the copied descriptors, are kept for the last `size` rows. Short rows are read past their end.
    slots, row_parts = (rows, cols * count) if in_place else (size, -(-cols * count // LANES) * LANES)
    stored, map_size = slots * row_parts + LANES, cols * count + LANES
    values = descriptors.reshape(-1) if in_place else _zeros(planes * stored * length)
    parts = Parts(values, _zeros(summaries * stored), constants, stored)
    maps, doubt = _zeros(size * len(offsets) * map_size), f32(0)
    spans, sources = np.empty((len(offsets), 4), np.int64), np.empty(len(pairs), np.int64)
    for y in range(rows):
        lower = y % slots * row_parts
        if not in_place:
            _copy_parts(descriptors[y], elements, runs, values[lower * length :])
        for first in range(0, row_parts, LANES):
            prepare_eight(code, parts, length, lower + min(first, row_parts - LANES))
        for offset in range(len(offsets)):
            dy, dx, backwards = offsets[offset, 0], offsets[offset, 1], offsets[offset, 2]
            spans[offset, backwards] = (y - dy) % slots * row_parts + max(-dx, 0) * count
            spans[offset, 1 - backwards] = lower + max(dx, 0) * count
            spans[offset, 2] = (cols - abs(dx)) * count if dy <= y else 0
            spans[offset, 3] = (y % size * len(offsets) + offset) * map_size
        doubt += _map_rows(code, parts, spans, cols * count, length, maps)
        top = y - size + 1
        if top >= 0:
            for pair in range(len(pairs)):
                slot = (top + pairs[pair, 1]) % size
                sources[pair] = (slot * len(offsets) + pairs[pair, 0]) * map_size + pairs[pair, 2] * count
            _gather(maps, sources, count, out, top)
    return doubt == 0


@kernel
def _zeros(size: int) -> Floats:
    return np.zeros(size, f32)
