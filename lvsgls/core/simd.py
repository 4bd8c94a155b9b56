"""Short vectors as Numba values, for loops that the auto-vectoriser cannot keep in registers.

They lower to portable LLVM vector instructions. A lane is 32 bits: one float32 or int32, two int16 or four int8.
A vector has `LANES` of them, or any constant power of two, which LLVM spreads over the processor's widest
registers; so the order of a sum is the source's on every processor. `load` and `store` take a flat index into a
C-ordered array of any rank. The operators + - * / work lane by lane, on two vectors of one type or on a vector
and a number after it. With NUMBA_BOUNDSCHECK=1 every access is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
WIDE = 16  # the lanes of a cache line, and of the widest registers
FLAGS = ("contract", "nsz")
_INT32 = ir.IntType(32)


class Vector(types.Type):
    """Some lanes of one scalar type."""

    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.items = 32 * lanes // dtype.bitwidth
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.items))


def padded(count: int, multiple: int = LANES) -> int:
    """`count` rounded up to whole vectors."""
    return -(-count // multiple) * multiple


def address(context: Any, builder: Any, signature: Any, arguments: Any, target: Any, items: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK:
        for reached in (index, builder.add(index, index.type(items - 1))):
            cgutils.do_boundscheck(context, builder, reached, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index], inbounds=True), target.as_pointer())


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes))


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, lanes), None), value, _INT32(0))
    return shuffle(builder, one, one, [0] * lanes)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _is_float(value: Any) -> bool:
    return isinstance(value.type.element, ir.FloatType)


def _less(builder: Any, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(left) else builder.icmp_signed)("<", left, right)


def _loading(array: Any, lanes: int, *others: Any) -> Any:
    vector = Vector(array.dtype, lanes)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.get_value_type(vector)
        return builder.load(address(context, builder, signature, arguments, target, vector.items), align=1)

    return (vector(array, *others), build) if array.layout == "C" else None


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The vector that starts at array.flat[index]."""
    return _loading(array, LANES, index)


