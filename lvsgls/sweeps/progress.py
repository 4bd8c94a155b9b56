"""What the waiting process knows of the jobs that run in others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from lvsgls.studies.job import Job
from lvsgls.studies.records import Record, read_record, write_record
from lvsgls.sweeps.runner import Runner
from lvsgls.sweeps.tasks import TaskFolder


class Progress:
    """Jobs go by their numbers in `jobs`."""

    def __init__(
        self,
        folder: TaskFolder,
        runner: Runner,
        jobs: Sequence[Job],
        announce: Callable[[Job, Record], object],
    ) -> None:
        self.folder, self.runner, self.jobs, self.announce = folder, runner, jobs, announce
        self.unfinished = set(range(len(jobs)))
        self.begun: set[int] = set()
        self.timed_out: set[int] = set()
        self.errors: list[tuple[Job, str]] = []  # that no trial's record holds
        self._announced: set[Path | None] = set()

    def update(self) -> None:
        """Take in the workers' news."""
        for number, kind, text in self.folder.news():
            if kind == "began":
                self.begun.add(number)
            elif kind == "timed out":
                self.timed_out.add(number)
            elif kind == "trial":
                self._announce_once(self.jobs[number], read_record(Path(text)))
            else:
                self.end(number, text)

    def _announce_once(self, job: Job, record: Record | None) -> None:
        if record and record.location not in self._announced:
            self._announced.add(record.location)
            self.announce(job, record)

    def end(self, number: int, cause: str) -> None:
        """The job runs no more. If that has a cause, each trial that it did not reach fails with it."""
        if number not in self.unfinished:
            return
        self.unfinished.remove(number)
        job = self.jobs[number]
        if not cause:
            return
        unreached = [record for record in self.runner.missing(job) if record.location not in self._announced]
        for record in unreached:
            data, times = self.runner.dataset(job).summary, {"total": 0.0}
            failed = replace(record, status="failed", error=cause, data=data, paper=job.paper, times=times)
            write_record(self.runner.output, failed)
            self._announce_once(job, failed)
        if not unreached:
            self.errors.append((job, cause))
