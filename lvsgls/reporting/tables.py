"""The tables of scores, differences and times."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting import captions
from lvsgls.reporting.ablations import unaveraged
from lvsgls.reporting.axes import NOT_APPLICABLE, group_numbers
from lvsgls.reporting.captions import INTERVAL, basis_sentences, caption, number, span, spread_phrase
from lvsgls.reporting.columns import COMPUTING_TIMES
from lvsgls.reporting.latex import NOTE_MARKS
from lvsgls.reporting.markup import Table
from lvsgls.reporting.names import Shown, in_sentence
from lvsgls.reporting.options import Renames, names_in, parsed
from lvsgls.reporting.statistics import BEST, standing
from lvsgls.reporting.sweeps import IMAGES, Sweep, as_sweep, readable_sweep
from lvsgls.reporting.titles import TARGET, part_kind
from lvsgls.studies.metrics import METRICS, MetricLike

Column = tuple[str, list[str]]  # a heading and the cells below it

_TIMES = {
    "Extract (s)": ["learn_encoder", "extract"],
    "Learn (s)": ["choose", "reduce", "fit"],
    "Classify (s)": ["predict"],
}


def results_table(
    results: pd.DataFrame,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    *,
    across: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    digits: int | None = None,
    names: Renames | None = None,
    order: Sequence[str] | None = None,
) -> Table:
    """Each configuration's mean ± sd, with the best and those not significantly worse in bold.

    Parameters
    ----------
    results : DataFrame
        From `sweep` or `load_results`.
    metric : str or callable, optional
        A metric's name, a numeric column, or a function of (truth, predicted). By default the study's own.
    average : list of str, optional
        Settings to average over, within each trial.
    across : str or list of str, optional
        A setting whose values head the columns, such as "dataset". By default each configuration has a row.
    columns : list of str, optional
        Without `across`: any metrics, and "interval", "n", "paper", "paper_difference", "random" and "time".
    digits : int, optional
        The scores' decimals.
    names, order
        As for `plot_sweep`.

    Returns
    -------
    Table
        Call its `.markdown()`, `.latex()` or `.text()`.

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "encoder.grid=1,2", "dataset.per_class=8")
    >>> lvsgls.results_table(results, columns=["macro_f1", "auc"]).header
    ['Encoder', 'Grid size', 'Macro F1 (%)', 'AUC (%)']
    >>> lvsgls.results_table(results, across="encoder").header
    ['Grid size', 'Mean', 'GLS']
    """
    keys, digits = names_in(across), parsed("digits", digits)
    if keys and columns:
        raise LvsglsError("A table with `across` has one metric in its cells, so it takes no `columns`.")
    sweep = readable_sweep(results, metric, average, names, order, keys)
    if not keys:
        return summary_table(sweep, parsed("columns", columns), digits, results)
    if unswept := [key for key in keys if sweep.names.shown_as(key) not in sweep.shown.keys]:
        raise unknown_choice("swept setting", unswept[0], sweep.shown.keys)
    return comparison_table(sweep, keys, digits)


def _mark(table: Table, sweep: Sweep, standings: dict[tuple[int, int], int]) -> None:
    """Set the cells of the best, and of those that are level with it, in bold."""
    table.bold = {cell for cell, mark in standings.items() if mark}
    best = {cell for cell, mark in standings.items() if mark == BEST}
    table.underlined = best if best != table.bold else set()
    if table.bold:
        which = "the best (underlined)" if table.underlined else "the best"
        table.caption += f" Bold: {which}, and any not significantly worse (paired test, p ≥ 0.05)."
        if sweep.metric.is_of_predictions:
            table.caption += f" {captions.PICKED}"


def _setting_columns(
    shown: Shown, rows: Sequence[int] | Array, keys: Sequence[str] | None = None
) -> list[Column]:
    return [
        (shown.names.setting(key), [shown.texts[key][row] or NOT_APPLICABLE for row in rows])
        for key in (shown.keys if keys is None else keys)
    ]


def _table(text: str, texts: list[Column], figures: list[Column], blocks: Array | None = None) -> Table:
    """`blocks` numbers the rows, and a rule divides those that differ."""
    header, columns = zip(*texts, *figures, strict=True)
    breaks = set() if blocks is None else set((np.flatnonzero(np.diff(blocks)) + 1).tolist())
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Table(
        text, list(header), rows, len(texts), breaks=breaks if 3 * len(breaks) < len(rows) else set()
    )


def _mean_sd(means: pd.Series, sds: pd.Series, digits: int | None) -> list[str]:
    return [
        number(mean, digits) + ("" if math.isnan(sd) else f" ± {number(sd, digits)}")
        for mean, sd in zip(means, sds, strict=True)
    ]


def _digits(sweep: Sweep, digits: int | None) -> int:
    return sweep.metric.decimals if digits is None else digits


def summary_table(
    sweep: Sweep,
    columns: Sequence[str] | None = None,
    digits: int | None = None,
    results: pd.DataFrame | None = None,
    is_final: bool = True,
) -> Table:
    """A row per configuration. Other metrics than the sweep's come from `results`. Only a final table has bold."""
    order, summary = sweep.order, sweep.summary.loc[sweep.order]
    usual = [
        sweep.metric.name,
        "interval",
        *["n"] * (summary["n"].nunique() > 1),
        "paper",
        "paper_difference",
        "random",
    ]
    texts = _setting_columns(sweep.shown, order) + _selection_columns(sweep)
    figures: list[Column] = []
    marks: dict[int, Array] = {}  # for some columns, each row's standing
    own, scores = sweep, summary  # an interval, say, is of the metric before it
    for name in columns or usual:
        if name in _EXTRAS:
            figures += _EXTRAS[name](own, scores, _digits(own, digits))
        elif name in summary and name.endswith("dimension") and name != sweep.metric.name:
            figures.append((sweep.names.metric(METRICS[name]), [number(value, 0) for value in summary[name]]))
        else:
            own, places = _scored_by(name, sweep, results)
            scores = own.summary.reindex(places)
            if is_final and (own.metric.measure or own is sweep):
                marks[len(texts) + len(figures)] = np.append(standing(own), 0)[places]
            figures.append((own.label, _mean_sd(scores["mean"], scores["sd"], _digits(own, digits))))
    if len(sweep.failures):
        place = next(
            (index + 1 for index, (heading, _) in enumerate(figures) if heading == "n"), len(figures)
        )
        marks = {column + (column >= len(texts) + place): own for column, own in marks.items()}
        figures.insert(place, ("Failed", [str(n) for n in summary["failed"]]))
    subject = f"{sweep.label if not columns else 'Scores'}, {spread_phrase(sweep)}"
    sentences = [caption(sweep, subject)] if is_final else []
    sentences += basis_sentences(sweep, set(sweep.intervals["basis"]) - {IMAGES})
    table = _table(" ".join(sentences), texts, figures, sweep.data_sets[order])
    _mark(
        table, sweep, {(row, column): mark for column, own in marks.items() for row, mark in enumerate(own)}
    )
    lost, counts = captions.lost_rows(sweep)
    if len(lost):
        named = _setting_columns(Shown(sweep.names, lost, sweep.axes), range(len(lost)))
        for row, count in enumerate(counts):
            rest = (
                {"n": "0", "Failed": str(count)}.get(heading, NOT_APPLICABLE)
                for heading in table.header[len(named) :]
            )
            table.rows.append([*(cells[row] for _, cells in named), *rest])
    return table


