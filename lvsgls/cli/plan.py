"""A command line as a plan: the jobs of its sweep, and how to run and report them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import product
from math import prod
from typing import Any, Literal

from omegaconf import DictConfig, OmegaConf

from lvsgls.cli.configs import GROUPS, Configs, dotted, plain
from lvsgls.cli.jobs import JobBuilder, Point
from lvsgls.cli.overrides import Axes, parse_axes
from lvsgls.cli.plots import plot_options
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.settings import Count, check_settings, check_value
from lvsgls.reporting.options import PlotOptions
from lvsgls.studies.job import Job
from lvsgls.studies.records import read_records

_MOST_JOBS = 10_000
_PAPER_STILL_APPLIES = ("dataset", "dataset.root", "trials", "seed", "label", "study")


@dataclass
class RunOptions:
    """The settings that change no result."""

    output: str | None
    threads: Count | None
    report: bool
    cache: bool
    dry_run: bool
    save_model: bool | Literal["all"]


@dataclass
class Plan:
    jobs: list[Job]
    options: RunOptions
    plot: PlotOptions
    config: DictConfig  # Hydra's, for its launchers


def make_plan(arguments: Sequence[str], configs: Configs) -> Plan:
    """Every key and value is checked here, before any job runs."""
    typed = parse_axes(arguments, configs)
    typed_plot_keys = [key for key in typed if key.startswith("plot.")]
    config = _composed(typed, configs)
    settings = _own_settings(config, configs)
    swept = parse_axes(
        [f"{key}={text}" for key, text in plain(config.hydra.sweeper.get("params") or {}).items()], configs
    )
    run_keys = [field.name for field in fields(RunOptions)] + [
        f"plot.{field.name}" for field in fields(PlotOptions)
    ]
    rows, variants = (_rows(key, settings.pop(key), run_keys) for key in ("rows", "variants"))
    run = {key: settings.pop(key, None) for key in run_keys}
    for axes in (swept, typed):
        run |= {key: _single(key, axes.pop(key)) for key in run_keys if key in axes}
    options = RunOptions(**{field.name: run[field.name] for field in fields(RunOptions)})
    check_settings(options)
    if "dataset.root" in typed and "dataset" not in (typed | swept) and settings["dataset"] == "demo":
        typed["dataset"] = ["folder"]
    elif "dataset.root" in typed and "dataset" not in typed:
        raise LvsglsError(
            "Say what dataset.root holds: add dataset=folder for your own images, or the data set's name."
        )
    builder, jobs = JobBuilder(configs, settings), dict[str, Job]()
    for point, paper in _points(rows, variants, swept, typed):
        job = builder.build(point, paper)
        twin = jobs.setdefault(digest_values(job.settings()), job)
        twin.trials = max(twin.trials, job.trials)
    _check_keys(
        [*typed, *swept, *settings, *(key for row in rows + variants for key in row if key != "paper")],
        {*builder.known, *run_keys, "experiment"},
        typed,
        configs,
    )
    for kind in ("descriptor", "encoder"):
        if unused := [name for name in typed.get(kind, []) if name and (kind, str(name)) not in builder.used]:
            raise LvsglsError(
                f"{kind}={unused[0]} has no effect, since every channel names its own. "
                f"Change channels, or set channels.0.{kind}."
            )
    shown = [job.settings() for job in jobs.values()]
    if typed_plot_keys and options.output:  # the report also has the folder's earlier rows
        shown += [record.settings for record in read_records(expanded(options.output))[0]]
    return Plan(list(jobs.values()), options, plot_options(run, typed_plot_keys, shown), config)


def _single(key: str, values: list[Any]) -> Any:
    if len(values) > 1 and key != "plot.average":
        raise LvsglsError(f"{key} takes one value: it cannot be swept.")
    return values[0] if len(values) == 1 else values


def _composed(typed: Axes, configs: Configs) -> DictConfig:
    """Hydra's config with the named experiment; with nothing named, the demo's sweep."""
    names_a_method = any(key.partition(".")[0] in (*GROUPS, "channels", "study") for key in typed)
    name = _single("experiment", typed.pop("experiment", [None if names_a_method else "demo"]))
    if name is None:
        return configs.compose()
    configs.check_option("experiment", name)
    return configs.compose(f"experiment={name}")


def _own_settings(config: DictConfig, configs: Configs) -> Point:
    """The settings of config.yaml and the experiment, without those that a group's own file gave."""
    choices = config.hydra.runtime.choices
    named = {group: choices[group] for group in GROUPS if choices.get(group)}
    nested = {key: plain(config[key]) for key in map(str, config) if key not in ("hydra", *named)}
    if name := choices.get("experiment"):
        if "experiment" in nested:
            raise LvsglsError(f'experiment/{name}.yaml must begin with the line "# @package _global_".')
        # A value may equal that of the group's file, so only composing without those files shows who gave it.
        stated = configs.compose(f"experiment={name}", *(f"~{group}" for group in named))
        for group in named.keys() & stated.keys():
            own = stated[group]
            nested[group] = {key: plain(config[group][key]) for key in own} if OmegaConf.is_dict(own) else own
    return named | dotted(nested)


