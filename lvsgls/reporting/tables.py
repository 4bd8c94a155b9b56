"""The tables of a report: mean ± sd for each configuration, beside the paper's value."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lvsgls.reporting.axes import (
    NOT_APPLICABLE,
    as_text,
    describe,
    group_numbers,
    settings_of,
    succeeded,
    swept_settings,
)
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.reporting.intervals import evidence_of, score_interval
from lvsgls.reporting.markup import Table, printable
from lvsgls.reporting.sweeps import IMAGES, NOWHERE, TRIALS, Sweep, as_sweep, metrics_of
from lvsgls.studies.metrics import CLASSIFICATION, METRICS, MetricLike, trial_metrics
from lvsgls.studies.naming import GROUPS
from lvsgls.studies.predictions import Arrays

_INTERVAL = "95% interval"
_MOST_NAMED_FAILURES = 5
_TIMES = {
    "extract (s)": ["learn_encoder", "extract"],
    "learn (s)": ["choose", "reduce", "fit"],
    "classify (s)": ["predict"],
}


def summary_text(
    results: pd.DataFrame, average: Sequence[str] | None = None, metric: MetricLike | None = None
) -> str:
    """The table that ends a run, of `metric` or else of each study's own, then the data's notes."""
    if results.empty:
        return "No results."
    parts = []
    for shown in [metric] if metric and metrics_of(results) else metrics_of(results):
        table = summary_table(as_sweep(results, shown, average), detailed=False)
        parts.append(f"{printable(table.caption)}\n\n{table.text()}")
    notes = data_notes(results)
    if failed := int((~succeeded(results)).sum()):
        notes.append(
            f"{failed} of {len(results)} {'folds' if 'fold' in results else 'trials'} failed and are left out."
        )
    if notes:
        parts.append("\n".join(f"Note: {printable(note)}" for note in notes))
    return _for_terminal("\n\n".join(parts))


def score_text(arrays: Arrays) -> str:
    """Each metric of one model's predictions, with the interval that its test images allow."""
    rows = []
    for name, value in trial_metrics(arrays).items():
        metric = METRICS[name]
        low, high = score_interval(metric, [evidence_of(metric, arrays, arrays["units"])])
        rows.append([metric.label, number(value, metric.decimals), span(low, high, metric.decimals)])
    return _for_terminal(Table("", [f"{len(arrays['truth']):,} images", "score", _INTERVAL], rows, 1).text())


def _for_terminal(text: str) -> str:
    return text.replace("\N{MINUS SIGN}", "-").replace(NOT_APPLICABLE, "-")


def results_table(
    results: pd.DataFrame, metric: MetricLike | None = None, average: Sequence[str] | None = None
) -> Table:
    """The report's main table: each configuration's mean ± sd and 95% interval, the best in bold.

    Parameters
    ----------
    results : DataFrame
        From `sweep` or `load_results`.
    metric : str or callable, optional
        A metric's name, a numeric column, or a function of (truth, predicted). By default the study's own.
    average : list of str, optional
        Settings to average over, within each trial.

    Returns
    -------
    Table
        Call its `.markdown()`, `.latex()` or `.text()`.

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8")
    >>> "Macro F1" in lvsgls.results_table(results, "macro_f1").latex()
    True
    """
    return summary_table(as_sweep(results, metric, average))


