"""Plots of a sweep, each on one `ax`: curves or grouped bars, a heat map, and a metric against its cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting import style
from lvsgls.reporting.axes import NOT_APPLICABLE, as_text, group_numbers
from lvsgls.reporting.columns import COMPUTING_TIMES, FINGERPRINT
from lvsgls.reporting.sweeps import Sweep, as_sweep
from lvsgls.reporting.tables import number
from lvsgls.studies.metrics import MetricLike, metric_named

Entries = dict[str, Artist]  # a legend's labels and handles

_DATA_AXES = ("dataset", "dataset.root", FINGERPRINT)
_MOST_ENTRIES = 28
_MOST_NUMBERS = 120


@dataclass(frozen=True)
class Levels:
    """The distinct combinations of some settings in a sweep, in natural order."""

    names: list[str]
    of: Array  # each configuration's level
    labels: list[str]
    numbers: Array  # each level's value; NaN where it is not a number

    @property
    def title(self) -> str:
        return ", ".join(name for name in self.names if name != "label")

    @property
    def is_numeric(self) -> bool:
        numeric = np.isfinite(self.numbers)
        return bool(numeric.sum() >= max(2, (~numeric).sum() + 1)) and self.names != ["seed"]


@dataclass(frozen=True)
class Layout:
    """Where each swept setting is shown."""

    x: Levels
    hue: Levels
    panel: Levels


def levels(sweep: Sweep, names: Sequence[str]) -> Levels:
    of = group_numbers(sweep.settings, names)
    firsts = sweep.settings[list(names)].astype(object).to_numpy()[np.unique(of, return_index=True)[1]]
    labels = [
        ", ".join(
            as_text(value)[:8] if name == FINGERPRINT else as_text(value)
            for name, value in zip(names, values, strict=True)
            if len(names) == 1 or pd.notna(value)
        )
        for values in firsts
    ]
    is_number = [len(values) == 1 and type(values[0]) in (int, float) for values in firsts]
    numbers = [values[0] if known else np.nan for values, known in zip(firsts, is_number, strict=True)]
    return Levels(list(names), of, labels, np.array(numbers, float))


def choose_layout(
    sweep: Sweep, x: str | None = None, hue: str | None = None, panel: str | None = None, panels: bool = True
) -> Layout:
    """Give each swept setting a place: numbers along x, data sets in panels. No panels: the rest in hue."""
    given = [name for name in (x, hue, panel) if name]
    if len(set(given)) < len(given):
        raise LvsglsError("x, hue and panel must name different settings.")
    x, hue, panel = (name if name in sweep.axes else None for name in (x, hue, panel))
    free = {name: levels(sweep, [name]) for name in sweep.axes if name not in given}
    compared = [name for name in free if name not in _DATA_AXES]
    if x is None:
        x = max(
            compared or free,
            key=lambda name: (free[name].is_numeric and len(free[name].labels) > 2, len(free[name].labels)),
            default=None,
        )
    if x is None:  # the only swept settings were asked for as hue or panel
        x, hue = hue, None
    if hue is None:
        hue = max(
            (name for name in compared if name != x),
            key=lambda name: (len(free[name].labels) <= 8, name == "encoder", len(free[name].labels)),
            default=None,
        )
    rest = sorted((name for name in sweep.axes if name not in (x, hue)), key=lambda name: name == panel)
    hues = [hue] if hue else []
    if not panels:
        hues, rest = hues + rest, []
    return Layout(levels(sweep, [x] if x else []), levels(sweep, hues), levels(sweep, rest))


@style.styled
def plot_sweep(
    results: pd.DataFrame,
    x: str | None = None,
    hue: str | None = None,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Mean ± sd: curves with bands if `x` is a number, else grouped bars. Other swept settings join `hue`."""
    sweep = as_sweep(results, metric, average, [x, hue])
    layout = choose_layout(sweep, x, hue, panels=False)
    ax = style.axes_or_new(ax, (6.5, 3.6))
    style.add_legend(ax, draw_sweep(ax, sweep, layout), layout.hue.title)
    return ax


