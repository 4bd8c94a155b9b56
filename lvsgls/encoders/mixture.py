"""A mixture of Gaussians with diagonal covariances: the vocabulary of Fisher vectors."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component
from lvsgls.core.parallel import chunks, parallel_map
from lvsgls.core.settings import Between, NonNegative
from lvsgls.vocabulary.assignment import Gaussians, zero_padded
from lvsgls.vocabulary.codebook import KMeans, Seed

f32 = np.float32
Components = Annotated[int, Between(1, 16_384)]
Threshold = Annotated[float, Between(0, 0.5)]
_TASK = 16384  # points in one task of EM


class GaussianMixture(DensityMixin, Component):
    """A mixture of Gaussians with diagonal covariances, fitted by expectation-maximisation from k-means.

    Parameters
    ----------
    n_components : int, default=1
        Gaussians, from 1 to 16,384 and at most the number of points.
    rounds : int, default=15
        The most iterations, from 0 to 10,000.
    tol : float, default=0.01
        Stop when a round gains less than this in mean log-likelihood. From 0 to 1e18.
    variance_floor : float, default=0.001
        No variance falls under this times the data's mean variance. From 1e-12 to 1,000.
    threshold : float, default=0.0001
        A Gaussian under this times a point's likeliest has no share of that point. From 0 to 0.5.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of the first centres. None gives a new choice at each fit.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The Gaussians' shares.
    means_, variances_ : ndarray of shape (n_components, d)
        Their means and diagonal covariances.

    Examples
    --------
    >>> points = np.repeat([[0.0, 0.0], [5.0, 5.0]], 50, axis=0) + np.random.default_rng(0).random((100, 2))
    >>> lvsgls.GaussianMixture(2).fit(points).weights_.round(2).tolist()
    [0.5, 0.5]
    """

    n_components: Components = 1
    rounds: Annotated[int, Between(0, 10_000)] = 15
    tol: NonNegative = 0.01
    variance_floor: Annotated[float, Between(1e-12, 1000)] = 1e-3
    threshold: Threshold = 1e-4
    random_state: Seed = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self.check()
        points = validate_data(self, X, dtype=f32, order="C")
        floor = self.variance_floor * (points.var(axis=0, dtype=np.float64).mean() or 1.0)
        self._start(points, floor)
        points, previous = zero_padded(points), -np.inf
        for _ in range(self.rounds):
            likelihood, mass, sums = self._expect(points)
            self._maximise(mass, sums[..., : self.n_features_in_], floor)
            if likelihood - previous < self.tol:
                break
            previous = likelihood
        return self

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The rows' mean log-likelihood."""
        check_is_fitted(self)
        return self._expect(zero_padded(validate_data(self, X, dtype=f32, order="C", reset=False)))[0]

    def _start(self, points: Floats, floor: float) -> None:
        clusters = KMeans(self.n_components, 6, self.random_state, search="exact").fit(points)
        labels, count = clusters.labels_.astype(np.intp), len(points)
        sizes = np.bincount(labels, minlength=self.n_components)
        averaging = csc_array((1 / sizes[labels], labels, np.arange(count + 1)), (len(sizes), count)).astype(
            f32
        )
        self.weights_, self.means_ = sizes / count, clusters.cluster_centers_.astype(np.float64)
        self.variances_ = np.maximum(averaging @ np.square(points - clusters.cluster_centers_[labels]), floor)

    def _expect(self, points: Floats) -> tuple[float, Array, Array]:
        gaussians = Gaussians(self.weights_, self.means_, self.variances_)

        def add_up(rows: slice) -> tuple[float, Array, Array]:
            mass, sums = np.zeros((1, self.n_components), f32), np.zeros((1, *gaussians.table.shape), f32)
            cells = np.zeros(rows.stop - rows.start, np.int32)
            return gaussians.accumulate(points[rows], cells, mass, sums, self.threshold), mass[0], sums[0]

        parts = zip(*parallel_map(add_up, chunks(len(points), _TASK)), strict=True)
        likelihood, mass, sums = (np.sum(part, axis=0, dtype=np.float64) for part in parts)
        return float(likelihood) / len(points), np.asarray(mass), np.asarray(sums)

    def _maximise(self, mass: Array, sums: Array, floor: float) -> None:
        shift, excess = (sums / np.maximum(mass, 1e-30)[:, None, None]).transpose(1, 0, 2)
        self.weights_, self.means_ = mass / mass.sum(), self.means_ + shift * np.sqrt(self.variances_)
        self.variances_ = np.maximum(self.variances_ * (1 + excess - shift**2), floor)
