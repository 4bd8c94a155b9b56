"""Reading a Python function as an expression, by running Numba's form of its bytecode on symbols.

Both sides of a branch are followed, and joined by "where". A loop over the elements runs once, for all of them
together: each variable that it carries must come out as its old value plus a term, or as the greater or lesser of
the two, and so becomes a reduction.
"""

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import run_frontend
from numba.extending import is_jitted
from numba.np.ufunc.dufunc import DUFunc

from lvsgls.descriptors.distance_maps import expressions as ex
from lvsgls.descriptors.distance_maps.expressions import Node, Untraceable, number
from lvsgls.descriptors.distance_maps.symbols import (
    REPLACEMENTS,
    Domain,
    Symbol,
    apply,
    as_node,
    reduction,
    with_items,
)

Variables = dict[str, Any]
_YIELDED = "$yielded"  # the variable in which a generator's values are reduced
_MOST_BLOCKS = 500  # each branch in a row doubles the paths
_MOST_NODES = 2000


def trace(function: Callable[..., Any], length: int) -> Node:
    """The expression of function(a, b) for arrays of that length. Any exception means that there is none."""
    whole = Domain(length, range(length))
    result = _Tracer(length).call(function, (Symbol(ex.A, whole), Symbol(ex.B, whole)), {})
    if isinstance(result, Symbol) and result.domain:
        raise Untraceable("the result is an array")
    return as_node(result)


def unwrapped(function: Any, values: tuple[Any, ...], keywords: Variables) -> tuple[Any, Any, Variables]:
    """The same call, of the plain function inside a partial, a method, a callable object or Numba's wrapper."""
    if isinstance(function, partial):
        return unwrapped(function.func, function.args + values, function.keywords | keywords)
    if isinstance(function, MethodType):
        return unwrapped(function.__func__, (function.__self__, *values), keywords)
    if is_jitted(function):
        return function.py_func, values, keywords
    if isinstance(inspect.getattr_static(type(function), "__call__", None), FunctionType):
        return unwrapped(function.__call__, values, keywords)
    return function, values, keywords


def bound_values(function: FunctionType, values: tuple[Any, ...], keywords: Variables) -> Variables:
    """Each parameter's value in a call."""
    bound = inspect.signature(function, follow_wrapped=False).bind(*values, **keywords)
    bound.apply_defaults()
    return bound.arguments


class _Loop(NamedTuple):
    domain: Domain
    item: Any


@dataclass(frozen=True)
class _Call:
    """A function being run. A generator waits as one until sum, max or min takes it."""

    function: FunctionType
    values: list[Any]
    reduction: str = ""


@lru_cache(maxsize=256)
def _blocks(function: FunctionType, _code: CodeType) -> dict[int, Any]:
    return run_frontend(function).blocks


