"""Which sketches make a search cheapest, and whether coarse ones find enough of the true neighbours."""

from typing import Literal, NamedTuple

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.parallel import serial_blas
from lvsgls.core.products import GROUP, HALF_GROUP
from lvsgls.core.simd import padded
from lvsgls.vocabulary.sketches import LEADS, Sketcher, Sketches, margin, origin_of
from lvsgls.vocabulary.word_index import WordIndex

Search = Literal["auto", "exact"]
LEAST_COARSE_DIMENSION = 144  # below it, approximation gains little
_MOST_COARSE_NEIGHBORS = 16
_PROBES = 4096  # queries on which recall is measured; with fewer, a search stays exact
_AIMED_RECALL, _LEAST_RECALL = 0.9985, 0.997  # on those, so that other queries get 0.995
_LEAST_OVERLAP, _USUAL_OVERLAP = 0.3, 0.5
_SIZES = 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512
_COARSE_SIZES = GROUP - LEADS, 2 * GROUP - LEADS  # with the leading coordinates they fill whole panels


class SearchPlan(NamedTuple):
    basis: Floats  # (d, m); with m = 0 a sketch has every dimension
    overlap: float | None = None  # for coarse sketches; None where the search is exact

    def sketcher(self, words: Floats) -> Sketcher:
        return Sketcher(words, self.basis, self.overlap is not None)

    def index(self, words: Floats) -> WordIndex:
        return WordIndex(words, self.sketcher(words), self.overlap or 1.0)


def probes_of(queries: Floats, count: int = _PROBES) -> Floats:
    """Up to `count` rows, drawn at random: a stride could fall in step with the images."""
    return queries[
        np.sort(np.random.default_rng(0).choice(len(queries), min(count, len(queries)), replace=False))
    ]


