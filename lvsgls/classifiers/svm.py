"""A one-against-rest linear SVM with the squared hinge loss: the problem that liblinear solves."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.base import clone

from lvsgls.classifiers.base import Classifier, split_channels
from lvsgls.classifiers.calibration import Evidence, FoldScores, standardise
from lvsgls.classifiers.channels import (
    MANY_ROWS,
    WEIGHT_STEP,
    checked_widths,
    climb,
    departure_cost,
    fold_merit,
    given_weights,
    mean_squares,
)
from lvsgls.classifiers.dual import one_against_rest
from lvsgls.classifiers.sparse_gram import gram_matrix
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.settings import Auto, Between, Count, NonNegative, setting
from lvsgls.core.validation import HeldOut, calibration_folds, validation_folds

_USUAL_COST = 10.0  # for rows of unit length
_COST_STEP = 10.0
_VALIDATION_TOLERANCE = 0.02
_FEW_ROWS = 4000  # up to here the Gram matrix is always the quicker way
Folds = list[tuple[Array, Array]]


def uses_gram_matrix(rows: int, columns: int) -> bool:
    """Whether the dual is solved; otherwise rows outnumber columns and liblinear solves the primal."""
    return rows <= max(columns, _FEW_ROWS)


class LinearSVM(Classifier):
    """A one-against-rest linear SVM with the squared hinge loss.

    Parameters
    ----------
    C : float or "auto", default "auto"
        The cost of a margin error. "auto" chooses it by validation inside the training rows, in powers of ten.
    tolerance : float, default 0.002
        The margin error at which the solver stops.
    widths : list of int, optional
        Rows concatenate channels of these widths, each of which is scaled to unit mean square length.
    weights : list of float or "auto", optional
        Multiply the channels' Gram matrices. "auto" chooses them along with `C`, in powers of two.
    priors : {"equal", "training"}, default "equal"
        "equal" aims at the mean accuracy per class, and "training" at overall accuracy.

    Attributes
    ----------
    coef_ : ndarray of shape (classes, d)
    intercept_ : ndarray of shape (classes,)
        These two give the margins, `raw_scores`.
    cost_ : float
    weights_ : ndarray of shape (channels,)
        The values used.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> X[50:] += 3
    >>> model = lvsgls.LinearSVM().fit(X, ["common"] * 50 + ["rare"] * 10)
    >>> model.predict([[0] * 5, [3] * 5]).tolist()
    ['common', 'rare']
    """

    name = "svm"
    title = "SVM"
    suggests: ClassVar = {"descriptor": "sift"}

    C: Annotated[float, Between(1e-18, 1e18)] | Auto = setting("auto", "SVM cost C")
    tolerance: Annotated[float, Between(1e-12, 1)] = setting(0.002, "SVM tolerance")
    widths: Sequence[Count] | None = setting(None, internal=True)
    weights: Sequence[NonNegative] | Auto | None = setting(None, internal=True)

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> "LinearSVM":
        return clone(self).set_params(widths=list(widths), weights=weights)

    def chosen(self) -> dict[str, Any]:
        values = {"C": self.cost_, "weights": self.weights_.tolist()}
        return {key: value for key, value in values.items() if isinstance(getattr(self, key), str)}

    def channel_widths(self, X: Array) -> list[int]:
        return checked_widths(self.widths, X)

    def raw_scores(self, X: Array) -> Array:
        """The margins."""
        return matmul(X, self.coef_.T.astype(X.dtype, copy=False)) + self.intercept_

    def size_correction(self, evidence: Evidence) -> tuple[Array, Array]:
        return standardise(evidence)

    def learn(self, X: Array, labels: Array, groups: Array | None) -> None:
        self._learn(X, labels, groups, [])

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        problem, weights, searched = self._learn(X, labels, groups, held_out)
        folds = calibration_folds(labels, groups)
        if any(held_out) and isinstance(problem, _Dual):  # the primal's many rows are not flattered
            scores = problem.reduced_scores(self.cost_, weights, folds, held_out)
        else:
            scores = searched or problem.held_out_scores(self.cost_, weights, folds)
        share = 0.5 if len(self.classes_) == 2 else 1
        return [FoldScores(fit, held, share * values) for fit, held, values in scores]

    def _learn(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> tuple["_Dual | _Primal", Array, list[FoldScores]]:
        """Gives the problem, its kernels' weights, and the held-out scores of the search, if there was one."""
        widths = self.channel_widths(X)
        given = given_weights(self.weights, len(widths))
        problem = (_Dual if uses_gram_matrix(*X.shape) else _Primal)(X, widths, labels)
        squares = np.where(problem.mean_squares > 0, problem.mean_squares, 1)
        scales = 1 / squares if self.widths else np.ones(1)
        usual = _USUAL_COST / 10 ** np.rint(np.log10(given @ (scales * squares)))

        def settings(steps: tuple[int, ...]) -> tuple[float, Array]:
            cost = usual * _COST_STEP ** steps[0] if self.C == "auto" else self.C
            return float(cost), given * WEIGHT_STEP ** np.array(steps[1:])

        free = [0] * (self.C == "auto")
        if isinstance(self.weights, str) and len(widths) > 1:
            free += range(1, len(widths) + 1)
        folds = validation_folds(labels, groups)
        free = free if folds else []

        # Weight maps flatter their channel most where images are few.
        is_reduced = (
            isinstance(self.weights, str) and len(widths) > 1 and len(X) < MANY_ROWS and any(held_out)
        )

        @cache
        def held_out_scores(steps: tuple[int, ...]) -> list[FoldScores]:
            cost, weights = settings(steps)
            if is_reduced and isinstance(problem, _Dual):
                return problem.reduced_scores(
                    cost, weights * scales, calibration_folds(labels, groups), held_out
                )
            return problem.held_out_scores(cost, weights * scales, folds)

        def merit(steps: tuple[int, ...]) -> float:
            return fold_merit(held_out_scores(steps), labels, standardise) - departure_cost(steps[1:], len(X))

        best = climb(merit, len(widths) + 1, free)
        self.cost_, self.weights_ = settings(best)
        self.coef_, self.intercept_ = problem.solve(self.cost_, self.weights_ * scales, self.tolerance)
        if len(self.classes_) == 2:  # the two scores are opposites, and their difference is the usual margin
            self.coef_, self.intercept_ = self.coef_ / 2, self.intercept_ / 2
        return problem, self.weights_ * scales, held_out_scores(best) if free else []


