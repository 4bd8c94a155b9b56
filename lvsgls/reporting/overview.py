"""What the page says in words, and its tables of failures, data and settings."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lvsgls.data.listing import counted
from lvsgls.reporting import captions
from lvsgls.reporting.axes import (
    NOT_APPLICABLE,
    as_text,
    settings_of,
    settings_rows,
    succeeded,
    swept_settings,
)
from lvsgls.reporting.captions import number, span
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.reporting.markup import Table
from lvsgls.reporting.names import Names, Shown, from_key, in_sentence
from lvsgls.reporting.statistics import standing
from lvsgls.reporting.sweeps import SIZES, Sweep
from lvsgls.reporting.titles import TARGET
from lvsgls.studies.metrics import CLASSIFICATION

_MOST_LISTED = 6  # data sets, settings or causes, in a finding
_MOST_VALUES = 20


def page_title(sweep: Sweep) -> str:
    """What was compared, and on which data."""
    keys = [key for key in sweep.method_keys if key != "label"]
    settings = [in_sentence(sweep.names.setting(key)) for key in keys[:3]] + ["more"] * (len(keys) > 3)
    subject = captions.shared_parts(sweep, ["descriptor", "encoder"])
    data = [sweep.data_name(members[0]) for members in sweep.members()]
    where = captions.listed(data) if len(data) <= 3 else counted(len(data), "data set")
    compared = captions.listed(settings)
    title = f"{subject} by {compared}" if subject and compared else subject or from_key(compared) or "Methods"
    return title + f" on {where}" * bool(where)


def findings(
    results: pd.DataFrame, sweeps: Sequence[Sweep], effects: Sequence[pd.DataFrame], names: Names
) -> dict[str, list[str]]:
    """Sentences under their headings: the best configuration, what mattered, the protocol and what failed."""
    found: dict[str, list[str]] = {"Best": [], "What mattered": [], "Protocol": []}
    for sweep, gaps in zip(sweeps, effects, strict=True):
        data_sets = sweep.members()
        for index, members in enumerate(data_sets[:_MOST_LISTED]):
            where = f"{sweep.data_name(members[0])}: " * (len(data_sets) > 1)
            found["Best"].append(where + _best(sweep, members))
            own = gaps[gaps["data_set"] == index]
            found["What mattered"] += [
                where + _effect(sweep, row, len(sweeps) > 1) for row in own[:_MOST_LISTED].to_dict("records")
            ]
        found["Protocol"] += [*captions.protocol(sweep), *sweep.notes]
        if sweep.averaged:
            found["Protocol"].append(f"Averaged over {captions.averaged_words(sweep)}.")
    if sweeps and sweeps[0].metric.study == CLASSIFICATION and sweeps[0].has_rivals:
        found["Best"].append(captions.PICKED)
    found["Failures"] = _failures(results, names)
    return {heading: list(dict.fromkeys(sentences)) for heading, sentences in found.items() if sentences}


def _best(sweep: Sweep, members: np.ndarray) -> str:
    best, digits = sweep.ranked(members)[0], sweep.metric.decimals
    low, high = sweep.intervals.loc[best, ["low", "high"]]
    score = number(sweep.summary["mean"][best], digits) + "%" * sweep.metric.is_percent
    text = f"{sweep.describe(best)}, with {sweep.metric_words} {score}"
    text += "." if math.isnan(low) else f" (95% interval {span(low, high, digits)})."
    level = np.count_nonzero(standing(sweep)[members]) - 1
    if level > 0 and not set(sweep.axes) & set(SIZES):
        others = "The other" if len(members) == 2 else f"{level:,} of the other {len(members) - 1:,}"
        text += f" {others} {'are' if level > 1 else 'is'} not significantly worse."
    return text


def _effect(sweep: Sweep, row: dict[object, object], names_metric: bool) -> str:
    gap, low, high = (float(str(row[name])) for name in ("difference", "low", "high"))
    digits, unit = sweep.metric.decimals, " points" * sweep.metric.is_percent
    metric = f" in {sweep.metric_words}" * (names_metric or not unit)
    text = f"{row['setting']}: {row['best']} beats {row['worst']} by {number(gap, digits)}{unit}{metric}"
    if round(gap, digits) == 0:
        return f"{row['setting']}: no difference{metric}."
    if math.isnan(low):
        return f"{text}."
    return f"{text} ({span(low, high, digits)}){', which may be chance' * (low <= 0)}."


def _failures(results: pd.DataFrame, names: Names) -> list[str]:
    failed = results[~succeeded(results)]
    if failed.empty:
        return ["None."]
    shown = Shown(names, failed, swept_settings(results))
    sentences = [captions.failures_sentence(results)]
    causes = pd.Series(failed.get("error", ""), failed.index).fillna("").reset_index(drop=True)
    for cause, rows in list(causes.groupby(causes, sort=False).indices.items())[:3]:
        who = list(dict.fromkeys(shown.describe(row) for row in rows))
        lead = who[0] + f" and {len(who) - 1} more" * (len(who) > 1)
        sentences.append(
            f"{lead}: " * bool(lead)
            + (str(cause).strip().splitlines() or ["no cause was recorded."])[0][:300]
        )
    return sentences


def failure_table(results: pd.DataFrame, names: Names) -> Table:
    """A row for each configuration and cause of failure."""
    failed = results[~succeeded(results)]
    if failed.empty:
        return Table("", [], [], 0)
    shown, trials = Shown(names, failed, swept_settings(results)), dict[tuple[str, ...], list[str]]()
    for place, row in enumerate(failed.to_dict("records")):
        key = (*(texts[place] or NOT_APPLICABLE for texts in shown.texts.values()), as_text(row.get("error")))
        fold = row.get("fold")
        trials.setdefault(key, []).append(str(row["trial"]) + ("" if pd.isna(fold) else f" (fold {fold})"))
    header = [*map(names.setting, shown.keys), "Cause", "Trials"]
    rows = [[*key, ", ".join(numbers)] for key, numbers in trials.items()]
    return Table("These trials failed and are left out.", header, rows, len(header))


def data_table(results: pd.DataFrame, names: Names) -> Table:
    """A row for each version of each data set."""
    counts = {
        f"data.{name}": name.capitalize()
        for name in ("images", "classes", "duplicates", "copies")
        if f"data.{name}" in results
    }
    keys, rows = list(results.filter(["dataset", FINGERPRINT])), results[succeeded(results)]
    rows = rows[~rows[[*keys, *counts]].duplicated()] if keys else rows[:0]
    cells = [
        [*(names.value(key, row) if key in row else NOT_APPLICABLE for key in keys), *map(as_text, facts)]
        for row, facts in zip(settings_rows(rows), rows[list(counts)].astype(object).to_numpy(), strict=True)
    ]
    return Table("The data.", [*map(names.setting, keys), *counts.values()], cells, len(keys))


def settings_table(results: pd.DataFrame, names: Names) -> Table:
    """Every setting, and every version, with the values that it takes, as they are typed."""
    rows = []
    for key in (*settings_of(results), *results.filter(regex=r"^version\.")):
        if values := [as_text(value) for value in results[key].dropna().unique()]:
            title = (
                names.setting(key)
                if not key.endswith(TARGET)
                else f"{names.setting(key.removesuffix(TARGET))}: code"
            )
            title = f"Version of {key.partition('.')[2]}" if key.startswith("version.") else title
            rows.append(
                [title, key, ", ".join(values[:_MOST_VALUES]) + ", ..." * (len(values) > _MOST_VALUES)]
            )
    text = "All settings, as they are typed, with those that follow from the swept ones."
    return Table(text, ["Setting", "Key", "Values"], rows, 3)
