"""Probabilities, and fairness to rare classes, from the scores of held-out training rows."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import softmax

from lvsgls.core.arrays import Array
from lvsgls.core.validation import is_balanced

Priors = Literal["equal", "training"]
_FLATTEST, _SHARPEST = 1e-3, 1e3  # the logits' spread


class FoldScores(NamedTuple):
    """What a classifier that was fitted to the rows numbered `fit` gives to those numbered `held`."""

    fit: Array
    held: Array
    scores: Array  # (len(held), classes)


class Calibration(NamedTuple):
    """Class scores are raw * gains + offsets, and probabilities are the softmax of those over the temperature."""

    temperature: float
    gains: Array | None = None
    offsets: Array | None = None


def calibrate(folds: Sequence[FoldScores], labels: Array, priors: Priors) -> Calibration:
    """From the folds of training rows with these labels. With classes of one size, only the temperature."""
    scores = np.concatenate([fold.scores for fold in folds], dtype=float)
    truth = labels[np.concatenate([fold.held for fold in folds])]
    weights = 1 / np.bincount(truth)[truth]
    weights /= weights.sum()
    if is_balanced(labels):
        return Calibration(_temperature(scores, truth, weights))
    offsets = -weights @ scores
    temperature = _temperature(scores + offsets, truth, weights)
    if priors == "training":
        offsets += temperature * np.log(np.bincount(labels) / len(labels))
    return Calibration(temperature, np.ones(len(offsets)), offsets)


def _temperature(scores: Array, truth: Array, weights: Array) -> float:
    """The likeliest one. As in Platt's method, the labels are softened, or no errors would mean certainty."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    spread = scores.std() or 1.0
    doubt = 2 * (squares := weights @ weights) / (1 + 2 * squares)
    aim = (1 - doubt) * weights @ scores[np.arange(len(truth)), truth]
    low, high = _FLATTEST / spread, _SHARPEST / spread
    for _ in range(20):  # the expected score rises with the sharpness, and the likeliest meets the aim
        middle = np.sqrt(low * high)
        expected = weights @ (softmax(middle * scores, axis=1) * scores).sum(axis=1)
        low, high = (middle, high) if expected < aim else (low, middle)
    return float(1 / np.sqrt(low * high))