class _Dual:
    """The problem on the channels' Gram matrices. Each solution starts from the one before it."""

    def __init__(self, X: Array, widths: list[int], labels: Array) -> None:
        self.X, self.widths, self.labels = X, widths, labels
        self.grams = [gram_matrix(channel) for channel in split_channels(X, widths)]
        self.mean_squares = np.array([matrix.diagonal().mean(dtype=float) for matrix in self.grams])
        self.fold_duals: dict[int, Floats] = {}

    def _kernel(self, weights: Array) -> Floats:
        if len(weights) == 1 and weights[0] == 1:
            return self.grams[0]
        total = np.zeros_like(self.grams[0])
        for weight, matrix in zip(weights, self.grams, strict=True):
            total += np.float32(weight) * matrix
        return total

    def _start(self, rows: int) -> Floats:
        return np.zeros((self.labels.max() + 1, rows), np.float32)

    def held_out_scores(self, cost: float, weights: Array, folds: Folds) -> list[FoldScores]:
        matrix = self._kernel(weights)
        return [
            FoldScores(fit, held, self._fold_scores(index, cost, matrix[fit], fit, held, self.labels[fit]))
            for index, (fit, held) in enumerate(folds)
        ]

    def reduced_scores(
        self, cost: float, weights: Array, folds: Folds, held_out: HeldOut
    ) -> list[FoldScores]:
        """`held_out_scores`, with each reduced channel as it is in the fold."""
        scores = []
        for index, (fit, held) in enumerate(folds):
            order = np.concatenate([fit, held])
            rows = np.zeros((len(fit), len(order)), np.float32)
            for weight, matrix, reduced in zip(weights, self.grams, held_out, strict=True):
                products = gram(reduced[index].rows)[: len(fit)] if reduced else matrix[np.ix_(fit, order)]
                rows += np.float32(weight) * products
            sides = np.split(np.arange(len(order)), [len(fit)])
            scores.append(
                FoldScores(fit, held, self._fold_scores(index, cost, rows, *sides, self.labels[fit]))
            )
        return scores

    def _fold_scores(
        self, index: int, cost: float, rows: Floats, fit: Array, held: Array, labels: Array
    ) -> Array:
        """From the fit rows of the kernel, whose columns `fit` and `held` are the fold's two sides."""
        duals = self.fold_duals.setdefault(index, self._start(len(fit)))
        one_against_rest(rows.take(fit, axis=1), labels, cost, _VALIDATION_TOLERANCE, duals)
        return (duals @ rows)[:, held].T + duals.sum(axis=1)

    def solve(self, cost: float, weights: Array, tolerance: float) -> tuple[Array, Array]:
        duals = self._start(len(self.X))
        one_against_rest(self._kernel(weights), self.labels, cost, tolerance, duals)
        coefficients = matmul(duals, self.X)
        coefficients *= np.repeat(weights, self.widths).astype(coefficients.dtype)
        return coefficients, duals.sum(axis=1, dtype=float)


class _Primal:
    """The same problem through liblinear."""

    def __init__(self, X: Array, widths: list[int], labels: Array) -> None:
        self.X, self.widths, self.labels = X, widths, labels
        self.mean_squares = mean_squares(X, widths)

    def held_out_scores(self, cost: float, weights: Array, folds: Folds) -> list[FoldScores]:
        solutions = (self.solve(cost, weights, _VALIDATION_TOLERANCE, fit) for fit, _ in folds)
        parts = zip(solutions, folds, strict=True)
        return [FoldScores(fit, held, self.X[held] @ coef.T + bias) for (coef, bias), (fit, held) in parts]

    def solve(
        self, cost: float, weights: Array, tolerance: float, rows: Any = slice(None)
    ) -> tuple[Array, Array]:
        from sklearn.svm import LinearSVC

        roots = np.repeat(np.sqrt(weights), self.widths)
        svm = LinearSVC(C=cost, dual=False, tol=tolerance / 20).fit(self.X[rows] * roots, self.labels[rows])
        coef, bias = svm.coef_ * roots, svm.intercept_
        return (np.vstack([-coef, coef]), np.hstack([-bias, bias])) if len(coef) == 1 else (coef, bias)
