"""Running jobs into a result folder: only the missing trials, with every failure kept as a record."""

import platform
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Literal

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.meter import metered
from lvsgls.core.parallel import serial_blas
from lvsgls.data.dataset import Dataset, DatasetSettings, load_dataset
from lvsgls.data.sources import check_readable
from lvsgls.data.splits import distinct_images, split
from lvsgls.descriptors.neighborhood import Neighborhood
from lvsgls.storage.cache import Cache, NoCache
from lvsgls.studies.accuracy import fit_on, score
from lvsgls.studies.budget import Budget, estimate
from lvsgls.studies.job import Job
from lvsgls.studies.ratio import distance_ratio
from lvsgls.studies.records import Record, identifying, read_record, write_record

_STAGES = (
    "learn_encoder",
    "extract",
    "choose",
    "reduce",
    "fit",
    "predict",
    "compile",
    "cache_load",
    "cache_store",
)


@cache
def _versions() -> dict[str, str]:
    modules = ("lvsgls", "numpy", "numba", "scipy", "sklearn", "PIL")
    return {name: import_module(name).__version__ for name in modules} | {"python": platform.python_version()}


@dataclass
class Runner:
    """Runs jobs into `output`. `save_model` is True for trial 0's model, or "all" to train on every image."""

    output: Path
    cache: bool = True
    save_model: bool | Literal["all"] = False
    shows_progress: bool = False
    _datasets: dict[tuple[DatasetSettings, bool], Dataset] = field(default_factory=dict)
    _unreadable: dict[str, str] = field(default_factory=dict)
    _finished: dict[Path, Record] = field(default_factory=dict)

    def dataset(self, job: Job) -> Dataset:
        """The job's data, listed and hashed once for all jobs."""
        listed = replace(job.dataset, train=None, test=None, subject="scenes", max_side=None, min_side=None)
        key = listed, job.reads_arrays()
        if key not in self._datasets:
            self._datasets[key] = load_dataset(*key)
        return self._datasets[key]

    def stages(self) -> Cache:
        return Cache() if self.cache else NoCache()

    def records(self, job: Job) -> list[Record]:
        """The stored record of each of the job's trials, or else one whose status is "missing"."""
        settings, inputs = job.settings(), job.inputs(self.dataset(job))
        blanks = (Record(settings, trial, inputs, "missing") for trial in range(job.trials))
        return [self._stored(blank.path(self.output)) or blank for blank in blanks]

    def _stored(self, path: Path) -> Record | None:
        """A finished trial is read once. Any other may yet be written, by any process."""
        record = self._finished.get(path) or read_record(path)
        if record and record.status == "ok":
            self._finished[path] = record
        return record

    def model_path(self, job: Job) -> Path | None:
        """Where the job's model goes, if one is wanted."""
        if not self.save_model or job.study != "accuracy":
            return None
        settings = job.settings()
        names = [settings[kind][:40] for kind in ("descriptor", "encoder", "classifier")]
        code = digest_values(identifying(settings), job.inputs(self.dataset(job)))[:8]
        return self.output / "models" / f"{'-'.join(names)}-{code}{'-all' * (self.save_model == 'all')}.npz"

    def missing_trials(self, job: Job) -> list[int]:
        return [record.trial for record in self.records(job) if record.status != "ok"]

    def is_finished(self, job: Job) -> bool:
        path = self.model_path(job)
        return not self.missing_trials(job) and (path is None or path.exists())

    def budget(self, job: Job) -> Budget:
        """Check all that can be checked without running the job, and estimate what it needs."""
        dataset = self.dataset(job)
        train, test = distinct_images(dataset), np.empty(0)
        if job.study == "accuracy":
            sides = split(dataset, job.dataset, job.seed, 0)
            train, test = (train, test) if self.save_model == "all" else sides
        try:
            return estimate(job, dataset.sources[train[0]], len(train), len(test), self.stages())
        except LvsglsError as error:
            raise LvsglsError(self._explained(job, error)) from error

    def _explained(self, job: Job, error: LvsglsError) -> str:
        """The error's message; if it is about an unreadable file, one that names them all."""
        if not isinstance(error, Unreadable):
            return str(error)
        dataset = self.dataset(job)
        if dataset.identity not in self._unreadable:
            try:
                check_readable(dataset.sources, job.reads_arrays())
                return str(error)
            except Unreadable as all_faults:
                self._unreadable[dataset.identity] = str(all_faults)
        return self._unreadable[dataset.identity]

    def run(self, job: Job, announce: Callable[[Record], object] = lambda record: None) -> None:
        """Run the job's missing trials, then save its model if one is wanted."""
        dataset = self.dataset(job)
        for trial in self.missing_trials(job):
            announce(self._run_trial(job, dataset, trial))
        if (path := self.model_path(job)) and not path.exists() and not self.missing_trials(job):
            rows = (
                distinct_images(dataset)
                if self.save_model == "all"
                else split(dataset, job.dataset, job.seed, 0)[0]
            )
            job.check_code()
            with metered(self.shows_progress):
                fit_on(job.model(0, self.cache), dataset, rows).save(path)

    def _run_trial(self, job: Job, dataset: Dataset, trial: int) -> Record:
        record = Record(job.settings(), trial, job.inputs(dataset), data=dataset.summary, paper=job.paper)
        record.versions, details = _versions(), {}
        with metered(self.shows_progress) as meter:
            try:
                job.check_code()
                details = (self._ratio if job.study == "ratio" else self._accuracy)(job, dataset, record)
            except LvsglsError as error:
                record.status, record.error = "failed", self._explained(job, error)
            except MemoryError:
                record.status, record.error = (
                    "failed",
                    "It ran out of memory. dry_run=true shows what it needs.",
                )
            except Exception as error:  # a bug in one job must not stop the others
                place = traceback.extract_tb(error.__traceback__)[-1]
                record.status = "failed"
                record.error = f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"
        stages = _STAGES if job.study == "accuracy" else ()
        record.times = {
            name: round(seconds, 4) for name, seconds in (dict.fromkeys(stages, 0.0) | meter.times).items()
        }
        record.times |= {
            f"saved.{name}": round(seconds, 4) for name, seconds in meter.saved.items() if seconds
        }
        record.counts = {"cache_hits": 0, "cache_misses": 0} | record.counts | dict(meter.counts)
        write_record(self.output, record, details)
        return record

    def _accuracy(self, job: Job, dataset: Dataset, record: Record) -> dict[str, Array]:
        train, test = split(dataset, job.dataset, job.seed, record.trial)
        record.split = digest_values(dataset.keys[train], dataset.keys[test])[:16]
        record.counts = {"train_images": len(train), "test_images": len(test)}
        model = fit_on(job.model(record.trial, self.cache), dataset, train)
        if record.trial == 0 and self.save_model is True and (path := self.model_path(job)):
            model.save(path)
        return score(model, dataset, test, record)

    def _ratio(self, job: Job, dataset: Dataset, record: Record) -> dict[str, Array]:
        model = job.model(record.trial)
        channel = model.unfitted_parts()[0][0]
        assert isinstance(channel.descriptor, Neighborhood)
        rows = np.random.default_rng(model.random_state).permutation(distinct_images(dataset))[
            : job.ratio.images
        ]
        record.split, record.counts = digest_values(dataset.keys[rows])[:16], {"ratio_images": len(rows)}
        sources, stages = [dataset.sources[row] for row in rows], self.stages()
        with serial_blas():
            record.metrics, arrays = distance_ratio(
                channel.descriptor, sources, channel.sides, job.ratio.queries, model.random_state, stages
            )
        stages.trim()
        return arrays
