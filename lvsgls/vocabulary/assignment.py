"""Assign points softly to Gaussians, or wholly to centres, and add up how they differ from them.

A Gaussian's log density is linear in (x^2, x), and the ranking of centres is linear in x. That product is
first taken in 16-bit integers, twice as fast as in floats and within a known margin. Only the few words that
can still matter are then evaluated in float32, so the rounding changes the speed and never the answer.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import helper, kernel
from lvsgls.core.products import TILE, squared_distance, subtract_products, word_panels
from lvsgls.core.simd import (
    LANES,
    largest,
    less_bits,
    load,
    maximum,
    padded,
    splat,
    store,
    total,
)

f32 = np.float32
OVERFLOW = "The descriptors' values are too far apart for float32. Rescale them."
LEAST_WEIGHT = 1e-6  # lighter Gaussians take no part, as in VLFeat
_LENGTH = 32000  # of both rounded vectors: their elements fit int16 and 1.5 times their product int32
_BATCH = 4 * TILE  # points for each reading of the panels
_GROUP = 64  # Gaussians whose comparisons fill one bit mask


def zero_padded(rows: Array) -> Floats:
    """A float32 copy whose last axis is padded by zeros to whole SIMD vectors."""
    out = np.zeros((*rows.shape[:-1], padded(rows.shape[-1])), f32)
    out[..., : rows.shape[-1]] = rows
    return out


def _panels(slopes: Array) -> Array:
    """(K, depth) rows of at most unit length, rounded; negated, as `subtract_products` negates them again."""
    return word_panels(np.rint(slopes * -_LENGTH).astype(np.int16))


class Centres:
    """(K, d) centres, laid out for `accumulate`.

    On one nearest word among a few hundred, this is quicker than `WordIndex`, whose bounds pay off on more.
    """

    def __init__(self, centres: Floats) -> None:
        self.centres = zero_padded(centres)
        middle = self.centres.mean(axis=0, keepdims=True)
        centred = self.centres - middle.astype(np.float64)
        squares = np.square(centred).sum(axis=1)
        radius = np.sqrt(squares.max()) or 1.0
        self.quantized = middle, _panels(centred / radius), squares / 2 * _LENGTH / radius, radius

    def accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        """For each `zero_padded` point and its nearest centre k, add 1 to mass[cell, k] and x - k to sums[cell, k]."""
        _add_residuals(points, cells, self.quantized, self.centres, mass, sums)


class Gaussians:
    """A mixture, laid out for `accumulate`."""

    def __init__(self, weights: Array, means: Array, variances: Array) -> None:
        weights, means, variances = (np.asarray(part, np.float64) for part in (weights, means, variances))
        log_weights = np.where(weights < LEAST_WEIGHT, -np.inf, np.log(np.maximum(weights, LEAST_WEIGHT)))
        log_peaks = log_weights - np.log(2 * np.pi * variances).sum(axis=1) / 2
        self.table = zero_padded(np.stack([means, variances**-0.5], axis=1))
        self.log_peaks = log_peaks.astype(f32)

        # The rounded product works on standardised points, whose elements and squares are of one size.
        centre = weights @ means
        spread = np.sqrt(weights @ (variances + (means - centre) ** 2))
        means, precisions = (means - centre) / spread, spread**2 / variances
        slopes = zero_padded(np.stack([-precisions / 2, means * precisions], axis=1)).reshape(len(means), -1)
        lengths, slots = np.linalg.norm(slopes, axis=1), padded(len(means), _GROUP)
        panels = _panels(slopes / lengths[:, None])
        offsets, gains = np.full(slots, -np.inf, f32), np.zeros(slots, f32)
        offsets[: len(means)] = log_peaks - (means**2 * precisions).sum(axis=1) / 2
        gains[: len(means)] = lengths / _LENGTH**2
        self.quantized = zero_padded(np.stack([centre, 1 / spread])), panels, offsets, gains

    def accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats, threshold: float) -> float:
        """Add `zero_padded` points to their cells' statistics, and return their total log-likelihood.

        With posteriors g and z = (x - mean) / deviation, mass[cell, k] gains g, and sums[cell, k] gains the
        two rows g z and g (z^2 - 1).
        """
        log_cutoff = f32(-np.log(max(threshold, 1e-30)))
        likelihood = _accumulate(
            points, cells, self.quantized, self.table, self.log_peaks, log_cutoff, mass, sums
        )
        if not np.isfinite(likelihood):
            raise LvsglsError(OVERFLOW)
        return likelihood


@helper
def _rounding_bound(depth: int) -> float:
    """The most that rounding moves a product: half a unit an element on both sides, and float32's errors."""
    return (np.sqrt(depth) + 2) * _LENGTH


