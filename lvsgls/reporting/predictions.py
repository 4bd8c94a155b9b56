"""What configurations predicted and learned, from the arrays saved with their trials."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os import PathLike

import numpy as np
import pandas as pd

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.axes import ranks, settings_of, succeeded
from lvsgls.reporting.intervals import Evidence, evidence_of, score_interval
from lvsgls.reporting.options import Renames, data_column, names_in
from lvsgls.reporting.results import load_results
from lvsgls.reporting.saved import data_columns, load_arrays, needed_by, units_of
from lvsgls.reporting.sweeps import Sweep, as_sweep, readable_sweep
from lvsgls.studies.metrics import CLASSIFICATION, HEADLINES, MetricLike
from lvsgls.studies.predictions import COLUMN, PER_IMAGE, probabilities_of

_MAPS = "weight_maps."
_MOST_SEARCHED = 20
_NOTHING_SAVED = "These results have no saved {}. A run keeps them under its jobs/ folder."


def load_predictions(results: pd.DataFrame | str | PathLike[str]) -> pd.DataFrame:
    """Every prediction, with its image and each class's probability.

    Parameters
    ----------
    results : DataFrame, str or path
        Rows from `sweep` or `load_results`, or a result folder.

    Returns
    -------
    DataFrame
        A row for each configuration, trial and test image: the settings, `trial`, `fold`, `image` (its name in
        the data set), `path`, `truth`, `predicted`, `score.CLASS` and the data's own columns. One of those whose
        name is taken gains the prefix `data.`. Results of release 0.3.0 have no paths, scores or own columns.

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=gls", "dataset.per_class=8")
    >>> predictions = lvsgls.load_predictions(results)
    >>> right = predictions["truth"] == predictions["predicted"]
    >>> bool(np.isclose(100 * right.mean(), results["overall_accuracy"][0]))
    True
    """
    if not isinstance(results, pd.DataFrame):
        results = load_results(results)
    predictions = prediction_rows(results[succeeded(results)], settings_of(results))
    if predictions.empty:
        raise LvsglsError(_NOTHING_SAVED.format("predictions"))
    return predictions


def prediction_rows(rows: pd.DataFrame, settings: Sequence[str], with_scores: bool = True) -> pd.DataFrame:
    """`load_predictions` with these settings. Without the scores, `confidence` is the predicted class's."""
    frames, places = [], []
    taken = {*rows.columns, "fold", "image", "path", "truth", "predicted", "confidence"}
    for place, record in enumerate(rows.get("record", ())):
        if "predicted" not in (arrays := load_arrays([record])):
            continue
        classes = arrays["classes"].astype(object)
        cells = {"image": arrays["names"], "path": arrays.get("files")}
        cells |= {name: classes[arrays[name]] for name in ("truth", "predicted")}
        if "log_odds" in arrays:
            scores = probabilities_of(arrays)
            if with_scores:
                cells |= {f"score.{name}": column for name, column in zip(classes, scores.T, strict=True)}
            else:
                cells["confidence"] = scores[np.arange(len(scores)), arrays["predicted"]].round(4)
        for key in arrays:
            if (name := key.removeprefix(COLUMN)) != key:
                cells[f"data.{name}" if name in taken or name in cells else name] = arrays[key]
        frames.append(pd.DataFrame(cells))
        places.append(place)
    if not frames:
        return pd.DataFrame()
    owners = rows.reindex(columns=[*settings, "trial", "fold"]).take(np.repeat(places, [*map(len, frames)]))
    return pd.concat([owners.reset_index(drop=True), pd.concat(frames, ignore_index=True)], axis=1)


