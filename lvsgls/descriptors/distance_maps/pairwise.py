"""Distances by one call for each pair of parts, in Numba's compilation of the function or in Python."""

from collections import namedtuple
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.errors import TypingError
from numba.extending import is_jitted

from lvsgls.core.arrays import Floats
from lvsgls.core.references import is_library_code
from lvsgls.descriptors.distance_maps.graph import Graph
from lvsgls.descriptors.distance_maps.tracing import bound_values, unwrapped

# Bounds are checked, so that a slip is an error and not a wrong number.
_jit = numba.njit(nogil=True, error_model="numpy", boundscheck=True)
MapFiller = Callable[[Floats, Floats, Floats], None]


def fill_distances(fill_map: MapFiller, graph: Graph, descriptors: Floats, out: Floats) -> None:
    """Fill (rows - size + 1, cols - size + 1, pairs * parts), from one map for each offset and part."""
    (rows, cols, _), (offsets, pairs) = descriptors.shape, graph.tables
    for number, elements in enumerate(graph.parts):
        part = descriptors.take(elements, axis=2)
        for offset, (dy, dx, backwards) in enumerate(offsets.tolist()):
            upper = part[: rows - dy, max(-dx, 0) : cols - max(dx, 0)]
            lower = part[dy:, max(dx, 0) : cols - max(-dx, 0)]
            distances = np.empty(upper.shape[:2], np.float32)
            first, second = (lower, upper) if backwards else (upper, lower)
            fill_map(np.ascontiguousarray(first), np.ascontiguousarray(second), distances)
            for pair in np.flatnonzero(pairs[:, 0] == offset):
                shifted = distances[pairs[pair, 1] - dy :, pairs[pair, 2] :]
                out[..., pair * len(graph.parts) + number] = shifted[: len(out), : out.shape[1]]


def _fill_map(
    function: Any, before: Any, after: Any, dtype: Any, first: Floats, second: Floats, out: Floats
) -> None:
    a, b = np.empty(first.shape[2], dtype), np.empty(first.shape[2], dtype)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(len(a)):  # copies, for the function may change them
                a[k], b[k] = first[i, j, k], second[i, j, k]
            out[i, j] = function(*(before + (a, b) + after))  # noqa: RUF005  # Numba cannot unpack twice


def interpreted(function: Callable[[Floats, Floats], float]) -> MapFiller:
    def fill_map(first: Floats, second: Floats, out: Floats) -> None:
        for at in np.ndindex(out.shape):
            out[at] = function(first[at], second[at])

    return fill_map


def compiled(function: Callable[..., Any]) -> MapFiller:
    """Compile it now, with its helpers and the values that they see. Any exception means that Numba cannot."""
    a, b = object(), object()
    plain, values, keywords = unwrapped(function, (a, b), {})
    values = [*bound_values(plain, values, keywords).values()]
    done: dict[Any, Any] = {}
    names, places = {*used_names(plain.__code__)}, [id(value) for value in values]
    if id(a) not in places:
        raise TypeError("the two arrays must be named parameters, not *args")
    at = places.index(id(a))
    before, after = (
        tuple(_for_numba(value, names, done) for value in side) for side in (values[:at], values[at + 2 :])
    )
    arguments, fill = (_jitted(plain, done), before, after), numba.njit(nogil=True)(_fill_map)
    nothing = np.empty((0, 0, 1), np.float32)
    dtype: Any = np.float32
    try:
        fill(*arguments, dtype, nothing, nothing, nothing[..., 0].copy())
    except TypingError:  # Numba's matrix products want one type, and NumPy's arrays are float64 by default
        fill(*arguments, dtype := np.float64, nothing, nothing, nothing[..., 0].copy())
    return lambda *arrays: fill(*arguments, dtype, *arrays)


def used_names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that code may read."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from used_names(constant)


def _jitted(function: FunctionType, done: dict[Any, Any]) -> Any:
    """A copy for Numba that sees its helpers compiled. Those already compiled may hold old globals."""
    if function not in done:
        names, namespace = {*used_names(function.__code__)}, dict(function.__globals__)
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, namespace, function.__name__, function.__defaults__, cells)
        copy.__kwdefaults__ = function.__kwdefaults__
        done[function] = _jit(copy)
        namespace |= {name: _for_numba(namespace[name], names, done) for name in names & namespace.keys()}
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = _for_numba(original.cell_contents, names, done)
    return done[function]


def _for_numba(value: Any, names: set[str], done: dict[Any, Any]) -> Any:
    """The value in a form that Numba takes. Of a user's module or object, only the attributes in `names` count."""
    value = value.py_func if is_jitted(value) and not is_library_code(value.py_func) else value
    if isinstance(value, list):
        return np.array(value)
    if isinstance(value, type) or is_library_code(value):
        return value
    if isinstance(value, FunctionType):
        return _jitted(value, done)
    if not isinstance(value, ModuleType) and is_library_code(type(value)):
        return value
    known = [name for name in sorted(names) if hasattr(value, name)]
    attributes = {name: _for_numba(getattr(value, name), names - {name}, done) for name in known}
    if isinstance(value, ModuleType):
        vars(module := ModuleType(value.__name__)).update(attributes)
        return module
    return namedtuple("Attributes", known, rename=True)(*attributes.values())  # type: ignore[misc]
