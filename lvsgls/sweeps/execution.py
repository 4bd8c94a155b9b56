"""Where a sweep's jobs run: in this process, or under one of Hydra's launchers."""

import shutil
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from lvsgls.config.hooks import Hooks
from lvsgls.config.launch import Launcher
from lvsgls.config.plan import Plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import thread_count
from lvsgls.studies.budget import Budget
from lvsgls.studies.job import Job
from lvsgls.studies.records import Record
from lvsgls.sweeps.memory import check_fits
from lvsgls.sweeps.progress import Progress
from lvsgls.sweeps.runner import Runner
from lvsgls.sweeps.sharing import SharedPasses
from lvsgls.sweeps.tasks import Task, TaskFolder, run_with_hooks

Announce = Callable[[Job, Record], object]
Errors = list[tuple[Job, str]]  # that happened outside any trial
_FEWER_AT_ONCE = {
    "joblib": "Lower hydra.launcher.n_jobs.",
    "local": "Use hydra/launcher=local, which has n_jobs.",
}


class Execution:
    """Making it refuses a launcher or a Hydra setting that cannot work, and writes nothing."""

    def __init__(self, plan: Plan, runner: Runner, tell: Callable[[str], object]) -> None:
        self.plan, self.runner, self.tell = plan, runner, tell
        self.launcher = Launcher.named_by(plan, runner.output / "launcher")
        self.hooks = Hooks.asked_by(plan, runner.output, self.launcher.kind != "serial")
        if not plan.options.dry_run:
            self.launcher.check_is_present()

    def check_budget(self, budget: Budget) -> None:
        """Refuse a job that cannot fit where it will run."""
        launcher = self.launcher
        if (asked := launcher.memory()) and budget.memory > asked[0]:
            raise LvsglsError(
                f"It needs about {budget.memory / 1e9:.1f} GB of memory, and hydra.launcher.{asked[1]} gives it "
                f"{asked[0] / 1e9:.1f} GB. Raise that, or make the job smaller. {budget.remedy}"
            )
        if launcher.shares_this_machine:
            check_fits(
                budget, launcher.jobs_at_once(len(self.plan.jobs)), _FEWER_AT_ONCE.get(launcher.kind, "")
            )

    def run(self, budgets: Mapping[Job, Budget], announce: Announce) -> Errors:
        """Run these jobs, each of which writes its own records."""
        launcher = self.launcher
        # joblib would run one job at a time in this process too.
        runs_here = launcher.kind == "serial" or (launcher.kind == "joblib" and launcher.jobs_at_once(2) == 1)
        with self.hooks.around_run() if self.hooks else nullcontext():
            errors = (self._run_here if runs_here or not budgets else self._launch)(budgets, announce)
            if self.hooks and self.hooks.classes:  # a callback at the end may read them
                from lvsgls.reporting.results import write_results

                write_results(self.runner.output)
        return errors

    def _passes(self, jobs: Sequence[Job], runs_here: bool = False) -> SharedPasses:
        """A pass lies outside every job, so none is made if a job's environment or folder may matter."""
        is_apart = self.hooks and self.hooks.asked & {"job.env_set", "job.chdir"}
        shared = jobs if self.launcher.shares_this_machine and not is_apart else []
        return SharedPasses(self.runner, shared, runs_here)

    def _run_here(self, budgets: Mapping[Job, Budget], announce: Announce) -> Errors:
        passes, errors = self._passes(list(budgets), runs_here=True), Errors()
        for job in budgets:
            passes.prepare(job)
            try:
                if not self.hooks:
                    self.runner.run(job, partial(announce, job))
                    continue
                self.hooks.result, error = run_with_hooks(
                    self.runner, job, self.hooks.of(job), partial(announce, job)
                )
                if error:
                    raise error
            except LvsglsError as fault:
                errors.append((job, str(fault)))
        return errors

    def _threads(self, jobs: int) -> int | None:
        """For each job. None is all that its machine gives it."""
        stated = self.plan.options.threads
        if not self.launcher.shares_this_machine:
            return stated or self.launcher.settings.get("cpus_per_task")
        share = max(1, thread_count() // self.launcher.jobs_at_once(jobs))
        return min(share, self.launcher.settings.get("cpus_per_task") or share)

    def _launch(self, budgets: Mapping[Job, Budget], announce: Announce) -> Errors:
        jobs, hooks, count = list(budgets), self.hooks, self._threads(len(budgets))
        passes = self._passes(jobs)
        for job in jobs:
            passes.prepare(job)
        folder = TaskFolder(self.runner.output / "launcher" / f"tasks-{uuid.uuid4().hex[:8]}")
        progress, is_in_use = Progress(folder, self.runner, jobs, announce), False
        try:
            tasks = (Task(job, budgets[job], count, hooks.of(job) if hooks else None) for job in jobs)
            folder.write(tasks, self.runner)
            if self.launcher.kind in ("local", "slurm"):
                from lvsgls.sweeps.submission import LocalQueue, SlurmQueue

                queue = (SlurmQueue if self.launcher.kind == "slurm" else LocalQueue)(
                    self.launcher, progress, self.tell
                )
                try:
                    queue.run()
                finally:
                    is_in_use = self.launcher.kind == "slurm" and bool(queue.running())
            else:
                _run_under_plugin(self.launcher, progress)
        finally:
            if not is_in_use:
                shutil.rmtree(folder.path, ignore_errors=True)
                with suppress(OSError):
                    folder.path.parent.rmdir()
        return progress.errors


def _run_under_plugin(launcher: Launcher, progress: Progress) -> None:
    """One killed worker takes all of joblib's with it. The jobs that were under way then run again, each alone."""
    batches = [sorted(progress.unfinished)]
    with _fresh_workers() if launcher.kind == "joblib" else nullcontext():
        while batches:
            numbers, cause = batches.pop(), "The launcher ended the job without a result."
            progress.begun.clear()
            with _followed(progress):
                try:
                    launcher.launch(progress.folder, numbers)
                except Exception as error:
                    cause = _cause(error)
            left = [number for number in numbers if number in progress.unfinished]
            suspects = [number for number in left if number in progress.begun]
            if suspects and (rest := [number for number in left if number not in suspects]):
                batches.append(rest)
            if len(suspects) > 1:
                batches += [[number] for number in reversed(suspects)]
            else:
                for number in suspects or left:
                    progress.end(number, cause)


def _cause(error: Exception) -> str:
    if type(error).__name__ == "TerminatedWorkerError":
        return "The job was killed, or crashed. If memory ran out, lower hydra.launcher.n_jobs."
    if type(error).__name__ == "TimeoutError":
        return "The job ran out of time. Raise hydra.launcher.timeout."
    return f"The launcher stopped: {type(error).__name__}: {error}"


@contextmanager
def _followed(progress: Progress) -> Iterator[None]:
    """Take in the news on a thread, while a plugin blocks this one."""
    is_over = threading.Event()

    def follow() -> None:
        while not is_over.wait(0.1):
            progress.update()

    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
    progress.update()


@contextmanager
def _fresh_workers() -> Iterator[None]:
    """joblib keeps its workers for later calls, with the folder, environment and memory that they had."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped")  # it replaces one whose memory has grown
            yield
    finally:
        get_reusable_executor(reuse=True).shutdown()
