"""Localized soft-assignment coding (Liu, Wang and Liu, ICCV 2011), max-pooled over a spatial pyramid."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.limits import check_array_size
from lvsgls.core.products import squared_norm
from lvsgls.core.settings import Auto, Between, NonNegative, setting
from lvsgls.encoders.base import Encoder
from lvsgls.encoders.pyramid import Levels, pyramid_cells, region_count, vector_length
from lvsgls.vocabulary.codebook import KMeans, Samples, Words
from lvsgls.vocabulary.nearest import MOST_NEIGHBORS
from lvsgls.vocabulary.search_plan import Search, SearchPlan, plan_search
from lvsgls.vocabulary.word_index import WordIndex

_LARGEST_BETA = 1e38  # that float32 holds; tiny descriptors have a larger automatic one


class LSC(Encoder):
    """Localized soft-assignment coding, max-pooled over a spatial pyramid.

    A descriptor's code is the softmax of `-beta * squared distance` over its nearest words. The vector holds
    each word's largest code in each region, at element `region * words + word`. It has unit l2 norm, and at
    most 50,000,000 elements.

    Parameters
    ----------
    words : int, default=1024
        The codebook's size, from `neighbors` to `samples` and at most 100,000. The default for objects is
        2048.
    neighbors : int, default=5
        The nearest words that share a descriptor, from 1 to 4,096.
    beta : float or "auto", default="auto"
        Of the softmax, from 0 to 1e18. "auto" is `sharpness` over the codebook's mean squared error, so that
        descriptors of any scale are coded alike. It has no effect with one neighbour.
    sharpness : float, default=1.0
        Scales the automatic beta. Above 0 and under 1,000,000. It has no effect with one neighbour, or unless
        `beta="auto"`.
    pyramid : list, default=(1, 2, 4)
        Up to 16 levels, each n for n x n regions or [rows, cols], from 1 to 256 a side.
    samples : int, default=100000
        Training descriptors for k-means, at most 100,000,000. Where there are fewer, all are used.
    emphasis : float, default=0.0
        The LVS paper's proposed weighting, from 0 (none) to 100. Each element is first multiplied by its
        Fisher ratio (between-class over within-class variance) to this power, scaled to unit mean square.
        `fit` then needs labels.
    search : {"auto", "exact"}, default="auto"
        For descriptors of 144 dimensions or more, "auto" takes a faster search that finds at least 99.5% of
        the nearest words, as checked on the training descriptors. Otherwise the search is exact.

    Attributes
    ----------
    words_ : ndarray of shape (words, d)
        The k-means codebook.
    beta_ : float
        The beta in use.

    Examples
    --------
    >>> arrays = np.random.default_rng(0).random((5, 10, 10, 8))  # five images' (rows, cols, d)
    >>> encoder = lvsgls.LSC(words=16, pyramid=[1, 2]).set_output(transform="pandas")
    >>> vectors = encoder.fit_transform(arrays)
    >>> vectors.shape, vectors.columns[17]
    ((5, 80), 'region1_word1')
    """

    name = "lsc"
    title = "LSC"
    suggests: ClassVar = {"descriptor": "sift", "classifier": "svm"}

    words: Words = setting(1024, "Codebook size", objects=2048)
    neighbors: Annotated[int, Between(1, MOST_NEIGHBORS)] = setting(5, "Nearest words")
    beta: NonNegative | Auto = setting("auto", "Softmax β")
    sharpness: Annotated[float, Between(0, 10**6, open=True)] = setting(1.0, "Sharpness")
    pyramid: Levels = setting((1, 2, 4), "Spatial pyramid")
    samples: Samples = setting(100_000, "Training descriptors")
    emphasis: Annotated[float, Between(0, 100)] = setting(0.0, "Fisher-ratio emphasis")
    search: Search = setting("auto", "Word search")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if not self.neighbors <= self.words <= self.samples:
            raise LvsglsError(
                f"{prefix}words={self.words} must lie between {prefix}neighbors={self.neighbors} "
                f"and {prefix}samples={self.samples}."
            )
        vector_length(self.pyramid, self.words)

    def idle_settings(self) -> tuple[str, ...]:
        if self.neighbors == 1:  # the softmax of one distance is 1
            return "beta", "sharpness"
        return () if self.beta == "auto" else ("sharpness",)

    def sample_size(self) -> int:
        return self.samples

    def uses_labels(self) -> bool:
        return self.emphasis > 0

    def learn_with_labels(self, samples: Sequence[Floats], labels: Array) -> None:
        whole = np.concatenate(samples, dtype=float)
        of_row = np.repeat(labels, [len(sample) for sample in samples])
        within = sum(
            np.var(rows := whole[of_row == label], axis=0) * len(rows) for label in np.unique(labels)
        )
        between = np.maximum(whole.var(axis=0) * len(whole) - within, 0)
        ratios = between / np.maximum(within, 1e-6 * between + 1e-30)
        weights = (ratios / ratios.max()) ** self.emphasis if ratios.any() else np.ones(len(ratios))
        self.element_weights_ = (weights / np.sqrt(np.mean(weights**2))).astype(np.float32)

    def _weighted(self, descriptors: Floats) -> Floats:
        return descriptors * self.element_weights_ if self.emphasis else descriptors

    def learn(self, sample: Floats, seed: int) -> None:
        sample = self._weighted(sample)
        if len(sample) < self.words:
            raise LvsglsError(
                f"The training images give {len(sample)} descriptors, too few for {self.words} words. "
                "Lower encoder.words or descriptor.step."
            )
        codebook = KMeans(self.words, random_state=seed, search=self.search).fit(sample)
        self.words_ = codebook.cluster_centers_
        self.basis_, self.overlap_ = plan_search(self.words_, sample, self.neighbors, self.search)
        # With few samples a word, the error on them is far below that on new descriptors.
        error = codebook.inertia_ / max(len(sample) - self.words, 1) or float(sample.var(axis=0).sum()) or 1.0
        self.beta_ = self.sharpness / error if self.beta == "auto" else float(self.beta)
        self.__dict__.pop("_index", None)

    @cached_property
    def _index(self) -> WordIndex:
        return SearchPlan(self.basis_, getattr(self, "overlap_", None)).word_index(self.words_)

    def encoding_shape(self, dimension: int) -> tuple[int, ...]:
        return (vector_length(self.pyramid, self.words),)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """A name for each element of the vector, such as "region0_word3"."""
        check_is_fitted(self)
        places = np.ndindex(region_count(self.pyramid), self.words)
        return np.array([f"region{region}_word{word}" for region, word in places], object)

    def encode(self, descriptors: Floats) -> Floats:
        rows, cols, dimension = descriptors.shape
        check_array_size(rows, cols, 2 * self.neighbors, remedy="Use fewer neighbors or a larger step.")
        nearest, distances = self._index.search(
            self._weighted(descriptors).reshape(-1, dimension), self.neighbors
        )
        cells, regions = pyramid_cells(self.pyramid, rows, cols)
        shape = region_count(self.pyramid), self.words
        return _pool(nearest, distances, np.float32(min(self.beta_, _LARGEST_BETA)), cells, regions, shape)


@kernel
def _pool(
    nearest: Array, distances: Floats, beta: float, cells: Array, regions: Array, shape: tuple[int, int]
) -> Floats:
    pooled = np.zeros(shape, np.float32)
    count, k = nearest.shape
    codes = np.ones(k, np.float32)
    for i in range(count):
        mass = np.float32(1)
        for j in range(1, k):
            codes[j] = np.exp(beta * (distances[i, 0] - distances[i, j]))
            mass += codes[j]
        share = np.float32(1) / mass
        for level in range(regions.shape[1]):
            region = np.uint32(regions[cells[i], level])
            for j in range(k):
                word = np.uint32(nearest[i, j])
                pooled[region, word] = max(pooled[region, word], codes[j] * share)
    flat = pooled.ravel()
    scale = np.float32(1) / np.sqrt(squared_norm(flat))
    for j in range(len(flat)):
        flat[j] *= scale
    return flat
