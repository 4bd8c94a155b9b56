"""Assign points softly to Gaussians, or wholly to centres, and add up how they differ from them.

A Gaussian's log density is linear in (x^2, x), and the ranking of centres is linear in x. That product is
first taken in 16-bit integers, twice as fast as in floats and within a known margin. Only the few words that
can still matter are then evaluated in float32, so the rounding changes the speed and never the answer.
"""

from typing import NamedTuple

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import helper, kernel
from lvsgls.core.products import (
    FLOAT,
    GROUP,
    LENGTH,
    aligned,
    as_panels,
    list_bits,
    multiply,
    squared_distance,
    wide_rows,
)
from lvsgls.core.simd import (
    WIDE,
    keep_rolled,
    largest,
    less_bits,
    load_lanes,
    maximum,
    splat_lanes,
    store,
    store_rounded,
    total,
)

f32, u64 = np.float32, np.uint64
OVERFLOW = "The descriptors' values are too far apart for float32. Rescale them."
LEAST_WEIGHT = 1e-6  # lighter Gaussians take no part, as in VLFeat
_BATCH = 32  # points that go through each step together, so that its loop is long and has few branches
_WORD_BITS = 24  # a candidate is its point's row in the batch, above its word's number
_WORD_MASK = 2**_WORD_BITS - 1


def zero_padded(rows: Array) -> Floats:
    """A float32 copy whose last axis is padded by zeros to whole wide vectors."""
    return wide_rows(rows.astype(f32, copy=False))


class _Sieve(NamedTuple):
    """Scores offset + slope . features, where the features are u or (u, u^2) of a standardised point u."""

    standard: Floats  # (2, width): the centre, and the factors that follow its subtraction
    panels: Array  # the slopes, rounded at a common length
    terms: Floats  # (2, words padded to whole groups): the offsets, and what undoes both roundings' lengths


def _sieve(centre: Array, factors: Array, slopes: Array, offsets: Array) -> _Sieve:
    """Of (K, orders, d) slopes."""
    lengths = np.sqrt(np.square(slopes).sum(axis=(1, 2))) + 1e-30
    rounded = np.rint(zero_padded(slopes / lengths[:, None, None]) * LENGTH).astype(np.int16)
    spare = (0, -len(slopes) % GROUP)
    terms = np.pad(offsets, spare, constant_values=-np.inf), np.pad(lengths / LENGTH**2, spare)
    return _Sieve(
        zero_padded(np.stack([centre, factors])),
        as_panels(rounded.reshape(len(slopes), -1)),
        zero_padded(np.stack(terms)),
    )


class Centres:
    """(K, d) centres, laid out for `accumulate`.

    On one nearest word among a few hundred, this is quicker than `WordIndex`, whose bounds pay off on more.
    """

    def __init__(self, centres: Floats) -> None:
        self.centres = zero_padded(centres)
        middle = centres.mean(axis=0)
        centred = centres - middle.astype(np.float64)
        radius = max(np.sqrt(np.square(centred).sum(axis=1).max()), 1e-30) if centred.any() else 1.0
        centred /= radius
        factors, offsets = np.full(len(middle), 1 / radius), -np.square(centred).sum(axis=1) / 2
        self.sieve = _sieve(middle, factors, centred[:, None], offsets)

    def accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        """For each `zero_padded` point and its nearest centre k, add 1 to mass[cell, k] and x - k to sums[cell, k]."""
        _add_residuals(points, cells, self.sieve, self.centres, mass, sums)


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
        slopes = np.stack([means * precisions, -precisions / 2], axis=1)
        self.sieve = _sieve(centre, 1 / spread, slopes, log_peaks - (means**2 * precisions).sum(axis=1) / 2)

    def accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats, threshold: float) -> float:
        """Add `zero_padded` points to their cells' statistics, and return their total log-likelihood.

        With posteriors g and z = (x - mean) / deviation, mass[cell, k] gains g, and sums[cell, k] gains the
        two rows g z and g (z^2 - 1).
        """
        log_cutoff = f32(-np.log(max(threshold, 1e-30)))
        likelihood = _accumulate(
            points, cells, self.sieve, self.table, self.log_peaks, log_cutoff, mass, sums
        )
        if not np.isfinite(likelihood):
            raise LvsglsError(OVERFLOW)
        return likelihood


class _Scratch(NamedTuple):
    features: Floats  # (batch, orders * width)
    rounded: Array
    lengths: Floats  # (batch,) of the features
    scores: Floats  # (batch, padded words)
    limits: Floats  # (batch,)
    found: Array  # the candidates, by row and then by word
    ends: Array  # (batch,) of each row's candidates


