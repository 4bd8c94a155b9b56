"""Every number that a study measures: its name, title, direction and study, and how it is computed.

A metric is a function of a trial's stored arrays (see `predictions.py` and `ratio.py`). To add one, write that
function and pass it to `_declare`. Its intervals then come from a jackknife. Those here also give their
*influence*, the first-order change of the metric that each test image causes, which is much quicker.
"""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.studies.predictions import Arrays, probabilities_of


@dataclass(frozen=True)
class Metric:
    """A number that a trial gives. Call it on the trial's arrays; NaN means that they do not define it."""

    name: str
    title: str
    study: str | None = None  # None: any study
    lower_is_better: bool = False
    is_percent: bool = False  # it lies between 0 and 100
    decimals: int = 3
    measure: Callable[[Arrays], float] | None = None  # None: only a run can measure it, as with a time
    influence: Callable[[Arrays], Array] | None = None  # (n,), up to a constant for each true class
    steps: Callable[[Arrays], Array] | None = None  # (n,): the change if that image's outcome flipped
    needs_scores: bool = False
    baseline: str = ""  # the metric that holds a random method's value
    is_users: bool = False

    def __call__(self, arrays: Arrays) -> float:
        if self.measure is None:
            raise LvsglsError(f"{self.name} cannot be computed from predictions.")
        return float(self.measure(arrays)) if self.is_allowed_by(arrays) else math.nan

    def is_allowed_by(self, arrays: Arrays) -> bool:
        """Whether these arrays hold what it is computed from."""
        if self.measure is None or self.study is None or _EVIDENCE[self.study] not in arrays:
            return False
        return not self.needs_scores or "log_odds" in arrays or len(arrays["classes"]) == 2

    @property
    def is_of_predictions(self) -> bool:
        """Whether it is computed from the classes that were predicted for test images."""
        return self.study == CLASSIFICATION and self.measure is not None

    @property
    def label(self) -> str:
        """The title with its unit, for an axis or a column."""
        return f"{self.title} (%)" if self.is_percent else self.title


MetricLike = str | Metric | Callable[..., float]

METRICS: dict[str, Metric] = {}
HEADLINES = {"accuracy": "accuracy", "ratio": "ratio"}  # each study's main metric
CLASSIFICATION = "accuracy"  # the study that predicts classes
OUTCOME_GROUPS = ("paper", "chosen", "time", "count", "data", "version")  # as in `time.fit`
_EVIDENCE = {"accuracy": "predicted", "ratio": "ratio"}  # an array that only that study stores
_SCORE_PARAMETERS = ("scores", "probabilities", "y_score", "y_proba", "y_prob")


def _declare(name: str, title: str, study: str | None, **properties: Any) -> None:
    METRICS[name] = Metric(name, title, study, **properties)


# Metrics of counts. Each is a weighted mean over classes of a rate, which is a function of the class's right
# predictions, its images, and the images predicted to be of it.

Rate = Callable[[Array, Array, Array], Array]
ClassWeights = Callable[[Arrays, Array, Array], Array]


