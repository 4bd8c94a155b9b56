"""Probabilities, and fairness to rare classes, from the scores of held-out training rows.

Every class counts alike here, however many rows it has. docs/classifiers.md gives the measurements.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from lvsgls.core.arrays import Array

Priors = Literal["equal", "training"]
_FLATTEST, _SHARPEST = 0.1, 1e3  # bounds on the logits' spread
_FULL_IMBALANCE = 1.5  # of the largest class to the smallest; less is standardised only in part
_UNSEEN_LEAD = 2.0  # in spreads: where a class that was never held out is taken to score on its own rows


class FoldScores(NamedTuple):
    """What a classifier that was fitted to the rows numbered `fit` gives to those numbered `held`."""

    fit: Array
    held: Array
    scores: Array  # (len(held), classes)


class Evidence(NamedTuple):
    """All folds' held-out scores."""

    scores: Array  # (n, classes)
    truth: Array
    weights: Array  # (n,), adding up to 1, and to the same in each class
    sizes: Array  # each class's number of training rows
    doubt: float  # the share of the truth that is spread over all classes

    @classmethod
    def of(cls, folds: Sequence[FoldScores], labels: Array) -> Self:
        """As in Platt's method the truth is doubted a little, or no errors would mean certainty."""
        truth = labels[np.concatenate([fold.held for fold in folds])]
        weights = 1 / np.bincount(truth)[truth]
        weights /= weights.sum()
        scores = np.concatenate([fold.scores for fold in folds], dtype=float)
        return cls(scores, truth, weights, np.bincount(labels), 2 / (2 + 1 / (weights @ weights)))

    def corrected(self, gains: Array, offsets: Array) -> Self:
        return self._replace(scores=self.scores * gains + offsets)

    def temperature(self) -> float:
        """What the scores must be divided by for their softmax's mean confidence to equal their accuracy."""
        scores = self.scores - self.scores.max(axis=1, keepdims=True)
        spread = scores.std() or 1.0
        accuracy = self.weights @ (scores.argmax(axis=1) == self.truth)
        aim = (1 - self.doubt) * accuracy + self.doubt / scores.shape[1]
        low, high = _FLATTEST / spread, _SHARPEST / spread
        for _ in range(16):
            middle = np.sqrt(low * high)
            confidence = self.weights @ (1 / np.exp(middle * scores).sum(axis=1))
            low, high = (middle, high) if confidence < aim else (low, middle)
        return float(1 / np.sqrt(low * high))

    def loss(self) -> float:
        """The Brier score of the calibrated probabilities."""
        errors = softmax(self.scores / self.temperature(), axis=1) - np.eye(len(self.sizes))[self.truth]
        return float(self.weights @ np.square(errors).sum(axis=1))


# Each class's gain and offset, which undo what the classes' sizes do to their scores.
Correction = Callable[[Evidence], tuple[Array, Array]]


def standardise(evidence: Evidence) -> tuple[Array, Array]:
    """Give each class's score the same mean and spread. A rare class's margins are both low and flat."""
    scores, truth, weights, sizes, _ = evidence
    means = weights @ scores
    spreads = np.sqrt(weights @ np.square(scores - means))
    spreads = np.maximum(spreads, 1e-3 * spreads.max() or 1.0)
    share = ~np.isin(np.arange(len(sizes)), truth) / len(sizes)
    means += _UNSEEN_LEAD * share * spreads
    spreads *= np.sqrt(1 + _UNSEEN_LEAD**2 * share * (1 - share))
    strength = min(1.0, np.log(sizes.max() / sizes.min()) / np.log(_FULL_IMBALANCE))
    gains = (np.exp(np.log(spreads).mean()) / spreads) ** strength
    return gains, (strength * means.mean() + (1 - strength) * means) - gains * means


def shift(evidence: Evidence, freedom: float = 0.4) -> tuple[Array, Array]:
    """Add the likeliest multiple of each class's log size to its logit, under a prior of spread `freedom`."""
    seen, truth = np.unique(evidence.truth, return_inverse=True)
    rarity = np.log(evidence.sizes).mean() - np.log(evidence.sizes)
    temperature = evidence.temperature()
    logits = evidence.scores[:, seen] / temperature
    logits -= logits.mean(axis=1, keepdims=True)
    weights = evidence.weights / (evidence.weights @ evidence.weights)  # adding up to the effective count
    truths = np.eye(len(seen))[truth]

    def loss(point: Array) -> tuple[float, Array]:
        logs = log_softmax(point[0] * logits + point[1] * rarity[seen], axis=1)
        errors, pull = weights[:, None] * (np.exp(logs) - truths), (point - [1, 0]) / [1, freedom**2]
        slopes = np.array([np.vdot(errors, logits), errors.sum(axis=0) @ rarity[seen]])
        return 0.5 * pull @ (point - [1, 0]) - weights @ (logs * truths).sum(axis=1), slopes + pull

    from scipy.optimize import minimize

    sharpness, slope = minimize(
        loss, [1, 0], jac=True, method="L-BFGS-B", bounds=[(0.3, None), (None, None)]
    ).x
    return np.ones(len(rarity)), temperature * slope / sharpness * rarity


def slight_shift(evidence: Evidence) -> tuple[Array, Array]:
    """`shift`, for scores that LDA or each channel's classifier has corrected already."""
    return shift(evidence, 0.2)


def best_correction(evidence: Evidence) -> tuple[Array, Array]:
    """For scores of unknown kind: whichever of the two explains the truth better."""
    if not np.ptp(evidence.truth):  # one class's rows would favour whichever neglects the other
        return standardise(evidence)
    return min(shift(evidence), standardise(evidence), key=lambda found: evidence.corrected(*found).loss())


class Calibration(NamedTuple):
    """Class scores are raw * gains + offsets, and probabilities are the softmax of those over the temperature."""

    temperature: float
    gains: Array | None = None
    offsets: Array | None = None


def calibrate(evidence: Evidence, correction: Correction, priors: Priors) -> Calibration:
    """Where all classes have one size, only the temperature, which changes no prediction."""
    if not np.ptp(evidence.sizes):
        return Calibration(evidence.temperature())
    gains, offsets = correction(evidence)
    temperature = evidence.corrected(gains, offsets).temperature()
    if priors == "training":
        offsets = offsets + temperature * np.log(evidence.sizes / evidence.sizes.mean())
        evidence = evidence._replace(weights=np.full(len(evidence.truth), 1 / len(evidence.truth)))
        offsets += shift(evidence.corrected(gains, offsets))[1]
        temperature = evidence.corrected(gains, offsets).temperature()
    return Calibration(temperature, gains, offsets)
