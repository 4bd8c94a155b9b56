"""LVS with the angles of its graph, which the LVS paper proposes as future work."""

from functools import lru_cache
from itertools import combinations
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, as_descriptors
from lvsgls.core.jit import kernel
from lvsgls.core.limits import Weight, check_array_size
from lvsgls.core.settings import setting
from lvsgls.descriptors.lvs import LVS, rule_pairs
from lvsgls.descriptors.neighborhood import Neighborhood


class LVSAngles(Neighborhood):
    """LVS (rule C, type A, l2), followed by the cosine of each angle at the region's centre.

    For the centre c and each pair (p, q) of the other positions, in lexicographic order, that is the angle
    between `f_p - f_c` and `f_q - f_c`. Its cosine is 0 where either vanishes.

    Parameters
    ----------
    base : Descriptor, default=SIFT()
        The descriptor whose regions are taken. On the command line its settings join these, as in
        `descriptor.step=6`.
    size : int, default=3
        The region's side in descriptors, from 2 to 16.
    weight : float, default=0.5
        Multiplies the cosines, to weigh them against the distances. From 0 to 1,000.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.LVSAngles(weight=1.0)(image).shape
    (5, 9, 64)
    """

    name = "lvs_angles"
    title = "LVS with angles"
    suggests: ClassVar = {"encoder": "lsc"}

    weight: Weight = setting(0.5, "Angle weight")

    def combine(self, descriptors: Floats) -> Floats:
        rows, cols = (side - self.size + 1 for side in descriptors.shape[:2])
        depth = (self.size**2 - 1) ** 2  # the pairs and the angles
        check_array_size(rows, cols, depth, remedy="Use a smaller size, a larger step or a smaller image.")
        return _with_cosines(
            LVS(self.base, self.size).combine(descriptors), _triangles(self.size), self.weight * 1.0
        )


def lvs_angles(
    descriptors: ArrayLike, size: int = LVSAngles.size, weight: float = LVSAngles.weight
) -> Floats:
    """The distances and angles among the descriptors of each size x size region.

    Parameters
    ----------
    descriptors : array_like of shape (rows, cols, d)
        Any descriptor array.
    size, weight
        See `LVSAngles`.

    Returns
    -------
    ndarray of shape (rows - size + 1, cols - size + 1, (size**2 - 1) ** 2)
        A 3 x 3 region gives 36 distances, then 28 weighted cosines.

    Examples
    --------
    >>> descriptors = np.random.default_rng(0).random((6, 7, 8))
    >>> lvsgls.lvs_angles(descriptors).shape
    (4, 5, 64)
    """
    settings = LVSAngles(size=size, weight=weight)
    settings.check()
    return settings.derive(as_descriptors(descriptors))


@lru_cache
def _triangles(size: int) -> Array:
    """For each angle, the places in LVS of its two sides and of the side that faces it."""
    centre = size // 2 * (size + 1)
    place = {frozenset(pair): index for index, pair in enumerate(rule_pairs(size, "C"))}
    corners = combinations([position for position in range(size * size) if position != centre], 2)
    return np.array(
        [[place[frozenset(side)] for side in ((centre, p), (centre, q), (p, q))] for p, q in corners],
        np.uint32,
    )


@kernel
def _with_cosines(distances: Floats, triangles: Array, weight: float) -> Floats:
    rows, cols, pairs = distances.shape
    out = np.empty((rows, cols, pairs + len(triangles)), np.float32)
    for i, j in np.ndindex(rows, cols):
        sides, vector = distances[i, j], out[i, j]
        for pair in range(pairs):
            vector[pair] = sides[pair]
        for angle in range(len(triangles)):
            a, b, c = sides[triangles[angle, 0]], sides[triangles[angle, 1]], sides[triangles[angle, 2]]
            cosine = (a * a + b * b - c * c) / (2 * a * b) if a * b > 1e-30 else 0.0
            vector[pairs + angle] = weight * min(max(cosine, -1.0), 1.0)
    return out