@style.styled
def plot_heat_map(
    results: pd.DataFrame,
    x: str | None = None,
    y: str | None = None,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean for each value of `x` and `y`. Other swept settings join `y`."""
    sweep = as_sweep(results, metric, average, [x, y])
    ax = style.axes_or_new(ax, (6, 4))
    draw_heat_map(ax, sweep, choose_layout(sweep, x, y, panels=False))
    return ax


@style.styled
def plot_cost(
    results: pd.DataFrame,
    cost: str = "dimension",
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The metric against `cost`: "dimension", "time" (all stages) or one stage, such as "time.fit"."""
    sweep = as_sweep(results, metric, average)
    known = costs(sweep)
    if cost not in known:
        raise unknown_choice("cost", cost, known.columns)
    ax = style.axes_or_new(ax, (7, 3.6))
    marks = cost_marks(sweep, sweep.axes)
    style.add_legend(ax, draw_cost(ax, sweep, known[cost], marks, np.ones(len(known), bool)), marks[0].title)
    return ax


def draw_sweep(ax: Axes, sweep: Sweep, layout: Layout, panel: int = 0) -> Entries:
    """One panel of curves or bars, with the paper's values and the random baseline where there are any."""
    shown = layout.panel.of == panel
    summary = sweep.summary[shown]
    x, hue = layout.x.of[shown], layout.hue.of[shown]
    mean, sd = summary["mean"].to_numpy(), summary["sd"].to_numpy()
    entries: Entries = {}
    if layout.x.is_numeric:
        at, reach = _draw_curves(ax, layout, x, hue, mean, sd, entries), 0.0
    else:
        at, reach = _draw_bars(ax, layout, x, hue, mean, sd, entries)
        _print_on_bars(ax, at, reach, mean, hue, layout, sweep.metric.decimals)
    entries.pop("", None)
    if layout.hue.is_numeric:  # many numbers are shades of one scale, so some of them explain it
        legended = layout.hue.labels[:: len(layout.hue.labels) // _MOST_ENTRIES + 1]
        entries = {label: handle for label, handle in entries.items() if label in legended}
    extras = summary.reindex(columns=[f"paper.{sweep.metric.name}", sweep.metric.baseline])
    paper, random = extras.to_numpy(float).T
    if np.isfinite(paper).any():
        palette = np.array(style.colours(len(layout.hue.labels)))
        edges = "black" if reach else palette[hue]
        ax.scatter(at, paper, s=22, marker="D", facecolors="white", edgecolors=edges, zorder=4)
        entries["paper's value"] = Line2D([], [], marker="D", color="black", mfc="white", linestyle="none")
    if np.isfinite(random).any():
        dashes: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
        entries["random baseline"] = Line2D([], [], **dashes)
        if reach:
            ax.hlines(random, at - reach, at + reach, **dashes)
        for level in () if reach else np.unique(hue):
            line = np.flatnonzero(hue == level)[np.argsort(at[hue == level])]
            ax.plot(at[line], random[line], marker="_", **dashes)
    ax.set(xlabel=style.literal(layout.x.title), ylabel=style.literal(sweep.metric.label))
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.grid(axis="y")
    return entries


def _draw_curves(
    ax: Axes, layout: Layout, x: Array, hue: Array, mean: Array, sd: Array, entries: Entries
) -> Array:
    at = _place_numbers(ax, layout.x)[x]
    palette = style.colours(len(layout.hue.labels))
    numeric = np.isfinite(layout.x.numbers)[x]
    unaffected = np.array(layout.x.labels)[x] == NOT_APPLICABLE  # such as a baseline that has no grid
    for level in np.unique(hue):
        look: dict[str, Any] = {"color": palette[level], "marker": style.MARKERS[level % len(style.MARKERS)]}
        line = np.flatnonzero((hue == level) & numeric)
        line = line[np.argsort(at[line])]
        (entries[layout.hue.labels[level]],) = ax.plot(
            at[line], mean[line], markevery=len(line) // 25 + 1, **look
        )
        low, high = (mean - sd)[line], (mean + sd)[line]
        ax.fill_between(at[line], low, high, color=palette[level], alpha=0.18, linewidth=0)
        for flat in np.flatnonzero((hue == level) & unaffected):
            ax.axhline(mean[flat], color=palette[level], linewidth=1, linestyle=":")
        if (apart := (hue == level) & (~numeric | (len(line) == 1))).any():
            ax.errorbar(at[apart], mean[apart], sd[apart], linestyle="none", capsize=2, **look)
    return at


def _place_numbers(ax: Axes, x: Levels) -> Array:
    """Each level's place on a linear or log axis. Values such as `auto` stand apart, on the right."""
    numeric = np.isfinite(x.numbers)
    values = x.numbers[numeric]
    is_log = values.min() > 0 and values.max() >= 8 * values.min() and np.median(values) < 0.36 * values.max()
    places = np.log(x.numbers) if is_log else x.numbers.copy()
    span = np.ptp(places[numeric])
    places[~numeric] = places[numeric].max() + span * 0.22 * np.arange(1, (~numeric).sum() + 1)
    per_character = style.CHARACTER_WIDTH * 1.1 * np.ptp(places) / style.size_of(ax)[0]
    ticks: list[int] = []
    for level in np.argsort(places):
        width = (len(x.labels[level]) + len(x.labels[ticks[-1]])) / 2 + 1.5 if ticks else 0
        if not ticks or not numeric[level] or places[level] - places[ticks[-1]] >= width * per_character:
            ticks.append(level)
    limits = np.array([places.min(), places.max()]) + np.array([-0.05, 0.05]) * np.ptp(places)
    if is_log:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
        places, limits = np.where(numeric, x.numbers, np.exp(places)), np.exp(limits)
    labels = ["n/a" if label == NOT_APPLICABLE else style.shorten(label, 8) for label in x.labels]
    ax.set_xticks(
        places[ticks],
        [style.literal(x.labels[level] if numeric[level] else labels[level]) for level in ticks],
    )
    ax.set_xlim(*limits)
    return places


def _draw_bars(
    ax: Axes, layout: Layout, x: Array, hue: Array, mean: Array, sd: Array, entries: Entries
) -> tuple[Array, float]:
    present, group, sizes = np.unique(x, return_inverse=True, return_counts=True)
    width = 0.8 / max(sizes.max(), 1.25)
    within = pd.Series(hue).groupby(group).rank().to_numpy() - (sizes[group] + 1) / 2
    at = group + within * width
    palette = style.colours(len(layout.hue.labels))
    for level in np.unique(hue):
        bars = hue == level
        entries[layout.hue.labels[level]] = ax.bar(at[bars], mean[bars], width * 0.94, color=palette[level])[
            0
        ]
    ax.errorbar(at, mean, sd, fmt="none", color="black", elinewidth=0.9, capsize=2 * (len(at) <= 40))
    ax.set_xlim(-0.6, len(present) - 0.4)
    style.label_columns(ax, [layout.x.labels[level] for level in present])
    return at, width / 2


def _print_on_bars(
    ax: Axes, at: Array, reach: float, mean: Array, hue: Array, layout: Layout, digits: int
) -> None:
    """Bars start at zero, which hides small differences; so they carry their values where there is room."""
    inches = 2 * reach * style.size_of(ax)[0] / np.ptp(ax.get_xlim())
    if inches < style.LINE_HEIGHT or len(layout.x.of) > _MOST_NUMBERS:
        return
    palette = style.colours(len(layout.hue.labels))
    upright = 90 * (inches < 0.45)
    for place, value, level in zip(at, mean, hue, strict=True):
        if value > 0.25 * ax.get_ylim()[1]:
            look: dict[str, Any] = {"color": style.ink_on(palette[level]), "fontsize": 8, "rotation": upright}
            text = number(value, digits)
            ax.text(place, 0.03, text, ha="center", va="bottom", transform=ax.get_xaxis_transform(), **look)


def draw_heat_map(ax: Axes, sweep: Sweep, layout: Layout, panel: int = 0) -> None:
    """One panel of means. Panels of one data set share their colour scale, and bright is better."""
    shown = layout.panel.of == panel
    means = sweep.summary["mean"].to_numpy()
    cells = np.full((len(layout.hue.labels), len(layout.x.labels)), np.nan)
    cells[layout.hue.of[shown], layout.x.of[shown]] = means[shown]
    scale = means[np.isin(sweep.data_sets, sweep.data_sets[shown])]
    colours = "viridis_r" if sweep.metric.lower_is_better else "viridis"
    image = ax.imshow(cells, colours, aspect="auto", vmin=scale.min(), vmax=scale.max())
    style.add_colour_bar(ax, image, sweep.metric.label)
    width, height = style.size_of(ax)
    if width / cells.shape[1] > 0.38 and height / cells.shape[0] > 0.16 and len(means) <= 2 * _MOST_NUMBERS:
        for row, column in np.argwhere(np.isfinite(cells)):
            ink = style.ink_on(image.to_rgba(cells[row, column]))
            text = number(cells[row, column], sweep.metric.decimals)
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=8, in_layout=False)
    style.label_columns(ax, layout.x.labels)
    style.label_rows(ax, layout.hue.labels)
    ax.set(xlabel=style.literal(layout.x.title), ylabel=style.literal(layout.hue.title))
    ax.spines[:].set_visible(False)


def costs(sweep: Sweep) -> pd.DataFrame:
    """Each configuration's mean dimensions and seconds. "time" is all computing, even what the cache saved."""
    known = sweep.summary.filter(regex=r"dimension$|^time\.").drop(columns=sweep.axes, errors="ignore")
    stages = known.filter(regex=COMPUTING_TIMES)
    known = known.assign(time=stages.sum(axis=1, min_count=1))
    return known.where(known > 0).dropna(axis=1, how="all")


def cost_marks(sweep: Sweep, names: Sequence[str]) -> tuple[Levels, Levels]:
    """What a point's colour and its shape tell: the whole configuration if there are few, else a setting each."""
    whole, nothing = levels(sweep, names), levels(sweep, [])
    if len(whole.labels) <= len(style.COLOURS) * (3 if len(names) == 1 else 1):
        return whole, nothing
    small = [one for name in names if len((one := levels(sweep, [name])).labels) <= len(style.COLOURS)]
    small.sort(key=lambda one: one.is_numeric)
    colour, shape, *_ = *small, nothing, nothing
    return colour, shape


def draw_cost(ax: Axes, sweep: Sweep, cost: pd.Series, marks: tuple[Levels, Levels], shown: Array) -> Entries:
    """A point per configuration, and for each data set a line through those that no cheaper one beats."""
    shown = shown & cost.notna().to_numpy()
    spent, mean, sd = cost.to_numpy(float), sweep.summary["mean"].to_numpy(), sweep.summary["sd"].to_numpy()
    colour, shape = marks
    entries: Entries = {}
    for tint, form in sorted(set(zip(colour.of[shown], shape.of[shown], strict=True))):
        points = shown & (colour.of == tint) & (shape.of == form)
        lap, shade = divmod(tint, len(style.COLOURS))  # when colours repeat, their markers differ
        look: dict[str, Any] = {
            "color": style.COLOURS[shade],
            "marker": style.MARKERS[form if shape.names else (shade + lap) % len(style.MARKERS)],
        }
        ax.plot(
            spent[points], mean[points], linestyle="none", markersize=6 if shown.sum() < 100 else 3, **look
        )
        if shown.sum() < 100:
            ax.vlines(spent[points], (mean - sd)[points], (mean + sd)[points], look["color"], linewidth=1)
        entries.setdefault(colour.labels[tint], Line2D([], [], linestyle="none", **look))
    for form in np.unique(shape.of[shown]) if shape.names else ():
        label = f"{shape.title}={shape.labels[form]}".removeprefix("=")
        entries[label] = Line2D(
            [], [], linestyle="none", marker=style.MARKERS[form], color="black", mfc="none"
        )
    merit = -mean if sweep.metric.lower_is_better else mean
    for data_set in np.unique(sweep.data_sets[shown]):
        points = np.flatnonzero(shown & (sweep.data_sets == data_set))
        points = points[np.lexsort((-merit[points], spent[points]))]
        front = points[merit[points] >= np.maximum.accumulate(merit[points])]
        (entries["best for its cost"],) = ax.step(
            spent[front], mean[front], "#bbbbbb", where="post", zorder=1
        )
    entries.pop("", None)
    if shown.any() and (span := spent[shown].max() / spent[shown].min()) > 8:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if span < 300 else (1,), numticks=7))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.12g}"))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    name = (
        "time per trial (s)" if cost.name == "time" else metric_named(str(cost.name), [str(cost.name)]).label
    )
    ax.set(xlabel=name, ylabel=style.literal(sweep.metric.label))
    ax.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.grid(axis="y")
    return entries
