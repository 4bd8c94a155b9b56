"""Running jobs into a result folder: only the missing trials, with every failure kept as a record."""

import platform
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.meter import metered
from lvsgls.core.parallel import side_by_side
from lvsgls.core.validation import is_balanced
from lvsgls.data.dataset import Dataset, load_dataset
from lvsgls.data.settings import DatasetSettings
from lvsgls.data.sources import check_readable
from lvsgls.data.splits import Split, distinct_images, has_folds
from lvsgls.pipeline.checks import check_can_be_saved
from lvsgls.storage.cache import Cache, NoCache
from lvsgls.studies.budget import Budget
from lvsgls.studies.job import Job
from lvsgls.studies.records import Record, read_record, write_record
from lvsgls.studies.training import marked
from lvsgls.sweeps.earlier_jobs import earlier_jobs, home_of


@cache
def _versions() -> dict[str, str]:
    modules = ("lvsgls", "numpy", "numba", "scipy", "sklearn", "PIL")
    return {name: import_module(name).__version__ for name in modules} | {"python": platform.python_version()}


def _listing(job: Job) -> tuple[DatasetSettings, bool]:
    """The settings that decide which files a job reads."""
    listed = replace(job.dataset, train=None, test=None, subject="scenes", max_side=None, min_side=None)
    return listed, job.reads_arrays


