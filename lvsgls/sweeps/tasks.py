"""Jobs for other processes, and their news, as files in a folder that all of them see.

FOLDER/data-K.pickle    a data set, listed, hashed and searched for copies once for all its jobs
FOLDER/task-N.pickle    one job, with its runner and the name of its data set's file
FOLDER/news/            a file for each thing that a worker tells; it is deleted once read
"""

import json
import logging
import os
import pickle
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.data.dataset import Dataset
from lvsgls.storage.files import atomic_path
from lvsgls.studies.budget import Budget
from lvsgls.studies.job import Job
from lvsgls.studies.records import Record
from lvsgls.sweeps.memory import check_fits
from lvsgls.sweeps.runner import Runner

if TYPE_CHECKING:
    from lvsgls.config.hooks import JobHooks, JobReturn


class _TrialFailed(LvsglsError):
    """For Hydra's callbacks. The sweep learns of it from the trial's record."""


def run_with_hooks(
    runner: Runner,
    job: Job,
    hooks: JobHooks,
    announce: Callable[[Record], object],
    identifier: str | None = None,
) -> tuple[JobReturn, BaseException | None]:
    """Hydra's result, whose value is each metric's mean, and the error that happened outside any trial."""
    from lvsgls.config.hooks import error_of

    def announce_and_log(record: Record) -> None:
        announce(record)
        if hooks.logs_trials:
            fold = f" fold {record.fold}" * (record.fold is not None)
            logging.getLogger("lvsgls").info(
                "Trial %s%s: %s", record.trial, fold, record.error or record.metrics
            )

    def task() -> dict[str, float]:
        runner.run(job, announce_and_log)
        if failed := runner.missing(job):
            raise _TrialFailed(failed[0].error)
        metrics = [record.metrics for record in runner.records(job)]
        return {name: fmean(each[name] for each in metrics if name in each) for name in metrics[0]}

    error = error_of(result := hooks.run(task, identifier))
    return result, None if isinstance(error, _TrialFailed) else error


@dataclass
class Task:
    """A job, and how a worker is to run it."""

    job: Job
    budget: Budget
    threads: int | None
    hooks: JobHooks | None


@dataclass(frozen=True)
class TaskFolder:
    """Both sides' view of the folder. Calling it runs a task, so it is all that a launcher has to send."""

    path: Path
    import_path: tuple[str, ...] = field(default_factory=lambda: tuple(map(os.path.abspath, sys.path)))

    def write(self, tasks: Iterator[Task], runner: Runner) -> None:
        from lvsgls.sweeps.pickling import pickled, users_modules

        (self.path / "news").mkdir(parents=True)
        files, modules = dict[Dataset, str](), users_modules()
        for number, task in enumerate(tasks):
            if (dataset := runner.dataset(task.job)) not in files:
                files[dataset] = f"data-{len(files)}.pickle"
                (self.path / files[dataset]).write_bytes(pickle.dumps(dataset))
            parcel = task, runner.for_worker(task.job), files[dataset]
            (self.path / f"task-{number}.pickle").write_bytes(pickled(parcel, modules))

    def __call__(self, number: int, identifier: str) -> None:
        self.tell(number, "began")
        try:
            self._run(number, identifier)
        except Exception as error:
            is_ours = isinstance(error, LvsglsError)
            self.tell(number, "ended", str(error) if is_ours else f"{type(error).__name__}: {error}")
        else:
            self.tell(number, "ended")

    def _run(self, number: int, identifier: str) -> None:
        sys.path += [place for place in self.import_path if place not in sys.path]
        task, runner, data_file = pickle.loads((self.path / f"task-{number}.pickle").read_bytes())
        runner.use_dataset(task.job, _dataset(self.path / data_file))

        def announce(record: Record) -> None:
            self.tell(number, "trial", str(record.location))

        check_fits(task.budget)
        with threads(task.threads):
            if not task.hooks:
                runner.run(task.job, announce)
            elif error := run_with_hooks(runner, task.job, task.hooks, announce, identifier)[1]:
                raise error

    def tell(self, number: int, kind: str, text: str = "") -> None:
        with atomic_path(self.path / "news" / f"{time.time_ns()}-{uuid.uuid4().hex}.json") as partial:
            partial.write_text(json.dumps([number, kind, text]), "utf-8")

    def news(self) -> Iterator[tuple[int, str, str]]:
        """What workers have told since the last call."""
        with suppress(OSError):
            os.utime(self.path / "news")  # makes NFS list it afresh
        for path in sorted(self.path.glob("news/*.json")):
            number, kind, text = json.loads(path.read_bytes())
            path.unlink()
            yield number, kind, text


@lru_cache(maxsize=1)
def _dataset(path: Path) -> Dataset:
    return pickle.loads(path.read_bytes())
