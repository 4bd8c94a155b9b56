"""Which images are copies of one picture: re-encoded, resized, mirrored, turned, brightened or named so.

Coarse signatures propose pairs (neighbours.py) and details decide (likeness.py). No fixed likeness tells copies
from look-alikes, so a pair is held to a stricter standard the more alike its other neighbours are.
"""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import Unreadable
from lvsgls.core.parallel import chunks, parallel_map, serial_blas
from lvsgls.data.augmentations import named_copies
from lvsgls.data.clusters import clusters, links
from lvsgls.data.likeness import DETAIL, mismatch
from lvsgls.data.neighbours import FREQUENCIES, nearest, signature
from lvsgls.data.sources import Source
from lvsgls.data.spectra import Grey, read_grey
from lvsgls.storage.cache import Cache, NoCache

_CROWD = 9  # the distance to this neighbour is a picture's isolation: about 0.9 for a photograph
_NEAR = 0.3  # a pair is examined if its distance is under this times the isolation squared,
_VERY_NEAR = 0.002  # or under this, if it is among the nearest two
_MISMATCH = 0.04  # is allowed to the most isolated pictures,
_STRICT_MISMATCH = 0.012  # and this to the least


@serial_blas()
def find_copies(sources: Sequence[Source], cache: Cache | None = None) -> Array:
    """(n,) integers that are equal for the copies of one picture, whatever the order of `sources`.

    Descriptor arrays and unreadable files are copies only by their bytes and names.
    """
    cache = cache or NoCache()
    digests = [_digest(source) for source in sources]
    order = sorted(
        (i for i, digest in enumerate(digests) if digest), key=lambda i: (digests[i], sources[i].name)
    )
    hashed = [sources[index] for index in order]
    key = digest_values("copies", [digests[index] for index in order], [source.name for source in hashed])
    copies = len(order) + np.arange(len(sources))
    if order:
        copies[order] = cache.remember(key, lambda: _find(hashed, cache))
    return copies


def _digest(source: Source) -> str:
    with suppress(Unreadable):
        return source.digest
    return ""


def _find(sources: list[Source], cache: Cache) -> Array:
    identical = links(np.array([source.digest for source in sources], "S32"))
    distinct = np.unique(identical[:, 0])
    pictures = [sources[index] for index in distinct]
    alike = np.column_stack([distinct, distinct[_by_pixels(pictures, _signatures(pictures, cache))]])
    return clusters(len(sources), np.vstack([identical, alike, named_copies(sources)]))


def _signatures(sources: list[Source], cache: Cache) -> Floats:
    """(n, 16, 16); zeros for what is unreadable, flat or too small to judge."""
    signatures = np.zeros((len(sources), FREQUENCIES, FREQUENCIES), np.float32)

    def fill(part: slice) -> None:
        for index, source in enumerate(sources[part], part.start):
            if shelf and (stored := shelf.get(source.digest)) is not None:
                signatures[index] = stored
            elif (grey := read_grey(source, 3 * FREQUENCIES)) and min(grey.height, grey.width) >= FREQUENCIES:
                signatures[index] = signature(grey)
                if shelf:
                    shelf.put(source.digest, signatures[index])

    with cache.shelf("signatures") or nullcontext() as shelf:
        parallel_map(fill, chunks(len(sources), 8))
    return signatures


def _by_pixels(sources: list[Source], signatures: Floats) -> Array:
    """(n,) the first index of each source's picture."""

    @lru_cache(maxsize=32)
    def grey(index: int) -> Grey | None:
        return read_grey(sources[index], 3 * DETAIL // 2)

    def is_copy(pair: tuple[int, int, int, float]) -> bool:
        one, other = grey(pair[0]), grey(pair[1])
        return one is not None and other is not None and mismatch(one, other, pair[2]) < pair[3]

    pictures = np.arange(len(sources))
    searched = np.flatnonzero(signatures.any(axis=(1, 2)))
    while len(searched) > 1:
        pairs, ranks, orientations, limits = _candidates(
            signatures if len(searched) == len(signatures) else signatures[searched]
        )
        pairs = searched[pairs]
        for rank in np.unique(ranks):  # nearest first, for most later pairs are then joined already
            rows = np.flatnonzero((ranks == rank) & (pictures[pairs[:, 0]] != pictures[pairs[:, 1]]))
            asked = list(zip(*pairs[rows].T.tolist(), orientations[rows].tolist(), limits[rows], strict=True))
            found = pairs[rows[np.array(parallel_map(is_copy, asked), bool)]]
            pictures = clusters(len(sources), np.vstack([links(pictures), found]))
        # Many copies of one picture crowd its other copies out. Search again with one of them.
        count = len(searched)
        searched, sizes = np.unique(pictures[searched], return_counts=True)
        if sizes.max() == 1 or (sizes.max() < 4 and count > 2 * _CROWD):
            break
    return pictures


def _candidates(signatures: Floats) -> tuple[Array, Array, Array, Floats]:
    """The (m, 2) pairs worth examining, and for each its rank, its orientation and the mismatch allowed."""
    neighbours, distances, orientations = nearest(signatures)
    isolation = distances[:, :_CROWD].max(axis=1).clip(0, 1)
    isolation = np.minimum(isolation[:, None], isolation[neighbours])
    near = distances < _NEAR * isolation**2
    near[:, :2] |= distances[:, :2] < _VERY_NEAR
    ranks, rows = np.nonzero(near.T)
    pairs = np.column_stack([rows, neighbours[rows, ranks]])
    _, once = np.unique(pairs.min(axis=1) * len(signatures) + pairs.max(axis=1), return_index=True)
    rows, ranks = rows[once], ranks[once]
    limits = np.maximum(_STRICT_MISMATCH, _MISMATCH * isolation[rows, ranks] ** 0.2)
    return pairs[once], ranks, orientations[rows, ranks], limits
