"""Numbers as text, and the sentences that say how they were measured."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.data.listing import counted
from lvsgls.reporting.axes import NOT_APPLICABLE, group_numbers, settings_rows, succeeded
from lvsgls.reporting.names import Names, in_sentence
from lvsgls.reporting.runs import TESTED, TRAINED, has_given_split, numbers
from lvsgls.reporting.sweeps import IMAGES, NOWHERE, TRIALS, Sweep
from lvsgls.studies.naming import GROUPS

INTERVAL = "95% interval"
PICKED = "The best was picked on test images, so its score is optimistic."
_MOST_NAMED = 5  # failures, or data sets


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


def is_synthetic(rows: pd.DataFrame) -> bool:
    return "data.synthetic" in rows and bool(rows["data.synthetic"].dropna().any())


def shown_interval(sweep: Sweep, asked: str | None) -> str:
    """What a figure's bars are. From a few trials' scores alone, 95% intervals are too wide to draw unasked."""
    return asked or ("ci" if sweep.intervals["basis"].eq(IMAGES).all() else "sd")


def difference_label(sweep: Sweep, lead: str) -> str:
    return f"{lead} {sweep.metric_words}" + " (points)" * sweep.metric.is_percent


def changed_keys(sweep: Sweep, own: int, base: int) -> list[str]:
    """The shown settings in which two configurations differ."""
    return [key for key, codes in sweep.shown.codes.items() if codes[own] != codes[base]]


def lost_rows(sweep: Sweep) -> tuple[pd.DataFrame, Array]:
    """A row for each configuration of which no trial is left, and how many of its trials failed."""
    lost = sweep.failures[sweep.failures["configuration"] < 0]
    _, firsts, counts = np.unique(group_numbers(lost, sweep.axes), return_index=True, return_counts=True)
    return lost.iloc[firsts], counts


def shared_parts(sweep: Sweep, keys: Sequence[str] = GROUPS[1:]) -> str:
    """The parts that all configurations have."""
    same = [key for key in keys if key in sweep.rows and sweep.rows[key].nunique(dropna=False) == 1]
    return sweep.shown.describe(0, same)


def caption(sweep: Sweep, subject: str, members: Array | None = None) -> str:
    """`subject`, the parts that all share, the protocol, and what was averaged, failed or left out."""
    shared = shared_parts(sweep) if members is None else ""
    return " ".join(
        [f"{subject}{f', with {shared}' * bool(shared)}.", *protocol(sweep, members), *caveats(sweep)]
    )


def caveats(sweep: Sweep) -> list[str]:
    sentences = []
    if sweep.averaged:
        sentences.append(f"Averaged over {averaged_words(sweep)}.")
    sentences += sweep.notes
    if failed := len(sweep.failures):
        lost = [sweep.names.describe(row, sweep.axes) for row in settings_rows(lost_rows(sweep)[0])]
        named = "; ".join(lost[:_MOST_NAMED]) + "; ..." * (len(lost) > _MOST_NAMED)
        sentences.append(
            f"{counted(failed, 'trial')} failed" + f", which left nothing of {named}" * bool(named) + "."
        )
    if is_synthetic(sweep.rows):
        sentences.append("Includes synthetic data." if "dataset" in sweep.axes else "Synthetic data.")
    return sentences


def failures_sentence(results: pd.DataFrame) -> str:
    failed, things = np.count_nonzero(~succeeded(results)), "folds" if "fold" in results else "trials"
    return f"{failed:,} of {len(results):,} {things} failed and are left out."


def averaged_words(sweep: Sweep) -> str:
    return ", ".join(in_sentence(sweep.names.setting(key)) for key in sweep.averaged)


def protocol(sweep: Sweep, members: Array | None = None) -> list[str]:
    """A sentence for each data set, on its size and its splits; and one on what `select` chose."""
    groups = sweep.members() if members is None else [members]
    sentences = [_data_sentence(sweep, own) for own in groups[:_MOST_NAMED]]
    if len(groups) > _MOST_NAMED:
        sentences.append(f"There are {counted(len(groups) - _MOST_NAMED, 'more data set')}.")
    chosen = dict.fromkeys(sweep.names.value("select", row) for row in sweep.shown.rows if "select" in row)
    return sentences + [f"Chosen by validation in each trial: {in_sentence(keys)}." for keys in chosen]


def _data_sentence(sweep: Sweep, members: Array) -> str:
    rows = sweep.rows[sweep.rows["configuration"].isin(members)]
    trials = sweep.summary["n"][members]
    facts = [
        f"{text} {noun}" for noun in ("images", "classes") if (text := _extent(numbers(rows, f"data.{noun}")))
    ]
    has_folds = rows["fold"].notna() if "fold" in rows else pd.Series(False, rows.index)
    ways = []
    if has_folds.any():
        asked = set(rows.get("dataset.folds", pd.Series()).dropna())
        folds = _extent(rows[has_folds].groupby("run").size())
        way = (
            f"leave-one-group-out ({folds} groups)"
            if asked == {"groups"}
            else f"{folds}-fold cross-validation"
        )
        ways.append(way + f", run {_extent(trials)} times" * bool(trials.max() > 1))
    if not has_folds.all():
        plain, several = rows[~has_folds], "s" * bool(trials.max() > 1)
        given = has_given_split(plain)
        if queries := _extent(numbers(plain, "ratio.queries")):
            searched = _extent(numbers(plain, "ratio.images"))
            way = f"{_extent(trials)} trial{several} of {queries} query regions in {searched} images"
        elif given.isna().any() or given.nunique() > 1:
            way = f"{_extent(trials)} split{several}"
        elif given.all() and sweep.shown.rows[members[0]].get("dataset.test_root", "null") != "null":
            way = f"tested on {sweep.names.value('dataset.test_root', sweep.shown.rows[members[0]])}"
            way += f", run {_extent(trials)} times" * bool(several) + ","
        elif given.all():
            way = "the given split" + f", run {_extent(trials)} times" * bool(several)
        else:
            way = f"{_extent(trials)} random split{several}"
        trained, tested = (_extent(numbers(plain, name)) for name in (TRAINED, TESTED))
        each = numbers(plain, "dataset.train")
        if (each >= 1).all():
            trained += f" training ({_extent(each)} a class)"
        elif trained:
            trained += " training"
        ways.append(way + f" with {trained} and {tested} test images" * bool(trained and tested))
    name = sweep.data_name(members[0]) if "dataset" not in sweep.averaged else ""
    return f"On {name or 'the data'}{' (' + ', '.join(facts) + ')' if facts else ''}: {', or '.join(ways)}."


def _extent(values: pd.Series) -> str:
    """One whole number, or the least and the most; empty if there is none."""
    return " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (values.min(), values.max()) if pd.notna(end)))


def spread_phrase(sweep: Sweep) -> str:
    folds = sweep.rows.groupby("run").size()
    each = f" of {folds.max()} folds" if folds.min() == folds.max() > 1 else ""
    trials = sweep.summary["n"]
    return f"one trial{each}" if trials.max() == 1 else f"mean ± sd over {_extent(trials)} trials{each}"


def basis_sentences(sweep: Sweep, bases: Iterable[str]) -> list[str]:
    """Where intervals come from."""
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


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def data_notes(results: pd.DataFrame, names: Names | None = None) -> list[str]:
    """What the runs noted about their data, each sentence once; led by its data set if there are several."""
    if "data.notes" not in results:
        return []
    noted = results[~results.filter(["dataset", "dataset.root", "data.notes"]).duplicated()]
    data_sets = [
        (names or Names()).value("dataset", row) if "dataset" in row else "" for row in settings_rows(noted)
    ]
    notes = (
        f"{data_set}: {note}" if len(set(data_sets)) > 1 else note
        for data_set, text in zip(data_sets, noted["data.notes"].fillna(""), strict=True)
        for note in text.splitlines()
    )
    return list(dict.fromkeys(notes))
