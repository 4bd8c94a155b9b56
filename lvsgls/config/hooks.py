"""What Hydra does around a run and around each job: callbacks, logs, the job's folder and its environment.

A sweep that asks for none of it never comes here, beyond `Hooks.asked_by`.
"""

import logging
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import hydra
import yaml
from hydra._internal.callbacks import Callbacks
from hydra.core.utils import (
    JobReturn,
    JobRuntime,
    JobStatus,
    configure_log,
    env_override,
    run_job,
    setup_globals,
)
from hydra.types import HydraContext, RunMode
from hydra.utils import get_object, instantiate
from omegaconf import DictConfig, OmegaConf, read_write

from lvsgls.config.configs import raw
from lvsgls.config.interpolation import as_config, hydra_known
from lvsgls.config.plan import Plan
from lvsgls.core.errors import LvsglsError
from lvsgls.core.references import is_reference, load
from lvsgls.storage.cache_folder import cache_folder
from lvsgls.studies.job import Job

# What conf/config.yaml and Hydra give when nothing is asked for.
_UNASKED: dict[str, object] = {
    "callbacks": {},
    "job.env_set": {},
    "job.name": "lvsgls",
    "output_subdir": None,
    "sweep.subdir": "${hydra.job.num}",
    "verbose": False,
}
# Hydra fills most of these in itself, and the rest have no part in this program.
_UNSUPPORTED = re.compile(
    r"job\.(id|num|config_name|override_dirname)|sweep\.mode|(runtime|overrides|help|hydra_help)\b.*"
)
_LOGS = ("job_logging", "hydra_logging")


@dataclass
class JobHooks:
    """One job's share of the hooks. It can go to a worker."""

    config: DictConfig
    callbacks: Callbacks
    keeps_log: bool  # whether hydra.job_logging is applied
    logs_trials: bool

    def run(self, task: Callable[[], Mapping[str, float]], identifier: str | None = None) -> JobReturn:
        """Run the task as Hydra runs a job. Its error is in the result."""
        setup_globals()
        settings, is_multirun = self.config.hydra, self.config.hydra.mode == RunMode.MULTIRUN
        JobRuntime().set("name", settings.job.name)
        with read_write(job := settings.job):
            job.id, job.chdir = identifier or job.id, bool(job.chdir)
            job.env_set = _environment(self.config)
        cache = {
            "LVSGLS_CACHE": str(cache_folder().parent)
        }  # a relative one must not follow the job's folder
        with _logging_restored(self.keeps_log), env_override(cache):
            try:
                return run_job(
                    lambda _config: task(),
                    self.config,
                    "hydra.sweep.dir" if is_multirun else "hydra.run.dir",
                    "hydra.sweep.subdir" if is_multirun else None,
                    HydraContext(None, self.callbacks),  # type: ignore[arg-type]
                    self.keeps_log,
                )
            except ValueError as error:
                raise LvsglsError(f"Hydra cannot start the job: {error}") from error


def literal(value: Any) -> Any:
    """A value in which Hydra will see no interpolation."""
    return raw(as_config({"value": value}))["value"]


def error_of(result: JobReturn) -> BaseException | None:
    return result._return_value if result.status == JobStatus.FAILED else None


