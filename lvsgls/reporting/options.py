"""What the user may choose about a report, and whether it fits a sweep."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from os import PathLike
from typing import Annotated, Any

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.paths import expanded
from lvsgls.core.settings import Between, check_value
from lvsgls.reporting.columns import cell_value
from lvsgls.reporting.selections import selected
from lvsgls.studies.metrics import METRICS, metric_named
from lvsgls.studies.naming import Settings, typed as as_typed

Renames = Mapping[Any, str] | str | PathLike[str]  # a mapping, the same as YAML text, or a YAML file
Limits = Sequence[float | None]

PLACES = ("x", "hue", "panel")
INTERVALS = ("ci", "sd", "none")
FORMATS = ("png", "pdf", "svg")
FIGURES = (
    *("sweep", "heat_map", "cost", "ablation", "importance", "roc", "precision_recall"),
    *("confusion", "class_accuracy", "weight_maps", "errors"),
)
OTHER_COLUMNS = ("interval", "n", "paper", "paper_difference", "random", "time")  # beside any metric
_INCHES = Annotated[float, Between(1.5, 40)]


@dataclass
class PlotOptions:
    """Each option left at None follows from what was swept."""

    x: str | None = None  # the setting along the horizontal axis
    hue: str | None = None  # the settings shown by colour and marker, as "a" or "a,b"
    panel: str | None = None  # the settings with a panel for each value
    metric: str | None = None  # a metric's name, a function as file.py:name, or a numeric column
    reference: str | None = None  # the ablation's baseline, as in "encoder=mean,encoder.grid=2"
    title: str | None = None
    average: Sequence[str] | None = None  # the settings to average over
    by: Sequence[str] | None = None  # the data's own columns to break the scores down by
    predictions: str | None = None  # whose rows predictions.csv holds: all, best or none
    names: Renames | None = None  # new names for settings, values, metrics and classes
    order: Sequence[str] | None = None  # the values, or the settings, that come first
    width: float | None = None  # of every figure, in inches
    height: float | None = None
    xlabel: str | None = None  # of the sweep's setting
    ylabel: str | None = None  # of its metric
    xlim: Limits | None = None
    ylim: Limits | None = None
    interval: str | None = None  # what bars and bands show: ci, sd or none
    style: str | None = None  # a matplotlib style's name or file
    formats: Sequence[str] | None = None
    figures: Sequence[str] | None = None  # those to draw
    positive: str | None = None  # the class of the ROC and precision-recall curves
    across: str | None = None  # the settings whose values head the comparison table's columns
    columns: Sequence[str] | None = None  # the numbers in the table of results
    digits: int | None = None  # decimals in tables


def is_set(value: Any) -> bool:
    return value not in (None, "", [], {})


def items_in(value: Any) -> list[str]:
    """A list of values as they are typed. Commas inside brackets or quotes divide nothing."""
    if not isinstance(value, str):
        return [*map(as_typed, value)] if isinstance(value, Iterable) else names_in(value)
    if re.fullmatch(r"\[[^\[\]]*\]", value):
        value = value[1:-1]
    items = re.findall(r"""\s*"[^"]*"|(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\]|[^,])+""", value)
    return [item.strip().strip('"') for item in items if item.strip()]


def yaml_mapping(given: str | PathLike[str], what: str) -> dict[str, Any]:
    """The mapping in a YAML file, or typed as `{a: b}`. Its values stay text, so 001 and no are kept."""
    import yaml

    try:
        is_typed = isinstance(given, str) and given.lstrip().startswith("{")
        text = str(given) if is_typed else expanded(given).read_text("utf-8-sig")
        found = yaml.load(text, yaml.BaseLoader) or {}
    except (OSError, UnicodeError, yaml.YAMLError) as error:
        raise LvsglsError(f"{what} must be a YAML file, or text such as '{{a: b, c: d}}'. {error}") from None
    if not isinstance(found, dict):
        raise LvsglsError(f"{what}: {given} must hold lines of the form `key: value`.")
    return found


def renames_in(given: Renames) -> dict[str, str]:
    """New names by what they name. `{encoder: {gls: Ours}}` is the same as `{encoder=gls: Ours}`."""
    if not isinstance(given, Mapping | str | PathLike):
        raise LvsglsError(f"plot.names must be a mapping or a YAML file, not {given!r}.")
    renames: dict[str, str] = {}
    for key, name in (given if isinstance(given, Mapping) else yaml_mapping(given, "plot.names")).items():
        if isinstance(name, Mapping):
            renames |= {f"{key}={value}": own for value, own in renames_in(name).items()}
        elif isinstance(name, str | int | float) and name != "":
            renames[as_typed(key)] = str(name)
        else:
            raise LvsglsError(
                f"plot.names gives {key} no name. Write `{key}: NAME` with a space after the colon, "
                "and quote a name that holds a comma."
            )
    return renames


def _text(option: str, value: Any) -> str:
    """In a run, `a,b` arrives as a list and `3` as a number."""
    if isinstance(value, Mapping) or callable(value):
        raise LvsglsError(f"{option} must be text, not {value!r}.")
    return ",".join(map(as_typed, value)) if isinstance(value, list | tuple) else as_typed(value)


