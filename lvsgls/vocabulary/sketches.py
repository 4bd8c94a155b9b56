"""Sketches: short integer stand-ins for vectors, whose products bound the vectors' distances.

A vector is measured from an origin. Its *sketch* is its coordinates on a few orthonormal axes, rounded in a unit
of its own, and its *rest* is the length of what the axes miss. For a query q and a word w,

    |q - w|^2 >= |sketch q - sketch w|^2 + rest_q^2 + rest_w^2 - 2 overlap rest_q rest_w

give or take the rounding, where `overlap` is the cosine between the two missed parts. With 1 it always holds.
*Fine* sketches have 16 bits, and their margin covers the worst rounding. *Coarse* ones have 8 bits, come from
vectors rounded to 16, and their margin covers three standard deviations.
"""

from typing import Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.parallel import serial_blas
from lvsgls.core.products import (
    BYTE,
    BYTE_BIAS,
    FLOAT,
    GROUP,
    HALF_GROUP,
    LENGTH,
    aligned,
    as_panels,
    multiply,
    subtract_from_rows,
    wide_rows,
)
from lvsgls.core.simd import (
    WIDE,
    absolute,
    items_in_a_lane,
    keep_rolled,
    largest,
    load_lanes,
    maximum,
    padded,
    splat_lanes,
    store,
    store_rounded,
    total,
)

f32 = np.float32
LEADS = 8  # coordinates by which words are grouped
_FINE, _COARSE = np.dtype(np.int16), np.dtype(BYTE)
_BATCH = 16  # rows whose chains of dependent operations overlap
_FARTHEST = 1e30  # squared, in lengths of the longest word; a query beyond it is compared with every word
_REST_ERROR = 3e-5  # that float32 leaves in a squared rest, as a share of the vector's square


class Sketches(NamedTuple):
    """Of n vectors. The arrays of one number for each are padded by zeros to whole groups."""

    vectors: Array  # (n, d) as given, or for coarse sketches rounded and padded
    sizes: Array | None  # (n, 2) of rounded vectors: the unit and the square
    codes: Array  # (n, padded m)
    units: Floats
    biases: Array  # what the panels' BYTE_BIAS adds to a product with the codes
    rests: Floats
    squares: Floats  # of sketch and rest together; infinite for a vector that is too far
    leads: Floats  # (LEADS, padded n)


class Margin(NamedTuple):
    """Within a squared distance D of a query, bounds stay under D * factor + share * the query's square."""

    factor: float
    share: float


def margin(width: int, has_rest: bool, is_coarse: bool) -> Margin:
    """For sketches of `width` coordinates.

    Rounding moves a sketch by a share e of its length, and so a radius r by e (2 |q| + r). Then
    (r + x)^2 <= r^2 (1 + t) + x^2 (1 + 1 / t) for any t.
    """
    if is_coarse:
        return Margin(1.02, 6e-4)
    moved = (np.sqrt(width) / 2 + 2) / LENGTH
    squares_error, t = 2e-6 + 4 * _REST_ERROR * has_rest, 24 * moved
    return Margin(
        (1 + t) * (1 + moved) ** 2 + 2 * squares_error + 1e-4, 4 * moved**2 * (1 + 1 / t) + 3 * squares_error
    )


def origin_of(words: Floats) -> Floats:
    """The shortest word. Descriptors crowd about that of a flat patch, and there sketches must be finest."""
    return words[np.einsum("kd,kd->k", words, words).argmin()]


