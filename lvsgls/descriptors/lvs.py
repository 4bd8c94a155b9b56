"""The Local Visual Similarity descriptor (LVS paper, Eq. 1): the distances among a region's descriptors."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats, aligned_floats, as_descriptors
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Count, Natural
from lvsgls.core.simd import padded
from lvsgls.descriptors.distances import HISTOGRAM_METRICS, METRICS, Graph, Metric, pair_distances
from lvsgls.descriptors.neighborhood import Neighborhood

Rule = Literal["A", "B", "C"] | Sequence[tuple[Natural, Natural]]
Type = Literal["A", "B", "C"] | Count | Sequence[Sequence[Natural]]
Normalization = Literal["none", "l1", "l1.5", "l2"] | None


def lvs(
    descriptors: ArrayLike,
    size: int = 3,
    rule: Rule = "C",
    type: Type = "A",
    metric: Metric = "l2",
    normalization: Normalization = "none",
) -> Floats:
    """LVS of a (rows, cols, d) array, as (rows - size + 1, cols - size + 1, pairs * parts).

    Positions in the region are numbered row-major. `rule` picks the pairs (p, q), p < q, in lexicographic
    order: A 4-neighbours, B 8-neighbours, C all, or a list of pairs. `type` divides a descriptor into parts
    with one distance each, consecutive in the output: A whole, B SIFT's four 2 x 2 blocks, C SIFT's 16 cells,
    a number of equal consecutive parts, or lists of element numbers.
    """
    settings = LVS(size=size, rule=rule, type=type, metric=metric, normalization=normalization)
    settings.check()
    return settings.derive(as_descriptors(descriptors))


class LVS(Neighborhood):
    """The settings of `lvs`, over any base descriptor."""

    name = "lvs"

    rule: Rule = "C"
    type: Type = "A"
    metric: Metric = "l2"
    normalization: Normalization = "none"

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if not isinstance(self.rule, str) and any(p == q or max(p, q) >= self.size**2 for p, q in self.rule):
            raise LvsglsError(
                f"{prefix}rule={self.rule!r} is not valid: each pair needs two different positions "
                f"from 0 to {self.size**2 - 1}."
            )

    def combine(self, descriptors: Floats) -> Floats:
        if self.metric in HISTOGRAM_METRICS and descriptors.min() < 0:
            raise LvsglsError(f"metric={self.metric} needs descriptors with no negative element; try l2.")
        rows, cols, dimension = descriptors.shape
        graph = _graph(self.size, _hashable(self.rule), _hashable(self.type), dimension)
        margin, metric = self.size - 1, METRICS.index(self.metric)
        depth = len(graph.pairs) * len(graph.elements)
        out = aligned_floats(rows - margin, cols - margin, depth)

        def fill(start: int, stop: int) -> None:
            pair_distances(descriptors[start : stop + margin], self.size, graph, metric, out[start:stop])
            if self.normalization and self.normalization != "none":
                _normalize(out[start:stop].reshape(-1, depth), float(self.normalization[1:]))

        parallel_bands(fill, len(out), work=descriptors.size * len(graph.offsets) / 4 + out.size)
        return out


def rule_pairs(size: int, rule: Rule) -> list[tuple[int, int]]:
    """The pairs of positions that a rule joins."""
    if not isinstance(rule, str):
        return [(p, q) for p, q in rule]
    reach = {"A": 1, "B": 2, "C": np.inf}[rule]  # squared
    return [
        (p, q)
        for p, q in combinations(range(size * size), 2)
        if (p // size - q // size) ** 2 + (p % size - q % size) ** 2 <= reach
    ]


def type_parts(type: Type, dimension: int) -> list[list[int]]:
    """The element numbers of each part."""
    elements = np.arange(dimension)
    if isinstance(type, str):
        if type == "A":
            return [elements.tolist()]
        if dimension != 128:
            raise LvsglsError(
                f"type={type} divides SIFT's 128 elements, but these descriptors have {dimension}. "
                "Give type=A, a number of equal parts, or lists of element numbers."
            )
        side = 2 if type == "B" else 4
        return elements.reshape(side, 4 // side, side, -1).swapaxes(1, 2).reshape(side * side, -1).tolist()
    if not isinstance(type, int | np.integer):
        parts = [[int(element) for element in part] for part in type]
        if (last := max(map(max, parts))) >= dimension:
            raise LvsglsError(f"type names element {last} of descriptors with only {dimension}.")
        return parts
    if dimension % type:
        raise LvsglsError(f"type={type} equal parts do not divide descriptors of {dimension} elements.")
    return elements.reshape(type, -1).tolist()


def _hashable(value: Any) -> Any:
    return tuple(map(tuple, value)) if isinstance(value, list | tuple | np.ndarray) else value


@lru_cache(maxsize=128)
def _graph(size: int, rule: Rule, type: Type, dimension: int) -> Graph:
    rows, cols = np.divmod(np.sort(np.array(rule_pairs(size, rule), np.int64)).T, size)
    offsets, offset_numbers = np.unique(
        np.column_stack([rows[1] - rows[0], cols[1] - cols[0]]), axis=0, return_inverse=True
    )
    pairs = np.column_stack([offset_numbers.ravel(), rows[1], cols.min(axis=0)])
    parts = type_parts(type, dimension)
    length = padded(max(map(len, parts)))
    arrays = offsets, pairs, [part + [-1] * (length - len(part)) for part in parts]
    return Graph(*(np.array(array, np.int64, order="C") for array in arrays))


@kernel
def _normalize(vectors: Floats, power: float) -> None:
    """Scale non-negative rows to unit l1, l1.5 or l2 norm; a zero row stays zero."""
    for i in range(len(vectors)):
        vector, powers = vectors[i], np.float32(0)
        for j in range(len(vector)):
            value = vector[j]
            powers += value if power == 1 else value * (value if power == 2 else np.sqrt(value))
        if powers > 1e-30:
            scale = np.float32(powers ** (-1 / power))
            for j in range(len(vector)):
                vector[j] *= scale
