"""The launcher that a sweep names: its settings, checked, and Hydra's plugin for it."""

import logging
import re
import shutil
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from lvsgls.config.hooks import literal
from lvsgls.config.interpolation import hydra_known
from lvsgls.config.plan import Plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import available_cores

Kind = Literal["serial", "joblib", "local", "slurm", "other"]  # "local" and "slurm" are submitit's names
_SUBMITIT = "hydra_plugins.hydra_submitit_launcher.submitit_launcher"
_KINDS: dict[str, Kind] = {
    "hydra._internal.core_plugins.basic_launcher.BasicLauncher": "serial",
    "hydra_plugins.hydra_joblib_launcher.joblib_launcher.JoblibLauncher": "joblib",
    f"{_SUBMITIT}.LocalLauncher": "local",
    f"{_SUBMITIT}.SlurmLauncher": "slurm",
}
# SLURM refuses each of these beside any of its rivals.
_RIVALS = {"mem_gb": ("mem_per_cpu", "mem_per_gpu", "mem"), "cpus_per_task": ("cpus_per_gpu",)}
_SHARED_BY_EXECUTORS = (
    *("timeout_min", "cpus_per_task", "gpus_per_node", "tasks_per_node", "mem_gb", "nodes", "name"),
    "stderr_to_stdout",
)


