"""Products that several kernels share. The 16-bit ones, twice as fast as floats, sieve every nearest-word search."""

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.jit import helper, kernel
from lvsgls.core.simd import LANES, broadcast, load, pair_products, splat, store, total

PANEL = 2 * LANES  # words multiplied at once ...
TILE = 4  # ... by this many rows


@helper
def squared_norm(vector: Floats) -> np.float32:
    squares = np.float32(0)
    for j in range(len(vector)):
        squares += vector[j] * vector[j]
    return squares


def word_panels(words: Array) -> Array:
    """(K, even d) int16 words in the order in which `subtract_products` reads them, padded by zero words."""
    return _interleaved(np.ascontiguousarray(words).view(np.int32)).view(np.int16)


@kernel
def _interleaved(pairs: Array) -> Array:
    out = np.zeros((-(-len(pairs) // PANEL), pairs.shape[1], PANEL), np.int32)  # Numba aligns it for SIMD
    for word in range(len(pairs)):
        for pair in range(pairs.shape[1]):
            out[word // PANEL, pair, word % PANEL] = pairs[word, pair]
    return out


@helper
def subtract_products(
    offsets: Array, rows: Array, count: int, panels: Array, first: int, stop: int, out: Array
) -> None:
    """out[i, w] = offsets[w] - rows[i] . word w in int32, for a range of panels. `count` rows fill whole tiles."""
    width, slots = rows.shape[1], out.shape[1]
    for panel in range(first, stop):
        for tile in range(count // TILE):
            start = tile * TILE * width
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
            for pair in range(width // 2):
                at, of = (panel * width + 2 * pair) * PANEL, start + 2 * pair
                low, high = load(panels, at), load(panels, at + PANEL)
                a, b = broadcast(rows, of), broadcast(rows, of + width)
                c, d = broadcast(rows, of + 2 * width), broadcast(rows, of + 3 * width)
                a0, a1 = a0 + pair_products(a, low), a1 + pair_products(a, high)
                b0, b1 = b0 + pair_products(b, low), b1 + pair_products(b, high)
                c0, c1 = c0 + pair_products(c, low), c1 + pair_products(c, high)
                d0, d1 = d0 + pair_products(d, low), d1 + pair_products(d, high)
            base0, base1 = load(offsets, panel * PANEL), load(offsets, panel * PANEL + LANES)
            at = tile * TILE * slots + panel * PANEL
            for low_sums, high_sums in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
                store(out, at, base0 - low_sums)
                store(out, at + LANES, base1 - high_sums)
                at += slots


@helper
def squared_distance(queries: Floats, query: int, words: Floats, word: int) -> float:
    """Between rows of two arrays that are padded to whole SIMD vectors."""
    size = words.shape[1]
    ours, theirs = query * size, word * size
    even = odd = splat(0.0)
    for pair in range(size // (2 * LANES)):
        at = 2 * LANES * pair
        first = load(queries, ours + at) - load(words, theirs + at)
        second = load(queries, ours + at + LANES) - load(words, theirs + at + LANES)
        even, odd = even + first * first, odd + second * second
    if size & LANES:
        last = load(queries, ours + size - LANES) - load(words, theirs + size - LANES)
        even += last * last
    return total(even + odd)