@helper
def _round_features(
    points: Floats, point: int, standard: Floats, features: Floats, out: Array, row: int
) -> float:
    """Round (u^2, u) of the standardised point u at the common length, and return the true length."""
    width, squares = points.shape[1], splat(0.0)
    for j in range(0, width, LANES):
        value = (load(points, point * width + j) - load(standard, j)) * load(standard, width + j)
        square = value * value
        store(features, j, square)
        store(features, width + j, value)
        squares += square * square + square
    length = np.sqrt(total(squares)) + f32(1e-10)
    scale = f32(_LENGTH) / length
    for j in range(len(features)):
        out[row, j] = np.int32(np.rint(features[j] * scale))
    return length


@helper
def _candidates(
    scores: Floats,
    offsets: Floats,
    gains: Floats,
    length: float,
    error_bound: float,
    log_cutoff: float,
    found: Array,
) -> int:
    """List the Gaussians whose upper bound is within `log_cutoff` of the best lower bound. Overwrites `scores`."""
    scale, margin, lower = splat(length), splat(error_bound), splat(-np.inf)
    slots = len(offsets)
    for k in range(0, slots, LANES):
        gain, offset, score = load(gains, k) * scale, load(offsets, k), load(scores, k)
        lower = maximum(lower, offset + gain * (score - margin))
        store(scores, k, offset + gain * (score + margin))
    limit, count = splat(largest(lower) - log_cutoff), 0
    for group in range(0, slots, _GROUP):
        bits = 0
        for part in range(0, _GROUP, LANES):
            bits |= less_bits(limit, load(scores, group + part)) << part
        while bits:
            found[count] = group + trailing_zeros(bits)
            bits &= bits - 1
            count += 1
    return count


