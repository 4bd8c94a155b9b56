"""A report's figure with its caption and data, and the rules for its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lvsgls.reporting import captions
from lvsgls.reporting.options import FIGURES, PlotOptions
from lvsgls.reporting.results import frame_bytes
from lvsgls.reporting.sheet import rendered
from lvsgls.reporting.style import COLUMN_WIDTH, PAGE_WIDTH
from lvsgls.reporting.sweeps import Sweep

MOST_DATA_SETS = 4
TALLEST = 8.0  # inches: with its caption, a figure fits a page
_LEAST_PANEL = 1.35, 1.3  # with its words


@dataclass(frozen=True)
class Exhibit:
    """A figure with its caption and the numbers that it shows."""

    name: str
    caption: str
    figure: Figure
    data: pd.DataFrame

    def files(self, formats: Sequence[str]) -> dict[str, bytes]:
        """The pictures and the CSV, under their paths in a report's folder."""
        contents = rendered(self.figure, formats) | {"csv": frame_bytes(self.data)}
        return {f"figures/{self.name}.{suffix}": content for suffix, content in contents.items()}


def file_name(stem: str, sweep: Sweep, sweeps: Sequence[Sweep]) -> str:
    """The first study's files have plain names, and the other's add its metric."""
    return stem if sweep is sweeps[0] else f"{stem}_{sweep.metric.name}"


def is_wanted(name: str, options: PlotOptions) -> bool:
    return name in (options.figures or FIGURES)


def width_for(options: PlotOptions, is_wide: bool = False) -> float:
    return options.width or (PAGE_WIDTH if is_wide else COLUMN_WIDTH)


def most_panels(
    options: PlotOptions, width: float, least: tuple[float, float] = _LEAST_PANEL
) -> tuple[int, int]:
    """The most columns and rows of panels that the figure can hold."""
    return max(1, int((width - 0.3) / least[0])), max(1, int(((options.height or TALLEST) - 0.7) / least[1]))


def column_count(panels: int, most: int, period: int = 1) -> int:
    """As many as fit; `period` if possible, so that a column has one value."""
    if panels % period == 0 and 1 < period <= most and (panels <= 3 * period or 2 * period > most):
        return period
    return math.ceil(panels / math.ceil(panels / most))


def panel_height(width: float, columns: int, rows: int) -> float:
    return min(np.clip(0.72 * (width / columns - 0.5), 1.4, 3), TALLEST / rows - 0.55)


def marked_title(title: str | None, sweep: Sweep) -> str:
    """A figure travels without its caption, so it says itself when it is averaged or its data synthetic."""
    words = "includes synthetic data" if "dataset" in sweep.axes else "synthetic data"
    marks = [words] * (captions.is_synthetic(sweep.rows) and "synthetic" not in (title or ""))
    if sweep.averaged:
        marks.append(f"averaged over {captions.averaged_words(sweep)}")
    mark = "; ".join(marks)
    return f"{title} ({mark})" if title and mark else title or mark[:1].upper() + mark[1:]
