"""Which sketches make a search cheapest, and whether coarse ones find enough of the true neighbours."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.linalg import gram, matmul
from lvsgls.core.parallel import serial_blas
from lvsgls.core.products import GROUP, HALF_GROUP, REGISTER
from lvsgls.core.simd import WIDE, padded
from lvsgls.vocabulary.sketches import LEADS, Sketcher, Sketches, margin, origin_of
from lvsgls.vocabulary.word_index import WordIndex

Search = Literal["auto", "exact"]
LEAST_COARSE_DIMENSION = 144  # below it, approximation gains little
_MOST_COARSE_NEIGHBORS = 16
_PROBES = 4096  # queries on which recall is measured; with fewer, a search stays exact
_AIMED_RECALL, _LEAST_RECALL = 0.9985, 0.997  # on those, so that other queries get 0.995
_LEAST_OVERLAP = 0.3
_SIZES = 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512
_COARSE_SIZES = 32 - LEADS, 64 - LEADS, 128 - LEADS  # with the leading coordinates they fill whole panels


class SearchPlan(NamedTuple):
    basis: Floats  # (d, m); with m = 0 a sketch has every dimension
    overlap: float | None = None  # for coarse sketches; None where the search is exact

    def sketcher(self, words: Floats) -> Sketcher:
        return Sketcher(words, self.basis, self.overlap is not None)

    def word_index(self, words: Floats) -> WordIndex:
        return WordIndex(words, self.sketcher(words), self.overlap or 1.0)


def probes_of(queries: Floats, count: int = _PROBES) -> Floats:
    """Up to `count` rows, drawn at random: a stride could fall in step with the images."""
    return queries[
        np.sort(np.random.default_rng(0).choice(len(queries), min(count, len(queries)), replace=False))
    ]


class _Option(NamedTuple):
    size: int  # of a sketch; 0 for every dimension
    is_coarse: bool
    tried: float  # words that get their true distance, for each query

    def cost(self, words: Floats, rounds: int, slowness: float) -> float:
        """Of a query in one round, in products of 16 lanes, each of which takes `slowness`."""
        (count, dimension), bytes_ = words.shape, 1 if self.is_coarse else 2
        projection = dimension * padded(self.size, HALF_GROUP) * bytes_ / 32 / rounds
        # Boxes along the principal axes keep out about half the groups, and along raw dimensions few.
        scored = padded(count, GROUP) / GROUP * (0.5 if self.size else 0.9)
        products = projection + scored * (self.size or dimension) * bytes_
        return slowness * products + 50 * scored + self.tried * (130 + dimension * bytes_ / 2)


@serial_blas()
def plan_search(
    words: Floats, queries: Floats, k: int, search: Search = "exact", rounds: int = 1
) -> SearchPlan:
    """The cheapest way to find the k nearest of (K, d) words for vectors like the (n, d) queries.

    With "auto" it may be approximate. Each sketch serves `rounds` searches.
    """
    count, dimension = words.shape
    here = partial(_Option.cost, words=words, rounds=rounds, slowness=WIDE / REGISTER)
    anywhere = partial(here, slowness=1.5)  # a choice that changes results must not depend on the processor
    if dimension <= LEADS or anywhere(_Option(0, False, k)) <= anywhere(_Option(_SIZES[0], False, k)):
        return SearchPlan(np.empty((dimension, 0), np.float32))
    may_be_coarse = (
        search == "auto"
        and dimension >= LEAST_COARSE_DIMENSION
        and len(queries) >= _PROBES
        and k <= min(_MOST_COARSE_NEIGHBORS, count - 1)
    )
    origin, scale = origin_of(words), np.abs(words).max(initial=1e-30)
    moved = (words - origin) / scale
    axes = principal_axes(moved, 128 if may_be_coarse else max(128, padded(dimension // 6, GROUP)))
    with np.errstate(all="ignore"):  # queries may be far from all words
        few = (probes_of(queries, 256 if may_be_coarse else 128) - origin) / scale
        options = list(_options(moved, few, axes, k, may_be_coarse))
    for option in takewhile(lambda option: option.is_coarse, sorted(options, key=anywhere)):
        basis = axes[:, : option.size].copy()
        if overlap := _checked_overlap(words, basis, probes_of(queries), k):
            return SearchPlan(basis, overlap)
    return SearchPlan(
        axes[:, : min((option for option in options if not option.is_coarse), key=here).size].copy()
    )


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
    return _overlap_for(needed)


def _overlap_for(needed: Floats) -> float:
    """Given the overlap that each true neighbour needs in order to be found."""
    return float(np.clip(np.quantile(needed, _AIMED_RECALL, method="higher"), _LEAST_OVERLAP, 1))


def _checked_overlap(words: Floats, basis: Floats, probes: Floats, k: int) -> float | None:
    """None if coarse sketches miss too many of the neighbours that the exact search finds."""
    index = SearchPlan(basis, 1.0).word_index(words)
    sketches = index.sketcher(probes)
    overlap = needed_overlap(index, sketches, k)
    found, true = (
        index.search_blocks([sketches], k, overlap)[0],
        SearchPlan(basis).word_index(words).search(probes, k)[0],
    )
    return overlap if (found[:, :, None] == true[:, None]).any(axis=1).mean() >= _LEAST_RECALL else None


def _options(words: Floats, queries: Floats, axes: Floats, k: int, may_be_coarse: bool) -> Iterator[_Option]:
    """Each size of sketch, fine or coarse, with a count of the words that a few queries would try."""
    word_coordinates, coordinates = matmul(words, axes), queries @ axes
    word_squares, squares = (
        np.einsum("kd,kd->k", words, words),
        np.einsum("nd,nd->n", queries, queries)[:, None],
    )
    distances = word_squares - 2 * queries @ words.T + squares
    ranked = np.partition(distances, min(k, len(words) - 1), axis=1)[:, : k + 1]
    kth, next_one = ranked[:, :k].max(axis=1, keepdims=True), ranked[:, -1:]
    yield _Option(0, False, k)
    fine_sizes = min(_SIZES[0], words.shape[1]), *_SIZES[1:]
    for size, is_coarse in [(size, False) for size in fine_sizes] + [(size, True) for size in _COARSE_SIZES]:
        if size > axes.shape[1] or is_coarse > may_be_coarse:
            continue
        ours, theirs = coordinates[:, :size], word_coordinates[:, :size]
        our_rests = np.sqrt(np.maximum(squares - np.square(ours).sum(axis=1, keepdims=True), 0))
        rests = 2 * our_rests * np.sqrt(np.maximum(word_squares - np.square(theirs).sum(axis=1), 0))
        factor, share = margin(size, True, is_coarse)
        apart = word_squares - 2 * ours @ theirs.T + (1 - share) * squares
        if is_coarse:
            needed = np.nan_to_num(((apart - next_one * factor) / rests)[distances <= kth])
            rests *= _overlap_for(np.append(needed, 0))
        yield _Option(size, is_coarse, max(k, np.count_nonzero(apart - rests <= kth * factor) / len(queries)))


def principal_axes(words: Floats, most: int) -> Floats:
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
