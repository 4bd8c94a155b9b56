"""A one-against-rest linear SVM with the squared hinge loss: the problem that liblinear solves."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.dual import one_against_rest
from lvsgls.classifiers.sparse_gram import gram_matrix
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.linalg import matmul
from lvsgls.core.parallel import serial_blas
from lvsgls.core.settings import Auto, Count, NonNegative, Positive
from lvsgls.core.validation import validation_folds

_USUAL_COST = 10.0  # for rows of unit length
_COST_STEP, _WEIGHT_STEP, _MOST_STEPS = 10.0, 2.0, 3
_VALIDATION_TOLERANCE = 0.02
_SOFTNESS = 0.05  # of the margin at which a held-out row counts as right: it steadies the choice
_LEAST_GAIN = 0.001
_FEW_ROWS = 4000  # up to here the Gram matrix is always the quicker way


def uses_gram_matrix(rows: int, columns: int) -> bool:
    """Whether the dual is solved; otherwise rows outnumber columns and liblinear solves the primal."""
    return rows <= max(columns, _FEW_ROWS)


class LinearSVM(Classifier):
    """`C="auto"` is chosen by validation, in powers of ten.

    If `widths` is given, rows concatenate channels of those widths. Each is scaled to unit mean square length,
    and its Gram matrix is multiplied by its entry in `weights`; "auto" chooses those too, in powers of two.
    Fitted: `coef_` (classes, d), `intercept_` (classes,), `cost_` and `weights_`.
    """

    name = "svm"

    C: Positive | Auto = "auto"
    tolerance: Positive = 0.002
    widths: Sequence[Count] | None = None
    weights: Sequence[NonNegative] | Auto | None = None

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> "LinearSVM":
        return clone(self).set_params(widths=list(widths), weights=weights)

    def chosen(self) -> dict[str, Any]:
        values = {"C": self.cost_, "weights": self.weights_.tolist()}
        return {key: value for key, value in values.items() if isinstance(getattr(self, key), str)}

    def class_scores(self, X: Array) -> Array:
        return matmul(X, self.coef_.T.astype(X.dtype, copy=False)) + self.intercept_

    @serial_blas()
    def _fit(self, X: Array, labels: Array, groups: Array | None) -> None:
        widths = list(self.widths or [X.shape[1]])
        given = (
            np.ones(len(widths)) if isinstance(self.weights, str | None) else np.array(self.weights, float)
        )
        if sum(widths) != X.shape[1] or len(given) != len(widths) or not given.any():
            raise LvsglsError(
                f"widths={self.widths} must add up to the {X.shape[1]} columns, and weights={self.weights} "
                "must hold a number for each channel, not all zero."
            )
        problem = (_Dual if uses_gram_matrix(*X.shape) else _Primal)(X, widths, labels)
        squares = np.where(problem.mean_squares > 0, problem.mean_squares, 1)
        scales = 1 / squares if self.widths else np.ones(1)
        usual = _USUAL_COST / 10 ** np.rint(np.log10(given @ (scales * squares)))

        def settings(steps: tuple[int, ...]) -> tuple[float, Array]:
            cost = usual * _COST_STEP ** steps[0] if self.C == "auto" else self.C
            return float(cost), given * _WEIGHT_STEP ** np.array(steps[1:])

        free = [0] * (self.C == "auto")
        if isinstance(self.weights, str) and len(widths) > 1:
            free += range(1, len(widths) + 1)
        folds = validation_folds(labels, groups)

        def merit(steps: tuple[int, ...]) -> float:
            cost, weights = settings(steps)
            scores = problem.held_out_scores(cost, weights * scales, folds)
            return soft_accuracy(scores, labels[np.concatenate([held for _, held in folds])])

        self.cost_, self.weights_ = settings(climb(merit, len(widths) + 1, free if folds else []))
        self.coef_, self.intercept_ = problem.solve(self.cost_, self.weights_ * scales, self.tolerance)
        if len(self.classes_) == 2:  # the two scores are opposites, and their difference is the usual margin
            self.coef_, self.intercept_ = self.coef_ / 2, self.intercept_ / 2


def soft_accuracy(scores: Array, labels: Array) -> float:
    """Mean per-class accuracy, with a step that is smooth near a tie."""
    rows = np.arange(len(labels))
    own = scores[rows, labels]
    spread = (scores.max(axis=1) - scores.mean(axis=1)).mean() or 1.0
    rivals = np.where(np.arange(scores.shape[1]) == labels[:, None], -np.inf, scores).max(axis=1)
    right = 0.5 + 0.5 * np.tanh((own - rivals) / (_SOFTNESS * spread))
    return float(np.average(right, weights=1 / np.bincount(labels)[labels]))


def climb(merit: Callable[[tuple[int, ...]], float], size: int, free: Sequence[int]) -> tuple[int, ...]:
    """From all zeros, step one free coordinate at a time while the merit clearly rises."""
    merit, best, moved = cache(merit), (0,) * size, True
    while moved:
        moved = False
        for axis in free:
            for direction in (-1, 1):
                tried = (*best[:axis], best[axis] + direction, *best[axis + 1 :])
                if abs(tried[axis]) <= _MOST_STEPS and merit(best) + _LEAST_GAIN < merit(tried):
                    best, moved = tried, True
                    break
    return best


class _Dual:
    """The problem on the channels' Gram matrices. Each solution starts from the one before it."""

    def __init__(self, X: Array, widths: list[int], labels: Array) -> None:
        self.X, self.widths, self.labels = X, widths, labels
        channels = np.split(X, np.cumsum(widths)[:-1], axis=1)
        self.grams = [gram_matrix(channel) for channel in channels]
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

    def held_out_scores(self, cost: float, weights: Array, folds: list[tuple[Array, Array]]) -> Array:
        matrix, scores = self._kernel(weights), []
        for index, (fit, held) in enumerate(folds):
            duals, rows = self.fold_duals.setdefault(index, self._start(len(fit))), matrix[fit]
            one_against_rest(rows.take(fit, axis=1), self.labels[fit], cost, _VALIDATION_TOLERANCE, duals)
            scores.append((duals @ rows)[:, held].T + duals.sum(axis=1))
        return np.concatenate(scores)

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
        squares = np.einsum("nd,nd->d", X, X, dtype=float) / len(X)
        self.mean_squares = np.add.reduceat(squares, np.cumsum([0, *widths[:-1]]))

    def held_out_scores(self, cost: float, weights: Array, folds: list[tuple[Array, Array]]) -> Array:
        solutions = (self.solve(cost, weights, _VALIDATION_TOLERANCE, fit) for fit, _ in folds)
        parts = zip(solutions, folds, strict=True)
        return np.concatenate([self.X[held] @ coef.T + bias for (coef, bias), (_, held) in parts])

    def solve(
        self, cost: float, weights: Array, tolerance: float, rows: Any = slice(None)
    ) -> tuple[Array, Array]:
        from sklearn.svm import LinearSVC

        roots = np.repeat(np.sqrt(weights), self.widths)
        svm = LinearSVC(C=cost, dual=False, tol=tolerance / 20).fit(self.X[rows] * roots, self.labels[rows])
        coef, bias = svm.coef_ * roots, svm.intercept_
        return (np.vstack([-coef, coef]), np.hstack([-bias, bias])) if len(coef) == 1 else (coef, bias)
