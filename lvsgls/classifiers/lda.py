"""Linear discriminant analysis: the nearest class mean after whitening the within-class scatter."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.classifiers.base import AUTO_SHRINKAGES, Classifier
from lvsgls.classifiers.naive_bayes import LikelihoodClassifier, NaiveBayesFusion
from lvsgls.classifiers.scatter import Scatter
from lvsgls.classifiers.tuning import best_shrinkage, held_out_reach, principal_folds
from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.linalg import matmul
from lvsgls.core.settings import Auto, NonNegative, Positive

# A sum over channels averages away the noise that shrinkage guards against, but not the bias that it adds.
_FUSED_SHARE = 0.2
_WIDEST_KEPT_SCATTER = 256  # columns; a wider scatter would outweigh the rest of a saved model


class LDA(LikelihoodClassifier):
    """LDA with equal priors (Eq. 4 and 25-27).

    `shrinkage` mixes that many parts of a sphere of equal trace with one part of S_w; "auto" chooses it by
    validation inside the training rows. With 0, directions in which no class varies are dropped. `rank_` is
    the number of discriminant axes, at most classes - 1.

    `mean_scale` draws the class means towards their centre, since in many dimensions new rows fall short of
    them. "auto" measures that in the shrinkage's validation; with a given shrinkage it is 1, as in the paper.
    """

    name: ClassVar[str] = "lda"
    shrinkage: NonNegative | Auto = "auto"
    mean_scale: Positive | Auto = "auto"

    def shrinkages(self) -> tuple[float, ...]:
        return AUTO_SHRINKAGES if self.shrinkage == "auto" else (self.shrinkage,)

    def chosen(self) -> dict[str, Any]:
        settled = {"shrinkage": self.shrinkage_, "mean_scale": self.mean_scale_}
        return {key: settled[key] for key in self.validated_settings()}

    def validated_settings(self) -> list[str]:
        return [key for key in ("shrinkage", "mean_scale") if self.shrinkage == getattr(self, key) == "auto"]

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> Classifier:
        return NaiveBayesFusion(self, list(widths), weights)

    def for_fusion(self, X: Array, labels: Array, groups: Array | None) -> Self:
        return type(self)(*self._settled(X, labels, groups, _FUSED_SHARE))

    def _fit(self, X: Array, labels: Array, groups: Array | None) -> None:
        self.shrinkage_, self.mean_scale_ = self._settled(X, labels, groups)
        scatter = Scatter(len(self.classes_), X.shape[1]).start().add(X, labels)
        self.scatter_ = scatter if X.shape[1] <= _WIDEST_KEPT_SCATTER else None
        self._solve(scatter)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add a batch to the scatter (section 5): the result is that of `fit` on all batches so far.

        The first call needs `classes` unless its batch holds them all, and settles an "auto" shrinkage.
        """
        is_first = not hasattr(self, "scatter_")
        rows, targets = self._training_data(X, y, reset=is_first)
        if is_first:
            self._set_classes(targets if classes is None else classes)
        if len(unknown := np.setdiff1d(targets, self.classes_)):
            raise LvsglsError(f"The class {unknown[0]} is new: give all classes to the first partial_fit.")
        if is_first:
            self.shrinkage_, self.mean_scale_ = self._settled(
                rows, np.unique(targets, return_inverse=True)[1], None
            )
            self.scatter_ = Scatter(len(self.classes_), rows.shape[1]).start()
        if self.scatter_ is None:
            raise LvsglsError(
                f"fit keeps no scatter of more than {_WIDEST_KEPT_SCATTER} columns, so it cannot be "
                "continued: use partial_fit for the first batch too."
            )
        self._solve(self.scatter_.add(rows, np.searchsorted(self.classes_, targets)))
        return self

    def _settled(
        self, X: Array, labels: Array, groups: Array | None, share: float = 1
    ) -> tuple[float, float]:
        """`shrinkage` and `mean_scale` as numbers, with that share of the shrinkage that validation prefers."""
        if self.shrinkage != "auto":
            return self.shrinkage, 1.0 if self.mean_scale == "auto" else self.mean_scale
        folds = principal_folds(X, labels, groups)
        shrinkage = round(share * best_shrinkage(folds, X.shape[1], AUTO_SHRINKAGES), 12)
        if self.mean_scale != "auto":
            return shrinkage, self.mean_scale
        return shrinkage, held_out_reach(folds, X.shape[1], shrinkage, len(X))

    def _solve(self, scatter: Scatter) -> None:
        self.axes_, self.eigenvalues_ = scatter.discriminants(self.shrinkage_)
        self.rank_ = len(self.eigenvalues_)
        self.mean_, self.counts_ = scatter.mean, scatter.counts_
        self.centres_ = self.mean_scale_ * matmul(scatter.means_ - self.mean_, self.axes_)

    def _gaussians(self) -> tuple[Array, Array]:
        """Each class's (classes, rank) means and variances along the axes."""
        return self.centres_, np.ones_like(self.centres_)

    def class_scores(self, X: Array) -> Array:
        """Log-likelihoods, up to a constant. A class with no training row yet never wins."""
        latent = matmul(X - self.mean_, self.axes_)
        means, variances = self._gaussians()
        constants = (np.square(means) / variances + np.log(variances)).sum(axis=1)
        quadratic = matmul(np.square(latent), 1 / variances.T)
        scores = matmul(latent, (means / variances).T) - 0.5 * (quadratic + constants)
        return np.where(self.counts_ > 0, scores, -np.inf)
