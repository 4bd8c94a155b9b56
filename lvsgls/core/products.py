"""Products of rows with many columns, in floats, in 16-bit integers (twice as fast) or in bytes (four times).

This is the only code that asks what the processor has. Integer sums are exact and float sums run in the order
of the elements, so the answer changes only the speed.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.simd import (
    FLAGS,
    LANES,
    WIDE,
    Vector,
    address,
    as_floats,
    call,
    count_ones,
    items_in_a_lane,
    keep_rolled,
    load_lanes,
    load_until,
    padded,
    repeated,
    shuffle,
    splat_lanes,
    store,
    total,
)

_INT32 = ir.IntType(32)
# A processor that is named by NUMBA_CPU_NAME has only what NUMBA_CPU_FEATURES lists.
_IS_HOST = config.CPU_NAME is None and config.CPU_FEATURES is None
_FEATURES = (get_host_cpu_features() if _IS_HOST else config.CPU_FEATURES or "").split(",")
REGISTER = WIDE if "+avx512bw" in _FEATURES else 4 if "+neon" in _FEATURES else LANES  # lanes
_HAS_VNNI = ("+avx512vnni" if REGISTER == WIDE else "+avxvnni") in _FEATURES

GROUP = 64  # columns whose comparisons fill one bit mask
HALF_GROUP = GROUP // 2
PANEL = GROUP if REGISTER == WIDE else WIDE  # columns multiplied at once ...
TILE = 4  # ... by this many rows: their sums fill half the registers
BYTE = (
    np.int8 if _HAS_VNNI or "+dotprod" in _FEATURES else np.int16
)  # holds -127 to 127 for the fastest product
BYTE_BIAS = 128 if _HAS_VNNI else 0  # x86 wants one factor unsigned, so panels of int8 hold this much more
FLOAT = np.dtype(np.float32)  # unlike the class, Numba tells it at once
LENGTH = 32000  # of rounded 16-bit vectors: their elements fit int16, and twice their product int32


def _integer_products(builder: Any, bits: int, sums: Any, columns: Any, row: Any) -> Any:
    """One register of `_add_products`."""
    lanes = sums.type.count
    if _HAS_VNNI:
        name = f"llvm.x86.avx512.vpdp{'busd' if bits == 8 else 'wssd'}.{32 * lanes}"
        return call(builder, name, sums.type, sums, columns, row)
    narrow = [
        builder.bitcast(part, ir.VectorType(ir.IntType(bits), 32 * lanes // bits)) for part in (columns, row)
    ]
    if bits == 8:
        return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *narrow)
    products = builder.mul(*(builder.sext(part, ir.VectorType(_INT32, 2 * lanes)) for part in narrow))
    even, odd = (shuffle(builder, products, products, range(at, 2 * lanes, 2)) for at in (0, 1))
    return builder.add(sums, builder.add(even, odd))


def _by_register(builder: Any, emit: Callable[..., Any], *vectors: Any) -> Any:
    parts = [
        emit(*(shuffle(builder, vector, vector, range(at, at + REGISTER)) for vector in vectors))
        for at in range(0, vectors[0].type.count, REGISTER)
    ]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [shuffle(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
    return parts[0]


def _sums_type(factor: Any, lanes: int) -> Vector:
    return Vector(types.float32 if factor.dtype == types.float32 else types.int32, lanes)


def _emit_products(builder: Any, dtype: Any, sums: Any, columns: Any, row: Any) -> Any:
    if dtype == types.float32:
        return builder.fadd(sums, builder.fmul(columns, row, flags=FLAGS), flags=FLAGS)
    factors = (builder.bitcast(vector, sums.type) for vector in (columns, row))
    return _by_register(builder, partial(_integer_products, builder, dtype.bitwidth), sums, *factors)


@intrinsic
def _add_products(_typing: Any, sums: Any, columns: Any, row: Any) -> Any:
    """`sums + lane_products(columns, row)`, in one instruction where there is one."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_products(builder, row.dtype, *arguments)

    return (sums(sums, columns, row), build) if columns == row else None


@intrinsic
def lane_products(_typing: Any, left: Any, right: Any) -> Any:
    """In each lane, the dot product of that lane of two vectors, of float32 or of int16."""
    sums = _sums_type(left, left.lanes)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _emit_products(builder, left.dtype, context.get_value_type(sums)(None), *arguments)

    return (sums(left, right), build) if left == right else None


