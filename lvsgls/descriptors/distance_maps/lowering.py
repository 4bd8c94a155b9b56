"""Vector instructions for a formula, on eight consecutive parts at a time.

Inside a reduction a vector holds eight elements of one part. Outside, it holds one number for each of the parts.
The formula is an argument's Numba type. So Numba compiles a kernel for each, and its cache tells them apart.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import xxhash
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from lvsgls.core import simd
from lvsgls.core.arrays import Floats
from lvsgls.core.simd import LANES
from lvsgls.descriptors.distance_maps import expressions as ex
from lvsgls.descriptors.distance_maps.expressions import Node
from lvsgls.descriptors.distance_maps.formulas import RAW, Formula

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_DIGEST = xxhash.xxh3_64_hexdigest(Path(__file__).read_bytes() + Path(ex.__file__).read_bytes())


class FormulaType(types.Dummy):
    def __init__(self, formula: Formula) -> None:
        self.formula = tuple(formula)
        super().__init__(f"Formula({xxhash.xxh3_128_hexdigest((_DIGEST + repr(formula)).encode())})")


register_model(FormulaType)(models.OpaqueModel)
unbox(FormulaType)(lambda _type, _object, unboxing: NativeValue(unboxing.context.get_dummy_value()))


class Code:
    """A formula as a kernel's argument. `needs` counts its planes and summaries, then is 1 if it changes the parts."""

    def __init__(self, formula: Formula) -> None:
        self._numba_type_ = FormulaType(formula)
        self.needs = len(formula.planes), len(formula.summaries), int(formula.planes != (RAW,))


class Parts(NamedTuple):
    """What a formula reads. Part i of plane k starts at planes[(k * stored + i) * length]."""

    planes: Floats
    summaries: Floats  # the k-th of part i is at k * stored + i
    constants: Floats
    stored: int


class _Emitter:
    """`order` is that in which a sum's lanes are added. Stored models depend on its rounding."""

    def __init__(
        self, order: tuple[int, ...], context: Any, builder: Any, signature: Any, arguments: Any
    ) -> None:
        self.context, self.builder, self.order = context, builder, order
        self.formula, self.array_type = Formula(*signature.args[0].formula), signature.args[1][0]
        self.planes, self.summaries, self.constants, self.stored = cgutils.unpack_tuple(builder, arguments[1])
        self.length, *self.firsts = (
            context.cast(builder, value, kind, types.intp)
            for value, kind in zip(arguments[2:], signature.args[2:], strict=True)
        )
        self.numbers: dict[Node, Any] = {}

    def address(self, array: Any, index: Any, target: Any = _FLOATS) -> Any:
        signature = types.void(self.array_type, types.intp)
        items = getattr(target, "count", 1)
        return simd.address(self.context, self.builder, signature, (array, index), target, items)

    def index(self, start: Any, factor: int, step: Any) -> Any:
        return self.builder.add(start, self.builder.mul(step, step.type(factor)))

    def plane(self, side: int, plane: int, part: int, offset: Any) -> Any:
        first = self.builder.mul(self.index(self.firsts[side], plane, self.stored), self.length)
        return self.address(self.planes, self.index(self.builder.add(first, offset), part, self.length))

    def summary(self, side: int, summary: int) -> Any:
        return self.address(self.summaries, self.index(self.firsts[side], summary, self.stored))

    def number(self, node: Node) -> Any:
        """One number for each of the eight parts."""
        if node not in self.numbers:
            if node[0] == "number":
                value = _floats(node[1])
            elif node[0] == "constant":
                address = self.address(self.constants, self.length.type(node[1]), ir.FloatType())
                value = simd.repeated(self.builder, self.builder.load(address), LANES)
            elif node[0] == "summary":
                value = self.builder.load(self.summary(*node[1:]), align=1)
            elif node[0] in ex.IDENTITIES:
                value = self.reduction(*node)
            elif node[:2] == ("divide", ex.number(1)) and node[2][0] == "sqrt":
                value = _reciprocal_root(self.builder, self.number(node[2][1]))
            else:
                value = _operation(self.builder, node[0], *map(self.number, node[1:]))
            self.numbers[node] = value
        return self.numbers[node]

    def elements(self, node: Node, part: int, offset: Any, known: dict[Node, Any]) -> Any:
        """Eight elements of one part, from `offset` on."""
        if node not in known:
            if ex.is_number(node):
                value = simd.shuffle(self.builder, self.number(node), self.number(node), [part] * LANES)
            elif node[0] == "plane":
                value = self.builder.load(self.plane(node[1], node[2], part, offset), align=1)
            elif node[0] == "weights":
                at = self.builder.add(
                    self.index(offset, node[1], self.length), offset.type(self.formula.constants)
                )
                value = self.builder.load(self.address(self.constants, at), align=1)
            else:
                values = [self.elements(operand, part, offset, known) for operand in node[1:]]
                value = _operation(self.builder, node[0], *values)
            known[node] = value
        return known[node]

    def for_elements(self, nodes: tuple[Node, ...], take: Callable[[int, Any, list[Any]], None]) -> None:
        """A loop that gives `take` each part's number, an offset, and the nodes' elements there."""
        pending = list(nodes)
        for node in pending:  # numbers are computed before the loop
            if ex.is_number(node):
                self.number(node)
            else:
                pending += ex.operands(node)
        with cgutils.for_range(self.builder, self.builder.sdiv(self.length, self.length.type(LANES))) as loop:
            offset = self.builder.mul(loop.index, loop.index.type(LANES))
            for part in range(LANES):
                known: dict[Node, Any] = {}
                take(part, offset, [self.elements(node, part, offset, known) for node in nodes])

    def reduction(self, operation: str, term: Node) -> Any:
        builder, start = self.builder, _floats(ex.IDENTITIES[operation])
        totals = [cgutils.alloca_once_value(builder, start) for _ in range(LANES)]

        def step(total: Any, value: Any) -> Any:
            return _operation(builder, ex.STEPS[operation], total, value)

        def take(part: int, _offset: Any, values: list[Any]) -> None:
            builder.store(step(builder.load(totals[part]), *values), totals[part])

        self.for_elements((term,), take)
        rows = [builder.load(total) for total in totals]
        return simd.folded_rows(builder, rows, builder.fadd if operation == "sum" else step, self.order)