def _number(hint: Any, option: str, value: Any) -> Any:
    if isinstance(value, str):
        value = cell_value(option, re.sub(r"^(-?)\.", r"\g<1>0.", value.strip()))
    check_value(option, value, hint)
    return value


def _limits(option: str, value: Any) -> Limits:
    ends = [end.strip() for end in _text(option, value).strip("[]()").split(",")]
    limits = [None if end in ("", "null") else _number(float, option, end) for end in ends]
    if len(limits) != 2 or limits[0] == limits[1]:
        raise LvsglsError(f"{option} needs two different ends, as in 60,80. Either may be null.")
    return limits


def _among(choices: Sequence[str], option: str, value: Any) -> Any:
    if value not in choices:
        raise unknown_choice(option, value, choices)
    return value


def _style(option: str, value: Any) -> str:
    import matplotlib.style

    if (path := expanded(name := _text(option, value))).is_file():
        return str(path.absolute())
    known = [one for one in matplotlib.style.available if not one.startswith("_")]
    return _among(["default", *known], option, name)


_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("average", "by"), lambda _, value: names_in(value)),
    **dict.fromkeys(("order", "columns"), lambda _, value: items_in(value)),
    **dict.fromkeys(("width", "height"), partial(_number, _INCHES)),
    **dict.fromkeys(("xlim", "ylim"), _limits),
    "names": lambda _, value: renames_in(value),
    "digits": partial(_number, Annotated[int, Between(0, 10)]),
    "predictions": partial(_among, ("all", "best", "none")),
    "interval": partial(_among, INTERVALS),
    "formats": lambda option, value: [_among(FORMATS, option, one.lower()) for one in names_in(value)],
    "figures": lambda option, value: [_among([*FIGURES, "none"], option, one) for one in names_in(value)],
    "style": _style,
}


def parsed(option: str, value: Any) -> Any:
    """An option's value, which may have been typed as text. An empty one stays as it is."""
    return _PARSERS.get(option, _text)(f"plot.{option}", value) if is_set(value) else value


def names_in(value: Any) -> list[str]:
    """A list of names, which may have been typed as `a,b` or `[a,b]`. A table's columns may go by number."""
    if isinstance(value, str):
        return [name.strip() for name in value.strip("[]").split(",") if name.strip()]
    if isinstance(value, Iterable):
        return [str(name) for name in value]
    return [] if value is None else [str(value)]


def data_column(name: str, known: Sequence[str], what: str = "column") -> str:
    """The column that a name stands for. In a table with no header, 3 stands for column_3."""
    for spelling in (name, f"column_{name}"):
        if spelling in known:
            return spelling
    raise unknown_choice(what, name, known)


def check_plot_options(
    options: PlotOptions,
    settings_rows: Sequence[Settings],
    typed: Collection[str] | None = None,
    outcomes: Collection[str] = (),
    data_columns: Collection[str] | None = None,
) -> PlotOptions:
    """The parsed options for results with these settings.

    The options named in `typed` (by default all) must fit, or an error says why. The others, such as an
    experiment's or those kept from an earlier report, are dropped where they do not. `outcomes` are further
    columns that may be the metric, and `data_columns` those that `by` may name, if they are known.
    """
    names = [field.name for field in fields(options)]
    strict = names if typed is None else [name.removeprefix("plot.") for name in typed]
    keys = sorted({key for row in settings_rows for key in row})
    places: dict[str, str] = {}

    def check(option: str, value: Any) -> None:
        if option in (*PLACES, "average", "across"):
            if option == "x" and len(names_in(value)) > 1:
                raise LvsglsError(f"plot.x takes one setting, not {value}.")
            for name in names_in(value):
                if name not in keys:
                    raise unknown_choice(f"plot.{option}", name, keys)
                if name in places and (option != "across" or places[name] == "average"):
                    raise LvsglsError(f"plot.{places[name]} and plot.{option} both name {name}. Change one.")
            places.update(dict.fromkeys(names_in(value) if option != "across" else (), option))
        elif option == "metric":
            _check_metric(value, settings_rows, outcomes)
        elif option == "columns":
            for name in value:
                if name not in OTHER_COLUMNS:
                    _check_metric(name, settings_rows, outcomes, option)
        elif option == "reference":
            selected(settings_rows, value, " in plot.reference")
        elif option == "by" and data_columns is not None:
            for name in value:
                data_column(name, [*data_columns, "class", "fold"], "plot.by")

    checked = replace(options)
    for option in sorted(names, key=lambda name: name not in strict):  # typed places come first
        try:
            setattr(checked, option, value := parsed(option, getattr(options, option)))
            if is_set(value):
                check(option, value)
        except LvsglsError:
            if option in strict:
                raise
            setattr(checked, option, None)
    return checked


def _check_metric(
    name: str, rows: Sequence[Settings], outcomes: Collection[str], option: str = "metric"
) -> None:
    try:
        study = metric_named(name, outcomes).study
    except LvsglsError as error:
        others = f" Or: {', '.join(OTHER_COLUMNS)}." * (option == "columns")
        raise LvsglsError(str(error).replace("Unknown metric", f"Unknown plot.{option}") + others) from error
    studies = {row.get("study", study) for row in rows}
    if study and study not in studies:
        fitting = [other for other, metric in METRICS.items() if metric.study in (None, *studies)]
        raise unknown_choice(f"plot.{option}", name, fitting)
