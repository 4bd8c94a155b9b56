"""Plots of a sweep's scores, each on one `ax`: curves or points with intervals, and a heat map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lvsgls.core.arrays import Array
from lvsgls.reporting import lettering, style
from lvsgls.reporting.captions import number, shown_interval
from lvsgls.reporting.layout import Layout, Levels, choose_layout
from lvsgls.reporting.lettering import Entries
from lvsgls.reporting.options import Renames, parsed
from lvsgls.reporting.sweeps import Sweep, readable_sweep
from lvsgls.studies.metrics import MetricLike

MOST_ENTRIES = 16  # of one kind, in a legend
_MOST_NUMBERS = 240  # in a heat map


def plot_sweep(
    results: pd.DataFrame,
    x: str | None = None,
    hue: str | None = None,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    interval: str | None = None,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """The scores of a sweep: curves with bands if `x` is a number, and else points with bars.

    A configuration to which `x` does not apply is a line across the plot.

    Parameters
    ----------
    results : DataFrame
        From `sweep` or `load_results`.
    x, hue : str, optional
        The settings along the axis, and shown by colour and marker. Other swept settings join `hue`.
    metric : str or callable, optional
        A metric's name, a numeric column, or a function of (truth, predicted). By default the study's own.
    average : list of str, optional
        Settings to average over.
    ax : Axes, optional
        By default a new figure, one column wide.
    interval : {"ci", "sd", "none"}, optional
        By default the 95% interval where the predictions were saved, and else one sd over trials.
    names : dict, optional
        New names for settings, values and metrics: {"gls": "Ours", "encoder.grid": "Regions a side"}.
    order : list, optional
        The values that come first.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8")
    >>> ax = lvsgls.plot_sweep(results, names={"gls": "Ours"})
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['Mean', 'Ours']
    """
    sweep = readable_sweep(results, metric, average, names, order, [x, hue])
    layout = choose_layout(sweep, x, hue, most_panels=0)
    with style.plot_on(ax) as plot:
        is_turned = needs_turning(layout.x, lettering.size_of(plot.ax)[0])
        plot.entries = draw_sweep(plot.ax, sweep, layout, 0, parsed("interval", interval), is_turned)
        plot.legend_title = layout.hue.legend_title
    return plot.ax


def plot_heat_map(
    results: pd.DataFrame,
    x: str | None = None,
    y: str | None = None,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """The mean score for each value of `x` and `y`. Bright is better.

    Parameters
    ----------
    results, metric, average, ax, names, order
        As for `plot_sweep`.
    x, y : str, optional
        The settings of the columns and of the rows. Other swept settings join `y`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "encoder.grid=1,2", "dataset.per_class=8")
    >>> lvsgls.plot_heat_map(results, x="encoder.grid").get_xlabel()
    'Grid size'
    """
    sweep = readable_sweep(results, metric, average, names, order, [x, y])
    with style.plot_on(ax) as plot:
        draw_heat_map(plot.ax, sweep, choose_layout(sweep, x, y, most_panels=0))
    return plot.ax


def spread_of(sweep: Sweep, interval: str | None) -> tuple[Array, Array]:
    """The ends of each configuration's bar; NaN where it has none."""
    kind, mean = shown_interval(sweep, interval), sweep.summary["mean"].to_numpy()
    if kind == "ci":
        return sweep.intervals["low"].to_numpy(), sweep.intervals["high"].to_numpy()
    sd = sweep.summary["sd"].to_numpy() if kind == "sd" else np.nan
    return mean - sd, mean + sd


def needs_turning(x: Levels, width: float) -> bool:
    """Whether categories must run down the page, since their names do not fit side by side."""
    slot = width / len(x.labels)
    return not x.is_numeric and not lettering.fits_level(
        x.labels, slot, lettering.points("xtick.labelsize"), 2
    )