@dataclass
class Launcher:
    """`settings` are those of hydra.launcher, resolved."""

    kind: Kind = "serial"
    settings: dict[str, Any] = field(default_factory=dict)
    config: Any = None  # Hydra's, for a plugin

    @classmethod
    def named_by(cls, plan: Plan, folder: Path) -> Self:
        """Refuses what cannot work. `folder` is for the launcher's own files."""
        kind = _KINDS.get(plan.config.hydra.launcher._target_, "other")
        if kind == "serial":
            return cls()
        config = plan.job_config(plan.jobs[0])
        config.hydra.sweep.dir = literal(str(folder))
        with hydra_known(config):
            settings: Any = OmegaConf.to_container(config.hydra.launcher, resolve=True)
        launcher = cls(kind, settings, config)
        if kind == "joblib":
            launcher._check_joblib()
        elif kind != "other":
            launcher._check_submitit([each.lstrip("+") for each in config.hydra.overrides.hydra])
        return launcher

    def _check_joblib(self) -> None:
        if not self.settings["n_jobs"]:
            raise LvsglsError("hydra.launcher.n_jobs must be at least 1, or -1 for a job on each core.")
        if self.settings["require"]:
            raise LvsglsError("hydra.launcher.require is not supported: each job has a process of its own.")

    def _check_submitit(self, typed: Sequence[str]) -> None:
        settings = self.settings
        for key in ("nodes", "tasks_per_node"):
            if settings[key] != 1:
                raise LvsglsError(
                    f"hydra.launcher.{key} must be 1: a job is one process. Raise hydra.launcher.cpus_per_task."
                )
        for key in ("timeout_min", "cpus_per_task", "array_parallelism"):
            if settings.get(key) is not None and settings[key] < 1:
                raise LvsglsError(f"hydra.launcher.{key} must be at least 1.")
        for key, rivals in _RIVALS.items():
            if rival := next(filter(self._sbatch_option, rivals), None):
                if settings[key] and any(each.startswith(f"hydra.launcher.{key}=") for each in typed):
                    raise LvsglsError(
                        f"SLURM takes hydra.launcher.{key} or {rival}, not both. Leave one out."
                    )
                settings[key] = None
        if settings.get("signal_delay_s", 0) >= (seconds := 60 * settings["timeout_min"]):
            settings["signal_delay_s"] = seconds // 4  # or the job would be stopped as it starts
        self.memory()

    def _sbatch_option(self, key: str) -> Any:
        more = self.settings.get("additional_parameters", {})
        return more.get(key) or more.get(key.replace("_", "-")) or self.settings.get(key)

    def check_is_present(self) -> None:
        """Not for a dry run, which may be made on any machine."""
        if self.kind == "slurm" and not (shutil.which("sbatch") and shutil.which("srun")):
            raise LvsglsError(
                "SLURM's sbatch and srun are not on the PATH. "
                "Run this on the cluster's login node, or use hydra/launcher=local."
            )

    @property
    def shares_this_machine(self) -> bool:
        return self.kind in ("serial", "joblib", "local")

    def jobs_at_once(self, jobs: int) -> int:
        """How many of so many jobs share a machine."""
        if self.kind == "joblib":
            workers = self.settings["n_jobs"]
            return max(1, min(jobs, workers if workers > 0 else available_cores() + 1 + workers))
        if self.kind == "local":
            return max(1, min(jobs, max(2, available_cores() // (self.settings["cpus_per_task"] or 1))))
        return 1

    def memory(self) -> tuple[float, str] | None:
        """The bytes that each job asks of the scheduler, and the key that says so; None if that is not stated."""
        if self.kind not in ("local", "slurm"):
            return None
        if gigabytes := self.settings["mem_gb"]:
            return gigabytes * 2**30, "mem_gb"
        cores = int(self._sbatch_option("cpus_per_task") or 1)
        for key, count in (("mem", 1), ("mem_per_cpu", cores)):
            if text := self._sbatch_option(key):
                if not (size := re.fullmatch(r"(\d+)(?:([KMGT])B?)?", str(text).upper())):
                    raise LvsglsError(f"hydra.launcher.{key}={text} is no size. Write it as 4G or 4000M.")
                each = int(size[1]) * 1024 ** (1 + "KMGT".index(size[2] or "M"))
                return (each * count, key) if each and not self._sbatch_option("cpus_per_gpu") else None
        return None

    def executor(self, **changes: Any) -> Any:
        """submitit's executor, set up as Hydra's plugin would."""
        import submitit

        settings = {key: value for key, value in (self.settings | changes).items() if key != "_target_"}
        named = {
            key if key in _SHARED_BY_EXECUTORS else f"{self.kind}_{key}": v for key, v in settings.items()
        }
        requeues = {key: named.pop(key) for key in list(named) if key.endswith("_max_num_timeout")}
        folder = named.pop(f"{self.kind}_submitit_folder")
        try:
            executor = submitit.AutoExecutor(folder, self.kind, **requeues or {"local_max_num_timeout": 0})
            executor.update_parameters(**named)
        except (ValueError, NameError, AssertionError) as error:
            raise LvsglsError(f"submitit cannot use hydra.launcher's settings: {error}") from error
        return executor

    def launch(self, task: Callable[[int, str], object], numbers: Sequence[int]) -> None:
        """Have Hydra's plugin call `task` with each number and its job's id, and do nothing else for the job."""
        config = OmegaConf.masked_copy(deepcopy(self.config), "hydra")
        hydra = config.hydra
        OmegaConf.set_readonly(hydra, False)
        hydra.launcher = literal(self.settings)
        hydra.hydra_logging = hydra.job_logging = {"version": 1, "root": None}
        hydra.verbose, hydra.output_subdir, hydra.sweep.subdir = False, None, ""
        hydra.job.chdir, hydra.job.env_set = False, {}
        context = HydraContext(_NumberedConfigs(), Callbacks())  # type: ignore[arg-type]
        singletons, log = Singleton._instances, logging.getLogger("hydra_plugins")
        level = log.level
        log.setLevel(logging.WARNING)  # it would list every job by its number
        try:
            Plugins.instance().instantiate_launcher(
                hydra_context=context,
                task_function=lambda job: task(job.number, HydraConfig.get().job.id),
                config=config,
            ).launch([[f"+number={number}"] for number in numbers], initial_job_idx=0)
        finally:
            log.setLevel(level)
            Singleton._instances = singletons  # a job that ran in this process has replaced them


class _NumberedConfigs:
    """Stands in for Hydra's loader, since the jobs are composed already."""

    def load_sweep_config(self, config: DictConfig, overrides: list[str]) -> DictConfig:
        job = deepcopy(config)
        OmegaConf.update(job, "number", int(overrides[0].rpartition("=")[2]), force_add=True)
        return job
