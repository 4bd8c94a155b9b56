"""A metric against what it costs in dimensions or seconds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator

from lvsgls.core.arrays import Array
from lvsgls.core.errors import unknown_choice
from lvsgls.reporting import lettering, style
from lvsgls.reporting.columns import COMPUTING_TIMES
from lvsgls.reporting.layout import FEW_SERIES, Levels, levels
from lvsgls.reporting.lettering import Entries
from lvsgls.reporting.options import Renames
from lvsgls.reporting.sweeps import Sweep, readable_sweep
from lvsgls.studies.metrics import MetricLike, metric_named


def plot_cost(
    results: pd.DataFrame,
    cost: str = "dimension",
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """Each configuration's score against its cost, with a line through those that no cheaper one beats.

    Parameters
    ----------
    results, metric, average, ax, names, order
        As for `plot_sweep`.
    cost : str
        "dimension", "time" (all stages) or one stage, such as "time.fit".

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8")
    >>> lvsgls.plot_cost(results, "time").get_xlabel()
    'Time per trial (s)'
    """
    sweep = readable_sweep(results, metric, average, names, order)
    if cost not in (known := costs(sweep)):
        raise unknown_choice("cost", cost, known.columns)
    marks = cost_marks(sweep, sweep.shown.keys)
    with style.plot_on(ax) as plot:
        plot.entries = draw_cost(plot.ax, sweep, known[cost], marks, sweep.order)
    return plot.ax


def costs(sweep: Sweep) -> pd.DataFrame:
    """Each configuration's mean dimensions and seconds. "time" is all computing, even what the cache saved."""
    known = sweep.summary.filter(regex=r"dimension$|^time\.").drop(columns=sweep.axes, errors="ignore")
    stages = known.filter(regex=COMPUTING_TIMES)
    known = known.assign(time=stages.sum(axis=1, min_count=1))
    return known.where(known > 0).dropna(axis=1, how="all")


def cost_marks(sweep: Sweep, keys: Sequence[str]) -> tuple[Levels, Levels]:
    """What a point's colour and its shape tell: the whole configuration if there are few, else a setting each."""
    whole, nothing = levels(sweep, keys), levels(sweep, [])
    if len(whole.labels) <= FEW_SERIES * (3 if len(keys) == 1 else 1):
        return whole, nothing
    everywhere = [levels(sweep, [key]) for key in keys if sweep.shown.codes[key].all()]
    small = sorted(
        (one for one in everywhere if len(one.labels) <= FEW_SERIES), key=lambda one: one.is_numeric
    )
    colour, shape, *_ = *small, nothing, nothing
    return colour, shape


def draw_cost(
    ax: Axes, sweep: Sweep, cost: pd.Series, marks: tuple[Levels, Levels], members: Array
) -> Entries:
    members = members[cost.notna().to_numpy()[members]]
    spent, mean = cost.to_numpy(float), sweep.summary["mean"].to_numpy()
    colour, shape = marks
    entries: Entries = {}
    shapes: Entries = {}
    for tint, form in sorted(set(zip(colour.of[members], shape.of[members], strict=True))):
        own = members[(colour.of[members] == tint) & (shape.of[members] == form)]
        look: dict[str, Any] = style.series_look(tint % FEW_SERIES, FEW_SERIES) | {"linestyle": "none"}
        look["marker"] = style.MARKERS[(form if shape.keys else tint) % len(style.MARKERS)]
        ax.plot(spent[own], mean[own], markersize=4.5 if len(members) < 100 else 2.5, **look)
        handle = Patch(color=look["color"]) if shape.keys else Line2D([], [], **look)
        entries[sweep.shown.describe(own[0], colour.keys)] = handle
        hollow = {"color": style.ink(), "markerfacecolor": "none", "markeredgewidth": 0.7}
        shapes[sweep.shown.describe(own[0], shape.keys)] = Line2D([], [], **look | hollow)
    entries |= shapes
    entries.pop("", None)
    merit = -mean if sweep.metric.lower_is_better else mean
    for data_set in np.unique(sweep.data_sets[members]):
        own = members[sweep.data_sets[members] == data_set]
        own = own[np.lexsort((-merit[own], spent[own]))]
        front = own[merit[own] >= np.maximum.accumulate(merit[own])]
        (entries["Best for its cost"],) = ax.step(
            spent[front], mean[front], "#aaaaaa", where="post", zorder=1.5
        )
    if len(members) and (span := spent[members].max() / spent[members].min()) > 10:
        ax.set_xscale("log")
        ax.xaxis.set_minor_locator(NullLocator())
        ticks: Locator = LogLocator(subs=(1, 3) if span < 300 else (1,), numticks=7)
    else:
        ticks = MaxNLocator("auto", steps=[1, 2, 5, 10])
    ax.xaxis.set_major_locator(lettering.SpacedTicks(ticks))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    name = str(cost.name)
    label = "Time per trial (s)" if name == "time" else sweep.names.metric(metric_named(name, [name]))
    lettering.name(ax, xlabel=label, ylabel=sweep.label)
    style.score_axis(ax.yaxis)
    return entries
