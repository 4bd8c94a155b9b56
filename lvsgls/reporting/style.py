"""The one look of all figures, and labels that stay literal and apart."""

import math
import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from lvsgls.reporting.markup import printable

# Okabe and Ito's colours, which stay distinct under colour blindness; grey stands in for their black.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#999999", "#F0E442")
MARKERS = ("o", "s", "^", "v", "P", "X", "<", ">")
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # searching for the title's height is slow
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "image.interpolation": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.usetex": False,
    "text.parse_math": True,  # which `literal` relies on
}
CHARACTER_WIDTH = 0.078  # inches, a little above the mean
LINE_HEIGHT = 0.14
LONGEST_LABEL = 32

_Arguments = ParamSpec("_Arguments")


def styled(plot: Callable[_Arguments, Axes]) -> Callable[_Arguments, Axes]:
    """Run a plot function in our style, and leave matplotlib's settings as they were."""

    @wraps(plot)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Axes:
        with mpl.rc_context(STYLE):
            return plot(*args, **kwargs)

    return run


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1]


def literal(text: str, width: int | None = None) -> str:
    """`text` as matplotlib must get it to draw it unchanged; wrapped to `width` characters if given."""
    text = printable(text)
    return (textwrap.fill(text, width) if width else text).replace("$", r"\$")


def shorten(text: str, length: int = LONGEST_LABEL) -> str:
    """Both ends of a text that is too long for a label. The figure's CSV has all of it."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def colours(count: int) -> list[str]:
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    return [to_hex(colour) for colour in mpl.colormaps["viridis"](np.linspace(0, 0.92, count))]


def ink_on(background: Any) -> str:
    """Black or white, whichever reads better."""
    return "black" if np.dot(to_rgb(background), (0.3, 0.59, 0.11)) > 0.5 else "white"


def size_of(ax: Axes) -> tuple[float, float]:
    """Width and height in inches."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width / ax.figure.dpi, box.height / ax.figure.dpi


def label_columns(ax: Axes, labels: Sequence[str], fontsize: float = 9) -> None:
    """Name x = 0, 1, ...: level if the words fit, else slanted, else upright, else only some of them."""
    slot = size_of(ax)[0] / len(labels) * 9 / fontsize
    capitals = max(sum(map(str.isupper, label)) / max(len(label), 1) for label in labels)  # they are wider
    room = max(1, int(slot / (CHARACTER_WIDTH * (1 + 0.3 * capitals)) - 0.7))
    if (
        all(len(word) <= room for label in labels for word in label.split())
        and max(map(len, labels)) <= 3 * room
    ):
        ax.set_xticks(range(len(labels)), [literal(label, room) for label in labels], fontsize=fontsize)
        return
    shown = range(0, len(labels), math.ceil(LINE_HEIGHT / slot))
    slanted = slot > 2 * LINE_HEIGHT and max(map(len, labels)) <= 24
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    texts = [literal(shorten(labels[index])) for index in shown]
    ax.set_xticks(shown, texts, fontsize=fontsize, **(slant if slanted else {"rotation": 90}))


def label_rows(ax: Axes, labels: Sequence[str], fontsize: float = 9) -> None:
    """Name y = 0, 1, ..., or as many of them as fit."""
    slot = size_of(ax)[1] / len(labels) * 9 / fontsize
    shown = range(0, len(labels), math.ceil(LINE_HEIGHT / slot))
    ax.set_yticks(shown, [literal(shorten(labels[index])) for index in shown], fontsize=fontsize)


def add_colour_bar(ax: Axes, image: ScalarMappable, label: str, ticks: Sequence[float] | None = None) -> None:
    width, height = size_of(ax)
    bar = ax.inset_axes((1 + 0.1 / width, 0, 0.13 / width, min(1, 4 / height)))
    ax.figure.colorbar(image, cax=bar, label=literal(label), ticks=ticks).outline.set_visible(False)


def add_legend(owner: Axes | Figure, entries: dict[str, Artist], title: str = "") -> Legend | None:
    """A legend to the right of the data, never over it."""
    if not entries:
        return None
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1.01, 0.5), "alignment": "left"}
    labels = [literal(shorten(label, 2 * LONGEST_LABEL), LONGEST_LABEL) for label in entries]
    columns = math.ceil(sum(label.count("\n") + 1 for label in labels) / 14)
    title = literal(title, LONGEST_LABEL)
    return owner.legend(list(entries.values()), labels, title=title or None, ncols=columns, **place)
