"""The settings in a table of results: which they are, which were swept, their order and their spelling."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting.columns import FINGERPRINT, is_outcome, is_setting, setting_place
from lvsgls.studies.naming import GROUPS, combine, telling_apart, typed

NOT_APPLICABLE = "\N{EN DASH}"
_BASELINES_FIRST = ("null", "none", "mean", "glc", "gls", "demo", "scene15")


def settings_of(results: pd.DataFrame) -> list[str]:
    """The names of the settings, wherever their columns stand.

    A column of the user's own is one if it stands before `trial`, and is the same in all trials of a job.
    """
    if "trial" not in results:
        raise LvsglsError("Results need a `trial` column. load_results gives such a table.")
    columns = list(results.columns)
    own = [name for name in columns[: columns.index("trial")] if not (is_setting(name) or is_outcome(name))]
    if own and "job" in results:
        own = [name for name in own if results.groupby("job")[name].nunique(dropna=False).max() == 1]
    return sorted((name for name in columns if is_setting(name) or name in own), key=setting_place)


def identifying(results: pd.DataFrame) -> list[str]:
    """The settings, and the columns that tell rows of other images or code apart."""
    return [*settings_of(results), *(name for name in (FINGERPRINT, "revision") if name in results)]


def settings_rows(results: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row's identifying values, without those that do not apply."""
    names = identifying(results)
    cells = results[names].astype(object)
    return [
        {name: value for name, value, applies in zip(names, row, mask, strict=True) if applies}
        for row, mask in zip(cells.to_numpy().tolist(), cells.notna().to_numpy().tolist(), strict=True)
    ]


def swept_settings(
    results: pd.DataFrame, prefer: Iterable[str | None] = (), averaged: Sequence[str] = ()
) -> list[str]:
    """A small set of columns that tells all configurations apart, with `prefer` and `averaged` if they vary."""
    settings, names = settings_of(results), identifying(results)
    preferred = [name for name in prefer if name]
    for name in (*preferred, *averaged):
        if name not in names:
            raise unknown_choice("setting", name, swept_settings(results) or settings)
    codes = pd.DataFrame({name: ranks(results[name]) for name in names})
    distinct = codes[settings].drop_duplicates()
    provenance = _provenance_axes(codes[succeeded(results)], settings) if names else []
    chosen = telling_apart(
        {name: distinct[name].to_numpy() for name in settings},
        first=[*provenance, *(name for name in preferred if name in GROUPS)],
        then=[*preferred, *averaged],
    )
    if "dataset.test" in chosen and not {"dataset.test", "dataset.train"} & {*preferred, *averaged}:
        other = ["dataset.train" if name == "dataset.test" else name for name in chosen]
        if len(distinct.filter(set(other)).drop_duplicates()) == len(distinct):
            chosen = other  # where both sizes change, the training size is the point
    return [name for name in names if name in chosen or name in provenance]


def succeeded(results: pd.DataFrame) -> Array:
    return results["status"].eq("ok").to_numpy(bool) if "status" in results else np.ones(len(results), bool)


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


def group_numbers(frame: pd.DataFrame, columns: Iterable[str]) -> Array:
    """0, 1, ... for the distinct combinations of those of these columns that it has, in natural order."""
    return combine([np.zeros(len(frame), int), *(ranks(frame[name]) for name in columns if name in frame)])


def ranks(column: pd.Series) -> Array:
    """Each value's place in natural order: missing ones (0), baselines, numbers, text, then lists."""
    codes, values = pd.factorize(column)
    order = sorted(range(len(values)), key=list(map(_natural_key, values)).__getitem__)
    return np.append(np.argsort(order) + 1, 0)[codes]


def _natural_key(value: Any) -> tuple[int, Any]:
    if not isinstance(value, str):
        return 1, value
    if value in _BASELINES_FIRST:
        return 0, _BASELINES_FIRST.index(value)
    parts = [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", value))]
    return (3 if value.startswith("[") else 2), parts


def as_text(value: Any) -> str:
    """A cell as it is typed."""
    return NOT_APPLICABLE if pd.isna(value) else typed(value)


def describe(settings: Mapping[Any, Any]) -> str:
    """`name=value` for each setting that applies. A label speaks for itself."""
    return ", ".join(
        as_text(value) if name == "label" else f"{name}={as_text(value)}"
        for name, value in settings.items()
        if pd.notna(value)
    )
