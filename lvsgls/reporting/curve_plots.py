"""ROC and precision-recall curves of a sweep's best configurations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting import lettering, style
from lvsgls.reporting.captions import number
from lvsgls.reporting.lettering import Entries
from lvsgls.reporting.options import Renames
from lvsgls.reporting.predictions import one_data_set, trial_arrays
from lvsgls.reporting.sweeps import Sweep
from lvsgls.studies.metrics import METRICS, class_scores, metric_named

MOST_CURVES = 6
_SHARES = np.linspace(0, 1, 501)  # of false positives, or of recall: where the curves are averaged


def _true_positives(own: Array, others: Array) -> Array:
    """The share of a class that is found at each share of false positives. Both are sorted scores."""
    thresholds = np.unique(own)[::-1]
    false, true = (
        1
        - np.column_stack([np.searchsorted(side, thresholds, end) for end in ("right", "left")]).ravel()
        / len(side)
        for side in (others, own)
    )
    return np.interp(_SHARES, np.r_[0, false, 1], np.r_[0, true, 1])


def _precisions(own: Array, others: Array) -> Array:
    """The precision when each share of a class is first found."""
    thresholds = own[len(own) - np.ceil(_SHARES * len(own) - 1e-9).astype(int).clip(1)]
    true, false = (len(side) - np.searchsorted(side, thresholds) for side in (own, others))
    return true / (true + false)


class Kind(NamedTuple):
    title: str
    curve: Callable[[Array, Array], Array]
    area: str  # the metric
    area_title: str
    xlabel: str
    ylabel: str


KINDS = {
    "roc": Kind("ROC", _true_positives, "auc", "AUC", "False positive rate (%)", "True positive rate (%)"),
    "precision_recall": Kind(
        "Precision-recall", _precisions, "average_precision", "AP", "Recall (%)", "Precision (%)"
    ),
}


class Curves(NamedTuple):
    kind: Kind
    positive: str | None  # None: the mean over all classes, each against the rest
    chance: float
    labels: list[str]
    areas: list[float]
    heights: Array  # (curves, len(_SHARES)), in percent

    def table(self) -> pd.DataFrame:
        columns = [self.kind.xlabel, *self.labels]
        return pd.DataFrame(np.column_stack([100 * _SHARES, *self.heights]).round(4), columns=columns)


def plot_roc(
    results: pd.DataFrame,
    positive: str | None = None,
    ax: Axes | None = None,
    *,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """The ROC curves of the six most accurate configurations, averaged over trials, with their areas.

    Parameters
    ----------
    results, ax, names, order
        As for `plot_sweep`. The results must be of one data set.
    positive : str, optional
        The class to detect. By default it is the rarer of two, or else all classes' curves are averaged.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8")
    >>> lvsgls.plot_roc(results).get_ylabel()
    'True positive rate (%)'
    """
    return _plot(KINDS["roc"], one_data_set(results, names, order), positive, ax)


def plot_precision_recall(
    results: pd.DataFrame,
    positive: str | None = None,
    ax: Axes | None = None,
    *,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """The precision-recall curves of the six most accurate configurations, with their average precisions.

    Parameters
    ----------
    results, positive, ax, names, order
        As for `plot_roc`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8")
    >>> lvsgls.plot_precision_recall(results).get_xlabel()
    'Recall (%)'
    """
    return _plot(KINDS["precision_recall"], one_data_set(results, names, order), positive, ax)


def _plot(kind: Kind, sweep: Sweep, positive: str | None, ax: Axes | None) -> Axes:
    if not (found := curves_of(kind, sweep, sweep.order, positive)):
        raise LvsglsError(
            "These results have no saved class scores. A run keeps them under its jobs/ folder."
        )
    with style.plot_on(ax, (style.COLUMN_WIDTH, 3.2)) as plot:
        plot.entries = draw_curves(plot.ax, found)
    return plot.ax


def curves_of(
    kind: Kind, sweep: Sweep, members: Array, positive: str | None, most: int = MOST_CURVES
) -> Curves | None:
    """Those of the best of these configurations that saved their scores."""
    labels, areas, heights, chances = [], [], [], []
    positive = None if positive is None else str(positive)
    for configuration in members[np.isin(members, sweep.ranked(members)[:most])]:
        curves, own_areas = [], []
        for arrays in trial_arrays(
            sweep, configuration, ["classes", "truth", "predicted", "log_odds", "margin"]
        ):
            if not METRICS[kind.area].is_allowed_by(arrays):
                continue
            classes, truth, scores = arrays["classes"].tolist(), arrays["truth"], class_scores(arrays)
            sizes = np.bincount(truth, minlength=len(classes))
            if positive is None and len(classes) == 2:
                positive = classes[int(sizes[1] <= sizes[0])]
            if positive is not None and positive not in classes:
                raise unknown_choice("class", positive, classes)
            chosen = [c for c in np.flatnonzero(sizes % len(truth)) if positive in (None, classes[c])]
            if chosen:
                each = [
                    kind.curve(np.sort(scores[truth == c, c]), np.sort(scores[truth != c, c])) for c in chosen
                ]
                curves.append(np.mean(each, axis=0))
                chances.append(100 * sizes[chosen].mean() / len(truth))
                own_areas.append(
                    metric_named(kind.area if positive is None else f"{kind.area}.{positive}")(arrays)
                )
        if curves:
            labels.append(sweep.describe(configuration))
            areas.append(float(np.mean(own_areas)))
            heights.append(100 * np.mean(curves, axis=0))
    if not labels:
        return None
    shown = positive and sweep.names.value("class", {"class": positive})
    return Curves(kind, shown, float(np.mean(chances)), labels, areas, np.array(heights))


def draw_curves(ax: Axes, curves: Curves) -> Entries:
    entries: Entries = {}
    for index, (label, area, heights) in enumerate(
        zip(curves.labels, curves.areas, curves.heights, strict=True)
    ):
        look = style.series_look(index, len(curves.labels))
        is_roc = curves.kind.area == "auc"
        x, y = (np.r_[0, 100 * _SHARES], np.r_[0, heights]) if is_roc else (100 * _SHARES, heights)
        ax.plot(x, y, markevery=slice(30 + 20 * index, None, 120), linewidth=1, **look)
        entries[f"{label} ({curves.kind.area_title} {number(area, 1)})"] = Line2D([], [], **look)
    chance = (0, 100) if curves.kind.area == "auc" else (curves.chance, curves.chance)
    ax.plot((0, 100), chance, color="#999999", linestyle=":", linewidth=0.8, zorder=1.5)
    ax.set(xlim=(-2, 102), ylim=(-2, 102), xticks=range(0, 101, 25), yticks=range(0, 101, 25))
    ax.grid(True)
    lettering.name(ax, xlabel=curves.kind.xlabel, ylabel=curves.kind.ylabel)
    return entries
