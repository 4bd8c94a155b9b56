"""Result folders as one tidy table, with a row per configuration, trial and fold."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lvsgls.core.errors import LvsglsError
from lvsgls.core.paths import expanded
from lvsgls.reporting.axes import identifying, ranks
from lvsgls.reporting.columns import FINGERPRINT, outcome_place, setting_place
from lvsgls.reporting.output import RESULTS, SUPERSEDED, publish
from lvsgls.reporting.results_file import read_results_file
from lvsgls.reporting.saved import load_arrays
from lvsgls.reporting.spreadsheet import csv_bytes
from lvsgls.storage.locks import locked
from lvsgls.studies.metrics import OUTCOME_GROUPS, trial_metrics
from lvsgls.studies.naming import GROUPS, typed
from lvsgls.studies.records import Record, read_records

_TRIAL_NAMES = ("job", "revision", "trial", "fold")


def load_results(*folders: str | PathLike[str]) -> pd.DataFrame:
    """The trials of one or more result folders, finished or not.

    Parameters
    ----------
    *folders : str or path
        A run's `output` folder, or a results.csv. A folder without records is read from its results.csv. A
        trial that several folders hold counts once.

    Returns
    -------
    DataFrame
        A row per configuration, trial and fold: the settings as they are typed, `trial`, `fold` if there are
        folds, `status`, the metrics, and the groups `paper.*`, `chosen.*`, `time.*`, `count.*`, `data.*` and
        `version.*`. `record` is the path of each trial's record, through which its predictions are found.

    Examples
    --------
    >>> _ = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8", "output=first")
    >>> lvsgls.load_results("first")[["encoder", "trial", "status"]]
      encoder  trial status
    0    mean      0     ok
    1     gls      0     ok
    """
    if not folders:
        raise LvsglsError("Name at least one result folder.")
    tables = [_read_folder(expanded(folder)) for folder in folders]
    settings = [name for names, _ in tables for name in names]
    results = _tidy(settings, [row for _, rows in tables for row in rows])
    failed = results["status"] != "ok"
    identity = results.filter([*identifying(results), "trial", "fold"])
    successes_first = identity.apply(ranks).iloc[np.argsort(failed, kind="stable")]
    # A failed trial may not have learned its fingerprint.
    retried = failed & successes_first.drop(columns=FINGERPRINT, errors="ignore").duplicated().sort_index()
    return results[~(successes_first.duplicated().sort_index() | retried)].reset_index(drop=True)


def write_results(output: Path) -> pd.DataFrame:
    """Collect a folder's records into results.csv, and those of earlier data or code into superseded.csv."""
    output.mkdir(parents=True, exist_ok=True)
    with locked(output / ".lock"):  # or a job that read fewer records might write last
        collected = [_rows(output, records) for records in read_records(output)]
        current, superseded = (_tidy(*table) for table in collected)
        files = {RESULTS: frame_bytes(current.drop(columns="record", errors="ignore"))}
        if len(superseded):
            files[SUPERSEDED] = frame_bytes(superseded.drop(columns="record"))
        trials = {_trial_name(row) for _, rows in collected for row in rows}
        kept = [name for name in (RESULTS, SUPERSEDED) if _has_others(output / name, trials, files.get(name))]
        publish(output, files, [SUPERSEDED], kept)
    return current


def _trial_name(row: dict[str, Any]) -> tuple[str, ...]:
    return tuple(typed(row.get(name)).lstrip("0") for name in _TRIAL_NAMES)


def _has_others(path: Path, trials: set[tuple[str, ...]], coming: bytes | None) -> bool:
    """Whether a table holds a result whose record is gone."""
    try:
        rows = [] if path.read_bytes() == coming else read_results_file(path)[1]
    except OSError, LvsglsError:
        return False
    return any(row["status"] == "ok" and _trial_name(row) not in trials for row in rows)


def frame_bytes(frame: pd.DataFrame) -> bytes:
    """A table as spreadsheet-safe CSV."""
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return csv_bytes([list(frame.columns), *cells])


def _read_folder(folder: Path) -> tuple[list[str], list[dict[str, Any]]]:
    current, superseded = read_records(folder)
    if current:
        return _rows(folder, current)
    if superseded:
        raise LvsglsError(f"All results in {folder} are for earlier images or code. Run the sweep again.")
    try:
        return read_results_file(folder if folder.is_file() else folder / RESULTS)
    except FileNotFoundError:
        raise LvsglsError(f"{folder} holds no results. Name the `output` folder of a run.") from None


def _rows(folder: Path, records: list[Record]) -> tuple[list[str], list[dict[str, Any]]]:
    settings = list(dict.fromkeys(name for record in records for name in record.settings))
    return settings, [_row(folder, record) for record in records]


def _row(folder: Path, record: Record) -> dict[str, Any]:
    path = (record.location or record.path(folder)).absolute()
    row = {name: _as_cell(value) for name, value in record.settings.items()}
    row |= {"trial": record.trial, "status": record.status}
    if (fold := record.fold) is not None:
        row["fold"] = fold
    if "overall_accuracy" in record.metrics and "macro_f1" not in record.metrics:  # format 1 had only two
        row |= trial_metrics(load_arrays([path], ("classes", "truth", "predicted", "margin")))
    row |= record.metrics
    data = record.data | {"notes": "\n".join(record.data.get("notes", ()))}
    groups: list[dict[str, Any]] = [
        record.paper,
        record.chosen,
        record.times,
        record.counts,
        data,
        record.versions,
    ]
    for prefix, group in zip(OUTCOME_GROUPS, groups, strict=True):
        is_choice = group is record.chosen  # where null may be what was chosen
        row |= {
            f"{prefix}.{name}": _as_cell(one) for name, one in group.items() if one is not None or is_choice
        }
    row |= {"error": record.error, "split": record.split, "record": str(path)}
    return row | {"job": path.parent.name, "revision": path.stem.rpartition("-")[2]}


def _as_cell(value: Any) -> Any:
    """Lists and null become text, so that they can be grouped by and null differs from "does not apply"."""
    return typed(value) if value is None or isinstance(value, list | dict) else value


def _tidy(settings: Iterable[str], rows: list[dict[str, Any]]) -> pd.DataFrame:
    settings = sorted(dict.fromkeys(settings), key=setting_place)
    outcomes = dict.fromkeys(["trial", "status"])
    for keys in dict.fromkeys(map(tuple, rows)):
        outcomes |= dict.fromkeys(name for name in keys if name not in settings)
    names = [*settings, *sorted(outcomes, key=outcome_place)]
    results = pd.DataFrame({name: _column([row.get(name) for row in rows]) for name in names})
    groups_first = sorted(settings, key=lambda name: name not in ("study", *GROUPS))
    order = [name for name in (*groups_first, "revision", "trial", "fold") if name in results]
    return results.iloc[np.lexsort([ranks(results[name]) for name in reversed(order)])].reset_index(drop=True)


def _column(values: list[Any]) -> pd.Series:
    """A column in which integers stay integers, even beside gaps or text."""
    values = [None if value == "" else value for value in values]
    kinds = set(map(type, values))
    if kinds == {int, type(None)}:
        return pd.Series(values, dtype="Int64")
    return pd.Series(values)
