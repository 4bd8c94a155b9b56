"""What the user may choose about a report, and whether it fits a sweep."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting.selections import selected
from lvsgls.studies.metrics import METRICS, metric_named
from lvsgls.studies.naming import Settings

PLACES = ("x", "hue", "panel")
_LISTS = ("average", "by")
_PREDICTIONS = ("all", "best", "none")


@dataclass
class PlotOptions:
    """Each option left at None follows from what was swept."""

    x: str | None = None  # the setting along the horizontal axis
    hue: str | None = None  # the setting shown by colour
    panel: str | None = None  # the setting with a panel for each value
    metric: str | None = None  # a metric's name, a function as file.py:name, or a numeric column
    reference: str | None = None  # the ablation's baseline, as in "encoder=mean,encoder.grid=2"
    title: str | None = None
    average: Sequence[str] | None = None  # the settings to average over
    by: Sequence[str] | None = None  # the data's own columns to break the scores down by
    predictions: str | None = None  # whose rows predictions.csv holds: all, best or none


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
    """The options for results with these settings, with `average` and `by` as lists.

    The options named in `typed` (by default all) must fit, or an error says why. The others, such as an
    experiment's or those kept from an earlier report, are dropped where they do not. `outcomes` are further
    columns that may be the metric, and `data_columns` those that `by` may name, if they are known.
    """
    names = [field.name for field in fields(options)]
    strict = names if typed is None else [name.removeprefix("plot.") for name in typed]
    keys = sorted({key for row in settings_rows for key in row})
    places: dict[str, str] = {}

    def check(option: str, value: Any) -> None:
        listed = value if option in _LISTS else [value]
        if option not in _LISTS and not isinstance(value, str):
            raise LvsglsError(f"plot.{option} must be text, not {value!r}.")
        if option in (*PLACES, "average"):
            for name in listed:
                if name not in keys:
                    raise unknown_choice(f"plot.{option}", name, keys)
                if name in places:
                    raise LvsglsError(f"plot.{places[name]} and plot.{option} both name {name}. Change one.")
            places.update(dict.fromkeys(listed, option))
        elif option == "metric":
            _check_metric(value, settings_rows, outcomes)
        elif option == "reference":
            selected(settings_rows, value, " in plot.reference")
        elif option == "predictions" and value not in _PREDICTIONS:
            raise unknown_choice("plot.predictions", value, _PREDICTIONS)
        elif option == "by" and data_columns is not None:
            for name in listed:
                data_column(name, [*data_columns, "class", "fold"], "plot.by")

    checked = replace(options)
    for option in sorted(names, key=lambda name: name not in strict):  # typed places come first
        value = getattr(options, option)
        if option in _LISTS and value is not None:
            value = names_in(value)
            setattr(checked, option, value)
        try:
            if value not in (None, "", []):
                check(option, value)
        except LvsglsError:
            if option in strict:
                raise
            setattr(checked, option, None)
    return checked


def _check_metric(name: str, rows: Sequence[Settings], outcomes: Collection[str]) -> None:
    try:
        study = metric_named(name, outcomes).study
    except LvsglsError as error:
        raise LvsglsError(str(error).replace("Unknown metric", "Unknown plot.metric")) from error
    studies = {row.get("study", study) for row in rows}
    if study and study not in studies:
        fitting = [other for other, metric in METRICS.items() if metric.study in (None, *studies)]
        raise unknown_choice("plot.metric", name, fitting)