class Sketcher:
    """Sketches vectors that are like the (K, d) `words`, on a (d, m) `basis` or else on every dimension.

    Coarse sketches need a basis of at least `LEADS` axes, by falling variance.
    """

    def __init__(self, words: Floats, basis: Floats | None = None, is_coarse: bool = False) -> None:
        origin, some = origin_of(words), words[:: max(1, len(words) // 256)]
        self.is_coarse, self.gain = is_coarse, 1 / max(float(words.max()), -float(words.min()), 1e-30)
        axes = basis.T if basis is not None and basis.size else None
        self.width = words.shape[1] if axes is None else len(axes)
        self.margin = margin(self.width, axes is not None, is_coarse)
        if axes is None:
            leads = np.argsort(-((some - origin) * f32(self.gain)).var(axis=0))[:LEADS]
        elif is_coarse:
            leads = self.width + np.arange(LEADS)
            with serial_blas():
                axes = np.rint(np.vstack([_hartley(len(axes)) @ axes, axes[:LEADS]]) * LENGTH).astype(
                    np.int16
                )
        else:
            leads, axes = np.arange(min(LEADS, self.width)), axes.astype(f32)
        panels = None if axes is None else as_panels(axes)
        self._frame = wide_rows(origin[None]), f32(self.gain), self.width, leads
        self._axes = (None, panels) if is_coarse else (panels, None)

    def least_slack(self, words: Sketches) -> float:
        """What a limit on the bounds needs beside the margin, for the words' centring and for underflow."""
        return 1e-10 * float(words.squares.max()) + 1e-40 * self.gain**2 + 1e-30

    def __call__(self, vectors: Floats) -> Sketches:
        if vectors.dtype != f32 or not vectors.flags.carray:  # another kind of array would be compiled for
            vectors = np.array(vectors, f32, order="C")
        if not self.is_coarse:
            return Sketches(
                vectors, None, *_sketch(vectors, *self._frame, *self._axes, _FINE, LENGTH, None, None)
            )
        rounded = aligned(len(vectors), padded(vectors.shape[1], 2 * WIDE) // 2, FLOAT).view(np.int16)
        sizes = np.empty((len(vectors), 2))
        return Sketches(
            rounded, sizes, *_sketch(vectors, *self._frame, *self._axes, _COARSE, 127, rounded, sizes)
        )


def _hartley(size: int) -> Array:
    """A rotation that spreads the long leading coordinates over all, so that each fills its byte."""
    angles = 2 * np.pi / size * np.outer(np.arange(size), np.arange(size))
    return (np.cos(angles) + np.sin(angles)) / np.sqrt(size)


@helper
def _scale_row(rows: Floats, row: int, factor: float) -> float:
    """Returns the row's square afterwards."""
    squares = splat_lanes(0.0, WIDE)
    for vector in range(rows.shape[1] // WIDE):
        keep_rolled()
        at = row * rows.shape[1] + vector * WIDE
        values = load_lanes(rows, at, WIDE) * factor
        store(rows, at, values)
        squares += values * values
    return total(squares)


@helper
def _round_row(
    rows: Floats, row: int, width: int, unit: float, out: Array, target: int
) -> tuple[float, float]:
    """Round the first `width` values of a row, a whole number of wide vectors. Returns their sum and square."""
    sums = squares = splat_lanes(0.0, WIDE)
    scale = f32(1) / unit
    for vector in range(width // WIDE):
        keep_rolled()
        values = load_lanes(rows, row * rows.shape[1] + vector * WIDE, WIDE) * scale
        values = store_rounded(out, target * out.shape[1] + vector * WIDE, values)
        sums, squares = sums + values, squares + values * values
    return total(sums), total(squares)


@helper
def _peak_and_square(rows: Floats, row: int, width: int) -> tuple[float, float]:
    peaks = squares = splat_lanes(0.0, WIDE)
    for vector in range(width // WIDE):
        keep_rolled()
        values = load_lanes(rows, row * rows.shape[1] + vector * WIDE, WIDE)
        peaks, squares = maximum(peaks, absolute(values)), squares + values * values
    return largest(peaks), total(squares)


@kernel
def _sketch(
    vectors: Floats,
    origin: Floats,
    gain: float,
    width: int,
    lead_columns: Array,
    axes: Floats | None,
    rounded_axes: Array | None,
    code_type: np.dtype,
    largest_code: int,
    rounded: Array | None,
    sizes: Any,
) -> tuple[Array, Floats, Array, Floats, Floats, Floats]:
    count, slots, wide = len(vectors), -(-len(vectors) // GROUP) * GROUP, -(-width // WIDE) * WIDE
    codes, biases = np.empty((count, wide), code_type), np.zeros(slots, np.int32)
    units, rests, squares = np.zeros(slots, f32), np.zeros(slots, f32), np.zeros(slots, f32)
    leads = np.zeros((LEADS, slots), f32)
    moved = coordinates = aligned(_BATCH, origin.shape[1], FLOAT)
    has_rest = axes is not None or rounded_axes is not None
    if has_rest:
        coordinates = aligned(_BATCH, -(-max(width, lead_columns[-1] + 1) // HALF_GROUP) * HALF_GROUP, FLOAT)
    for first in range(0, count, _BATCH):
        batch = min(_BATCH, count - first)
        subtract_from_rows(vectors[first : first + batch], origin, moved)
        for row in range(batch):
            squares[first + row] = _scale_row(moved, row, gain)
            if not squares[first + row] < _FARTHEST:
                squares[first + row] = np.inf
                for j in range(moved.shape[1]):
                    moved[row, j] = 0
        if rounded is not None:
            for row in range(batch):
                own = first + row
                units[own] = np.sqrt(min(squares[own], f32(_FARTHEST))) / f32(LENGTH) + f32(1e-20)
                store_rounded(rounded, (own + 1) * rounded.shape[1] - WIDE, splat_lanes(0.0, WIDE))
                square = _round_row(moved, row, moved.shape[1], units[own], rounded, own)[1]
                sizes[own, 0] = np.float64(units[own]) / np.float64(gain)
                sizes[own, 1] = square * sizes[own, 0] ** 2
            multiply(rounded[first : first + batch], rounded_axes, coordinates)
            for row in range(batch):
                _scale_row(coordinates, row, units[first + row] / f32(LENGTH))
        if axes is not None:
            multiply(moved[:batch], axes, coordinates)
        for row in range(batch):
            for lead in range(len(lead_columns)):
                leads[lead, np.uint64(first + row)] = coordinates[row, np.uint64(lead_columns[lead])]
            if rounded is not None:
                for lead in range(LEADS):
                    coordinates[row, width + lead] = 0
        for row in range(batch):
            at = np.uint64(first + row)
            peak, square = _peak_and_square(coordinates, row, wide)
            units[at] = max(peak / f32(largest_code), np.sqrt(square) / f32(LENGTH)) + f32(1e-20)
            if has_rest and squares[at] < np.inf:
                rests[at] = np.sqrt(max(squares[at] - square, f32(0)) + f32(_REST_ERROR) * squares[at])
        for row in range(batch):
            at = np.uint64(first + row)
            sum_, square = _round_row(coordinates, row, wide, units[at], codes, first + row)
            if items_in_a_lane(codes) == 4:
                biases[at] = BYTE_BIAS * np.int32(sum_)
            if squares[at] < np.inf:
                squares[at] = square * units[at] * units[at] + rests[at] * rests[at]
    return codes, units, biases, rests, squares, leads
