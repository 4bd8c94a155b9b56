"""Any classifier with scikit-learn's `fit` and `predict`, as one of ours."""

from copy import deepcopy
from typing import Any

import numpy as np

from lvsgls.classifiers.base import Classifier
from lvsgls.core.arrays import Array
from lvsgls.core.calls import blamed_on, is_function, seeded
from lvsgls.core.component import Wrapper
from lvsgls.core.data_files import watching
from lvsgls.core.errors import LvsglsError
from lvsgls.core.references import readers_of
from lvsgls.storage.estimators import is_scikit_learns

_FLOOR = 1e-3  # added to probabilities before their logarithm


class CustomClassifier(Wrapper, Classifier):
    """`function` is an estimator, its class, or a function that makes one. The fitted copy is `estimator_`."""

    inputs = 0

    function: Any = None
    arguments: dict[str, Any] | None = None
    random_state: int | None = None  # for an estimator whose own is None

    @classmethod
    def defaults(cls, code: Any) -> dict[str, Any]:
        """Ours has `priors`. An estimator's own parameter of that name is `estimator_priors`."""
        own = {
            "estimator_priors" if key == "priors" else key: value
            for key, value in super().defaults(code).items()
        }
        return own | {"priors": cls.priors}

    @classmethod
    def around(cls, function: Any, code: Any, settings: dict[str, Any]) -> CustomClassifier:
        arguments = {
            "priors" if key == "estimator_priors" else key: value
            for key, value in settings.items()
            if key != "priors"
        }
        return cls(function, arguments or None, priors=settings.get("priors", cls.priors))

    def unfitted_estimator(self) -> Any:
        with blamed_on(f"classifier {self.label()}"), watching(readers_of(self.code("function"))):
            estimator = self.instance()() if is_function(self.code("function")) else deepcopy(self.instance())
            if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
                raise LvsglsError(f"a {type(estimator).__name__} lacks the methods fit and predict.")
            if hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().estimator_type not in (
                "classifier",
                None,
            ):
                raise LvsglsError(f"{type(estimator).__name__} is no classifier.")
            return estimator

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        estimator = self.unfitted_estimator()
        if is_scikit_learns(estimator) and hasattr(estimator, "_parameter_constraints"):
            with blamed_on(f"classifier {self.label()}"):
                estimator._validate_params()  # or a mistake would show only after the extraction

    def is_random(self) -> bool:
        estimator = self.unfitted_estimator()
        if not is_scikit_learns(estimator):
            return True
        return any(
            key.endswith("random_state") and value is None for key, value in estimator.get_params().items()
        )

    def outside_code(self) -> list[Any]:
        estimator = self.unfitted_estimator()
        return [*super().outside_code(), type(estimator)]

    def stored_settings(self) -> dict[str, Any]:
        """scikit-learn's own estimators are stored whole, so that loading needs nothing named."""
        settings, estimator = super().stored_settings(), self.unfitted_estimator()
        return (
            settings | {"function": estimator, "arguments": None} if is_scikit_learns(estimator) else settings
        )

    def learn(self, X: Array, labels: Array, groups: Array | None) -> None:
        self.estimator_ = seeded(self.unfitted_estimator(), (self.random_state or 0) % 2**32)
        with blamed_on(f"classifier {self.label()}"):
            self.estimator_.fit(X, labels)

    def raw_scores(self, X: Array) -> Array:
        """Margins, or else log-probabilities, or else votes. Its own `predict` decides which class wins."""
        with blamed_on(f"classifier {self.label()}"):
            rows, predicted = np.arange(len(X)), np.asarray(self.estimator_.predict(X)).astype(int).ravel()
            scores = np.zeros((len(X), len(self.classes_)))
            if hasattr(self.estimator_, "decision_function"):
                margins = np.asarray(self.estimator_.decision_function(X), float)
                scores = np.column_stack([-margins / 2, margins / 2]) if margins.ndim == 1 else margins
            elif hasattr(self.estimator_, "predict_proba"):
                scores = np.log(np.asarray(self.estimator_.predict_proba(X), float) + _FLOOR)
            if scores.shape != (len(X), len(self.classes_)) or not scores.any():
                return np.eye(len(self.classes_))[predicted]
            best = scores.max(axis=1)
            scores[rows, predicted] = best + 1e-6 * (1 + np.abs(best)) * (scores.argmax(axis=1) != predicted)
            return scores
