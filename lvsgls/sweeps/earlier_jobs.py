"""Continuing a job that a result folder of format 1 began, under settings that are spelled otherwise today."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lvsgls.studies.job import Job
from lvsgls.studies.records import Record, job_name, read_record


class Home(NamedTuple):
    """Where a job's records go, and what they say of it."""

    folder: str
    settings: dict[str, Any]
    inputs: dict[str, str]


def earlier_jobs(output: Path) -> dict[str, Record]:
    """A record of each job's folder that is not named by its settings as they read today."""
    found = {}
    for folder in sorted(output.glob("jobs/*")):
        path = next(folder.glob("trial-*.json"), None)
        if path and (record := read_record(path)) and folder.name != job_name(record.settings):
            found[folder.name] = record
    return found


def home_of(
    job: Job, inputs: dict[str, str], earlier: Mapping[str, Record], is_balanced: Callable[[], bool]
) -> Home:
    """An earlier job is the same if it differs only in settings that change nothing on these images."""
    settings = job.settings()
    for folder, record in earlier.items():
        stored = record.settings
        differing = {key for key, value in settings.items() if key not in stored or stored[key] != value}
        has_same_inputs = sorted(record.inputs.values()) == sorted(inputs.values())
        if has_same_inputs:  # the data's fingerprint would show any copies
            differing.discard("dataset.find_copies")
        if differing == {"classifier.priors"} and settings["classifier.priors"] == "equal" and is_balanced():
            differing.clear()
        if not differing and stored.keys() <= job.all_settings().keys():  # it recorded idle settings too
            return Home(folder, stored, record.inputs if has_same_inputs else inputs)
    return Home(job_name(settings), settings, inputs)
