"""Words in groups of 64 with a box around each, so that a search can pass over distant groups."""

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.products import GROUP


def group_words(leads: Floats) -> tuple[Array, Floats]:
    """An order of K words that makes compact groups, from their (m, K) leading coordinates, and the groups' boxes.

    The boxes are (groups, m, 3): the least, the greatest and the mean of each coordinate.
    """
    count = leads.shape[1]

    def halved(members: Array) -> list[Array]:
        if len(members) <= GROUP:
            return [members]
        points = leads.take(members, axis=1)
        points -= points.sum(axis=1, keepdims=True) / len(members)
        members = members[points[np.einsum("mk,mk->m", points, points).argmax()].argsort()]
        half = -(-len(members) // (2 * GROUP)) * GROUP  # so that only the last group is short
        return halved(members[:half]) + halved(members[half:])

    order, starts = np.concatenate(halved(np.arange(count))), np.arange(0, count, GROUP)
    lows, highs, sums = (way.reduceat(leads.T[order], starts) for way in (np.minimum, np.maximum, np.add))
    means = sums / np.minimum(count - starts, GROUP)[:, None]
    return order, np.ascontiguousarray(np.stack([lows, highs, means], axis=2), np.float32)
