"""Which images a split may use, and which of them must stay together."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.data.clusters import clusters, links

if TYPE_CHECKING:
    from lvsgls.data.dataset import Dataset

TRAIN, TEST, VALIDATION = range(3)  # of the copies of a picture, those on the earliest side are used


def given_sides(dataset: Dataset) -> Array:
    """(n,) TRAIN, TEST or VALIDATION; all TRAIN if no split is given."""
    sides = np.full(len(dataset), TRAIN)
    if dataset.given_split is not None:
        sides[dataset.given_split] = TEST
    if dataset.given_validation is not None:
        sides[dataset.given_validation] = VALIDATION
    return sides


def distinct_images(dataset: Dataset) -> Array:
    """The sorted indices of one of each set of byte-identical images; a given training image if there is one.

    An image that several classes hold goes to the one that has the fewest so far.
    """
    sides = given_sides(dataset)
    _, content, copies = np.unique(dataset.keys, return_inverse=True, return_counts=True)
    keep = copies[content] == 1
    counts = sides != VALIDATION  # a validation set must not change the other sides
    alone = counts & (np.bincount(content, counts)[content] == 1)
    sizes = np.bincount(dataset.labels[alone], minlength=len(dataset.classes)).tolist()
    labels, side_of = dataset.labels.tolist(), sides.tolist()
    twins = defaultdict(list)
    for index in np.flatnonzero(~keep).tolist():
        twins[content[index]].append(index)
    for _, indices in sorted(twins.items()):
        kept = min(indices, key=lambda index: (side_of[index], sizes[labels[index]], labels[index]))
        keep[kept] = True
        sizes[labels[kept]] += bool(counts[kept] and not alone[kept])
    return np.flatnonzero(keep)


def pictures(dataset: Dataset) -> Array:
    """(n,) the first index of each image's picture, which its copies share, byte-identical or not."""
    kinds = [dataset.keys] if dataset.copies is None else [dataset.keys, dataset.copies]
    return clusters(len(dataset), np.vstack([links(kind) for kind in kinds]))


def leaked_images(dataset: Dataset) -> Array:
    """(n,) bool: the given test and validation images that are left out, as copies of an earlier side's."""
    sides, picture = given_sides(dataset), pictures(dataset)
    earliest = np.full(len(dataset), VALIDATION)
    np.minimum.at(earliest, picture, sides)
    return sides > earliest[picture]


def ties(dataset: Dataset) -> Array:
    """(n,) integers from 0, equal for images that groups and any copies, byte-identical ones too, tie together."""
    kinds = [dataset.pictures] if dataset.groups is None else [dataset.pictures, dataset.groups]
    return np.unique(clusters(len(dataset), np.vstack([links(kind) for kind in kinds])), return_inverse=True)[
        1
    ]


def units(dataset: Dataset) -> Array | None:
    """(n,) integers, equal for images that groups and copies tie together; None if nothing ties any.

    A unit stays on one side of every random split and validation. Byte-identical images tie nothing, because
    only one of them is used.
    """
    if dataset.copies is None:
        return dataset.groups
    distinct = distinct_images(dataset)
    pairs = distinct[links(pictures(dataset)[distinct])]
    if (pairs[:, 0] == pairs[:, 1]).all():
        return dataset.groups
    others = dataset.keys if dataset.groups is None else dataset.groups
    return clusters(len(dataset), np.vstack([pairs, links(others)]))
