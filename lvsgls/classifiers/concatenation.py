"""The fusion that suits any classifier: channels side by side, at equal mean length."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lvsgls.classifiers.base import Classifier, rows_of_fold
from lvsgls.classifiers.calibration import Evidence, FoldScores
from lvsgls.classifiers.channels import (
    WEIGHT_STEP,
    checked_widths,
    climb,
    departure_cost,
    fold_merit,
    given_weights,
    mean_squares,
)
from lvsgls.core.arrays import Array
from lvsgls.core.settings import Auto, Count, NonNegative
from lvsgls.core.validation import FoldRows, HeldOut, calibration_folds


class Concatenation(Classifier):
    """`classifier` on channels of `widths`, each scaled so that its mean square length is its weight.

    "auto" chooses the `weights` by validation, in powers of two.
    """

    classifier: Classifier
    widths: Sequence[Count]
    weights: Sequence[NonNegative] | Auto | None = None

    def channel_widths(self, X: Array) -> list[int]:
        return checked_widths(self.widths, X)

    def shrinkages(self) -> tuple[float, ...]:
        return self.classifier.shrinkages()

    def chosen(self) -> dict[str, Any]:
        weights = {"weights": self.weights_.tolist()} if isinstance(self.weights, str) else {}
        return self.classifier_.chosen() | weights

    def size_correction(self, evidence: Evidence) -> tuple[Array, Array]:
        return self.classifier.size_correction(evidence)

    def learn(self, X: Array, labels: Array, groups: Array | None) -> None:
        self.learn_and_validate(X, labels, groups, [None] * len(self.widths))

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        self.classifier.check()
        widths, folds = self.channel_widths(X), calibration_folds(labels, groups)
        given, squares = given_weights(self.weights, len(widths)), mean_squares(X, widths)
        reduced = [
            FoldRows(*fold, rows_of_fold(X, widths, held_out, index, np.concatenate(fold)))
            for index, fold in enumerate(folds if any(held_out) else ())
        ]

        def attempt(steps: tuple[int, ...]) -> list[FoldScores]:
            self.weights_ = given * WEIGHT_STEP ** np.array(steps)
            self.scales_ = np.sqrt(self.weights_ / np.where(squares > 0, squares, 1))
            self.classifier_ = self.member(self.classifier, X.shape[1])
            scaled = [fold._replace(rows=self._scaled(fold.rows)) for fold in reduced]
            return self.classifier_.learn_and_validate(self._scaled(X), labels, groups, [scaled or None])

        free = range(len(widths) if isinstance(self.weights, str) and len(widths) > 1 and folds else 0)

        def merit(steps: tuple[int, ...]) -> float:
            return fold_merit(attempt(steps), labels, self.size_correction) - departure_cost(steps, len(X))

        return attempt(climb(merit, len(widths), free))

    def raw_scores(self, X: Array) -> Array:
        return self.classifier_.raw_scores(self._scaled(X))

    def _scaled(self, X: Array) -> Array:
        return X * np.repeat(self.scales_, self.widths).astype(X.dtype)
