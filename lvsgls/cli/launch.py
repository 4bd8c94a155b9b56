"""Handing jobs to a Hydra launcher, such as joblib's or submitit's."""

import os
from collections.abc import Sequence
from dataclasses import replace

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from lvsgls.cli.configs import Configs
from lvsgls.cli.plan import Plan
from lvsgls.core.parallel import available_cores, threads
from lvsgls.studies.budget import check_fits
from lvsgls.studies.job import Job
from lvsgls.studies.runner import Runner


def launcher_kind(config: DictConfig) -> str:
    """One of "serial", "local" (several processes on this machine) and "cluster"."""
    target = config.hydra.launcher._target_
    return (
        "serial"
        if target.endswith("BasicLauncher")
        else "local"
        if "Joblib" in target or "Local" in target
        else "cluster"
    )


def jobs_at_once(config: DictConfig, jobs: int) -> int:
    """How many jobs share this machine."""
    if launcher_kind(config) != "local":
        return 1
    workers = config.hydra.launcher.get("n_jobs") or jobs  # submitit's local launcher starts them all
    return max(1, min(jobs, workers if workers > 0 else available_cores() + 1 + workers))


def launch(plan: Plan, jobs: Sequence[Job], runner: Runner, configs: Configs) -> list[str]:
    """Run the jobs. Each writes its own records; returns the errors that happened outside any trial."""
    config, is_local = plan.config, launcher_kind(plan.config) == "local"
    each = max(1, (plan.options.threads or available_cores()) // jobs_at_once(config, len(jobs)))
    count = each if is_local else plan.options.threads or config.hydra.launcher.get("cpus_per_task")
    worker = Runner(runner.output, runner.cache, runner.save_model)

    def run(job_config: DictConfig) -> None:
        job, own = jobs[job_config.job], replace(worker)
        with threads(count):
            check_fits(own.budget(job))
            own.run(job)

    # Through the environment, because Hydra would read a "${" or a comma in the path as its own syntax.
    os.environ["LVSGLS_LAUNCHER_FOLDER"] = str(runner.output / "launcher")
    context = HydraContext(config_loader=configs.loader, callbacks=Callbacks())
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=context, task_function=run, config=config
    )
    try:
        results = launcher.launch([[f"+job={index}"] for index in range(len(jobs))], initial_job_idx=0)
    except Exception as error:  # a worker was killed, or the scheduler refused
        return [f"The launcher stopped: {type(error).__name__}: {error}"]
    errors = []
    for result in results:
        try:
            result.return_value  # noqa: B018 (it raises the job's error)
        except Exception as error:
            errors.append(str(error))
    return errors