@kernel
def _scratch(sieve: _Sieve) -> _Scratch:
    depth, slots = 2 * sieve.panels.shape[1], sieve.terms.shape[1]
    return _Scratch(
        aligned(_BATCH, depth, FLOAT),
        aligned(_BATCH, depth, sieve.panels.dtype),
        np.empty(_BATCH, f32),
        aligned(_BATCH, slots, FLOAT),
        np.empty(_BATCH, f32),
        np.empty(_BATCH * slots + 4, np.int32),
        np.empty(_BATCH, np.int64),
    )


@helper
def _round_features(points: Floats, standard: Floats, scratch: _Scratch) -> None:
    features, lengths = scratch.features, scratch.lengths
    width, depth = points.shape[1], features.shape[1]
    for row in range(len(points)):
        squares = splat_lanes(0.0, WIDE)
        for vector in range(width // WIDE):
            keep_rolled()
            j = vector * WIDE
            value = load_lanes(points, row * width + j, WIDE) - load_lanes(standard, j, WIDE)
            value *= load_lanes(standard, width + j, WIDE)
            square = value * value
            store(features, row * depth + j, value)
            if depth > width:
                store(features, row * depth + width + j, square)
                square += square * square
            squares += square
        lengths[row] = np.sqrt(total(squares)) + f32(1e-10)
    for row in range(len(points)):
        scale = f32(LENGTH) / lengths[row]
        for vector in range(depth // WIDE):
            keep_rolled()
            at = row * depth + vector * WIDE
            store_rounded(scratch.rounded, at, load_lanes(features, at, WIDE) * scale)


@helper
def _list_candidates(points: Floats, sieve: _Sieve, cutoff: float, scratch: _Scratch) -> int:
    """For a batch of points, the words whose score's upper bound is within `cutoff` of the best lower bound."""
    scores, slots = scratch.scores, sieve.terms.shape[1]
    _round_features(points, sieve.standard, scratch)
    multiply(scratch.rounded[: len(points)], sieve.panels, scores)
    # The most that rounding moves a product: half a unit an element on both sides, and float32's errors.
    margin = f32((np.sqrt(scratch.features.shape[1]) + 2) * LENGTH)
    for row in range(len(points)):
        lower, length = splat_lanes(-np.inf, WIDE), scratch.lengths[row]
        for vector in range(slots // WIDE):
            keep_rolled()
            j = vector * WIDE
            offset, gain = load_lanes(sieve.terms, j, WIDE), load_lanes(sieve.terms, slots + j, WIDE) * length
            score = offset + gain * load_lanes(scores, row * slots + j, WIDE)
            lower = maximum(lower, score - gain * margin)
            store(scores, row * slots + j, score + gain * margin)
        scratch.limits[row] = largest(lower) - cutoff
    count = 0
    for row in range(len(points)):
        limit = splat_lanes(scratch.limits[row], GROUP)
        for group in range(slots // GROUP):
            bits = less_bits(limit, load_lanes(scores, row * slots + group * GROUP, GROUP))
            count = list_bits(bits, row << _WORD_BITS | group * GROUP, scratch.found, count)
        scratch.ends[row] = count
    return count


@helper
def _deviation(points: Floats, row: int, table: Floats, gaussian: int, j: int) -> Floats:
    """A wide vector of z = (x - mean) / deviation."""
    width = points.shape[1]
    at = 2 * gaussian * width + j
    gap = load_lanes(points, row * width + j, WIDE) - load_lanes(table, at, WIDE)
    return gap * load_lanes(table, at + width, WIDE)


@helper
def _exp(value: float) -> np.float32:
    """For values from -87 to 0. Unlike the C library's, a loop of it is vectorised."""
    power = np.rint(value * f32(1 / np.log(2)))
    rest, series = f32(np.float64(value) - power * np.log(2)), f32(1)
    for order in range(7, 0, -1):
        series = f32(1) + series * (rest * f32(1 / order))
    return series * np.int32((np.int32(power) + 127) << 23).view(f32)


@helper
def _posteriors(
    points: Floats,
    table: Floats,
    log_peaks: Floats,
    log_cutoff: float,
    found: Array,
    work: Floats,
    out: Floats,
) -> float:
    """Of a batch's candidates. Returns the points' log-likelihood."""
    best, densities = work[0], work[1]
    for row in range(len(points)):
        best[row], densities[row] = -np.inf, 0
    for index in range(len(found)):
        row, gaussian, squares = found[index] >> _WORD_BITS, found[index] & _WORD_MASK, splat_lanes(0.0, WIDE)
        for vector in range(points.shape[1] // WIDE):
            keep_rolled()
            z = _deviation(points, row, table, gaussian, vector * WIDE)
            squares += z * z
        out[index] = log_peaks[u64(gaussian)] - f32(0.5) * total(squares)
        best[u64(row)] = max(best[u64(row)], out[index])
    for index in range(len(found)):
        keep_rolled()
        out[index] -= best[u64(found[index] >> _WORD_BITS)]
    for index in range(len(found)):
        out[index] = _exp(max(out[index], -log_cutoff)) * f32(out[index] >= -log_cutoff)
    for index in range(len(found)):
        keep_rolled()
        densities[u64(found[index] >> _WORD_BITS)] += out[index]
    for index in range(len(found)):
        keep_rolled()
        out[index] /= densities[u64(found[index] >> _WORD_BITS)]
    peaks, product = 0.0, 1.0
    for row in range(len(points)):
        peaks, product = peaks + best[row], product * densities[row]
    return peaks + np.log(product)


@helper
def _add_moments(
    points: Floats, cells: Array, table: Floats, found: Array, posteriors: Floats, mass: Floats, sums: Floats
) -> None:
    width, kept = points.shape[1], 0
    for index in range(len(found)):
        keep_rolled()
        posterior = posteriors[index]
        found[u64(kept)], posteriors[u64(kept)] = found[index], posterior
        kept += posterior > 0
    for index in range(kept):
        row, gaussian, share = found[index] >> _WORD_BITS, found[index] & _WORD_MASK, posteriors[index]
        cell = cells[u64(row)]
        mass[u64(cell), u64(gaussian)] += share
        for vector in range(width // WIDE):
            keep_rolled()
            z = _deviation(points, row, table, gaussian, vector * WIDE)
            at = 2 * (cell * len(table) + gaussian) * width + vector * WIDE
            store(sums, at, load_lanes(sums, at, WIDE) + z * share)
            store(sums, at + width, load_lanes(sums, at + width, WIDE) + (z * share * z - share))


@kernel
def _accumulate(
    points: Floats,
    cells: Array,
    sieve: _Sieve,
    table: Floats,
    log_peaks: Floats,
    log_cutoff: float,
    mass: Floats,
    sums: Floats,
) -> float:
    scratch, likelihood = _scratch(sieve), 0.0
    work, posteriors = np.empty((2, _BATCH), f32), np.empty(len(scratch.found), f32)
    for first in range(0, len(points), _BATCH):
        batch = points[first : first + _BATCH]
        found = scratch.found[: _list_candidates(batch, sieve, log_cutoff, scratch)]
        likelihood += _posteriors(batch, table, log_peaks, log_cutoff, found, work, posteriors)
        _add_moments(batch, cells[first:], table, found, posteriors, mass, sums)
    return likelihood


@helper
def _nearest(points: Floats, row: int, centres: Floats, found: Array, start: int, stop: int) -> int:
    if stop - start == 1:
        return found[u64(start)] & _WORD_MASK
    least, nearest = f32(np.inf), 0
    for index in range(start, stop):
        distance = squared_distance(points, row, centres, found[index] & _WORD_MASK)
        if distance < least:
            least, nearest = distance, found[index] & _WORD_MASK
    return nearest


@kernel
def _add_residuals(
    points: Floats, cells: Array, sieve: _Sieve, centres: Floats, mass: Floats, sums: Floats
) -> None:
    scratch, width = _scratch(sieve), points.shape[1]
    found, ends = scratch.found, scratch.ends
    for first in range(0, len(points), _BATCH):
        batch, start = points[first : first + _BATCH], 0
        _list_candidates(batch, sieve, f32(1e-5), scratch)  # the cutoff covers the offsets' rounding
        for row in range(len(batch)):
            cell, centre = cells[u64(first + row)], _nearest(batch, row, centres, found, start, ends[row])
            mass[u64(cell), u64(centre)] += 1
            start = ends[row]
            for vector in range(width // WIDE):
                keep_rolled()
                j = vector * WIDE
                at = (cell * len(centres) + centre) * width + j
                residual = load_lanes(batch, row * width + j, WIDE) - load_lanes(
                    centres, centre * width + j, WIDE
                )
                store(sums, at, load_lanes(sums, at, WIDE) + residual)
