"""Words in groups of 64 with a box around each, so that a search can pass over distant groups.

That pays where a few dimensions hold most of the variance, as the mean distance does in LVS.
"""

from typing import NamedTuple

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import kernel
from lvsgls.core.simd import LANES, load, maximum, padded, splat, store

GROUP = 64  # words whose comparisons fill one bit mask
_BOX_DIMENSIONS = 6
_SEARCHED_FIRST = 4  # groups, to find a radius
_LEAST_GROUPS, _LEAST_SHARE = 8, 0.6  # of the variance in three dimensions


class Boxes(NamedTuple):
    columns: Array  # of the sketches; none where groups are not worth passing over
    lows: Floats  # (columns, groups padded to whole vectors)
    highs: Floats
    middles: Floats
    searched_first: int  # how many groups


def group_words(sketches: Array) -> tuple[Array, Boxes]:
    """An order of (K, width) sketches that makes compact groups, and the boxes of those."""
    count, groups = len(sketches), -(-len(sketches) // GROUP)
    variances = sketches[:: max(1, count // 256)].var(axis=0, dtype=np.float32)
    columns = np.argsort(-variances)[:_BOX_DIMENSIONS]
    if groups < _LEAST_GROUPS or variances[columns[:3]].sum() <= _LEAST_SHARE * variances.sum():
        nothing = np.empty((0, groups), np.float32)
        return np.arange(count), Boxes(np.arange(0), nothing, nothing, nothing, groups)
    points, starts = sketches[:, columns].astype(np.float32), np.arange(0, count, GROUP)

    def halved(members: Array) -> list[Array]:
        if len(members) <= GROUP:
            return [members]
        members = members[np.argsort(points[members, points[members].var(axis=0).argmax()])]
        half = -(-len(members) // (2 * GROUP)) * GROUP  # so that only the last group is short
        return halved(members[:half]) + halved(members[half:])

    order = np.concatenate(halved(np.arange(count)))
    lows, highs, sums = (
        way.reduceat(points[order], starts).T.copy() for way in (np.minimum, np.maximum, np.add)
    )
    middles = sums / np.diff([*starts, count]).astype(np.float32)
    spare = (0, 0), (0, padded(groups) - groups)
    return order, Boxes(
        columns, np.pad(lows, spare), np.pad(highs, spare), np.pad(middles, spare, "edge"), _SEARCHED_FIRST
    )


@kernel
def route(sketches: Array, count: int, boxes: Boxes) -> tuple[Array, Floats, Floats]:
    """An order of the first `count` queries that puts like ones together, and in their own order the
    (count, groups) squared distances to each box and to its middle."""
    columns, lows, highs, middles, _ = boxes
    groups = lows.shape[1]
    to_boxes, to_middles = np.zeros((count, groups), np.float32), np.zeros((count, groups), np.float32)
    nearest_groups, starts = np.zeros(count, np.int64), np.zeros(groups + 1, np.int64)
    for query in range(count):
        for column in range(len(columns)):
            value = splat(np.float32(sketches[query, columns[column]]))
            for vector in range(groups // LANES):
                at, own = column * groups + vector * LANES, query * groups + vector * LANES
                to_box = maximum(maximum(load(lows, at) - value, value - load(highs, at)), splat(0.0))
                to_middle = load(middles, at) - value
                store(to_boxes, own, load(to_boxes, own) + to_box * to_box)
                store(to_middles, own, load(to_middles, own) + to_middle * to_middle)
        nearest = np.int64(2**62)
        for group in range(groups if len(columns) else 1):
            nearest = min(nearest, np.int64(to_middles[query, group]) << 24 | group)
        nearest_groups[query] = nearest & 2**24 - 1
        starts[nearest_groups[query] + 1] += 1
    for group in range(groups):
        starts[group + 1] += starts[group]
    order = np.empty(count, np.int64)
    for query in range(count):
        order[starts[nearest_groups[query]]] = query
        starts[nearest_groups[query]] += 1
    return order, to_boxes, to_middles