def summary_table(sweep: Sweep, detailed: bool = True) -> Table:
    """A row per configuration, the best of each data set in bold. `detailed` adds sizes used and times."""
    summary, metric, intervals = sweep.summary, sweep.metric, sweep.intervals
    digits = metric.decimals
    columns = {name: [as_text(value) for value in summary[name]] for name in sweep.axes}
    columns |= _selection_columns(sweep)
    if detailed and not sweep.averaged:
        columns |= _reduction_columns(sweep)
    text_columns = len(columns)
    columns[metric.label] = _mean_sd(summary["mean"], summary["sd"], digits)
    if intervals["low"].notna().any():
        columns[_INTERVAL] = [span(low, high, digits) for low, high in intervals[["low", "high"]].to_numpy()]
    columns["n"] = [str(n) for n in summary["n"]]
    if len(sweep.failures):
        columns["failed"] = [str(n) for n in summary["failed"]]
    if (paper := f"paper.{metric.name}") in summary:
        columns["paper's"] = _mean_sd(summary[paper], summary.reindex(columns=["paper.sd"])["paper.sd"], None)
        columns["ours \N{MINUS SIGN} paper's"] = [
            number(gap, digits, "+") for gap in summary["mean"] - summary[paper]
        ]
    if metric.baseline in summary:
        columns["random"] = [number(value, digits) for value in summary[metric.baseline]]
    if "dimension" in summary and metric.name != "dimension":
        columns["dimension"] = [number(value, 0) for value in summary["dimension"]]
    for name, stages in _TIMES.items():
        seconds = summary.filter([f"time.{kind}{stage}" for stage in stages for kind in ("", "saved.")]).sum(
            axis=1, min_count=1
        )
        if detailed and seconds.notna().any():
            columns[name] = [number(value, 3 if seconds.min() < 0.1 else 2) for value in seconds]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    for settings, failed in _lost(sweep):
        cells = {name: as_text(value) for name, value in settings.items()} | {"n": "0", "failed": str(failed)}
        rows.append([cells.get(name, NOT_APPLICABLE) for name in columns])
    means = summary["mean"].groupby(sweep.data_sets)
    is_best = summary["mean"] == means.transform("min" if metric.lower_is_better else "max")
    bold = {(int(row), text_columns) for row in np.flatnonzero(is_best & (means.transform("size") > 1))}
    sentences = [caption(sweep, f"{metric.label}, {spread_phrase(sweep)}")]
    if bold and metric.study == CLASSIFICATION and metric.measure:
        sentences.append(
            f"{'The bold row was' if detailed else 'The best row would be'} picked on test images, so its score "
            "is optimistic; select=KEY chooses by validation."
        )
    sentences += _basis_sentences(sweep, set(intervals["basis"]) - {IMAGES})
    return Table(
        " ".join(sentences), list(columns), rows, text_columns, bold, data_set_breaks(sweep.data_sets)
    )


def ablation_table(sweep: Sweep, comparisons: pd.DataFrame) -> Table:
    """The rows of `statistics.ablate`, with differences in bold where Holm's p is under 0.05."""
    digits = sweep.metric.decimals + 1
    columns = {name: [as_text(value) for value in comparisons[name]] for name in (*sweep.axes, "against")}
    if comparisons["also"].ne("").any():
        columns["also differs"] = [text or NOT_APPLICABLE for text in comparisons["also"]]
    text_columns = len(columns)
    columns["difference"] = [number(value, digits, "+") for value in comparisons["difference"]]
    columns[_INTERVAL] = [
        span(low, high, digits, "+") for low, high in comparisons[["low", "high"]].to_numpy()
    ]
    columns["pairs"] = [str(n) for n in comparisons["n"]]
    if comparisons["failed"].any():
        columns["failed"] = [str(n) for n in comparisons["failed"]]
    for heading, name in (("p", "p"), ("p (Holm)", "p_holm")):
        columns[heading] = ["<0.001" if p < 0.001 else number(p, 3) for p in comparisons[name]]
    sentences = [caption(sweep, f"{sweep.metric.label}: paired differences")]
    sentences += _basis_sentences(sweep, set(comparisons["basis"]))
    if comparisons["p"].notna().any():
        sentences.append("p (Holm) allows for the number of rows; bold: it is under 0.05.")
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    bold = {(int(row), text_columns) for row in np.flatnonzero(comparisons["p_holm"] < 0.05)}
    breaks = data_set_breaks(sweep.data_sets[comparisons.index])
    return Table(" ".join(sentences), list(columns), rows, text_columns, bold, breaks)


def breakdown_table(sweep: Sweep, parts: pd.DataFrame, by: str) -> Table:
    """The rows of `predictions.break_down`."""
    digits, names = sweep.metric.decimals, list(parts.columns[: len(sweep.axes) + 1])
    columns = [[as_text(value) for value in parts[name]] for name in names]
    columns.append(_mean_sd(parts["mean"], parts["sd"], digits))
    columns.append([span(low, high, digits) for low, high in parts[["low", "high"]].to_numpy()])
    columns += [[number(value, 0) for value in parts[name]] for name in ("images", "n")]
    text = caption(sweep, f"{sweep.metric.label} for each {by}")
    if (shown := parts.index.nunique()) < len(sweep.summary):
        text += f" These are {shown} of {len(sweep.summary)} configurations; lvsgls.breakdown gives all."
    rows = [list(row) for row in zip(*columns, strict=True)]
    header = [*names, sweep.metric.label, _INTERVAL, "images", "n"]
    return Table(text, header, rows, len(names), breaks=data_set_breaks(parts.index.to_numpy()))