class _Tracer:
    def __init__(self, length: int) -> None:
        self.length, self.blocks_run, self.in_loop = length, 0, False
        self.outermost: _Call | None = None

    def call(self, function: Any, values: tuple[Any, ...], keywords: Variables) -> Any:
        if function in (zip, enumerate):
            return self._joined(values) if function is zip else self._numbered(*values, **keywords)
        if function in (sum, max, min) and len(values) == 1 and isinstance(values[0], _Call) and not keywords:
            start = {_YIELDED: ex.IDENTITIES[function.__name__]}
            return self._run(replace(values[0], reduction=function.__name__), 0, start, None)
        if function is numba.prange:
            return range(*values)
        if isinstance(function, DUFunc) and function.nin == len(values):  # of @numba.vectorize
            return self._for_each_element(function.__wrapped__, values)
        function, values, keywords = unwrapped(function, values, keywords)
        if not any(isinstance(value, Symbol | _Loop) for value in (*values, *keywords.values())):
            return function(*values, **keywords)
        if not isinstance(function, FunctionType):
            return REPLACEMENTS.get(function, function)(*values, **keywords)
        call = _Call(function, [*bound_values(function, values, keywords).values()])
        self.outermost = self.outermost or call
        return call if inspect.isgeneratorfunction(function) else self._run(call, 0, {}, None)

    def _for_each_element(self, function: FunctionType, values: tuple[Any, ...]) -> Symbol:
        domain = apply(lambda *nodes: nodes[0], *values).domain
        turn = domain and domain._replace(in_loop=True)
        elements = tuple(
            Symbol(as_node(value, domain), None if _is_number(value) else turn) for value in values
        )
        return Symbol(as_node(self.call(function, elements, {})), domain)

    def _run(self, call: _Call, label: int, variables: Variables, header: int | None) -> Any:
        """The value returned from `label` on. Inside a loop, the variables on coming back to its `header`."""
        blocks = _blocks(call.function, call.function.__code__)
        while label != header:
            self.blocks_run += 1
            if self.blocks_run > _MOST_BLOCKS:
                raise Untraceable("too many paths")
            *statements, last = blocks[label].body
            for statement in statements:
                if isinstance(statement, ir.Assign):
                    variables[statement.target.name] = self._value(call, statement.value, variables)
                elif isinstance(statement, ir.SetItem):
                    array, mask, values = (
                        variables[item.name] for item in (statement.target, statement.index, statement.value)
                    )
                    self._change(call, variables, array, with_items(array, mask, values))
                else:
                    raise Untraceable(str(statement))
            if isinstance(last, ir.Jump):
                label = last.target
            elif isinstance(last, ir.Return) and header is None:
                return variables[_YIELDED if call.reduction else last.value.name]
            elif not isinstance(last, ir.Branch):
                raise Untraceable(str(last))
            elif isinstance(condition := variables[last.cond.name], _Loop):
                variables, label = self._after_loop(call, label, condition.domain, variables), last.falsebr
            elif isinstance(condition, Symbol):
                yes, no = (
                    self._run(call, side, dict(variables), header) for side in (last.truebr, last.falsebr)
                )
                return _chosen(condition, yes, no)
            else:
                label = last.truebr if condition else last.falsebr
        return variables

    def _change(self, call: _Call, variables: Variables, old: Any, new: Symbol) -> None:
        """Change an array under all its names."""
        is_callers = call is not self.outermost and any(old is given for given in call.values)
        if self.in_loop or is_callers or not isinstance(old, Symbol):
            raise Untraceable("an array is changed in place")
        variables |= {name: new for name, value in variables.items() if value is old}

    def _after_loop(self, call: _Call, header: int, domain: Domain, before: Variables) -> Variables:
        if self.in_loop:
            raise Untraceable("a loop in a loop")
        blocks = _blocks(call.function, call.function.__code__)
        body = compute_cfg_from_blocks(blocks).loops()[header].body - {header}
        assigned = {item.target.name for label in body for item in blocks[label].find_insts(ir.Assign)}
        numbers = [name for name in assigned | {_YIELDED} if _is_number(before.get(name))]
        carried = {name: Symbol(("carried", name)) for name in numbers}
        kept = {name: value for name, value in before.items() if name not in assigned or _is_passing(value)}
        self.in_loop = True
        ended = self._run(call, blocks[header].terminator.truebr, kept | carried, header)
        self.in_loop = False
        after = {name: value for name, value in kept.items() if not _is_passing(value)}
        for name, start in carried.items():  # any other variable is forgotten, so using it ends the tracing
            after.pop(name, None)
            for operation, step in ex.STEPS.items():
                term = name in ended and _term(as_node(ended[name]), start.node, operation)
                if (
                    term
                    and not ex.uses(term, ["carried"])
                    and apply(lambda x: x, ended[name]).domain in (None, domain)
                ):
                    total, first = reduction(operation, term, domain), as_node(before[name])
                    is_neutral = first == number(ex.IDENTITIES[operation])
                    after[name] = Symbol(total if is_neutral else (step, first, total))
                    break
        return after

    def _loop(self, iterable: Any, domain: Domain | None = None) -> _Loop:
        if isinstance(iterable, _Loop):
            return iterable
        if isinstance(iterable, Symbol):
            domain = iterable.elements._replace(in_loop=True)
            return _Loop(domain, Symbol(iterable.node, domain))
        counts = iterable if isinstance(iterable, range) else None
        if domain is None:
            places = range(len(iterable)) if counts is None else counts
            if not places or min(places) < 0 or max(places) >= self.length:
                raise Untraceable("a loop that is not over elements")
            domain = Domain(self.length, places, in_loop=True)
        return _Loop(domain, Symbol(as_node(np.asarray(iterable), domain), domain, counts))

    def _joined(self, iterables: tuple[Any, ...]) -> _Loop:
        loops = [self._loop(iterable) for iterable in iterables]
        (domain,) = {loop.domain for loop in loops}
        return _Loop(domain, tuple(loop.item for loop in loops))

    def _numbered(self, iterable: Any, start: int = 0) -> _Loop:
        domain, item = self._loop(iterable)
        return _Loop(domain, (self._loop(range(start, start + len(domain.places)), domain).item, item))

    def _value(self, call: _Call, source: Any, variables: Variables) -> Any:
        def read(name: str) -> Any:
            return variables[getattr(source, name).name]

        function = call.function
        match getattr(source, "op", source):
            case ir.Var():
                return variables[source.name]
            case ir.Const():
                return source.value
            case ir.Arg():
                return call.values[source.index]
            case ir.Global():  # `source.value` is as old as the blocks
                return function.__globals__.get(source.name, source.value)
            case ir.FreeVar():
                return function.__closure__[source.index].cell_contents  # type: ignore[index]
            case ir.Yield():
                step = ex.STEPS[call.reduction]
                variables[_YIELDED] = apply(lambda *nodes: (step, *nodes), variables[_YIELDED], read("value"))
                return None
            case "binop":
                return _bounded(source.fn(read("lhs"), read("rhs")))
            case "inplace_binop":
                old, new = read("lhs"), _bounded(source.immutable_fn(read("lhs"), read("rhs")))
                if not _is_number(old) and not _is_passing(old):
                    self._change(call, variables, old, new)
                return new
            case "unary":
                negates = source.fn is operator.not_ and isinstance(read("value"), Symbol)
                return (np.logical_not if negates else source.fn)(read("value"))
            case "getattr":
                return getattr(read("value"), source.attr)
            case "getitem":
                return self._item(read("value"), read("index"))
            case "static_getitem":
                return read("value")[source.index]
            case "build_tuple":
                return tuple(variables[item.name] for item in source.items)
            case "getiter":
                return self._loop(read("value"))
            case "pair_first":
                return read("value").item
            case "cast" | "iternext" | "pair_second":
                return read("value")
            case "exhaust_iter" if len(read("value")) == source.count:
                return read("value")
            case "make_function" if source.defaults is None:
                cells = tuple(map(CellType, read("closure"))) if source.closure else None
                return FunctionType(source.code, function.__globals__, closure=cells)
            case "call" if not (source.vararg or source.varkwarg):
                values = tuple(variables[item.name] for item in source.args)
                keywords = {name: variables[item.name] for name, item in source.kws}
                return _bounded(self.call(read("func"), values, keywords))
        raise Untraceable(str(source))

    def _item(self, array: Any, index: Any) -> Any:
        if isinstance(array, Symbol) or not isinstance(index, Symbol):
            return array[index]
        if index.counts is None:
            raise Untraceable("an element is taken out of turn")
        return self._loop(np.asarray(array)[index.counts], index.domain).item


