"""Which images are copies of one picture: re-encoded, resized, mirrored, turned, brightened or named so.

Coarse signatures propose pairs (neighbours.py) and details decide (likeness.py). No fixed likeness tells copies
from look-alikes, so a pair is held to a stricter standard the more alike its other neighbours are.
"""

import functools
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import Unreadable
from lvsgls.core.parallel import parallel_map, serial_blas
from lvsgls.data.augmentations import named_copies
from lvsgls.data.clusters import clusters, links
from lvsgls.data.likeness import DETAIL, mismatch
from lvsgls.data.neighbours import FREQUENCIES, nearest, signature
from lvsgls.data.sources import Source
from lvsgls.data.spectra import Grey, read_grey
from lvsgls.storage.cache import Cache, NoCache
from lvsgls.storage.forked_filling import is_worth_forking, store_each

_CROWD = 9  # the distance to this neighbour is a picture's isolation: about 0.9 for a photograph
_NEAR = 0.3  # a pair is examined if its distance is under this times the isolation to the power 1.5,
_VERY_NEAR = 0.002  # or under this, if it is among the nearest two
_MISMATCH = 0.055  # is allowed to the most isolated pictures,
_STRICT_MISMATCH = 0.012  # and this to the least


@serial_blas()
def find_copies(
    sources: Sequence[Source], cache: Cache | None = None, labels: Iterable[Any] | None = None
) -> Array:
    """(n,) integers that are equal for the copies of one picture, whatever the order of `sources`.

    Descriptor arrays and undecodable files are copies only by their bytes and names. With `labels`, names tie
    only images of one class, for a stem may recur between the classes in one folder.
    """
    store = cache or NoCache()
    classes = [""] * len(sources) if labels is None else [str(label) for label in labels]
    rows = [(_digest(source), source.name, label) for source, label in zip(sources, classes, strict=True)]
    order = sorted((index for index, row in enumerate(rows) if row[0]), key=rows.__getitem__)
    copies = len(order) + np.arange(len(sources))
    if order:
        copies[order] = store.remember(
            digest_values("copies", [rows[index] for index in order]),
            lambda: _find([sources[index] for index in order], [classes[index] for index in order], store),
        )
    return copies


def undecoded(sources: Sequence[Source], cache: Cache) -> list[Source]:
    """Those that no search has read, which include all the damaged ones."""
    with cache.feature_store("signatures") or nullcontext() as store:
        return [source for source in sources if not (store and source.digest in store)]


def _digest(source: Source) -> str:
    with suppress(Unreadable):
        return source.digest
    return ""


def _find(sources: list[Source], labels: list[str], cache: Cache) -> Array:
    digests = np.array([source.digest for source in sources], "S32")
    _, firsts, content = np.unique(digests, return_index=True, return_inverse=True)
    distinct = [sources[index] for index in firsts]
    pictures = _by_pixels(distinct, _signatures(distinct, cache))[content]
    return clusters(len(sources), np.vstack([links(pictures), named_copies(sources, labels, pictures)]))


def _signatures(sources: list[Source], cache: Cache) -> Floats:
    """(n, 16, 16); zeros for what is unreadable, flat or too small to judge."""
    signatures = np.zeros((len(sources), FREQUENCIES, FREQUENCIES), np.float32)

    def compute(row: int) -> None:
        if (grey := read_grey(sources[row], 3 * FREQUENCIES)) and min(grey.height, grey.width) >= FREQUENCIES:
            signatures[row] = signature(grey)
            if store:
                store.put(digests[row], signatures[row])

    with cache.feature_store("signatures") or nullcontext() as store:
        digests = [source.digest for source in sources]
        lacking = [row for row, digest in enumerate(digests) if not (store and digest in store)]
        if store and is_worth_forking(len(lacking)) and store.free_bytes > signatures.nbytes:
            store_each(lacking, compute, [store], "Looking for copies")
        found = set(store.read_into(digests, signatures) if store else ())
        lacking = [row for row in range(len(sources)) if row not in found]
        signatures[lacking] = 0  # a damaged entry leaves its bytes
        parallel_map(compute, lacking)
    return signatures


def _by_pixels(sources: list[Source], signatures: Floats) -> Array:
    """(n,) the first index of each source's picture."""

    @functools.lru_cache(maxsize=32)
    def grey(index: int) -> Grey | None:
        return read_grey(sources[index], 3 * DETAIL // 2)

    @functools.cache
    def measured(pair: tuple[int, int, int]) -> float:
        one, other = grey(pair[0]), grey(pair[1])
        return mismatch(one, other, pair[2]) if one and other else np.inf

    pictures = np.arange(len(sources))
    searched = np.flatnonzero(signatures.any(axis=(1, 2)))
    while len(searched) > 1:
        pairs, ranks, orientations, limits = _candidates(signatures[searched])
        pairs = searched[pairs]
        for rank in np.unique(ranks):  # nearest first, for most later pairs are then joined already
            rows = np.flatnonzero((ranks == rank) & (pictures[pairs[:, 0]] != pictures[pairs[:, 1]]))
            asked = list(zip(*pairs[rows].T.tolist(), orientations[rows].tolist(), strict=True))
            found = pairs[rows[np.less(parallel_map(measured, asked), limits[rows])]]
            pictures = clusters(len(sources), np.vstack([links(pictures), found]))
        # Copies crowd each other, which hides the less faithful ones. Search again with one of each picture.
        count, searched = len(searched), np.unique(pictures[searched])
        if len(searched) == count:
            break
    return pictures


def _candidates(signatures: Floats) -> tuple[Array, Array, Array, Floats]:
    """The (m, 2) pairs worth examining, and for each its rank, its orientation and the mismatch allowed."""
    neighbours, distances, orientations = nearest(signatures)
    isolation = distances[:, :_CROWD].max(axis=1).clip(0, 1)
    isolation = np.minimum(isolation[:, None], isolation[neighbours])
    near = distances < _NEAR * isolation**1.5
    near[:, :2] |= distances[:, :2] < _VERY_NEAR
    ranks, rows = np.nonzero(near.T)
    pairs = np.column_stack([rows, neighbours[rows, ranks]])
    _, once = np.unique(pairs.min(axis=1) * len(signatures) + pairs.max(axis=1), return_index=True)
    rows, ranks = rows[once], ranks[once]
    limits = np.maximum(_STRICT_MISMATCH, _MISMATCH * isolation[rows, ranks] ** 0.3)
    return pairs[once], ranks, orientations[rows, ranks], limits
