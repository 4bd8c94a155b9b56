"""Vectors of locally aggregated descriptors (Jegou, Douze, Schmid and Perez).

For word k, over a region's N descriptors: v_k = sum of (x - word) / N over the x that are nearest to it.
"""

from functools import cached_property
from typing import ClassVar

from lvsgls.arrays import Array, Floats
from lvsgls.encoders.aggregator import Aggregator
from lvsgls.encoders.codebook import KMeans
from lvsgls.encoders.mixture import widened
from lvsgls.encoders.nearest import WordIndex, search_basis
from lvsgls.jit import kernel
from lvsgls.simd import LANES, load, store


class VLAD(Aggregator):
    """Each region's v_k for all k; `intra` gives each unit length. The fitted words are `words_`."""

    name: ClassVar[str] = "vlad"
    orders = 1

    intra: bool = True

    def _learn_words(self, points: Floats, seed: int) -> None:
        self.words_ = KMeans(self.words, random_state=seed).fit(points).cluster_centers_
        self.search_basis_ = search_basis(self.words_, points, 1)
        self.__dict__.pop("_search", None)

    @cached_property
    def _search(self) -> tuple[Floats, WordIndex]:
        words = widened(self.words_)
        return words, WordIndex(words, widened(self.search_basis_.T).T)

    def _accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        words, index = self._search
        _add_residuals(words, index.search(points)[0], points, cells, mass, sums)

    def _normalises_words(self) -> bool:
        return self.intra


@kernel
def _add_residuals(
    words: Floats, nearest: Array, points: Floats, cells: Array, mass: Floats, sums: Floats
) -> None:
    width = points.shape[1]
    for point in range(len(points)):
        cell, word = cells[point], nearest[point, 0]
        mass[cell, word] += 1
        for j in range(0, width, LANES):
            at = (cell * len(words) + word) * width + j
            store(
                sums, at, load(sums, at) + (load(points, point * width + j) - load(words, word * width + j))
            )
