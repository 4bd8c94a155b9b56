"""Drawing images by lot.

Each image draws a lot from the seed, the trial and its own content, and the lowest lots of a class are taken
first. So names and order play no part, a smaller draw is a subset of a larger one, and adding or editing one
image moves at most one other in or out.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.data.listing import counted, some

if TYPE_CHECKING:
    from lvsgls.data.dataset import Dataset

Salt = tuple[int, int]  # the seed and the trial


def lots(keys: Array, *salt: int) -> Array:
    """A seeded one-to-one scramble of uint64 keys (SplitMix64's finaliser), the same in any NumPy."""
    mixed = keys ^ np.uint64(int(digest_values(*salt)[:16], 16))
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def unit_keys(keys: Array, units: Array) -> tuple[Array, Array]:
    """A key for each unit, from its images' keys, and each image's index into those."""
    _, unit_of = np.unique(units, return_inverse=True)
    sums = np.zeros(unit_of.max() + 1, np.uint64)
    np.add.at(sums, unit_of, keys)
    return sums, unit_of


def class_sizes(dataset: Dataset, indices: Array) -> Array:
    """The number of these images in each class."""
    return np.bincount(dataset.labels[indices], minlength=len(dataset.classes))


def quotas(amount: int | float | None, sizes: Array) -> Array:
    """The images that a count, a fraction or None (all) asks of each class."""
    if amount is None:
        return sizes
    if amount < 1:
        return np.maximum(1, (amount * sizes + 0.5).astype(np.int64))
    return np.full_like(sizes, min(amount, 2**62))


def first(dataset: Dataset, drawn: Array, quota: Array) -> Array:
    """The first `quota[c]` of the drawn images of each class c."""
    by_class = drawn[np.argsort(dataset.labels[drawn], kind="stable")]
    labels = dataset.labels[by_class]
    return by_class[np.arange(len(labels)) - np.searchsorted(labels, labels) < quota[labels]]


def shortages(dataset: Dataset, sizes: Array, short: Array, noun: str) -> str:
    """The classes that are `short`, smallest first, with their counts."""
    labels = sorted(np.flatnonzero(short), key=lambda label: sizes[label])
    note = " (byte-identical images count once)" if len(np.unique(dataset.keys)) < len(dataset) else ""
    return some([f"class {dataset.classes[c]!r} has {counted(sizes[c], noun)}" for c in labels]) + note
