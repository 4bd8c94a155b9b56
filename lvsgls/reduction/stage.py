"""Reduction as one stage: choose the sizes left at "auto", fit, and hand the validation folds on."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from lvsgls.classifiers.tuning import AUTO_SHRINKAGES, MOST_ROWS, reused_folds
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.meter import count, stage
from lvsgls.core.parallel import parallel_map
from lvsgls.core.settings import Auto
from lvsgls.core.validation import FoldRows, calibration_folds
from lvsgls.reduction.reducer import USUAL_COMPONENTS, RegionReducer
from lvsgls.reduction.selection import choose_dimensions, fold_ladder
from lvsgls.reduction.weight_maps import as_labels, as_regions

_SHARED_SIZES = (500, 750, USUAL_COMPONENTS)  # one decomposition serves every PCA size up to each
Remember = Callable[[tuple[Any, ...], Callable[[], Any]], Any]


class Reduction(NamedTuple):
    """A fitted reduction. `reducer.truncated(pca)` is the one to keep."""

    reducer: RegionReducer  # with spare components, so that its output serves other PCA sizes too
    maps: int  # with no weighting, the number of regions, as in the paper's tables
    pca: int | None
    held_out: list[FoldRows] | None  # this channel's item of `Classifier.fit`'s `held_out`


def fit_reduction(
    reducer: RegionReducer,
    maps: int | Auto,
    pca: int | Auto | None,
    encodings: Callable[[], ArrayLike],
    y: ArrayLike | None,
    groups: ArrayLike | None = None,
    shrinkages: Sequence[float] = AUTO_SHRINKAGES,
    remember: Remember = lambda _key_values, compute: compute(),
    for_classifier: bool = True,
) -> Reduction:
    """Fit a copy of `reducer`, with `maps` in place of its own, to the (N, M, D) array that `encodings` gives.

    "auto" is chosen by validation of an LDA with those `shrinkages`, in which a group stays on one side.
    `remember(key_values, compute)` may return a stored result; its key must add the encodings and `y` to
    `key_values`. `encodings` is called once at most, and only to compute. Without `for_classifier`,
    `held_out` is None.
    """
    units = None if groups is None else np.asarray(groups)
    is_weighted = reducer.weighting != "none"
    reducer = clone(reducer).set_params(maps=maps if is_weighted and maps != "auto" else None)
    reducer.check()

    @cache
    def training() -> tuple[Floats, Array]:
        regions = as_regions(encodings())
        if units is not None and units.shape != (len(regions),):
            raise LvsglsError(f"There are {len(regions)} images, but groups has the shape {units.shape}.")
        return regions, as_labels(y, len(regions), reducer.weighting)

    def choose() -> list[Any]:
        regions, labels = training()
        best = choose_dimensions(reducer, regions, labels, units, None if pca == "auto" else pca, shrinkages)
        size = best.pca if pca == "auto" else pca
        return [best.maps, size, _narrowed(reused_folds(best.folds, labels, units), size)]

    def hold_out() -> list[FoldRows] | None:
        return _narrowed(_reduced_folds(reducer, *training(), units), reducer.components)

    def decompose() -> RegionReducer:
        count("decompositions")
        return clone(reducer).fit(*training())

    def keep(size: int | None) -> None:
        if size and reducer.components:
            reducer.set_params(components=next((most for most in _SHARED_SIZES if most >= size), size))

    size, folds = None if pca == "auto" else pca, None
    keep(size)
    with stage("choose"):
        if pca == "auto" or (is_weighted and maps == "auto"):
            if y is None:
                raise LvsglsError("maps=auto and pca=auto need labels: give y, or set both to numbers.")
            best_maps, size, folds = remember(("choice", reducer, pca, units, list(shrinkages)), choose)
            if is_weighted and maps == "auto":
                reducer.set_params(maps=best_maps)
            keep(size)
        elif for_classifier and y is not None and (is_weighted or pca):
            folds = remember(("held out", reducer, units), hold_out)
    with stage("reduce"):
        fitted = remember(("reducer", reducer), decompose)
    regions = fitted.region_shape_[0]
    held_out = None
    if folds and for_classifier:
        # LDA's scores depend on the ratio of columns to rows, so a fold keeps that.
        width = len(fitted.pca_.components_[:size]) if fitted.pca_ else None
        held_out = [
            FoldRows(fit, held, rows[:, : width and -(-width * len(fit) // len(rows))])
            for fit, held, rows in folds
        ]
    return Reduction(fitted, min(reducer.maps or regions, regions), size, held_out)


def _reduced_folds(
    reducer: RegionReducer, regions: Floats, labels: Array, groups: Array | None
) -> list[FoldRows] | None:
    """Fit the reduction again in each calibration fold. Very many images are not flattered enough to repay it."""
    if len(labels) > MOST_ROWS:
        return None
    maps = [min(reducer.maps or regions.shape[1], regions.shape[1])]
    return parallel_map(
        lambda fold: FoldRows(*fold, next(fold_ladder(reducer, regions, labels, fold, maps)).rows()),
        calibration_folds(labels, groups),
    )


def _narrowed(folds: Sequence[Sequence[Array]] | None, size: int | None) -> list[FoldRows] | None:
    """With the first `size` principal axes. The cache gives the folds back as plain lists."""
    return [FoldRows(fit, held, rows[:, :size]) for fit, held, rows in folds] if folds else None
