"""Jobs under submitit: as SLURM arrays, or as processes of this machine.

Hydra's plugin gives only its settings. Its own wait would end at the first job that is lost.
"""

import getpass
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, UncompletedJobError

from lvsgls.config.launch import Launcher
from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import counted
from lvsgls.sweeps.progress import Progress
from lvsgls.sweeps.tasks import TaskFolder

_NEWS_SECONDS = 0.2
_USUAL_ARRAY_SIZE = 1001
_GONE = "GONE"  # SLURM forgets a job a few minutes after its end
_ENDINGS = {
    "TIMEOUT": "The job ran out of time. Raise hydra.launcher.timeout_min.",
    "OUT_OF_MEMORY": "The job ran out of memory. Raise hydra.launcher.mem_gb.",
    "CANCELLED": "The job was cancelled.",
    "PREEMPTED": "The job was preempted.",
    "DEADLINE": "The job missed its deadline.",
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL"), "The job's node failed."),
    **dict.fromkeys(("FAILED", "COMPLETED", _GONE), "The job was killed, or crashed."),
}


class _OutOfTime(BaseException):
    """No `Exception`, which the trial under way would take for a fault of its own."""


@dataclass
class _Submitted:
    """What submitit runs."""

    folder: TaskFolder

    def __call__(self, number: int) -> None:
        environment = submitit.JobEnvironment()
        requeue: Any = signal.getsignal(warning := environment._usr_sig())

        def on_warning(*arguments: object) -> None:
            try:
                requeue(*arguments)
            except UncompletedJobError:
                self.folder.tell(number, "timed out")
                raise _OutOfTime from None

        signal.signal(warning, on_warning)
        with suppress(_OutOfTime):
            return self.folder(number, environment.job_id)
        raise SystemExit(_ENDINGS["TIMEOUT"])

    def checkpoint(self, number: int) -> Any:
        """A job that is requeued goes on from its finished trials."""
        return submitit.helpers.DelayedSubmission(self, number)


class _Queue:
    """Submitted jobs, by their numbers, until each has ended."""

    def __init__(self, launcher: Launcher, progress: Progress, tell: Callable[[str], object]) -> None:
        self.launcher, self.progress, self.tell = launcher, progress, tell
        self.waiting, self.submitted = sorted(progress.unfinished), dict[int, Any]()

    def submit(self) -> None:
        """Start as many of the waiting jobs as may be."""
        raise NotImplementedError

    def endings(self) -> dict[int, str]:
        """The state of each job whose process is gone for good."""
        raise NotImplementedError

    def leave(self) -> None:
        """The wait was interrupted."""
        raise NotImplementedError

    def running(self) -> dict[int, Any]:
        return {number: job for number, job in self.submitted.items() if number in self.progress.unfinished}

    def _cause(self, number: int, state: str) -> str:
        cause = _ENDINGS["TIMEOUT" if number in self.progress.timed_out else state]
        if number not in self.progress.begun and cause == _ENDINGS[_GONE]:
            cause = "The job was cancelled before it began, or could not start."
        paths = self.submitted[number].paths
        return cause + f" Its log is in {paths.folder}" * paths.stdout.exists()

    def run(self) -> None:
        try:
            while self.progress.unfinished:
                self.submit()
                time.sleep(_NEWS_SECONDS)
                endings = self.endings()
                self.progress.update()  # after them, or a job that has just ended well would seem lost
                for number, state in endings.items():
                    self.progress.end(number, self._cause(number, state))
        except BaseException:
            self.leave()
            raise


class LocalQueue(_Queue):
    """submitit alone would start every job at once."""

    def submit(self) -> None:
        room = self.launcher.jobs_at_once(len(self.progress.jobs)) - len(self.running())
        for number in self.waiting[:room]:
            self.submitted[number] = self.launcher.executor().submit(_Submitted(self.progress.folder), number)
        del self.waiting[:room]

    def endings(self) -> dict[int, str]:
        return {number: _GONE for number, job in self.running().items() if job.done()}

    def leave(self) -> None:
        time.sleep(1.5)  # Ctrl-C has reached them too, and a second one would cut their own clearing up short
        for job in self.running().values():
            job.cancel()


