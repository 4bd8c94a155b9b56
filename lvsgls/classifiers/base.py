"""The base of all classifiers: an author writes `learn` and `raw_scores`, and gets the rest."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.classifiers.calibration import Evidence, FoldScores, Priors, best_correction, calibrate
from lvsgls.classifiers.row_blocks import RowBlocks
from lvsgls.classifiers.tuning import AUTO_SHRINKAGES
from lvsgls.core.arrays import Array, fixed_pattern
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import serial_blas
from lvsgls.core.settings import Auto, setting
from lvsgls.core.validation import HeldOut, calibration_folds

FLOATS = (np.float64, np.float32)  # either is kept as it is; anything else becomes the first


class Classifier(ClassifierMixin, Component):
    """The base class of classifiers of vectors.

    A subclass declares its settings as annotated fields, and writes two methods:

    - `learn(X, labels, groups)` stores what it learns in attributes that end in an underscore.
    - `raw_scores(X)` gives a score for each row and class, higher for likelier classes.

    It gets `fit`, `predict`, `class_scores`, calibrated `predict_proba`, fairness to rare classes and the fusion
    of channels. For these, `fit` also calls `learn` on up to three validation folds. A subclass with a cheaper
    way to held-out scores replaces `learn_and_validate`, and one with its own fusion replaces `fused`.

    Parameters
    ----------
    priors : {"equal", "training"}, default "equal"
        "equal" aims at the mean accuracy per class. "training" expects classes as often as the training set
        has them, and so aims at overall accuracy. They agree where all classes have as many rows.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    temperature_ : float
        `predict_proba` is the softmax of `class_scores` divided by this.
    score_gains_, score_offsets_ : ndarray of shape (classes,) or None
        `class_scores` is `raw_scores` times the first plus the second. None for classes of one size.

    Examples
    --------
    >>> class NearestMean(lvsgls.Classifier):
    ...     def learn(self, X, labels, groups):
    ...         self.means_ = np.stack([X[labels == k].mean(axis=0) for k in range(len(self.classes_))])
    ...     def raw_scores(self, X):
    ...         return -np.square(X[:, None] - self.means_).sum(axis=2)
    >>> model = NearestMean().fit([[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3)
    >>> model.predict([[3], [6]]).tolist()
    ['low', 'high']
    >>> model.predict_proba([[4.5]]).round(2).tolist()
    [[0.5, 0.5]]
    """

    _: KW_ONLY
    priors: Priors = setting("equal", "Class priors", values={"equal": "Equal", "training": "As in training"})

    # Until `fit` has calibrated them, the scores stand as they are.
    temperature_ = 1.0
    score_gains_ = score_offsets_ = None  # type: Array | None

    def learn(self, X: Array, labels: Array, groups: Array | None) -> None:
        """Learn from finite (n, d) floats, without changing them.

        `labels` index `classes_`; every class has a row, perhaps only one. In any validation of your own, rows
        of one group must stay together.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method learn(self, X, labels, groups).")

    def raw_scores(self, X: Array) -> Array:
        """Finite (n, classes) scores of finite (n, d) floats: margins or log-probabilities, on any scale."""
        raise NotImplementedError(f"{type(self).__name__} needs a method raw_scores(self, X).")

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        """`learn`, and give the raw scores of held-out rows, fold by fold."""
        self.learn(X, labels, groups)
        scores, widths = [], self.channel_widths(X)
        for index, (fit, held) in enumerate(calibration_folds(labels, groups)):
            rows = rows_of_fold(X, widths, held_out, index, np.concatenate([fit, held]))
            copy = self.blank_copy()
            copy.learn(rows[: len(fit)], labels[fit], None if groups is None else groups[fit])
            scores.append(FoldScores(fit, held, copy.raw_scores(rows[len(fit) :])))
        return scores

    def size_correction(self, evidence: Evidence) -> tuple[Array, Array]:
        """Each class's gain and offset, which undo what unequal class sizes do to the raw scores."""
        return best_correction(evidence)

    def rehearse(self) -> None:
        classifier, X = clone(self), fixed_pattern(40, 16)
        classifier.classes_, classifier.n_features_in_ = np.arange(2), X.shape[1]
        classifier.learn(X, np.arange(len(X)) % 2, None)
        classifier.raw_scores(X)

    def blank_copy(self) -> Self:
        """A copy that knows the classes and is ready to `learn`."""
        copy = clone(self)
        copy.classes_, copy.n_features_in_ = self.classes_, self.n_features_in_
        return copy

    def member[Member: Classifier](self, classifier: Member, width: int) -> Member:
        """A copy of a classifier that this one fuses, ready to `learn` its numbered classes from so many columns."""
        copy = clone(classifier)
        copy.classes_, copy.n_features_in_ = np.arange(len(self.classes_)), width
        return copy

    def channel_widths(self, X: Array) -> list[int]:
        """How many of the columns each channel has."""
        return [X.shape[1]]

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> Classifier:
        """The unfitted classifier for rows that concatenate channels of these widths."""
        from lvsgls.classifiers.concatenation import Concatenation  # which imports this module

        return Concatenation(self, list(widths), weights, priors=self.priors)

    def takes_row_blocks(self) -> bool:
        """Whether `fit` can do with `RowBlocks` in place of an array."""
        return False

    def chosen(self) -> dict[str, Any]:
        """What each setting left at "auto" became in fitting."""
        return {}

    def shrinkages(self) -> tuple[float, ...]:
        """The LDA shrinkages that stand in for this classifier while an encoder chooses its dimensions."""
        return AUTO_SHRINKAGES

    @serial_blas()
    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, held_out: HeldOut | None = None
    ) -> Self:
        """Fit to (n, d) rows. Rows of one group stay together in any validation.

        `held_out` comes from the reductions that made the rows: having seen every label, they flatter any
        validation on the rows themselves.
        """
        rows, y = self._training_data(X, y, reset=True)
        if groups is not None and np.shape(groups) != y.shape:
            raise LvsglsError(f"There are {len(y)} rows, but groups has the shape {np.shape(groups)}.")
        self._set_classes(y)
        labels, units = np.searchsorted(self.classes_, y), None if groups is None else np.asarray(groups)
        channels = len(self.channel_widths(rows))
        held_out = held_out if held_out and len(held_out) == channels else [None] * channels
        self.learn_and_calibrate(rows, labels, units, held_out)
        return self

    def learn_and_calibrate(
        self, rows: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        """`learn_and_validate`, and set the temperature and the corrections from its scores."""
        folds = self.learn_and_validate(rows, labels, groups, held_out)
        for fold in folds:
            self._check_scores(fold.scores, len(fold.held))
        if folds:
            evidence = Evidence.of(folds, labels)
        else:  # no row can be held out, and the fit rows' scores deserve little trust
            everything, scores = np.arange(len(rows)), self.raw_scores(np.asarray(rows))
            self._check_scores(scores, len(rows))
            evidence = Evidence.of([FoldScores(everything, everything, scores)], labels)._replace(doubt=0.5)
        calibration = calibrate(evidence, self.size_correction, self._priors())
        self.temperature_, self.score_gains_, self.score_offsets_ = calibration
        return folds

    def class_scores(self, X: Array) -> Array:
        """(n, classes) scores of finite (n, d) floats under the `priors`; the largest wins."""
        return self.corrected(np.asarray(self.raw_scores(X)))

    def corrected(self, scores: Array) -> Array:
        """The `class_scores` of the rows that have these `raw_scores`."""
        return scores if self.score_offsets_ is None else scores * self.score_gains_ + self.score_offsets_

    def probabilities(self, class_scores: Array) -> Array:
        """`predict_proba` of the rows that have these `class_scores`."""
        return softmax(np.asarray(class_scores, float) / self.temperature_, axis=1)

    def predict(self, X: ArrayLike) -> Array:
        """The class of each of (n, d) rows."""
        best = self._checked_scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> Array:
        """(n, classes) probabilities, calibrated on held-out training rows. `predict` takes the largest."""
        return self.probabilities(self._checked_scores(X))

    def decision_function(self, X: ArrayLike) -> Array:
        """`class_scores`; for two classes, the second's lead over the first, as (n,)."""
        scores = self._checked_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _priors(self) -> Priors:
        return self.priors

    def _training_data(self, X: ArrayLike, y: ArrayLike, reset: bool) -> tuple[Any, Array]:
        self.check()
        if isinstance(X, RowBlocks):  # the pipeline has checked them
            self.n_features_in_ = X.shape[1]
            return X, np.asarray(y)
        rows, targets = validate_data(self, X, y, dtype=FLOATS, reset=reset)
        check_classification_targets(targets)
        return rows, targets

    def _set_classes(self, names: ArrayLike) -> None:
        classes = np.unique(names)
        if len(classes) < 2:
            raise LvsglsError(f"There is only one class, {classes[0]}; a classifier needs at least two.")
        self.classes_ = classes

    def _check_scores(self, scores: Array, rows: int) -> None:
        method, shape = f"{type(self).__name__}.raw_scores", (rows, len(self.classes_))
        if np.shape(scores) != shape:
            raise LvsglsError(
                f"{method} must give (rows, classes) scores, here {shape}, not {np.shape(scores)}."
            )
        if not np.isfinite(scores).all():
            raise LvsglsError(f"{method} gave NaN or infinite scores. Clip probabilities before a logarithm.")

    @serial_blas()
    def _checked_scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.class_scores(validate_data(self, X, dtype=FLOATS, reset=False))


def split_channels(X: Array, widths: Sequence[int]) -> list[Array]:
    """Views of each channel's columns."""
    return np.split(X, np.cumsum(widths)[:-1], axis=1)


def rows_of_fold(X: Array, widths: Sequence[int], held_out: HeldOut, index: int, order: Array) -> Array:
    """X[order], with each reduced channel as it is in that fold. Zeros stand for axes that the fold lacks."""
    rows = X[order]
    for channel, folds in zip(split_channels(rows, widths), held_out, strict=True):
        if folds:
            reduced = folds[index].rows[:, : channel.shape[1]]
            channel[:, : reduced.shape[1]], channel[:, reduced.shape[1] :] = reduced, 0
    return rows
