"""The one look of all figures, and what every plot function does around its drawing."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex, to_rgb
from matplotlib.legend import Legend
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation, blended_transform_factory

from lvsgls.reporting import lettering
from lvsgls.reporting.fonts import quick_families
from lvsgls.reporting.lettering import Entries, Size

COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.9  # inches, in a paper of two columns
# Okabe and Ito's colours, which stay distinct under colour blindness, with a dark grey and a darker yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#555555", "#A89F1E")
MARKERS = ("o", "s", "^", "v", "P", "X", "<", ">", "*", "p", "h")
DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (7, 2)), (0, (2, 2)))
_LOOK: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.labelpad": 3,
    "figure.titlesize": "medium",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    **{
        f"{axis}tick.major.{name}": value
        for axis in "xy"
        for name, value in {"size": 2.5, "width": 0.6, "pad": 2}.items()
    },
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
}
# No style may change these.
_NEEDS: dict[Any, Any] = {
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "center",
    "axes.titley": 1.0,  # searching for the title's height is slow
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "image.interpolation": "none",
    "image.origin": "upper",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "savefig.bbox": "standard",
    "svg.hashsalt": "lvsgls",  # so that the same figure is the same file
    "text.usetex": False,
    "text.parse_math": True,  # which `literal` relies on
}


def context(name: str | None = None) -> AbstractContextManager[None]:
    """Our look, under a matplotlib style if one is named, whatever matplotlib's settings were."""
    return matplotlib.style.context(["default", _LOOK, name or {"font.family": quick_families()}, _NEEDS])


@dataclass
class Plot:
    """An axes, and the legend that it is to get."""

    ax: Axes
    entries: Entries = field(default_factory=dict)
    legend_title: str = ""


@contextmanager
def plot_on(ax: Axes | None, size: Size = (COLUMN_WIDTH, 2.7)) -> Iterator[Plot]:
    """Draw on the user's axes or on a new one. What they have changed in matplotlib's settings wins."""
    usual = {key: value for key, value in _LOOK.items() if mpl.rcParams[key] == mpl.rcParamsDefault[key]}
    with mpl.rc_context(usual | _NEEDS):
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=size, layout="constrained")[1]
        elif "font.size" in usual and ax.xaxis.label.get_fontsize() == mpl.rcParamsDefault["font.size"]:
            ax.tick_params(labelsize=_LOOK["font.size"], grid_color=mpl.rcParams["grid.color"])
            for text in (ax.title, ax.xaxis.label, ax.yaxis.label):  # they were made before our look applied
                text.set_fontsize(_LOOK["font.size"])
        yield (plot := Plot(ax))
        _finish(plot)


def _finish(plot: Plot) -> None:
    """Fit the words, and keep them and the legend inside the figure."""
    ax, figure = plot.ax, plot.ax.figure
    engine, slot = figure.figure.get_layout_engine(), ax.get_position(original=True)
    lettering.fit(ax)
    for _ in range(3 if plot.entries else 2):
        legend = _legend_below(plot) if plot.entries else None
        if engine:
            engine.execute(figure.figure)
        else:
            inside = figure.transSubfigure.inverted()
            box, own = (ax.get_tightbbox() or ax.bbox).transformed(inside), ax.get_position()
            lifted = legend.get_window_extent().transformed(inside).height if legend else 0
            low = np.maximum((slot.x0, slot.y0 + lifted), np.subtract(own.min, box.min) + 0.01)
            is_alone = len(figure.axes) == 1 and ax.get_subplotspec() is not None
            high = np.minimum(
                (0.98 if is_alone and legend else slot.x1, slot.y1), np.subtract(own.max, box.max) + 0.99
            )
            if (high - low > np.multiply(0.2, slot.size)).all():
                ax.set_position(Bbox([low, high]))
                ax.set_in_layout(True)
        lettering.fit(ax)


def _legend_below(plot: Plot) -> Legend:
    """There no title will meet it. If it needs the room, it also reaches below the vertical axis's words."""
    ax, dpi = plot.ax, plot.ax.figure.dpi
    below = (ax.bbox.y0 - (ax.xaxis.get_tightbbox() or ax.bbox).y0) / dpi + 0.06
    width, beside = ax.bbox.width / dpi, (ax.bbox.x0 - (ax.yaxis.get_tightbbox() or ax.bbox).x0) / dpi
    legend = lettering.add_legend(ax, plot.entries, plot.legend_title, width + beside, loc="upper center")
    shift = max(0, legend.get_window_extent().width / dpi + 0.08 - width) / 2
    legend.set_bbox_to_anchor(
        (0.5, 0), ax.transAxes + ScaledTranslation(-shift, -below, ax.figure.dpi_scale_trans)
    )
    return legend


def series_look(index: int, count: int) -> dict[str, Any]:
    """The colour and the marker of one of so many series."""
    palette = mpl.rcParams["axes.prop_cycle"].by_key().get("color", COLOURS)
    colour = (
        palette[index]
        if count <= len(palette)
        else to_hex(mpl.colormaps["viridis"](0.92 * index / (count - 1)))
    )
    return {"color": colour, "marker": MARKERS[index % len(MARKERS)]}


def ink() -> Any:
    """The colour of text, for marks that belong to no series."""
    return mpl.rcParams["text.color"]


def ink_on(background: Any) -> str:
    """Black or white, whichever reads better."""
    return "black" if np.dot(to_rgb(background), (0.3, 0.59, 0.11)) > 0.5 else "white"


def score_axis(axis: Any) -> None:
    """Round ticks, as many as its length allows, with lines across the plot."""
    axis.set_major_locator(lettering.SpacedTicks(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3)))
    axis.grid(True)


def guide_rows(ax: Axes, count: int) -> None:
    """Lines that lead the eye from many rows' names to their points."""
    if count > 6:
        ax.yaxis.grid(True, linestyle=":")


def add_colour_bar(ax: Axes, image: ScalarMappable, label: str, ticks: Sequence[float] | None = None) -> None:
    beside = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    bar = ax.inset_axes((0.07, 0, 0.09, 1), transform=blended_transform_factory(beside, ax.transAxes))
    ax.figure.colorbar(image, cax=bar, ticks=ticks).outline.set_visible(False)
    lettering.name(bar, ylabel=label)
