"""Classifiers whose scores are log-likelihoods, and their naive-Bayes sum over channels (Eq. 15)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from lvsgls.classifiers.base import Classifier, split_channels
from lvsgls.classifiers.calibration import Evidence, FoldScores, Priors, slight_shift
from lvsgls.classifiers.channels import (
    MANY_ROWS,
    checked_widths,
    given_weights,
    likeliest_weights,
    summed_folds,
)
from lvsgls.classifiers.tuning import tuning_folds
from lvsgls.core.arrays import Array
from lvsgls.core.parallel import parallel_map
from lvsgls.core.settings import Auto, Count, NonNegative
from lvsgls.core.validation import HeldOut


class LikelihoodClassifier(Classifier):
    """A classifier whose `raw_scores` are log-likelihoods."""

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut, is_fused: bool = False
    ) -> list[FoldScores]:
        """With `is_fused`, "auto" settings are chosen for these rows as one of several channels."""
        return super().learn_and_validate(X, labels, groups, held_out)

    def size_correction(self, evidence: Evidence) -> tuple[Array, Array]:
        return slight_shift(evidence)

    def refitted(self, X: Array, labels: Array) -> Self:
        """A copy that has learned from other rows, with the settings that were chosen here."""
        raise NotImplementedError

    def validated_settings(self) -> list[str]:
        """The names of the settings that validation will choose."""
        return []


class NaiveBayesFusion(Classifier):
    """One classifier per channel, with their log-likelihoods summed.

    Parameters
    ----------
    classifier : LDA or PLDA, optional
        What each channel gets a copy of; `PLDA()` by default.
    widths : list of int, optional
        Rows concatenate channels of these widths. By default there is one channel.
    weights : list of float or "auto", optional
        Multiply the channels' log-likelihoods. They are equal by default, as in Eq. 15 of the GLS paper. "auto"
        learns them on rows held out of the training set.
    priors : {"equal", "training"}, default "equal"
        "equal" aims at the mean accuracy per class, and "training" at overall accuracy.
        "training" also holds if `classifier` asks for it.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 7))
    >>> X[30:] += 3
    >>> model = lvsgls.NaiveBayesFusion(lvsgls.LDA(), widths=[3, 4]).fit(X, ["a"] * 30 + ["b"] * 30)
    >>> model.predict([[0] * 7, [3] * 7]).tolist(), len(model.members_)
    (['a', 'b'], 2)
    """

    classifier: LikelihoodClassifier | None = None
    widths: Sequence[Count] | None = None
    weights: Sequence[NonNegative] | Auto | None = None

    def _template(self) -> LikelihoodClassifier:
        from lvsgls.classifiers.plda import PLDA  # which imports this module

        return PLDA() if self.classifier is None else self.classifier

    def _priors(self) -> Priors:
        return "training" if "training" in (self.priors, self._template().priors) else "equal"

    def size_correction(self, evidence: Evidence) -> tuple[Array, Array]:
        return self._template().size_correction(evidence)

    def channel_widths(self, X: Array) -> list[int]:
        return checked_widths(self.widths, X)

    def shrinkages(self) -> tuple[float, ...]:
        return self._template().shrinkages()

    def chosen(self) -> dict[str, Any]:
        """Each choice as a list, with an item for each channel."""
        choices = [member.get_params() | member.chosen() for member in self.members_]
        chosen = {key: [choice[key] for choice in choices] for key in self._template().validated_settings()}
        if isinstance(self.weights, str):
            chosen["weights"] = self.weights_.round(4).tolist()
        return chosen

    def learn(self, X: Array, labels: Array, groups: Array | None) -> None:
        self.learn_and_validate(X, labels, groups, [None] * len(self.channel_widths(X)))

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        channels, template = split_channels(X, self.channel_widths(X)), self._template()
        template.check()
        self.weights_ = given_weights(self.weights, len(channels))
        self.members_ = [self.member(template, rows.shape[1]) for rows in channels]

        def fit_member(index: int) -> list[FoldScores]:
            member, rows = self.members_[index], channels[index]
            return member.learn_and_validate(rows, labels, groups, [held_out[index]], len(channels) > 1)

        by_channel = parallel_map(fit_member, range(len(channels)))
        if isinstance(self.weights, str) and len(channels) > 1 and tuning_folds(labels, groups):
            is_small = len(X) < MANY_ROWS  # where weight maps flatter their channel most
            scores = by_channel if is_small else self._refitted_scores(channels, labels, groups)
            self.weights_ = likeliest_weights(scores, labels)
        return summed_folds(by_channel, self.weights_)

    def _refitted_scores(
        self, channels: list[Array], labels: Array, groups: Array | None
    ) -> list[list[FoldScores]]:
        """Each channel's held-out scores in all folds, on its training rows as they are."""
        folds = tuning_folds(labels, groups)

        def of_channel(index: int) -> list[FoldScores]:
            member, rows = self.members_[index], channels[index]
            return [
                FoldScores(fit, held, member.refitted(rows[fit], labels[fit]).raw_scores(rows[held]))
                for fit, held in folds
            ]

        return parallel_map(of_channel, range(len(channels)))

    def raw_scores(self, X: Array) -> Array:
        """The weighted sum of the channels' log-likelihoods."""
        parts = zip(self.weights_, self.members_, split_channels(X, self.channel_widths(X)), strict=True)
        return np.sum([weight * member.raw_scores(rows) for weight, member, rows in parts], axis=0)
