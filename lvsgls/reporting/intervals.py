"""Intervals and tests, on plain numbers and arrays. docs/statistics.md explains and measures them.

A mean over T trials would come out otherwise on other images for three reasons, whose variances add:

1. The test images. A unit (an image with its group and its copies) has one influence on the mean, summed over
   all trials that tested it. The variance is the sum of the squared influences, so trials that test the same
   images add no certainty about them.
2. The training images that change between trials. This is the trials' variance, less the part that their test
   images explain, over T.
3. The training images that the trials share. No trial shows this, so it is predicted from the test images: one
   training image is taken to add `TRAINING_SHARE` of the variance that one test image adds. The same
   prediction stands in for 2 while the trials are few. Across folds, two images each help to predict the
   other, so their outcomes agree more than independent ones: that adds `FOLD_SHARE` of 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.studies.metrics import Metric
from lvsgls.studies.predictions import PER_IMAGE, Arrays

# These were chosen by `experiments/simulate_intervals.py --tune`.
TRAINING_SHARE = 0.15
FOLD_SHARE = 0.4
PRIOR_TRIALS = 4  # how many trials the predicted variance is worth
_BLOCKS = 40  # of a jackknife


@dataclass(frozen=True)
class PairedDifference:
    """A mean difference with its confidence interval and its two-sided p-value.

    Parameters
    ----------
    difference : float
        The first configuration's score less the second's.
    low, high : float
        The ends of the interval. NaN if the results do not allow one.
    p : float
        The p-value of no difference.
    n : int
        The number of paired trials.

    Examples
    --------
    >>> test = lvsgls.corrected_t_test([1, 2, 3, 4, 5], test_to_train=0.2)
    >>> test.difference, round(test.low, 2), test.n
    (3.0, 0.22, 5)
    """

    difference: float
    low: float
    high: float
    p: float
    n: int


@dataclass(frozen=True)
class Evidence:
    """One trial's score, and how much each unit of its test images moved it."""

    value: float
    units: Array  # (units,) uint64, sorted
    influences: Array  # (units,), centred
    freedom: float  # the degrees of freedom among the units
    step: float = 0.0  # the typical change if one image's outcome flipped; 0 if the metric has no steps
    images: int = 0
    test_to_train: float = 0.0  # images tested for each that a model trained on; 0 if nothing trains
    shared: float = 1.0  # the share of its training images that another trial also trains on
    has_folds: bool = False


def evidence_of(
    metric: Metric, arrays: Arrays, units: Array, trained: float = 0, pool: float = 0, has_folds: bool = False
) -> Evidence:
    """From a trial's arrays. Its models trained on `trained` images each, drawn from `pool` images."""
    value, images = metric(arrays), len(units)
    if metric.influence is None:
        names, influences = _jackknife(metric, arrays, units % np.uint64(_BLOCKS), value)
        freedom = len(names) - 1
    else:
        names, unit_of = np.unique(units, return_inverse=True)
        classes = arrays["truth"] if "truth" in arrays else np.zeros(images, int)
        influences, freedom = _by_unit(metric.influence(arrays), classes, unit_of)
    steps = metric.steps(arrays) ** 2 if metric.steps else np.zeros(1)
    step = math.sqrt((steps**2).sum() / steps.sum()) if steps.any() else 0.0
    training = (
        (images / trained, min(1.0, trained / pool) if pool > 0 else 1.0) if trained > 0 else (0.0, 1.0)
    )
    return Evidence(value, names, influences, freedom, step, images, *training, has_folds)


def _by_unit(influences: Array, classes: Array, unit_of: Array) -> tuple[Array, int]:
    """Centre within classes, whose sizes are fixed, and restore the spread that centring takes from a unit."""
    sizes = np.bincount(classes)
    cells, cell_of, counts = np.unique(
        unit_of * len(sizes) + classes, return_inverse=True, return_counts=True
    )
    size = sizes[classes]
    others = 1 - counts[cell_of] / size  # the share of an image's class that lies outside its unit
    centred = influences - np.bincount(classes, influences)[classes] / size
    # A class in one unit shows no spread of its own, so it is measured against all classes.
    alone = influences - (influences * size).mean() / size
    sums = np.bincount(unit_of, np.divide(centred, np.sqrt(others), out=alone, where=others > 0))
    is_nested = len(cells) == len(sums)
    return sums, len(sums) - max(1, len(np.unique(classes[others > 0])) if is_nested else 1)


