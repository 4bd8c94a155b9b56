"""Where a sweep's jobs run: in this process, or under one of Hydra's launchers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from lvsgls.config.configs import Configs
from lvsgls.config.launch import jobs_at_once, launch, launcher_kind
from lvsgls.config.plan import Plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import thread_count, threads
from lvsgls.studies.budget import Budget
from lvsgls.studies.job import Job
from lvsgls.studies.records import Record
from lvsgls.sweeps.memory import check_fits
from lvsgls.sweeps.runner import Runner
from lvsgls.sweeps.sharing import SharedPasses


def check_budget(plan: Plan, budget: Budget) -> None:
    """Refuse a job that cannot fit where it will run."""
    if launcher_kind(plan.config) != "cluster":
        check_fits(budget, jobs_at_once(plan.config, len(plan.jobs)))


def execute(
    plan: Plan,
    configs: Configs,
    runner: Runner,
    jobs: Sequence[Job],
    announce: Callable[[Job, Record], object],
) -> list[tuple[Job | None, str]]:
    """Run the jobs, each of which writes its own records. Returns the errors that happened outside any trial."""
    kind, errors = launcher_kind(plan.config), list[tuple[Job | None, str]]()
    passes = SharedPasses(runner, [] if kind == "cluster" else jobs)
    for job in jobs:
        passes.prepare(job)
        if kind == "serial":
            try:
                runner.run(job, partial(announce, job))
            except LvsglsError as error:
                errors.append((job, str(error)))
    if kind == "serial" or not jobs:
        return errors
    each = max(1, thread_count() // jobs_at_once(plan.config, len(jobs)))
    count = (
        each if kind == "local" else plan.options.threads or plan.config.hydra.launcher.get("cpus_per_task")
    )
    worker = Runner(runner.output, runner.cache, runner.save_model)

    def task(number: int) -> None:
        own = replace(worker)
        with threads(count):
            check_fits(own.budget(jobs[number]))
            own.run(jobs[number])

    return [
        (None, error)
        for error in launch(plan.config, configs, str(runner.output / "launcher"), task, len(jobs))
    ]
