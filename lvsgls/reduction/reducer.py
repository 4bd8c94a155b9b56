"""From region features to one short vector: weight maps, then PCA (Eq. 13-15 of the GLS paper)."""

from copy import copy
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import chunks, parallel_map
from lvsgls.core.settings import Count, NonNegative
from lvsgls.reduction.pca import PCA
from lvsgls.reduction.weight_maps import WeightMaps, as_labels, as_regions, weighted_sums

Weighting = Literal["fisher", "eigen", "none"]
USUAL_COMPONENTS = 2000  # the most that validation chooses
_BATCH = 512
_SPREAD_FLOOR = 0.01  # of the mean spread, so that a nearly constant feature is not blown up


class RegionReducer(TransformerMixin, Component):
    """Turn (N, M, D) region features into (N, components).

    The columns are nested: the first k are the result for a PCA size of k. `components` is the most to keep,
    and None leaves out the PCA. Sizes larger than what exists are clipped.

    Two options are not the paper's. `standardize` divides each of the D features by its spread over the
    images, pooled over the regions. `map_decay` scales each Fisher map by that power of its eigenvalue over
    the first's, so that weak maps add less noise.
    """

    weighting: Weighting = "fisher"
    maps: Count | None = None
    components: Count | None = USUAL_COMPONENTS
    standardize: bool = False
    map_decay: NonNegative = 0.0
    map_shrinkage: NonNegative = 0.0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check()
        regions = as_regions(X)
        rows = np.arange(len(regions))
        self.fit_maps(regions, as_labels(y, len(regions), self.weighting), rows)
        self.pca_ = (
            PCA(self.components).fit_overwriting(self.weighted(regions, rows)) if self.components else None
        )
        return self

    def fit_maps(self, regions: Floats, labels: Array, rows: Array) -> Self:
        """Fit all but the PCA to the images numbered `rows` of checked arrays."""
        self.region_shape_ = list(regions.shape[1:])
        self.scales_ = _inverse_spreads(regions, rows) if self.standardize else None
        self.maps_: Array | None = None
        if self.weighting != "none":
            maps = WeightMaps(self.maps, self.weighting, self.map_shrinkage)
            self.maps_ = maps.fit_rows(regions, labels, rows, self.scales_).maps_
            strengths = np.maximum(maps.eigenvalues_, np.finfo(np.float32).tiny)
            self.gains_ = (strengths / strengths[0]) ** (self.map_decay if self.weighting == "fisher" else 0)
        return self

    def weighted(self, regions: Floats, rows: Array, maps: slice = slice(None)) -> Floats:
        """What the PCA takes, in a new array, for the images numbered `rows` and a range of the maps."""
        if self.maps_ is None:
            sums = regions[rows]
        else:
            sums = weighted_sums(regions, (self.gains_[:, None] * self.maps_)[maps], rows)
        if self.scales_ is not None:
            sums *= self.scales_
        return sums.reshape(len(rows), -1)

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        regions = as_regions(X, tuple(self.region_shape_))
        rows = np.arange(len(regions))
        if (pca := self.pca_) is None:
            return self.weighted(regions, rows)
        out = np.empty((len(rows), len(pca.components_)), np.float32)

        def reduce(batch: slice) -> None:
            out[batch] = pca.project(self.weighted(regions, rows[batch]))

        parallel_map(reduce, chunks(len(rows), _BATCH))
        return out

    def truncated(self, pca: int | None) -> Self:
        """A fitted copy that gives only the first `pca` columns (None: all)."""
        kept = copy(self)
        if self.pca_ is not None and pca is not None:
            kept.pca_ = self.pca_.truncated(pca)
        return kept

    @property
    def weight_maps(self) -> Array | None:
        """The (maps, M) weights of the regions, if there are any."""
        return self.maps_


def _inverse_spreads(regions: Floats, rows: Array) -> Floats:
    spreads = np.empty(regions.shape[2])
    # Blocks of features keep their sums in the processor's cache.
    parallel_map(
        lambda block: _spreads(regions, rows, block.start, spreads[block]), chunks(len(spreads), 1024)
    )
    return (1 / (spreads + (_SPREAD_FLOOR * spreads.mean() or 1))).astype(np.float32)


@kernel
def _spreads(regions: Floats, rows: Array, first: int, out: Array) -> None:
    """For features from `first` on: the root of the variance over images, averaged over regions."""
    count, width = regions.shape[1], len(out)
    sums, squares = np.zeros(width), np.zeros(width)
    for region in range(count):
        origin = regions[rows[0], region, first:]
        for row in rows:
            values = regions[row, region, first:]
            for k in range(width):
                deviation = np.float64(values[k] - origin[k])
                sums[k] += deviation
                squares[k] += deviation * deviation
        for k in range(width):
            squares[k] -= sums[k] * sums[k] / len(rows)
            sums[k] = 0
    for k in range(width):
        out[k] = np.sqrt(max(squares[k], 0) / (len(rows) * count))