def _jackknife(metric: Metric, arrays: Arrays, blocks: Array, value: float) -> tuple[Array, Array]:
    """Each block's influence, from the metric without it."""
    names, sizes = np.unique(blocks, return_counts=True)
    whole = {name: arrays[name] for name in ("classes", *PER_IMAGE) if name in arrays}

    def without(block: int) -> float:
        try:
            return metric(whole | {name: whole[name][blocks != block] for name in whole if name in PER_IMAGE})
        except LvsglsError:  # as when the block holds a whole class
            return math.nan

    changes = value - np.array([without(block) for block in names])
    return names, changes * np.sqrt(1 - sizes / len(blocks))


def average(parts: Sequence[Evidence]) -> Evidence:
    """The evidence for the mean of several scores of one trial."""
    if len(parts) == 1:
        return parts[0]
    units, influences = _aligned(parts)
    value, step, test_to_train, shared = np.mean(
        [(part.value, part.step, part.test_to_train, part.shared) for part in parts], axis=0
    )
    growth = len(units) / np.mean([len(part.units) for part in parts])
    freedom, images = (
        max(part.freedom for part in parts),
        round(growth * np.mean([one.images for one in parts])),
    )
    training = test_to_train, shared, parts[0].has_folds
    return Evidence(value, units, influences.mean(axis=0), freedom, step / growth, images, *training)


def _aligned(trials: Sequence[Evidence]) -> tuple[Array, Array]:
    """All units, and (trials, units) influences: 0 where a trial did not test a unit."""
    units = trials[0].units
    if all(np.array_equal(trial.units, units) for trial in trials):
        return units, np.array([trial.influences for trial in trials])
    listed = np.sort(np.concatenate([trial.units for trial in trials]))
    units = listed[np.append(True, listed[1:] != listed[:-1])]
    influences = np.zeros((len(trials), len(units)))
    for row, trial in zip(influences, trials, strict=True):
        row[np.searchsorted(units, trial.units)] = trial.influences
    return units, influences


@dataclass(frozen=True)
class _Mean:
    """The mean over trials of a score, or of a difference of two."""

    values: Array  # (trials,)
    influences: Array  # (trials, units)
    sources: Sequence[Evidence]
    is_difference: bool

    @cached_property
    def growth(self) -> float:
        """How many times as many units all trials tested as one did."""
        return self.influences.shape[1] / np.mean([len(source.units) for source in self.sources])

    def _typical(self, name: str) -> float:
        return sum(getattr(source, name) for source in self.sources) / len(self.sources)

    def variance(self) -> tuple[float, float]:
        """The variance and its degrees of freedom."""
        trials, units = self.influences.shape
        squares = self.influences.mean(axis=0) ** 2
        tested, each = squares.sum(), (self.influences**2).sum() / trials

        # Few images may show no disagreement, or a rare class no error, by luck. So one is added.
        unseen = self._typical("step") ** 2
        if not self.is_difference:  # Wilson's interval does that for classes of the usual size
            unseen = max(0.0, unseen - (100 / self._typical("images")) ** 2)
        unseen /= self.growth**2
        freedom = self._typical("freedom") + units - units / self.growth
        if freedom < 1:
            return math.nan, math.nan
        if tested and (excess := (squares**2).sum() - tested**2 / units) > 0:  # a few units may dominate
            freedom = min(freedom, max(2 * (tested + unseen) ** 2 / excess, 2))

        predicted = TRAINING_SHARE * each * self._typical("test_to_train")
        shared = predicted * self._typical("shared")
        changing, changing_freedom = predicted - shared, math.inf
        if trials > 1:
            explained = max(each - tested, 0.0) * trials / (trials - 1)
            expected, seen = explained + changing, self.values.var(ddof=1)
            prior = PRIOR_TRIALS * (math.sqrt(expected / seen) if seen > expected else 1)
            blend = ((trials - 1) * seen + prior * expected) / (trials - 1 + prior)
            changing, changing_freedom = max(max(seen, blend) - explained, 0), trials - 1 + prior
        changing /= trials
        crossed = FOLD_SHARE * self._typical("has_folds") * self._typical("shared") * tested
        total = tested + unseen + shared + crossed + changing
        doubt = (total - changing) ** 2 / freedom + changing**2 / changing_freedom
        return total, total**2 / doubt if doubt else freedom


