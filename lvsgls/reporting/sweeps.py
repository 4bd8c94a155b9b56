"""What a table of results swept, and its mean and spread for each configuration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting.results import FINGERPRINT, GROUPS, ranks, settings_of

NOT_APPLICABLE = "\N{EN DASH}"
_STUDY_METRICS = ("accuracy", "ratio")
_CARRIED = ("dimension", "encoded_dimension", "ratio", "paper.", "time.", "count.")


@dataclass(frozen=True)
class Sweep:
    """The trials that measured one metric, grouped into configurations numbered in natural order."""

    metric: str
    axes: list[str]  # the settings that tell the configurations apart
    rows: pd.DataFrame  # the successful rows of the results, with their "configuration"
    trials: pd.DataFrame  # a row per configuration and trial: "configuration", "split" and the numbers
    averaged: tuple[str, ...] = ()

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Each configuration's first row, indexed by configuration."""
        return self.rows.drop_duplicates("configuration").set_index("configuration").sort_index()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per configuration: the axes, `mean`, `sd` and `n`, and the means of the other numbers."""
        groups = self.trials.drop(columns="split").groupby("configuration")
        spread = groups[self.metric].agg(mean="mean", sd="std", n="count")
        return pd.concat([self.settings[self.axes], spread, groups.mean()], axis=1)

    @cached_property
    def data_sets(self) -> Array:
        """A number per configuration; only configurations that share it may be compared."""
        names = [name for name in ("dataset", FINGERPRINT) if name in self.settings]
        return group_numbers(self.settings, names)

    @property
    def lower_is_better(self) -> bool:
        return self.metric.startswith(("ratio", "time.")) or self.metric.endswith("dimension")

    def best(self) -> list[int]:
        """The configuration with the best mean on each data set."""
        means = self.summary["mean"].groupby(self.data_sets)
        return list(means.idxmin() if self.lower_is_better else means.idxmax())

    def describe(self, configuration: int) -> str:
        """A configuration's swept settings as they are typed; its components if nothing was swept."""
        names = self.axes or [name for name in GROUPS if name in self.settings]
        return describe(self.settings.loc[[configuration], names].to_dict("records")[0])


def as_sweep(
    results: pd.DataFrame,
    metric: str | None = None,
    average: Sequence[str] | None = None,
    prefer: Iterable[str | None] = (),
) -> Sweep:
    """Group the results by configuration. Only the settings in `average` are averaged over."""
    metric = metric or (metrics_of(results) or ["accuracy"])[0]
    rows = results[results["status"] == "ok"] if "status" in results else results
    if rows.empty:
        raise LvsglsError("No trial has succeeded, so there is nothing to show.")
    numeric = [
        name
        for name in rows.select_dtypes("number").dropna(axis=1, how="all").columns
        if name not in (*settings_of(results), "trial")
    ]
    if metric not in numeric:
        raise unknown_choice("metric", metric, numeric)
    averaged = (average,) if isinstance(average, str) else tuple(average or ())
    rows = rows[rows[metric].notna()]
    # Failed trials count here, so that a lone survivor of a sweep is still named.
    attempts = results[results["study"].isin(rows["study"])] if "study" in results else results
    axes = [name for name in swept_settings(attempts, prefer, averaged) if name not in averaged]
    rows = rows.assign(configuration=group_numbers(rows, axes), split=rows.get("split", rows["trial"]))
    carried = [name for name in numeric if name == metric or name.startswith(_CARRIED)]
    trials = rows[["configuration", "split"]].join(rows[carried].astype(float))
    if averaged:
        trials = _average_within_trials(trials, group_numbers(rows, [*rows.filter(["seed"]), "trial"]))
    return Sweep(metric, axes, rows, trials, averaged)


def summarize(
    results: pd.DataFrame, metric: str | None = None, average: Sequence[str] | None = None
) -> pd.DataFrame:
    """A row per configuration: the swept settings, then the metric's `mean`, `sd` and `n` over trials."""
    return as_sweep(results, metric, average).summary.reset_index(drop=True)


def metrics_of(results: pd.DataFrame) -> list[str]:
    """The main metric of each study that has results."""
    return [name for name in _STUDY_METRICS if name in results and results[name].notna().any()]


