"""A report's figures of scores and differences: which ones a sweep gets, their panels and their captions."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lvsgls.reporting import captions, lettering
from lvsgls.reporting.captions import caption
from lvsgls.reporting.cost_plots import cost_marks, costs, draw_cost
from lvsgls.reporting.difference_plots import ablation_rows, draw_differences, effect_rows
from lvsgls.reporting.exhibits import (
    MOST_DATA_SETS,
    TALLEST,
    Exhibit,
    column_count,
    file_name,
    is_wanted,
    marked_title,
    most_panels,
    panel_height,
    width_for,
)
from lvsgls.reporting.layout import Layout, choose_layout, levels
from lvsgls.reporting.lettering import Entries
from lvsgls.reporting.names import in_sentence
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.sheet import Sheet
from lvsgls.reporting.style import COLUMN_WIDTH, PAGE_WIDTH
from lvsgls.reporting.sweep_plots import (
    MOST_ENTRIES,
    draw_heat_map,
    draw_sweep,
    heat_map_rows,
    needs_turning,
    spread_of,
)
from lvsgls.reporting.sweeps import Sweep

_MOST_PANELS, _MOST_HEAT_MAPS, _MOST_DIFFERENCES = 20, 6, 48


def sweep_exhibits(sweeps: Sequence[Sweep], options: PlotOptions) -> Iterator[Exhibit]:
    """The scores, their heat maps and their costs. Studies of the same settings share the first figure."""
    most = 1 if options.width and options.width < 1.4 * COLUMN_WIDTH else _MOST_PANELS
    layouts = [choose_layout(sweep, options.x, options.hue, options.panel, most) for sweep in sweeps]
    shown = list(zip(sweeps, layouts, strict=True))
    plans = {
        repr([own.x.labels, own.hue.labels, own.baselines.labels, [one.title for one in own.panels]])
        for own in layouts
    }
    if is_wanted("sweep", options) and len(plans) == 1:
        yield _sweep("sweep", shown[::-1], options, True)  # the ratio first, as in the LVS paper
    elif is_wanted("sweep", options):
        yield from (
            _sweep(file_name("sweep", one, sweeps), [(one, own)], options, one is sweeps[0])
            for one, own in shown
        )
    for sweep, layout in shown if is_wanted("heat_map", options) else ():
        cells = len(layout.x.labels) * len(layout.hue.labels) * len(layout.panels)
        columns, rows = most_panels(options, width_for(options, True), _heat_map_size(layout))
        if (
            layout.hue.keys
            and len(layout.panels) <= min(_MOST_HEAT_MAPS, columns * rows)
            and len(sweep.summary) >= 0.7 * cells
        ):
            yield _heat_maps(file_name("heat_map", sweep, sweeps), sweep, layout, options)
    measured = costs(sweeps[0]).filter(["dimension", "time"])
    if is_wanted("cost", options) and len(measured.columns) and sweeps[0].has_rivals:
        yield _costs(sweeps[0], measured, options)


def _sweep(name: str, shown: Sequence[tuple[Sweep, Layout]], options: PlotOptions, is_main: bool) -> Exhibit:
    sweep, layout = shown[-1]
    width = width_for(options, len(layout.panels) * len(shown) > 1 or len(layout.hue.labels) > MOST_ENTRIES)
    most, rows = most_panels(options, width)
    panels = _best_panels(sweep, layout, max(1, min(_MOST_PANELS, most * (rows // len(shown) or 1))))
    period = len(levels(sweep, layout.panel_keys[-1:]).labels)
    columns = min(len(shown), most) if len(panels) == 1 else column_count(len(panels), most, period)
    count, rows = len(panels) * len(shown), math.ceil(len(panels) * len(shown) / columns)
    height = panel_height(width, columns, rows)
    if is_turned := needs_turning(layout.x, (width - 0.5) / columns - 0.15):
        series = max(np.bincount(layout.x.of[one.members] + 1).max() for one in layout.panels)
        needed = max(
            lettering.rows_height(layout.x.labels, width / columns), 0.06 * series * len(layout.x.labels)
        )
        height = min(max(1.25 * needed if needed < 1.5 else needed, 0.8), TALLEST / rows - 0.45)
    sheet = Sheet(count, columns, width, options.height, height)
    entries: Entries = {}
    for index, (study, own) in enumerate(shown):
        axes = sheet.axes[index * len(panels) :][: len(panels)]
        for ax, panel in zip(axes, panels, strict=True):
            entries |= draw_sweep(ax, study, own, panel, options.interval, is_turned)
            letter = f"({'ab'[index]}) " * (len(shown) > 1 and ax is axes[0])
            lettering.name(ax, title=(letter + own.panels[panel].title).strip())
        data_sets = [tuple(np.unique(study.data_sets[own.panels[panel].members])) for panel in panels]
        _share_limits(axes, data_sets, is_turned)
        for ax in axes:
            _customise(ax, options, is_turned, is_main and study is sweep)
    sheet.drop_repeated_labels()
    places = {label: place for place, label in enumerate(layout.hue.labels)}
    entries = dict(sorted(entries.items(), key=lambda entry: places.get(entry[0], len(places))))
    text = _sweep_caption(shown, options)
    if len(entries) > (room := 4 * MOST_ENTRIES if not options.height else int(options.height * width)):
        entries = {}
        text += f" A legend has room for {room} series; the CSV names all."
    if len(panels) < len(layout.panels):
        text += (
            f" These are the best {len(panels)} of {len(layout.panels)} panels. The CSV has all; "
            "the options x, hue and average make fewer."
        )
    data = pd.concat([_sweep_data(study, options) for study, _ in shown])
    return Exhibit(
        name, text, sheet.finish(marked_title(options.title, sweep), entries, layout.hue.legend_title), data
    )


def _sweep_caption(shown: Sequence[tuple[Sweep, Layout]], options: PlotOptions) -> str:
    sweep, layout = shown[-1]
    subject = " and ".join(
        f"({letter}) {in_sentence(one.label)}" for letter, (one, _) in zip("ab", shown, strict=False)
    )
    subject = subject[:4] + shown[0][0].label[:1] + subject[5:] if len(shown) > 1 else sweep.label
    keys = [*layout.x.keys, *layout.hue.keys, *layout.panel_keys]
    subject += (
        f" by {captions.listed([in_sentence(sweep.names.setting(key)) for key in keys])}" if keys else ""
    )
    marks, kind = "Bands" if layout.x.is_numeric else "Bars", captions.shown_interval(sweep, options.interval)
    if not np.isfinite(spread_of(sweep, options.interval)[0]).any():
        return caption(sweep, subject)
    return f"{caption(sweep, subject)} {marks} are {'95% intervals' if kind == 'ci' else '± one sd over trials'}."


def _customise(ax: Axes, options: PlotOptions, is_turned: bool, is_main: bool) -> None:
    """The options' x is the setting and their y the main metric, whichever way the plot lies."""
    setting, score = "yx" if is_turned else "xy"
    for axis, label, limits in [
        (setting, options.xlabel, options.xlim),
        (score, options.ylabel, options.ylim),
    ][: 1 + is_main]:
        if label:
            lettering.name(ax, **{f"{axis}label": label})
        if limits:
            is_log = getattr(ax, f"get_{axis}scale")() == "log"
            ends = [None if end is None or (is_log and end <= 0) else end for end in limits]
            getattr(ax, f"set_{axis}lim")(*ends[:: -1 if axis == setting == "y" else 1])


