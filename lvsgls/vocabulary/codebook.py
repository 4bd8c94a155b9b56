"""A k-means codebook, on the exact search of `nearest`."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Natural
from lvsgls.vocabulary.nearest import WordIndex, search_basis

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

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self.check()
        points = validate_data(self, X, dtype=np.float32, order="C", force_writeable=True)
        count = self.n_clusters
        if len(points) < count:
            raise LvsglsError(
                f"{count} words need at least as many descriptors, not n_samples={len(points)}."
            )
        order = np.random.default_rng(self.random_state).permutation(len(points))
        words, basis = points[order[:count]], None
        part = points[np.sort(order[: max(len(points) // 3, _LEAST_PER_WORD * count)])]
        for done in range(self.rounds):
            used = part if done < self.rounds // 3 else points
            if done == 1:  # means have far fewer dimensions than the raw samples that they start from
                basis = search_basis(words, used, 1)
            labels, distances = (found[:, 0] for found in WordIndex(words, basis).search(used))
            words = _moved(words, used, labels, distances, _RELAXATION if 0 < done < self.rounds - 1 else 1)
        labels, distances = WordIndex(words, basis).search(points)
        self.cluster_centers_, self.labels_ = words, labels[:, 0]
        self.inertia_ = float(distances.sum(dtype=np.float64))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Each row's nearest centre."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float32, order="C", force_writeable=True, reset=False)
        return WordIndex(self.cluster_centers_).search(points)[0][:, 0]


def _moved(words: Floats, points: Floats, labels: Array, distances: Floats, relaxation: float) -> Floats:
    """Each word moved `relaxation` times the way to its points' mean. Unused words go to the farthest points."""
    sums, sizes = np.zeros(words.shape), np.bincount(labels, minlength=len(words))
    parallel_bands(
        lambda start, stop: _add_up(points, labels, start, stop, sums), len(words), points.size / 2
    )
    moved = (words + relaxation * (sums / np.maximum(sizes, 1)[:, None] - words)).astype(np.float32)
    if len(unused := np.flatnonzero(sizes == 0)):
        moved[unused] = points[np.argpartition(-distances, len(unused) - 1)[: len(unused)]]
    return moved


@kernel
def _add_up(points: Floats, labels: Array, start: int, stop: int, sums: Array) -> None:
    for i in range(len(points)):
        if start <= labels[i] < stop:
            point, sum_ = points[i], sums[labels[i]]
            for j in range(len(point)):
                sum_[j] += point[j]