def _rows(name: str, rows: Any, run_keys: Collection[str]) -> list[Point]:
    """An experiment's `rows` or `variants`, under keys as they are typed."""
    check_value(name, rows or None, Sequence[dict] | None)
    points = []
    for row in rows or []:
        check_value("paper", paper := row.pop("paper", {}), dict)
        for dataset, figures in paper.items():
            check_value(f"paper.{dataset}", figures, Sequence[float])
        points.append(dotted(row) | {"paper": paper})
        if shared := points[-1].keys() & run_keys:
            raise LvsglsError(f"{min(shared)} holds for the whole run: set it outside {name}.")
    return points


def _points(
    rows: list[Point], variants: list[Point], swept: Axes, typed: Axes
) -> Iterator[tuple[Point, dict[str, list[float]]]]:
    """Each combination of settings, with the paper's figures while the settings are still the paper's."""
    if prod(map(len, (swept | typed).values())) * max(len(rows), 1) * max(len(variants), 1) > _MOST_JOBS:
        raise LvsglsError(
            f"The sweep has over {_MOST_JOBS:,} configurations. Split it, into one output if you like."
        )
    for values in product(*(swept | typed).values()):
        point = dict(zip(swept | typed, values, strict=True))
        asked = {key: point[key] for key in typed}
        for row, variant in product(_matching(rows, asked), _matching(variants, asked)):
            usual = {key: point[key] for key in swept if point[key] in swept[key]} | row | variant
            is_papers = all(
                key in _PAPER_STILL_APPLIES or usual.get(key, ...) == value for key, value in asked.items()
            )
            settings = {
                key: value for key, value in (point | row | variant | asked).items() if key != "paper"
            }
            yield settings, row.get("paper", {}) if is_papers else {}


def _matching(rows: list[Point], asked: Point) -> list[Point]:
    """A typed value that some of an experiment's rows have selects them; any other overrides them all."""
    for key, value in asked.items():
        rows = [row for row in rows if key in row and row[key] == value] or rows
    return rows or [{}]


def _check_keys(keys: Sequence[str], known: set[str], typed: Axes, configs: Configs) -> None:
    """An experiment's key may lose its meaning when the user picks other parts, but a typed one must have one."""
    changes_parts = typed.keys() & {*GROUPS, "channels", "descriptor.base", "label"} - {"dataset"}
    for key in keys:
        if key not in known and (key in typed or not changes_parts or not configs.is_some_parts_key(key)):
            group, dot, _ = key.rpartition(".")
            siblings = sorted(name for name in known if name.rpartition(".")[0] == group)
            tops = sorted({name.partition(".")[0] for name in known})
            raise unknown_choice("key", key, siblings if dot and siblings else tops)
