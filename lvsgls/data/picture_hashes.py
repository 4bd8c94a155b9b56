"""Short hashes by which a saved model knows the copies of its training pictures, without holding the pictures.

A hash is the signs of 512 fixed random sums of a picture's lowest frequencies, each of which counts
alike, however faint. The share of bits in which two hashes differ estimates the angle between the pictures' details.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.parallel import chunks, parallel_map, serial_blas
from lvsgls.data.sources import Source
from lvsgls.data.spectra import oriented, read_grey, spectrum

BITS = 512
_SIDE = 48  # frequencies each way. Small pictures get fewer, for compression drowns their finer ones
_LEAST_SIDE = 16
_NOISE = 0.002  # as a share of a picture's range
# Of the share of bits in which copies may differ. Unrelated pictures differ in half.
_LEAST_LIMIT, _MOST_LIMIT = 0.06, 0.3
_MARGIN, _CLOSEST = (
    0.7,
    0.02,
)  # the limit is this share of this quantile of the gaps between different pictures
_SAMPLE = 500


@cache
def _sums(side: int) -> Floats:
    """(frequencies, BITS) signs. Saved models depend on them, so they do not come from NumPy's generators."""
    noise = hashlib.shake_128(b"lvsgls picture hash").digest(side**2 * BITS // 8)
    return _signs(np.frombuffer(noise, np.uint8).reshape(side**2, -1))


def _signs(hashes: Array) -> Floats:
    return np.unpackbits(hashes, axis=-1).astype(np.float32) * 2 - 1


def _hashes(sources: Sequence[Source], orientations: int, side: int) -> Array:
    """(n, orientations, BITS / 8) bytes; zeros for arrays, and for what is unreadable, flat or too small."""
    details = np.zeros((len(sources), orientations, side, side), np.float32)
    for row, source in enumerate(sources):
        grey = read_grey(source, 2 * _SIDE)
        if grey and min(grey.height, grey.width) >= _LEAST_SIDE and 0 < np.ptp(grey.pixels) < np.inf:
            amplitudes = spectrum(grey, side, side) / np.ptp(grey.pixels)
            votes = amplitudes / (abs(amplitudes) + _NOISE)
            details[row] = [oriented(votes, orientation) for orientation in range(orientations)]
    sums = details.reshape(-1, side**2) @ _sums(side)
    return np.packbits(sums.reshape(len(sources), orientations, BITS) > 0, axis=-1)


def _differences(hashes: Array, known: Floats) -> Floats:
    """(n, m) shares of bits in which (n, BITS / 8) bytes differ from (m, BITS) signs."""
    return (1 - _signs(hashes) @ known.T / BITS) / 2


@serial_blas()
def picture_hashes(sources: Sequence[Source], units: Array) -> dict[str, Any]:
    """The (m, BITS / 8) hashes of those sources that have one, sorted, with their side and the limit that tells copies.

    The more alike the pictures of different `units` are, the lower the limit.
    """
    greys = (read_grey(source, 2 * _SIDE) for source in sources[:: len(sources) // 16 + 1])
    size = int(np.median([min(grey.height, grey.width) for grey in greys if grey] or [0]))
    side = _SIDE if size >= 2 * _SIDE else max(8, size // 4)
    hashes = np.vstack(
        parallel_map(lambda part: _hashes(sources[part], 1, side)[:, 0], chunks(len(sources), 16))
    )
    usable = np.flatnonzero(hashes.any(axis=1))
    hashes, firsts = np.unique(hashes[usable], axis=0, return_index=True)
    if not len(hashes):
        return {"hashes": hashes, "side": side, "limit": _LEAST_LIMIT}
    units, known = units[usable][firsts], _signs(hashes)
    gaps = [
        _differences(hashes[row : row + 1], known)[0].min(where=units != units[row], initial=0.5)
        for row in range(0, len(hashes), len(hashes) // _SAMPLE + 1)
    ]
    limit = float(np.clip(_MARGIN * np.quantile(gaps, _CLOSEST), _LEAST_LIMIT, _MOST_LIMIT))
    return {"hashes": hashes, "side": side, "limit": limit}


@serial_blas()
def are_copies(sources: Sequence[Source], hashed: dict[str, Any]) -> Array:
    """(n,) bool: whether each source is, in any orientation, a copy of one of those of `picture_hashes`."""
    if not len(hashed["hashes"]) or not sources:
        return np.zeros(len(sources), bool)
    known = _signs(hashed["hashes"])

    def judged(part: slice) -> Array:
        own = _hashes(sources[part], 8, hashed.get("side", _SIDE))
        nearest = _differences(own.reshape(-1, BITS // 8), known).reshape(len(own), -1).min(axis=1)
        return own.any(axis=(1, 2)) & (nearest < hashed["limit"])

    return np.concatenate(parallel_map(judged, chunks(len(sources), 16)))
