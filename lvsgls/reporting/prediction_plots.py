"""Plots of one configuration, each on one `ax`. Given several configurations, they show the most accurate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting import lettering, style
from lvsgls.reporting.options import Renames
from lvsgls.reporting.predictions import predictions_of
from lvsgls.reporting.tiles import BAR_WIDTH, Tiling, draw_tiles, tiling

MOST_MAPS = 16
_MOST_NUMBERED_CLASSES = 40
_MOST_NAMED_CLASSES = 130


def plot_confusion(results: pd.DataFrame, ax: Axes | None = None, *, names: Renames | None = None) -> Axes:
    """The most accurate configuration's confusion matrix over all trials, in percent of each true class.

    Parameters
    ----------
    results, ax, names
        As for `plot_sweep`. The results must be of one data set, and `names` may rename classes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "dataset.per_class=8")
    >>> lvsgls.plot_confusion(results).images[0].get_array().shape
    (8, 8)
    """
    confusion = predictions_of(results, names).confusion()
    width = classes_width(len(confusion))
    with style.plot_on(ax, (width, width - 0.4)) as plot:
        draw_confusion(plot.ax, confusion)
    return plot.ax


def plot_class_accuracy(
    results: pd.DataFrame, ax: Axes | None = None, *, names: Renames | None = None
) -> Axes:
    """The most accurate configuration's accuracy in each class, mean ± sd over trials, the worst first.

    Parameters
    ----------
    results, ax, names
        As for `plot_confusion`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "dataset.per_class=8")
    >>> len(lvsgls.plot_class_accuracy(results).patches)
    8
    """
    table = predictions_of(results, names).class_accuracy()
    with style.plot_on(ax, (classes_width(len(table)), 2.7)) as plot:
        draw_class_accuracy(plot.ax, table)
    return plot.ax


def plot_weight_maps(results: pd.DataFrame, channel: int | None = None, ax: Axes | None = None) -> Axes:
    """The first trial's leading weight maps, each scaled to its largest weight.

    Parameters
    ----------
    results, ax
        As for `plot_confusion`.
    channel : int, optional
        Of fused channels, from 0. By default the first that has maps.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder.maps=3", "dataset.per_class=8")
    >>> len(lvsgls.plot_weight_maps(results).images)
    3
    """
    channels = predictions_of(results, with_maps=True).weight_maps()
    channel = min(channels) if channel is None else channel
    if channel not in channels:
        raise unknown_choice("channel", channel, map(str, channels))
    with style.plot_on(ax) as plot:
        draw_weight_maps(
            plot.ax, channels[channel], maps_tiling(len(channels[channel]), *lettering.size_of(plot.ax))
        )
    return plot.ax


def plot_errors(results: pd.DataFrame, ax: Axes | None = None, *, names: Renames | None = None) -> Axes:
    """Thumbnails of the first trial's most confident errors, as many as fit.

    Parameters
    ----------
    results, ax, names
        As for `plot_confusion`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean", "encoder.grid=1", "dataset.per_class=8")
    >>> len(lvsgls.plot_errors(results).images) > 0
    True
    """
    table, thumbnails = predictions_of(results, names).errors()
    if table.empty:
        raise LvsglsError("No errors were saved: only trial 0 keeps thumbnails, and only if it errs.")
    with style.plot_on(ax, (style.PAGE_WIDTH, 3)) as plot:
        draw_errors(plot.ax, table, thumbnails, errors_tiling(len(table), *lettering.size_of(plot.ax)))
    return plot.ax


def classes_width(classes: int) -> float:
    """Of a figure that names them all."""
    if classes <= 9:
        return style.COLUMN_WIDTH
    return (
        min(style.PAGE_WIDTH, round(1.5 + 0.24 * classes, 1))
        if classes <= 44
        else round(2.2 + 0.108 * min(classes, _MOST_NAMED_CLASSES), 1)
    )


def draw_confusion(ax: Axes, confusion: pd.DataFrame) -> None:
    percent, classes = confusion.to_numpy(), list(confusion.index)
    # A square-root scale keeps rare confusions visible beside the diagonal.
    image = ax.imshow(percent, "Blues", PowerNorm(0.5, 0, 100), aspect="auto")
    has_numbers = min(lettering.panel_width(ax) - 1.25, 1.3 * lettering.size_of(ax)[1]) > 0.22 * len(classes)
    if not has_numbers and lettering.panel_width(ax) > 2.6:
        style.add_colour_bar(ax, image, "% of the true class", (0, 5, 25, 50, 100))
    if len(classes) <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(percent > 0.5):
            ink = style.ink_on(image.to_rgba(percent[row, column]))
            lettering.write_cell(ax, column, row, f"{percent[row, column]:.0f}", ink)
    else:
        guides = np.arange(9.5, len(classes) - 1, 10)
        ax.hlines(guides, -0.5, len(classes) - 0.5, "#999999", linewidth=0.4)
        ax.vlines(guides, -0.5, len(classes) - 0.5, "#999999", linewidth=0.4)
    lettering.name_ticks(ax.xaxis, classes)
    lettering.name_ticks(ax.yaxis, classes)
    lettering.name(ax, xlabel="Predicted class" + " (% of row)" * has_numbers, ylabel="True class")
    ax.spines[:].set_visible(False)
    ax.grid(False)


def draw_class_accuracy(ax: Axes, table: pd.DataFrame) -> None:
    at, mean, sd = np.arange(len(table)), table["mean"].to_numpy(), table["sd"].to_numpy()
    ax.bar(at, mean, 0.75, color=style.series_look(0, 1)["color"], alpha=0.65)
    ax.vlines(at, mean - sd, mean + sd, style.ink(), linewidth=0.8)
    ax.set(xlim=(-0.6, len(table) - 0.4), ylim=(0, 100))
    lettering.name_ticks(ax.xaxis, list(table["class"]))
    lettering.name(ax, ylabel="Accuracy in the class (%)")
    ax.grid(axis="y")


def maps_tiling(count: int, width: float, height: float | None) -> Tiling:
    return tiling(min(count, MOST_MAPS), width - BAR_WIDTH, height, 0.5)


def draw_weight_maps(ax: Axes, maps: Array, plan: Tiling) -> None:
    scaled = [weights / (np.abs(weights).max() or 1) for weights in maps]
    captions = [[f"Map {index + 1}"] for index in range(len(maps))]
    image = draw_tiles(ax, plan, scaled, captions, cmap="RdBu_r", vmin=-1, vmax=1)
    style.add_colour_bar(ax, image, "Weight", (-1, 0, 1))


def errors_tiling(count: int, width: float, height: float | None) -> Tiling:
    return tiling(count, width, height, 0.95, lines=2)


def draw_errors(ax: Axes, table: pd.DataFrame, thumbnails: Array, plan: Tiling) -> None:
    captions = [[true, f"→ {predicted}"] for true, predicted in table[["true", "predicted"]].to_numpy()]
    draw_tiles(ax, plan, list(thumbnails), captions)