class Hooks:
    """The hooks of a whole sweep. Making them checks them, and writes nothing."""

    def __init__(self, plan: Plan, output: Path, is_multirun: bool, asked: set[str]) -> None:
        self.plan, self.output, self.is_multirun, self.asked = plan, output, is_multirun, asked
        self.callbacks, self.result = Callbacks(), JobReturn(status=JobStatus.COMPLETED)
        config = self._config(plan.jobs[0])
        verbose = raw(config.hydra.verbose)
        if not isinstance(verbose, bool | str | list):
            raise LvsglsError(f"hydra.verbose must be true, false or the names of loggers, not {verbose!r}.")
        with hydra_known(config):
            self.classes = {
                name: _callback_class(name, each) for name, each in config.hydra.callbacks.items()
            }
            _environment(config)
        OmegaConf.copy_cache(config, plan.config)

    @classmethod
    def asked_by(cls, plan: Plan, output: Path, has_launcher: bool) -> Self | None:
        """None for a plain sweep."""
        settings, is_multirun = raw(plan.config.hydra), plan.is_multirun or has_launcher
        if settings["mode"] == RunMode.RUN and is_multirun:
            raise LvsglsError(
                "hydra.mode=RUN allows one job, without -m or a launcher. Leave it out, or set hydra.mode=MULTIRUN."
            )
        flat = settings | {
            f"{group}.{k}": v for group in ("job", "sweep") for k, v in settings[group].items()
        }
        typed = {
            each.lstrip("+~").partition("=")[0][len("hydra.") :] for each in settings["overrides"]["hydra"]
        }
        if refused := sorted(filter(_UNSUPPORTED.fullmatch, typed)):
            raise LvsglsError(f"hydra.{refused[0]} is not supported: it would have no effect. Leave it out.")
        asked = {key for key, usual in _UNASKED.items() if flat[key] != usual}
        asked |= {key for key in _LOGS if key in typed or flat[key] != _default_logging(key)}
        asked |= (typed & {"sweep.subdir"}) | ({"job.chdir"} if flat["job.chdir"] else set())
        return cls(plan, output, is_multirun, asked) if asked else None

    def _config(self, job: Job) -> DictConfig:
        config = self.plan.job_config(job)
        folder = literal(str(self.output))
        config.output = config.hydra.run.dir = config.hydra.sweep.dir = folder
        config.hydra.mode = RunMode.MULTIRUN if self.is_multirun else RunMode.RUN
        config.hydra.runtime.output_dir = "${hydra.sweep.dir}" + "/${hydra.sweep.subdir}" * self.is_multirun
        OmegaConf.copy_cache(self.plan.config, config)  # one ${now:...} for all jobs
        return config

    def of(self, job: Job) -> JobHooks:
        wants_log = bool(self.asked & {"job_logging", "job.name", "verbose"})
        return JobHooks(self._config(job), self.callbacks, wants_log or "callbacks" in self.asked, wants_log)

    @contextmanager
    def around_run(self) -> Iterator[None]:
        """The run's callbacks see its first job's config. Those at the end are called even if jobs failed."""
        config = self._config(self.plan.jobs[0])
        config.hydra.runtime.output_dir = raw(config)["output"]
        has_log = bool(self.asked & {"hydra_logging", "callbacks", "verbose"})
        with hydra_known(config), _logging_restored(has_log):
            if has_log:
                configure_log(config.hydra.hydra_logging, config.hydra.verbose)
            self.callbacks.callbacks = [
                instantiate(config.hydra.callbacks[name], _target_=cls) for name, cls in self.classes.items()
            ]
            if self.is_multirun:
                self.callbacks.on_multirun_start(config, config_name="config")
                yield
                self.callbacks.on_multirun_end(config, config_name="config")
            else:
                self.callbacks.on_run_start(config, config_name="config")
                yield
                self.callbacks.on_run_end(config, config_name="config", job_return=self.result)


def _environment(config: DictConfig) -> dict[str, str]:
    """hydra.job.env_set with the job's own values. Hydra would resolve it where they are out of sight."""
    with hydra_known(config):
        str(config.hydra.runtime.output_dir)  # the folder's name must resolve too
        return literal(dict(config.hydra.job.env_set))


def _default_logging(group: str) -> Any:
    text = (Path(hydra.__file__).parent / "conf" / "hydra" / group / "default.yaml").read_bytes()
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _callback_class(name: object, settings: Any) -> Any:
    if not (isinstance(settings, DictConfig) and isinstance(target := settings.get("_target_"), str)):
        raise LvsglsError(f"hydra.callbacks.{name} needs a _target_, such as my_file.py:MyCallback.")
    if is_reference(target):
        return load(target)
    if str(Path.cwd()) not in sys.path:  # as for a script that lies there
        sys.path.append(str(Path.cwd()))
    logger = logging.getLogger("hydra.utils")
    was_disabled, logger.disabled = logger.disabled, True  # it would log the error too
    try:
        return get_object(target)
    except (ImportError, ValueError) as error:
        raise LvsglsError(f"Cannot load hydra.callbacks.{name}: {error.__cause__ or error}") from error
    finally:
        logger.disabled = was_disabled


@contextmanager
def _logging_restored(is_changed: bool) -> Iterator[None]:
    """Hydra configures logging for the whole process, which may be a notebook or another Hydra application."""
    named = logging.root.manager.loggerDict.copy().values()
    loggers = [each for each in (logging.root, *named) if is_changed and isinstance(each, logging.Logger)]
    before = {each: (each.level, each.handlers.copy(), each.propagate, each.disabled) for each in loggers}
    try:
        yield
    finally:
        for logger, (level, handlers, propagates, is_disabled) in before.items():
            for handler in set(logger.handlers) - set(handlers):
                handler.close()
            logger.handlers, logger.propagate, logger.disabled = handlers, propagates, is_disabled
            logger.setLevel(level)
