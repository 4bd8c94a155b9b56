"""The figures of a report: which ones a sweep gets, their panels and sizes, and their data."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from lvsgls.reporting import prediction_plots as plots, style
from lvsgls.reporting.axes import describe
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.predictions import Predictions, best_predictions
from lvsgls.reporting.results import frame_bytes
from lvsgls.reporting.sweep_plots import (
    Entries,
    Layout,
    choose_layout,
    cost_marks,
    costs,
    draw_cost,
    draw_heat_map,
    draw_sweep,
    levels,
)
from lvsgls.reporting.sweeps import Sweep
from lvsgls.reporting.tables import caption, is_synthetic, spread_phrase

DPI = 150
_MOST_PANELS = 24
_MOST_HEAT_MAPS = 6
MOST_DATA_SETS = 4
_MARGIN = 0.06  # inches


@dataclass(frozen=True)
class Exhibit:
    """A figure with its caption and the numbers that it shows."""

    name: str
    caption: str
    figure: Figure
    data: pd.DataFrame

    def files(self) -> dict[str, bytes]:
        """The PNG, the PDF and the CSV, under their paths in a report's folder."""
        png, pdf = io.BytesIO(), io.BytesIO()
        self.figure.savefig(png, format="png", dpi=DPI)
        self.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        contents = {"png": png.getvalue(), "pdf": pdf.getvalue(), "csv": frame_bytes(self.data)}
        return {f"figures/{self.name}.{suffix}": content for suffix, content in contents.items()}


def sweep_exhibits(sweeps: Sequence[Sweep], options: PlotOptions) -> Iterator[Exhibit]:
    """Curves or bars, heat maps and costs. Studies of the same settings share the first figure."""
    layouts = [choose_layout(sweep, options.x, options.hue, options.panel) for sweep in sweeps]
    shown = list(zip(sweeps, layouts, strict=True))
    if len({repr([(one.names, one.labels) for one in (own.x, own.hue, own.panel)]) for own in layouts}) == 1:
        yield _sweep("sweep", shown[::-1], options.title)  # the ratio first, as in the LVS paper
    else:
        yield from (
            _sweep(file_name("sweep", sweep, sweeps), [(sweep, own)], options.title) for sweep, own in shown
        )
    for sweep, layout in shown:
        cells = len(layout.x.labels) * len(layout.hue.labels) * len(layout.panel.labels)
        if (
            layout.hue.names
            and len(layout.panel.labels) <= _MOST_HEAT_MAPS
            and len(sweep.summary) >= 0.7 * cells
        ):
            yield _heat_maps(file_name("heat_map", sweep, sweeps), sweep, layout)
    measured = costs(sweeps[0]).filter(["dimension", "time"])
    if len(measured.columns) and np.bincount(sweeps[0].data_sets).max() > 1:
        yield _costs(sweeps[0], measured)


def file_name(stem: str, sweep: Sweep, sweeps: Sequence[Sweep]) -> str:
    """The first study's files have plain names, and the other's add its metric."""
    return stem if sweep is sweeps[0] else f"{stem}_{sweep.metric.name}"


def prediction_exhibits(sweep: Sweep) -> Iterator[Exhibit]:
    """For each data set, a closer look at its best configuration."""
    data_sets = np.unique(sweep.data_sets)
    for data_set in data_sets[:MOST_DATA_SETS]:
        suffix = f"_{data_set + 1}" if len(data_sets) > 1 else ""
        mark = " (synthetic data)" if is_synthetic(sweep.settings[sweep.data_sets == data_set]) else ""
        if best := best_predictions(sweep, data_set):
            yield from _classes(best, suffix, mark)
        if mapped := best_predictions(sweep, data_set, with_maps=True):
            yield _weight_maps(mapped, suffix, mark)


