"""A run's `plot.` keys, checked against its jobs so that a mistake shows before the sweep and not after it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.settings import check_settings
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.statistics import parse_selection

Settings = Mapping[str, Any]

_RATIOS = [f"ratio{kind}{median}" for kind in ("", "_apart", "_random") for median in ("", "_median")]
_METRICS = {
    "accuracy": ["accuracy", "overall_accuracy", "dimension", "encoded_dimension", "rank"],
    "ratio": [*_RATIOS, "dimension", "skipped_queries"],
}
_OUTCOME_GROUPS = ("time.", "count.", "chosen.", "data.", "paper.")  # only running shows what these hold
_PLACES = ("x", "hue", "panel", "average")


def plot_options(values: Settings, typed: Collection[str], rows: Sequence[Settings]) -> PlotOptions:
    """The options for results whose settings are `rows`.

    A typed option must fit them. An experiment's is dropped where other typed keys have made it unfit.
    """
    plot = PlotOptions(**{field.name: values[f"plot.{field.name}"] for field in fields(PlotOptions)})
    if isinstance(plot.average, str):
        plot.average = _names(plot.average)
    check_settings(replace(plot, average=plot.average or None), "plot.")
    _check_metric(plot.metric, _METRICS)

    places: dict[str, str] = {}
    keys = sorted({key for row in rows for key in row})

    def place(option: str) -> None:
        names = _names(getattr(plot, option))
        for name in names:
            if name not in keys:
                raise unknown_choice(f"plot.{option}", name, keys)
            if name in places:
                raise LvsglsError(f"plot.{places[name]} and plot.{option} both name {name}. Change one.")
        places.update(dict.fromkeys(names, option))

    checks: dict[str, Callable[[str], None]] = {
        **dict.fromkeys(_PLACES, place),
        "metric": lambda _: _check_metric(plot.metric, {row["study"] for row in rows}),
        "reference": lambda _: _check_reference(plot.reference, rows, keys),
    }
    for option in sorted(checks, key=lambda option: f"plot.{option}" not in typed):  # typed places come first
        try:
            checks[option](option)
        except LvsglsError:
            if f"plot.{option}" in typed:
                raise
            setattr(plot, option, None)
    return plot


def _names(value: str | Sequence[str] | None) -> list[str]:
    return [] if not value else [value] if isinstance(value, str) else list(value)


def _check_metric(metric: str | None, studies: Collection[str]) -> None:
    names = dict.fromkeys(name for study in sorted(studies) for name in _METRICS[study])
    if metric and metric not in names and not metric.startswith(_OUTCOME_GROUPS):
        raise unknown_choice("plot.metric", metric, [*names, *(f"{group}NAME" for group in _OUTCOME_GROUPS)])


def _check_reference(reference: str | None, rows: Sequence[Settings], keys: Sequence[str]) -> None:
    for name, value in parse_selection(reference or {}).items():
        if name not in keys:
            raise unknown_choice("key in plot.reference", name, keys)
        rows = [row for row in rows if name in row]
        if any(isinstance(row[name], list | tuple | dict) for row in rows):  # the report spells these out
            continue
        texts = [parse_selection({name: row[name]})[name] for row in rows]
        if value not in texts:
            raise unknown_choice(f"{name} in plot.reference", value, dict.fromkeys(texts))
        rows = [row for row, text in zip(rows, texts, strict=True) if text == value]
