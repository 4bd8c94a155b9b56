"""An axes' words: titles, tick labels and legends that stay literal, inside their room and apart."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, Locator, NullLocator

from lvsgls.core.arrays import Array
from lvsgls.reporting.fonts import balanced, families, literal, width_of, wrapped

Size = tuple[float, float]  # inches
Entries = dict[str, Artist]  # a legend's labels and handles

LEAST_POINTS = 7
ROW_LABEL_SHARE = 0.46  # of a panel's width
_CELL = "cell"  # marks a number in a heat map


def points(name: Any = "ytick.labelsize") -> float:
    """One of the style's font sizes."""
    return max(FontProperties(size=mpl.rcParams[name]).get_size_in_points(), LEAST_POINTS)


def line_height(size: float) -> float:
    return 1.2 * size / 72


def size_of(ax: Axes) -> Size:
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return float(box.width / ax.figure.dpi), float(box.height / ax.figure.dpi)


def panel_width(ax: Axes) -> float:
    """Of the axes together with its labels."""
    grid = ax.get_gridspec()
    return float(ax.figure.bbox.width / ax.figure.dpi / (grid.ncols if grid else 1))


def put(artist: Text, text: str, room: float = math.inf, lines: int = 1) -> Text:
    """Write a user's text, in a font that has it."""
    artist.set_text(literal(wrapped(text, room, float(artist.get_fontsize()), lines)))
    if not text.isascii():
        artist.set_fontfamily(families(text))
    return artist


def name(ax: Axes, **texts: str) -> None:
    """Set the title, xlabel or ylabel. `fit` wraps them."""
    artists = {"title": ax.title, "xlabel": ax.xaxis.label, "ylabel": ax.yaxis.label}
    for place, text in texts.items():
        put(artists[place], text).set_label(text)


class NamedTicks(FixedLocator):
    """Ticks with labels, of which `fit` shows as many as there is room for."""

    def __init__(self, places: Array, labels: Sequence[str], are_numbers: bool) -> None:
        super().__init__(places.tolist())
        self.places, self.labels, self.are_numbers = places, labels, are_numbers


class SpacedTicks(Locator):
    """Another locator's ticks; or every second or third of them, where their numbers would touch."""

    def __init__(self, inner: Locator) -> None:
        self.inner, self.size = inner, points("xtick.labelsize")

    def __call__(self) -> Any:
        axis: Any = self.axis
        self.inner.set_axis(axis)
        ticks, ends = np.asarray(self.inner()), np.sort(axis.get_view_interval())
        ticks = ticks[(ticks >= ends[0] - 1e-9 * np.ptp(ends)) & (ticks <= ends[1] + 1e-9 * np.ptp(ends))]
        if len(ticks) < 2:
            return ticks
        is_x, scale = axis.axis_name == "x", axis.get_transform().transform
        gap = np.diff(scale(ticks)).min() / np.ptp(scale(ends)) * size_of(axis.axes)[not is_x]
        needed = (
            max(width_of(f"{tick:,.8g}", self.size) for tick in ticks) + 0.05
            if is_x
            else line_height(self.size)
        )
        step = math.ceil(needed / gap)
        return ticks[int(np.abs(ticks).argmin()) % step :: step]


def name_ticks(axis: Any, labels: Sequence[str], places: Array | None = None) -> None:
    """Name 0, 1, ..., or else the numbers at `places`."""
    axis.set_major_locator(
        NamedTicks(np.arange(len(labels)) if places is None else places, labels, places is not None)
    )
    axis.set_minor_locator(NullLocator())


def write_cell(ax: Axes, column: int, row: int, text: str, colour: str) -> None:
    """A number in a heat map. `fit` hides them all if they are too large."""
    size = max(points() - 1, LEAST_POINTS)
    ax.text(
        column, row, text, ha="center", va="center", color=colour, size=size, in_layout=False, label=_CELL
    )


def fits_level(labels: Sequence[str], slot: float, size: float, lines: int = 3) -> bool:
    """Whether labels can stand side by side in slots of this width, with no word broken."""
    return all(wrapped(label, slot - 0.06, size, lines).split() == label.split() for label in labels)


def rows_height(labels: Sequence[str], width: float) -> float:
    """The height of axes that can name a row for each label, in a panel of this width."""
    lines = max(wrapped(label, ROW_LABEL_SHARE * width, points(), 3).count("\n") + 1 for label in labels)
    return len(labels) * (lines * line_height(points()) + 0.035)


