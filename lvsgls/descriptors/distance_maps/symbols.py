"""Stand-ins for arrays and numbers, which record what NumPy and Python are asked to do with them."""

import math
from collections.abc import Callable
from functools import partial, reduce
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from lvsgls.descriptors.distance_maps import expressions as ex
from lvsgls.descriptors.distance_maps.expressions import Node, Untraceable, number


class Domain(NamedTuple):
    """Which elements of a part an array holds."""

    length: int  # the whole part's
    places: range
    condition: Node | None = None  # of a[condition]
    in_loop: bool = False  # it is the one element that a loop over them has reached


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """An array, or a number if `domain` is None."""

    dtype = np.dtype(np.float32)

    def __init__(self, node: Node, domain: Domain | None = None, counts: range | None = None) -> None:
        self.node, self.domain = node, domain
        self.counts = counts  # the values of a loop's index

    @property
    def elements(self) -> Domain:
        if not self.domain or self.domain.in_loop:
            raise Untraceable("a number is used as an array")
        return self.domain

    @property
    def size(self) -> Any:
        return _reduced("sum", apply(lambda _: number(1), self)) if self.elements.condition else len(self)

    @property
    def shape(self) -> tuple[Any]:
        return (self.size,)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        if self.elements.condition:
            raise Untraceable("a length depends on the values")
        return len(self.elements.places)

    def __getitem__(self, index: Any) -> Symbol:
        domain = self.elements
        if domain.condition is None and isinstance(index, slice):
            return Symbol(self.node, domain._replace(places=domain.places[index]))
        if domain.condition is None and isinstance(index, Symbol) and index.domain:
            if index.domain == domain and _is_truth(index.node):
                return Symbol(self.node, domain._replace(condition=index.node))
            if index.counts and [domain.places[count] for count in index.counts] == [*index.domain.places]:
                return Symbol(self.node, index.domain)
        raise Untraceable("an element is taken out of turn")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Any, **options: Any) -> Symbol:
        if options:  # as in np.divide(x, y, out=np.zeros_like(x), where=y > 0)
            (out,), chosen = options.pop("out"), options.pop("where")
            if options or ex.uses(as_node(out, self.domain), ("a", "b")):
                raise Untraceable("an array is changed in place")
            return apply(ex.where, chosen, getattr(ufunc, method)(*values), out)
        if ufunc is not getattr(np, ufunc.__name__, None) or method not in ("__call__", "reduce"):
            raise Untraceable(ufunc.__name__)
        if method == "reduce":
            return _reduced({step: name for name, step in ex.STEPS.items()}[ufunc.__name__], *values)
        return _dot(*values) if ufunc is np.matmul else apply(_ELEMENTWISE[ufunc.__name__], *values)

    def __array_function__(self, function: Any, _types: Any, values: Any, keywords: Any) -> Any:
        return _ARRAY_FUNCTIONS[function.__name__](*values, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name not in _ARRAY_FUNCTIONS:
            raise AttributeError(name)
        return partial(_ARRAY_FUNCTIONS[name], self)

    def _refuse(self, *_values: Any, **_keywords: Any) -> NoReturn:
        raise Untraceable("a value is needed before it is known")

    __bool__ = __iter__ = __array__ = _refuse


def as_node(value: Any, domain: Domain | None = None) -> Node:
    if isinstance(value, Symbol):
        return value.node
    if isinstance(value, Real | np.bool_):
        return number(float(value))
    if not domain or domain.condition or np.shape(value) != (len(domain.places),):
        raise Untraceable(f"{type(value).__name__} is not one number for each element")
    weights = np.zeros(domain.length, np.float32)
    weights[domain.places] = np.asarray(value).astype(np.float32, casting="same_kind")
    return ("weights", weights.tobytes())


def apply(build: Callable[..., Node], *values: Any) -> Symbol:
    """An operation on numbers and on arrays of one domain."""
    domains = {value.domain for value in values if isinstance(value, Symbol) and value.domain}
    if len(domains) > 1:
        raise Untraceable("unlike elements meet")
    domain = next(iter(domains), None)
    arrays = None if domain and domain.in_loop else domain
    return Symbol(build(*(as_node(value, arrays) for value in values)), domain)


def reduction(operation: str, term: Node, domain: Domain) -> Node:
    identity = number(ex.IDENTITIES[operation])
    if domain.condition:
        term = ex.where(domain.condition, term, identity)
    if len(domain.places) < domain.length:
        inside = as_node(np.ones(len(domain.places)), domain._replace(condition=None))
        term = ex.where(inside, term, identity)
    return (operation, term)


def _reduced(operation: str, array: Symbol, axis: int | None = None, dtype: Any = None) -> Symbol:
    array = _as_float(array, dtype)
    if axis not in (None, 0, -1):
        raise Untraceable("there is one axis")
    node = reduction(operation, array.node, array.elements)
    if operation != "sum" and ex.uses(array.node, ex.COSTLY):  # NumPy's keep a NaN
        nans = ex.where(("not_equal", array.node, array.node), array.node, number(0))
        node = ("add", node, reduction("sum", nans, array.elements))
    return Symbol(node)


def _is_truth(node: Node) -> bool:
    return node[0] in ex.COMPARISONS


def _truth(node: Node) -> Node:
    return node if _is_truth(node) else ("not_equal", node, number(0))


def _logical(operation: str, bitwise: bool, *nodes: Node) -> Node:
    if bitwise and not all(map(_is_truth, nodes)):
        raise Untraceable("bits of numbers")
    if operation == "not":
        return ("equal", nodes[0], number(0))
    return _truth((operation, *map(_truth, nodes)))


def _add(x: Node, y: Node) -> Node:
    if _is_truth(x) and _is_truth(y):
        raise Untraceable("NumPy and Python add truths differently")
    return ("add", x, y)


def _plain(operation: str, *nodes: Node) -> Node:
    return (operation, *nodes)


def _dot(x: Any, y: Any) -> Symbol:
    if np.ndim(x) != 1 or np.ndim(y) != 1:
        raise Untraceable("a product of matrices")
    return _reduced("sum", apply(_ELEMENTWISE["multiply"], x, y))


def _norm(array: Any, ord: float | None = None) -> Any:
    if ord in (0, np.inf, -np.inf):
        return {0: np.count_nonzero, np.inf: np.max, -np.inf: np.min}[ord](abs(array))  # type: ignore[operator]
    return np.sqrt(_dot(array, array)) if ord in (None, 2) else (abs(array) ** ord).sum() ** (1 / ord)


def _clip(value: Any, low: Any = None, high: Any = None) -> Any:
    value = value if low is None else np.maximum(value, low)
    return value if high is None else np.minimum(value, high)


def _as_float(value: Any, dtype: Any = None, order: Any = None, copy: Any = None) -> Symbol:
    if dtype is not None and np.dtype(str(dtype) if hasattr(dtype, "bitwidth") else dtype).kind != "f":
        raise Untraceable("a cast to whole numbers")
    return value * 1 if dtype is not None and _is_truth(value.node) else Symbol(value.node, value.domain)


def with_items(array: Symbol, mask: Symbol, values: Any) -> Symbol:
    """The array after array[mask] = values."""
    chosen = apply(lambda _, new: new, array[mask], values)
    if not chosen.elements.condition:
        raise Untraceable("elements are set by their places")
    return Symbol(ex.where(mask.node, chosen.node, array.node), array.domain)


def _python_extreme(operation: str, *values: Any) -> Symbol:
    if len(values) == 1:
        return _reduced(operation[:3], values[0])
    return reduce(partial(apply, partial(_plain, operation)), values)


_ELEMENTWISE: dict[str, Callable[..., Node]] = {
    **{name: partial(_plain, name) for name in ("subtract", "multiply", "divide", "negative", "log", "exp")},
    **{name: partial(_plain, name) for name in (*ex.INTRINSICS, *ex.COMPARISONS, *ex.LIBRARY_CALLS)},
    **{name: partial(ex.extreme, name) for name in ("maximum", "minimum")},
    **{
        f"{kind}_{name}": partial(_logical, operation, kind == "bitwise")
        for kind in ("logical", "bitwise")
        for name, operation in (("and", "minimum"), ("or", "maximum"), ("xor", "not_equal"), ("not", "not"))
    },
    "invert": partial(_logical, "not", True),
    "add": _add,
    "power": ex.power,
    "less": lambda x, y: ("greater", y, x),
    "less_equal": lambda x, y: ("greater_equal", y, x),
    "fmax": lambda x, y: ex.where(("not_equal", x, x), y, ("maximum", x, y)),
    "fmin": lambda x, y: ex.where(("not_equal", x, x), y, ("minimum", x, y)),
    "positive": lambda x: x,
    "fabs": lambda x: ("absolute", x),
    "square": lambda x: ("multiply", x, x),
    "log2": lambda x: ("multiply", ("log", x), number(1 / math.log(2))),
    "log10": lambda x: ("multiply", ("log", x), number(1 / math.log(10))),
    "isfinite": lambda x: ("greater", number(np.inf), ("absolute", x)),
    "hypot": lambda x, y: ("sqrt", ("add", ("multiply", x, x), ("multiply", y, y))),
    "isnan": lambda x: ("not_equal", x, x),
    "sign": lambda x: ex.where(("greater", x, number(0)), number(1), ("maximum", ("floor", x), number(-1))),
}
_ARRAY_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_reduced, name) for name in ex.IDENTITIES},
    **dict.fromkeys(("dot", "vdot", "inner"), _dot),
    **dict.fromkeys(("astype", "copy", "ravel", "flatten"), _as_float),
    **{name: partial(lambda name, array: getattr(array, name), name) for name in ("ndim", "shape", "size")},
    "amax": partial(_reduced, "max"),
    "amin": partial(_reduced, "min"),
    "mean": lambda array, axis=None: array.sum(axis) / array.size,
    "average": lambda array, weights=None: (
        array.mean() if weights is None else _dot(array, weights) / np.sum(weights)
    ),
    "var": lambda array: np.square(array - array.mean()).mean(),
    "std": lambda array: np.sqrt(array.var()),
    "zeros_like": lambda array, dtype=None: apply(lambda _: number(0), array),
    "ones_like": lambda array, dtype=None: apply(lambda _: number(1), array),
    "nansum": lambda array: np.where(np.isnan(array), 0, array).sum(),
    "count_nonzero": lambda array: (array != 0).sum(),
    "any": lambda array: np.count_nonzero(array) > 0,
    "all": lambda array: np.count_nonzero(array == 0) == 0,
    "where": partial(apply, ex.where),
    "norm": _norm,
    "clip": _clip,
}
# Functions that do not ask their arguments how to proceed.
REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    **{
        getattr(math, name): getattr(np, name)
        for name in ["sqrt", "fabs", "exp", "log2", "log10", "floor", "ceil", "trunc", "isnan"]
    },
    **{getattr(math, theirs): getattr(np, ours) for ours, theirs in ex.LIBRARY_CALLS.items()},
    **dict.fromkeys((float, np.float32, np.float64), partial(_as_float, dtype=float)),
    **dict.fromkeys((np.array, np.asarray, np.ascontiguousarray), _as_float),
    math.log: lambda value, base=None: np.log(value) if base is None else np.log(value) / np.log(base),
    len: lambda array: array.size,
    bool: partial(apply, _truth),
    int: np.trunc,
    sum: partial(_reduced, "sum"),
    max: partial(_python_extreme, "maximum"),
    min: partial(_python_extreme, "minimum"),
}
