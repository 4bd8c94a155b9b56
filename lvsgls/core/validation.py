"""Folds inside the training images, for every setting that is chosen automatically."""

import numpy as np

from lvsgls.core.arrays import Array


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
