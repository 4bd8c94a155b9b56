"""Short vectors as Numba values, for loops that the auto-vectoriser cannot keep in registers.

They lower to portable LLVM vector instructions: one AVX2 register on x86, two NEON registers on Arm.
`load` and `store` take a flat index into a C-ordered array of any rank. The operators + - * / work lane by
lane on two vectors of one type. With NUMBA_BOUNDSCHECK=1 every access is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8  # of float32 or int32; an int16 vector has 16
FLAGS = ("contract", "nsz")
_INT32 = ir.IntType(32)


class Vector(types.Type):
    """256 bits of one scalar type."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 256 // dtype.bitwidth
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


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


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The vector that starts at array.flat[index]."""
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.get_value_type(vector)
        return builder.load(address(context, builder, signature, arguments, target, vector.lanes), align=1)

    return (vector(array, index), build) if array.layout == "C" else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from array.flat[index] on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, signature, arguments, arguments[2].type, vector.lanes)
        builder.store(arguments[2], pointer, align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, index, vector), build) if fits else None


@intrinsic
def broadcast(_typing: Any, array: Any, index: Any) -> Any:
    """The 32 bits at array.flat[index], repeated: one float32 or int32, or a pair of int16."""
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments, _INT32, vector.lanes // LANES)
        copies = repeated(builder, builder.load(pointer, align=1), LANES)
        return builder.bitcast(copies, context.get_value_type(vector))

    return (vector(array, index), build) if array.layout == "C" else None


@intrinsic
def splat(_typing: Any, value: Any) -> Any:
    """A number in every lane: float32 for any float, int32 for any integer."""
    dtype = types.float32 if isinstance(value, types.Float) else types.int32

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeated(builder, context.cast(builder, arguments[0], signature.args[0], dtype), LANES)

    return Vector(dtype)(value), build


def _unary(emit: Callable[..., Any], result: Callable[[Any], Any] = lambda vector: vector) -> Any:
    def typer(_typing: Any, vector: Any) -> Any:
        return result(vector)(vector), lambda _context, builder, _signature, values: emit(builder, *values)

    return intrinsic(typer)


def _binary(emit: Callable[..., Any], result: Any = None) -> Any:
    def typer(_typing: Any, left: Any, right: Any) -> Any:
        if left != right:
            return None
        return (result or left)(left, right), lambda _context, builder, _signature, values: emit(
            builder, *values
        )

    return intrinsic(typer)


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


def _folded(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    while (count := vector.type.count) > 1:
        low, high = (shuffle(builder, vector, vector, range(at, at + count // 2)) for at in (0, count // 2))
        vector = combine(builder, low, high)
    return builder.extract_element(vector, _INT32(0))


def _pair_products(builder: Any, left: Any, right: Any) -> Any:
    wide = ir.VectorType(_INT32, 2 * LANES)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even, odd = (shuffle(builder, products, products, range(at, 2 * LANES, 2)) for at in (0, 1))
    return builder.add(even, odd)


def _less_bits(builder: Any, left: Any, right: Any) -> Any:
    return builder.zext(builder.bitcast(_less(builder, left, right), ir.IntType(LANES)), ir.IntType(64))


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_less(builder, right, left), left, right)


def _lane_type(vector: Vector) -> Any:
    return vector.dtype


minimum = _binary(lambda builder, left, right: builder.select(_less(builder, left, right), left, right))
maximum = _binary(_maximum)
absolute = _unary(lambda builder, vector: call(builder, "llvm.fabs.v8f32", vector.type, vector))
sqrt = _unary(lambda builder, vector: call(builder, "llvm.sqrt.v8f32", vector.type, vector))
total = _unary(lambda builder, vector: _folded(builder, vector, ir.IRBuilder.fadd), _lane_type)  # of floats
largest = _unary(lambda builder, vector: _folded(builder, vector, _maximum), _lane_type)
is_less = _binary(
    lambda builder, left, right: builder.zext(_less(builder, left, right), left.type)
)  # int32 0 or 1
pair_products = _binary(_pair_products, Vector(types.int32))  # of int16 vectors: a0*b0 + a1*b1, ...
less_bits = _binary(_less_bits, types.int64)  # bit i is set where left[i] < right[i]


@intrinsic
def bits_below(_typing: Any, array: Any, index: Any, bound: Any) -> Any:
    """Bit i is set where the int32 array.flat[index + i] is under the number `bound`, for i up to 31."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments, ir.VectorType(_INT32, 32), 32)
        limit = repeated(builder, context.cast(builder, arguments[2], bound, types.int32), 32)
        return builder.zext(
            builder.bitcast(_less(builder, builder.load(pointer, align=1), limit), _INT32), ir.IntType(64)
        )

    return types.int64(array, index, bound), build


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
