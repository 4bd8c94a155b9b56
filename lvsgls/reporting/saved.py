"""The arrays that trials saved beside their records."""

from collections.abc import Collection, Iterable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.studies.metrics import METRICS, Metric
from lvsgls.studies.predictions import COLUMN, PER_IMAGE, Arrays


def load_arrays(records: Iterable[object], names: Collection[str] | None = None) -> dict[str, Array]:
    """One trial's arrays, or those named, given the `record` of each of its folds. Empty if any are lost.

    The folds' test images are pooled. Other arrays, such as weight maps, are the first fold's.
    """
    folds = [_load(record, names) for record in records]
    if not (folds and all(folds)):
        return {}
    pooled = dict(folds[0])
    for name in pooled if len(folds) > 1 else ():
        if (name in PER_IMAGE or name.startswith(COLUMN)) and all(name in fold for fold in folds):
            pooled[name] = np.concatenate([fold[name] for fold in folds])
    return pooled


def _load(record: object, names: Collection[str] | None) -> dict[str, Array]:
    try:
        with Path(str(record)).with_suffix(".npz").open("rb") as file, np.load(file) as saved:
            arrays = {name: saved[name] for name in saved.files if names is None or name in names}
    except Exception:  # NumPy, zipfile and zlib raise many types on damaged files
        return {}
    if "folder" in arrays and "files" in arrays:
        arrays["files"] = np.strings.add(arrays.pop("folder"), arrays["files"])
    return arrays


def data_columns(record: object) -> list[str]:
    """The names of the data's own columns that a trial saved."""
    try:
        with ZipFile(Path(str(record)).with_suffix(".npz")) as saved:
            names = [name.removesuffix(".npy") for name in saved.namelist()]
    except OSError, BadZipFile:
        return []
    return [name.removeprefix(COLUMN) for name in names if name.startswith(COLUMN)]


def units_of(arrays: Arrays) -> Array:
    """Each test image's unit. Format 1 has none, so there each name is one."""
    if "units" in arrays:
        return arrays["units"]
    return pd.util.hash_array(arrays["names"].astype(object), categorize=False)


def needed_by(metric: Metric) -> set[str]:
    """The arrays that a metric and its intervals read. The scores are far the largest."""
    return {"classes", "truth", "predicted", "units", *METRICS, *["log_odds", "margin"] * metric.needs_scores}