def _scored_by(metric: str, sweep: Sweep, results: pd.DataFrame | None) -> tuple[Sweep, Array]:
    """The same sweep by another metric, and the number there of each configuration shown; -1 if it has none."""
    if metric == sweep.metric.name or results is None:
        return sweep, sweep.order
    other = as_sweep(results, metric, sweep.averaged, sweep.axes, sweep.names)
    keys = [key for key in sweep.axes if key in other.axes]
    codes = group_numbers(pd.concat([sweep.settings[keys], other.settings[keys]]), keys)
    own, theirs = codes[: len(sweep.order)], pd.Series(codes[len(sweep.order) :]).drop_duplicates(keep=False)
    numbers = pd.Series(theirs.index, theirs.to_numpy())
    return other, numbers.reindex(own[sweep.order], fill_value=-1).to_numpy()


def _interval_column(sweep: Sweep, summary: pd.DataFrame, digits: int) -> list[Column]:
    ends = sweep.intervals.reindex(summary.index)[["low", "high"]]
    if ends["low"].isna().all():
        return []
    return [(INTERVAL, [span(low, high, digits) for low, high in ends.to_numpy()])]


def _paper_column(is_difference: bool, sweep: Sweep, summary: pd.DataFrame, digits: int) -> list[Column]:
    if (paper := f"paper.{sweep.metric.name}") not in summary:
        return []
    if is_difference:
        gaps = summary["mean"] - summary[paper]
        return [("Ours \N{MINUS SIGN} paper's", [number(gap, digits, "+") for gap in gaps])]
    return [("Paper's", _mean_sd(summary[paper], summary.reindex(columns=["paper.sd"])["paper.sd"], None))]


def _random_column(sweep: Sweep, summary: pd.DataFrame, digits: int) -> list[Column]:
    if sweep.metric.baseline not in summary:
        return []
    return [("Random", [number(value, digits) for value in summary[sweep.metric.baseline]])]


