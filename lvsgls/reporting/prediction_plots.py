"""Plots of one configuration, each on one `ax`. Given several configurations, they show the most accurate."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting import style
from lvsgls.reporting.predictions import predictions_of

Size = tuple[float, float]  # inches

MOST_MAPS = 16
_MAPS_IN_A_ROW = 8
_ERRORS_IN_A_ROW = 6
_MOST_NUMBERED_CLASSES = 20
_MOST_NAMED_CLASSES = 130


@style.styled
def plot_confusion(results: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The confusion matrix over all trials, in percent of each true class."""
    confusion = predictions_of(results).confusion()
    ax = style.axes_or_new(ax, (confusion_size(len(confusion))[0] + 2, confusion_size(len(confusion))[1] + 1))
    draw_confusion(ax, confusion)
    return ax


@style.styled
def plot_class_accuracy(results: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each class's accuracy, mean ± sd over trials, the worst first."""
    table = predictions_of(results).class_accuracy()
    ax = style.axes_or_new(ax, (class_accuracy_size(len(table))[0] + 1, 4))
    draw_class_accuracy(ax, table)
    return ax


@style.styled
def plot_weight_maps(results: pd.DataFrame, channel: int | None = None, ax: Axes | None = None) -> Axes:
    """The first trial's leading weight maps, for one channel: by default the first that has any."""
    channels = predictions_of(results, with_maps=True).weight_maps()
    channel = min(channels) if channel is None else channel
    if channel not in channels:
        raise unknown_choice("channel", channel, map(str, channels))
    ax = style.axes_or_new(ax, weight_maps_size(len(channels[channel])))
    draw_weight_maps(ax, channels[channel])
    return ax


@style.styled
def plot_errors(results: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Thumbnails of the first trial's most confident errors."""
    table, thumbnails = predictions_of(results).errors()
    if table.empty:
        raise LvsglsError("No errors were saved: only trial 0 keeps thumbnails, and only if it errs.")
    ax = style.axes_or_new(ax, errors_size(len(table)))
    draw_errors(ax, table, thumbnails)
    return ax


def confusion_size(classes: int) -> Size:
    side = max(2.6, 0.3 * classes) if classes <= _MOST_NUMBERED_CLASSES else _named_length(classes)
    return side, side


def class_accuracy_size(classes: int) -> Size:
    return max(3.6, 0.36 * classes) if classes <= _MOST_NUMBERED_CLASSES else _named_length(classes), 2.4


def _named_length(classes: int) -> float:
    return max(6.0, 0.105 * min(classes, _MOST_NAMED_CLASSES))


def _font_size(classes: int) -> float:
    return float(np.clip(9 * 42 / classes, 6.5, 9))


def draw_confusion(ax: Axes, confusion: pd.DataFrame) -> None:
    percent, classes = confusion.to_numpy(), list(confusion.index)
    # A square-root scale keeps rare confusions visible beside the diagonal.
    image = ax.imshow(percent, "Blues", PowerNorm(0.5, 0, 100), aspect="auto")
    style.add_colour_bar(ax, image, "% of the true class", (0, 5, 25, 50, 100))
    if min(style.size_of(ax)) / len(classes) >= 0.25:
        for row, column in np.argwhere(percent >= 0.5):
            ink = style.ink_on(image.to_rgba(percent[row, column]))
            text = f"{percent[row, column]:.0f}"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=7.5, in_layout=False)
    else:
        guides = np.arange(9.5, len(classes) - 1, 10)
        ax.hlines(guides, -0.5, len(classes) - 0.5, "#999999", linewidth=0.4)
        ax.vlines(guides, -0.5, len(classes) - 0.5, "#999999", linewidth=0.4)
    style.label_columns(ax, classes, _font_size(len(classes)))
    style.label_rows(ax, classes, _font_size(len(classes)))
    ax.set(xlabel="predicted class", ylabel="true class")
    ax.spines[:].set_visible(False)


def draw_class_accuracy(ax: Axes, table: pd.DataFrame) -> None:
    at, mean, sd = np.arange(len(table)), table["mean"].to_numpy(), table["sd"].to_numpy()
    ax.bar(at, mean, color=style.COLOURS[4])
    ax.vlines(at, mean - sd, mean + sd, "black", linewidth=0.9)
    style.label_columns(ax, list(table["class"]), _font_size(len(table)))
    ax.set(xlim=(-0.7, len(table) - 0.3), ylim=(0, 100), ylabel="Accuracy within the class (%)")
    ax.grid(axis="y")


def weight_maps_size(maps: int) -> Size:
    shown = min(maps, MOST_MAPS)
    return 0.95 * min(shown, _MAPS_IN_A_ROW), 1.15 * math.ceil(shown / _MAPS_IN_A_ROW)


def draw_weight_maps(ax: Axes, maps: Array) -> None:
    """Each map is scaled to its own largest weight."""
    places = _tile(ax, min(len(maps), MOST_MAPS), _MAPS_IN_A_ROW, 1.12, 1.36)
    for index, (weights, (left, top)) in enumerate(zip(maps, places, strict=False)):
        scaled = weights / (np.abs(weights).max() or 1)
        image = ax.imshow(scaled, "RdBu_r", vmin=-1, vmax=1, extent=(left, left + 1, top + 1, top))
        ax.text(left + 0.5, top + 1.05, f"map {index + 1}", ha="center", va="top", fontsize=8)
    style.add_colour_bar(ax, image, "weight", (-1, 0, 1))


def errors_size(errors: int) -> Size:
    return 1.45 * min(errors, _ERRORS_IN_A_ROW), 1.55 * math.ceil(errors / _ERRORS_IN_A_ROW)


def draw_errors(ax: Axes, table: pd.DataFrame, thumbnails: Array) -> None:
    places = _tile(ax, len(table), _ERRORS_IN_A_ROW, 1.35, 1.45)
    for thumbnail, true, predicted, (left, top) in zip(
        thumbnails, table["true"], table["predicted"], places, strict=True
    ):
        ax.imshow(thumbnail, extent=(left, left + 1, top + 1, top))
        lines = (f"is {style.shorten(true, 18)}", f"taken for {style.shorten(predicted, 14)}")
        ax.text(
            left + 0.5, top + 1.05, "\n".join(map(style.literal, lines)), ha="center", va="top", fontsize=7
        )


def _tile(ax: Axes, count: int, in_a_row: int, width: float, height: float) -> list[tuple[float, float]]:
    """The top left corners of unit squares, in cells of this size that leave room for a caption."""
    margin = (width - 1) / 2
    ax.set(xlim=(0, min(count, in_a_row) * width), ylim=(math.ceil(count / in_a_row) * height, 0))
    ax.set(xticks=[], yticks=[])
    ax.set_axis_off()
    return [(index % in_a_row * width + margin, index // in_a_row * height) for index in range(count)]
