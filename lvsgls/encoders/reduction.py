"""From region features to one short vector: weight maps, then PCA (Eq. 13-15 of the GLS paper)."""

from copy import copy
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lvsgls.arrays import Array, Floats
from lvsgls.component import Component
from lvsgls.encoders.pca import PCA
from lvsgls.encoders.weight_maps import WeightMaps, as_labels, as_regions, weighted_sums
from lvsgls.errors import LvsglsError
from lvsgls.parallel import chunks, parallel_map
from lvsgls.settings import Count, NonNegative

Weighting = Literal["fisher", "eigen", "none"]
USUAL_COMPONENTS = 2000  # one decomposition serves every PCA size up to this
_BATCH = 256


class RegionReducer(TransformerMixin, Component):
    """Turn (N, M, D) region features into (N, components).

    The columns are nested: the first k are the result for a PCA size of k. `components` is the most to keep,
    and None leaves out the PCA. Sizes larger than what exists are clipped.
    """

    weighting: Weighting = "fisher"
    maps: Count | None = None
    map_shrinkage: NonNegative = 0.0
    components: Count | None = USUAL_COMPONENTS

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check()
        regions = as_regions(X)
        if y is None and self.weighting == "fisher":
            raise LvsglsError("Fisher weight maps need labels: give y, or use weighting=eigen.")
        rows = np.arange(len(regions))
        self.fit_maps(regions, as_labels(y, len(regions)), rows)
        if self.components is not None:
            self.pca_ = PCA(self.components).fit_overwriting(self.weighted(regions, rows))
        return self

    def fit_maps(self, regions: Floats, labels: Array, rows: Array) -> Self:
        """Fit all but the PCA to the images numbered `rows` of checked arrays."""
        self.region_shape_ = list(regions.shape[1:])
        self.maps_: Array | None = None
        self.pca_: PCA | None = None
        if self.weighting != "none":
            maps = WeightMaps(self.maps, self.weighting, self.map_shrinkage)
            self.maps_ = maps.fit_rows(regions, labels, rows).maps_
        return self

    def weighted(self, regions: Floats, rows: Array, maps: slice = slice(None)) -> Floats:
        """What the PCA takes, in a new array, for the images numbered `rows` and a range of the maps."""
        if self.maps_ is None:
            return regions[rows].reshape(len(rows), -1)
        return weighted_sums(regions, self.maps_[maps], rows)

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
