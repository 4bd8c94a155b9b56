"""Each picture's nearest others by their coarse spectra, in any orientation and in near-linear time.

Random cuts divide the pictures into small leaves, several times over, and only those in one leaf are compared.
The cuts see the amplitudes' sizes alone, which no orientation changes.
"""

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.parallel import chunks, parallel_map
from lvsgls.data.spectra import Grey, oriented, spectrum

FREQUENCIES = 16  # of a signature, each way
NEIGHBOURS = 12
_TREES = 8
_LEAF = 256
_ROWS, _COLS = np.indices((FREQUENCIES, FREQUENCIES))
_WHITENING = np.hypot(_ROWS, _COLS).astype(np.float32)  # photographs' amplitudes fall as 1 / frequency
_SIGNS = np.stack([oriented(np.ones_like(_WHITENING), o).ravel() for o in range(4)], axis=1)


def signature(grey: Grey) -> Floats:
    """(16, 16) whitened amplitudes of length 1, or zeros for a flat picture."""
    amplitudes = spectrum(grey, FREQUENCIES, FREQUENCIES) * _WHITENING
    length = np.linalg.norm(amplitudes)
    return amplitudes / length if 0 < length < np.inf else np.zeros_like(amplitudes)


def nearest(signatures: Floats) -> tuple[Array, Floats, Array]:
    """For (n, 16, 16) signatures: (n, k) neighbours, nearest first, their distances and their orientations.

    A distance is 1 less the correlation, with the neighbour in the orientation that fits best.
    """
    found = _likely_neighbours(signatures)

    def measure(part: slice) -> tuple[Array, Floats, Array]:
        own, others = signatures[part], signatures[found[part]]
        others = others.reshape(len(own), -1, FREQUENCIES**2)
        straight = others @ (own.reshape(len(own), -1, 1) * _SIGNS)
        transposed = others @ (own.swapaxes(1, 2).reshape(len(own), -1, 1) * _SIGNS[:, [0, 2, 1, 3]])
        fits = np.concatenate([straight, transposed], axis=2)
        distances = 1 - fits.max(axis=2)
        order = np.argsort(distances, axis=1, kind="stable")
        return tuple(np.take_along_axis(a, order, 1) for a in (found[part], distances, fits.argmax(axis=2)))  # type: ignore[return-value]

    indices, distances, orientations = zip(*parallel_map(measure, chunks(len(found), 128)), strict=True)
    return np.vstack(indices), np.vstack(distances), np.vstack(orientations)


def _likely_neighbours(signatures: Floats) -> Array:
    """(n, k) indices, by the distances between the amplitudes' sizes."""
    count, k = len(signatures), min(NEIGHBOURS, len(signatures) - 1)
    upper = _ROWS <= _COLS
    sizes = np.empty((count, 2 * upper.sum()), np.float32)
    for part in chunks(count, 1024):
        one, other = abs(signatures[part][:, upper]), abs(signatures[part].swapaxes(1, 2)[:, upper])
        sizes[part] = np.hstack([np.maximum(one, other), np.minimum(one, other)])
    sizes -= sizes.mean(axis=0)  # what look-alikes share says nothing
    lengths = np.einsum("ij,ij->i", sizes, sizes)
    trees = _TREES if count > _TREES * _LEAF else 1
    found, gaps = np.empty((count, trees, k), np.int32), np.empty((count, trees, k), np.float32)

    def search(tree: int) -> None:
        for leaf in _leaves(sizes, tree) if trees > 1 else [np.arange(count)]:
            members = sizes[leaf]
            gap = lengths[leaf] / 2 - members @ members.T
            np.fill_diagonal(gap, np.inf)
            best = np.argpartition(gap, k - 1, axis=1)[:, :k]
            found[leaf, tree], gaps[leaf, tree] = leaf[best], np.take_along_axis(gap, best, 1)

    def merge(part: slice) -> Array:
        indices, gap = found[part].reshape(-1, trees * k), gaps[part].reshape(-1, trees * k)
        order = np.argsort(indices, axis=1, kind="stable")
        indices, gap = np.take_along_axis(indices, order, 1), np.take_along_axis(gap, order, 1)
        gap[:, 1:][indices[:, 1:] == indices[:, :-1]] = np.inf
        return np.take_along_axis(indices, np.argpartition(gap, k - 1, axis=1)[:, :k], 1)

    parallel_map(search, range(trees))
    return np.vstack(parallel_map(merge, chunks(count, 1024)))


def _leaves(points: Floats, seed: int) -> list[Array]:
    """Halve the points until few are left, each time across the line between two of them."""
    generator, leaves = np.random.default_rng(seed), [np.arange(len(points))]
    depth = int(np.ceil(np.log2(len(points) / _LEAF)))
    ends = points[generator.integers(len(points), size=(2, depth))]
    for heights in (ends[0] - ends[1]) @ points.T:
        leaves = [
            half for leaf in leaves for half in np.array_split(leaf[heights[leaf].argsort(kind="stable")], 2)
        ]
    return leaves
