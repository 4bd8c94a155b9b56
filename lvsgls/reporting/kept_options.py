"""The options that a folder keeps from its last report, and which of them still fit."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.axes import group_numbers, identifying, settings_rows
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.reporting.options import (
    OTHER_COLUMNS,
    PLACES,
    PlotOptions,
    check_plot_options,
    is_set,
    items_in,
    names_in,
)
from lvsgls.reporting.saved import data_columns
from lvsgls.reporting.sweeps import as_sweep, outcome_numbers

OPTIONS = "plot.json"


def with_kept_options(given: PlotOptions, folders: list[Path]) -> PlotOptions:
    path = next((folder / OPTIONS for folder in folders if (folder / OPTIONS).is_file()), None)
    try:
        kept = PlotOptions(**json.loads(path.read_bytes())) if path else PlotOptions()
    except ValueError, TypeError:
        raise LvsglsError(f"{path} is damaged. Correct it or delete it.") from None
    new = {name: value for name, value in vars(given).items() if value is not None}
    # A setting that is given a new place leaves its old one.
    moved = {key for place in (*PLACES, "average") for key in names_in(new.get(place))}
    kept = replace(kept, **{place: None for place in PLACES if moved & set(names_in(getattr(kept, place)))})
    kept.average = [name for name in names_in(kept.average) if name not in moved] or None
    if isinstance(kept.names, dict) and new.get("names"):  # so that one can rename a thing at a time
        new["names"] = kept.names | new["names"]
    return replace(kept, **{name: value if is_set(value) else None for name, value in new.items()})


def usable_options(
    results: pd.DataFrame, kept: PlotOptions, given: PlotOptions, notes: list[str]
) -> PlotOptions:
    """Leave out, with a note, kept options that these results lack: an unfinished sweep may, or another one."""
    typed = [name for name, value in vars(given).items() if value is not None]
    if "metric" not in typed and ":" in str(kept.metric):  # a folder from elsewhere must not run code
        notes.append(
            f"The metric {kept.metric} is a function, which runs only when plot.metric names it again."
        )
        kept = replace(kept, metric=None)
    if "columns" not in typed and ":" in str(kept.columns):
        notes.append("The columns that are functions run only when plot.columns names them again.")
        kept = replace(kept, columns=[name for name in items_in(kept.columns) if ":" not in name] or None)
    rows = results.drop_duplicates(identifying(results) or None)
    records = results.filter(["record"]).groupby(group_numbers(results, [FINGERPRINT])).last()
    columns = {name: None for record in records.to_numpy().ravel() for name in data_columns(record)}
    usable = check_plot_options(kept, settings_rows(rows), typed, outcome_numbers(results), columns)
    if usable.metric and "metric" not in typed and not _gives(results, usable.metric):
        usable.metric = None
    metrics = [name for name in usable.columns or () if name not in OTHER_COLUMNS]
    if "columns" not in typed and not all(_gives(results, name) for name in metrics):
        usable.columns = None
    for name, value in vars(kept).items():
        if is_set(value) and getattr(usable, name) is None:
            notes.append(
                f"The option {name}={value} of {OPTIONS} does not fit these results and is not used."
            )
    return usable


def _gives(results: pd.DataFrame, metric: str) -> bool:
    try:
        as_sweep(results, metric)
    except LvsglsError:
        return False
    return True
