"""The fastest right way to run a distance function on a graph, found once."""

import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.simd import padded
from lvsgls.descriptors.distance_maps import pairwise, vectorized
from lvsgls.descriptors.distance_maps.formulas import arranged
from lvsgls.descriptors.distance_maps.graph import Graph
from lvsgls.descriptors.distance_maps.lowering import Code
from lvsgls.descriptors.distance_maps.snapshots import snapshot
from lvsgls.descriptors.distance_maps.tracing import trace, unwrapped

_lock = threading.RLock()  # so that a batch's threads compile, and warn, once


class _Pass(NamedTuple):
    """The parts that share a formula and its constants."""

    code: Code
    constants: Floats
    elements: Array
    parts: list[int]


class Distance:
    """A function of two 1-D float32 arrays. Two are equal if their functions would now do the same."""

    def __init__(self, function: Callable[[Floats, Floats], Any], name: str) -> None:
        self.function, self.name = function, name
        self._key, self._held = snapshot(function)
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distance) and self._key == other._key

    def __call__(self, a: Floats, b: Floats) -> float:
        """In Python, with errors that name the function."""
        function, values, keywords = unwrapped(self.function, (a.copy(), b.copy()), {})
        try:
            with np.errstate(all="ignore"):
                result = function(*values, **keywords)
        except Exception as error:
            raise self._failure(error, len(a)) from error
        if not isinstance(result[()] if isinstance(result, np.ndarray) else result, Real | np.bool_):
            shape = f" of shape {result.shape}" if isinstance(result, np.ndarray) else ""
            given = "None" if result is None else type(result).__name__ + shape
            raise LvsglsError(f"metric={self.name} must return one real number, but it returned {given}.")
        return float(result)

    def _failure(self, error: Exception, length: int) -> LvsglsError:
        return LvsglsError(
            f"metric={self.name} failed on two arrays of {length} elements: {type(error).__name__}: {error}"
        )

    def fill(self, graph: Graph, descriptors: Floats, out: Floats) -> None:
        """Fill (rows - size + 1, cols - size + 1, pairs * parts) with finite distances."""
        with _lock:
            passes = _passes(self, graph)
        if passes is None:
            self._fill_pairwise(graph, descriptors, out)
        if passes is None or not _run(passes, graph, descriptors, out):
            self._settle_non_finite(graph, descriptors, out)

    def _fill_pairwise(self, graph: Graph, descriptors: Floats, out: Floats) -> None:
        if not is_jitted(getattr(self.function, "func", self.function)):  # that may use what only Numba runs
            self(*_arguments(graph, descriptors, 0, 0, 0))  # a plain mistake shows before any compilation
        with _lock:
            fill_map = _map_filler(self)
        try:
            with np.errstate(over="ignore"):
                pairwise.fill_distances(fill_map, graph, descriptors, out)
        except LvsglsError:
            raise
        except Exception as error:
            raise self._failure(error, len(graph.parts[0])) from error

    def _settle_non_finite(self, graph: Graph, descriptors: Floats, out: Floats) -> None:
        """The function itself has the last word, since another order of sums can round -1e-9 out of 0."""
        for row, col, index in np.argwhere(~np.isfinite(out)):
            a, b = _arguments(graph, descriptors, row, col, index)
            if not abs(value := self(a, b)) <= float(np.finfo(np.float32).max):
                with np.printoptions(precision=3, threshold=8, linewidth=200):
                    raise LvsglsError(
                        f"metric={self.name} gave {'NaN' if np.isnan(value) else value} for a = {a} and b = {b}, "
                        "but a distance must be finite. Descriptors hold zeros, and a flat patch gives only zeros: "
                        "guard each division and logarithm."
                    )
            out[row, col, index] = value


def _arguments(graph: Graph, descriptors: Floats, row: int, col: int, index: int) -> list[Floats]:
    """The two parts whose distance is out[row, col, index]."""
    pair, part = divmod(index, len(graph.parts))
    places = (divmod(position, graph.size) for position in graph.joined[pair])
    return [descriptors[row + dy, col + dx, graph.parts[part]] for dy, dx in places]


def _run(passes: list[_Pass], graph: Graph, descriptors: Floats, out: Floats) -> bool:
    is_finite = True
    for code, constants, elements, parts in passes:
        shape = (*out.shape[:2], len(graph.joined))
        own = out if len(passes) == 1 else np.empty((*shape[:2], shape[2] * len(parts)), np.float32)
        is_finite &= vectorized.fill_distances(
            code, code.needs, constants, elements, descriptors, *graph.tables, own
        )
        if own is not out:
            out.reshape(*shape, -1)[..., parts] = own.reshape(*shape, -1)
    return is_finite


@lru_cache(maxsize=256)
def _passes(distance: Distance, graph: Graph) -> list[_Pass] | None:
    """None if the function is no formula, or if the formula does not give the function's own answers."""
    lengths = [len(part) for part in graph.parts]
    width, formulas = padded(max(lengths)), {}
    for length in set(lengths):
        try:
            with np.errstate(all="ignore"):
                formula, constants = arranged(trace(distance.function, length), length, width)
        except Exception:
            return None
        formulas[length] = formula, constants.tobytes()
    passes = []
    for shared in dict.fromkeys(formulas.values()):
        parts = [part for part, length in enumerate(lengths) if formulas[length] == shared]
        elements = np.array([graph.parts[part] + [-1] * (width - lengths[part]) for part in parts], np.int64)
        passes.append(_Pass(Code(shared[0]), np.frombuffer(shared[1], np.float32).copy(), elements, parts))
    return passes if _agrees(distance, passes, graph) else None


def _agrees(distance: Distance, passes: list[_Pass], graph: Graph) -> bool:
    """Whether the passes match the function on made-up parts: positive, with zeros, and of both signs."""
    trial = Graph(2, [(0, 1), (3, 2)], graph.parts)
    descriptors = np.random.default_rng(0).random((2, 6, 1 + max(map(max, graph.parts))), np.float32)
    descriptors[:, 2:4] *= descriptors[:, 2:4] > 0.3
    descriptors[:, 4:] -= 0.5
    ours = np.empty((1, 5, 2 * len(graph.parts)), np.float32)
    _run(passes, trial, descriptors, ours)
    theirs = np.full_like(ours, np.nan)
    for part in {len(elements): part for part, elements in enumerate(graph.parts)}.values():
        for col, index in ((col, part + col % 2 * len(graph.parts)) for col in range(5)):
            with suppress(LvsglsError), np.errstate(over="ignore"):
                theirs[0, col, index] = distance(*_arguments(trial, descriptors, 0, col, index))
    known = np.isfinite(theirs)
    if not known.any():
        return False
    return np.allclose(ours[known], theirs[known], rtol=1e-4, atol=1e-4 * abs(theirs[known]).max())


@lru_cache(maxsize=32)
def _map_filler(distance: Distance) -> pairwise.MapFiller:
    try:
        return pairwise.compiled(distance.function)
    except Exception as error:
        lines = [line for line in str(error).splitlines() if line.strip() and "pipeline" not in line]
        warnings.warn(
            f"Numba cannot compile metric={distance.name}, so it runs in Python, hundreds of times as slowly. "
            f"Use only NumPy, math and loops in it. The obstacle: {' '.join(lines[:2])}",
            stacklevel=2,
        )
        return pairwise.interpreted(distance)
