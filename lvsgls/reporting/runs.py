"""Runs, and the evidence for their scores. A run is one trial of one job, with its folds pooled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.reporting.axes import group_numbers
from lvsgls.reporting.columns import FINGERPRINT
from lvsgls.reporting.intervals import Evidence, average, evidence_of
from lvsgls.reporting.saved import load_arrays, needed_by, units_of
from lvsgls.studies.metrics import METRICS, Metric

TESTED, TRAINED = "count.test_images", "count.train_images"
Trial = tuple[int, ...]  # the runs that it averages; as a rule, one


def numbers(rows: pd.DataFrame, name: str) -> pd.Series:
    """A column as floats; NaN if there is none."""
    if name not in rows:
        return pd.Series(math.nan, rows.index)
    return pd.to_numeric(rows[name], errors="coerce").astype(float)


def whole_runs(rows: pd.DataFrame) -> Array:
    """Which rows belong to a run that has as many folds as any other of its protocol."""
    folds = rows.groupby("run")["run"].transform("size")
    protocols = group_numbers(rows, ["dataset", FINGERPRINT, "dataset.folds"])
    return (folds == folds.groupby(protocols).transform("max")).to_numpy() | ("fold" not in rows)


def pool_folds(rows: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """A row per run: its `split`, its score under the metric's name, and its sizes, times and other numbers.

    The score of several folds is that of all their predictions together. If those are lost, it is the folds'
    mean by test images, and `is_pooled` is false.
    """
    carried = [
        name
        for name in rows.select_dtypes("number").dropna(axis=1, how="all")
        if name.startswith(("paper.", "time.", "count."))
        or (name in METRICS and not METRICS[name].is_of_predictions)
    ]
    values = rows[carried].astype(float).assign(**{metric.name: numbers(rows, metric.name)})
    groups = values.groupby(rows["run"])
    runs, folds = groups.mean(), groups.size()
    runs["split"] = rows.groupby("run")["split"].first()
    is_pooled = pd.Series(True, runs.index)
    if (folds > 1).any():
        times = [name for name in values if name.startswith("time.")]
        runs[times] = groups[times].sum(min_count=1)
        splits = rows.groupby("run")["split"].agg(lambda own: digest_values(sorted(map(str, own))))
        runs["split"] = runs["split"].astype(object).where(folds == 1, splits)
        if metric.measure:
            weights = numbers(rows, TESTED).fillna(1).where(values[metric.name].notna())
            total = (weights * values[metric.name]).groupby(rows["run"]).sum(min_count=1)
            runs[metric.name] = runs[metric.name].where(
                folds == 1, total / weights.groupby(rows["run"]).sum()
            )
            is_pooled = folds == 1
    if metric.measure and "record" in rows:
        wanted = rows[rows["run"].isin(runs.index[(folds > 1) | runs[metric.name].isna()])]
        for run, records in wanted.groupby("run")["record"]:
            if arrays := load_arrays(records, needed_by(metric)):
                runs.loc[run, metric.name], is_pooled[run] = metric(arrays), True
    return runs.assign(is_pooled=is_pooled)


@dataclass
class EvidenceReader:
    """Reads what each run's saved arrays say of its score, once."""

    metric: Metric
    rows: pd.DataFrame  # with their "run"
    scores: pd.Series  # by run
    lacks_groups: bool = False  # whether it has met arrays of format 1, which do not name the groups
    _read: dict[tuple[int, bool], tuple[Evidence, bool] | None] = field(default_factory=dict)
    _units: dict[bytes, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._places = self.rows.groupby("run").indices
        self._records = self.rows["record"].to_numpy() if "record" in self.rows else None
        self._trained = numbers(self.rows, TRAINED).fillna(0).to_numpy()
        images, given = numbers(self.rows, "data.images").fillna(0), has_given_split(self.rows)
        self._pool = (images - numbers(self.rows, TESTED).fillna(0) * given.fillna(False)).to_numpy(float)

    def __call__(self, trials: Sequence[Trial]) -> list[Evidence] | None:
        """The evidence of each trial, with units that are alike in all; None if any is lost."""
        runs = {run for trial in trials for run in trial}
        found = {run: self._of(run, False) for run in runs}
        if len({one[1] for one in found.values() if one}) > 1:
            found = {run: self._of(run, True) for run in runs}
        whole = {run: one[0] for run, one in found.items() if one}
        if len(whole) < len(runs):
            return None
        return [average([whole[run] for run in trial]) for trial in trials]

    def _of(self, run: int, by_name: bool) -> tuple[Evidence, bool] | None:
        if (run, by_name) not in self._read:
            self._read[run, by_name] = self._load(run, by_name)
        return self._read[run, by_name]

    def records(self, run: int) -> Sequence[object]:
        """The record of each of a run's folds."""
        return [] if self._records is None else self._records[self._places[run]].tolist()

    def training(self, run: int) -> tuple[float, float, bool]:
        """How many images a run's models trained on, how many those were drawn from, and whether it has folds."""
        places = self._places[run]
        return self._trained[places].mean(), self._pool[places[0]], len(places) > 1

    def _load(self, run: int, by_name: bool) -> tuple[Evidence, bool] | None:
        arrays = load_arrays(self.records(run), needed_by(self.metric)) if self.metric.measure else {}
        if not self.metric.is_allowed_by(arrays):
            return None
        by_name = by_name or "units" not in arrays
        self.lacks_groups |= by_name
        units = units_of(load_arrays(self.records(run), ["names"]) if by_name else arrays)
        evidence = evidence_of(self.metric, arrays, units, *self.training(run))
        if not math.isclose(evidence.value, self.scores[run], abs_tol=1e-6):  # the column has been changed
            return None
        # The runs of one split share one array of units, which halves the memory.
        units = self._units.setdefault(evidence.units.tobytes(), evidence.units)
        return replace(evidence, units=units), by_name


def has_given_split(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's test images are fixed. Release 0.3.0 did not say, so it may be unknown: NA."""
    said = numbers(rows, "data.given_split")
    usable = numbers(rows, "data.images") - numbers(rows, "data.duplicates").fillna(0)
    # If all images are used, splits that differ have other test images.
    uses_all = numbers(rows, TESTED) + numbers(rows, TRAINED) >= usable
    is_folder = rows["dataset"].eq("folder") if "dataset" in rows else pd.Series(False, rows.index)
    if "dataset.test_root" in rows:
        is_folder |= rows["dataset.test_root"].fillna("null").ne("null")
    is_random = ~is_folder | uses_all | numbers(rows, TRAINED).isna()
    given = said.fillna(pd.Series(0.0, rows.index).where(is_random))
    return (given.mask(rows["fold"].notna(), 0) if "fold" in rows else given).astype("boolean")
