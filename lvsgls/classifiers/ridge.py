"""Ridge regression on the labels: the SVM's problem with the squared loss in place of the squared hinge.

Every row of the other classes then counts, and not only the nearest. That helps where classes are many and small.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from lvsgls.classifiers.calibration import Evidence, FoldScores
from lvsgls.classifiers.svm import Dual, LinearSVM, Primal, uses_gram_matrix
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.validation import HeldOut, validation_folds

_LEAST_RIDGE = 2e-7  # of the matrix's trace: float32 resolves no less
_MOST_GAIN = 3.0


class _RidgeDual(Dual):
    @staticmethod
    def improve(kernel_matrix: Floats, labels: Array, cost: float, tolerance: float, duals: Floats) -> None:
        matrix = kernel_matrix + np.float32(1)
        matrix[np.diag_indices_from(matrix)] += max(0.5 / cost, _LEAST_RIDGE * matrix.trace())
        targets = 2 * np.eye(len(duals), dtype=np.float32)[labels] - 2 / len(duals)
        factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        duals[:] = cho_solve(factor, targets, check_finite=False).T


class _RidgePrimal(Primal):
    def estimator(self, cost: float, tolerance: float) -> Any:
        from sklearn.linear_model import RidgeClassifier

        return RidgeClassifier(0.5 / cost)


class Ridge(LinearSVM):
    """Ridge regression of each class against the rest, with all classes' scores scaled to one spread.

    Parameters
    ----------
    C, widths, weights, priors
        As for `LinearSVM`. The ridge is `1 / (2 * C)`.
    tolerance
        It has no effect, since the solution is exact.

    Attributes
    ----------
    coef_, intercept_, cost_, weights_
        As for `LinearSVM`.
    gains_ : ndarray of shape (classes,)
        The factors in `coef_` that give each class's held-out scores the same spread. A varied class
        scores low even on its own rows, and would otherwise lose them to uniform ones.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 5))
    >>> X[30:] += 3
    >>> lvsgls.Ridge().fit(X, ["a"] * 30 + ["b"] * 30).predict([[0] * 5, [3] * 5]).tolist()
    ['a', 'b']
    """

    name = "ridge"
    title = "Ridge"

    def idle_settings(self) -> Collection[str]:
        return ("tolerance",)

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        folds = super().learn_and_validate(X, labels, groups, held_out)
        return [fold._replace(scores=fold.scores * self.gains_) for fold in folds]

    def _problem(self, X: Array, widths: list[int], labels: Array) -> Dual | Primal:
        return (_RidgeDual if uses_gram_matrix(*X.shape) else _RidgePrimal)(X, widths, labels)

    def _learn(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> tuple[Dual | Primal, Array]:
        problem, weights = super()._learn(X, labels, groups, held_out)
        self.gains_ = np.ones(len(self.classes_))
        folds = [
            FoldScores(fit, held, problem.fold_margins(self.cost_, weights, index, fit, held, [])[held])
            for index, (fit, held) in enumerate(
                validation_folds(labels, groups) if len(self.classes_) > 2 else ()
            )
        ]
        if folds:
            scores, _, shares, *_ = Evidence.of(folds, labels)
            spreads = np.sqrt(shares @ np.square(scores - shares @ scores)) + 1e-12
            self.gains_ = np.clip(np.median(spreads) / spreads, 1 / _MOST_GAIN, _MOST_GAIN)
            self.coef_ *= self.gains_[:, None]
            self.intercept_ = (self.intercept_ - problem.mean_margins) * self.gains_
            problem.mean_margins = np.zeros(len(self.gains_))
        return problem, weights
