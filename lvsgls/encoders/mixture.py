"""Mixtures of Gaussians with diagonal covariances, and their sparse posteriors.

A Gaussian's log density is linear in (x^2, x). That product is first taken in 16-bit integers, twice as fast
as in floats and within a known margin. Only the few Gaussians that may then reach `threshold` times the
likeliest one are evaluated in float32, so the rounding changes the speed and never the answer.
"""

from typing import Annotated, Self

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import ArrayLike
from scipy.sparse import csc_array
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lvsgls.arrays import Array, Floats
from lvsgls.component import Component
from lvsgls.encoders.codebook import KMeans
from lvsgls.errors import LvsglsError
from lvsgls.jit import helper, kernel
from lvsgls.parallel import chunks, parallel_map
from lvsgls.settings import Between, Count, Natural, NonNegative, Positive
from lvsgls.simd import LANES, broadcast, less_bits, load, maximum, padded, pair_products, splat, store, total

f32 = np.float32
Threshold = Annotated[float, Between(0, 0.5)]
LEAST_WEIGHT = 1e-6  # lighter Gaussians take no part, as in VLFeat
_LENGTH = 32000  # of both rounded vectors: their elements fit int16 and their product int32
_PANEL = 2 * LANES  # Gaussians scored at once ...
_TILE = 4  # ... against this many points
_BATCH = 4 * _TILE  # points for each reading of the panels
_GROUP = 64  # Gaussians whose comparisons fill one bit mask
_TASK = 16384  # points in one task of EM


class GaussianMixture(DensityMixin, Component):
    """Expectation-maximisation from k-means, until a round gains under `tol` in mean log-likelihood.

    Fitted: `weights_` (K,), `means_` and `variances_` (K, d). No variance falls under `variance_floor` times
    the data's mean variance. A Gaussian under `threshold` times a point's likeliest has no share of that point.
    """

    n_components: Count = 1
    rounds: Natural = 15
    tol: NonNegative = 0.01
    variance_floor: Positive = 1e-3
    threshold: Threshold = 1e-4
    random_state: Natural | None = 0

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self.check()
        points = validate_data(self, X, dtype=f32, order="C")
        floor = self.variance_floor * (points.var(axis=0, dtype=np.float64).mean() or 1.0)
        self._start(points, floor)
        points, previous = widened(points), -np.inf
        for _ in range(self.rounds):
            likelihood, mass, sums = self._expect(points)
            self._maximise(mass, sums[..., : self.n_features_in_], floor)
            if likelihood - previous < self.tol:
                break
            previous = likelihood
        return self

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The rows' mean log-likelihood."""
        check_is_fitted(self)
        return self._expect(widened(validate_data(self, X, dtype=f32, order="C", reset=False)))[0]

    def _start(self, points: Floats, floor: float) -> None:
        clusters = KMeans(self.n_components, rounds=6, random_state=self.random_state).fit(points)
        labels, count = clusters.labels_, len(points)
        sizes = np.bincount(labels, minlength=self.n_components)
        averaging = csc_array((1 / sizes[labels], labels, np.arange(count + 1)), (len(sizes), count)).astype(
            f32
        )
        self.weights_, self.means_ = sizes / count, clusters.cluster_centers_.astype(np.float64)
        self.variances_ = np.maximum(averaging @ np.square(points - clusters.cluster_centers_[labels]), floor)

    def _expect(self, points: Floats) -> tuple[float, Array, Array]:
        gaussians = Gaussians(self.weights_, self.means_, self.variances_)

        def add_up(rows: slice) -> tuple[float, Array, Array]:
            mass, sums = np.zeros((1, self.n_components), f32), np.zeros((1, *gaussians.table.shape), f32)
            cells = np.zeros(rows.stop - rows.start, np.int32)
            return gaussians.accumulate(points[rows], cells, mass, sums, self.threshold), mass[0], sums[0]

        parts = zip(*parallel_map(add_up, chunks(len(points), _TASK)), strict=True)
        likelihood, mass, sums = (np.sum(part, axis=0, dtype=np.float64) for part in parts)
        if not np.isfinite(likelihood):
            raise LvsglsError("The descriptors' values are too far apart for float32. Rescale them.")
        return float(likelihood) / len(points), mass, sums

    def _maximise(self, mass: Array, sums: Array, floor: float) -> None:
        shift, excess = (sums / np.maximum(mass, 1e-30)[:, None, None]).transpose(1, 0, 2)
        self.weights_, self.means_ = mass / mass.sum(), self.means_ + shift * np.sqrt(self.variances_)
        self.variances_ = np.maximum(self.variances_ * (1 + excess - shift**2), floor)


def widened(rows: Array) -> Floats:
    """A float32 copy whose last axis is padded by zeros to whole SIMD vectors."""
    out = np.zeros((*rows.shape[:-1], padded(rows.shape[-1])), f32)
    out[..., : rows.shape[-1]] = rows
    return out