def _basis_sentences(sweep: Sweep, bases: Iterable[str]) -> list[str]:
    """Where a table's intervals come from."""
    lost = "Without saved predictions, intervals" if sweep.metric.measure else "Intervals"
    sentences = {
        IMAGES: "Intervals and p come from the test images' paired outcomes and the variation between trials.",
        TRIALS: f"{lost} come from the corrected t-test (Nadeau and Bengio).",
        NOWHERE: "There is no interval where the results show no spread"
        + ", or where the predictions are lost and the test images may never change"
        * bool(sweep.metric.measure)
        + ".",
    }
    said = [sentence for basis, sentence in sentences.items() if basis in bases]
    if sweep.evidence.lacks_groups and sweep.rows.get("dataset", pd.Series()).eq("folder").any():
        said.append("Release 0.3.0 saved no groups: if the images have any, the intervals are too narrow.")
    return said


def _lost(sweep: Sweep) -> list[tuple[dict[str, object], int]]:
    """The swept settings of each configuration of which no trial is left, and how many failed."""
    lost = sweep.failures[sweep.failures["configuration"] < 0]
    groups = lost.groupby(group_numbers(lost, sweep.axes)) if len(lost) else ()
    return [({name: rows[name].iloc[0] for name in sweep.axes}, len(rows)) for _, rows in groups]


def settings_table(results: pd.DataFrame) -> Table:
    """Every setting, and every version, with the values that it takes."""
    rows = []
    for name in (*settings_of(results), *results.filter(regex=r"^version\.")):
        values = [as_text(value) for value in results[name].dropna().unique()]
        if values:
            rows.append([name, ", ".join(values[:20]) + ", ..." * (len(values) > 20)])
    return Table("All settings, with those that follow from the swept ones.", ["setting", "values"], rows, 2)


def data_table(results: pd.DataFrame) -> Table:
    """A row for each version of each data set."""
    names = {
        "dataset": "dataset",
        FINGERPRINT: "fingerprint",
        "data.images": "images",
        "data.classes": "classes",
        "data.duplicates": "duplicates",
        "data.copies": "copies",
    }
    rows = results[results["status"] == "ok"]
    facts = rows.filter(list(names)).drop_duplicates()
    cells = [[as_text(value) for value in row] for row in facts.astype(object).to_numpy()]
    header = [names[name] for name in facts.columns]
    return Table("The data.", header, cells, len(facts.filter(["dataset", FINGERPRINT]).columns))


def failure_table(results: pd.DataFrame) -> Table:
    """A row for each configuration and cause of failure."""
    axes = swept_settings(results)
    trials: dict[tuple[str, ...], list[str]] = {}
    for row in results[results["status"] != "ok"].to_dict("records"):
        key = (*(as_text(row[name]) for name in axes), as_text(row.get("error")))
        fold = row.get("fold")
        trials.setdefault(key, []).append(str(row["trial"]) + ("" if pd.isna(fold) else f" (fold {fold})"))
    rows = [[*key, ", ".join(numbers)] for key, numbers in trials.items()]
    return Table("These trials failed and are left out.", [*axes, "cause", "trials"], rows, len(axes) + 1)


def data_notes(results: pd.DataFrame) -> list[str]:
    """What the runs noted about their data, each sentence once; led by its data set if there are several."""
    if "data.notes" not in results:
        return []
    noted = results.reindex(columns=["dataset", "data.notes"]).drop_duplicates()
    several = noted["dataset"].nunique() > 1
    notes = (
        f"{data_set}: {note}" if several else note
        for data_set, text in noted.dropna(subset="data.notes").to_numpy()
        for note in text.splitlines()
    )
    return list(dict.fromkeys(notes))


def fixed_settings(rows: pd.DataFrame) -> dict[str, object]:
    """The settings that have one value in all these rows."""
    return {
        name: rows[name].iloc[0]
        for name in settings_of(rows)
        if rows[name].notna().all() and rows[name].nunique() == 1
    }