def _seconds_column(heading: str, stages: pd.DataFrame) -> list[Column]:
    seconds = stages.sum(axis=1, min_count=1)
    digits = 3 if seconds.min() < 0.1 else 2
    return [(heading, [number(value, digits) for value in seconds])] if seconds.notna().any() else []


_EXTRAS: dict[str, Callable[[Sweep, pd.DataFrame, int], list[Column]]] = {
    "interval": _interval_column,
    "n": lambda _, summary, __: [("n", [number(n, 0) for n in summary["n"]])],
    "paper": partial(_paper_column, False),
    "paper_difference": partial(_paper_column, True),
    "random": _random_column,
    "time": lambda _, summary, __: _seconds_column("Time (s)", summary.filter(regex=COMPUTING_TIMES)),
}


def comparison_table(sweep: Sweep, across: Sequence[str], digits: int | None = None) -> Table:
    """A column for each value of the settings `across`, and a row for each combination of the others."""
    shown = sweep.shown
    across = [key for key in shown.keys if key in map(sweep.names.shown_as, across)]
    down = [key for key in shown.keys if key not in across]
    (_, row_firsts, rows), (_, firsts, columns) = (
        np.unique(shown.groups(keys), return_index=True, return_inverse=True) for keys in (down, across)
    )
    cells = np.full((len(firsts), len(row_firsts)), NOT_APPLICABLE, object)
    cells[columns, rows] = _mean_sd(sweep.summary["mean"], sweep.summary["sd"], _digits(sweep, digits))
    for configuration in np.flatnonzero(failed := sweep.summary["failed"]):
        cells[columns[configuration], rows[configuration]] += f" ({failed[configuration]} failed)"
    headings = [shown.describe(first, across) or "Not used" for first in firsts]
    blocks = shown.groups(down[:1])[row_firsts] if len(down) > 1 else None
    text = caption(sweep, f"{sweep.label}, {spread_phrase(sweep)}")
    figures = zip(headings, cells.tolist(), strict=True)
    table = _table(text, _setting_columns(shown, row_firsts, down), list(figures), blocks)
    places = zip(rows.tolist(), (len(down) + columns).tolist(), strict=True)
    _mark(table, sweep, dict(zip(places, standing(sweep), strict=True)))
    return table


def timings_table(sweep: Sweep) -> Table | None:
    """Each configuration's sizes and times; None if the results have none."""
    summary = sweep.summary.loc[sweep.order]
    figures = [] if sweep.averaged else _reduction_columns(sweep)
    if "dimension" in summary:
        figures.append(
            (sweep.names.metric(METRICS["dimension"]), [number(value, 0) for value in summary["dimension"]])
        )
    for heading, stages in _TIMES.items():
        figures += _seconds_column(
            heading, summary.filter([f"time.{kind}{stage}" for stage in stages for kind in ("", "saved.")])
        )
    if not figures:
        return None
    texts = _setting_columns(sweep.shown, sweep.order)
    text = caption(sweep, "Sizes, and mean seconds for all of a trial's images")
    if sweep.rows.filter(["count.cache_hits"]).gt(0).any(axis=None):
        text += " A stage that came from the cache counts the time that it took to compute."
    return _table(text, texts, figures, sweep.data_sets[sweep.order])


def ablation_table(sweep: Sweep, comparisons: pd.DataFrame, digits: int | None = None) -> Table:
    """The rows of `ablations.ablate`, with differences in bold where Holm's p is under 0.05."""
    digits = sweep.metric.decimals + 1 if digits is None else digits
    rows = sweep.in_order(comparisons)
    settings, marks, against = unaveraged(sweep, sweep.shown.rows), dict[str, str](), []
    for own, base in zip(rows.index, rows["baseline"], strict=True):
        if also := _other_changes(sweep, settings[own], settings[base]):
            lap, letter = divmod(len(marks), len(NOTE_MARKS))
            marks.setdefault(also, NOTE_MARKS[letter] * (lap + 1))
        name = sweep.shown.describe(base, captions.changed_keys(sweep, own, base)) or "The same without these"
        against.append(name + (f" {marks[also]}" if also else ""))
    texts = [*_setting_columns(sweep.shown, rows.index.to_numpy()), ("Against", against)]
    figures = [
        ("Difference", [number(value, digits, "+") for value in rows["difference"]]),
        (INTERVAL, [span(low, high, digits, "+") for low, high in rows[["low", "high"]].to_numpy()]),
    ]
    if rows["n"].nunique() > 1 or rows["failed"].any():
        figures.append(("Pairs", [str(n) for n in rows["n"]]))
    if rows["failed"].any():
        figures.append(("Failed", [str(n) for n in rows["failed"]]))
    for heading, name in (("p", "p"), ("p (Holm)", "p_holm")):
        figures.append((heading, ["<0.001" if p < 0.001 else number(p, 3) for p in rows[name]]))
    sentences = [
        caption(sweep, f"{sweep.label}: paired differences"),
        *basis_sentences(sweep, set(rows["basis"])),
    ]
    if rows["p"].notna().any():
        sentences.append("p (Holm) allows for the number of rows; bold: it is under 0.05.")
    table = _table(" ".join(sentences), texts, figures, sweep.data_sets[rows.index])
    table.bold = {(int(row), len(texts)) for row in np.flatnonzero(rows["p_holm"] < 0.05)}
    table.notes = [f"{mark} Also differs: {also}." for also, mark in marks.items()]
    return table