class Gaussians:
    """A mixture, laid out for `accumulate`."""

    def __init__(self, weights: Array, means: Array, variances: Array) -> None:
        weights, means, variances = (np.asarray(part, np.float64) for part in (weights, means, variances))
        log_weights = np.where(weights < LEAST_WEIGHT, -np.inf, np.log(np.maximum(weights, LEAST_WEIGHT)))
        log_peaks = log_weights - np.log(2 * np.pi * variances).sum(axis=1) / 2
        self.table = widened(np.stack([means, variances**-0.5], axis=1))
        self.log_peaks = log_peaks.astype(f32)

        # The rounded product works on standardised points, whose elements and squares are of one size.
        centre = weights @ means
        spread = np.sqrt(weights @ (variances + (means - centre) ** 2))
        means, precisions = (means - centre) / spread, spread**2 / variances
        slopes = widened(np.stack([-precisions / 2, means * precisions], axis=1)).reshape(len(means), -1)
        lengths, slots = np.linalg.norm(slopes, axis=1), padded(len(means), _GROUP)
        rounded = np.zeros((padded(len(means), _PANEL), slopes.shape[1]), np.int16)
        rounded[: len(means)] = np.rint(slopes * (_LENGTH / lengths[:, None]))
        panels = rounded.reshape(-1, _PANEL, slopes.shape[1] // 2, 2).transpose(0, 2, 1, 3).copy()
        offsets, gains = np.full(slots, -np.inf, f32), np.zeros(slots, f32)
        offsets[: len(means)] = log_peaks - (means**2 * precisions).sum(axis=1) / 2
        gains[: len(means)] = lengths / _LENGTH**2
        self.sieve = widened(np.stack([centre, 1 / spread])), panels, offsets, gains

    def accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats, threshold: float) -> float:
        """Add `widened` points to their cells' statistics, and return their total log-likelihood.

        With posteriors g and z = (x - mean) / deviation, mass[cell, k] gains g, and sums[cell, k] gains the
        two rows g z and g (z^2 - 1).
        """
        reach = f32(-np.log(max(threshold, 1e-30)))
        return _accumulate(points, cells, self.sieve, self.table, self.log_peaks, reach, mass, sums)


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
def _multiply(rounded: Array, panels: Array, products: Array) -> None:
    depth, slots = rounded.shape[1], products.shape[1]
    for panel in range(len(panels)):
        for tile in range(_BATCH // _TILE):
            first = tile * _TILE * depth
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
            for pair in range(depth // 2):
                at, of = (panel * depth + 2 * pair) * _PANEL, first + 2 * pair
                left, right = load(panels, at), load(panels, at + _PANEL)
                a, b = broadcast(rounded, of), broadcast(rounded, of + depth)
                c, d = broadcast(rounded, of + 2 * depth), broadcast(rounded, of + 3 * depth)
                a0, a1 = a0 + pair_products(a, left), a1 + pair_products(a, right)
                b0, b1 = b0 + pair_products(b, left), b1 + pair_products(b, right)
                c0, c1 = c0 + pair_products(c, left), c1 + pair_products(c, right)
                d0, d1 = d0 + pair_products(d, left), d1 + pair_products(d, right)
            at = tile * _TILE * slots + panel * _PANEL
            for left, right in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
                store(products, at, left)
                store(products, at + LANES, right)
                at += slots


@helper
def _candidates(
    scores: Floats, offsets: Floats, gains: Floats, length: float, doubt: float, reach: float, found: Array
) -> int:
    """List the Gaussians whose upper bound is within `reach` of the best lower bound. Overwrites `scores`."""
    scale, margin, lower = splat(length), splat(doubt), splat(-np.inf)
    slots = len(offsets)
    for k in range(0, slots, LANES):
        gain, offset, score = load(gains, k) * scale, load(offsets, k), load(scores, k)
        lower = maximum(lower, offset + gain * (score - margin))
        store(scores, k, offset + gain * (score + margin))
    store(scores, slots, lower)
    best = scores[slots]
    for lane in range(1, LANES):
        best = max(best, scores[slots + lane])
    limit, count = splat(best - reach), 0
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
    sieve: tuple[Floats, Array, Floats, Floats],
    table: Floats,
    log_peaks: Floats,
    reach: float,
    mass: Floats,
    sums: Floats,
) -> float:
    standard, panels, offsets, gains = sieve
    width, slots = points.shape[1], len(offsets)
    doubt = f32((np.sqrt(2 * width) + 2) * _LENGTH)  # of a product: half a unit an element, on both sides
    features, lengths = np.empty(2 * width, f32), np.empty(_BATCH, f32)
    rounded, products = np.zeros((_BATCH, 2 * width), np.int16), np.zeros((_BATCH, slots), np.int32)
    scores, found = np.empty(slots + LANES, f32), np.empty(slots, np.uint32)
    deviations, likelihood = np.empty((slots, width), f32), 0.0
    for first in range(0, len(points), _BATCH):
        batch = min(_BATCH, len(points) - first)
        for row in range(batch):
            lengths[row] = _round_features(points, first + row, standard, features, rounded, row)
        _multiply(rounded, panels, products)
        for row in range(batch):
            for k in range(slots):
                scores[k] = products[row, k]
            count = _candidates(scores, offsets, gains, lengths[row], doubt, reach, found)
            best, density, cell = f32(-np.inf), f32(0), cells[first + row]
            for i in range(count):
                squares = _deviations(points, first + row, table, found[i], deviations, i)
                scores[i] = log_peaks[found[i]] - f32(0.5) * squares
                best = max(best, scores[i])
            for i in range(count):
                scores[i] = np.exp(scores[i] - best) if scores[i] >= best - reach else f32(0)
                density += scores[i]
            for i in range(count):
                if scores[i]:
                    mass[cell, found[i]] += scores[i] / density
                    _add_moments(deviations, i, scores[i] / density, sums, cell * len(table) + found[i])
            likelihood += best + np.log(density)
    return likelihood
