"""`select`: the points of a sweep that differ only in some keys, as the candidates of one job."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any

from lvsgls.config.parts import Point
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.references import anchored, is_reference
from lvsgls.core.settings import Between, check_value
from lvsgls.studies.job import Job
from lvsgls.studies.metrics import HEADLINES, metric_named
from lvsgls.studies.part import as_plain
from lvsgls.studies.selection import Candidate, Interval, Selection

KEYS = ("select", "select.metric", "select.budget")
_SELECTABLE_DATA = ("dataset.subject", "dataset.max_side", "dataset.min_side")
_USUAL_BUDGET = 20


def selected_keys(value: Any) -> list[str]:
    """The keys that `select` names. None of them may change which images train and test."""
    keys = value.split(",") if isinstance(value, str) else value or []
    check_value("select", keys or None, Sequence[str] | None)
    for key in keys:
        if (
            key.partition(".")[0] in ("dataset", "seed", "trials", "study", "select", "ratio")
            and key not in _SELECTABLE_DATA
        ):
            raise LvsglsError(
                f"select={key} is not possible: its values must be compared on the same images."
            )
    return list(dict.fromkeys(keys))


def job_of(points: Sequence[Point], keys: list[str], build: Callable[[Point], Job]) -> Job:
    """One job that chooses among the points, which differ in `keys`. Without keys, that of the only point."""
    intervals = {key: value for key, value in points[0].items() if isinstance(value, Interval)}
    if loose := [key for key in intervals if key not in keys]:
        raise LvsglsError(
            f"{loose[0]} has an interval, which only a search can use. Add it to select, or give a list."
        )
    if not keys:
        return build(points[0])
    for key, interval in intervals.items():
        if not interval.low < interval.high or (interval.is_log and interval.low <= 0):
            raise LvsglsError(f"{key}={interval} must rise, and stay above 0 on a log scale.")
    candidates: dict[str, Candidate] = {}
    for point in points:
        job, driven = _with_intervals(point, intervals, build)
        choice = {key: _shown(job, key, point) for key in keys if key not in intervals}
        choice = {key: value for key, value in choice.items() if value is not ...}
        candidates.setdefault(digest_values(job.settings()), Candidate(choice, job, driven))
    first = next(iter(candidates.values())).job
    if not first.study.makes_models:
        raise LvsglsError(f"select needs a study that trains, which study={first.study.name} does not.")
    metric = points[0].get("select.metric") or HEADLINES[first.study.name]
    budget = points[0].get("select.budget")
    metric = metric if isinstance(metric, str) or not hasattr(metric, "measure") else metric.name
    aim = metric_named(metric)
    if aim.measure is None or aim.study not in (None, first.study.name):
        raise LvsglsError(f"select.metric={as_plain(metric)} is not a measure of predictions.")
    check_value("select.budget", budget, Annotated[int, Between(1, 10_000)] | None)
    budget = budget or (_USUAL_BUDGET if intervals else None)
    if budget and not intervals and budget >= len(candidates):
        budget = None
    if budget and not find_spec("optuna"):
        raise LvsglsError(
            "select.budget and interval() need Optuna. In the project's folder, run: pip install '.[optuna]'"
        )
    metric = anchored(str(metric)) if is_reference(metric) else metric
    return replace(
        first, selection=Selection(keys, list(candidates.values()), intervals, metric, budget), paper={}
    )


def _shown(job: Job, key: str, point: Point) -> Any:
    """The value that `chosen.KEY` gets; ... if the key does not apply to the candidate."""
    if key in job.effective_settings:
        return job.effective_settings[key]
    if key == "channels" or (len(job.channels) > 1 and key in point):
        return as_plain(point[key])
    aliases = (key.replace(f".{inner}.", ".") for inner in ("base", "metric"))
    return next((job.effective_settings[alias] for alias in aliases if alias in job.effective_settings), ...)


def _with_intervals(
    point: Point, intervals: dict[str, Interval], build: Callable[[Point], Job]
) -> tuple[Job, dict[str, list[str]]]:
    """The job at the intervals' low ends, and the settings that each interval drives."""
    lows = point | {key: interval.low for key, interval in intervals.items()}
    job, driven = build(lows), dict[str, list[str]]()
    for key, interval in intervals.items():
        other = build(lows | {key: interval.high})
        other.model().unfitted_parts()
        low, high = job.effective_settings, other.effective_settings
        names = [name for name in low if low[name] != high.get(name, low[name])]
        if strangers := [name for name in names if (low[name], high[name]) != interval[:2]]:
            raise LvsglsError(f"{strangers[0]} is computed from {key}, which then needs a list of values.")
        driven |= {key: names} if names else {}
    return job, driven
