"""`select`: choosing among configurations by validation, without a look at the test images."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.meter import count
from lvsgls.core.references import is_reference, load
from lvsgls.core.validation import validation_folds
from lvsgls.data.dataset import Dataset
from lvsgls.data.splits import Split
from lvsgls.storage.cache import Cache
from lvsgls.studies.job import Job
from lvsgls.studies.metrics import metric_named
from lvsgls.studies.naming import typed
from lvsgls.studies.part import as_plain
from lvsgls.studies.predictions import prediction_arrays
from lvsgls.studies.training import fit_on, training_set

Choice = dict[str, Any]  # a value for each selected key
Merit = tuple[float, float]  # the metric, with higher better; then the log-likelihood, which breaks ties
_ENOUGH_HELD_OUT = 1000  # images, which tell accuracies apart to about a point


class Interval(NamedTuple):
    """A range of numbers to search."""

    low: float
    high: float
    is_log: bool = False
    is_whole: bool = False

    def __str__(self) -> str:
        text = f"interval({typed(self.low)},{typed(self.high)})"
        return f"tag(log,{text})" if self.is_log else text


class Candidate(NamedTuple):
    choice: Choice  # of the keys that have a list of values
    job: Job  # with each interval's key at its low end
    driven: dict[str, list[str]]  # for each interval's key, the job's settings that take its value


class Chosen(NamedTuple):
    job: Job
    choice: Choice
    score: float  # on the validation images


@dataclass
class Selection:
    """The candidates are tried in full, or `budget` of them as Optuna's sampler suggests."""

    keys: list[str]
    candidates: list[Candidate]
    intervals: dict[str, Interval] = field(default_factory=dict)
    metric: Any = "accuracy"  # its name, a reference or a function
    budget: int | None = None

    @property
    def jobs(self) -> list[Job]:
        return [candidate.job for candidate in self.candidates]

    def settings(self) -> dict[str, Any]:
        """The candidates' settings. One on which they differ lists its values."""
        values: dict[str, dict[str, Any]] = {}
        for _, job, driven in self.candidates:
            searched = {name: str(self.intervals[key]) for key, names in driven.items() for name in names}
            for name, value in (job.effective_settings | searched).items():
                values.setdefault(name, {})[typed(value)] = value
        settings = {
            name: next(iter(each.values())) if len(each) == 1 else f"choice({','.join(each)})"
            for name, each in values.items()
        }
        own = {"select": ",".join(self.keys), "select.metric": as_plain(self.metric)}
        return settings | own | ({"select.budget": self.budget} if self.budget else {})

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The fingerprints of a user's metric, and of which values go together, which the settings do not show."""
        name = f"candidates {digest_values(self.settings())[:12]}"
        inputs = {name: digest_values([job.effective_settings for job in self.jobs])}
        if is_reference(self.metric):
            inputs[f"code {self.metric}"] = fingerprint(load(self.metric)) or ""
        return inputs

    def choose(self, dataset: Dataset, split: Split, trial: int, cache: Cache) -> Chosen:
        """The best candidate on the split's validation images, or else on folds of its training images."""
        metric = metric_named(self.metric)
        sign, validate = -1 if metric.lower_is_better else 1, _validator(dataset, split, trial, cache)
        tried: list[tuple[Merit, Job, Choice]] = []
        faults: list[str] = []

        def merit(job: Job, choice: Choice) -> float:
            try:
                rows, classes, probabilities = validate(job)
            except Unreadable:
                raise
            except LvsglsError as error:
                faults.append(
                    f"{' '.join(f'{key}={typed(value)}' for key, value in choice.items())}: {error}"
                )
                return np.nan
            count("candidates")
            score = sign * metric(prediction_arrays(dataset, rows, classes, probabilities))
            truth = classes == np.array(dataset.classes)[dataset.labels[rows], None]
            if np.isfinite(score):
                likelihood = np.log((probabilities * truth).sum(axis=1) + 1e-6).mean()
                tried.append(((round(score, 9), likelihood), job, choice))
            return score

        if self.budget:
            self._search(merit, self.jobs[0].random_state(trial))
        else:
            for choice, job, _ in self.candidates:
                merit(job, choice)
        if not tried:
            undefined = f"select.metric={as_plain(self.metric)} is undefined on the validation images."
            raise LvsglsError(f"No candidate could be validated. {faults[0] if faults else undefined}")
        if faults:
            count("failed_candidates", len(faults))
            warnings.warn(f"select passed over {len(faults)} that failed, such as {faults[0]}", stacklevel=2)
        best, job, choice = max(tried, key=lambda each: each[0])
        return Chosen(job, choice, sign * best[0])

    def _search(self, merit: Callable[[Job, Choice], float], seed: int) -> None:
        """Key after key, among the values that the earlier ones leave. A point that comes again costs nothing."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        assert self.budget is not None
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=max(3, min(10, self.budget // 3)))
        search, known = optuna.create_study(direction="maximize", sampler=sampler), dict[str, float]()
        for _ in range(10 * self.budget):
            attempt, left = search.ask(), self.candidates
            for key in [key for key in self.keys if key not in self.intervals]:
                if len(options := list(dict.fromkeys(typed(each.choice.get(key)) for each in left))) > 1:
                    option = attempt.suggest_categorical(f"{key} {options}", options)
                    left = [each for each in left if typed(each.choice.get(key)) == option]
            choice, job, driven = left[0]
            numbers = {key: _suggested(attempt, key, self.intervals[key]) for key in driven}
            if (point := typed(choice | numbers)) not in known:
                values = {name: numbers[key] for key, names in driven.items() for name in names}
                known[point] = merit(job.changed(values), choice | numbers)
            if np.isfinite(known[point]):
                search.tell(attempt, known[point])
            else:
                search.tell(attempt, state=optuna.trial.TrialState.FAIL)
            if len(known) == self.budget:
                return


def _suggested(attempt: Any, key: str, interval: Interval) -> float:
    if interval.is_whole:
        return attempt.suggest_int(key, int(interval.low), int(interval.high), log=interval.is_log)
    number = attempt.suggest_float(key, interval.low, interval.high, log=interval.is_log)
    return min(max(float(f"{number:.3g}"), interval.low), interval.high)  # as one would type it


def _validator(
    dataset: Dataset, split: Split, trial: int, cache: Cache
) -> Callable[[Job], tuple[Array, Array, Array]]:
    """A function from a candidate to the validation images' rows, its classes, and their probabilities."""
    sources, names, groups = training_set(dataset, split.train)
    folds = [] if len(split.validation) else _enough(validation_folds(names, groups))
    if not (folds or len(split.validation)):
        raise LvsglsError("select needs a validation set, or two training images or groups of some class.")

    def validate(job: Job) -> tuple[Array, Array, Array]:
        model = job.model(trial, cache.is_on)
        if not folds:
            held = [dataset.sources[row] for row in split.validation]
            return split.validation, np.unique(names), fit_on(model, dataset, split.train).predict_proba(held)
        probabilities = np.concatenate(list(model.held_out_probabilities(sources, names, groups, folds)))
        return split.train[np.concatenate([held for _, held in folds])], np.unique(names), probabilities

    return validate


def _enough(folds: Sequence[tuple[Array, Array]]) -> Sequence[tuple[Array, Array]]:
    held = np.cumsum([len(held) for _, held in folds])
    return folds[: int(np.searchsorted(held, _ENOUGH_HELD_OUT)) + 1]