def caption(sweep: Sweep, subject: str) -> str:
    """`subject`, then the components that all configurations share and what was averaged, failed or left out."""
    shared = describe(fixed_settings(sweep.rows.filter([*GROUPS, "trial"])))
    sentences = [f"{subject}; {shared}." if shared else f"{subject}."]
    if sweep.averaged:
        sentences.append(f"Averaged over {', '.join(sweep.averaged)}.")
    sentences += sweep.notes
    if failed := len(sweep.failures):
        lost = [describe(settings) for settings, _ in _lost(sweep)]
        named = "; ".join(lost[:_MOST_NAMED_FAILURES]) + "; ..." * (len(lost) > _MOST_NAMED_FAILURES)
        sentences.append(
            f"{failed} {'trials' if failed > 1 else 'trial'} failed"
            + f", which left nothing of {named}" * bool(named)
            + "."
        )
    if is_synthetic(sweep.rows):
        sentences.append("Includes synthetic data." if "dataset" in sweep.axes else "Synthetic data.")
    return " ".join(sentences)


def is_synthetic(rows: pd.DataFrame) -> bool:
    return "data.synthetic" in rows and bool(rows["data.synthetic"].dropna().any())


def spread_phrase(sweep: Sweep) -> str:
    fewest, most = sweep.summary["n"].min(), sweep.summary["n"].max()
    folds = sweep.rows.groupby("run").size()
    each = f" of {folds.max()} folds" if folds.min() == folds.max() > 1 else ""
    if most == 1:
        return f"one trial{each}"
    return f"mean ± sd over {most if fewest == most else f'{fewest} to {most}'} trials{each}"


def number(value: float, digits: int | None, sign: str = "") -> str:
    """`value` to so many decimals, or to as many as it has."""
    if math.isnan(value):
        return NOT_APPLICABLE
    text = f"{value:{sign}z.{digits}f}" if digits is not None else str(round(value, 6))
    return text.replace("-", "\N{MINUS SIGN}")


def span(low: float, high: float, digits: int, sign: str = "") -> str:
    return (
        NOT_APPLICABLE if math.isnan(low) else f"{number(low, digits, sign)} to {number(high, digits, sign)}"
    )


def data_set_breaks(data_sets: np.ndarray) -> set[int]:
    return set((np.flatnonzero(np.diff(data_sets)) + 1).tolist())


def _mean_sd(means: pd.Series, sds: pd.Series, digits: int | None) -> list[str]:
    return [
        number(mean, digits) + ("" if math.isnan(sd) else f" ± {number(sd, digits)}")
        for mean, sd in zip(means, sds, strict=True)
    ]


def _selection_columns(sweep: Sweep) -> dict[str, list[str]]:
    """What `select` chose for each of its keys, the commonest first, with how often if it varied."""
    selected = " ".join(map(str, sweep.rows["select"].dropna().unique())) if "select" in sweep.rows else ""
    columns = {}
    for name in dict.fromkeys(re.findall(r"[\w.]+", selected)):
        if f"chosen.{name}" in sweep.rows:
            choices = sweep.rows[f"chosen.{name}"].groupby(sweep.rows["configuration"])
            columns[f"{name} chosen"] = [
                ", ".join(
                    as_text(value) + f" ({count})" * (len(counts) > 1) for value, count in counts.items()
                )
                or NOT_APPLICABLE
                for counts in (own.value_counts() for _, own in choices)
            ]
    return columns


def _reduction_columns(sweep: Sweep) -> dict[str, list[str]]:
    """The maps and PCA sizes used, as GLS's tables give them: the range of choices where they were `auto`."""
    columns = {}
    for name in ("encoder.maps", "encoder.pca"):
        given, chosen = (
            pd.to_numeric(column, errors="coerce").astype(float)
            for _, column in sweep.rows.reindex(columns=[name, f"chosen.{name}"]).items()
        )
        used = chosen.fillna(given)
        if chosen.notna().any() or (name not in sweep.axes and used.nunique() > 1):
            ranges = used.groupby(sweep.rows["configuration"]).agg(["min", "max"]).to_numpy()
            columns[f"{name.removeprefix('encoder.')} used"] = [
                number(low, 0) + (f"\N{EN DASH}{number(high, 0)}" if high > low else "")
                for low, high in ranges
            ]
    return columns
