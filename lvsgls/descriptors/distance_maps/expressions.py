"""Expressions of two arrays, as nested tuples: ("sum", ("absolute", ("subtract", A, B))).

The leaves are A, B, ("number", value) and ("weights", float32 bytes), which has one number for each element.
Truth is 1 or 0. A reduction makes one number of its term's elements; all else works element by element.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Node = tuple[Any, ...]
A, B = ("a",), ("b",)
IDENTITIES = {"sum": 0.0, "max": -np.inf, "min": np.inf}  # of the reductions
STEPS = {"sum": "add", "max": "maximum", "min": "minimum"}  # by which each takes in one more element
COMPARISONS = {"greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}
INTRINSICS = {"absolute": "fabs"} | {
    name: name for name in ("sqrt", "floor", "ceil", "trunc", "rint")
}  # LLVM's
LIBRARY_CALLS = {  # NumPy's names and C's
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "log1p", "expm1")},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")},
    "power": "pow",
}
COSTLY = {"divide", "sqrt", "log", "exp", *LIBRARY_CALLS}  # these alone can make NaN of finite numbers


class Untraceable(Exception):
    """The function does something that no expression says."""


def number(value: float) -> Node:
    if value and np.isfinite(value) and not 1.2e-38 < abs(value) < 3.4e38:
        raise Untraceable(f"{value} needs float64")
    return ("number", float(value))


def operands(node: Node) -> tuple[Node, ...]:
    return tuple(item for item in node[1:] if isinstance(item, tuple))


def walk(node: Node) -> Iterator[Node]:
    """The node and all inside it."""
    yield node
    for operand in operands(node):
        yield from walk(operand)


def uses(node: Node, operations: Any) -> bool:
    return any(inner[0] in operations for inner in walk(node))


def with_operands(node: Node, change: Callable[[Node], Node]) -> Node:
    return tuple(change(item) if isinstance(item, tuple) else item for item in node)


def is_number(node: Node) -> bool:
    """Whether it is one number for a pair, and not one for each element."""
    if node[0] in IDENTITIES:
        return True
    return node[0] not in ("a", "b", "plane", "weights") and all(map(is_number, operands(node)))


def where(condition: Node, yes: Node, no: Node) -> Node:
    """("maximum", x, y) is Python's max(x, y), which is x if either is NaN. So is "minimum"."""
    if yes == no:
        return yes
    if condition[0] in ("greater", "greater_equal") and {*condition[1:]} == {yes, no}:
        return ("maximum" if condition[1] == yes else "minimum", no, yes)
    return ("where", condition, yes, no)


def extreme(operation: str, x: Node, y: Node) -> Node:
    """NumPy's maximum or minimum, which is NaN if either is."""
    if not uses(y, COSTLY):
        return (operation, x, y)
    return where(("not_equal", y, y), y, (operation, x, y)) if uses(x, COSTLY) else (operation, y, x)


def power(base: Node, exponent: Node) -> Node:
    """By products and a square root where it can, and else by logarithms."""
    if exponent[0] != "number":
        is_positive = base[0] == "number" and base[1] > 0
        return ("exp", ("multiply", exponent, ("log", base))) if is_positive else ("power", base, exponent)
    value = exponent[1]
    if abs(value) > 16:
        return ("power", base, exponent)
    if 2 * value % 1:
        return ("exp", ("multiply", exponent, ("log", base)))
    if value < 0:
        return ("divide", number(1), power(base, number(-value)))
    if value <= 1:
        return {0: number(1), 0.5: ("sqrt", base), 1: base}[value]
    half = value // 2 or 1
    return ("multiply", power(base, number(half)), power(base, number(value - half)))


def value_in_padding(node: Node) -> float | None:
    """An element's value where both arrays and all weights are 0; None if it depends on other elements."""
    operation = node[0]
    if operation in IDENTITIES:
        return None
    if not operands(node):
        return node[1] if operation == "number" else 0.0
    values = [value_in_padding(operand) for operand in operands(node)]
    if operation == "where":
        return None if values[0] is None else values[1 if values[0] else 2]
    if None in values:
        is_scaled_zero = operation == "multiply" and 0 in values and is_number(node[1 + values.index(None)])
        return 0.0 if is_scaled_zero else None
    with np.errstate(all="ignore"):
        return float(getattr(np, operation)(*np.array(values, np.float32)))