def _other_changes(sweep: Sweep, own: dict[str, object], base: dict[str, object]) -> str:
    """The settings beside the swept ones that differ, from the baseline's value to the other's."""
    names, changes = sweep.names, []
    for key in dict.fromkeys([*own, *base]):
        is_provenance = key.endswith(TARGET) or key.startswith("data.") or key == "revision"
        is_shown = key in sweep.axes or names.shown_as(key) in sweep.shown.keys or key == "label"
        if own.get(key) == base.get(key) or is_provenance or is_shown:
            continue
        owner = key.rpartition(".")[0]
        if key in own and key in base:
            changes.append(
                f"{in_sentence(names.setting(key))}, {names.value(key, base)} → {names.value(key, own)}"
            )
        elif key.startswith("channels.") and own.get("descriptor") != base.get("descriptor"):
            continue  # the change of descriptors says which channels there are
        elif not (part_kind(owner) and own.get(owner) != base.get(owner)):  # or it is only that part's own
            side, word = (own, "added") if key in own else (base, "dropped")
            changes.append(f"{in_sentence(names.describe(side, [key]))} ({word})")
    return "; ".join(changes)


def breakdown_table(sweep: Sweep, parts: pd.DataFrame, by: str, digits: int | None = None) -> Table:
    """The rows of `predictions.break_down`."""
    parts = sweep.in_order(parts)
    digits, title = _digits(sweep, digits), sweep.names.setting(by)
    values = [sweep.names.value(by, {by: value}) for value in parts.iloc[:, len(sweep.axes)]]
    texts = [*_setting_columns(sweep.shown, parts.index.to_numpy()), (title, values)]
    figures = [
        (sweep.label, _mean_sd(parts["mean"], parts["sd"], digits)),
        (INTERVAL, [span(low, high, digits) for low, high in parts[["low", "high"]].to_numpy()]),
        ("Images", [number(value, 0) for value in parts["images"]]),
        *[("n", [str(n) for n in parts["n"]])] * (parts["n"].nunique() > 1),
    ]
    text = caption(sweep, f"{sweep.label} by {in_sentence(title)}")
    if (count := parts.index.nunique()) < len(sweep.summary):
        text += f" These are the best {count} of {len(sweep.summary)} configurations."
    return _table(text, texts, figures, parts.index.to_numpy())


def _selection_columns(sweep: Sweep) -> list[Column]:
    """What `select` chose for each of its keys, the commonest first, with how often if it varied."""
    selected = " ".join(map(str, sweep.rows["select"].dropna().unique())) if "select" in sweep.rows else ""
    columns = []
    for key in dict.fromkeys(re.findall(r"[\w.]+", selected)):
        if f"chosen.{key}" in sweep.rows:
            choices, cells = sweep.rows.groupby("configuration")[f"chosen.{key}"], []
            for configuration in sweep.order:
                counts, row = choices.get_group(configuration).value_counts(), sweep.shown.rows[configuration]
                each = (
                    sweep.names.value(key, row | {key: value}) + f" ({count})" * (len(counts) > 1)
                    for value, count in counts.items()
                )
                cells.append(", ".join(each) or NOT_APPLICABLE)
            columns.append((f"{sweep.names.setting(key)} chosen", cells))
    return columns


def _reduction_columns(sweep: Sweep) -> list[Column]:
    """The maps and PCA sizes used, as GLS's tables give them: the range of choices where they were `auto`."""
    columns = []
    for key, heading in (("encoder.maps", "Maps used"), ("encoder.pca", "PCA used")):
        given, chosen = (
            pd.to_numeric(column, errors="coerce").astype(float)
            for _, column in sweep.rows.reindex(columns=[key, f"chosen.{key}"]).items()
        )
        used = chosen.fillna(given).where(sweep.rows.get(key, given).notna())
        if (chosen.notna() & used.notna()).any() or (key not in sweep.axes and used.nunique() > 1):
            ranges = used.groupby(sweep.rows["configuration"]).agg(["min", "max"]).to_numpy()[sweep.order]
            cells = [
                number(low, 0) + (f"\N{EN DASH}{number(high, 0)}" if high > low else "")
                for low, high in ranges
            ]
            columns.append((heading, cells))
    return columns
