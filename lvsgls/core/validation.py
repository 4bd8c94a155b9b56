"""Folds inside the training images, for every setting that is chosen automatically, and for calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lvsgls.core.arrays import Array

_ENOUGH_HELD_OUT = 500  # rows, which give an accuracy to within about two points
_ENOUGH_OF_A_CLASS = 100


def validation_folds(labels: Array, groups: Array | None = None, count: int = 3) -> list[tuple[Array, Array]]:
    """Up to `count` stratified (fit, held-out) index pairs; a group stays on one side.

    They are dealt in order, with no randomness. A class with a single image or group is never held out, so
    every class is in every fit part; if that leaves nothing to hold out, the list is empty.
    """
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    classes = np.unique(labels, return_inverse=True)[1]
    fold_of_unit = np.full(units.max() + 1, -1)
    for label in range(classes.max() + 1):
        members = np.unique(units[classes == label])
        undealt = members[fold_of_unit[members] < 0]
        fold_of_unit[undealt] = (label + np.arange(len(undealt))) % count
    folds = []
    for fold in range(count):
        held = fold_of_unit[units] == fold
        emptied = np.setdiff1d(classes, classes[~held])
        held &= ~np.isin(units, units[np.isin(classes, emptied)])
        if held.any():
            folds.append((np.flatnonzero(~held), np.flatnonzero(held)))
    return folds


def is_balanced(labels: Array) -> bool:
    """Whether all classes, numbered from 0, have the same number of rows."""
    return not np.ptp(np.bincount(labels))


def calibration_folds(labels: Array, groups: Array | None) -> list[tuple[Array, Array]]:
    """The first validation folds, as many as calibration needs. A rare class needs all its rows held out."""
    folds = validation_folds(labels, groups)
    sizes = np.bincount(labels)
    held = np.zeros(len(sizes), int)
    for used, (_, rows) in enumerate(folds, 1):
        held += np.bincount(labels[rows], minlength=len(sizes))
        if held.sum() >= _ENOUGH_HELD_OUT and (is_balanced(labels) or held.min() >= _ENOUGH_OF_A_CLASS):
            return folds[:used]
    return folds


class FoldRows(NamedTuple):
    """A fold's feature rows, as a reduction gives them that was fitted without the held-out images."""

    fit: Array  # indices of training images
    held: Array
    rows: Array  # (len(fit) + len(held), at most the channel's width), in that order


# For each channel, its rows in each of the `calibration_folds`; None where the training rows serve as they are.
HeldOut = Sequence[Sequence[FoldRows] | None]
