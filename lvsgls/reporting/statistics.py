"""Paired comparisons of configurations, and which of them are level with the best."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.axes import group_numbers, ranks, settings_rows
from lvsgls.reporting.intervals import PairedDifference, difference_interval
from lvsgls.reporting.runs import Trial
from lvsgls.reporting.selections import Selection, selected
from lvsgls.reporting.sweeps import IMAGES, NOWHERE, SIZES, TRIALS, Sweep, as_sweep
from lvsgls.studies.metrics import MetricLike

LEVEL, BEST = 1, 2


def compare(
    results: pd.DataFrame,
    first: Selection,
    second: Selection,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
) -> PairedDifference:
    """One configuration's score less another's, with its 95% interval and p-value.

    The interval comes from the test images' paired outcomes and the variation between trials. Results that
    lack their saved predictions get `corrected_t_test` where it is valid, and otherwise no interval.

    Parameters
    ----------
    results : DataFrame
        From `sweep` or `load_results`.
    first, second : str or dict
        Settings that pick one configuration each, as "encoder=gls,encoder.grid=4" or {"encoder": "gls"}.
    metric : str or callable, optional
        A metric's name, a numeric column, or a function of (truth, predicted). By default the study's own.
    average : list of str, optional
        Settings to average over. Only the values that both sides have count.

    Returns
    -------
    PairedDifference

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8", "trials=2")
    >>> test = lvsgls.compare(results, "encoder=gls", "encoder=mean", metric="macro_f1")
    >>> test.low < test.difference < test.high, test.n
    (True, 2)
    """
    sweep = as_sweep(results, metric, average)
    pair = [_one(sweep, selection) for selection in (first, second)]
    if sweep.averaged:  # what other configurations lack is not their concern
        sides = sweep.settings.loc[pair, sweep.axes]
        codes = group_numbers(pd.concat([sides, results[sweep.axes]]), sweep.axes)
        sweep = as_sweep(results[np.isin(codes[2:], codes[:2])], sweep.metric, sweep.averaged)
        pair = [_one(sweep, selection) for selection in (first, second)]
    if sweep.incomparable:
        raise LvsglsError(sweep.incomparable)
    test, _ = paired_test(sweep, *pair)
    if test.n == 0:
        raise LvsglsError(f"{first} and {second} share no split: their images, seed or sizes differ.")
    return test


def _one(sweep: Sweep, selection: Selection) -> int:
    matches = selected(settings_rows(sweep.settings), selection)
    if len(matches) > 1:
        unnamed = [name for name in sweep.axes if len(set(ranks(sweep.settings[name])[matches])) > 1]
        raise LvsglsError(
            f"{selection} fits {len(matches)} configurations. Also name, or average over: {', '.join(unnamed)}."
        )
    return matches[0]


def paired_test(sweep: Sweep, own: int, base: int) -> tuple[PairedDifference, str]:
    """One configuration less another, and where the interval comes from."""
    mine, theirs = sweep.by_split[own], sweep.by_split[base]
    pairs = [pair for split in mine if split in theirs for pair in _matched(mine[split], theirs[split])]
    if not pairs and sweep.data_sets[own] == sweep.data_sets[base]:
        seeds, sizes = (group_numbers(sweep.settings.loc[[own, base]], names) for names in (["seed"], SIZES))
        if sizes.any() and not seeds.any():  # as along a learning curve, whose trials share most test images
            pairs = _matched(*([trial for own in side.values() for trial in own] for side in (mine, theirs)))
    if pairs and (evidence := sweep.evidence([trial for pair in pairs for trial in pair])):
        test, basis = difference_interval(sweep.metric, evidence[::2], evidence[1::2]), IMAGES
    else:
        test, basis = sweep.t_test(own, base), TRIALS
    return test, NOWHERE if math.isnan(test.low) else basis


def standing(sweep: Sweep) -> Array:
    """For each configuration, among those of its data and sizes: `BEST`, `LEVEL` (not significantly worse) or 0."""
    if "standing" not in sweep.memory:
        blocks = group_numbers(sweep.settings.assign(block=sweep.data_sets), ["block", *SIZES])
        means, found = sweep.summary["mean"].to_numpy(), np.zeros(len(blocks), int)
        for block in np.flatnonzero(np.bincount(blocks) > 1):
            for one in (ranked := sweep.ranked(np.flatnonzero(blocks == block))):
                is_best = math.isclose(means[one], means[ranked[0]])
                found[one] = BEST if is_best else LEVEL * (paired_test(sweep, one, ranked[0])[0].p >= 0.05)
        sweep.memory["standing"] = found
    return sweep.memory["standing"]


def _matched(first: list[Trial], second: list[Trial]) -> list[tuple[Trial, Trial]]:
    """A lone trial, as of a deterministic configuration, stands against each of the other side's."""
    if len(first) == 1 or len(second) == 1:
        return [(one, other) for one in first for other in second]
    return list(zip(first, second, strict=False))
