"""Vectors of locally aggregated descriptors (Jegou, Douze, Schmid and Perez).

For word k, over a region's N descriptors: v_k = sum of (x - word) / N over the x that are nearest to it.
"""

from functools import cached_property

from lvsgls.core.arrays import Array, Floats
from lvsgls.encoders.aggregator import Aggregator
from lvsgls.vocabulary.assignment import Centres
from lvsgls.vocabulary.codebook import KMeans


class VLAD(Aggregator):
    """Vectors of locally aggregated descriptors: how descriptors differ from their nearest centres.

    Elements are ordered by region, then centre, then dimension. There may be at most 50,000,000.

    Parameters
    ----------
    words : int, default=64
        Centres, from 1 to 16,384 and at most `samples`.
    descriptor_pca : int or None, default=62
        The most dimensions kept of each descriptor, from 1 to 10,000, or None for no PCA.
    positions : float, default=1.0
        The weight of the appended x and y, which run from -0.5 to 0.5. From 0, which appends none, to 1,000.
    pyramid : list, default=(1, (3, 1))
        Up to 16 levels, each n for n x n regions or [rows, cols], from 1 to 256 a side.
    samples : int, default=250000
        Training descriptors for the PCA and the centres, at most 100,000,000. Where there are fewer, all are
        used.
    power : float, default=0.5
        The signed power of every element, from 0.01 to 1.
    normalization : {"regions", "whole", "none"}, default="regions"
        Give unit l2 norm to each region and then the whole vector, to the whole vector only, or to nothing.
    layers : int or None, default=None
        Descriptors side by side at each position, from 1 to 1,024. They share one vocabulary. None takes the
        number of scales from the descriptor in a model or a sweep, and is 1 on bare arrays.
    whiten : bool, default=False
        Equalise the PCA's axes, then give each descriptor unit length. It needs `descriptor_pca`.
    intra : bool, default=True
        Give each centre's vector unit length, before `normalization`. With one centre, "regions" does the
        same, so it has no effect.

    Attributes
    ----------
    words_ : ndarray of shape (words, dimensions)
        The k-means centres, after PCA and with positions.

    Examples
    --------
    >>> arrays = np.random.default_rng(0).random((5, 10, 10, 8))  # five images' (rows, cols, d)
    >>> lvsgls.VLAD(words=4, pyramid=[1]).fit_transform(arrays).shape  # 4 * (8 + 2)
    (5, 40)
    """

    name = "vlad"
    title = "VLAD"
    statistics = ("residual",)

    intra: bool = True

    def idle_settings(self) -> tuple[str, ...]:
        return ("intra",) if self.words == 1 and self.normalization == "regions" else ()

    def _learn_words(self, points: Floats, seed: int) -> None:
        self.words_ = KMeans(self.words, random_state=seed, search="exact").fit(points).cluster_centers_
        self.__dict__.pop("_centres", None)

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self.words_)

    def _accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        self._centres.accumulate(points, cells, mass, sums)