@helper
def _deviations(points: Floats, point: int, table: Floats, gaussian: int, out: Floats, row: int) -> float:
    """Store z = (x - mean) / deviation, and return its squared norm."""
    width, squares = points.shape[1], splat(0.0)
    for vector in range(width // LANES):
        j = vector * LANES
        at = 2 * gaussian * width + j
        z = (load(points, point * width + j) - load(table, at)) * load(table, at + width)
        store(out, row * width + j, z)
        squares += z * z
    return total(squares)


@helper
def _add_moments(deviations: Floats, row: int, posterior: float, sums: Floats, slot: int) -> None:
    width, share = deviations.shape[1], splat(posterior)
    for vector in range(width // LANES):
        z, at = load(deviations, row * width + vector * LANES), 2 * slot * width + vector * LANES
        store(sums, at, load(sums, at) + share * z)
        store(sums, at + width, load(sums, at + width) + (share * z * z - share))


@kernel
def _accumulate(
    points: Floats,
    cells: Array,
    quantized: tuple[Floats, Array, Floats, Floats],
    table: Floats,
    log_peaks: Floats,
    log_cutoff: float,
    mass: Floats,
    sums: Floats,
) -> float:
    standard, panels, offsets, gains = quantized
    width, slots = points.shape[1], len(offsets)
    error_bound = f32(_rounding_bound(2 * width))
    features, lengths = np.empty(2 * width, f32), np.empty(_BATCH, f32)
    rounded, products = np.zeros((_BATCH, 2 * width), np.int16), np.zeros((_BATCH, slots), np.int32)
    scores, found = np.empty(slots, f32), np.empty(slots, np.uint32)
    deviations, likelihood = np.empty((slots, width), f32), 0.0
    zeros = np.zeros(slots, np.int32)
    for first in range(0, len(points), _BATCH):
        batch = min(_BATCH, len(points) - first)
        for row in range(batch):
            lengths[row] = _round_features(points, first + row, standard, features, rounded, row)
        subtract_products(zeros, rounded, _BATCH, panels, 0, len(panels), products)
        for row in range(batch):
            for k in range(slots):
                scores[k] = products[row, k]
            count = _candidates(scores, offsets, gains, lengths[row], error_bound, log_cutoff, found)
            best, density, cell = f32(-np.inf), f32(0), cells[first + row]
            for i in range(count):
                squares = _deviations(points, first + row, table, found[i], deviations, i)
                scores[i] = log_peaks[found[i]] - f32(0.5) * squares
                best = max(best, scores[i])
            for i in range(count):
                scores[i] = np.exp(scores[i] - best) if scores[i] >= best - log_cutoff else f32(0)
                density += scores[i]
            for i in range(count):
                if scores[i]:
                    mass[cell, found[i]] += scores[i] / density
                    _add_moments(deviations, i, scores[i] / density, sums, cell * len(table) + found[i])
            likelihood += best + np.log(density)
    return likelihood


@helper
def _nearest(
    points: Floats,
    point: int,
    centres: Floats,
    products: Array,
    offsets: Array,
    error_bound: int,
    scores: Array,
) -> int:
    """The centre whose score leads by more than `error_bound`; failing that, the truly nearest of the leaders."""
    slots, leaders = len(offsets), splat(-(2**31))
    for vector in range(slots // LANES):
        some = load(products, point % _BATCH * slots + vector * LANES) - load(offsets, vector * LANES)
        store(scores, vector * LANES, some)
        leaders = maximum(leaders, some)
    best = largest(leaders)
    limit, nearest, rivals = splat(best - error_bound), 0, 0
    for group in range(slots // _GROUP):
        bits = 0
        for part in range(0, _GROUP, LANES):
            bits |= less_bits(limit, load(scores, group * _GROUP + part)) << part
        rivals += (bits != 0) + (bits & bits - 1 != 0)
        nearest += (bits != 0) * (group * _GROUP + trailing_zeros(bits))
    if rivals != 1:
        least, nearest = f32(np.inf), 0
        for centre in range(len(centres)):
            if scores[centre] > best - error_bound:
                distance = squared_distance(points, point, centres, centre)
                if distance < least:
                    least, nearest = distance, centre
    return nearest


@kernel
def _add_residuals(
    points: Floats,
    cells: Array,
    quantized: tuple[Floats, Array, Array, float],
    centres: Floats,
    mass: Floats,
    sums: Floats,
) -> None:
    middle, panels, half_squares, radius = quantized
    width, slots = points.shape[1], -(-len(centres) // _GROUP) * _GROUP
    farthest = f32(radius * radius)
    for point in range(len(points)):
        farthest = max(farthest, squared_distance(points, point, middle, 0))
    scale, error_bound = f32(_LENGTH / np.sqrt(farthest)), np.int32(2 * _rounding_bound(width))
    offsets = np.full(slots, 2**31 - 1, np.int32)  # padding scores under every centre
    for centre in range(len(centres)):
        offsets[centre] = half_squares[centre] * scale
    rounded, products = np.zeros((_BATCH, width), np.int16), np.zeros((_BATCH, slots), np.int32)
    nearest, scores = np.empty(_BATCH, np.int64), np.empty(slots, np.int32)
    zeros = np.zeros(slots, np.int32)
    for first in range(0, len(points), _BATCH):
        batch = min(_BATCH, len(points) - first)
        for row in range(batch):
            for j in range(width):
                rounded[row, j] = np.int32(
                    np.rint((points[np.uint64(first + row), j] - middle[0, j]) * scale)
                )
        subtract_products(zeros, rounded, _BATCH, panels, 0, len(panels), products)
        for row in range(batch):
            nearest[row] = _nearest(points, first + row, centres, products, offsets, error_bound, scores)
        for row in range(batch):
            cell, centre = cells[first + row], nearest[row]
            mass[cell, centre] += 1
            for j in range(0, width, LANES):
                at = (cell * len(centres) + centre) * width + j
                residual = load(points, (first + row) * width + j) - load(centres, centre * width + j)
                store(sums, at, load(sums, at) + residual)
