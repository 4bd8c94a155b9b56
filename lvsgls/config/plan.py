"""Overrides as a plan: the jobs of their sweep, and how to run and report them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal

from omegaconf import DictConfig, OmegaConf

from lvsgls.config import selections
from lvsgls.config.configs import Configs, dotted, raw
from lvsgls.config.interpolation import as_config, hydra_of_job, resolved
from lvsgls.config.jobs import STUDIES, JobBuilder
from lvsgls.config.keys import check_keys
from lvsgls.config.overrides import DELETED, Axes, keyword_axes, parse_axes
from lvsgls.config.parts import Point, with_targets
from lvsgls.config.points import Grid, experiment_rows
from lvsgls.core import registry
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import ThreadCount
from lvsgls.core.paths import expanded
from lvsgls.core.settings import check_settings
from lvsgls.data.downloads import PUBLISHED, is_named_as
from lvsgls.reporting.options import PlotOptions, check_plot_options
from lvsgls.studies.job import Job
from lvsgls.studies.naming import GROUPS, typed as as_typed
from lvsgls.studies.part import as_plain


@dataclass
class RunOptions:
    """The settings that change no result."""

    output: str | None
    threads: ThreadCount | None
    report: bool
    cache: bool
    dry_run: bool
    save_model: bool | Literal["all"]


_RUN_KEYS = [each.name for each in fields(RunOptions)] + [f"plot.{each.name}" for each in fields(PlotOptions)]


@dataclass
class Plan:
    jobs: list[Job]
    options: RunOptions
    plot: PlotOptions  # not yet checked against the jobs and the data
    typed_plot_keys: list[str]
    config: DictConfig  # Hydra's, for its launchers and callbacks
    is_multirun: bool = False
    overrides: dict[Job, list[str]] = field(default_factory=dict)  # what was typed or swept for each job

    def whole_settings(self, job: Job) -> dict[str, Any]:
        """A job's settings, with those that change no result."""
        return job.settings() | vars(self.options) | {"trials": job.trials}

    def job_config(self, job: Job) -> DictConfig:
        """A job's whole configuration, as Hydra's launchers and callbacks take it."""
        config = as_config(self.whole_settings(job))
        config.hydra = hydra_of_job(
            self.config, self.jobs.index(job), self.overrides[job], job.all_settings()
        )
        return config


def make_plan(
    arguments: Sequence[str], configs: Configs, keywords: Mapping[str, Any] = {}, is_multirun: bool = False
) -> Plan:
    """Every key is checked here, before any job runs."""
    typed = _with_targets(parse_axes(arguments, configs) | keyword_axes(keywords))
    deleted = [key for key in list(typed) if typed[key][0] is DELETED and typed.pop(key)]
    config = _composed(typed, configs, "experiment" in deleted)
    stated = _stated(config, configs)
    params = raw(config.hydra.sweeper.get("params")) or {}
    swept = _with_targets(parse_axes([f"{key}={as_typed(text)}" for key, text in params.items()], configs))
    rows, variants = (experiment_rows(key, stated.pop(key), _RUN_KEYS) for key in ("rows", "variants"))
    if deleted:
        _delete(deleted, [stated, swept, *rows, *variants], _stated(configs.compose(), configs))
    run = {key: stated.pop(key, None) for key in _RUN_KEYS}
    for axes in (swept, typed):
        typed_plot_keys = [key for key in _RUN_KEYS if key in axes and key.startswith("plot.")]
        run |= {key: _single(key, axes.pop(key)) for key in _RUN_KEYS if key in axes}
        if "select" in axes:  # select=a,b names two keys, and is no sweep
            are_keys = all(isinstance(key, str) for key in axes["select"])
            axes["select"] = [axes["select"] if are_keys else _single("select", axes["select"])]
    _imply_folder(typed, swept, stated)

    builder, grid = JobBuilder(configs), Grid(stated, rows, variants, swept, typed)
    jobs, overrides = _jobs(grid, builder, config)
    check_keys(grid, deleted, builder, run)
    is_multirun |= len(jobs) > 1 or getattr(config.hydra.mode, "name", "") == "MULTIRUN"
    run = _resolved_run(run, jobs[0], stated, overrides[jobs[0]], config, is_multirun)
    options = RunOptions(**{each.name: run[each.name] for each in fields(RunOptions)})
    check_settings(options)
    plot = PlotOptions(**{each.name: run[f"plot.{each.name}"] for each in fields(PlotOptions)})
    if plot.order is None:  # the rows' labels come as the experiment lists them
        used = {job.label for job in jobs}
        labels = [label for row in rows if isinstance(label := row.get("label"), str) and label in used]
        plot.order = list(dict.fromkeys(labels)) or None
    # An experiment's other plot options give way to what is typed, but a metric that does not exist is a mistake.
    check_plot_options(PlotOptions(metric=plot.metric), [{"study": name} for name in STUDIES])
    return Plan(jobs, options, plot, typed_plot_keys, config, is_multirun, overrides)