def difference_interval(
    metric: Metric, first: Sequence[Evidence], second: Sequence[Evidence]
) -> PairedDifference:
    """The mean of `first` less `second`, whose trials are paired in order."""
    values = np.array([one.value - other.value for one, other in zip(first, second, strict=True)])
    influences = _aligned([*first, *second])[1]
    mean = _Mean(values, influences[: len(first)] - influences[len(first) :], [*first, *second], True)
    test = _t_test(float(values.mean()), *mean.variance(), len(values))
    if not metric.is_percent or math.isnan(test.low):
        return test
    return PairedDifference(test.difference, max(test.low, -100.0), min(test.high, 100.0), test.p, test.n)


def score_interval(metric: Metric, trials: Sequence[Evidence]) -> tuple[float, float]:
    """The 95% interval of the trials' mean. A percentage gets Wilson's, for the number of images it is worth."""
    values = np.array([trial.value for trial in trials])
    influences = _aligned(trials)[1]
    mean, (variance, freedom) = float(values.mean()), _Mean(values, influences, trials, False).variance()
    if not metric.is_percent:
        test = _t_test(mean, variance, freedom, len(values))
        return test.low, test.high
    share = mean / 100
    spread = share * (1 - share)
    per_image = variance / 1e4 / spread if spread > 1e-9 and variance > 1e-12 else 1 / influences.shape[1]
    pull = _t_quantile(freedom) ** 2 * per_image
    reach = math.sqrt(pull * max(spread, 0) + pull**2 / 4)
    low, high = (100 * (share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return max(low, 0.0), min(high, 100.0)


def _t_quantile(freedom: float, confidence: float = 0.95) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + confidence) / 2))


def _t_test(
    mean: float, variance: float, freedom: float, n: int, confidence: float = 0.95
) -> PairedDifference:
    from scipy.special import stdtr

    if not variance > 1e-18 * max(mean**2, 1e-6):
        return PairedDifference(mean, math.nan, math.nan, math.nan, n)
    error = math.sqrt(variance)
    reach = error * _t_quantile(freedom, confidence)
    return PairedDifference(
        mean, mean - reach, mean + reach, 2 * float(stdtr(freedom, -abs(mean) / error)), n
    )


def corrected_t_test(
    differences: ArrayLike, test_to_train: float, confidence: float = 0.95
) -> PairedDifference:
    """Nadeau and Bengio's (2003) corrected resampled t-test, for random splits of one data set.

    The variance of the mean of n differences is (1 / n + `test_to_train`) s^2, on n - 1 degrees of freedom. It
    is not valid where the test images never change.

    Parameters
    ----------
    differences : array-like of shape (n,)
        One difference of scores for each split.
    test_to_train : float
        The number of test images over that of training images. With 0 it is the plain paired t-test.
    confidence : float, default=0.95
        The interval's level.

    Returns
    -------
    PairedDifference
        One pair, or pairs that all differ by the same amount, show no spread: the interval and p are then NaN.

    Examples
    --------
    >>> round(lvsgls.corrected_t_test([1, 2, 3, 4, 5], test_to_train=0.2).p, 3)
    0.04
    """
    values = np.asarray(differences, float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise LvsglsError("The differences must be a list of finite numbers.")
    if not (test_to_train >= 0 and 0 < confidence < 1):
        raise LvsglsError("test_to_train must be at least 0, and confidence between 0 and 1.")
    n = len(values)
    variance = (1 / n + test_to_train) * values.var(ddof=1) if n > 1 else math.nan
    return _t_test(float(values.mean()) if n else math.nan, variance, n - 1, n, confidence)


def holm(p_values: ArrayLike) -> Array:
    """Holm's step-down adjustment of p-values for several comparisons.

    Parameters
    ----------
    p_values : array-like of shape (n,)
        NaN stays NaN, and does not count as a test.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> lvsgls.holm([0.01, 0.04, 0.03])
    array([0.03, 0.06, 0.06])
    """
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