def fit(ax: Axes) -> None:
    """Fit all of its words to its present size."""
    width, height = size_of(ax)
    for artist, room in (
        (ax.title, width + 0.05),
        (ax.xaxis.label, width + 0.05),
        (ax.yaxis.label, height + 0.1),
    ):
        if text := str(artist.get_label()):
            put(artist, text, balanced(text, room, float(artist.get_fontsize()), 3), 3)
    for axis, length, arrange in ((ax.xaxis, width, _columns), (ax.yaxis, height, _rows)):
        if isinstance(ticks := axis.get_major_locator(), NamedTicks):
            ends, places = (
                axis.get_transform().transform(np.array(at, float))
                for at in (axis.get_view_interval(), ticks.places)
            )
            inches = (places - ends[0]) / (ends[1] - ends[0]) * length
            shown, texts, look = (_numbers if ticks.are_numbers else arrange)(
                ax, ticks.labels, inches, length
            )
            ticks.locs = ticks.places[shown]  # type: ignore[attr-defined]
            axis.set_major_formatter(FixedFormatter([literal(text) for text in texts]))
            font = {} if (whole := "".join(texts)).isascii() else {"fontfamily": families(whole)}
            for tick in axis.get_major_ticks(len(shown)):
                tick.label1.set(**look, **font)
    if cells := [text for text in ax.texts if text.get_label() == _CELL]:
        size = float(cells[0].get_fontsize())
        widest = max(width_of(text.get_text(), size) for text in cells)
        has_room = widest + 0.02 < width / np.ptp(ax.get_xlim()) and size / 72 < height / np.ptp(
            ax.get_ylim()
        )
        for cell in cells:
            cell.set_visible(has_room)


_Arranged = tuple[list[int], list[str], Mapping[str, Any]]


def _numbers(ax: Axes, labels: Sequence[str], inches: Array, length: float) -> _Arranged:
    """Those that do not touch. The ends come first, then doublings of the first number."""
    size = float(ax.xaxis.get_major_ticks(1)[0].label1.get_fontsize())
    texts = [wrapped(label, 0.6, size) for label in labels]
    reach = np.array([width_of(text, size) / 2 + 0.025 for text in texts])
    places = ax.xaxis.get_major_locator().places  # type: ignore[attr-defined]
    is_doubling = np.frexp(places / (places[0] or 1))[0] == 0.5
    shown: list[int] = []
    for tick in dict.fromkeys(
        [0, len(labels) - 1, *np.flatnonzero(is_doubling & (ax.get_xscale() == "log")), *range(len(labels))]
    ):
        if (
            -1e-6 <= inches[tick] <= length + 1e-6
            and (abs(inches[shown] - inches[tick]) >= reach[shown] + reach[tick]).all()
        ):
            shown.append(tick)
    return sorted(shown), [texts[tick] for tick in sorted(shown)], {}


def _slot(inches: Array, length: float) -> float:
    return abs(inches[1] - inches[0]) if len(inches) > 1 else length


def _columns(ax: Axes, labels: Sequence[str], inches: Array, length: float) -> _Arranged:
    """Level if the words fit, else slanted, else upright, else only some of them."""
    slot, size = _slot(inches, length), points("xtick.labelsize")
    look = {"rotation": 0, "ha": "center", "va": "top", "rotation_mode": "default", "size": size}
    if fits_level(labels, slot, size):
        return [*range(len(labels))], [wrapped(label, slot - 0.06, size, 3) for label in labels], look
    size = size if slot >= line_height(size) else LEAST_POINTS
    shown = [*range(0, len(labels), math.ceil(1.05 * size / 72 / slot))]
    is_slanted = slot > 1.6 * line_height(size)
    look |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {"rotation": 90}
    room = min(1.4, 0.36 * ax.figure.bbox.height / ax.figure.dpi * (1.3 if is_slanted else 1))
    return shown, [wrapped(labels[tick], room, size) for tick in shown], look | {"size": size}


def _rows(ax: Axes, labels: Sequence[str], inches: Array, length: float) -> _Arranged:
    slot = _slot(inches, length)
    size = points() if slot >= line_height(points()) else LEAST_POINTS
    shown = [*range(0, len(labels), math.ceil(1.05 * size / 72 / slot))]
    lines = int(np.clip(slot / line_height(size), 1, 3))
    room = ROW_LABEL_SHARE * panel_width(ax)
    return shown, [wrapped(labels[tick], room, size, lines) for tick in shown], {"size": size}


def add_legend(owner: Axes | Figure, entries: Entries, title: str, room: float, **place: Any) -> Legend:
    """A legend in as few rows as `room` inches allow, read across. A figure's has its title in the row, if it fits."""
    size = points("legend.fontsize")
    key, gap = 2.1 * size / 72, size / 72

    def widths(labels: Iterable[str]) -> Array:
        return np.array([width_of(wrapped(label, room - key, size, 2), size) + key + gap for label in labels])

    if title and isinstance(owner, Figure) and widths([f"{title}:", *entries]).sum() <= room:
        entries, title = {f"{title}:": Line2D([], [], linestyle="none")} | entries, ""
    labels, handles, each = list(entries), list(entries.values()), widths(entries)
    fitting = (n for n in range(1, len(each) + 1) if sum(each[i::n].max() for i in range(n)) - gap <= room)
    columns = min(fitting, key=lambda n: math.ceil(len(each) / n), default=1)
    order = [index for column in range(columns) for index in range(column, len(each), columns)]
    look: dict[str, Any] = {
        "handlelength": 1.7,
        "handletextpad": 0.4,
        "columnspacing": 1,
        "labelspacing": 0.25,
        "borderpad": 0,
    }
    look |= {"borderaxespad": 0, "fontsize": size, "title_fontsize": size, "title": " " if title else None}
    legend = owner.legend(
        [handles[index] for index in order], [""] * len(order), ncols=columns, **look, **place
    )
    for text, index in zip(legend.texts, order, strict=True):
        put(text, labels[index], room - key, 2)
    put(legend.get_title(), title, room, 2)
    return legend