def _with_targets(axes: Axes) -> Axes:
    for kind in registry.KINDS:  # one part may be given as a dictionary, as in a config file
        if len(axes.get(kind, ())) == 1 and isinstance(axes[kind][0], dict):
            axes = {key: [value] for key, value in dotted(axes.pop(kind)[0], f"{kind}.").items()} | axes
    points = {key: [with_targets({key: value}) for value in values] for key, values in axes.items()}
    points = {key: each for key, each in points.items() if each[0]}
    return {
        next(iter(each[0])): [value for point in each for value in point.values()] for each in points.values()
    }


def _single(key: str, values: list[Any]) -> Any:
    if len(values) > 1 and not key.startswith("plot."):
        raise LvsglsError(f"{key} takes one value: it cannot be swept.")
    return values[0] if len(values) == 1 else values


def _composed(typed: Axes, configs: Configs, has_none: bool) -> DictConfig:
    """Hydra's config with the named experiment; with nothing named, the demo's sweep."""
    names_a_method = has_none or any(key.partition(".")[0] in (*GROUPS, "channels", "study") for key in typed)
    name = _single("experiment", typed.pop("experiment", [None if names_a_method else "demo"]))
    if name is not None:
        configs.check_option("experiment", name)
    config = configs.compose(*[f"experiment={name}"] * (name is not None))
    sweeper = config.hydra.sweeper
    if not sweeper._target_.endswith(".BasicSweeper"):
        raise LvsglsError(
            f"hydra/sweeper={config.hydra.runtime.choices.get('hydra/sweeper')} "
            f"({sweeper._target_}) is not supported: a sweeper would choose by test scores. "
            "select=KEYS, with interval() and select.budget, searches by validation."
        )
    if sweeper.max_batch_size is not None:
        raise LvsglsError(
            "hydra.sweeper.max_batch_size is not supported. The launcher's own settings limit the jobs at once."
        )
    return config


def _stated(config: DictConfig, configs: Configs) -> Point:
    """The settings of config.yaml and the experiment, without those that a group's own file gave."""
    choices = config.hydra.runtime.choices
    named = {group: choices[group] for group in GROUPS if choices.get(group)}
    if named:  # a value may equal that of the group's file, so only composing without it shows who gave it
        config = configs.compose(f"experiment={choices.experiment}", *(f"~{group}" for group in named))
    if "experiment" in config:
        raise LvsglsError(
            f'experiment/{choices.experiment}.yaml must begin with the line "# @package _global_".'
        )
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return named | with_targets(dotted(raw(own)))


def _delete(keys: list[str], layers: list[dict[str, Any]], defaults: Point) -> None:
    """~key takes back what an experiment says of it and of all below it, so that the default holds."""
    for layer in layers:
        for key in [key for key in layer if any(key == gone or key.startswith(f"{gone}.") for gone in keys)]:
            del layer[key]
    layers[0].update(
        {key: value for key, value in defaults.items() if key not in (*layers[0], "rows", "variants")}
    )


def _imply_folder(typed: Axes, swept: Axes, stated: Point) -> None:
    """A root holds the user's own images, unless it is named as the experiment's published set is."""
    if "dataset.root" not in typed or "dataset" in typed:
        return
    for name in PUBLISHED.keys() & swept.get("dataset", [stated.get("dataset")]):
        if any(is_named_as(name, expanded(str(root))) for root in typed["dataset.root"]):
            raise LvsglsError(
                f"Say what dataset.root holds: add dataset={name} for a copy of that set, or dataset=folder."
            )
    typed["dataset"] = ["folder"]


def _jobs(grid: Grid, builder: JobBuilder, config: DictConfig) -> tuple[list[Job], dict[Job, list[str]]]:
    """The distinct jobs, and each one's overrides."""
    jobs, overrides = dict[str, Job](), dict[Job, list[str]]()
    keys = selections.selected_keys(grid.value("select"))
    for group in grid.groups(keys):
        asked = [
            f"{key}={as_typed(as_plain(value))}" for key, value in group[0].swept.items() if key not in keys
        ]

        def build(point: Point, paper: Any = group[0].paper, asked: list[str] = asked) -> Job:
            return builder.build(point, paper, partial(hydra_of_job, config, len(jobs), asked))

        job = selections.job_of([each.settings for each in group], keys, build)
        twin = jobs.setdefault(digest_values(job.settings()), job)
        twin.trials = max(twin.trials, job.trials)
        overrides.setdefault(twin, asked)
    if keys:
        builder.effective |= {*selections.KEYS}
    builder.known |= {*selections.KEYS}
    return list(jobs.values()), overrides


def _resolved_run(
    run: dict[str, Any], job: Job, stated: Point, overrides: list[str], config: DictConfig, is_multirun: bool
) -> dict[str, Any]:
    """The options of the whole run. Their interpolations see its first job. Hydra's own folders serve as `output`."""
    folders = {f"hydra.{kind}.dir": raw(config.hydra[kind])["dir"] for kind in ("run", "sweep")}
    usual, other = list(folders)[:: -1 if is_multirun else 1]
    if folder := folders[usual] or folders[other]:
        if run["output"] not in (None, folder):
            raise LvsglsError(
                f"output and {usual if folders[usual] else other} both name the result folder. Give one."
            )
        run = run | {"output": str(folder)}
    settings = job.all_settings()
    run = run | resolved(stated | settings | run, partial(hydra_of_job, config, 0, overrides, settings), run)
    return {key: str(value) if isinstance(value, str) else value for key, value in run.items()}
