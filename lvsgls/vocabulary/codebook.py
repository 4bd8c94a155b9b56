"""A k-means codebook."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import exact_kernel
from lvsgls.core.parallel import parallel_bands, parallel_map
from lvsgls.core.settings import Between, Natural
from lvsgls.vocabulary.nearest import exact_search
from lvsgls.vocabulary.search_plan import Search, needed_overlap, plan_search, probes_of
from lvsgls.vocabulary.sketches import Sketches
from lvsgls.vocabulary.word_index import WordIndex, query_blocks

Words = Annotated[int, Between(1, 100_000)]
Samples = Annotated[int, Between(1, 10**8)]
Seed = Natural | np.random.RandomState | np.random.Generator | None

_RELAXATION = 1.7  # any factor under 2 still lowers the error, and this one about halves the rounds needed
_LEAST_PER_WORD = 16


class KMeans(ClusterMixin, Component):
    """k-means for large codebooks, with a fixed number of rounds.

    This is Lloyd's algorithm from random samples, with over-relaxed steps and early rounds on part of the
    data.

    Parameters
    ----------
    n_clusters : int, default=8
        Words, from 1 to 100,000 and at most the number of points.
    rounds : int, default=9
        Iterations, from 1 to 1,000.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of the first centres. None gives a new choice at each fit.
    search : {"auto", "exact"}, default="auto"
        From 144 dimensions and 4,096 points on, "auto" lets a round miss the nearest word of up to 0.5% of the
        points, where that is faster. `labels_` then come from vectors rounded to 16 bits. `predict` is always exact.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, d)
        The words.
    labels_ : ndarray of shape (n,)
        Each training point's nearest word.
    inertia_ : float
        The sum of their squared distances.

    Examples
    --------
    >>> points = np.repeat([[0.0, 0.0], [5.0, 5.0]], 50, axis=0) + np.random.default_rng(0).random((100, 2))
    >>> np.bincount(lvsgls.KMeans(2).fit_predict(points)).tolist()
    [50, 50]
    """

    n_clusters: Words = 8
    rounds: Annotated[int, Between(1, 1000)] = 9
    random_state: Seed = 0
    search: Search = "auto"

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self.check()
        points = validate_data(self, X, dtype=np.float32, order="C", force_writeable=True)
        count = self.n_clusters
        if len(points) < count:
            raise LvsglsError(
                f"{count} words need at least as many descriptors, not n_samples={len(points)}."
            )
        order = np.random.default_rng(self.random_state).permutation(len(points))
        words = points[order[:count]]
        part = points[np.sort(order[: max(len(points) // 3, _LEAST_PER_WORD * count)])]
        assign = None
        for done in range(self.rounds):
            used = part if done < self.rounds // 3 else points
            # Means have far fewer dimensions than the raw samples that they start from.
            if assign is None or done == 1:
                assign = _Assigner(words, used, self.search, self.rounds if done else 1)
            labels, distances = assign(words, used)
            words = _moved(words, used, labels, distances, _RELAXATION if 0 < done < self.rounds - 1 else 1)
        assert assign is not None
        labels, distances = assign(words, points, may_miss=False)
        self.cluster_centers_, self.labels_ = words, labels
        self.inertia_ = float(distances.sum(dtype=np.float64))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Each row's nearest centre."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float32, order="C", force_writeable=True, reset=False)
        return exact_search(points, self.cluster_centers_)[0][:, 0]


class _Assigner:
    """Finds points' nearest words round after round, and sketches the points only once."""

    def __init__(self, words: Floats, points: Floats, search: Search, rounds: int) -> None:
        self.sketcher = plan_search(words, points, 1, search, rounds).sketcher(words)
        self.probes = self.sketcher(probes_of(points)) if self.sketcher.is_coarse else None
        self.points: Floats | None = None
        self.blocks: Sequence[Floats | Sketches] = []

    def __call__(self, words: Floats, points: Floats, may_miss: bool = True) -> tuple[Array, Floats]:
        if points is not self.points:
            self.points, self.blocks = points, parallel_map(self.sketcher, query_blocks(points))
        index = WordIndex(words, self.sketcher)
        if np.isinf(index.sketches.squares).any():  # a word has moved out of the sketcher's range
            index, self.points = WordIndex(words), None
            self.blocks, may_miss = query_blocks(points), False
        overlap = needed_overlap(index, self.probes, 1) if may_miss and self.probes else 1.0
        labels, distances = index.search_blocks(self.blocks, 1, overlap)
        return labels[:, 0], distances[:, 0]


def _moved(words: Floats, points: Floats, labels: Array, distances: Floats, relaxation: float) -> Floats:
    """Each word moved `relaxation` times the way to its points' mean. Unused words go to the farthest points."""
    moved, sizes = np.empty_like(words), np.bincount(labels, minlength=len(words))
    parallel_bands(
        lambda start, stop: _move(words, points, labels, sizes, float(relaxation), start, stop, moved),
        len(words),
        points.size / 2,
    )
    if len(unused := np.flatnonzero(sizes == 0)):
        moved[unused] = points[np.argpartition(-distances, len(unused) - 1)[: len(unused)]]
    return moved


@exact_kernel
def _move(
    words: Floats,
    points: Floats,
    labels: Array,
    sizes: Array,
    relaxation: float,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    ends, members = np.empty(len(words), np.int64), np.empty(len(points), np.int64)
    count = 0
    for word in range(start, stop):
        ends[word], count = count, count + sizes[word]
    for point in range(len(points)):
        if start <= labels[point] < stop:
            members[ends[labels[point]]] = point
            ends[labels[point]] += 1
    sums = np.empty(words.shape[1])
    for word in range(start, stop):
        sums[:] = 0
        for member in range(ends[word] - sizes[word], ends[word]):
            values = points[members[member]]
            for j in range(len(sums)):
                sums[j] += values[j]
        for j in range(len(sums)):
            out[word, j] = words[word, j] + relaxation * (sums[j] / max(sizes[word], 1) - words[word, j])
