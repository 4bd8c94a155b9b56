"""Results grouped into configurations, with each one's mean, spread and interval."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.reporting.axes import group_numbers, settings_of, settings_rows, succeeded, swept_settings
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.reporting.intervals import PairedDifference, corrected_t_test, score_interval
from lvsgls.reporting.names import Names, ReadableNames, Shown, in_sentence
from lvsgls.reporting.options import Renames, names_in
from lvsgls.reporting.runs import (
    TESTED,
    TRAINED,
    EvidenceReader,
    Trial,
    has_given_split,
    numbers,
    pool_folds,
    whole_runs,
)
from lvsgls.studies.metrics import CLASSIFICATION, HEADLINES, METRICS, Metric, MetricLike, metric_named
from lvsgls.studies.naming import GROUPS

# Where an interval comes from.
IMAGES, TRIALS, NOWHERE = "images", "trials", "none"
SIZES = ("dataset.train", "dataset.test", "dataset.folds")
_TYPED = Names()
_UNLIKE = "cannot be compared: they share no value of"  # in a note


@dataclass(frozen=True)
class Sweep:
    """The trials that measured one metric, grouped into configurations numbered in natural order."""

    metric: Metric
    axes: list[str]  # the settings that tell the configurations apart
    rows: pd.DataFrame  # the rows of the results that count, with their "configuration" and "run"
    runs: pd.DataFrame  # as `pool_folds` gives them
    trials: pd.DataFrame  # a row per configuration and trial: "configuration", "split", "runs" and numbers
    failures: pd.DataFrame  # a row per failed run, with its "configuration": -1 if none of it is left
    averaged: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what was left out or approximated, for every caption
    names: Names = _TYPED
    memory: dict[str, Array] = field(default_factory=dict)  # what other modules have worked out about it

    @property
    def label(self) -> str:
        """The metric's name, with its unit."""
        return self.names.metric(self.metric)

    @property
    def metric_words(self) -> str:
        """The metric's name inside a sentence, without its unit."""
        return in_sentence(self.label.removesuffix(" (%)"))

    @property
    def incomparable(self) -> str | None:
        """Why its averages cannot be compared, if they cannot."""
        return next((note for note in self.notes if _UNLIKE in note), None)

    @property
    def has_rivals(self) -> bool:
        """Whether some data set has several configurations."""
        return bool(np.bincount(self.data_sets).max() > 1)

    @cached_property
    def shown(self) -> Shown:
        """The configurations' swept settings, as figures and tables show them."""
        return Shown(self.names, self.settings, self.axes)

    @cached_property
    def data_keys(self) -> list[str]:
        """The shown settings that only say which data set it is."""
        count = self.data_sets.max() + 1
        return [
            key
            for key in self.shown.keys
            if key.startswith("data")
            and len(set(zip(self.shown.codes[key], self.data_sets, strict=True))) == count
        ]

    @cached_property
    def method_keys(self) -> list[str]:
        """The other shown settings."""
        return [key for key in self.shown.keys if key not in self.data_keys]

    @cached_property
    def order(self) -> Array:
        """The configurations in the order in which they are shown, one data set after another."""
        return np.argsort(self.shown.groups([*self.data_keys, *self.shown.keys]), kind="stable")

    def in_order(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows that are indexed by configuration, in the order in which those are shown."""
        return rows.iloc[np.argsort(np.argsort(self.order)[rows.index], kind="stable")]

    def members(self) -> list[Array]:
        """Each data set's configurations, in the order in which they are shown."""
        data_sets = self.data_sets[self.order]
        return [self.order[data_sets == data_set] for data_set in dict.fromkeys(data_sets)]

    def ranked(self, configurations: Array) -> Array:
        """These configurations, the best first."""
        numbered = np.sort(configurations)
        means = self.summary["mean"].to_numpy()[numbered]
        return numbered[np.argsort(means if self.metric.lower_is_better else -means, kind="stable")]

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Each configuration's first row, indexed by configuration."""
        return self.rows.drop_duplicates("configuration").set_index("configuration").sort_index()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per configuration: the axes, `mean`, `sd`, `n`, `failed`, and the means of other numbers."""
        groups = self.trials.drop(columns=["split", "runs"]).groupby("configuration")
        spread = groups[self.metric.name].agg(mean="mean", sd="std", n="count")
        spread["failed"] = self.failures["configuration"].value_counts().reindex(spread.index, fill_value=0)
        return pd.concat([self.settings[self.axes], spread, groups.mean()], axis=1)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """A row per configuration: `low` and `high`, the 95% interval of its mean, and their `basis`."""
        ends = []
        for configuration, splits in self.by_split.items():
            if evidence := self.evidence([trial for trials in splits.values() for trial in trials]):
                ends.append((*score_interval(self.metric, evidence), IMAGES))
            else:
                test = self.t_test(configuration)
                lowest, highest = (0, 100) if self.metric.is_percent else (-math.inf, math.inf)
                ends.append((max(test.low, lowest), min(test.high, highest), TRIALS))
        table = pd.DataFrame(ends, list(self.by_split), ["low", "high", "basis"]).sort_index()
        return table.assign(basis=table["basis"].where(table["low"].notna(), NOWHERE))

    @cached_property
    def by_split(self) -> dict[int, dict[str, list[Trial]]]:
        """Each configuration's trials on each split."""
        trials: dict[int, dict[str, list[Trial]]] = {}
        for configuration, split, runs in self.trials[["configuration", "split", "runs"]].to_numpy():
            trials.setdefault(configuration, {}).setdefault(split, []).append(runs)
        return trials

    @cached_property
    def evidence(self) -> EvidenceReader:
        return EvidenceReader(self.metric, self.rows, self.runs[self.metric.name])

    @cached_property
    def data_sets(self) -> Array:
        """A number per configuration; only configurations that share it may be compared."""
        return group_numbers(self.settings, ["dataset", FINGERPRINT])

    def best(self) -> list[int]:
        """The configuration with the best mean on each data set."""
        means = self.summary["mean"].groupby(self.data_sets)
        return list(means.idxmin() if self.metric.lower_is_better else means.idxmax())

    def describe(self, configuration: int) -> str:
        """A configuration's swept settings, but for its data set; its parts if there are no others."""
        return self.shown.describe(configuration, self.method_keys) or self.shown.describe(
            configuration, GROUPS[1:]
        )

    def data_name(self, configuration: int) -> str:
        """The name of a configuration's data set."""
        return self.shown.describe(configuration, dict.fromkeys(["dataset", *self.data_keys]))

    def t_test(self, own: int | Array, base: int | Array | None = None) -> PairedDifference:
        """From scores alone: a configuration's mean, or its difference from `base` on the splits they share.

        Either side may be several configurations, which are averaged. There is no interval unless the test images
        are known to change between splits.
        """
        scores, test_to_train, is_valid = self._split_scores

        def means(side: int | Array) -> dict[str, float]:
            each = [scores[configuration] for configuration in np.atleast_1d(side)]
            shared = (split for split in each[0] if all(split in one for one in each))
            return {split: sum(one[split] for one in each) / len(each) for split in shared}

        mine, first = means(own), np.atleast_1d(own)[0]
        theirs = dict.fromkeys(mine, 0.0) if base is None else means(base)
        test = corrected_t_test(
            [mine[key] - theirs[key] for key in mine if key in theirs], test_to_train[first]
        )
        return test if is_valid[first] else replace(test, low=math.nan, high=math.nan, p=math.nan)

    @cached_property
    def _split_scores(self) -> tuple[dict[int, dict[str, float]], pd.Series, pd.Series]:
        configurations, name = self.rows["configuration"], self.metric.name
        # A study with no training set resamples the same images too; it gets the correction for equal halves.
        shares = (numbers(self.rows, TESTED) / numbers(self.rows, TRAINED)).groupby(configurations).mean()
        is_valid = ~has_given_split(self.rows).fillna(True) | (self.metric.measure is None)
        observed = self.trials
        if "fold" in self.rows and self.metric.measure:
            folds = self.rows[self.rows["fold"].notna()]
            if self.averaged or name not in folds:
                is_valid &= self.rows["fold"].isna()
            else:  # each fold is a split
                observed = pd.concat(
                    [observed[~observed["configuration"].isin(folds["configuration"])], folds]
                )
        scores: dict[int, dict[str, float]] = {configuration: {} for configuration in self.by_split}
        means = (
            numbers(observed, name).groupby([observed["configuration"], observed["split"]]).mean().dropna()
        )
        for (configuration, split), value in zip(means.index, means, strict=True):
            scores[configuration][split] = value
        return scores, shares.fillna(1.0), is_valid.groupby(configurations).all()


def summarize(
    results: pd.DataFrame, metric: MetricLike | None = None, average: Sequence[str] | None = None
) -> pd.DataFrame:
    """Each configuration's mean score, with its spread and its interval.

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
    DataFrame
        A row per configuration: the swept settings; `mean`, `sd` and `n` over trials; `low` and `high`, the
        mean's 95% interval; the number of `failed` trials; and the mean dimensions, times and counts.

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=mean,gls", "dataset.per_class=8", "trials=2")
    >>> summary = lvsgls.summarize(results, "macro_f1")
    >>> list(summary.columns[:6])
    ['encoder', 'mean', 'sd', 'n', 'low', 'high']
    """
    sweep = as_sweep(results, metric, average)
    place = len(sweep.axes) + 3
    parts = sweep.summary.iloc[:, :place], sweep.intervals[["low", "high"]], sweep.summary.iloc[:, place:]
    return pd.concat(parts, axis=1).reset_index(drop=True)


def metrics_of(results: pd.DataFrame) -> list[str]:
    """The main metric of each study that has results."""
    return [name for name in HEADLINES.values() if name in results and results[name].notna().any()]


def outcome_numbers(results: pd.DataFrame) -> list[str]:
    """The columns that may be a metric."""
    others = {*settings_of(results), "trial", "fold"}
    return [name for name in results.select_dtypes("number").dropna(axis=1, how="all") if name not in others]


def as_sweep(
    results: pd.DataFrame,
    metric: MetricLike | None = None,
    average: Sequence[str] | None = None,
    prefer: Iterable[str | None] = (),
    names: Names = _TYPED,
) -> Sweep:
    """Group the results by configuration. Only the settings in `average` are averaged over."""
    if not succeeded(results).any():
        raise LvsglsError("No trial has succeeded, so there is nothing to show.")
    columns = outcome_numbers(results[succeeded(results)])
    measured = metric_named(metric or (metrics_of(results) or [HEADLINES[CLASSIFICATION]])[0], columns)
    if measured.measure is None and measured.name not in columns:
        raise unknown_choice("metric", measured.name, columns)
    averaged, rows = tuple(names_in(average)), results.reset_index(drop=True)
    if measured.is_users:  # not a column that happens to have its name
        rows = rows.drop(columns=measured.name, errors="ignore")
    if "study" in rows:
        studies = [measured.study] if measured.study else rows["study"][rows[measured.name].notna()]
        rows = rows[rows["study"].isin(studies)]
        if not succeeded(rows).any():
            raise unknown_choice("metric", measured.name, columns)
    # Failed trials count here, so that a lone survivor of a sweep is still named.
    swept = swept_settings(rows, [key for keys in prefer for key in names_in(keys)], averaged)
    axes = [name for name in swept if name not in averaged]
    splits = rows["split"].fillna(rows["trial"].astype(str)) if "split" in rows else rows["trial"]
    alone = splits.where(rows["fold"].isna()) if "fold" in rows else splits  # a trial's folds are one run
    rows = rows.assign(
        configuration=group_numbers(rows, axes),
        run=group_numbers(rows.assign(split=alone), [*swept, "trial", "split"]),
        split=splits,
    )
    failures = rows[~succeeded(rows)].drop_duplicates("run")
    rows = rows[succeeded(rows)].drop_duplicates(list(rows.filter(["run", "fold"])))
    rows, runs, notes = _scored(rows, measured, names)
    rows = _with_shared_values(rows, failures, [name for name in averaged if name in swept], notes, names)
    trials = _trials(rows, runs, measured, bool(averaged), notes)
    rows = rows[rows["run"].isin([run for members in trials["runs"] for run in members])]
    renumbered = {old: new for new, old in enumerate(np.unique(trials["configuration"]))}
    rows, trials, failures = (
        frame.assign(configuration=np.array([renumbered.get(old, -1) for old in frame["configuration"]], int))
        for frame in (rows, trials, failures)
    )
    return Sweep(measured, axes, rows, runs, trials, failures, averaged, tuple(notes), names)


def readable_sweep(
    results: pd.DataFrame,
    metric: MetricLike | None,
    average: Sequence[str] | None,
    names: Renames | None,
    order: Sequence[str] | None = None,
    prefer: Iterable[str | None] = (),
) -> Sweep:
    """`as_sweep`, for a figure or a table."""
    return as_sweep(results, metric, average, prefer, ReadableNames(results, names, order))


def _scored(rows: pd.DataFrame, metric: Metric, names: Names) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The rows of the runs that have a score, those runs, and notes on the others."""
    notes = []
    if not (whole := whole_runs(rows)).all():
        notes.append(f"Trials that lack a fold are left out: {rows['run'][~whole].nunique()}.")
    runs = pool_folds(rows[whole], metric)
    if (lacking := runs[metric.name].isna()).all():
        raise LvsglsError(
            f"These results do not give {metric.name}. It is computed from the predictions under a run's jobs/ "
            "folder" + ", with the scores that release 0.3.0 did not save." * metric.needs_scores
        )
    if lacking.any():
        notes.append(f"Trials that do not give {names.metric(metric)} are left out: {lacking.sum()}.")
    if not runs.pop("is_pooled").all():
        notes.append("Without their predictions, folds are averaged by their sizes and not pooled.")
    return rows[rows["run"].isin(runs.index[~lacking])], runs[~lacking], notes


def _with_shared_values(
    rows: pd.DataFrame, failures: pd.DataFrame, averaged: list[str], notes: list[str], names: Names
) -> pd.DataFrame:
    """Leave out the averaged values that some configurations of a data set lack, to compare like with like."""
    for keys in dict.fromkeys([*((name,) for name in averaged), tuple(averaged)] if averaged else ()):
        applying = rows.dropna(subset=list(keys))
        sets = group_numbers(applying, [] if "dataset" in averaged else ["dataset"])
        values, configurations = group_numbers(applying, keys), applying["configuration"]
        having = configurations.groupby([sets, values]).transform("nunique")
        is_shared = having == configurations.groupby(sets).transform("nunique")
        has_shared = is_shared.groupby(sets).transform("any")
        if len(lost := applying[~is_shared & has_shared]):
            which = "; ".join(
                names.describe(row, keys) for row in settings_rows(lost.drop_duplicates(list(keys)))
            )
            notes.append(f"Left out of every average, since some configurations failed or lack it: {which}.")
            rows = rows.drop(index=lost.index)
        if not has_shared.all():
            if failures["configuration"].isin(configurations[~has_shared]).any():
                notes.append(
                    f"After failures, the configurations {_UNLIKE} {', '.join(map(names.setting, keys))}."
                )
            else:
                notes.append(
                    f"Each configuration is averaged over its own values of {', '.join(map(names.setting, keys))}."
                )
    return rows


def _trials(
    rows: pd.DataFrame, runs: pd.DataFrame, metric: Metric, is_averaged: bool, notes: list[str]
) -> pd.DataFrame:
    firsts = rows.drop_duplicates("run").set_index("run").sort_index()
    trials = runs.loc[firsts.index].assign(configuration=firsts["configuration"])
    trials["runs"] = pd.Series([(run,) for run in firsts.index], firsts.index, object)
    measured = [name for name, other in METRICS.items() if other.measure and name in rows]
    trials["outcome"] = rows[measured].astype(float).sum(axis=1).groupby(rows["run"]).sum()
    if is_averaged:
        groups = trials.groupby(
            [trials["configuration"].to_numpy(), group_numbers(firsts, ["seed", "trial"])]
        )
        means = groups.mean(numeric_only=True).astype({"configuration": int})
        means["split"] = groups["split"].agg(lambda splits: "+".join(sorted(set(map(str, splits)))))
        means["runs"] = groups["runs"].agg(lambda members: tuple(run for (run,) in members))
        # A trial that lacks some of the averaged values would bias the mean.
        sizes = groups.size()
        whole = means[sizes == sizes.groupby(level=0).transform("max")]
        trials = whole.drop(columns=list(whole.filter(like="paper.")))
    trials = trials.reset_index(drop=True)
    # Repeats of one split that all came out alike are one deterministic trial.
    repeats = trials.groupby(["configuration", "split"])
    are_alike = (repeats[[metric.name, "outcome"]].transform("nunique") == 1).all(axis=1)
    if (again := are_alike & (repeats.cumcount() > 0)).any():
        notes.append("Trials that repeat one split and its result count once.")
    return trials[~again].drop(columns="outcome").reset_index(drop=True)