def _is_number(value: Any) -> bool:
    return value.domain is None if isinstance(value, Symbol) else isinstance(value, int | float | np.number)


def _is_passing(value: Any) -> bool:
    """Whether it belongs to one turn of a loop."""
    return isinstance(value, Symbol) and value.domain is not None and value.domain.in_loop


def _bounded(value: Any) -> Any:
    if isinstance(value, Symbol) and any(count > _MOST_NODES for count, _ in enumerate(ex.walk(value.node))):
        raise Untraceable("the expression is too long")
    return value


def _chosen(condition: Symbol, yes: Any, no: Any) -> Any:
    """The outcome of a branch, from those of its sides. Variables that cannot be joined are forgotten."""
    if condition.domain and not condition.domain.in_loop:
        raise Untraceable("an array is a condition")
    if yes is no:
        return yes
    if isinstance(yes, dict):
        joinable = [name for name in yes if name in no and all(map(_can_join, (yes[name], no[name])))]
        return {name: _chosen(condition, yes[name], no[name]) for name in joinable}
    if isinstance(yes, tuple):
        return tuple(_chosen(condition, *sides) for sides in zip(yes, no, strict=True))
    return _bounded(apply(ex.where, condition, yes, no))


def _can_join(value: Any) -> bool:
    return _is_number(value) or _is_passing(value)


def _term(node: Node, carried: Node, operation: str) -> Node | None:
    """The term with which one turn of a loop takes the variable `carried` to `node`, if there is one."""
    step, identity = ex.STEPS[operation], number(ex.IDENTITIES[operation])
    if node == carried:
        return identity
    if node[0] == "where":
        yes, no = (_term(side, carried, operation) for side in node[2:])
        return yes and no and ex.where(node[1], yes, no)
    if node[0] == "subtract" and operation == "sum":
        node = ("add", node[1], ("negative", node[2]))
    if node[0] == step:
        for earlier, added in (node[1:], node[:0:-1]):
            if term := _term(earlier, carried, operation):
                return added if term == identity else (step, term, added)
    return None