def _share_limits(axes: Sequence[Axes], groups: Sequence[object], is_x: bool) -> None:
    for group in set(groups):
        members = [ax for ax, own in zip(axes, groups, strict=True) if own == group]
        limits = np.array([ax.get_xlim() if is_x else ax.get_ylim() for ax in members])
        for ax in members if len(members) > 1 else ():
            low, high = limits[:, 0].min(), limits[:, 1].max()
            (ax.set_xlim if is_x else ax.set_ylim)(low - 0.03 * (high - low), high + 0.03 * (high - low))


def _best_panels(sweep: Sweep, layout: Layout, most: int) -> list[int]:
    """All panels, or if they are too many, those that hold the best configurations of each data set."""
    places = (
        sweep.summary["mean"].groupby(sweep.data_sets).rank(ascending=sweep.metric.lower_is_better).to_numpy()
    )
    return sorted(np.argsort([places[panel.members].min() for panel in layout.panels], kind="stable")[:most])


def _sweep_data(sweep: Sweep, options: PlotOptions) -> pd.DataFrame:
    low, high = spread_of(sweep, options.interval)
    kept = [
        *sweep.axes,
        "metric",
        "mean",
        "sd",
        "n",
        "low",
        "high",
        f"paper.{sweep.metric.name}",
        sweep.metric.baseline,
    ]
    return sweep.summary.assign(metric=sweep.metric.name, low=low, high=high).filter(kept)


def _heat_map_size(layout: Layout) -> tuple[float, float]:
    return min(0.4 * len(layout.x.labels) + 0.3, 6), float(np.clip(0.24 * len(heat_map_rows(layout)), 1.1, 5))


def _heat_maps(name: str, sweep: Sweep, layout: Layout, options: PlotOptions) -> Exhibit:
    size, count = _heat_map_size(layout), len(layout.panels)
    width = width_for(options, count > 1 or size[0] > 2.3)
    columns = column_count(
        count, most_panels(options, width - 0.8, size)[0], len(levels(sweep, layout.panel_keys[-1:]).labels)
    )
    sheet = Sheet(count, columns, width, options.height, size[1])
    for panel, ax in enumerate(sheet.axes):
        is_last = panel % columns == columns - 1 or panel == count - 1
        draw_heat_map(ax, sweep, layout, panel, with_bar=is_last or bool(sweep.data_sets.any()))
        lettering.name(ax, title=layout.panels[panel].title)
    sheet.drop_repeated_labels()
    return Exhibit(
        name,
        caption(sweep, sweep.label),
        sheet.finish(marked_title(None, sweep)),
        _sweep_data(sweep, options),
    )


