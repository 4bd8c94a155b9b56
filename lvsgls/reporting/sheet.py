"""A figure of exactly a given size, whose panels take all that their words leave."""

import io
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from lvsgls.core.arrays import Array
from lvsgls.reporting import lettering
from lvsgls.reporting.lettering import Entries

DPI = 200
_MARGIN, _GAP, _LEAST_SIDE = 0.03, 0.1, 0.25  # inches
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class Sheet:
    """A grid of panels under a title and a legend.

    Without a `height`, each panel's axes is `panel_height` high, or square, and the figure grows to hold them.
    """

    def __init__(
        self, count: int, columns: int, width: float, height: float | None, panel_height: float | None
    ) -> None:
        self.columns, self.rows = columns, math.ceil(count / columns)
        self.width, self.height, self.panel_height = width, height, panel_height
        guess = height or self.rows * ((panel_height or width / columns) + 0.6)
        self.figure = Figure((width, guess), dpi=DPI)
        FigureCanvasAgg(self.figure)
        grid = self.figure.add_gridspec(self.rows, columns, left=0.5 / width, right=0.99, top=0.95)
        self.axes = [self.figure.add_subplot(grid[index]) for index in range(count)]

    def drop_repeated_labels(self) -> None:
        """Leave out the words that a panel shares with the one to its left, or with the one below."""
        for index, ax in reversed(list(enumerate(self.axes))):
            if index % self.columns and (left := self.axes[index - 1]).get_ylabel() == ax.get_ylabel():
                lettering.name(ax, ylabel="")
                if _ticks(left.yaxis) == _ticks(ax.yaxis):
                    ax.tick_params(labelleft=False)
        for ax, below in zip(self.axes, self.axes[self.columns :], strict=False):
            if ax.get_xlabel() == below.get_xlabel():
                lettering.name(ax, xlabel="")

    def finish(self, title: str = "", entries: Entries | None = None, legend_title: str = "") -> Figure:
        figure, room = self.figure, self.width - 2 * _MARGIN
        heading = lettering.put(figure.suptitle("", va="top"), title, room, 3) if title else None
        legend = (
            lettering.add_legend(figure, entries, legend_title, room, loc="upper center") if entries else None
        )
        above = [part.get_window_extent().height / DPI + 0.06 if part else 0 for part in (heading, legend)]
        # Measuring each panel is several times as fast as matplotlib's layout engines.
        for _ in range(5):
            if self._place(sum(above)):
                break
        height = figure.get_figheight()
        if heading:
            heading.set_y(1 - _MARGIN / height)
        if legend:  # over the plots, as far as the edge allows
            middle = (self.axes[0].get_position().x0 + self.axes[self.columns - 1].get_position().x1) / 2
            middle = min(middle, 1 - (legend.get_window_extent().width / DPI / 2 + _MARGIN) / self.width)
            legend.set_bbox_to_anchor((max(middle, 0.5), 1 - (_MARGIN + above[0]) / height))
        return figure

    def _words(self) -> list[object]:
        words: list[object] = []
        for ax in self.axes:
            for own in (ax, *(child for child in ax.child_axes if isinstance(child, Axes))):
                lettering.fit(own)
                words += [text.get_text() for text in (own.title, own.xaxis.label, own.yaxis.label)]
            for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
                words.append(axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs())))
                words.append(axis.majorTicks[0].label1.get_rotation())
        return words

    def _place(self, above: float) -> bool:
        """Give the panels the room that their words leave. Returns whether those words still fit."""
        words, before = self._words(), lettering.size_of(self.axes[0])
        overhangs: Array = np.zeros((self.rows * self.columns, 4))
        for overhang, ax in zip(overhangs, self.axes, strict=False):
            box = ax.get_tightbbox() or ax.bbox
            overhang[:] = np.subtract(box.extents, ax.bbox.extents) * (-1, -1, 1, 1) / DPI
        overhangs = overhangs.clip(0).reshape(self.rows, self.columns, 4)
        (left, right), (bottom, top) = overhangs[..., ::2].max(axis=0).T, overhangs[..., 1::2].max(axis=1).T
        across = left.sum() + right.sum() + 2 * _MARGIN + _GAP * (self.columns - 1)
        down = top.sum() + bottom.sum() + 2 * _MARGIN + _GAP * (self.rows - 1) + above
        width = max((self.width - across) / self.columns, _LEAST_SIDE)
        whole = self.height or math.ceil((down + self.rows * (self.panel_height or width)) * 100) / 100
        height = max((whole - down) / self.rows, _LEAST_SIDE)
        self.figure.set_size_inches(self.width, whole)
        xs = _MARGIN + np.cumsum(left + right + width + _GAP) - right - width - _GAP
        ys = whole - _MARGIN - above - np.cumsum(top + bottom + height + _GAP) + bottom + _GAP
        for index, ax in enumerate(self.axes):
            row, column = divmod(index, self.columns)
            ax.set_position((xs[column] / self.width, ys[row] / whole, width / self.width, height / whole))
        return self._words() == words and np.allclose(before, (width, height), rtol=0.2)


def _ticks(axis: Axis) -> tuple[list[float], object]:
    return list(axis.get_view_interval()), getattr(axis.get_major_locator(), "labels", None)


def rendered(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    """The figure as a file of each format."""
    files = {}
    # A whole number of pixels across, so that the PNG too has exactly the figure's width.
    dpi = (round(figure.get_figwidth() * DPI) + 1e-6) / figure.get_figwidth()
    for suffix in formats:
        extra = {"pil_kwargs": {"compress_level": 3}} if suffix == "png" else {"metadata": _METADATA[suffix]}
        figure.savefig(file := io.BytesIO(), format=suffix, dpi=dpi, **extra)  # type: ignore[arg-type]
        files[suffix] = file.getvalue()
    return files