def draw_sweep(
    ax: Axes,
    sweep: Sweep,
    layout: Layout,
    panel: int = 0,
    interval: str | None = None,
    is_turned: bool = False,
) -> Entries:
    """One panel, with its baselines, the paper's values and a random method's where there are any."""
    members = layout.panels[panel].members
    scores = np.array([sweep.summary["mean"].to_numpy(), *spread_of(sweep, interval)])
    drawn = members[layout.x.of[members] >= 0]
    x, hue = layout.x.of[drawn], layout.hue.of[drawn]
    at = (
        _number_places(ax, layout.x)[x]
        if layout.x.is_numeric
        else _category_places(ax, layout, x, hue, is_turned)
    )
    extras = sweep.summary.reindex(columns=[f"paper.{sweep.metric.name}", sweep.metric.baseline])
    paper, random = extras.to_numpy(float).T
    turn = slice(None, None, -1 if is_turned else 1)
    entries: Entries = {}
    for level in np.unique(hue):
        look = style.series_look(level, len(layout.hue.labels))
        own = np.flatnonzero(hue == level)[np.argsort(at[hue == level])]
        on_curve = np.isfinite(layout.x.numbers[x[own]]) & layout.x.is_numeric
        curve, apart = (own[on_curve], own[~on_curve]) if on_curve.sum() > 1 else (own[:0], own)
        if len(curve):
            mean, low, high = scores[:, drawn[curve]]
            ax.plot(at[curve], mean, markevery=len(curve) // 25 + 1, **look)
            opacity = 0.18 if len(layout.hue.labels) <= 4 else 0.1
            ax.fill_between(at[curve], low, high, color=look["color"], alpha=opacity, linewidth=0)
        if len(apart):
            mean, low, high = scores[:, drawn[apart]]
            ax.plot(*(at[apart], mean)[turn], linestyle="none", **look)
            (ax.hlines if is_turned else ax.vlines)(at[apart], low, high, look["color"], linewidth=1)
        if (has := np.isfinite(paper[drawn[own]])).any():
            ax.plot(*(at[own][has], paper[drawn[own]][has])[turn], **_HOLLOW, color=look["color"])
        if level % (len(layout.hue.labels) // (MOST_ENTRIES + 1) + 1) == 0 or not layout.hue.is_numeric:
            entries[layout.hue.labels[level]] = Line2D(
                [], [], linestyle="-" if len(curve) else "none", **look
            )
    entries.pop("", None)
    entries |= _draw_baselines(ax, layout, members[layout.x.of[members] < 0], scores, is_turned)
    if np.isfinite(paper[drawn]).any():
        entries["Paper's value"] = Line2D([], [], **_HOLLOW, color=style.ink())
    if np.isfinite(random[members]).any():
        entries |= _draw_random(ax, sweep, at, random[drawn], is_turned)
    setting, score = ["xlabel", "ylabel"][turn]
    lettering.name(
        ax, **{setting: "" if is_turned and not layout.x.legend_title else layout.x.title, score: sweep.label}
    )
    style.score_axis(ax.xaxis if is_turned else ax.yaxis)
    return entries


_HOLLOW: dict[str, Any] = {
    "marker": "D",
    "markerfacecolor": "none",
    "markeredgewidth": 0.8,
    "linestyle": "none",
}


def _draw_baselines(ax: Axes, layout: Layout, members: Array, scores: Array, is_turned: bool) -> Entries:
    line, band = (ax.axvline, ax.axvspan) if is_turned else (ax.axhline, ax.axhspan)
    entries: Entries = {}
    count, series = len(layout.baselines.labels), len(layout.hue.labels)
    for member in sorted(members, key=layout.baselines.of.__getitem__):
        level, (mean, low, high) = layout.baselines.of[member], scores[:, member]
        colour = style.ink() if count <= 2 else style.series_look(series + level, series + count)["color"]
        dashes = style.DASHES[level % len(style.DASHES)]
        entries[layout.baselines.labels[level]] = line(
            mean, color=colour, linestyle=dashes, linewidth=1, zorder=1.8
        )
        if len(members) <= 2 and np.isfinite(low):
            band(low, high, color=colour, alpha=0.07, linewidth=0)
    return entries


def _draw_random(ax: Axes, sweep: Sweep, at: Array, random: Array, is_turned: bool) -> Entries:
    """A line; or words, where it lies so far off that it would flatten the differences."""
    low, high = ax.get_xlim() if is_turned else ax.get_ylim()
    ends = np.nanmin(random), np.nanmax(random)
    if ends[0] - high > high - low:
        text = "\N{EN DASH}".join(dict.fromkeys(number(end, min(sweep.metric.decimals, 2)) for end in ends))
        words = f"Random: {text} {'→' if is_turned else '↑'}"
        label = ax.text(1, 1, "", transform=ax.transAxes, ha="right", va="top", size=lettering.LEAST_POINTS)
        lettering.put(label, words)
        (ax.set_xlim if is_turned else ax.set_ylim)(low, high + 0.12 * (high - low))
        return {}
    look: dict[str, Any] = {"color": "#888888", "linestyle": (0, (4, 1.5)), "linewidth": 1}
    if ends[1] - ends[0] < 0.02 * (high - low):
        return {"Random": (ax.axvline if is_turned else ax.axhline)(float(np.nanmean(random)), **look)}
    look |= {"linestyle": "none", "marker": "|" if is_turned else "_", "markersize": 7}
    return {"Random": ax.plot(*(at, random)[:: -1 if is_turned else 1], **look)[0]}


def _number_places(ax: Axes, x: Levels) -> Array:
    """Each level's place on a linear or log axis. Values such as `auto` stand apart, on the right."""
    numeric = np.isfinite(x.numbers)
    values = np.sort(x.numbers[numeric])
    if values[0] >= 0 and len(positive := values[values > 0]) > 2:
        doubles = (positive[1:] >= 1.9 * positive[:-1]).all()
        is_skewed = positive[-1] >= 8 * positive[0] and np.median(positive) < 0.36 * positive[-1]
        if values[0] > 0 and (doubles or is_skewed):
            ax.set_xscale("log")
        elif doubles:
            step = np.log10(positive[1] / positive[0])
            ax.set_xscale("symlog", linthresh=positive[0], linscale=0.9 * step)
    scale = ax.xaxis.get_transform()
    places = scale.transform(np.where(numeric, x.numbers, values[0]))
    places[~numeric] = places.max() + np.ptp(places) * 0.25 * np.arange(1, (~numeric).sum() + 1)
    ax.set_xlim(
        *scale.inverted().transform(
            np.array([places.min(), places.max()]) + np.ptp(places) * np.array([-0.05, 0.05])
        )
    )
    places = np.where(numeric, x.numbers, scale.inverted().transform(places))
    order = np.argsort(places)
    lettering.name_ticks(ax.xaxis, [x.labels[level] for level in order], places[order])
    return places


def _category_places(ax: Axes, layout: Layout, x: Array, hue: Array, is_turned: bool) -> Array:
    """The series stand side by side within each category."""
    sizes, count = np.bincount(x, minlength=1), len(layout.x.labels)
    within = pd.Series(hue).groupby(x).rank().to_numpy() - (sizes[x] + 1) / 2
    lettering.name_ticks(ax.yaxis if is_turned else ax.xaxis, layout.x.labels)
    if is_turned:
        ax.set_ylim(count - 0.5, -0.5)
        style.guide_rows(ax, count)
    else:
        ax.set_xlim(-0.5, count - 0.5)
    return x + within * min(0.2, 0.75 / sizes.max(initial=1))


def heat_map_rows(layout: Layout) -> list[str]:
    """A baseline gets a row that holds its one score in every column."""
    return [*layout.hue.labels, *layout.baselines.labels]


def draw_heat_map(ax: Axes, sweep: Sweep, layout: Layout, panel: int = 0, with_bar: bool = True) -> None:
    """One panel of means. Panels of one data set share their colour scale."""
    members, means = layout.panels[panel].members, sweep.summary["mean"].to_numpy()
    cells = np.full((len(heat_map_rows(layout)), len(layout.x.labels)), np.nan)
    drawn, flat = members[layout.x.of[members] >= 0], members[layout.x.of[members] < 0]
    cells[layout.hue.of[drawn], layout.x.of[drawn]] = means[drawn]
    cells[len(layout.hue.labels) + layout.baselines.of[flat]] = means[flat, None]
    scale = means[np.isin(sweep.data_sets, sweep.data_sets[members])]
    colours = "viridis_r" if sweep.metric.lower_is_better else "viridis"
    image = ax.imshow(cells, colours, aspect="auto", vmin=scale.min(), vmax=scale.max())
    if with_bar:
        style.add_colour_bar(ax, image, sweep.label)
    for row, column in np.argwhere(np.isfinite(cells)) if len(means) <= _MOST_NUMBERS else ():
        text = number(cells[row, column], sweep.metric.decimals)
        lettering.write_cell(ax, column, row, text, style.ink_on(image.to_rgba(cells[row, column])))
    lettering.name_ticks(ax.xaxis, layout.x.labels)
    lettering.name_ticks(ax.yaxis, heat_map_rows(layout))
    lettering.name(ax, xlabel=layout.x.title, ylabel=layout.hue.legend_title)
    ax.spines[:].set_visible(False)
    ax.grid(False)
