"""The tables of a report: mean ± sd for each configuration, beside the paper's value."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lvsgls.reporting.markup import Table, printable
from lvsgls.reporting.results import FINGERPRINT, GROUPS, settings_of
from lvsgls.reporting.sweeps import (
    NOT_APPLICABLE,
    Sweep,
    as_sweep,
    as_text,
    describe,
    metrics_of,
    swept_settings,
)

_METRIC_NAMES = {
    "accuracy": "accuracy (%)",
    "overall_accuracy": "overall accuracy (%)",
    "ratio": "distance ratio",
    "ratio_median": "median distance ratio",
    "ratio_apart": "distance ratio, no overlap",
    "ratio_apart_median": "median ratio, no overlap",
}
_TIMES = {
    "extract (s)": ["learn_encoder", "extract"],
    "learn (s)": ["choose", "reduce", "fit"],
    "classify (s)": ["predict"],
}


def summary_text(results: pd.DataFrame, average: Sequence[str] | None = None) -> str:
    """The table that ends a run: mean ± sd over the swept settings, for each study, then the data's notes."""
    if results.empty:
        return "No results."
    parts = []
    for metric in metrics_of(results):
        sweep = as_sweep(results, metric, average)
        table = summary_table(sweep, detailed=False)
        parts.append(f"{printable(table.caption)}\n\n{table.text()}")
    notes = data_notes(results)
    if failed := int((results["status"] != "ok").sum()):
        notes.append(f"{failed} of {len(results)} trials failed and are left out.")
    if notes:
        parts.append("\n".join(f"Note: {printable(note)}" for note in notes))
    return "\n\n".join(parts).replace("\N{MINUS SIGN}", "-").replace(NOT_APPLICABLE, "-")


def results_table(
    results: pd.DataFrame, metric: str | None = None, average: Sequence[str] | None = None
) -> Table:
    """The report's main table. Call its `.markdown()`, `.latex()` or `.text()`."""
    return summary_table(as_sweep(results, metric, average))


def summary_table(sweep: Sweep, detailed: bool = True) -> Table:
    """A row per configuration, the best of each data set in bold. `detailed` adds choices and times."""
    summary, metric = sweep.summary, sweep.metric
    digits = decimals(metric)
    columns = {name: [as_text(value) for value in summary[name]] for name in sweep.axes}
    if detailed and not sweep.averaged:
        columns |= _reduction_columns(sweep)
    text_columns = len(columns)
    columns[metric_name(metric)] = _mean_sd(summary["mean"], summary["sd"], digits)
    columns["n"] = [str(n) for n in summary["n"]]
    if (paper := f"paper.{metric}") in summary:
        columns["paper's"] = _mean_sd(summary[paper], summary.reindex(columns=["paper.sd"])["paper.sd"], None)
        columns["ours \N{MINUS SIGN} paper's"] = [
            number(gap, digits, "+") for gap in summary["mean"] - summary[paper]
        ]
    if (baseline := random_baseline(metric)) in summary:
        columns["random"] = [number(value, digits) for value in summary[baseline]]
    if "dimension" in summary and metric != "dimension":
        columns["dimension"] = [number(value, 0) for value in summary["dimension"]]
    for name, stages in _TIMES.items():
        seconds = summary.filter([f"time.{kind}{stage}" for stage in stages for kind in ("", "saved.")]).sum(
            axis=1, min_count=1
        )
        if detailed and seconds.notna().any():
            columns[name] = [number(value, 3 if seconds.min() < 0.1 else 2) for value in seconds]
    means = summary["mean"].groupby(sweep.data_sets)
    is_best = summary["mean"] == means.transform("min" if sweep.lower_is_better else "max")
    return Table(
        caption(sweep, f"{metric_name(metric).capitalize()}, {spread_phrase(sweep)}"),
        list(columns),
        [list(row) for row in zip(*columns.values(), strict=True)],
        text_columns,
        bold={(int(row), text_columns) for row in np.flatnonzero(is_best & (means.transform("size") > 1))},
        breaks=data_set_breaks(sweep.data_sets),
    )


