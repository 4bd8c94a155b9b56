"""The GLS paper's encoders: moments of the descriptors in a grid of regions, weight maps and PCA."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.classifiers.base import AUTO_SHRINKAGES
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Auto, Between, Count, NonNegative
from lvsgls.encoders.autocorrelation import (
    LARGEST_FEATURE,
    ORIGIN,
    Displacements,
    Distances,
    Offsets,
    Order,
    displacement_offsets,
    feature_size,
    moments,
)
from lvsgls.encoders.base import Encoder
from lvsgls.encoders.geometry import Geometry, geometric_moments, geometric_size
from lvsgls.reduction.pca import PCA
from lvsgls.reduction.reducer import USUAL_COMPONENTS, RegionReducer, Weighting
from lvsgls.reduction.selection import choose_dimensions
from lvsgls.reduction.weight_maps import as_labels, as_regions

Power = Annotated[float, Between(0.01, 1)]
_DESCRIPTOR_SAMPLE = 50_000


def _signed_power(values: Floats, power: float) -> None:
    """In place. The default goes through square roots, which are many times as fast as a general power."""
    sizes = np.abs(values)
    if power == 0.75:
        np.sqrt(sizes, out=sizes)
        sizes *= np.sqrt(sizes)
    else:
        sizes **= float(power)
    np.copysign(sizes, values, out=values)


class RegionEncoder(Encoder):
    """Region features on a grid, reduced by weight maps and PCA. docs/gls.md explains each setting."""

    grid: Count | Literal["cells"] = 4
    displacements: Displacements = "paper"
    distance: Distances = 1
    weighting: Weighting = "fisher"
    maps: Count | Auto = "auto"
    pca: Count | Auto | None = "auto"
    order: Order = 1
    parts: Count = 1
    descriptor_pca: Count | None = None
    geometry: Geometry = "none"
    center: bool = True
    power: Power = 0.75
    standardize: bool = True
    map_decay: NonNegative = 0.75
    map_shrinkage: NonNegative = 0.0

    def offsets(self) -> Offsets:
        """The (dy, dx) of each product that is averaged."""
        raise NotImplementedError

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        displacement_offsets(self.displacements, self.distance, prefix)
        if self.order == 2 and self.geometry != "none":
            raise LvsglsError(f"{prefix}geometry={self.geometry} is defined for {prefix}order=1 only.")
        if self.parts > 1 and self.descriptor_pca:
            raise LvsglsError(
                f"{prefix}descriptor_pca mixes the descriptor's parts, so it needs {prefix}parts=1."
            )

    def sample_size(self) -> int:
        return _DESCRIPTOR_SAMPLE if self.descriptor_pca else 0

    def learn(self, sample: Floats, seed: int) -> None:
        if self.descriptor_pca:
            self.descriptor_axes_ = PCA(self.descriptor_pca).fit(sample.astype(np.float32, copy=False))

    def encoding_settings(self) -> dict[str, Any]:
        settings = {key: getattr(self, key) for key in ("grid", "descriptor_pca", "power")}
        if offsets := self.offsets():
            settings |= {key: getattr(self, key) for key in ("order", "parts", "geometry", "center")}
        return settings | {"offsets": [list(offset) for offset in offsets]}

    def encoding_shape(self, dimension: int) -> tuple[int, ...]:
        """(M, D); M is 0 for grid="cells", where it depends on the descriptor."""
        d, count = min(self.descriptor_pca or dimension, dimension), len(self.offsets())
        if count and d % self.parts:
            raise LvsglsError(f"encoder.parts={self.parts} does not divide the descriptor's {d} dimensions.")
        if not count:
            size = d
        elif self.geometry == "none":
            size = self.parts * feature_size(d // self.parts, count, self.order)
        else:
            size = self.parts * geometric_size(d // self.parts, count)
        if count and size > LARGEST_FEATURE:
            remedy = "encoder.order=1" if self.order == 2 else "fewer encoder.displacements"
            raise LvsglsError(
                f"encoder={self.name} would give {size:,} values a region for descriptors of {d} dimensions, "
                f"and the limit is {LARGEST_FEATURE:,}. Use {remedy}, or shorten the descriptors with "
                f"encoder.descriptor_pca={min(24 if self.order == 1 else 8, max(d // 2, 1))}."
            )
        return (0 if self.grid == "cells" else self.grid**2, size)

    def encode(self, descriptors: Floats) -> Floats:
        if self.descriptor_pca:
            descriptors = self._shortened(descriptors, min(self.descriptor_pca, descriptors.shape[2]))
        grid = descriptors.shape[:2] if self.grid == "cells" else (self.grid, self.grid)
        offsets = self.offsets()
        if self.parts == 1 or not offsets:
            features = self._moments(descriptors, grid, offsets)
        else:
            parts = np.split(descriptors, self.parts, axis=2)
            features = np.hstack([self._moments(np.ascontiguousarray(part), grid, offsets) for part in parts])
        if self.power != 1:
            _signed_power(features, self.power)
        return features

    def _shortened(self, descriptors: Floats, size: int) -> Floats:
        """On the learned axes. Zeros stand for axes along which the sample did not vary."""
        projected = self.descriptor_axes_.project(descriptors.reshape(-1, descriptors.shape[2]))
        if projected.shape[1] < size:
            projected = np.pad(projected, ((0, 0), (0, size - projected.shape[1])))
        return projected.reshape(*descriptors.shape[:2], size)

    def _moments(self, descriptors: Floats, grid: tuple[int, int], offsets: Offsets) -> Floats:
        if self.geometry == "none" or not offsets:
            return moments(descriptors, grid, offsets, self.order, self.center)
        return geometric_moments(descriptors, grid, offsets, self.geometry, self.center)

    def reducer(self, maps: int | None) -> RegionReducer:
        """The unfitted reduction for that many maps, which serves every PCA size."""
        components = self.pca and max(USUAL_COMPONENTS, 0 if self.pca == "auto" else self.pca)
        if self.weighting == "none":
            return RegionReducer("none", None, components, self.standardize)
        return RegionReducer(
            self.weighting, maps, components, self.standardize, self.map_decay, self.map_shrinkage
        )

    def choose(
        self, regions: Floats, y: ArrayLike | None, groups: ArrayLike | None, shrinkages: Sequence[float]
    ) -> tuple[int, int | None]:
        """`maps` and `pca`, with "auto" resolved by validation inside these (N, M, D) training images.

        With no weighting, `maps` is M, as in the paper's tables.
        """
        maps = regions.shape[1] if self.weighting == "none" else None if self.maps == "auto" else self.maps
        pca = None if self.pca == "auto" else self.pca
        if maps and self.pca != "auto":
            return maps, pca
        if y is None:
            raise LvsglsError("maps=auto and pca=auto need labels: give y, or set both to numbers.")
        best_maps, best_pca, _ = choose_dimensions(
            self.reducer(maps),
            as_regions(regions),
            as_labels(y, len(regions), self.weighting),
            None if groups is None else np.asarray(groups),
            pca,
            shrinkages,
        )
        return maps or best_maps, best_pca if self.pca == "auto" else pca

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike | None = None, seed: int = 0) -> Self:
        self._fit_regions(X, y, seed)
        return self

    def fit_transform(self, X: Sequence[ArrayLike], y: ArrayLike | None = None, seed: int = 0) -> Floats:
        regions = self._fit_regions(X, y, seed)
        return self.reducer_.transform(regions)

    def transform(self, X: Sequence[ArrayLike]) -> Floats:
        regions = self._regions(X)
        return self.reducer_.transform(regions)

    def _fit_regions(self, X: Sequence[ArrayLike], y: ArrayLike | None, seed: int) -> Array:
        super().fit(X, y, seed)
        regions = self._regions(X)
        self.maps_, self.pca_ = self.choose(regions, y, None, AUTO_SHRINKAGES)
        self.reducer_ = self.reducer(self.maps_).fit(regions, y).truncated(self.pca_)
        return regions

    def _regions(self, X: Sequence[ArrayLike]) -> Floats:
        if self.grid == "cells" and len({np.shape(descriptors)[:2] for descriptors in X}) > 1:
            raise LvsglsError("grid=cells needs descriptor arrays of one size: set grid to a number.")
        return super().transform(X)


class Mean(RegionEncoder):
    """Each region's mean descriptor (Eq. 17): the paper's baseline. It ignores the settings of products."""

    name = "mean"
    weighting: Weighting = "none"
    power: Power = 1.0
    standardize: bool = False

    def offsets(self) -> Offsets:
        return ()


class GLC(RegionEncoder):
    """The mean and Phi(0): generalised local correlation. It ignores `displacements` and `distance`."""

    name = "glc"

    def offsets(self) -> Offsets:
        return ORIGIN


class GLS(RegionEncoder):
    """The mean and all local auto-correlations (Eq. 18)."""

    name = "gls"

    def offsets(self) -> Offsets:
        return ORIGIN + displacement_offsets(self.displacements, self.distance)