@intrinsic(prefer_literal=True)
def _lane_of(_typing: Any, rows: Any, index: Any, lanes: Any) -> Any:
    """The 32 bits at rows.flat[index], in every lane."""
    vector = Vector(rows.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lane = ir.FloatType() if rows.dtype == types.float32 else _INT32
        pointer = address(context, builder, signature, arguments, lane, vector.items // vector.lanes)
        copies = repeated(builder, builder.load(pointer, align=1), vector.lanes)
        return builder.bitcast(copies, context.get_value_type(vector))

    return (vector(rows, index, lanes), build) if rows.layout == "C" else None


@intrinsic(prefer_literal=True)
def _no_sums(_typing: Any, rows: Any, lanes: Any) -> Any:
    vector = _sums_type(rows, lanes.literal_value)
    return vector(rows, lanes), lambda context, *_: context.get_value_type(vector)(None)


@kernel
def aligned(rows: int, width: int, dtype: Any) -> Array:
    """`np.empty` on a cache line's border, for kernels too."""
    spare = np.empty(rows * width + 64, dtype)
    start = (64 - np.int64(spare.ctypes.data) % 64) // spare.itemsize
    return spare[start : start + rows * width].reshape(rows, width)


def as_panels(columns: Array) -> Array:
    """(K, d) columns as `tile_products` reads them: (panels, steps, PANEL lanes), with zeros up to whole groups."""
    each = 4 // columns.itemsize
    whole = np.zeros((padded(len(columns), GROUP), padded(columns.shape[1], each)), columns.dtype)
    whole[: len(columns), : columns.shape[1]] = columns
    if each == 4:
        whole.view(np.uint8)[:] ^= BYTE_BIAS
    lanes = whole.view(np.float32).reshape(len(whole) // PANEL, PANEL, -1).transpose(0, 2, 1)
    out = aligned(len(lanes), lanes[0].size, FLOAT).reshape(lanes.shape)
    out[:] = lanes
    return out.view(columns.dtype)


def wide_rows(rows: Array) -> Array:
    """An aligned copy of an array, whose last axis is padded by zeros to whole wide vectors."""
    *shape, dimension = rows.shape
    lanes = padded(-(-dimension * rows.itemsize // 4), WIDE)
    out = aligned(prod(shape), lanes, FLOAT).reshape(*shape, lanes).view(rows.dtype)
    out[..., :dimension], out[..., dimension:] = rows, 0
    return out


def _products_with(lanes: int) -> tuple[Any, Any]:
    @helper
    def tile_products(rows: Array, tile: tuple[int, int, int, int], panels: Array, panel: int) -> Any:
        """For each of four rows, the vector of its products with a panel's first `lanes` columns.

        Rows of integers must reach to the end of their last lane.
        """
        width, steps, each = rows.shape[1], panels.shape[1], items_in_a_lane(rows)
        a = b = c = d = _no_sums(rows, lanes)
        for step in range(steps):
            keep_rolled()
            at = step * each
            columns = load_lanes(panels, (panel * steps * each + at) * PANEL, lanes)
            a = _add_products(a, columns, _lane_of(rows, tile[0] * width + at, lanes))
            b = _add_products(b, columns, _lane_of(rows, tile[1] * width + at, lanes))
            c = _add_products(c, columns, _lane_of(rows, tile[2] * width + at, lanes))
            d = _add_products(d, columns, _lane_of(rows, tile[3] * width + at, lanes))
        return a, b, c, d

    @helper
    def multiply_panel(rows: Array, panels: Array, panel: int, out: Floats) -> None:
        last, width = len(rows) - 1, out.shape[1]
        for first in range(0, len(rows), TILE):
            tile = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a, b, c, d = tile_products(rows, tile, panels, panel)
            store(out, tile[0] * width + panel * PANEL, as_floats(a))
            store(out, tile[1] * width + panel * PANEL, as_floats(b))
            store(out, tile[2] * width + panel * PANEL, as_floats(c))
            store(out, tile[3] * width + panel * PANEL, as_floats(d))

    return tile_products, multiply_panel


tile_products, _multiply_panel = _products_with(PANEL)
_multiply_half_panel = _products_with(min(PANEL, HALF_GROUP))[1]


@helper
def multiply(rows: Array, panels: Array, out: Floats) -> None:
    """out[i, j] = rows[i] . column j, of `as_panels`. The width of `out` is a multiple of `HALF_GROUP`."""
    for panel in range(out.shape[1] // PANEL):
        _multiply_panel(rows, panels, panel, out)
    if out.shape[1] % PANEL:
        _multiply_half_panel(rows, panels, out.shape[1] // PANEL, out)


@helper
def list_bits(bits: int, base: int, found: Array, count: int) -> int:
    """Append `base` plus the number of each set bit to the `count` in `found`, which has 4 places to spare."""
    place, count = count, count + count_ones(bits)
    while True:  # four at a time, so that the branch is seldom mispredicted
        for ahead in range(4):
            found[np.uint64(place + ahead)] = base + trailing_zeros(bits)
            bits &= bits - 1
        place += 4
        if not bits:
            return count


@helper
def subtract_from_rows(vectors: Array, centre: Array, out: Array) -> None:
    """out[i] = vectors[i] - centre. The rows of `centre` and `out` are padded by zeros to whole wide vectors."""
    dimension, width, items = vectors.shape[1], out.shape[1], WIDE * items_in_a_lane(out)
    for row in range(len(vectors)):
        start, last = row * dimension, width - items
        for j in range(0, last, items):
            keep_rolled()
            store(out, row * width + j, load_lanes(vectors, start + j, WIDE) - load_lanes(centre, j, WIDE))
        end = load_until(vectors, start + last, start + dimension)
        store(out, row * width + last, end - load_lanes(centre, last, WIDE))


@helper
def squared_norm(vector: Floats) -> np.float32:
    squares = np.float32(0)
    for j in range(len(vector)):
        squares += vector[j] * vector[j]
    return squares


@helper
def squared_distance(queries: Floats, query: int, words: Floats, word: int) -> float:
    """Between rows of two arrays that are padded to whole wide vectors."""
    size, squares = words.shape[1], splat_lanes(0.0, WIDE)
    for vector in range(size // WIDE):
        keep_rolled()
        at = vector * WIDE
        gap = load_lanes(queries, query * size + at, WIDE) - load_lanes(words, word * size + at, WIDE)
        squares += as_floats(lane_products(gap, gap))
    return total(squares)
