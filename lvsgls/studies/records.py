"""A result folder on disk. Each trial writes its own record, so jobs never share a file.

    OUTPUT/inputs.json                          the present fingerprint of each data set and algorithm
    OUTPUT/jobs/JOB/trial-K-REVISION.json       a `Record`
    OUTPUT/jobs/JOB/trial-K-REVISION.npz        its details: per-image predictions, weight maps, thumbnails

With folds, each has its own pair, named trial-K-fold-F-REVISION.
JOB is a digest of the settings and REVISION one of the record's inputs, so nothing is ever overwritten by a
run with other settings, images or code. docs/formats.md describes every field.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.storage.files import atomic_path
from lvsgls.storage.locks import locked
from lvsgls.studies.record_migrations import from_format_1

FORMAT = 2


@dataclass
class Record:
    """One configuration's result on one trial."""

    settings: dict[str, Any]  # resolved and named as typed: "descriptor", "encoder.grid", "seed", ...
    trial: int
    inputs: dict[str, str]  # the fingerprint of each data set and algorithm that it was computed from
    status: str = "ok"  # or "failed"
    error: str = ""
    split: str = ""  # a digest of the training and test images: equal splits make a pair
    metrics: dict[str, float] = field(default_factory=dict)  # "accuracy", "dimension", "ratio", ...
    chosen: dict[str, Any] = field(default_factory=dict)  # what "auto" became, under the setting's name
    times: dict[str, float] = field(default_factory=dict)  # seconds by stage
    counts: dict[str, int] = field(default_factory=dict)  # "train_images", "test_images", "cache_hits", ...
    data: dict[str, Any] = field(default_factory=dict)  # "fingerprint", "images", "duplicates", "notes", ...
    paper: dict[str, float] = field(default_factory=dict)  # the paper's "accuracy" and "sd", if it has them
    versions: dict[str, str] = field(default_factory=dict)
    fold: int | str | None = None  # its number, or the name of the left-out group or the user's own fold
    format: int = FORMAT
    location: Path | None = field(default=None, compare=False)  # its file; the details lie beside it

    def path(self, output: Path, job: str | None = None) -> Path:
        """Where a new record goes. `job` names a folder that an earlier release made for its settings."""
        name = f"trial-{self.trial}"
        if self.fold is not None:  # a fold's name may be any text
            name += f"-fold-{self.fold if isinstance(self.fold, int) else digest_values(self.fold)[:8]}"
        folder = output / "jobs" / (job or job_name(self.settings))
        return folder / f"{name}-{digest_values(self.inputs)[:8]}.json"


def job_name(settings: Mapping[str, Any]) -> str:
    return digest_values(settings)[:12]


def write_record(output: Path, record: Record, details: Mapping[str, Array] | None = None) -> None:
    """Store a record. It is written last, so its presence means that the trial is whole."""
    path = record.location = record.location or record.path(output)
    if details:
        with atomic_path(path.with_suffix(".npz")) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **details)
    with atomic_path(path) as partial:
        fields = {name: value for name, value in vars(record).items() if name != "location"}
        partial.write_text(json.dumps(fields, indent=1), "utf-8")


def read_record(path: Path) -> Record | None:
    """The record at `path`; None if it is missing or damaged, so that its trial runs again."""
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] <= FORMAT:
            return Record(**from_format_1(fields) if fields["format"] == 1 else fields, location=path)
    except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
        return None
    raise LvsglsError(f"{path} has result format {fields['format']}: it needs a newer lvsgls.")


def _present_inputs(output: Path) -> dict[str, str]:
    path = output / "inputs.json"
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise LvsglsError(f"{path} is damaged. Delete it and run the sweep again.") from None


def declare_inputs(output: Path, inputs: Mapping[str, str]) -> None:
    """Note the present fingerprints. Records computed from other ones become superseded."""
    output.mkdir(parents=True, exist_ok=True)
    with locked(output / ".lock"), atomic_path(output / "inputs.json") as partial:
        earlier = {name: value for name, value in _present_inputs(output).items() if name not in inputs}
        partial.write_text(json.dumps({**earlier, **inputs}, indent=1), "utf-8")


def read_records(output: Path) -> tuple[list[Record], list[Record]]:
    """All of a folder's records: those for the data and code as they are now, and the superseded ones."""
    present = _present_inputs(output)
    places = {name: place for place, name in enumerate(present)}
    paths = sorted(output.glob("jobs/*/trial-*.json"))
    records = {path: record for path in paths if (record := read_record(path))}
    agreeing = [
        path
        for path, record in records.items()
        if all(present.get(name, value) == value for name, value in record.inputs.items())
    ]
    # A data set that moved is declared under two names. Of a trial's two records, the later name's counts.
    agreeing.sort(
        key=lambda path: (
            min((places.get(name, -1) for name in records[path].inputs), default=-1),
            len(records[path].inputs),
        )
    )
    current = set(
        {(path.parent, records[path].trial, records[path].fold): path for path in agreeing}.values()
    )
    return (
        [record for path, record in records.items() if path in current],
        [record for path, record in records.items() if path not in current],
    )
