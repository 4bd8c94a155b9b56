"""A one-against-rest linear SVM with the squared hinge loss: the problem that liblinear solves."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.base import clone

from lvsgls.classifiers.base import Classifier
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
from lvsgls.classifiers.row_blocks import RowBlocks
from lvsgls.classifiers.sparse_gram import gram_matrix
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.settings import Auto, Between, Count, NonNegative, setting
from lvsgls.core.validation import HeldOut, calibration_folds, validation_folds

_USUAL_COST = 10.0  # for rows of unit length
_COST_STEP = 10.0
_VALIDATION_TOLERANCE = 0.02
_FEW_ROWS = 4000  # up to here the Gram matrix is always the quicker way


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

    def fused(self, widths: Sequence[int], weights: Sequence[float] | Auto) -> LinearSVM:
        return clone(self).set_params(widths=list(widths), weights=weights)

    def chosen(self) -> dict[str, Any]:
        values = {"C": self.cost_, "weights": self.weights_.tolist()}
        return {key: value for key, value in values.items() if isinstance(getattr(self, key), str)}

    def takes_row_blocks(self) -> bool:
        return self.is_built_in()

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
        problem, weights = self._learn(X, labels, groups, held_out)
        share = 0.5 if len(self.classes_) == 2 else 1
        mean = share * problem.mean_margins  # of the last solution, which is the whole problem's
        folds = []
        for index, (fit, held) in enumerate(calibration_folds(labels, groups)):
            # Under a low cost the margins' level varies between fits by more than their spread, so align it.
            scores = problem.fold_margins(self.cost_, weights, index, fit, held, held_out)
            folds.append(FoldScores(fit, held, share * (scores[held] - scores[fit].mean(axis=0)) + mean))
        return folds

    def _problem(self, X: Array, widths: list[int], labels: Array) -> Dual | Primal:
        return (Dual if uses_gram_matrix(*X.shape) else Primal)(X, widths, labels)

    def _learn(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> tuple[Dual | Primal, Array]:
        """Gives the problem, and its kernels' weights."""
        widths = self.channel_widths(X)
        given = given_weights(self.weights, len(widths))
        problem = self._problem(X, widths, labels)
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
        folds = calibration_folds(labels, groups) if is_reduced else folds

        def merit(steps: tuple[int, ...]) -> float:
            cost, weights = settings(steps)
            margins = partial(
                problem.fold_margins, cost, weights * scales, held_out=held_out if is_reduced else []
            )
            scores = [
                FoldScores(fit, held, margins(index, fit, held)[held])
                for index, (fit, held) in enumerate(folds)
            ]
            return fold_merit(scores, labels, standardise) - departure_cost(steps[1:], len(X))

        best = climb(merit, len(widths) + 1, free)
        self.cost_, self.weights_ = settings(best)
        self.coef_, self.intercept_ = problem.solve(self.cost_, self.weights_ * scales, self.tolerance)
        if len(self.classes_) == 2:  # the two scores are opposites, and their difference is the usual margin
            self.coef_, self.intercept_ = self.coef_ / 2, self.intercept_ / 2
        return problem, self.weights_ * scales


class Dual:
    """The problem on the channels' Gram matrices. Each solution starts from the one before it."""

    improve = staticmethod(one_against_rest)

    def __init__(self, X: Array | RowBlocks, widths: list[int], labels: Array) -> None:
        self.X, self.widths, self.labels = RowBlocks.of(X, widths), widths, labels
        self.grams = [
            self.X.remember(channel, gram_matrix, partial(gram_matrix, self.X, channel))
            for channel in range(len(widths))
        ]
        self.mean_squares = np.array([matrix.diagonal().mean(dtype=float) for matrix in self.grams])
        self.fold_duals: dict[int, Floats] = {}
        self.last_kernel: dict[tuple[float, ...], Floats] = (
            {(1.0,): self.grams[0]} if len(widths) == 1 else {}
        )

    def _kernel(self, weights: tuple[float, ...]) -> Floats:
        if weights not in self.last_kernel:
            self.last_kernel.clear()
            total = self.last_kernel[weights] = np.zeros_like(self.grams[0])
            for weight, matrix in zip(weights, self.grams, strict=True):
                total += np.float32(weight) * matrix
        return self.last_kernel[weights]

    def _start(self, rows: int) -> Floats:
        return np.zeros((self.labels.max() + 1, rows), np.float32)

    def fold_margins(
        self, cost: float, weights: Array, index: int, fit: Array, held: Array, held_out: HeldOut
    ) -> Array:
        """Every row's (n, classes) margins after fitting to a fold, with each reduced channel as it is there."""
        if any(held_out):
            rows, order = (
                np.zeros((len(fit), len(self.X)), np.float32),
                np.argsort(np.concatenate([fit, held])),
            )
            for weight, matrix, reduced in zip(weights, self.grams, held_out, strict=True):
                products = gram(reduced[index].rows)[: len(fit), order] if reduced else matrix[fit]
                rows += np.float32(weight) * products
        else:
            rows = self._kernel(tuple(weights))[fit]
        duals = self.fold_duals.setdefault(index, self._start(len(fit)))
        self.improve(rows.take(fit, axis=1), self.labels[fit], cost, _VALIDATION_TOLERANCE, duals)
        return (duals @ rows).T + duals.sum(axis=1)

    def solve(self, cost: float, weights: Array, tolerance: float) -> tuple[Array, Array]:
        duals = self._start(len(self.X))
        self.improve(kernel := self._kernel(tuple(weights)), self.labels, cost, tolerance, duals)
        self.mean_margins = duals @ (kernel.mean(axis=1, dtype=float) + 1)
        coefficients = self.X.mixed(duals)
        coefficients *= np.repeat(weights, self.widths).astype(coefficients.dtype)
        return coefficients, duals.sum(axis=1, dtype=float)


class Primal:
    """The same problem through liblinear."""

    def __init__(self, X: Array, widths: list[int], labels: Array) -> None:
        self.X, self.widths, self.labels = np.asarray(X), widths, labels
        self.mean_squares = mean_squares(self.X, widths)

    def fold_margins(
        self, cost: float, weights: Array, index: int, fit: Array, held: Array, held_out: HeldOut
    ) -> Array:
        """So many rows are not flattered by their reduction, so they serve as they are."""
        coef, bias = self.solve(cost, weights, _VALIDATION_TOLERANCE, fit)
        return self.X @ coef.T + bias

    def estimator(self, cost: float, tolerance: float) -> Any:
        from sklearn.svm import LinearSVC

        return LinearSVC(C=cost, dual=False, tol=tolerance / 20)

    def solve(
        self, cost: float, weights: Array, tolerance: float, rows: Any = slice(None)
    ) -> tuple[Array, Array]:
        roots = np.repeat(np.sqrt(weights), self.widths)
        svm = self.estimator(cost, tolerance).fit(self.X[rows] * roots, self.labels[rows])
        coef, bias = np.atleast_2d(svm.coef_) * roots, svm.intercept_
        if len(coef) == 1:
            coef, bias = np.vstack([-coef, coef]), np.hstack([-bias, bias])
        self.mean_margins = coef @ self.X.mean(axis=0, dtype=float) + bias
        return coef, bias