@serial_blas()
def plan_search(words: Floats, queries: Floats, k: int, search: Search = "exact") -> SearchPlan:
    """The cheapest way to find the k nearest of (K, d) words for vectors like the (n, d) queries.

    With "auto" it may be approximate. The plan is the same on every processor, but for rounding.
    """
    count, dimension = words.shape
    no_basis = np.empty((dimension, 0), np.float32)
    if _cost(count, dimension, 0, k) <= _cost(count, dimension, _SIZES[0], k):
        return SearchPlan(no_basis)
    may_be_coarse = (
        search == "auto"
        and dimension >= LEAST_COARSE_DIMENSION
        and len(queries) >= _PROBES
        and k <= min(_MOST_COARSE_NEIGHBORS, count - 1)
    )
    origin, scale = origin_of(words), np.float32(max(words.max(), -words.min(), 1e-30))
    moved, few = (words - origin) / scale, (probes_of(queries, 128) - origin) / scale
    axes = _principal_axes(
        moved, 2 * GROUP if may_be_coarse else max(2 * GROUP, padded(dimension // 6, GROUP))
    )
    with np.errstate(over="ignore", invalid="ignore"):  # queries that are far from all words
        costs = _costs(moved, few, axes, k, may_be_coarse)
    for size, is_coarse in sorted(costs, key=costs.__getitem__):
        basis = np.ascontiguousarray(axes[:, :size])
        if not is_coarse:
            break
        if overlap := _checked_overlap(words, basis, probes_of(queries), k):
            return SearchPlan(basis, overlap)
    return SearchPlan(basis)


def needed_overlap(index: WordIndex, probes: Sketches, k: int) -> float:
    """The least overlap under which an index finds nearly all that it finds under 1."""
    nearest, distances = index.search_blocks([probes], k + 1, overlap=1.0)
    ours, theirs, words = np.s_[: len(nearest), None], index.sketches, nearest[:, :k]
    products = np.einsum(
        "nm,nkm->nk", probes.codes.astype(np.float32), theirs.codes[words].astype(np.float32)
    )
    factor, share = index.sketcher.margin
    with np.errstate(all="ignore"):
        apart = (
            probes.squares[ours]
            + theirs.squares[words]
            - 2 * probes.units[ours] * theirs.units[words] * products
        )
        # A search that misses a neighbour ends with a radius that reaches the next word.
        limits = (
            distances[:, k:].astype(float) * index.sketcher.gain**2 * factor + share * probes.squares[ours]
        )
        needed = np.nan_to_num((apart - limits) / (2 * probes.rests[ours] * theirs.rests[words]))
    return float(np.clip(np.quantile(needed, _AIMED_RECALL, method="higher"), _LEAST_OVERLAP, 1))


def _checked_overlap(words: Floats, basis: Floats, probes: Floats, k: int) -> float | None:
    """None if coarse sketches miss too many of the neighbours that the exact search finds."""
    index = SearchPlan(basis, 1.0).index(words)
    sketches = index.sketcher(probes)
    overlap = needed_overlap(index, sketches, k)
    found, true = (
        index.search_blocks([sketches], k, overlap)[0],
        SearchPlan(basis).index(words).search(probes, k)[0],
    )
    return overlap if (found[:, :, None] == true[:, None]).any(axis=1).mean() >= _LEAST_RECALL else None


def _cost(count: int, dimension: int, size: int, tried: float, is_coarse: bool = False) -> float:
    """Of one query, in units of 16 lanes' products. About half the groups are scored."""
    projection = dimension * padded(size, HALF_GROUP) / (32 if is_coarse else 16)
    scoring = padded(count, GROUP) / GROUP / 2 * (50 + (size or dimension) * (1 if is_coarse else 2))
    return projection + scoring + tried * (100 + dimension * (0.25 if is_coarse else 0.7))


def _costs(
    words: Floats, queries: Floats, axes: Floats, k: int, may_be_coarse: bool
) -> dict[tuple[int, bool], float]:
    """For each size of sketch, fine or coarse, by counting the words that some queries would try."""
    word_coordinates, coordinates = matmul(words, axes), queries @ axes
    word_squares, squares = np.einsum("kd,kd->k", words, words), np.einsum("nd,nd->n", queries, queries)
    kth = np.partition(word_squares - 2 * queries @ words.T, k - 1, axis=1)[:, k - 1] + squares
    costs = {(0, False): _cost(*words.shape, 0, k)}
    for size, is_coarse in [(size, False) for size in _SIZES] + [(size, True) for size in _COARSE_SIZES]:
        if size <= axes.shape[1] and size < words.shape[1] and is_coarse <= may_be_coarse:
            ours, theirs = coordinates[:, :size], word_coordinates[:, :size]
            our_rests = np.sqrt(np.maximum(squares - np.square(ours).sum(axis=1), 0))
            their_rests = np.sqrt(np.maximum(word_squares - np.square(theirs).sum(axis=1), 0))
            our_rests *= _USUAL_OVERLAP if is_coarse else 1
            products = np.column_stack([ours, our_rests]) @ np.column_stack([theirs, their_rests]).T
            factor, share = margin(size, True, is_coarse)
            limits = kth * factor + (share - 1) * squares
            tried = np.count_nonzero(word_squares - 2 * products <= limits[:, None]) / len(queries)
            costs[size, is_coarse] = _cost(*words.shape, size, max(k, tried), is_coarse)
    return costs


def _principal_axes(words: Floats, most: int) -> Floats:
    """Orthonormal (d, m) axes through the origin, roughly by falling variance."""
    dimension = words.shape[1]
    kept = min(dimension, len(words), most)
    if dimension <= 1.5 * kept:
        frame = np.eye(dimension, dtype=np.float32)
    else:  # two rounds of subspace iteration, from some of the words
        frame = np.linalg.qr(words[:: len(words) // kept][:kept].T)[0]
        for _ in range(2):
            frame = np.linalg.qr(matmul(words.T, matmul(words, frame)))[0]
    rotation = np.linalg.eigh(gram(matmul(words, frame).T.astype(np.float64)))[1]
    return (frame @ rotation[:, ::-1][:, :kept]).astype(np.float32)