def ablation_table(sweep: Sweep, comparisons: pd.DataFrame) -> Table:
    """The rows of `statistics.ablate`, with differences in bold where Holm's p is under 0.05."""
    digits = decimals(sweep.metric) + 1
    header = [*sweep.axes, "against", "difference", "95% interval", "pairs", "p", "p (Holm)"]
    rows = [
        [
            *(as_text(row[name]) for name in sweep.axes),
            row["against"],
            number(row["difference"], digits, "+"),
            NOT_APPLICABLE
            if math.isnan(row["low"])
            else f"{number(row['low'], digits, '+')} to {number(row['high'], digits, '+')}",
            str(row["n"]),
            *("<0.001" if p < 0.001 else number(p, 3) for p in (row["p"], row["p_holm"])),
        ]
        for row in comparisons.to_dict("records")
    ]
    text = caption(sweep, f"Paired differences in {metric_name(sweep.metric)} over shared splits")
    if comparisons["p"].notna().any():
        text += (
            " Intervals and p are corrected for overlapping training sets (Nadeau and Bengio); p (Holm) also"
            " for the number of rows. Bold: p (Holm) is under 0.05."
        )
    if comparisons["p"].isna().any():
        text += " One pair, or pairs that all differ alike, show no spread and claim no significance."
    significant = np.flatnonzero(comparisons["p_holm"] < 0.05)
    bold = {(int(row), header.index("difference")) for row in significant}
    breaks = data_set_breaks(sweep.data_sets[comparisons.index])
    return Table(text, header, rows, len(sweep.axes) + 1, bold, breaks)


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
        trials.setdefault(key, []).append(str(row["trial"]))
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
    """`subject`, then the components that all configurations share and what was averaged."""
    shared = describe(fixed_settings(sweep.rows.filter([*GROUPS, "trial"])))
    sentences = [f"{subject}; {shared}." if shared else f"{subject}."]
    if sweep.averaged:
        sentences.append(f"Averaged over {', '.join(sweep.averaged)}.")
    if is_synthetic(sweep.rows):
        sentences.append("Includes synthetic data." if "dataset" in sweep.axes else "Synthetic data.")
    return " ".join(sentences)


def is_synthetic(rows: pd.DataFrame) -> bool:
    return "data.synthetic" in rows and bool(rows["data.synthetic"].dropna().any())


def spread_phrase(sweep: Sweep) -> str:
    fewest, most = sweep.summary["n"].min(), sweep.summary["n"].max()
    if most == 1:
        return "one trial"
    return f"mean ± sd over {most if fewest == most else f'{fewest} to {most}'} trials"


def metric_name(metric: str) -> str:
    if metric.startswith("time."):
        return f"{metric.removeprefix('time.')} time (s)"
    return _METRIC_NAMES.get(metric, metric)


def random_baseline(metric: str) -> str:
    """The column that holds a distance ratio's random baseline; empty for other metrics."""
    if not metric.startswith("ratio") or "random" in metric:
        return ""
    return "ratio_random_median" if metric.endswith("median") else "ratio_random"


def decimals(metric: str) -> int:
    return 1 if metric.endswith(("accuracy", "dimension")) else 3


def number(value: float, digits: int | None, sign: str = "") -> str:
    """`value` to so many decimals, or to as many as it has."""
    if math.isnan(value):
        return NOT_APPLICABLE
    text = f"{value:{sign}z.{digits}f}" if digits is not None else str(round(value, 6))
    return text.replace("-", "\N{MINUS SIGN}")


def data_set_breaks(data_sets: np.ndarray) -> set[int]:
    return set((np.flatnonzero(np.diff(data_sets)) + 1).tolist())


def _mean_sd(means: pd.Series, sds: pd.Series, digits: int | None) -> list[str]:
    return [
        number(mean, digits) + ("" if math.isnan(sd) else f" ± {number(sd, digits)}")
        for mean, sd in zip(means, sds, strict=True)
    ]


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
