"""The fusion of unlike channels: a classifier for each, and the sum of their calibrated log-probabilities.

Beside a wide channel, a reduced one has no common scale. An SVM trusts it too much, since its weight maps have
seen the labels, and its log-likelihoods are too small to count. Held-out images tell what each is worth.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lvsgls.classifiers.base import Classifier, split_channels
from lvsgls.classifiers.calibration import Evidence, FoldScores, slight_shift
from lvsgls.classifiers.channels import checked_widths, given_weights, likeliest_weights, summed_folds
from lvsgls.classifiers.row_blocks import RowBlocks
from lvsgls.core.arrays import Array
from lvsgls.core.settings import Auto, Count, NonNegative
from lvsgls.core.validation import HeldOut


class ScoreSum(Classifier):
    """`classifier` on each channel of `widths`. The `weights` multiply its log-probabilities."""

    classifier: Classifier
    widths: Sequence[Count]
    weights: Sequence[NonNegative] | Auto | None = None

    def channel_widths(self, X: Array) -> list[int]:
        return checked_widths(self.widths, X)

    def chosen(self) -> dict[str, Any]:
        """Each choice as a list, with an item for each channel."""
        choices = [member.chosen() for member in self.members_]
        weights = {"weights": self.weights_.round(4).tolist()} if isinstance(self.weights, str) else {}
        return {key: [choice[key] for choice in choices] for key in choices[0]} | weights

    def size_correction(self, evidence: Evidence) -> tuple[Array, Array]:
        return slight_shift(evidence)

    def learn_and_validate(
        self, X: Array, labels: Array, groups: Array | None, held_out: HeldOut
    ) -> list[FoldScores]:
        channels: list[Any] = X.channels() if isinstance(X, RowBlocks) else split_channels(X, self.widths)
        self.members_, by_channel = [], []
        for rows, reduced in zip(channels, held_out, strict=True):
            member = self.member(self.classifier, rows.shape[1])
            member.priors = "equal"  # the sum counts the priors, once
            folds = member.learn_and_calibrate(rows, labels, groups, [reduced])
            self.members_.append(member)
            by_channel.append([fold._replace(scores=_logits(member, fold.scores)) for fold in folds])
        self.weights_ = given_weights(self.weights, len(channels))
        if isinstance(self.weights, str) and by_channel[0]:
            self.weights_ = likeliest_weights(by_channel, labels)
        return summed_folds(by_channel, self.weights_)

    def raw_scores(self, X: Array) -> Array:
        parts = zip(self.members_, split_channels(X, self.widths), strict=True)
        return np.tensordot(self.weights_, [_logits(each, each.raw_scores(rows)) for each, rows in parts], 1)


def fusion(
    classifier: Classifier,
    widths: Sequence[int],
    weights: Sequence[float] | Auto | None,
    is_reduced: Sequence[bool],
) -> Classifier:
    """The classifier's own fusion, unless only some channels are reduced. One that a user wrote always holds."""
    if len(set(is_reduced)) > 1 and classifier.fused.__module__.startswith("lvsgls."):
        return ScoreSum(classifier, list(widths), weights, priors=classifier.priors)
    return classifier.fused(widths, [1.0] * len(widths) if weights is None else weights)


def _logits(classifier: Classifier, raw_scores: Array) -> Array:
    return classifier.corrected(raw_scores) / classifier.temperature_
