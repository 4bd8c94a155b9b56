"""Classifiers whose scores are log-likelihoods, and their naive-Bayes sum over channels (Eq. 15)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import clone

from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.tuning import tuning_folds
from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import parallel_map, serial_blas
from lvsgls.core.settings import Auto, Count, NonNegative

_PULL_TO_EQUAL = 1.0  # the precision of a Gaussian prior on the weights, in units of each channel's spread


class LikelihoodClassifier(Classifier):
    """A classifier whose `class_scores` are log-likelihoods."""

    def for_fusion(self, X: Array, labels: Array, groups: Array | None) -> Self:
        """An unfitted copy whose "auto" settings are chosen for these rows as one of several channels."""
        raise NotImplementedError

    def validated_settings(self) -> list[str]:
        """The names of the settings that validation will choose."""
        return []

    def predict_proba(self, X: ArrayLike) -> Array:
        """(n, classes) posteriors under equal priors."""
        return softmax(self._checked_scores(X), axis=1)


class NaiveBayesFusion(LikelihoodClassifier):
    """One classifier per channel, with their log-likelihoods summed.

    Rows concatenate channels of `widths` (None: one channel). `classifier` is an `LDA` or `PLDA` (None:
    `PLDA()`). `weights` multiply the channels' log-likelihoods: None is Eq. 15, and "auto" learns them on
    rows held out of the training set.
    """

    classifier: LikelihoodClassifier | None = None
    widths: Sequence[Count] | None = None
    weights: Sequence[NonNegative] | Auto | None = None

    def _template(self) -> LikelihoodClassifier:
        from lvsgls.classifiers.plda import PLDA  # which imports this module

        return PLDA() if self.classifier is None else self.classifier

    def _channels(self, X: Array) -> list[Array]:
        widths = [X.shape[1]] if self.widths is None else list(self.widths)
        if sum(widths) != X.shape[1]:
            raise LvsglsError(
                f"widths={widths} adds up to {sum(widths)}, but rows have {X.shape[1]} columns."
            )
        return np.split(X, np.cumsum(widths)[:-1], axis=1)

    def shrinkages(self) -> tuple[float, ...]:
        return self._template().shrinkages()

    def chosen(self) -> dict[str, Any]:
        """Each choice as a list, with an item for each channel."""
        choices = [member.get_params() | member.chosen() for member in self.members_]
        chosen = {key: [choice[key] for choice in choices] for key in self._template().validated_settings()}
        if isinstance(self.weights, str):
            chosen["weights"] = self.weights_.round(4).tolist()
        return chosen

    def _fit(self, X: Array, labels: Array, groups: Array | None) -> None:
        channels = self._channels(X)
        is_given = not (self.weights is None or isinstance(self.weights, str))
        self.weights_ = np.array(self.weights, float) if is_given else np.ones(len(channels))
        if len(self.weights_) != len(channels) or not self.weights_.any():
            raise LvsglsError(
                f"weights={self.weights} needs a number for each of {len(channels)} channels, not all 0."
            )
        template = self._template()
        template.check()

        def fit_member(rows: Array) -> LikelihoodClassifier:
            member = template.for_fusion(rows, labels, groups) if len(channels) > 1 else clone(template)
            return member.fit(rows, labels, groups)

        self.members_ = parallel_map(fit_member, channels)
        if isinstance(self.weights, str) and len(channels) > 1 and (folds := tuning_folds(labels, groups)):

            def held_out_scores(index: int) -> Array:
                member, rows = clone(self.members_[index]), channels[index]
                return np.concatenate(
                    [member.fit(rows[fit], labels[fit]).class_scores(rows[held]) for fit, held in folds]
                )

            scores = np.stack(parallel_map(held_out_scores, range(len(channels))))
            self.weights_ = _likeliest_weights(scores, labels[np.concatenate([held for _, held in folds])])

    def class_scores(self, X: Array) -> Array:
        parts = zip(self.weights_, self.members_, self._channels(X), strict=True)
        return np.sum([weight * member.class_scores(rows) for weight, member, rows in parts], axis=0)


@serial_blas()
def _likeliest_weights(scores: Array, labels: Array) -> Array:
    """Non-negative weights, of mean 1, under which (channels, n, classes) scores best explain the labels."""
    from scipy.optimize import minimize

    scores = scores - scores.mean(axis=2, keepdims=True)
    spreads = scores.std(axis=(1, 2))
    spreads[spreads == 0] = 1
    scores /= spreads[:, None, None]
    truth = np.eye(scores.shape[2])[labels]

    def loss(weights: Array) -> tuple[float, Array]:
        log_posteriors = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        gradient = np.tensordot(scores, np.exp(log_posteriors) - truth, 2) + _PULL_TO_EQUAL * (weights - 1)
        return 0.5 * _PULL_TO_EQUAL * np.square(weights - 1).sum() - np.vdot(truth, log_posteriors), gradient

    start = np.ones(len(scores))
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start)).x / spreads
    return weights / weights.mean() if weights.any() else start
