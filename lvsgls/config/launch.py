"""Handing jobs to a Hydra launcher, such as joblib's or submitit's."""

import os
from collections.abc import Callable, Sequence

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from lvsgls.config.configs import Configs
from lvsgls.core.parallel import available_cores


def launcher_kind(config: DictConfig) -> str:
    """One of "serial", "local" (several processes on this machine) and "cluster"."""
    target = config.hydra.launcher._target_
    if target.endswith("BasicLauncher"):
        return "serial"
    return "local" if "Joblib" in target or "Local" in target else "cluster"


def jobs_at_once(config: DictConfig, jobs: int) -> int:
    """How many jobs share this machine."""
    if launcher_kind(config) != "local":
        return 1
    workers = config.hydra.launcher.get("n_jobs") or jobs  # submitit's local launcher starts them all
    return max(1, min(jobs, workers if workers > 0 else available_cores() + 1 + workers))


def launch(
    config: DictConfig, configs: Configs, folder: str, task: Callable[[int], None], count: int
) -> Sequence[str]:
    """Run `task` for each number below `count`. Returns the errors that happened outside any trial."""
    # Through the environment, because Hydra would read a "${" or a comma in the path as its own syntax.
    os.environ["LVSGLS_LAUNCHER_FOLDER"] = folder
    config.hydra.sweep.dir = "${oc.env:LVSGLS_LAUNCHER_FOLDER}"
    config.hydra.overrides.hydra.append("hydra.sweep.dir=${oc.env:LVSGLS_LAUNCHER_FOLDER}")
    context = HydraContext(config_loader=configs.loader, callbacks=Callbacks())
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=context, task_function=lambda job_config: task(job_config.job), config=config
    )
    try:
        results = launcher.launch([[f"+job={index}"] for index in range(count)], initial_job_idx=0)
    except Exception as error:  # a worker was killed, or the scheduler refused
        return [f"The launcher stopped: {type(error).__name__}: {error}"]
    errors = []
    for result in results:
        try:
            result.return_value  # noqa: B018 (it raises the job's error)
        except Exception as error:
            errors.append(str(error))
    return errors