def breakdown(
    results: pd.DataFrame, by: str | Sequence[str], metric: MetricLike | None = None
) -> pd.DataFrame:
    """Each configuration's score on parts of the test images.

    Parameters
    ----------
    results : DataFrame
        From `sweep` or `load_results`.
    by : str or list of str
        Columns of the data, "class" or "fold". Each combination of their values is a part.
    metric : str or callable, optional
        A metric's name, or a function of (truth, predicted). By default the mean per-class accuracy.

    Returns
    -------
    DataFrame
        The swept settings; the part; `mean` and `sd` over the `n` trials that tested it; `low` and `high`, the
        mean's 95% interval; and its `images` in a trial.

    Examples
    --------
    >>> results = lvsgls.sweep("descriptor=hog", "encoder=gls", "dataset.per_class=8")
    >>> list(lvsgls.breakdown(results, by="class").columns)
    ['class', 'mean', 'sd', 'n', 'low', 'high', 'images']
    """
    sweep = as_sweep(results, metric or HEADLINES[CLASSIFICATION])
    return break_down(sweep, names_in(by), sweep.summary.index).reset_index(drop=True)


def break_down(sweep: Sweep, by: Sequence[str], configurations: Iterable[int]) -> pd.DataFrame:
    """`breakdown` of some configurations of a sweep that is not averaged; indexed by configuration."""
    metric = sweep.metric
    if not metric.is_of_predictions:
        raise LvsglsError(f"{metric.name} is not computed from predictions, so it cannot be broken down.")
    if sweep.rows.get("record", pd.Series()).isna().all():
        raise LvsglsError(_NOTHING_SAVED.format("predictions"))
    known = [*own_columns(sweep), "class", *sweep.rows.filter(["fold"])]
    by = [data_column(name, known) for name in by or [""]]
    found: dict[tuple[int, tuple[str, ...]], list[Evidence]] = {}
    for (configuration, run), rows in sweep.rows[sweep.rows["configuration"].isin(configurations)].groupby(
        ["configuration", "run"]
    ):
        arrays = load_arrays(rows["record"], {*needed_by(metric), "names", *(COLUMN + name for name in by)})
        if not metric.is_allowed_by(arrays):
            continue
        parts = {"class": arrays["classes"][arrays["truth"]]}
        if "fold" in by:
            sizes = [len(load_arrays([record], ["truth"])["truth"]) for record in rows["record"]]
            parts["fold"] = np.repeat(rows["fold"].astype(str).to_numpy(), sizes)
        parts |= {name: arrays[COLUMN + name] for name in by if COLUMN + name in arrays}
        if not set(by) <= set(parts):
            continue
        units = units_of(arrays)
        for part, images in pd.DataFrame(parts).groupby(list(by)).indices.items():
            own = {name: array[images] if name in PER_IMAGE else array for name, array in arrays.items()}
            if not math.isnan(metric(own)):
                evidence = evidence_of(metric, own, units[images], *sweep.evidence.training(run))
                found.setdefault((configuration, part if len(by) > 1 else (part,)), []).append(evidence)
    cells = []
    for (_, part), trials in found.items():
        values, images = pd.Series([trial.value for trial in trials]), np.mean([one.images for one in trials])
        cells.append(
            [*part, values.mean(), values.std(), len(values), *score_interval(metric, trials), images]
        )
    figures = ["mean", "sd", "n", "low", "high", "images"]
    names = [f"data.{name}" if name in (*sweep.axes, *figures) else name for name in by]
    table = pd.DataFrame(cells, [configuration for configuration, _ in found], [*names, *figures])
    table = table.iloc[np.lexsort([*(ranks(table[name]) for name in reversed(names)), table.index])]
    return pd.concat([sweep.settings.loc[table.index, sweep.axes], table], axis=1)


def own_columns(sweep: Sweep) -> list[str]:
    """The data's own columns, of which each data set may have others."""
    records = sweep.settings["record"].groupby(sweep.data_sets).last() if "record" in sweep.rows else ()
    return list({name: None for record in records for name in data_columns(record)})


def trial_arrays(
    sweep: Sweep, configuration: int, names: Collection[str] | None = None
) -> Iterator[dict[str, Array]]:
    """The saved arrays of each of a configuration's trials that has any."""
    runs = (run for trials in sweep.by_split[configuration].values() for trial in trials for run in trial)
    return (arrays for run in sorted(runs) if (arrays := load_arrays(sweep.evidence.records(run), names)))


