"""Result folders as one tidy table, with a row per configuration and trial.

The columns before `trial` are the settings, named and spelled as typed. Those after it are outcomes.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.reporting.spreadsheet import restore_text, write_csv
from lvsgls.studies.records import Record, read_details, read_record, read_records

GROUPS = ("dataset", "descriptor", "encoder", "classifier")
FINGERPRINT = "data.fingerprint"
# The columns that add up to a trial's work, saved or not.
COMPUTING_TIMES = r"^time\.(?!total$|compile$|cache_)"

_SETTING_ORDER = ("study", *GROUPS, "channels")
_OUTCOME_GROUPS = ("paper", "chosen", "time", "count", "data", "version")
_LAST_OUTCOMES = ("error", "split", "job", "revision", "record")
_TEXT_COLUMNS = {"label", "dataset.root", "data.notes", FINGERPRINT, *_LAST_OUTCOMES}
_BASELINES_FIRST = ("null", "none", "mean", "glc", "gls", "demo", "scene15")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def load_results(*folders: str | PathLike[str]) -> pd.DataFrame:
    """The trials of one or more result folders, finished or not.

    A trial that several folders hold counts once. A folder without records is read from its results.csv.
    The `record` column is the path of each trial's record, where it has one.
    """
    if not folders:
        raise LvsglsError("Name at least one result folder.")
    tables = [_read_folder(expanded(folder)) for folder in folders]
    settings = [name for names, _ in tables for name in names]
    results = _tidy(settings, [row for _, rows in tables for row in rows])
    failed = results["status"] != "ok"
    identity = results.filter([*settings_of(results), "trial", "revision", FINGERPRINT])
    successes_first = identity.apply(ranks).iloc[np.argsort(failed, kind="stable")]
    # A failed trial may not have learned its fingerprint.
    retried = failed & successes_first.drop(columns=FINGERPRINT, errors="ignore").duplicated().sort_index()
    return results[~(successes_first.duplicated().sort_index() | retried)].reset_index(drop=True)


def write_results(output: Path) -> pd.DataFrame:
    """Collect a folder's records into results.csv, and those of earlier data or code into superseded.csv."""
    output.mkdir(parents=True, exist_ok=True)
    with FileLock(output / ".lock"):  # or a job that read fewer records might write last
        current, superseded = (_tidy(*_rows(output, records)) for records in read_records(output))
        write_frame(output / "results.csv", current.drop(columns="record", errors="ignore"))
        if len(superseded):
            write_frame(output / "superseded.csv", superseded.drop(columns="record"))
        else:
            (output / "superseded.csv").unlink(missing_ok=True)
    return current


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Write a table as spreadsheet-safe CSV."""
    cells = frame.astype(object).where(frame.notna(), None)
    write_csv(path, [list(frame.columns), *cells.to_numpy().tolist()])


def load_details(results: pd.DataFrame) -> Iterator[dict[str, Array]]:
    """The saved arrays (predictions, weight maps, thumbnails) of those rows that have any."""
    for path in map(Path, results.get("record", pd.Series()).dropna()):
        if (record := read_record(path)) and (details := read_details(path.parents[2], record)):
            yield details


def settings_of(results: pd.DataFrame) -> list[str]:
    """The names of the settings."""
    columns = list(results.columns)
    if "trial" not in columns:
        raise LvsglsError(
            "Results need a `trial` column, after the settings. load_results gives such a table."
        )
    return columns[: columns.index("trial")]


def ranks(column: pd.Series) -> Array:
    """Each value's place in natural order: missing ones, baselines, numbers, text, then lists."""
    codes, values = pd.factorize(column)
    order = sorted(range(len(values)), key=lambda index: _natural_key(values[index]))
    return np.append(np.argsort(order) + 1, 0)[codes]


