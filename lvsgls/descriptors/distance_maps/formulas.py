"""An expression arranged for speed.

A descriptor meets many others, so what depends on it alone is computed once: costly functions of its elements, which
become *planes*, and reductions, such as its norm, which become *summaries*. Numbers and weights move to an array of
constants, so that functions that differ only in those share their machine code.
"""

from typing import NamedTuple

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.descriptors.distance_maps import expressions as ex
from lvsgls.descriptors.distance_maps.expressions import Node

RAW = ("plane", 0, 0)


class Formula(NamedTuple):
    """Its leaves are ("plane", side, k), ("summary", side, k), ("constant", k), ("weights", k) and 0, 1 or infinity.

    `planes` and `summaries` are expressions of RAW, a part as it is given. Plane 0 then takes RAW's place.
    """

    distance: Node
    planes: tuple[Node, ...]
    summaries: tuple[Node, ...]
    constants: int  # how many come before the weights


def arranged(expression: Node, length: int, padded_length: int) -> tuple[Formula, Floats]:
    """The formula and its constants, for parts of `length` elements that are followed by zeros."""
    planes: list[Node] = []
    summaries: list[Node] = []
    numbers: list[float] = []
    weights: list[bytes] = []

    def place(items: list, item: object) -> int:  # type: ignore[type-arg]
        if item not in items:
            items.append(item)
        return items.index(item)

    def of_one_side(node: Node) -> Node:
        if node in (ex.A, ex.B):
            return RAW
        if node[0] == "number" and abs(node[1]) not in (0, 1, np.inf):
            return ("constant", place(numbers, node[1]))
        if node[0] == "weights":
            return ("weights", place(weights, node[1].ljust(4 * padded_length, b"\0")))
        return ex.with_operands(node, of_one_side)

    def of_pair(node: Node) -> Node:
        sides = [side for side, leaf in enumerate((ex.A, ex.B)) if leaf in ex.walk(node)]
        if not sides:
            return of_one_side(node)
        if len(sides) == 1 and ex.is_number(node):
            return ("summary", sides[0], place(summaries, of_one_side(node)))
        if len(sides) == 1 and (len(node) == 1 or ex.uses(node, ex.COSTLY | {*ex.IDENTITIES})):
            return ("plane", sides[0], place(planes, of_one_side(node)))
        return ex.with_operands(node, of_pair)

    distance = of_pair(expression if length == padded_length else _blind_to_padding(expression, length))
    constants = np.concatenate([np.array(numbers, np.float32), np.frombuffer(b"".join(weights), np.float32)])
    return Formula(distance, tuple(planes) or (RAW,), tuple(summaries), len(numbers)), constants


def _blind_to_padding(node: Node, length: int) -> Node:
    node = ex.with_operands(node, lambda operand: _blind_to_padding(operand, length))
    if node[0] not in ex.IDENTITIES or ex.value_in_padding(node[1]) == ex.IDENTITIES[node[0]]:
        return node
    inside = ("weights", np.ones(length, np.float32).tobytes())
    return (node[0], ("where", inside, node[1], ex.number(ex.IDENTITIES[node[0]])))
