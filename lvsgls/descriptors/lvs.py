"""The Local Visual Similarity descriptor (LVS paper, Eq. 1): the distances among a region's descriptors."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import combinations
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats, aligned_floats, as_descriptors, fixed_pattern
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.core.jit import kernel
from lvsgls.core.limits import Items, check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.references import is_reference
from lvsgls.core.settings import Count, Natural, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.distance_maps.graph import Graph
from lvsgls.descriptors.distance_maps.plans import Distance
from lvsgls.descriptors.distances import METRICS
from lvsgls.descriptors.neighborhood import Neighborhood

Rule = Literal["A", "B", "C"] | Annotated[Sequence[tuple[Natural, Natural]], Items(1, 2**16)]
Type = Literal["A", "B", "C"] | Count | Annotated[Sequence[Sequence[Natural]], Items(1, 2**16)]
Metric = Callable | str
Normalization = Literal["none", "l1", "l1.5", "l2"] | None
_GIVEN = Descriptor()  # stands for whatever made an array, and has no settings to check


class LVS(Neighborhood):
    """Local Visual Similarity: the distances among the descriptors of each small region.

    Parameters
    ----------
    base : Descriptor
        The descriptor whose array is compared. On the command line its settings join these: `descriptor.step=6`.
    size : int
        The region's side, in descriptors, from 2 to 16. Its positions are numbered row-major.
    rule : {"A", "B", "C"} or list of (int, int)
        The pairs: A joins 4-neighbours, B 8-neighbours and C all, as (p, q) with p < q in lexicographic order.
    type : {"A", "B", "C"}, int or list of lists of int
        The parts of a descriptor, each with a distance of its own: A the whole, B SIFT's four 2 x 2 blocks,
        C SIFT's 16 cells, a number of equal consecutive parts, or lists of element numbers.
    metric : str or callable
        "l2", "l1", "chi2", "intersection", "cosine" or "hellinger". Or a function of two 1-D float32 arrays that
        returns a number, as an object, "file.py:name" or "module:name". It gets the parts at p and at q.
    normalization : {"none", "l1", "l1.5", "l2"}
        The norm that is made 1 in each LVS vector. Zero stays zero.
    metric_arguments : dict, optional
        Keyword arguments of a function given as `metric`.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> lvsgls.LVS(size=2, type="B", metric="chi2")(image).shape
    (6, 6, 24)
    """

    name = "lvs"
    title = "LVS"
    suggests: ClassVar = {"encoder": "lsc"}
    code_fields: ClassVar = {"metric": "metric_arguments"}

    rule: Rule = setting("C", "Rule R")
    type: Type = setting("A", "Type T")
    metric: Metric = setting("l2", "Distance", values={name: entry.title for name, entry in METRICS.items()})
    normalization: Normalization = setting(
        "none", "Normalisation", values={"l1": "ℓ₁", "l1.5": "ℓ₁.₅", "l2": "ℓ₂"}
    )
    metric_arguments: dict[str, Any] | None = setting(None, internal=True)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if not isinstance(self.rule, str) and any(p == q or max(p, q) >= self.size**2 for p, q in self.rule):
            raise LvsglsError(
                f"{prefix}rule={self.rule!r} is not valid: each pair needs two different positions "
                f"from 0 to {self.size**2 - 1}."
            )
        if isinstance(self.metric, str) and self.metric not in METRICS and not is_reference(self.metric):
            error = unknown_choice(f"{prefix}metric", self.metric, METRICS)
            raise LvsglsError(f"{error} Or name a function of your own, as in my_file.py:my_distance.")
        if self.metric_arguments or not self._is_built_in:
            self._check_call(prefix)

    def defining_settings(self) -> dict[str, Any]:
        is_complete = self.size == 2 and self.rule == "B"  # all four positions are 8-neighbours
        return self.plain_settings() | ({"rule": "C"} if is_complete else {})

    @property
    def _is_built_in(self) -> bool:
        return isinstance(self.metric, str) and self.metric in METRICS

    @property
    def _metric_name(self) -> str:
        named = getattr(self.metric, "func", self.metric)
        return named if isinstance(named, str) else getattr(named, "__name__", named.__class__.__name__)

    def _function(self) -> Any:
        """The metric with its arguments. A class takes them when it is made."""
        function = METRICS[self._metric_name].function if self._is_built_in else self.code("metric")
        if inspect.isclass(function):
            return function(**self.metric_arguments or {})
        return partial(function, **self.metric_arguments) if self.metric_arguments else function

    def _check_call(self, prefix: str) -> None:
        try:
            function, keywords = self._function(), {}
            if isinstance(function, partial) and not function.args:
                keywords, function = function.keywords, function.func
            if inspect.isfunction(function) or not callable(function):
                _check_signature(function, tuple(keywords))
        except TypeError as error:
            raise LvsglsError(
                f"{prefix}metric={self._metric_name} must be a function of two 1-D arrays, with a value for each "
                f"further parameter: {error}."
            ) from None

    def rehearse(self) -> None:
        """The distance alone, in Python: compiling it would be slow, and compiled code opens no file."""
        Distance(self._function(), self._metric_name)(*fixed_pattern(2, 128))

    def combine(self, descriptors: Floats) -> Floats:
        name = self._metric_name
        if self._is_built_in and METRICS[name].for_histograms and descriptors.min() < 0:
            raise LvsglsError(f"metric={name} needs descriptors with no negative element; try l2.")
        is_fixed = self._is_built_in and not self.metric_arguments
        distance = _built_in(name) if is_fixed else Distance(self._function(), name)
        rows, cols, dimension = descriptors.shape
        graph = _graph(self.size, _hashable(self.rule), _hashable(self.type), dimension)
        margin, depth = self.size - 1, len(graph.joined) * len(graph.parts)
        check_array_size(
            rows - margin, cols - margin, depth, remedy="Use a larger step, or fewer pairs or parts."
        )
        out = aligned_floats(rows - margin, cols - margin, depth)

        def fill(start: int, stop: int) -> None:
            distance.fill(graph, descriptors[start : stop + margin], out[start:stop])
            if self.normalization and self.normalization != "none":
                _normalize(out[start:stop].reshape(-1, depth), float(self.normalization[1:]))

        parallel_bands(fill, len(out), work=descriptors.size * len(graph.tables[0]) / 4 + out.size)
        return out


def lvs(
    descriptors: ArrayLike,
    size: int = LVS.size,
    rule: Rule = LVS.rule,
    type: Type = LVS.type,
    metric: Metric = LVS.metric,
    normalization: Normalization = LVS.normalization,
    metric_arguments: dict[str, Any] | None = None,
) -> Floats:
    """The distances among the descriptors of each `size` x `size` region of an array (Eq. 1).

    Parameters
    ----------
    descriptors : array of shape (rows, cols, d)
        Any descriptor array, such as `dense_sift` gives.
    size, rule, type, metric, normalization, metric_arguments
        As for `LVS`.

    Returns
    -------
    float32 array of shape (rows - size + 1, cols - size + 1, pairs * parts)
        A pair's parts are consecutive.

    Examples
    --------
    >>> def minkowski(a, b, p=3):
    ...     return np.sum(np.abs(a - b) ** p) ** (1 / p)
    >>> region = [[[0, 0], [3, 4]], [[0, 1], [1, 1]]]
    >>> lvsgls.lvs(region, size=2, rule="A", metric=minkowski, metric_arguments={"p": 1})
    array([[[7., 1., 5., 1.]]], dtype=float32)
    """
    settings = LVS(
        base=_GIVEN,
        size=size,
        rule=rule,
        type=type,
        metric=metric,
        normalization=normalization,
        metric_arguments=metric_arguments,
    )
    settings.check()
    return settings.derive(as_descriptors(descriptors))


@cache
def _built_in(name: str) -> Distance:
    return Distance(METRICS[name].function, name)


@lru_cache(maxsize=128)
def _check_signature(function: Callable[..., Any], keywords: tuple[str, ...]) -> None:
    inspect.signature(function).bind("a", "b", **dict.fromkeys(keywords))


def rule_pairs(size: int, rule: Rule) -> list[tuple[int, int]]:
    """The pairs of positions that a rule joins."""
    if not isinstance(rule, str):
        return [(p, q) for p, q in rule]
    reach = {"A": 1, "B": 2, "C": np.inf}[rule]  # squared
    return [
        (p, q)
        for p, q in combinations(range(size * size), 2)
        if (p // size - q // size) ** 2 + (p % size - q % size) ** 2 <= reach
    ]


def type_parts(type: Type, dimension: int) -> list[list[int]]:
    """The element numbers of each part."""
    elements = np.arange(dimension)
    if isinstance(type, str):
        if type == "A":
            return [elements.tolist()]
        if dimension != 128:
            raise LvsglsError(
                f"type={type} divides SIFT's 128 elements, but these descriptors have {dimension}. "
                "Give type=A, a number of equal parts, or lists of element numbers."
            )
        side = 2 if type == "B" else 4
        return elements.reshape(side, 4 // side, side, -1).swapaxes(1, 2).reshape(side * side, -1).tolist()
    if not isinstance(type, int | np.integer):
        parts = [[int(element) for element in part] for part in type]
        if (last := max(map(max, parts))) >= dimension:
            raise LvsglsError(f"type names element {last} of descriptors with only {dimension}.")
        return parts
    if dimension % type:
        raise LvsglsError(f"type={type} equal parts do not divide descriptors of {dimension} elements.")
    return elements.reshape(type, -1).tolist()


def _hashable(value: Any) -> Any:
    return tuple(map(tuple, value)) if isinstance(value, list | tuple | np.ndarray) else value


@lru_cache(maxsize=128)
def _graph(size: int, rule: Rule, type: Type, dimension: int) -> Graph:
    return Graph(size, [(int(p), int(q)) for p, q in rule_pairs(size, rule)], type_parts(type, dimension))


@kernel
def _normalize(vectors: Floats, power: float) -> None:
    """Scale rows to unit l1, l1.5 or l2 norm; a zero row stays zero."""
    for i in range(len(vectors)):
        vector, powers = vectors[i], np.float32(0)
        for j in range(len(vector)):
            value = abs(vector[j])
            powers += value if power == 1 else value * (value if power == 2 else np.sqrt(value))
        if powers > 1e-30:
            scale = np.float32(powers ** (-1 / power))
            for j in range(len(vector)):
                vector[j] *= scale
