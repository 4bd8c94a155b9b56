"""Vectors of locally aggregated descriptors (Jegou, Douze, Schmid and Perez).

For word k, over a region's N descriptors: v_k = sum of (x - word) / N over the x that are nearest to it.
"""

from functools import cached_property

from lvsgls.core.arrays import Array, Floats
from lvsgls.encoders.aggregator import Aggregator
from lvsgls.vocabulary.assignment import Centres
from lvsgls.vocabulary.codebook import KMeans


class VLAD(Aggregator):
    """Each region's v_k for all k; `intra` gives each unit length. The fitted words are `words_`."""

    name = "vlad"
    title = "VLAD"
    statistics = ("residual",)

    intra: bool = True

    def _learn_words(self, points: Floats, seed: int) -> None:
        self.words_ = KMeans(self.words, random_state=seed).fit(points).cluster_centers_
        self.__dict__.pop("_centres", None)

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self.words_)

    def _accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        self._centres.accumulate(points, cells, mass, sums)
