"""How much each swept setting matters: the gap between its best and its worst value, with all else equal."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.reporting.intervals import PairedDifference, difference_interval
from lvsgls.reporting.runs import Trial
from lvsgls.reporting.sweeps import Sweep
from lvsgls.studies.naming import combine

_COLUMNS = ["data_set", "key", "setting", "worst", "best", "difference", "low", "high", "p", "n"]


def effects(sweep: Sweep) -> pd.DataFrame:
    """A row for each data set and setting, the largest `difference` first. It is best less worst, or the reverse
    where lower is better, so it is never negative."""
    rows = []
    for number, members in enumerate(() if sweep.incomparable else sweep.members()):
        for key in sweep.method_keys:
            if sides := _extremes(sweep, key, members[sweep.shown.codes[key][members] > 0]):
                test = _difference(sweep, *sides)
                best, worst = (sweep.shown.texts[key][side[0]] for side in sides)
                if sweep.metric.lower_is_better:
                    best, worst = worst, best
                rows.append([number, key, sweep.names.setting(key), worst, best, *asdict(test).values()])
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.sort_values(["data_set", "difference"], ascending=[True, False], kind="stable")


def _extremes(sweep: Sweep, key: str, having: Array) -> tuple[Array, Array] | None:
    """The configurations with the highest and the lowest scoring value, among those that match in all else.

    A setting that applies to only some of them, such as one descriptor's own, is averaged over.
    """
    codes = sweep.shown.codes
    values = combine([codes[key][having]])
    if not values.any():
        return None
    others = [codes[other][having] for other in sweep.method_keys if other != key]
    # A setting that follows from this one, as an encoder may from its descriptor, is part of the change.
    free = [code for code in others if code.all() and combine([values, code]).max() > values.max()]
    contexts = combine([np.zeros(len(having), int), *free])
    cells = pd.Series(sweep.summary["mean"].to_numpy()[having]).groupby([contexts, values]).mean().unstack()
    has, means = cells.notna().to_numpy(float), cells.fillna(0).to_numpy()
    shared = has.T @ has
    np.fill_diagonal(shared, 0)
    if not shared.any():
        return None
    gaps = (means.T @ has - has.T @ means) / np.maximum(shared, 1)
    high, low = np.unravel_index(np.where(shared >= shared.max() / 2, gaps, -np.inf).argmax(), gaps.shape)
    matched = (has[:, high] * has[:, low] > 0)[contexts]
    return having[matched & (values == high)], having[matched & (values == low)]


def _difference(sweep: Sweep, first: Array, second: Array) -> PairedDifference:
    """The mean of some configurations less that of others."""
    means = sweep.summary["mean"].to_numpy()
    sides = [_trials(sweep, side) for side in (first, second)]
    splits = [split for split in sides[0] if split in sides[1]]
    if splits and (evidence := sweep.evidence([side[split] for split in splits for side in sides])):
        test = difference_interval(sweep.metric, evidence[::2], evidence[1::2])
    else:
        test = sweep.t_test(first, second)
    if test.n and test.difference >= 0:
        return test
    return replace(
        test, difference=means[first].mean() - means[second].mean(), low=math.nan, high=math.nan, p=math.nan
    )


def _trials(sweep: Sweep, configurations: Sequence[int] | Array) -> dict[str, Trial]:
    """For each split that they all have, one trial that averages theirs."""
    own = [sweep.by_split[configuration] for configuration in configurations]
    trials = {}
    for split in own[0]:
        if all(split in splits for splits in own):
            repeats = min(len(splits[split]) for splits in own)
            trials[split] = tuple(run for splits in own for trial in splits[split][:repeats] for run in trial)
    return trials
