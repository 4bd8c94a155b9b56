"""What the user may choose about a report."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class PlotOptions:
    """Each option left at None follows from what was swept."""

    x: str | None = None  # the setting along the horizontal axis
    hue: str | None = None  # the setting shown by colour
    panel: str | None = None  # the setting with a panel for each value
    metric: str | None = None  # a numeric column of results.csv
    reference: str | None = None  # the ablation's baseline, as in "encoder=mean,encoder.grid=2"
    title: str | None = None
    average: Sequence[str] | None = None  # the settings to average over
