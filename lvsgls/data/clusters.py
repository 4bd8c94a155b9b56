"""Clusters from links: if A goes with B and B with C, all three go together."""

import numpy as np

from lvsgls.core.arrays import Array


def links(values: Array) -> Array:
    """(n, 2) pairs that link each index to the first with the same value."""
    _, first, kind = np.unique(values, return_index=True, return_inverse=True)
    return np.column_stack([first[kind], np.arange(len(values))])


def clusters(count: int, pairs: Array) -> Array:
    """(count,) the lowest index that the (m, 2) `pairs` connect each index to.

    SciPy has this, but importing it would slow the start of every command.
    """
    roots = np.arange(count)
    while len(pairs := pairs[roots[pairs[:, 0]] != roots[pairs[:, 1]]]):
        ends = roots[pairs]
        np.minimum.at(roots, ends.max(axis=1), ends.min(axis=1))
        while ((above := roots[roots]) != roots).any():
            roots = above
    return roots
