"""Exact principal components, through the smaller of the scatter and Gram matrices."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.classifiers.base import FLOATS
from lvsgls.classifiers.spectrum import fix_signs, spectrum
from lvsgls.core.arrays import Array
from lvsgls.core.component import Component
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.settings import Count


class PCA(TransformerMixin, Component):
    """Centre rows and turn them onto their principal axes.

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
        is_wide = rows.shape[1] > len(rows)
        most = min(self.components or len(rows), len(rows) - 1)
        values, vectors = spectrum(gram(rows if is_wide else rows.T), most)
        axes = vectors.T
        if not len(values):  # all rows are the same
            values, axes = np.zeros(1, rows.dtype), np.eye(1, rows.shape[1], dtype=rows.dtype)
        elif is_wide:
            axes = matmul(axes / np.sqrt(values)[:, None], rows)
        self.components_, self.explained_variance_ = fix_signs(axes), values / max(len(rows) - 1, 1)
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.project(validate_data(self, X, dtype=FLOATS, reset=False))

    def project(self, rows: Array) -> Array:
        """`transform` of checked rows."""
        return matmul(rows - self.mean_, self.components_.T)

    def truncated(self, components: int) -> "PCA":
        """A fitted copy with only the first axes."""
        kept = PCA(components)
        kept.mean_, kept.components_ = self.mean_, self.components_[:components].copy()
        kept.explained_variance_ = self.explained_variance_[:components]
        return kept
