"""Class scatter (Eq. 25-26), gathered at once or batch by batch, and its discriminant axes (Eq. 27)."""

from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri

from lvsgls.classifiers.spectrum import spectrum
from lvsgls.core.arrays import Array
from lvsgls.core.component import Component
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.parallel import serial_blas

_LEAST_VARIATION = 1e-24  # of the means' spread; less is rounding
_LEAST_SHRINKAGE = 1e-10  # anything less is lost in rounding, and counts as none
_LEAST_SPARE = 1e-6


def class_means(rows: Array, labels: Array, classes: int) -> tuple[Array, Array]:
    """Each class's count and mean row; the mean of an absent class is zero."""
    counts = np.bincount(labels, minlength=classes)
    sums = np.zeros((classes, rows.shape[1]))
    for label in np.flatnonzero(counts):
        sums[label] = rows[labels == label].sum(axis=0, dtype=np.float64)
    return counts, sums / np.maximum(counts, 1)[:, None]


def mean_noise(freedom: float, counts: Array, products: Array) -> float:
    """What noise adds to the whitened square length of a class's mean, times the class's count.

    That is tr(S^-1 Sigma), for a shrunk scatter S and the true covariance Sigma. With `freedom` = tr(S^-1 S_w),
    it is estimated as in generalised cross-validation. It cannot exceed what the (classes, classes) `products`
    of the whitened means show.
    """
    rows, classes = counts.sum(), len(counts)
    spare = rows - classes - freedom
    if spare <= _LEAST_SPARE:  # the rows tell nothing about new ones
        return 0.0
    seen = (np.trace(products) - products.sum() / classes) / ((1 - 1 / classes) * (1 / counts).sum())
    return float(min(rows * freedom / spare, seen))


class Scatter(Component):
    """Class counts and means, and N S_w of Eq. 25, in float64.

    While there are fewer rows than columns, `within_` holds the rows' deviations R, whose R'R is that sum.
    From then on it is the (d, d) sum itself.
    """

    classes: int
    dimension: int

    def start(self) -> Self:
        """Forget all rows."""
        self.counts_ = np.zeros(self.classes, np.int64)
        self.means_ = np.zeros((self.classes, self.dimension))
        self.within_ = np.zeros((0, self.dimension))
        return self

    @property
    def _is_summed(self) -> bool:
        return len(self.within_) == self.dimension

    @property
    def mean(self) -> Array:
        """Eq. 28."""
        return np.average(self.means_, axis=0, weights=self.counts_)

    def add(self, rows: Array, labels: Array) -> Self:
        """Take in a batch. A class seen before adds one more deviation, for the move of its mean."""
        counts, means = class_means(rows, labels, self.classes)
        share = (counts / np.maximum(self.counts_ + counts, 1))[:, None]
        moves = means - self.means_
        weights = self.counts_[:, None] * share
        deviations = means[labels]
        np.subtract(rows, deviations, out=deviations)
        if weights.any():
            deviations = np.concatenate([deviations, (np.sqrt(weights) * moves)[weights[:, 0] > 0]])
        if self._is_summed:
            self.within_ = self.within_ + gram(deviations.T)
        else:
            if len(self.within_):
                deviations = np.concatenate([self.within_, deviations])
            self.within_ = deviations if len(deviations) < self.dimension else gram(deviations.T)
        self.counts_ = self.counts_ + counts
        self.means_ = self.means_ + share * moves
        return self

    @serial_blas()
    def discriminants(
        self, shrinkage: float, full_dimension: int, with_noise: bool
    ) -> tuple[Array, Array, float]:
        """Eq. 27's W as (d, rank), its eigenvalues and, if asked, the `mean_noise`.

        S_w becomes (S_w + shrinkage tr(S_w) / d I) / (1 + shrinkage). That keeps its trace, and so the scale
        of the eigenvalues, from which PLDA infers how far classes lie apart. d is `full_dimension`, which
        exceeds the rows' own where they were turned onto the axes that they span.

        W' S_w W = I. With B the weighted class means, S_b = B'B, so the eigenproblem is that of the small
        matrix B S_w^-1 B'.
        """
        between = np.sqrt(self.counts_)[:, None] * (self.means_ - self.mean)
        solved, freedom = self._solve(between.T, shrinkage, full_dimension, with_noise)
        solved = (1 + shrinkage) * solved
        products, seen = between @ solved, self.counts_ > 0
        ratios, vectors = spectrum(products)
        rank = min(len(ratios), np.count_nonzero(seen) - 1)
        ratios, vectors, noise = ratios[:rank], vectors[:, :rank], 0.0
        if with_noise:
            counts = self.counts_[seen]
            scales = np.sqrt(counts.sum() / counts / (1 + shrinkage))
            noise = (1 + shrinkage) * mean_noise(
                freedom, counts, products[seen][:, seen] * np.outer(scales, scales)
            )
        return solved @ (vectors * np.sqrt(self.counts_.sum() / ratios)), ratios, noise

    def _solve(
        self, right: Array, shrinkage: float, full_dimension: int, with_noise: bool
    ) -> tuple[Array, float]:
        """(N S_w + its ridge)^-1 right, through the smaller side, and the freedom that `mean_noise` takes.

        With no shrinkage, null directions drop out.
        """
        within = self.within_
        square = within.copy() if self._is_summed else gram(within)
        spread = np.vdot(right, right)
        if np.trace(square) <= _LEAST_VARIATION * spread or not spread:
            # No class varies, as with one row each: measure plain distances, in units of the means' spread.
            return right * (full_dimension / (spread or 1)), 0.0
        if shrinkage < _LEAST_SHRINKAGE:
            values, vectors = spectrum(square)
            if self._is_summed:
                return (vectors / values) @ (vectors.T @ right), len(values)
            return matmul(within.T, (vectors / values**2) @ (vectors.T @ matmul(within, right))), len(values)
        ridge = shrinkage * np.trace(square) / full_dimension
        square[np.diag_indices_from(square)] += ridge
        factor, freedom = cho_factor(square.T, overwrite_a=True, check_finite=False), 0.0
        if with_noise:
            inverse = np.triu(dtrtri(factor[0])[0])
            freedom = len(square) - ridge * np.vdot(inverse, inverse)
        if self._is_summed:
            return cho_solve(factor, right, check_finite=False), freedom
        explained = matmul(within.T, cho_solve(factor, matmul(within, right), check_finite=False))
        return (right - explained) / ridge, freedom  # Woodbury's identity