def swept_settings(
    results: pd.DataFrame, prefer: Iterable[str | None] = (), averaged: Sequence[str] = ()
) -> list[str]:
    """A small set of columns that tells all configurations apart.

    Many settings vary only because their defaults follow from others. So the label and the names of the
    components are tried first, then `prefer` and `averaged`, then whichever setting separates most.
    """
    settings = settings_of(results)
    names = [*settings, *results.filter([FINGERPRINT, "revision"])]
    preferred = [name for name in prefer if name]
    for name in (*preferred, *averaged):
        if name not in names:
            raise unknown_choice("setting", name, swept_settings(results) or settings)
    codes = pd.DataFrame({name: ranks(results[name]) for name in names})
    distinct = codes[settings].drop_duplicates()
    varying = [name for name in settings if distinct[name].nunique() > 1]

    def count(columns: list[str]) -> int:
        return int(_combine(distinct[name].to_numpy() for name in columns).max(initial=0)) + 1

    succeeded = (results["status"] == "ok").to_numpy() if "status" in results else slice(None)
    provenance = _provenance_axes(codes[succeeded], settings)
    first = ["dataset", *provenance, *(name for name in preferred if name in GROUPS)]
    chosen = [name for name in dict.fromkeys(first) if name in varying]
    for name in ("study", "label", *GROUPS):
        if name in varying and count([*chosen, name]) > count(chosen):
            chosen.append(name)
    chosen += [name for name in (*preferred, *averaged) if name in varying]
    kept, target = len(chosen), count(varying)
    # Of equally telling settings, the one that applies everywhere and lies least deep was likely typed.
    varying.sort(key=lambda name: (bool((distinct[name] == 0).any()), name.count(".")))
    while count(chosen) < target:
        chosen.append(max(varying, key=lambda name: count([*chosen, name])))
    for name in reversed(chosen[kept:]):
        if count([other for other in chosen if other != name]) == target:
            chosen.remove(name)
    return [name for name in names if name in chosen or name in provenance]


def _provenance_axes(codes: pd.DataFrame, settings: list[str]) -> list[str]:
    """The columns that must be shown because rows come from different images, or different code."""

    def determine(columns: list[str], name: str) -> bool:
        known = list(codes.filter(columns))
        return name not in codes or len(codes.drop_duplicates([*known, name])) <= (
            len(codes.drop_duplicates(known)) if known else 1
        )

    axes = []
    if not determine(["dataset"], FINGERPRINT):
        causes = [name for name in settings if name.startswith("dataset.") or name == "seed"]
        axes.append(next((name for name in causes if determine(["dataset", name], FINGERPRINT)), FINGERPRINT))
    if not determine([*settings, FINGERPRINT], "revision"):
        axes.append("revision")
    return axes


def group_numbers(frame: pd.DataFrame, columns: Sequence[str]) -> Array:
    """0, 1, ... for the distinct combinations of these columns, in natural order."""
    return _combine([np.zeros(len(frame), int), *(ranks(frame[name]) for name in columns)])


def _combine(codes: Iterable[Array]) -> Array:
    combined: Array = np.zeros(1, int)
    for code in codes:
        combined = np.unique(combined * (code.max(initial=0) + 1) + code, return_inverse=True)[1]
    return combined


def _average_within_trials(trials: pd.DataFrame, trial_numbers: Array) -> pd.DataFrame:
    groups = trials.groupby([trials["configuration"].to_numpy(), trial_numbers])
    means = groups.mean(numeric_only=True).astype({"configuration": int})
    means["split"] = groups["split"].agg(lambda splits: "+".join(sorted(set(map(str, splits)))))
    # A trial that lacks some of the averaged values would bias the mean.
    sizes = groups.size()
    whole = means[sizes == sizes.groupby(level=0).transform("max")]
    return whole.drop(columns=list(whole.filter(like="paper."))).reset_index(drop=True)


def as_text(value: Any) -> str:
    """A setting's value as it is typed."""
    if pd.isna(value):
        return NOT_APPLICABLE
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def describe(settings: dict[Any, Any]) -> str:
    """`name=value` for each setting that applies. A label speaks for itself."""
    return ", ".join(
        as_text(value) if name == "label" else f"{name}={as_text(value)}"
        for name, value in settings.items()
        if pd.notna(value)
    )
