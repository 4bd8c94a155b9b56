"""Continuing a job that a result folder of format 1 began, under settings that are spelled otherwise today."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lvsgls.studies.job import Job
from lvsgls.studies.records import Record, job_name, read_record


class Home(NamedTuple):
    """Where a job's records go, and what they say of it."""

    folder: str
    settings: dict[str, Any]
    inputs: dict[str, str]


class EarlierJobs:
    def __init__(self, output: Path) -> None:
        self.output = output

    @cached_property
    def _records(self) -> dict[str, Record]:
        """One of each folder that is not named by its settings as they read today."""
        firsts = {
            folder.name: next(folder.glob("trial-*.json"), None)
            for folder in sorted(self.output.glob("jobs/*"))
        }
        records = {name: path and read_record(path) for name, path in firsts.items()}
        return {
            name: record for name, record in records.items() if record and name != job_name(record.settings)
        }

    def home(self, job: Job, inputs: Mapping[str, str], is_balanced: Callable[[], bool]) -> Home:
        """An earlier job is the same if it differs only in settings that change nothing on these images."""
        settings = job.settings()
        for folder, record in self._records.items():
            stored, has_same_inputs = (
                record.settings,
                sorted(record.inputs.values()) == sorted(inputs.values()),
            )
            differing = {key for key, value in settings.items() if key not in stored or stored[key] != value}
            if has_same_inputs:  # the data's fingerprint would show any copies
                differing.discard("dataset.find_copies")
            if (
                differing == {"classifier.priors"}
                and settings["classifier.priors"] == "equal"
                and is_balanced()
            ):
                differing.clear()
            if (
                not differing and stored.keys() <= job.all_settings().keys()
            ):  # format 1 recorded idle settings too
                return Home(folder, stored, dict(record.inputs if has_same_inputs else inputs))
        return Home(job_name(settings), settings, dict(inputs))
