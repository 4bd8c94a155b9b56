"""Forest plots of paired differences: an ablation's, and each setting's effect."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting import lettering, style
from lvsgls.reporting.ablations import ablate
from lvsgls.reporting.captions import changed_keys, difference_label
from lvsgls.reporting.effects import effects
from lvsgls.reporting.lettering import Entries
from lvsgls.reporting.options import Renames
from lvsgls.reporting.selections import Selection
from lvsgls.reporting.sweeps import Sweep, readable_sweep
from lvsgls.studies.metrics import MetricLike


def plot_ablation(
    results: pd.DataFrame,
    reference: Selection | None = None,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Axes:
    """The paired differences of `ablation`, with their 95% intervals. A filled point has Holm's p under 0.05.

    Parameters
    ----------
    results, metric, average, ax, names, order
        As for `plot_sweep`.
    reference : str or dict, optional
        The baseline's settings, as for `ablation`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,glc,gls", "dataset.per_class=8")
    >>> ax = lvsgls.plot_ablation(results, "encoder=mean")
    >>> ax.get_title(), [label.get_text() for label in ax.get_yticklabels()]
    ('Against Mean', ['GLC', 'GLS'])
    """
    sweep = readable_sweep(results, metric, average, names, order)
    rows, against = ablation_rows(sweep, ablate(sweep, reference), sweep.shown.keys)
    return _plot_rows(ax, sweep, rows, against and f"Against {against}")


def plot_importance(
    results: pd.DataFrame,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    names: Renames | None = None,
) -> Axes:
    """How much each swept setting matters: the gap between its worst and its best value, with all else equal.

    Parameters
    ----------
    results, metric, average, ax, names
        As for `plot_sweep`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "encoder.grid=1,2", "dataset.per_class=8")
    >>> len(lvsgls.plot_importance(results).get_yticklabels())
    2
    """
    sweep = readable_sweep(results, metric, average, names)
    rows = effect_rows(effects(sweep))
    if len(members := sweep.members()) > 1:
        rows["label"] = [
            f"{sweep.data_name(members[number][0])}, {label}"
            for number, label in rows[["data_set", "label"]].to_numpy()
        ]
    return _plot_rows(ax, sweep, rows, "")


def _plot_rows(ax: Axes | None, sweep: Sweep, rows: pd.DataFrame, title: str) -> Axes:
    if rows.empty:
        raise LvsglsError("There is nothing to compare: that needs two configurations on the same splits.")
    with style.plot_on(ax, (style.COLUMN_WIDTH, 1.2 + 0.27 * len(rows))) as plot:
        plot.entries = draw_differences(plot.ax, sweep, rows)
        if title:
            lettering.name(plot.ax, title=title)
    return plot.ax


def ablation_rows(sweep: Sweep, comparisons: pd.DataFrame, keys: Sequence[str]) -> tuple[pd.DataFrame, str]:
    """The rows of `ablate` in order, each with a `label`; and what they are all against, if it is one thing."""
    rows = sweep.in_order(comparisons)
    pairs, describe = list(zip(rows.index, rows["baseline"], strict=True)), sweep.shown.describe
    changes = [changed_keys(sweep, *pair) for pair in pairs]
    bases = [describe(base, changed, False) for (_, base), changed in zip(pairs, changes, strict=True)]
    usual, count = Counter(rows["baseline"]).most_common(1)[0] if pairs else (0, 0)
    if len(set(bases)) == 1 and count < len(pairs):
        against, labels = bases[0], [describe(own, keys) for own, _ in pairs]
    else:
        against, labels = describe(usual, keys, False) if 2 * count > len(pairs) else "", []
        for (own, base), changed, name in zip(pairs, changes, bases, strict=True):
            is_usual = against and base == usual
            labels.append(
                describe(own, changed) if is_usual else describe(own, keys) + f" vs {name}" * bool(name)
            )
    return rows.assign(label=labels, is_significant=rows["p_holm"] < 0.05), against


def effect_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `effects`, each with a `label`."""
    labels = [
        f"{setting}: {worst} → {best}"
        for setting, worst, best in table[["setting", "worst", "best"]].to_numpy()
    ]
    return table.assign(label=labels, is_significant=True)


def draw_differences(ax: Axes, sweep: Sweep, rows: pd.DataFrame) -> Entries:
    at, is_filled = np.arange(len(rows)), rows["is_significant"].to_numpy(bool)
    look: dict[str, Any] = style.series_look(0, 1) | {"linestyle": "none", "markeredgewidth": 0.9}
    hollow: dict[str, Any] = look | {"markerfacecolor": ax.get_facecolor()}
    ax.axvline(0, color=style.ink(), linewidth=0.7)
    ax.hlines(at, rows["low"], rows["high"], look["color"], linewidth=1.1)
    for chosen, own in ((is_filled, look), (~is_filled, hollow)):
        ax.plot(rows["difference"][chosen], at[chosen], **own)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    style.guide_rows(ax, len(rows))
    lettering.name_ticks(ax.yaxis, list(rows["label"]))
    lettering.name(ax, xlabel=difference_label(sweep, "Difference in" if "p_holm" in rows else "Effect on"))
    style.score_axis(ax.xaxis)
    if "p_holm" not in rows or rows["p_holm"].isna().all():
        return {}
    return {"Significant": Line2D([], [], **look), "Not significant": Line2D([], [], **hollow)}