@dataclass
class Runner:
    """Runs jobs into `output`. `save_model` is True for trial 0's model, or "all" to train on every image."""

    output: Path
    cache: bool = True
    save_model: bool | Literal["all"] = False
    shows_progress: bool = False
    trials_at_once: dict[Job, int] = field(default_factory=dict)  # one, unless given here
    _datasets: dict[tuple[DatasetSettings, bool], Dataset] = field(default_factory=dict)
    _splits: dict[Any, list[Split]] = field(default_factory=dict)
    _unreadable: dict[str, str] = field(default_factory=dict)
    _records: dict[Job, list[Record]] = field(default_factory=dict)

    def for_worker(self, job: Job) -> Runner:
        """One that knows only this job's records. It is small, for its data set travels apart."""
        return Runner(self.output, self.cache, self.save_model, _records={job: self.records(job)})

    def dataset(self, job: Job) -> Dataset:
        """The job's data, listed and hashed once for all jobs."""
        if (key := _listing(job)) not in self._datasets:
            with metered(self.shows_progress):
                self._datasets[key] = load_dataset(*key, self.stages())
        return self._datasets[key]

    def use_dataset(self, job: Job, dataset: Dataset) -> None:
        self._datasets[_listing(job)] = dataset

    def stages(self) -> Cache:
        return Cache() if self.cache else NoCache()

    def splits(self, job: Job, trial: int) -> list[Split]:
        key = job.study.name, job.dataset, job.reads_arrays, job.ratio, job.seed, trial
        splits = self._splits.get(key) or job.study.splits(job, self.dataset(job), trial)
        return self._splits.setdefault(key, splits) if trial < 100 else splits

    def trials(self, job: Job) -> int:
        """As many as were asked for, or one if all would give the same result."""

        def repeats_the_first(trial: int) -> bool:
            pairs = zip(self.splits(job, 0), self.splits(job, trial), strict=True)
            return all(np.array_equal(a.train, b.train) and np.array_equal(a.test, b.test) for a, b in pairs)

        is_random = job.is_random or not job.study.makes_models
        return job.trials if is_random or not all(map(repeats_the_first, range(1, job.trials))) else 1

    def records(self, job: Job) -> list[Record]:
        """The stored record of each of the job's trials and folds, or else one whose status is "missing".

        A finished one is read once. Any other may yet be written, by any process.
        """
        if job not in self._records:
            self._records[job] = self._blanks(job)
        self._records[job] = [
            record if record.status == "ok" else read_record(record.location or Path()) or record
            for record in self._records[job]
        ]
        return self._records[job]

    def _blanks(self, job: Job) -> list[Record]:
        inputs = job.inputs(self.dataset(job))
        folder, settings, inputs = home_of(job, inputs, self._earlier_jobs, partial(self._is_balanced, job))
        blanks = [
            Record(settings, trial, inputs, "missing", fold=split.fold)
            for trial in range(self.trials(job))
            for split in self.splits(job, 0)
        ]
        return [replace(blank, location=blank.path(self.output, folder)) for blank in blanks]

    @cached_property
    def _earlier_jobs(self) -> dict[str, Record]:
        return earlier_jobs(self.output)

    def _is_balanced(self, job: Job) -> bool:
        return is_balanced(self.dataset(job).labels[self.splits(job, 0)[0].train])

    def model_path(self, job: Job) -> Path | None:
        """Where the job's model goes, if one is wanted."""
        if not (self.save_model and job.study.makes_models):
            return None
        settings = job.settings()
        names = [
            re.sub(r"[^\w+]+", "_", settings[kind])[:40] for kind in ("descriptor", "encoder", "classifier")
        ]
        code = digest_values(settings, job.inputs(self.dataset(job)))[:8]
        return self.output / "models" / f"{'-'.join(names)}-{code}{'-all' * (self.save_model == 'all')}.npz"

    def missing(self, job: Job) -> list[Record]:
        return [record for record in self.records(job) if record.status != "ok"]

    def missing_splits(self, job: Job) -> list[tuple[int, Split]]:
        """The trial and the split of each missing record."""
        return [(record.trial, self._split(job, record)) for record in self.missing(job)]

    def _split(self, job: Job, record: Record) -> Split:
        return next(split for split in self.splits(job, record.trial) if split.fold == record.fold)

    def is_finished(self, job: Job) -> bool:
        path = self.model_path(job)
        return not self.missing(job) and (path is None or path.exists())

    def _model_split(self, job: Job) -> Split:
        """The images that a saved model learns from."""
        if self.save_model == "all":
            return Split(distinct_images(self.dataset(job)), np.empty(0, np.int64))
        return self.splits(job, 0)[0]

    def budget(self, job: Job) -> Budget:
        """Check all that can be checked without running the job, and estimate what it needs."""
        split = self._model_split(job) if self.model_path(job) else self.splits(job, 0)[0]
        try:
            budgets = [
                job.study.budget(each, self.dataset(job), split, self.stages()) for each in job.candidates()
            ]
        except LvsglsError as error:
            raise LvsglsError(self._explained(job, error)) from error
        for each in job.candidates() if self.model_path(job) else ():
            check_can_be_saved(each.model(), self.dataset(job).sources[split.train[0]])
        return max(budgets, key=lambda budget: budget.memory)._replace(
            cache={key: size for budget in budgets for key, size in budget.cache.items()}
        )

    def _explained(self, job: Job, error: Exception) -> str:
        """The error's message; if it is about an unreadable file, one that names them all."""
        if isinstance(error, MemoryError):
            return "It ran out of memory. dry_run=true shows what it needs."
        if not isinstance(error, LvsglsError):
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
        if not isinstance(error, Unreadable):
            return str(error)
        dataset = self.dataset(job)
        if dataset.identity not in self._unreadable:
            try:
                check_readable(dataset.sources, job.reads_arrays)
                return str(error)
            except Unreadable as all_faults:
                self._unreadable[dataset.identity] = str(all_faults)
        return self._unreadable[dataset.identity]

    def run(self, job: Job, announce: Callable[[Record], object] = lambda record: None) -> None:
        """Run the job's missing trials, then save its model if one is wanted."""
        blanks = self.missing(job)
        while blanks:
            at_once = min(self.trials_at_once.get(job, 1), len(blanks))
            whole = len(blanks) // at_once * at_once  # the rest get more threads each
            side_by_side(partial(self._run_trial, job, at_once), blanks[:whole], at_once, announce)
            blanks = blanks[whole:]
        if (path := self.model_path(job)) and not path.exists() and not self.missing(job):
            job.provenance.check()
            with metered(self.shows_progress):
                scratch = Record({}, 0, {})
                model = job.study.fitted(
                    job, self.dataset(job), self._model_split(job), scratch, self.stages()
                )
                marked(model, self.dataset(job)).save(path)

    def _run_trial(self, job: Job, at_once: int, blank: Record) -> Record:
        """Of trials that run at once, each records its share of the time."""
        dataset, split = self.dataset(job), self._split(job, blank)
        is_given = dataset.given_split is not None and not has_folds(dataset, job.dataset)
        record = Record(blank.settings, blank.trial, blank.inputs, fold=blank.fold, location=blank.location)
        record.data = dataset.summary | {"given_split": is_given}
        record.paper, record.versions = job.paper, _versions()
        arrays, model = {}, None
        with metered(self.shows_progress and at_once == 1) as meter:
            try:
                job.provenance.check()
                arrays, model = job.study.run(job, dataset, split, record, self.stages())
            except Exception as error:  # a fault in one job must not stop the others
                record.status, record.error, record.metrics = "failed", self._explained(job, error), {}
        times = dict.fromkeys(job.study.stages, 0.0) | meter.times
        times |= {f"saved.{name}": seconds for name, seconds in meter.saved.items() if seconds}
        record.times = {name: round(seconds / at_once, 4) for name, seconds in times.items()}
        record.counts = {"cache_hits": 0, "cache_misses": 0} | record.counts | dict(meter.counts)
        write_record(self.output, record, arrays)
        is_first = record.trial == 0 and split is self.splits(job, 0)[0]
        if model and is_first and self.save_model is True and (path := self.model_path(job)):
            marked(model, dataset).save(path)
        return record