class SlurmQueue(_Queue):
    """Each array waits for the one before it, so that array_parallelism holds for the whole sweep."""

    def __init__(self, launcher: Launcher, progress: Progress, tell: Callable[[str], object]) -> None:
        super().__init__(launcher, progress, tell)
        self.options = launcher.settings["additional_parameters"]
        self.arrays: list[str] = []
        self.size, self.is_full = self._array_size(), False
        self.started = self.asked = time.monotonic()
        self.seen_ended: set[int] = set()

    def _ask(self, command: str, *arguments: str) -> str | None:
        """None if SLURM does not answer."""
        cluster = [f"--clusters={self.options['clusters']}"] if "clusters" in self.options else []
        # A user's own filters would hide jobs that still run.
        environment = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
        with suppress(OSError, subprocess.SubprocessError):
            line = [command, *cluster, *arguments]
            return subprocess.check_output(
                line, stderr=subprocess.DEVNULL, env=environment, text=True, timeout=120
            )
        return None

    def _array_size(self) -> int:
        limits = re.findall(
            r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", self._ask("scontrol", "show", "config") or ""
        )
        return max(1, min(map(int, limits), default=_USUAL_ARRAY_SIZE))

    def submit(self) -> None:
        """A cluster may limit a user's queued jobs: what it refuses is offered again when the rest have ended."""
        while self.waiting and not (self.is_full and self.running()):
            numbers = self.waiting[: self.size]
            after = {"dependency": f"afterany:{self.arrays[-1]}"} if self.running() else {}
            executor = self.launcher.executor(additional_parameters=self.options | after)
            try:
                jobs = executor.map_array(_Submitted(self.progress.folder), numbers)
            except FailedJobError as error:
                self._refused(error, len(numbers))
                continue
            self.submitted |= dict(zip(numbers, jobs, strict=True))
            del self.waiting[: len(numbers)]
            self.arrays.append(jobs[0].job_id.partition("_")[0])
            self.is_full = False
            self.tell(f"Submitted {counted(len(numbers), 'job')} to SLURM as {self.arrays[-1]}.")

    def _refused(self, error: Exception, count: int) -> None:
        if self.running():
            self.is_full = True
        elif count > 1 and re.search(r"MaxSubmit|submit limit|job array|temporarily", str(error)):
            self.size = count // 2
        elif not self.arrays:
            raise LvsglsError(f"SLURM refused the jobs: {str(error).strip()}") from error
        else:
            while self.waiting:
                self.progress.end(self.waiting.pop(0), f"SLURM refused the job: {str(error).strip()}")

    def endings(self) -> dict[int, str]:
        """Asked ever more rarely. An ending must be seen twice, for a job may be on its way back into the queue."""
        if (now := time.monotonic()) - self.asked < min(30, max(1, (now - self.started) / 20)):
            return {}
        self.asked = now
        ended = {number: state for number, state in self._states().items() if state in _ENDINGS}
        earlier, self.seen_ended = self.seen_ended, set(ended)
        return {number: state for number, state in ended.items() if number in earlier}

    def _states(self) -> dict[int, str]:
        """From squeue, since submitit's own sacct needs accounting, which not every cluster keeps."""
        flags = (
            "--noheader",
            "--all",
            "--array",
            "--states=all",
            "--format=%i %T",
            f"--user={getpass.getuser()}",
        )
        if (listing := self._ask("squeue", *flags)) is None:
            return {number: job.state.partition(" ")[0] for number, job in self.running().items()}
        states = dict(re.findall(r"(?m)^\s*(\S+) (\w+)\s*$", listing))
        return {number: states.get(job.job_id, _GONE) for number, job in self.running().items()}

    def leave(self) -> None:
        if self.running():
            self.tell(f"\nThe submitted jobs go on. To stop them: scancel {' '.join(self.arrays)}")