def _share(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _recall(right: Array, true: Array, claimed: Array) -> Array:
    return _share(right, true)


def _precision(right: Array, true: Array, claimed: Array) -> Array:
    return _share(right, claimed)


def _f1(right: Array, true: Array, claimed: Array) -> Array:
    return _share(2 * right, true + claimed)


def _tested(arrays: Arrays, true: Array, claimed: Array) -> Array:
    return true > 0


def _tested_or_claimed(arrays: Arrays, true: Array, claimed: Array) -> Array:
    return true + claimed > 0


def _by_size(arrays: Arrays, true: Array, claimed: Array) -> Array:
    return true


def _is_class(name: str, arrays: Arrays) -> Array:
    if name not in (classes := arrays["classes"].tolist()):
        raise unknown_choice("class", name, classes)
    return arrays["classes"] == name


def _of_counts(rate: Rate, weigh: ClassWeights) -> dict[str, Any]:
    def counted(arrays: Arrays) -> tuple[Array, Array, Array, Array]:
        truth, predicted, size = arrays["truth"], arrays["predicted"], len(arrays["classes"])
        right, true, claimed = (
            np.bincount(labels, minlength=size) for labels in (truth[truth == predicted], truth, predicted)
        )
        weights = weigh(arrays, true, claimed)
        return right, true, claimed, weights * (100 / weights.sum() if weights.any() else math.nan)

    def measure(arrays: Arrays) -> float:
        *counts, weights = counted(arrays)
        return min((weights * rate(*counts)).sum(), 100.0)

    def slopes(arrays: Arrays) -> tuple[Array, Array]:
        right, true, claimed, weights = counted(arrays)
        now, tiny = rate(right, true, claimed), 1e-6
        per_right = weights * (rate(right + 1, true, claimed) - now)
        per_claim = weights * (rate(right, true, claimed + tiny) - now) / tiny
        return per_right[arrays["truth"]], per_claim[arrays["predicted"]]

    def influence(arrays: Arrays) -> Array:
        per_right, per_claim = slopes(arrays)
        return per_right * (arrays["truth"] == arrays["predicted"]) + per_claim

    def steps(arrays: Arrays) -> Array:
        right, true, claimed, weights = counted(arrays)
        gains = weights * (rate(right + 1, true, claimed + 1) - rate(right, true, claimed))
        return gains[arrays["truth"]]

    return {"measure": measure, "influence": influence, "steps": steps, "is_percent": True, "decimals": 1}


# Metrics of ranks. Each is a mean over classes of an area, which is a function of the class's scores and of
# which images belong to it. With `each`, it gives the images' influences instead.

Area = Callable[[Array, Array, bool], Any]


def _below(ordered: Array, values: Array) -> Array:
    """How many of `ordered` lie below each value; a tie counts half."""
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2


def _roc_area(scores: Array, belongs: Array, each: bool) -> Any:
    own, others = scores[belongs], scores[~belongs]
    wins = _below(np.sort(others), own) / (len(own) * len(others))
    if not each:
        return wins.sum()
    influence = -_below(np.sort(own), scores) / (len(own) * len(others))
    influence[belongs] = wins
    return influence


def _precision_area(scores: Array, belongs: Array, each: bool) -> Any:
    own = np.sort(scores[belongs])
    claimed = len(scores) - np.searchsorted(np.sort(scores), own)
    precisions = (len(own) - np.searchsorted(own, own)) / claimed
    if not each:
        return precisions.mean()
    passed = np.searchsorted(own, scores, "right")  # the thresholds at which each image is claimed
    influence = -np.append(0, np.cumsum(precisions / claimed))[passed]
    influence[belongs] += (precisions + np.cumsum(1 / claimed))[passed[belongs] - 1]
    return influence / len(own)


def class_scores(arrays: Arrays) -> Array:
    """(n, classes) probabilities. Format 1 has none, but with two classes its margins rank the images."""
    if "log_odds" in arrays:
        return probabilities_of(arrays)
    return np.where(arrays["predicted"][:, None] == np.arange(2), 1.0, -1.0) * arrays["margin"][:, None]


def _of_ranks(area: Area, only: str | None = None) -> dict[str, Any]:
    def mean(each: bool, arrays: Arrays) -> Any:
        truth, scores = arrays["truth"], np.ascontiguousarray(class_scores(arrays).T)
        sizes = np.bincount(truth, minlength=len(scores))
        defined = (sizes > 0) & (sizes < len(truth)) & (True if only is None else _is_class(only, arrays))
        if not defined.any():
            return math.nan
        return 100 * sum(area(scores[c], truth == c, each) for c in np.flatnonzero(defined)) / defined.sum()

    functions = {"measure": partial(mean, False), "influence": partial(mean, True)}
    return functions | {"needs_scores": True, "is_percent": True, "decimals": 1}


def _among_top_five(arrays: Arrays) -> Array:
    """100 / n for each image whose class is among its five likeliest. Ties go to the later class."""
    scores, truth = class_scores(arrays), arrays["truth"][:, None]
    own = np.take_along_axis(scores, truth, axis=1)
    ahead = (scores > own) | ((scores == own) & (np.arange(scores.shape[1]) > truth))
    return (ahead.sum(axis=1) < 5) * (100 / len(truth))


def _median_influence(values: Array) -> Array:
    """sign / (2 n density), with the density at the median read from the quantiles around it."""
    reach = min(0.5, len(values) ** (-1 / 3) / 2)
    low, median, high = np.quantile(values, [0.5 - reach, 0.5, 0.5 + reach])
    return np.sign(values - median) * (high - low) / (4 * reach * len(values))


def _declare_ratio(name: str, title: str, baseline: str = "") -> None:
    ratio = partial(_declare, study="ratio", lower_is_better=True)
    ratio(
        name,
        title.capitalize(),
        measure=lambda arrays: arrays[name].mean(),
        influence=lambda arrays: arrays[name] / len(arrays[name]),
        baseline=baseline,
    )
    ratio(
        f"{name}_median",
        f"Median {title}",
        measure=lambda arrays: np.median(arrays[name]),
        influence=lambda arrays: _median_influence(arrays[name]),
        baseline=baseline and f"{baseline}_median",
    )


_declare("accuracy", "Mean per-class accuracy", CLASSIFICATION, **_of_counts(_recall, _tested))
_declare("overall_accuracy", "Overall accuracy", CLASSIFICATION, **_of_counts(_recall, _by_size))
_declare("macro_f1", "Macro F1", CLASSIFICATION, **_of_counts(_f1, _tested_or_claimed))
_declare("weighted_f1", "Weighted F1", CLASSIFICATION, **_of_counts(_f1, _by_size))
_declare("auc", "AUC", CLASSIFICATION, **_of_ranks(_roc_area))
_declare("average_precision", "Average precision", CLASSIFICATION, **_of_ranks(_precision_area))
_declare(
    "top5_accuracy",
    "Top-5 accuracy",
    CLASSIFICATION,
    measure=lambda arrays: 100 * np.mean(_among_top_five(arrays) > 0),
    influence=_among_top_five,
    steps=lambda arrays: np.full(len(arrays["truth"]), 100 / len(arrays["truth"])),
    needs_scores=True,
    is_percent=True,
    decimals=1,
)
_declare_ratio("ratio", "distance ratio", baseline="ratio_random")
_declare_ratio("ratio_apart", "distance ratio, no overlap", baseline="ratio_random")
_declare_ratio("ratio_random", "distance ratio of random regions")
_declare("dimension", "Dimension", None, lower_is_better=True, decimals=1)
_declare("encoded_dimension", "Dimension before reduction", CLASSIFICATION, lower_is_better=True, decimals=1)
_declare("rank", "Rank of the classifier", CLASSIFICATION, decimals=1)
_declare("skipped_queries", "Skipped queries", "ratio", lower_is_better=True, decimals=1)

_RATES = {"precision": ("Precision", _precision), "recall": ("Recall", _recall), "f1": ("F1", _f1)}
_AREAS = {"auc": _roc_area, "average_precision": _precision_area}
PER_CLASS = (*_RATES, *_AREAS)  # as in `recall.CLASS`


def trial_metrics(arrays: Arrays) -> dict[str, float]:
    """Every built-in metric that a trial's arrays define."""
    values = {name: metric(arrays) for name, metric in METRICS.items() if metric.is_allowed_by(arrays)}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def metric_named(name: MetricLike, columns: Iterable[str] = ()) -> Metric:
    """A built-in metric, one of a class (`recall.cat`), a user's function, or an outcome such as `time.fit`.

    A function is given itself, as `file.py:name` or as `module:name`. `columns` are further names to accept.
    """
    if isinstance(name, Metric):
        return name
    if callable(name):
        return _users(name, getattr(name, "__name__", type(name).__name__))
    if name in METRICS:
        return METRICS[name]
    kind, dot, rest = str(name).partition(".")
    if dot and kind in _RATES:
        title, rate = _RATES[kind]
        parts = _of_counts(rate, lambda arrays, true, _: _is_class(rest, arrays) & (true > 0))
        return Metric(name, f"{title} of {rest}", CLASSIFICATION, **parts)
    if dot and kind in _AREAS:
        title = f"{METRICS[kind].title} of {rest}"
        return replace(METRICS[kind], name=name, title=title, **_of_ranks(_AREAS[kind], rest))
    if name in (columns := list(columns)) or (dot and kind in OUTCOME_GROUPS and ":" not in rest):
        is_time = kind == "time"
        return Metric(name, f"{rest.capitalize()} time (s)" if is_time else name, lower_is_better=is_time)
    if ":" in str(name):
        from lvsgls.core.references import load

        return _users(load(name), name.rpartition(":")[2])
    others = [*(f"{kind}.CLASS" for kind in PER_CLASS), "time.STAGE", "FILE.py:FUNCTION"]
    raise unknown_choice("metric", name, [*METRICS, *others])


def _users(function: Callable[..., float], name: str) -> Metric:
    """A function of the true and the predicted class names, or of scores, as scikit-learn's metrics are."""
    try:
        parameters = list(inspect.signature(function).parameters)
    except TypeError, ValueError:
        parameters = []
    if len(parameters) < 2:
        raise LvsglsError(f"The metric {name} must be a function of (truth, predicted) or (truth, scores).")
    scored = next((parameter for parameter in parameters[1:] if parameter in _SCORE_PARAMETERS), None)

    def measure(arrays: Arrays) -> float:
        classes = arrays["classes"]
        given = [classes[arrays["truth"]]] + [classes[arrays["predicted"]]] * (scored != parameters[1])
        named = {"classes": classes} if "classes" in parameters else {}
        if scored:
            if "log_odds" not in arrays:
                return math.nan
            scores = probabilities_of(arrays)
            # Under scikit-learn's names, a function takes only the second of two classes.
            named[scored] = scores[:, 1] if len(classes) == 2 and scored.startswith("y_") else scores
        try:
            return float(function(*given, **named))
        except Exception as error:
            raise LvsglsError(f"The metric {name} failed: {type(error).__name__}: {error}") from error

    lower = getattr(function, "lower_is_better", name.endswith(("loss", "error")))
    title = getattr(function, "title", name)
    # It must not be taken for the built-in column of the same name.
    own_name = f"own_{name}" if name in METRICS else name
    return Metric(
        own_name, title, CLASSIFICATION, lower, measure=measure, needs_scores=bool(scored), is_users=True
    )