def _natural_key(value: Any) -> tuple[int, Any]:
    if not isinstance(value, str):
        return 1, value
    if value in _BASELINES_FIRST:
        return 0, _BASELINES_FIRST.index(value)
    parts = [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", value))]
    return (3 if value.startswith("[") else 2), parts


def _read_folder(folder: Path) -> tuple[list[str], list[dict[str, Any]]]:
    current, superseded = read_records(folder)
    if current:
        return _rows(folder, current)
    if superseded:
        raise LvsglsError(f"All results in {folder} are for earlier images or code. Run the sweep again.")
    path = folder if folder.is_file() else folder / "results.csv"
    try:
        table = pd.read_csv(path, dtype=object, na_filter=False)
    except FileNotFoundError:
        raise LvsglsError(f"{folder} holds no results. Name the `output` folder of a run.") from None
    except ValueError as error:
        raise LvsglsError(f"{path} is not a table of results: {error}") from None
    if table.empty or not {"trial", "status"} <= set(table.columns):
        raise LvsglsError(f"{path} holds no results: it needs rows with a `trial` and a `status`.")
    names = list(table.columns)
    return settings_of(table), [
        {name: cell_value(name, cell) for name, cell in zip(names, row, strict=True)}
        for row in table.to_numpy().tolist()
    ]


@lru_cache(maxsize=4096)
def cell_value(name: str, cell: str) -> Any:
    """What a text stands for in the column of that name."""
    if name in _TEXT_COLUMNS:
        return restore_text(cell)
    if number := _NUMBER.fullmatch(cell):
        return float(cell) if any(number.groups()) else int(cell)
    return {"True": True, "False": False, "inf": np.inf}.get(cell, restore_text(cell))


def _rows(folder: Path, records: list[Record]) -> tuple[list[str], list[dict[str, Any]]]:
    settings = list(dict.fromkeys(name for record in records for name in record.settings))
    return settings, [_row(folder, record) for record in records]


def _row(folder: Path, record: Record) -> dict[str, Any]:
    path = record.path(folder)
    row = {name: _as_typed(value) for name, value in record.settings.items()}
    row |= {"trial": record.trial, "status": record.status, **record.metrics}
    data = record.data | {"notes": "\n".join(record.data.get("notes", ()))}
    groups: list[dict[str, Any]] = [
        record.paper,
        record.chosen,
        record.times,
        record.counts,
        data,
        record.versions,
    ]
    for prefix, group in zip(_OUTCOME_GROUPS, groups, strict=True):
        row |= {f"{prefix}.{name}": _as_typed(value) for name, value in group.items() if value is not None}
    row |= {"error": record.error, "split": record.split, "record": str(path)}
    return row | {"job": path.parent.name, "revision": path.stem.rpartition("-")[2]}


def _as_typed(value: Any) -> Any:
    """Lists and null become text, so that they can be grouped by and null differs from "does not apply"."""
    if value is None or isinstance(value, list | dict):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return value


def _tidy(settings: Iterable[str], rows: list[dict[str, Any]]) -> pd.DataFrame:
    settings = sorted(dict.fromkeys(settings), key=_setting_place)
    outcomes = dict.fromkeys(["trial", "status"])
    for keys in dict.fromkeys(map(tuple, rows)):
        outcomes |= dict.fromkeys(name for name in keys if name not in settings)
    names = [*settings, *sorted(outcomes, key=_outcome_place)]
    results = pd.DataFrame({name: _column([row.get(name) for row in rows]) for name in names})
    groups_first = sorted(settings, key=lambda name: name not in ("study", *GROUPS))
    order = [name for name in (*groups_first, "revision", "trial") if name in results]
    return results.iloc[np.lexsort([ranks(results[name]) for name in reversed(order)])].reset_index(drop=True)


def _setting_place(name: str) -> tuple[int, bool]:
    group = name.partition(".")[0]
    return (_SETTING_ORDER.index(group) if group in _SETTING_ORDER else len(_SETTING_ORDER)), "." in name


def _outcome_place(name: str) -> int:
    later = (*_OUTCOME_GROUPS, *_LAST_OUTCOMES)
    group = name.partition(".")[0]
    return later.index(group) if group in later else -1


def _column(values: list[Any]) -> pd.Series:
    """A column in which integers stay integers, even beside gaps or text."""
    values = [None if value == "" else value for value in values]
    kinds = set(map(type, values))
    if kinds == {int, type(None)}:
        return pd.Series(values, dtype="Int64")
    return pd.Series(values)