@intrinsic
def eight_distances(_typing: Any, code: Any, parts: Any, length: Any, a: Any, b: Any) -> Any:
    """The distances from parts a to a + 7 to parts b to b + 7."""

    def build(*arguments: Any) -> Any:
        emitter = _Emitter((1, 2, 4), *arguments)
        return emitter.number(emitter.formula.distance)

    return simd.Vector(types.float32)(code, parts, length, a, b), build


@intrinsic
def prepare_eight(_typing: Any, code: Any, parts: Any, length: Any, first: Any) -> Any:
    """Write the summaries and planes of eight parts that lie raw in plane 0."""

    def build(*arguments: Any) -> None:
        emitter = _Emitter((4, 2, 1), *arguments)
        builder, formula = emitter.builder, emitter.formula
        for summary, node in enumerate(formula.summaries):
            builder.store(emitter.number(node), emitter.summary(0, summary), align=1)

        def take(part: int, offset: Any, values: list[Any]) -> None:
            for plane, value in enumerate(values):
                builder.store(value, emitter.plane(0, plane, part, offset), align=1)

        if formula.planes != (RAW,):
            emitter.for_elements(formula.planes, take)

    return types.void(code, parts, length, first), build


def _floats(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * LANES)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _operation(builder: Any, name: str, *values: Any) -> Any:
    if name in _ARITHMETIC:
        return getattr(builder, _ARITHMETIC[name])(*values, flags=simd.FLAGS)
    if name in ex.INTRINSICS:
        return simd.call(builder, f"llvm.{ex.INTRINSICS[name]}.v{LANES}f32", _FLOATS, *values)
    if name in ex.COMPARISONS:
        compare = builder.fcmp_unordered if name == "not_equal" else builder.fcmp_ordered
        return builder.uitofp(compare(ex.COMPARISONS[name], *values), _FLOATS)
    if name in ("maximum", "minimum"):
        x, y = values
        return builder.select(builder.fcmp_ordered(">" if name == "maximum" else "<", y, x), y, x)
    if name == "where":
        return builder.select(builder.fcmp_unordered("!=", values[0], _floats(0)), *values[1:])
    if name in ex.LIBRARY_CALLS:
        result = _floats(0)
        for lane in map(ir.IntType(32), range(LANES)):
            numbers = [builder.extract_element(value, lane) for value in values]
            one = simd.call(builder, ex.LIBRARY_CALLS[name] + "f", ir.FloatType(), *numbers)
            result = builder.insert_element(result, one, lane)
        return result
    return {"negative": ir.IRBuilder.fneg, "log": _log, "exp": _exp}[name](builder, *values)