@dataclass(frozen=True)
class Predictions:
    """The saved arrays of one configuration, a dictionary per trial."""

    configuration: str
    trials: list[dict[str, Array]]
    classes: list[str]  # as they are shown

    @cached_property
    def counts(self) -> Array:
        """Test images by trial, true class and predicted class."""
        size = len(self.classes)
        cells = [trial["truth"].astype(int) * size + trial["predicted"] for trial in self.trials]
        return np.stack([np.bincount(cell, minlength=size**2).reshape(size, size) for cell in cells])

    def confusion(self) -> pd.DataFrame:
        """Percent of each true class (row) given each class (column), over all trials."""
        counts = pd.DataFrame(self.counts.sum(axis=0), self.classes, self.classes)
        return counts.div(counts.sum(axis=1), axis=0) * 100

    def class_accuracy(self) -> pd.DataFrame:
        """Each class's `mean` and `sd` over trials, in percent, the worst first."""
        right, tested = pd.DataFrame(self.counts.diagonal(axis1=1, axis2=2)), self.counts.sum(axis=2)
        percent = right / tested * 100
        table = pd.DataFrame({"class": self.classes, "mean": percent.mean(), "sd": percent.std()})
        return table.assign(n=percent.count()).sort_values("mean", kind="stable")

    def weight_maps(self) -> dict[int, Array]:
        """The first trial's (maps, rows, cols) array for each channel that has maps over several regions."""
        return {
            int(name.removeprefix(_MAPS)): maps
            for name, maps in self.trials[0].items()
            if name.startswith(_MAPS) and len(maps) and maps[0].size > 1
        }

    def errors(self) -> tuple[pd.DataFrame, Array]:
        """The first trial's most confident errors, worst first, and their (k, 96, 96, 3) thumbnails."""
        trial = self.trials[0]
        index = trial.get("error_index", np.zeros(0, int))
        table = {
            "image": trial["names"][index],
            "true": np.array(self.classes)[trial["truth"][index]],
            "predicted": np.array(self.classes)[trial["predicted"][index]],
            "margin": trial["margin"][index],
        }
        return pd.DataFrame(table), trial.get("error_thumbnails", np.zeros((0, 96, 96, 3), np.uint8))


def best_predictions(sweep: Sweep, members: Array, with_maps: bool = False) -> Predictions | None:
    """Those of the best of these configurations that saved any; `with_maps`, that learned weight maps."""
    if with_maps and len(mapped := sweep.settings.filter(regex=r"encoder\.maps$").columns):
        members = members[sweep.settings[mapped].notna().any(axis=1).to_numpy()[members]]
    for configuration in sweep.ranked(members)[:_MOST_SEARCHED]:
        if trials := list(islice(trial_arrays(sweep, configuration), 1 if with_maps else None)):
            classes = [sweep.names.value("class", {"class": name}) for name in trials[0]["classes"].tolist()]
            if len(set(classes)) < len(classes):  # new names must not merge classes
                classes = trials[0]["classes"].tolist()
            found = Predictions(sweep.describe(configuration), trials, classes)
            if not with_maps or found.weight_maps():
                return found
    return None


def one_data_set(results: pd.DataFrame, names: Renames | None, order: Sequence[str] | None = None) -> Sweep:
    sweep = readable_sweep(results, HEADLINES[CLASSIFICATION], None, names, order)
    if sweep.data_sets.any():
        raise LvsglsError("These results cover several data sets. Pass the rows of one.")
    return sweep


def predictions_of(
    results: pd.DataFrame, names: Renames | None = None, with_maps: bool = False
) -> Predictions:
    """`best_predictions` of results on one data set."""
    sweep = one_data_set(results, names)
    if found := best_predictions(sweep, sweep.order, with_maps):
        return found
    raise LvsglsError(_NOTHING_SAVED.format("weight maps" if with_maps else "predictions"))
