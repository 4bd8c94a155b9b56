"""Paired comparisons over shared splits.

Random splits of one data set share training images, so their results are correlated and the plain paired
t-test finds too much. Nadeau and Bengio (2003) correct the variance of the mean of n differences from
s^2 / n to (1 / n + n_test / n_train) s^2, on n - 1 degrees of freedom.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting.results import cell_value, ranks, settings_of
from lvsgls.reporting.sweeps import Sweep, as_sweep, as_text, describe, group_numbers, swept_settings

Selection = str | Mapping[str, Any]  # "encoder=gls,encoder.grid=4" or {"encoder": "gls", "encoder.grid": 4}

_SPLIT_SETTINGS = ("seed", "dataset.train", "dataset.test")
_FEW_CONFIGURATIONS = 12


@dataclass(frozen=True)
class PairedDifference:
    """A mean difference over `n` pairs, its confidence interval and its two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float
    n: int


def corrected_t_test(
    differences: ArrayLike, test_to_train: float, confidence: float = 0.95
) -> PairedDifference:
    """Nadeau and Bengio's corrected resampled t-test. With `test_to_train=0` it is the plain paired one.

    One pair, or pairs that all differ by the same amount, show no spread: the interval and p are then NaN.
    """
    values = np.asarray(differences, float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise LvsglsError("The differences must be a list of finite numbers.")
    if not (test_to_train >= 0 and 0 < confidence < 1):
        raise LvsglsError("test_to_train must be at least 0, and confidence between 0 and 1.")
    n = len(values)
    mean = float(values.mean()) if n else math.nan
    if n < 2 or np.ptp(values) <= 1e-9 * max(abs(mean), 1e-3):
        return PairedDifference(mean, math.nan, math.nan, math.nan, n)
    error = math.sqrt((1 / n + test_to_train) * values.var(ddof=1))
    reach = error * float(stdtrit(n - 1, (1 + confidence) / 2))
    return PairedDifference(mean, mean - reach, mean + reach, 2 * float(stdtr(n - 1, -abs(mean) / error)), n)


def holm(p_values: ArrayLike) -> Array:
    """Holm's step-down adjustment for several comparisons. NaN stays NaN and does not count as a test."""
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def compare(
    results: pd.DataFrame,
    first: Selection,
    second: Selection,
    metric: str | None = None,
    average: Sequence[str] | None = None,
) -> PairedDifference:
    """`first` minus `second` over the splits they share. Each must pick exactly one configuration."""
    sweep = as_sweep(results, metric, average)
    picked = []
    for selection in (first, second):
        matches = np.flatnonzero(select(sweep.settings, selection))
        if len(matches) > 1:
            open_settings = [
                name for name in sweep.axes if len(set(ranks(sweep.settings[name])[matches])) > 1
            ]
            raise LvsglsError(
                f"{selection} fits {len(matches)} configurations. "
                f"Also name, or average over: {', '.join(open_settings)}."
            )
        picked.append(matches[0])
    (test,) = _paired_tests(sweep, [(picked[0], picked[1])])
    if test.n == 0:
        raise LvsglsError(f"{first} and {second} share no split: their images, seed or sizes differ.")
    return test


def ablation(
    results: pd.DataFrame,
    reference: Selection | None = None,
    metric: str | None = None,
    average: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Each configuration minus the most similar one that fits `reference`, on the same data and splits.

    With no reference it is each data set's first configuration, and a large sweep is reduced to the changes
    of one setting. The columns are the swept settings, `against` (where the reference differs), `difference`,
    `low` and `high` (95%, for each comparison alone), `p`, `n` and `p_holm` (adjusted over all rows).
    """
    return ablate(as_sweep(results, metric, average), reference)


def ablate(sweep: Sweep, reference: Selection | None) -> pd.DataFrame:
    """`ablation` of a grouped sweep; indexed by configuration."""
    pairs = list(_counterparts(sweep, reference))
    values = sweep.settings[sweep.axes].to_dict("records")
    against = [
        describe(
            {
                name: value
                for name, value in values[base].items()
                if as_text(value) != as_text(values[own][name])
            }
        )
        or "the same without these settings"
        for own, base in pairs
    ]
    index = [own for own, _ in pairs]
    columns = [field.name for field in fields(PairedDifference)]
    tests = pd.DataFrame(map(asdict, _paired_tests(sweep, pairs)), index, columns)
    table = sweep.settings.loc[index, sweep.axes].assign(against=against).join(tests)
    return table[table["n"] > 0].assign(p_holm=lambda paired: holm(paired["p"]))


def select(rows: pd.DataFrame, selection: Selection) -> Array:
    """Which rows have the selected settings; at least one does."""
    fits = np.ones(len(rows), bool)
    for name, value in parse_selection(selection).items():
        if name not in (*settings_of(rows), *rows.filter(["data.fingerprint", "revision"])):
            raise unknown_choice("setting", name, swept_settings(rows) or settings_of(rows))
        texts = np.array([as_text(cell) for cell in rows[name]], object)
        if value not in texts[fits]:
            raise unknown_choice(name, value, dict.fromkeys(texts[fits]))
        fits &= texts == value
    return fits


def parse_selection(selection: Selection) -> dict[str, str]:
    if not isinstance(selection, str):
        return {name: "null" if value is None else as_text(value) for name, value in selection.items()}
    parts = [part.partition("=") for part in re.split(r"[,\s]+(?=[\w.]+=)", selection.strip())]
    if not all(name and value for name, _, value in parts):
        raise LvsglsError(f"Write the reference as SETTING=VALUE, such as encoder=mean, not {selection!r}.")
    return {name: as_text(cell_value(name, value)) for name, _, value in parts}  # 1.0 is shown as 1


def _counterparts(sweep: Sweep, reference: Selection | None) -> Iterator[tuple[int, int]]:
    fits = select(sweep.settings, reference) if reference else None
    if not sweep.axes:
        return
    codes = np.column_stack([ranks(sweep.settings[name]) for name in sweep.axes])
    splitting = [name for name in _SPLIT_SETTINGS if name in sweep.axes]
    blocks = group_numbers(sweep.settings.assign(block=sweep.data_sets), ["block", *splitting])
    for block in np.unique(blocks):
        members = np.flatnonzero(blocks == block)
        bases = members[:1] if fits is None else members[fits[members]]
        base_codes = codes[bases]
        for own in np.setdiff1d(members, bases) if len(bases) else ():
            differs = base_codes != codes[own]
            # A setting that applies to only one of the two is no further change.
            changes = (differs & (base_codes > 0) & (codes[own] > 0)).sum(axis=1)
            nearest = np.argmin(changes * (len(sweep.axes) + 1) + differs.sum(axis=1))
            if fits is not None or changes[nearest] <= 1 or len(members) <= _FEW_CONFIGURATIONS:
                yield own, bases[nearest]


def _paired_tests(sweep: Sweep, pairs: list[tuple[int, int]]) -> Iterator[PairedDifference]:
    tested, trained = (
        sweep.trials.reindex(columns=["count.test_images", "count.train_images"]).to_numpy(float).T
    )
    # A study with no training set resamples the same images too; it gets the correction for equal halves.
    shares = np.divide(tested, trained, out=np.ones(len(tested)), where=(tested > 0) & (trained > 0))
    test_to_train = pd.Series(shares).groupby(sweep.trials["configuration"].to_numpy()).mean().to_numpy()
    # Trials that repeat a split, as a given train/ and test/ does, are one observation.
    means = sweep.trials.groupby(["configuration", "split"])[sweep.metric].mean()
    scores: dict[int, dict[str, float]] = {}
    for (configuration, split), value in zip(means.index, means, strict=True):
        scores.setdefault(configuration, {})[split] = value
    for own, base in pairs:
        mine, theirs = scores.get(own, {}), scores.get(base, {})
        differences = [value - theirs[split] for split, value in mine.items() if split in theirs]
        yield corrected_t_test(differences, test_to_train[own])
