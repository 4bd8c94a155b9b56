"""Linear discriminant analysis: the nearest class mean after whitening the within-class scatter."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.calibration import FoldScores
from lvsgls.classifiers.naive_bayes import LikelihoodClassifier, NaiveBayesFusion
from lvsgls.classifiers.scatter import Scatter
from lvsgls.classifiers.tuning import (
    AUTO_SHRINKAGES,
    Fold,
    best_shrinkage,
    held_out_reach,
    principal_folds,
    reused_folds,
)
from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.linalg import matmul
from lvsgls.core.parallel import parallel_map
from lvsgls.core.settings import Auto, Between, setting
from lvsgls.core.validation import FoldRows, HeldOut, calibration_folds

# A sum over channels averages away the noise that shrinkage guards against, but not the bias that it adds.
_FUSED_SHARE = 0.2
_WIDEST_KEPT_SCATTER = 256  # columns; a wider scatter would outweigh the rest of a saved model


class LDA(LikelihoodClassifier):
    """Linear discriminant analysis (Eq. 4 and 25-27 of the GLS paper).

    Parameters
    ----------
    shrinkage : float or "auto", default "auto"
        Mixes that many parts of a sphere of equal trace with one part of the within-class scatter. "auto"
        chooses it by validation inside the training rows. With 0, directions in which no class varies are dropped.
    mean_scale : float or "auto", default "auto"
        Draws the class means towards their centre, since in many dimensions new rows fall short of them. "auto"
        measures that in the shrinkage's validation; with a given shrinkage it is 1, as in the paper.
    priors : {"equal", "training"}, default "equal"
        "equal" aims at the mean accuracy per class, and "training" at overall accuracy.

    Attributes
    ----------
    rank_ : int
        The number of discriminant axes, at most classes - 1.
    shrinkage_, mean_scale_ : float
        The values used.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> X[30:] += 3
    >>> model = lvsgls.LDA().fit(X, ["a"] * 30 + ["b"] * 30)
    >>> model.predict([[0] * 5, [3] * 5]).tolist(), model.rank_
    (['a', 'b'], 1)
    """

    name = "lda"
    title = "LDA"

    shrinkage: Annotated[float, Between(0, 10**6)] | Auto = setting("auto", "Shrinkage")
    mean_scale: Annotated[float, Between(0.001, 1000)] | Auto = setting("auto", "Scale of the class means")

    noise_offsets_ = None  # type: Array | None

    def shrinkages(self) -> tuple[float, ...]:
        return AUTO_SHRINKAGES if self.shrinkage == "auto" else (self.shrinkage,)

    def chosen(self) -> dict[str, Any]:
        settled = {"shrinkage": self.shrinkage_, "mean_scale": self.mean_scale_}
        return {key: settled[key] for key in self.validated_settings()}

    def validated_settings(self) -> list[str]:
        return [key for key in ("shrinkage", "mean_scale") if self.shrinkage == getattr(self, key) == "auto"]

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> Classifier:
        return NaiveBayesFusion(self, list(widths), weights, priors=self.priors)

    def learn(self, X: Array, labels: Array, groups: Array | None) -> None:
        self._settle(X, labels, groups)
        self._learn_settled(X, labels, X.shape[1])

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut, is_fused: bool = False
    ) -> list[FoldScores]:
        tuned = self._settle(X, labels, groups, _FUSED_SHARE if is_fused else 1)
        folds = held_out[0] or reused_folds(tuned, labels, groups)
        self._learn_settled(X, labels, X.shape[1])
        if folds:
            return parallel_map(lambda fold: self._calibration_scores(fold, labels), folds)
        pairs = calibration_folds(labels, groups)
        return [self._calibration_scores(FoldRows(*pair, X[np.concatenate(pair)]), labels) for pair in pairs]

    def refitted(self, X: Array, labels: Array) -> Self:
        copy = self.blank_copy()
        copy.shrinkage_, copy.mean_scale_ = self.shrinkage_, self.mean_scale_
        copy._learn_settled(X, labels, self.n_features_in_, self.noise_offsets_ is None)
        return copy

    def _calibration_scores(self, fold: FoldRows, labels: Array) -> FoldScores:
        """On this fit's scale: a fold's fewer rows put the class means further apart."""
        fit, held, rows = fold
        copy = self.refitted(rows[: len(fit)], labels[fit])
        scale = self._separation() / copy._separation() if self._separation() and copy._separation() else 1
        return FoldScores(fit, held, scale * copy.raw_scores(rows[len(fit) :]))

    def _separation(self) -> float:
        means, variances = self._gaussians(self.counts_)
        return float((np.square(means - means.mean(axis=0)) / variances).sum())

    def _learn_settled(self, X: Array, labels: Array, dimension: int, as_balanced: bool = False) -> None:
        scatter = Scatter(len(self.classes_), X.shape[1]).start().add(X, labels)
        self.scatter_ = scatter if X.shape[1] <= _WIDEST_KEPT_SCATTER else None
        self._solve(scatter, dimension, as_balanced)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add a batch to the scatter (section 5): `raw_scores` are those of `fit` on all batches so far.

        The first call needs `classes` unless its batch holds them all, and settles an "auto" shrinkage. No row
        is kept, so nothing is calibrated on held-out ones.
        """
        is_first = not hasattr(self, "scatter_")
        rows, targets = self._training_data(X, y, reset=is_first)
        if is_first:
            self._set_classes(targets if classes is None else classes)
        if len(unknown := np.setdiff1d(targets, self.classes_)):
            raise LvsglsError(f"The class {unknown[0]} is new: give all classes to the first partial_fit.")
        if is_first:
            self._settle(rows, np.unique(targets, return_inverse=True)[1], None)
            self.scatter_ = Scatter(len(self.classes_), rows.shape[1]).start()
        if self.scatter_ is None:
            raise LvsglsError(
                f"fit keeps no scatter of more than {_WIDEST_KEPT_SCATTER} columns, so it cannot be "
                "continued: use partial_fit for the first batch too."
            )
        self._solve(self.scatter_.add(rows, np.searchsorted(self.classes_, targets)), rows.shape[1])
        self.score_gains_ = self.score_offsets_ = None
        if self.priors == "training":
            self.score_gains_ = np.ones(len(self.classes_))
            self.score_offsets_ = self.temperature_ * np.log(np.maximum(self.counts_, 1) / self.counts_.max())
        return self

    def _settle(self, X: Array, labels: Array, groups: Array | None, share: float = 1) -> list[Fold]:
        """Set `mean_scale_`, and `shrinkage_` to that share of what validation prefers. Gives its folds."""
        folds = principal_folds(X, labels, groups) if self.shrinkage == "auto" else []
        best = round(share * best_shrinkage(folds, X.shape[1], AUTO_SHRINKAGES), 12)
        self.shrinkage_ = best if self.shrinkage == "auto" else self.shrinkage
        if self.mean_scale == "auto":
            self.mean_scale_ = held_out_reach(folds, X.shape[1], self.shrinkage_, len(X))
        else:
            self.mean_scale_ = self.mean_scale
        return folds

    def _solve(self, scatter: Scatter, dimension: int, as_balanced: bool = False) -> None:
        """`as_balanced` is for the folds of a balanced set, whose classes may differ by a row."""
        is_uneven = not as_balanced and bool(np.ptp(scatter.counts_[scatter.counts_ > 0]))
        self.axes_, self.eigenvalues_, noise = scatter.discriminants(self.shrinkage_, dimension, is_uneven)
        self.rank_ = len(self.eigenvalues_)
        self.mean_, self.counts_ = scatter.mean, scatter.counts_
        self.centres_ = self.mean_scale_ * matmul(scatter.means_ - self.mean_, self.axes_)
        self.noise_offsets_ = None
        if is_uneven:
            self._even_out(noise)

    def _even_out(self, noise: float) -> None:
        """Undo what unequal class sizes do to the scores, given the `mean_noise`."""
        seen, scale = self.counts_ > 0, self.mean_scale_
        middle = self.centres_[seen].mean(axis=0) / scale
        # Drawn towards the mean of all rows, a rare class would move further than a common one.
        self.centres_ += (1 - scale) * middle
        # The noise lengthens a class's mean, and moves the middle that new rows are measured from.
        share = scale / seen.sum() + 0.5 * scale**2 * (1 - 2 / seen.sum())
        even = self._gaussians(np.full(len(seen), self.counts_[seen].mean()))
        self.noise_offsets_ = (
            share * noise / np.maximum(self.counts_, 1) / (even[1].mean() if self.rank_ else 1)
        )
        # What PLDA's prior gives a rare class must not be given twice. Compare amid new rows, which fall short of it.
        shortfalls = noise / self.counts_[seen] / seen.sum()
        arms = (self.centres_[seen] - middle) / scale
        amid = middle[None] - np.linalg.lstsq(arms, shortfalls - shortfalls.mean())[0]
        given = _log_densities(amid, *self._gaussians(self.counts_)) - _log_densities(amid, *even)
        self.noise_offsets_ -= given[0]

    def _gaussians(self, counts: Array) -> tuple[Array, Array]:
        """Each class's (classes, rank) means and variances along the axes, had the classes these counts."""
        return self.centres_, np.ones_like(self.centres_)

    def raw_scores(self, X: Array) -> Array:
        """`log_likelihoods`, with each class given back what the noise in its mean costs it.

        The mean of few rows lies far from all new rows, its own class's too, so a rare class would seldom win.
        """
        scores = self.log_likelihoods(X)
        return scores if self.noise_offsets_ is None else scores + self.noise_offsets_

    def log_likelihoods(self, X: Array) -> Array:
        """(n, classes) log-likelihoods, up to a constant. A class with no training row yet never wins."""
        latent = matmul(X - self.mean_, self.axes_)
        return np.where(self.counts_ > 0, _log_densities(latent, *self._gaussians(self.counts_)), -np.inf)


def _log_densities(latent: Array, means: Array, variances: Array) -> Array:
    constants = (np.square(means) / variances + np.log(variances)).sum(axis=1)
    quadratic = matmul(np.square(latent), 1 / variances.T)
    return matmul(latent, (means / variances).T) - 0.5 * (quadratic + constants)
