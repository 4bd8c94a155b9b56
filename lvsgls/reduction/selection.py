"""The number of weight maps and the PCA size, chosen by validation inside the training images.

Both are nested. Each fold learns its maps once, the Gram matrix grows map by map, and one decomposition of
it serves every PCA size and shrinkage.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from lvsgls.classifiers.tuning import Fold, tuning_folds
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.linalg import gram
from lvsgls.core.parallel import parallel_map
from lvsgls.core.validation import is_balanced
from lvsgls.reduction.reducer import USUAL_COMPONENTS, RegionReducer

MAP_LADDER = (2, 4, 8, 16, 32, 64)
PCA_LADDER = (30, 100, 200, 400, 700, USUAL_COMPONENTS)
_FALLBACK_MAPS = 4  # where no image can be held out


class Choice(NamedTuple):
    """The sizes under which LDA does best on held-out images."""

    maps: int
    pca: int
    accuracy: float  # NaN where no image can be held out
    folds: list[Fold]  # with that many maps


def fold_ladder(
    reducer: RegionReducer, regions: Floats, labels: Array, fold: tuple[Array, Array], ladder: Sequence[int]
) -> Iterator[Fold]:
    """A fold on its principal axes, for each number of maps of an ascending ladder."""
    order, fitted = np.concatenate(fold), len(fold[0])
    reducer = clone(reducer).fit_maps(regions, labels, fold[0])
    rows, products, used = np.empty((len(order), 0), np.float32), None, 0
    for maps in ladder:
        added = reducer.weighted(regions, order, slice(used, maps))
        added -= added[:fitted].mean(axis=0)
        used = maps
        if products is not None:
            products += gram(added, fitted)
        else:
            rows = np.hstack([rows, added]) if rows.size else added
            if rows.shape[1] <= fitted:
                yield Fold.from_rows(rows, labels[order], fitted)
                continue
            products, rows = gram(rows, fitted), rows[:0].copy()
        yield Fold.from_gram(products, labels[order], fitted)


def choose_dimensions(
    reducer: RegionReducer,
    regions: Floats,
    labels: Array,
    groups: Array | None,
    pca: int | None,
    shrinkages: Sequence[float],
) -> Choice:
    """Choose the reducer's `maps`, and `pca`, where they are None.

    The ladder of maps stops at the first step that brings no gain.
    """
    count, width = regions.shape[1:]
    if reducer.weighting == "none" or reducer.maps:
        ladder = [count if reducer.weighting == "none" else min(reducer.maps or count, count)]
    else:
        ladder = sorted({min(maps, count) for maps in MAP_LADDER})
    has_pca = reducer.components is not None
    sizes = [pca or len(regions)] if pca or not has_pca else list(PCA_LADDER)
    best = Choice(ladder[0] if len(ladder) == 1 else min(_FALLBACK_MAPS, count), sizes[-1], np.nan, [])
    ladders = [fold_ladder(reducer, regions, labels, fold, ladder) for fold in tuning_folds(labels, groups)]
    for maps in ladder if ladders else ():
        folds = [replace(fold, is_balanced=is_balanced(labels)) for fold in parallel_map(next, ladders)]
        score = partial(
            Fold.accuracies, sizes=sizes, shrinkages=shrinkages, dimension=0 if has_pca else maps * width
        )
        accuracies = np.mean(parallel_map(score, folds), axis=0).max(axis=1)
        if accuracies.max() <= best.accuracy:
            break
        # Sizes beyond a fold's rank tie, and all the training images will fill the larger.
        size = sizes[np.flatnonzero(accuracies == accuracies.max())[-1]]
        best = Choice(maps, size, float(accuracies.max()), folds)
    return best._replace(pca=max(1, min(best.pca, best.maps * width, len(regions) - 1)))