def _reciprocal_root(builder: Any, x: Any) -> Any:
    """As in any kernel, the processor may refine an estimate. That fails at 0, and where x is subnormal."""
    flags = ("arcp", "reassoc", *simd.FLAGS)
    root = _operation(builder, "sqrt", x)
    root.fastmath.update(flags)
    estimate = builder.fdiv(_floats(1), root, flags=flags)
    return builder.select(builder.fcmp_ordered("==", x, _floats(0)), _floats(math.inf), estimate)


def _polynomial(builder: Any, x: Any, *coefficients: Any) -> Any:
    """By Horner's rule, from the highest power down. A coefficient is a vector or a Python number."""
    result, *others = (_floats(item) if isinstance(item, int | float) else item for item in coefficients)
    for coefficient in others:
        result = _operation(builder, "add", _operation(builder, "multiply", result, x), coefficient)
    return result


def _log(builder: Any, x: Any) -> Any:
    """With x = m 2^e and m near 1, log x = e log 2 + 2 atanh((m - 1) / (m + 1))."""
    is_tiny = builder.fcmp_ordered("<", x, _floats(2.0**-126))
    bits = builder.bitcast(builder.select(is_tiny, _polynomial(builder, x, 2.0**24, 0), x), _INTEGERS)
    twos = builder.ashr(builder.sub(bits, _integers(0x3F3504F3)), _integers(23))  # the bits of sqrt(1/2)
    m = builder.bitcast(builder.sub(bits, builder.shl(twos, _integers(23))), _FLOATS)
    twos = builder.sitofp(builder.sub(twos, builder.select(is_tiny, _integers(24), _integers(0))), _FLOATS)
    ratio = _operation(builder, "divide", _polynomial(builder, m, 1, -1), _polynomial(builder, m, 1, 1))
    series = _polynomial(
        builder, _operation(builder, "multiply", ratio, ratio), 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2
    )
    result = _polynomial(builder, twos, math.log(2), _operation(builder, "multiply", ratio, series))
    result = builder.select(builder.fcmp_ordered("<", x, _floats(math.inf)), result, x)
    undefined = builder.select(
        builder.fcmp_ordered("==", x, _floats(0)), _floats(-math.inf), _floats(math.nan)
    )
    return builder.select(builder.fcmp_ordered(">", x, _floats(0)), result, undefined)


def _exp(builder: Any, x: Any) -> Any:
    """With x = e log 2 + r and r near 0, exp x = 2^e exp r. Under 1e-38 it is 0, and over 2e38 infinite."""
    low, high = _floats(-87.3), _floats(88.3)
    safe = _operation(builder, "minimum", high, _operation(builder, "maximum", low, x))
    twos = _operation(builder, "rint", _polynomial(builder, safe, 1 / math.log(2), 0))
    coarse = 355 / 512  # log 2 in so few bits that its multiples are exact
    rest = _polynomial(builder, twos, coarse - math.log(2), _polynomial(builder, twos, -coarse, safe))
    series = _polynomial(builder, rest, *(1 / math.factorial(power) for power in range(7, -1, -1)))
    scale = builder.shl(builder.add(builder.fptosi(twos, _INTEGERS), _integers(127)), _integers(23))
    result = _operation(builder, "multiply", series, builder.bitcast(scale, _FLOATS))
    result = builder.select(builder.fcmp_ordered("<", x, high), result, _polynomial(builder, x, math.inf, 0))
    return builder.select(builder.fcmp_ordered("<", x, low), _floats(0), result)