def _sweep(name: str, shown: Sequence[tuple[Sweep, Layout]], title: str | None) -> Exhibit:
    sweep, layout = shown[-1]
    panels = _best_panels(sweep, layout, _MOST_PANELS // len(shown))
    width = 3.0 if len(panels) * len(shown) > 1 else 4.4
    if not layout.x.is_numeric:
        groups = len(layout.x.labels)
        bars = groups * np.unique(layout.panel.of * groups + layout.x.of, return_counts=True)[1].max()
        width = min(max(width, 0.2 * bars, 0.55 * groups), 10) if sweep.axes else 2.0
    columns = len(shown) if len(panels) == 1 else _columns(len(panels), width, _last_levels(sweep, layout))
    sheet = _Sheet(len(panels) * len(shown), columns, (width, 2.5))
    entries: Entries = {}
    for index, (study, own) in enumerate(shown):
        axes = sheet.axes[index * len(panels) :][: len(panels)]
        for ax, panel in zip(axes, panels, strict=True):
            entries |= draw_sweep(ax, study, own, panel)
            _title_panel(ax, study, own, panel)
        _share_limits(axes, [tuple(np.unique(study.data_sets[own.panel.of == panel])) for panel in panels])
    order = {label: place for place, label in enumerate(layout.hue.labels)}
    entries = dict(sorted(entries.items(), key=lambda entry: order.get(entry[0], len(order))))
    subject = " and ".join(study.metric.label for study, _ in shown)
    text = caption(sweep, f"{subject}, {spread_phrase(sweep)}")
    if len(panels) < len(layout.panel.labels):
        text += (
            f" These are the best {len(panels)} of {len(layout.panel.labels)} panels. The CSV has all; "
            "the options x, hue and average make fewer."
        )
    data = pd.concat([_sweep_data(study) for study, _ in shown])
    return Exhibit(name, text, sheet.finish(_marked(title, sweep), entries, layout.hue.title), data)


def _heat_maps(name: str, sweep: Sweep, layout: Layout) -> Exhibit:
    size = np.clip([0.55 * len(layout.x.labels), 0.3 * len(layout.hue.labels)], (2.2, 1.5), (7, 5))
    count = len(layout.panel.labels)
    sheet = _Sheet(count, _columns(count, size[0] + 1.2, _last_levels(sweep, layout)), (size[0], size[1]))
    for panel, ax in enumerate(sheet.axes):
        draw_heat_map(ax, sweep, layout, panel)
        _title_panel(ax, sweep, layout, panel)
    text = caption(sweep, sweep.metric.label)
    return Exhibit(name, text, sheet.finish(_marked(None, sweep)), _sweep_data(sweep))


def _costs(sweep: Sweep, measured: pd.DataFrame) -> Exhibit:
    data_sets = np.unique(sweep.data_sets)[:MOST_DATA_SETS]
    of_data = [
        name
        for name in sweep.axes
        if len(set(zip(levels(sweep, [name]).of, sweep.data_sets, strict=True))) == sweep.data_sets.max() + 1
    ]
    marks = cost_marks(sweep, [name for name in sweep.axes if name not in of_data])
    sheet = _Sheet(len(data_sets) * measured.shape[1], measured.shape[1], (3.0, 2.5))
    entries: Entries = {}
    for index, ax in enumerate(sheet.axes):
        data_set, column = divmod(index, measured.shape[1])
        shown = sweep.data_sets == data_set
        entries |= draw_cost(ax, sweep, measured.iloc[:, column], marks, shown)
        ax.set_title(style.literal(describe(sweep.settings[shown].iloc[0][of_data].to_dict()), 38))
    against = " and against ".join(measured.columns)
    text = caption(sweep, f"{sweep.metric.label} against {against}")
    data = _sweep_data(sweep).join(measured)
    return Exhibit("cost", text, sheet.finish(_marked(None, sweep), entries, marks[0].title), data)


def _classes(best: Predictions, suffix: str, mark: str) -> Iterator[Exhibit]:
    title, classes = best.configuration + mark, len(best.classes)
    trials = f"{len(best.trials)} trials" if len(best.trials) > 1 else "one trial"
    confusion = best.confusion()
    sheet = _Sheet(1, 1, plots.confusion_size(classes))
    plots.draw_confusion(sheet.axes[0], confusion)
    text = f"Confusion matrix of the best configuration, over {trials}."
    data = confusion.reset_index(names="true class", allow_duplicates=True)
    yield Exhibit(f"confusion{suffix}", text, sheet.finish(title), data)

    accuracy = best.class_accuracy()
    sheet = _Sheet(1, 1, plots.class_accuracy_size(classes))
    plots.draw_class_accuracy(sheet.axes[0], accuracy)
    text = f"Accuracy of each class, {'mean ± sd over ' * (len(best.trials) > 1)}{trials}."
    yield Exhibit(f"class_accuracy{suffix}", text, sheet.finish(title), accuracy)

    errors, thumbnails = best.errors()
    if len(errors):
        sheet = _Sheet(1, 1, plots.errors_size(len(errors)))
        plots.draw_errors(sheet.axes[0], errors, thumbnails)
        text = "The first trial's most confident errors, worst first. The CSV names the files."
        yield Exhibit(f"errors{suffix}", text, sheet.finish(title), errors)


def _weight_maps(mapped: Predictions, suffix: str, mark: str) -> Exhibit:
    channels = mapped.weight_maps()
    sheet = _Sheet(len(channels), 1, plots.weight_maps_size(max(map(len, channels.values()))))
    for ax, (channel, maps) in zip(sheet.axes, channels.items(), strict=True):
        plots.draw_weight_maps(ax, maps)
        ax.set_title(f"channel {channel}" if len(channels) > 1 else "")
    weights = [
        (channel, index + 1, row, column, float(weight))
        for channel, maps in channels.items()
        for (index, row, column), weight in np.ndenumerate(maps)
    ]
    text = f"Weight maps learned in the first trial (up to {plots.MOST_MAPS}), each scaled to its largest weight."
    data = pd.DataFrame(weights, columns=["channel", "map", "row", "column", "weight"])
    return Exhibit(f"weight_maps{suffix}", text, sheet.finish(mapped.configuration + mark), data)


class _Sheet:
    """A grid of panels that keep their size, on a figure that grows around their labels, legend and title."""

    def __init__(self, count: int, columns: int, size: plots.Size) -> None:
        self.shape = np.array([columns, math.ceil(count / columns)])
        self.figure = Figure(tuple(self.shape * size), dpi=DPI)
        self.renderer = FigureCanvasAgg(self.figure).get_renderer()
        self.size = np.array(size)
        self.cells = [
            np.array([index % columns, self.shape[1] - 1 - index // columns]) for index in range(count)
        ]
        self.axes = [self.figure.add_axes((*cell / self.shape, *1 / self.shape)) for cell in self.cells]

    def finish(self, title: str = "", entries: Entries | None = None, legend_title: str = "") -> Figure:
        # Measuring each panel once is several times as fast as matplotlib's layout engines.
        overhangs = np.array(
            [
                np.subtract((ax.get_tightbbox(self.renderer) or ax.bbox).extents, ax.bbox.extents)
                for ax in self.axes
            ]
        )
        before = -overhangs[:, :2].min(axis=0) / DPI + _MARGIN
        pitch = before + self.size + overhangs[:, 2:].max(axis=0) / DPI + _MARGIN + 0.1 * (self.shape > 1)
        grid = pitch * self.shape
        body = grid.copy()
        if legend := style.add_legend(self.figure, entries or {}, legend_title):
            width, height = np.divide(legend.get_window_extent(self.renderer).size, DPI)
            body = np.array([grid[0] + width + 0.15, max(grid[1], height + 0.1)])
        whole = body.copy()
        if title:
            heading = self.figure.suptitle(style.literal(title, max(40, int(body[0] / 0.085))), va="top")
            width, height = np.divide(heading.get_window_extent(self.renderer).size, DPI)
            whole = np.array([max(body[0], width + 2 * _MARGIN), body[1] + height + 2 * _MARGIN])
            heading.set_y(1 - _MARGIN / whole[1])
        self.figure.set_size_inches(*whole)
        corner = before + np.array([whole[0] - body[0], body[1] - grid[1]]) / 2
        for ax, cell in zip(self.axes, self.cells, strict=True):
            ax.set_position((*(corner + cell * pitch) / whole, *self.size / whole))
        if legend:
            legend.set_bbox_to_anchor((corner[0] - before[0] + grid[0], body[1] / 2) / whole)
        return self.figure


def _columns(panels: int, width: float, period: int) -> int:
    """As many as fit across a page; `period` if possible, so that a column has one value."""
    most = max(1, int(12.5 // (width + 0.7)))
    if panels % period == 0 and 1 < period <= most + (most > 2):
        return period
    return math.ceil(panels / math.ceil(panels / most))


def _last_levels(sweep: Sweep, layout: Layout) -> int:
    return len(levels(sweep, layout.panel.names[-1:]).labels)


def _best_panels(sweep: Sweep, layout: Layout, most: int) -> list[int]:
    """All panels, or if they are too many, those that hold the best configurations of each data set."""
    places = sweep.summary["mean"].groupby(sweep.data_sets).rank(ascending=sweep.metric.lower_is_better)
    return sorted(places.groupby(layout.panel.of).min().nsmallest(most).index)


def _title_panel(ax: Axes, sweep: Sweep, layout: Layout, panel: int) -> None:
    settings = sweep.settings[layout.panel.names][layout.panel.of == panel].astype(object).iloc[0].to_dict()
    width = int(style.size_of(ax)[0] / style.CHARACTER_WIDTH)
    ax.set_title(style.literal(style.shorten(describe(settings), 4 * width), width))


def _share_limits(axes: Sequence[Axes], groups: Sequence[object]) -> None:
    for group in set(groups):
        members = [ax for ax, own in zip(axes, groups, strict=True) if own == group]
        limits = np.array([ax.get_ylim() for ax in members])
        for ax in members:
            ax.set_ylim(limits.min(), limits.max())


def _marked(title: str | None, sweep: Sweep) -> str:
    """A figure travels without its caption, so it says itself when it is averaged or its data synthetic."""
    marks = ["synthetic data"] * (is_synthetic(sweep.rows) and "synthetic" not in (title or ""))
    if sweep.averaged:
        marks.append(f"averaged over {', '.join(sweep.averaged)}")
    mark = "; ".join(marks)
    return f"{title} ({mark})" if title and mark else title or mark


def _sweep_data(sweep: Sweep) -> pd.DataFrame:
    kept = [*sweep.axes, "metric", "mean", "sd", "n", f"paper.{sweep.metric.name}", sweep.metric.baseline]
    return sweep.summary.assign(metric=sweep.metric.name).filter(kept)