def _costs(sweep: Sweep, measured: pd.DataFrame, options: PlotOptions) -> Exhibit:
    width = width_for(options, measured.shape[1] > 1)
    measured = measured.iloc[:, : most_panels(options, width)[0]]
    columns = measured.shape[1]
    data_sets = sweep.members()[: min(MOST_DATA_SETS, most_panels(options, width)[1])]
    marks = cost_marks(sweep, sweep.method_keys)
    sheet = Sheet(
        len(data_sets) * columns,
        columns,
        width,
        options.height,
        panel_height(width, columns, len(data_sets)) * 0.85,
    )
    entries: Entries = {}
    for index, ax in enumerate(sheet.axes):
        members = data_sets[index // columns]
        entries |= draw_cost(ax, sweep, measured.iloc[:, index % columns], marks, members)
        lettering.name(ax, title=sweep.shown.describe(members[0], sweep.data_keys))
    _share_limits(sheet.axes, [index // columns for index in range(len(sheet.axes))], False)
    sheet.drop_repeated_labels()
    if options.height and len(entries) > options.height * width:
        entries = {}
    text = caption(sweep, f"{sweep.label} against {' and against '.join(measured.columns)}")
    return Exhibit(
        "cost",
        text,
        sheet.finish(marked_title(None, sweep), entries),
        _sweep_data(sweep, options).join(measured),
    )


def ablation_exhibits(
    name: str, sweep: Sweep, comparisons: pd.DataFrame, options: PlotOptions
) -> Iterator[Exhibit]:
    """The forest plot of the rows of `ablate`."""
    if not is_wanted("ablation", options):
        return
    panels = []
    for members in sweep.members():
        if len(own := comparisons[comparisons.index.isin(members)]):
            rows, against = ablation_rows(sweep, own, sweep.method_keys)
            title = sweep.shown.describe(members[0], sweep.data_keys)
            if against:
                title = f"{title}, against {against}" if title else f"Against {against}"
            panels.append((rows, title))
    text = caption(sweep, f"Paired differences in {in_sentence(sweep.label)}, with 95% intervals")
    text += " Significant: Holm's p is under 0.05." * comparisons["p_holm"].notna().any().item()
    yield _forest(name, sweep, panels, options, text, comparisons.drop(columns="baseline"))


def importance_exhibits(
    name: str, sweep: Sweep, effects: pd.DataFrame, options: PlotOptions
) -> Iterator[Exhibit]:
    """The forest plot of the rows of `effects`, if there are several settings to tell apart."""
    if not is_wanted("importance", options) or effects["key"].nunique() < 2:
        return
    titles = [sweep.shown.describe(members[0], sweep.data_keys) for members in sweep.members()]
    panels = [(effect_rows(rows), titles[number]) for number, rows in effects.groupby("data_set")]  # type: ignore[index]
    text = caption(
        sweep,
        "How much each setting matters: the gap between its worst and its best value, averaged over the other settings",
    )
    text += " Bars are 95% intervals, which do not allow for those two values having been picked."
    data = effects.assign(
        data_set=[sweep.data_name(sweep.members()[number][0]) for number in effects["data_set"]]
    )
    yield _forest(name, sweep, panels, options, text, data)


def _forest(
    name: str,
    sweep: Sweep,
    panels: list[tuple[pd.DataFrame, str]],
    options: PlotOptions,
    text: str,
    data: pd.DataFrame,
) -> Exhibit:
    width = width_for(options, len(panels) > 1)
    most, rows = most_panels(options, width, (2.4, 1.2))
    panels = panels[: min(MOST_DATA_SETS, most * rows)]
    columns = column_count(len(panels), most)
    room = ((options.height or TALLEST) - 0.3) / math.ceil(len(panels) / columns) - 0.75

    def height(rows: pd.DataFrame) -> float:
        return lettering.rows_height(list(rows["label"]), width / columns)

    if not options.width and columns == 1 and max(height(rows) for rows, _ in panels) > 0.6 * room:
        width = PAGE_WIDTH
    for index, (own, title) in enumerate(panels):
        kept = min(_MOST_DIFFERENCES, max(1, int(len(own) * room / height(own))))
        panels[index] = own[own["difference"].abs().rank(method="first", ascending=False) <= kept], title
    if (drawn := sum(len(own) for own, _ in panels)) < len(data):
        text += f" These are the largest {drawn} of {len(data)}; the CSV has all."
    sheet = Sheet(
        len(panels), columns, width, options.height, max(0.5, *(height(own) for own, _ in panels)) + 0.1
    )
    entries: Entries = {}
    for ax, (own, title) in zip(sheet.axes, panels, strict=True):
        entries |= draw_differences(ax, sweep, own)
        lettering.name(ax, title=title)
    sheet.drop_repeated_labels()
    return Exhibit(name, text, sheet.finish(marked_title(None, sweep), entries), data)
