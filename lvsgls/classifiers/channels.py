"""What the classifiers of several channels share: their settings' checks, and the search for their weights."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy.special import log_softmax

from lvsgls.classifiers.calibration import Correction, Evidence, FoldScores
from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import serial_blas
from lvsgls.core.settings import Auto
from lvsgls.core.validation import is_balanced

WEIGHT_STEP = 2.0
MANY_ROWS = 1500  # with fewer, the channels' weights leave equality only on clear evidence
_CAUTION = 0.1  # the gain that a step of a weight must bring, times the root of the rows
_PULL_TO_EQUAL = 1.0  # the precision of a Gaussian prior on the weights, in units of each channel's spread
_FEW_ROWS_PULL = 5.0  # the same, under MANY_ROWS
_MOST_STEPS = 3
_SOFTNESS = 0.05  # of the margin at which a held-out row counts as right: it steadies the choice
_LEAST_GAIN = 0.001


def checked_widths(widths: Sequence[int] | None, X: Array) -> list[int]:
    """The channels' widths; None is one channel."""
    if widths is not None and sum(widths) != X.shape[1]:
        raise LvsglsError(
            f"widths={list(widths)} adds up to {sum(widths)}, but rows have {X.shape[1]} columns."
        )
    return [X.shape[1]] if widths is None else list(widths)


def given_weights(weights: Sequence[float] | Auto | None, channels: int) -> Array:
    """The channels' weights; equal for None, and as the start for "auto"."""
    given = np.ones(channels) if isinstance(weights, str | None) else np.array(weights, float)
    if len(given) != channels or not given.any():
        raise LvsglsError(f"weights={weights} needs a number for each of {channels} channels, not all 0.")
    return given


def mean_squares(X: Array, widths: Sequence[int]) -> Array:
    """Each channel's mean square length."""
    squares = np.einsum("nd,nd->d", X, X, dtype=float) / len(X)
    return np.add.reduceat(squares, np.cumsum([0, *widths[:-1]]))


def soft_accuracy(scores: Array, labels: Array) -> float:
    """Mean per-class accuracy, with a step that is smooth near a tie."""
    rows = np.arange(len(labels))
    own = scores[rows, labels]
    spread = (scores.max(axis=1) - scores.mean(axis=1)).mean() or 1.0
    rivals = np.where(np.arange(scores.shape[1]) == labels[:, None], -np.inf, scores).max(axis=1)
    right = 0.5 + 0.5 * np.tanh((own - rivals) / (_SOFTNESS * spread))
    return float(np.average(right, weights=1 / np.bincount(labels)[labels]))


def fold_merit(folds: Sequence[FoldScores], labels: Array, correction: Correction) -> float:
    """The `soft_accuracy` of held-out rows, after any correction that these training labels call for."""
    evidence = Evidence.of(folds, labels)
    if not is_balanced(labels):
        evidence = evidence.corrected(*correction(evidence))
    return soft_accuracy(evidence.scores, evidence.truth)


def departure_cost(steps: Sequence[int], rows: int) -> float:
    """What these steps of the weights must add to the merit, so that noise does not lead them from equal."""
    departure = float(np.abs(np.subtract(steps, np.median(steps))).sum())
    return _CAUTION * departure / rows**0.5 if rows < MANY_ROWS else 0.0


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


def summed_folds(by_channel: Sequence[Sequence[FoldScores]], weights: Array) -> list[FoldScores]:
    """In each fold, the weighted sum of the channels' scores."""
    return [
        fold[0]._replace(scores=np.tensordot(weights, [part.scores for part in fold], 1))
        for fold in zip(*by_channel, strict=True)
    ]


@serial_blas()
def likeliest_weights(by_channel: Sequence[Sequence[FoldScores]], labels: Array) -> Array:
    """Non-negative weights, of mean 1, under which the channels' held-out scores best explain the labels."""
    from scipy.optimize import minimize

    scores = np.stack([np.concatenate([fold.scores for fold in folds]) for folds in by_channel])
    sizes, held = np.bincount(labels), labels[np.concatenate([fold.held for fold in by_channel[0]])]
    shares = (sizes.mean() / sizes)[held, None]
    scores = scores - scores.mean(axis=2, keepdims=True)
    spreads = scores.std(axis=(1, 2))
    spreads[spreads == 0] = 1
    scores /= spreads[:, None, None]
    truth, pull = np.eye(scores.shape[2])[held], _FEW_ROWS_PULL if len(labels) < MANY_ROWS else _PULL_TO_EQUAL

    def loss(weights: Array) -> tuple[float, Array]:
        log_posteriors = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        gradient = np.tensordot(scores, shares * (np.exp(log_posteriors) - truth), 2) + pull * (weights - 1)
        return 0.5 * pull * np.square(weights - 1).sum() - np.vdot(shares * truth, log_posteriors), gradient

    start = np.ones(len(scores))
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start)).x / spreads
    return weights / weights.mean() if weights.any() else start