@intrinsic(prefer_literal=True)
def load_lanes(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`load`, of a constant number of lanes."""
    return _loading(array, lanes.literal_value, index, lanes)


@intrinsic
def load_until(_typing: Any, array: Any, index: Any, stop: Any) -> Any:
    """`WIDE` lanes from array.flat[index] on, with zeros in place of array.flat[stop:]. `index` is at most `stop`."""
    vector = Vector(array.dtype, WIDE)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, target = (
            context.make_array(array)(context, builder, arguments[0]),
            context.get_value_type(vector),
        )
        start, end = (context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2))
        if config.BOUNDSCHECK:
            for reached in (start, end):
                cgutils.do_boundscheck(context, builder, reached, builder.add(source.nitems, start.type(1)))
        pointer, count = builder.gep(source.data, [start]), builder.sub(end, start)
        result, spare = cgutils.alloca_once(builder, target), cgutils.alloca_once(builder, target)
        fits = builder.icmp_signed("<=", builder.add(start, start.type(vector.items)), source.nitems)
        with builder.if_else(fits, likely=True) as (inside, at_the_end):
            with inside:
                places = ir.Constant(ir.VectorType(_INT32, vector.items), list(range(vector.items)))
                kept = _less(builder, places, repeated(builder, builder.trunc(count, _INT32), vector.items))
                whole = builder.load(builder.bitcast(pointer, target.as_pointer()), align=1)
                builder.store(builder.select(kept, whole, target(None)), result)
            with at_the_end:
                builder.store(target(None), spare)
                cgutils.raw_memcpy(builder, spare, pointer, count, array.dtype.bitwidth // 8)
                builder.store(builder.load(spare), result)
        return builder.load(result)

    return (vector(array, index, stop), build) if array.layout == "C" else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from array.flat[index] on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, signature, arguments, arguments[2].type, vector.items)
        builder.store(arguments[2], pointer, align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), build) if fits else None


@intrinsic
def store_rounded(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the nearest integers to a float vector, which must fit the array's type. Returns them as floats."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = _of_floats("rint")(builder, arguments[2])
        integers = builder.fptosi(floats, ir.VectorType(_INT32, vector.lanes))
        target = ir.VectorType(context.get_value_type(array.dtype), vector.lanes)
        pointer = address(context, builder, signature, arguments, target, vector.lanes)
        builder.store(builder.trunc(integers, target), pointer, align=1)
        return floats

    return (vector(array, index, vector), build) if array.layout == "C" else None


@intrinsic
def broadcast(_typing: Any, array: Any, index: Any) -> Any:
    """The float32 or int32 array.flat[index] in every lane."""
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments, _INT32, 1)
        copies = repeated(builder, builder.load(pointer, align=1), LANES)
        return builder.bitcast(copies, context.get_value_type(vector))

    return (vector(array, index), build) if array.layout == "C" else None


def _splatting(value: Any, lanes: int, *others: Any) -> Any:
    dtype = types.float32 if isinstance(value, types.Float) else types.int32

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeated(builder, context.cast(builder, arguments[0], signature.args[0], dtype), lanes)

    return Vector(dtype, lanes)(value, *others), build


@intrinsic
def splat(_typing: Any, value: Any) -> Any:
    """A number in every lane: float32 for any float, int32 for any integer."""
    return _splatting(value, LANES)


@intrinsic(prefer_literal=True)
def splat_lanes(_typing: Any, value: Any, lanes: Any) -> Any:
    """`splat`, in a constant number of lanes."""
    return _splatting(value, lanes.literal_value, lanes)


def _unary(emit: Callable[..., Any], result: Callable[[Any], Any] = lambda vector: vector) -> Any:
    def typer(_typing: Any, vector: Any) -> Any:
        return result(vector)(vector), lambda _context, builder, _signature, values: emit(builder, *values)

    return intrinsic(typer)


def _like_the_first(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each number repeated to a vector of the first one's type."""
    first = signature.args[0]
    return [
        value
        if kind == first
        else repeated(builder, context.cast(builder, value, kind, first.dtype), first.items)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _lane_by_lane(emit: Callable[..., Any], result: Any, first: Any, *others: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *_like_the_first(context, builder, signature, arguments))

    fits = all(other == first or isinstance(other, types.Number) for other in others)
    return (result(first, *others), build) if fits else None


def _binary(emit: Callable[..., Any], result: Any = None) -> Any:
    return intrinsic(lambda _typing, left, right: _lane_by_lane(emit, result or left, left, right))


def _define_operator(operators: tuple[Any, Any], on_floats: str, on_integers: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if _is_float(left):
            return getattr(builder, on_floats)(left, right, flags=FLAGS)
        return getattr(builder, on_integers)(left, right)

    operation = _binary(emit)

    def select(left, right):  # type: ignore[no-untyped-def]  # Numba wants the lambda's exact signature
        return (lambda left, right: operation(left, right)) if isinstance(left, Vector) else None

    for name in operators:
        overload(name)(select)


_define_operator((operator.add, operator.iadd), "fadd", "add")
_define_operator((operator.sub, operator.isub), "fsub", "sub")
_define_operator((operator.mul, operator.imul), "fmul", "mul")
_define_operator((operator.truediv, operator.itruediv), "fdiv", "sdiv")


def _halved(builder: Any, vector: Any, combine: Callable[..., Any], lanes: int) -> Any:
    while (count := vector.type.count) > lanes:
        low, high = (shuffle(builder, vector, vector, range(at, at + count // 2)) for at in (0, count // 2))
        vector = combine(builder, low, high)
    return vector


def _across_lanes(combine: Callable[..., Any]) -> Any:
    return _unary(
        lambda builder, vector: builder.extract_element(_halved(builder, vector, combine, 1), _INT32(0)),
        lambda vector: vector.dtype,
    )


def _of_floats(name: str) -> Callable[..., Any]:
    return lambda builder, vector: call(builder, f"llvm.{name}.v{vector.type.count}f32", vector.type, vector)


def _less_bits(builder: Any, left: Any, right: Any) -> Any:
    bits = builder.bitcast(_less(builder, left, right), ir.IntType(left.type.count))
    return builder.zext(bits, ir.IntType(64))


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right) if _is_float(left) else builder.add(left, right)


def _where_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(_less(builder, left, right), then, otherwise)


def _minimum(builder: Any, left: Any, right: Any) -> Any:
    if _is_float(left) and left.type.count >= WIDE:  # a selection could become a masked store, which is slow
        lesser = call(builder, f"llvm.minnum.v{left.type.count}f32", left.type, left, right)
        lesser.fastmath.update(("nnan", "nsz"))
        return lesser
    return _where_less(builder, left, right, left, right)


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return _where_less(builder, right, left, left, right)


minimum, maximum = _binary(_minimum), _binary(_maximum)
absolute, sqrt = _unary(_of_floats("fabs")), _unary(_of_floats("sqrt"))
total, smallest, largest = _across_lanes(_add), _across_lanes(_minimum), _across_lanes(_maximum)
less_bits = _binary(_less_bits, types.int64)  # bit i is set where left[i] < right[i]
as_floats = _unary(
    lambda builder, vector: (
        vector
        if _is_float(vector)
        else builder.sitofp(vector, ir.VectorType(ir.FloatType(), vector.type.count))
    ),
    lambda vector: Vector(types.float32, vector.lanes),
)
wide_minima = _unary(  # lane i is the least of lanes i, i + WIDE and so on
    lambda builder, vector: _halved(builder, vector, _minimum, WIDE),
    lambda vector: Vector(vector.dtype, WIDE),
)


@intrinsic
def where_less(_typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left < right else otherwise`."""
    return _lane_by_lane(_where_less, left, left, right, then, otherwise)


@intrinsic
def items_in_a_lane(_typing: Any, array: Any) -> Any:
    """Of an array's type. Unlike `array.itemsize`, it is a constant."""
    return types.int64(array), lambda *_: ir.IntType(64)(32 // array.dtype.bitwidth)


@intrinsic
def keep_rolled(_typing: Any) -> Any:
    """Stop LLVM from unrolling the loop that this is in. On a short loop of wide vectors, that costs time."""

    def build(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        call(builder, "llvm.sideeffect", ir.VoidType()).attributes.add("convergent")

    return types.void(), build


@intrinsic
def count_ones(_typing: Any, word: Any) -> Any:
    """How many bits of an integer are set."""
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def folded_rows(builder: Any, rows: list[Any], combine: Callable[..., Any], order: tuple[int, ...]) -> Any:
    """One vector whose lane i combines the lanes of rows[i], first those whose numbers differ by order[0]."""
    vectors = dict(enumerate(rows))
    for bit in order:  # fold two vectors into one, in which that bit of the lane tells them apart
        kept = [lane + LANES if lane & bit else lane for lane in range(LANES)]
        swapped = [lane - bit + LANES if lane & bit else lane + bit for lane in range(LANES)]
        vectors = {
            row: combine(
                *(shuffle(builder, vectors[row], vectors[row + bit], lanes) for lanes in (kept, swapped))
            )
            for row in vectors
            if not row & bit
        }
    return vectors[0]


@intrinsic
def totals(_typing: Any, vectors: Any) -> Any:
    """Of a tuple of eight float vectors, the vector of their eight totals."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return folded_rows(
            builder, cgutils.unpack_tuple(builder, arguments[0], LANES), builder.fadd, (1, 2, 4)
        )

    return vectors.dtype(vectors), build
