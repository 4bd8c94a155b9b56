"""What the pipeline needs from a classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.core.arrays import Array
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Auto

AUTO_SHRINKAGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
FLOATS = (np.float64, np.float32)  # either is kept as it is; anything else becomes the first


class Classifier(ClassifierMixin, Component):
    """A classifier of vectors. Subclasses give `_fit`, `class_scores` and `fused`."""

    def _fit(self, X: Array, labels: Array, groups: Array | None) -> None:
        """Learn from checked (n, d) floats. `labels` index `classes_`."""
        raise NotImplementedError

    def class_scores(self, X: Array) -> Array:
        """(n, classes) scores of finite (n, d) floats; the largest wins."""
        raise NotImplementedError

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> "Classifier":
        """The unfitted classifier for rows that concatenate channels of these widths."""
        raise NotImplementedError

    def chosen(self) -> dict[str, Any]:
        """What each setting left at "auto" became in fitting."""
        return {}

    def shrinkages(self) -> tuple[float, ...]:
        """The LDA shrinkages that stand in for this classifier while an encoder chooses its dimensions."""
        return AUTO_SHRINKAGES

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to (n, d) rows. Rows of one group stay together in any validation."""
        rows, y = self._training_data(X, y, reset=True)
        if groups is not None and np.shape(groups) != y.shape:
            raise LvsglsError(f"There are {len(y)} rows, but groups has the shape {np.shape(groups)}.")
        self._set_classes(y)
        self._fit(rows, np.searchsorted(self.classes_, y), None if groups is None else np.asarray(groups))
        return self

    def predict(self, X: ArrayLike) -> Array:
        best = self._checked_scores(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: ArrayLike) -> Array:
        """`class_scores`; for two classes, the second's lead over the first, as (n,)."""
        scores = self._checked_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _training_data(self, X: ArrayLike, y: ArrayLike, reset: bool) -> tuple[Array, Array]:
        self.check()
        rows, targets = validate_data(self, X, y, dtype=FLOATS, reset=reset)
        check_classification_targets(targets)
        return rows, targets

    def _set_classes(self, names: ArrayLike) -> None:
        classes = np.unique(names)
        if len(classes) < 2:
            raise LvsglsError(f"There is only one class, {classes[0]}; a classifier needs at least two.")
        self.classes_ = classes

    def _checked_scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.class_scores(validate_data(self, X, dtype=FLOATS, reset=False))
