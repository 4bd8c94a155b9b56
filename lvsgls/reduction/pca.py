"""Principal components, through the smaller of the scatter and Gram matrices, or by subspace iteration."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.classifiers.base import FLOATS
from lvsgls.classifiers.spectrum import fix_signs, spectrum
from lvsgls.classifiers.tuning import MOST_ROWS
from lvsgls.core.arrays import Array
from lvsgls.core.component import Component
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.parallel import chunks
from lvsgls.core.settings import Count

_SPARE_AXES = 0.1  # as a share of those wanted, and at least ...
_LEAST_SPARE = 64
_ROUNDS = 2


class PCA(TransformerMixin, Component):
    """Centre rows and turn them onto their principal axes.

    The axes are exact, unless rows and columns both exceed 3,200 and under about a third of them are kept. Those
    are found by randomised subspace iteration with a fixed seed, whose cost is not cubic.

    Parameters
    ----------
    components : int, optional
        The most axes to keep; all by default. Axes along which the training rows do not vary are dropped.

    Attributes
    ----------
    components_ : ndarray of shape (kept, d)
    explained_variance_ : ndarray of shape (kept,)
    mean_ : ndarray of shape (d,)

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(20, 100))
    >>> lvsgls.PCA(5).fit_transform(X).shape, lvsgls.PCA().fit_transform(X).shape
    ((20, 5), (20, 19))
    """

    components: Count | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check()
        return self.fit_overwriting(validate_data(self, X, dtype=FLOATS, copy=True, force_writeable=True))

    def fit_overwriting(self, rows: Array) -> Self:
        """`fit` to checked rows, which are centred in place."""
        self.mean_ = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
        rows -= self.mean_
        most = min(self.components or len(rows), len(rows) - 1)
        searched = most + max(round(_SPARE_AXES * most), _LEAST_SPARE)
        if min(rows.shape) > max(MOST_ROWS, 3 * searched):
            values, axes = _row_axes(_leading_rows(rows, searched), most)
        elif rows.shape[1] > len(rows):
            values, axes = _row_axes(rows, most)
        else:
            values, vectors = spectrum(gram(rows.T), most)
            axes = vectors.T
        if not len(values):  # all rows are the same
            values, axes = np.zeros(1, rows.dtype), np.eye(1, rows.shape[1], dtype=rows.dtype)
        self.components_, self.explained_variance_ = fix_signs(axes), values / max(len(rows) - 1, 1)
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.project(validate_data(self, X, dtype=FLOATS, reset=False))

    def project(self, rows: Array) -> Array:
        """`transform` of checked rows."""
        return matmul(rows - self.mean_, self.components_.T)

    def truncated(self, components: int) -> PCA:
        """A fitted copy with only the first axes."""
        kept = PCA(components)
        kept.mean_, kept.components_ = self.mean_, self.components_[:components].copy()
        kept.explained_variance_ = self.explained_variance_[:components]
        return kept


def _row_axes(rows: Array, most: int | None = None) -> tuple[Array, Array]:
    """The eigenvalues of the scatter of wide rows, and its eigenvectors as rows, through their Gram matrix."""
    values, vectors = spectrum(gram(rows), most)
    return values, matmul(vectors.T / np.sqrt(values)[:, None], rows)


def _leading_rows(rows: Array, count: int) -> Array:
    """Up to `count` mixtures of the rows, with nearly their leading axes and variances (Halko et al., 2011).

    The start is signed sums of rows, which cost one pass of additions.
    """
    generator = np.random.default_rng(0)
    order, signs = (
        generator.permutation(len(rows)),
        generator.choice(np.array([-1, 1], np.float32), (len(rows), 1)),
    )
    mixtures = np.zeros((count, rows.shape[1]), rows.dtype)
    for some in chunks(len(rows), count):
        mixtures[: some.stop - some.start] += signs[some] * rows[order[some]]
    for side in (rows.T, rows) * _ROUNDS:
        mixtures = matmul(_row_axes(mixtures)[1], side) if mixtures.any() else mixtures[:1, :1] * side[:1]
    return mixtures
