"""The GLS paper's encoders: moments of the descriptors in a grid of regions, weight maps and PCA."""

from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.settings import Auto, Between, Count, setting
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
from lvsgls.reduction.stage import Reduction, fit_reduction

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

    grid: Annotated[int, Between(1, 512)] | Literal["cells"] = setting(4, "Grid size", objects=8)
    displacements: Displacements = setting(
        "paper",
        "Displacements",
        values={"paper": "All four", "axes": "Axes", "diagonals": "Diagonals", "none": "None"},
    )
    distance: Distances = setting(1, "Displacement length", objects=3)
    weighting: Weighting = setting(
        "fisher", "Weight maps", values={"fisher": "FWM", "eigen": "EWM", "none": "None"}
    )
    maps: Count | Auto = setting("auto", "Number of weight maps")
    pca: Count | Auto | None = setting("auto", "PCA dimensions")
    order: Order = setting(1, "Order of products")
    parts: Count = setting(1, "Descriptor parts")
    descriptor_pca: Count | None = setting(None, "Descriptor PCA dimensions")
    geometry: Geometry = setting(
        "none", "Matrix function", values={"none": "None", "log": "Logarithm", "sqrt": "Square root"}
    )
    center: bool = setting(True, "Centred products")
    power: Power = setting(0.75, "Signed power")
    standardize: bool = setting(True, "Standardised features")
    map_decay: Annotated[float, Between(0, 100)] = setting(0.75, "Map decay")
    map_shrinkage: Annotated[float, Between(0, 10**6)] = setting(0.0, "Map shrinkage")

    def idle_settings(self) -> Collection[str]:
        idle = {
            "fisher": (),
            "eigen": ("map_decay", "map_shrinkage"),
            "none": ("maps", "map_decay", "map_shrinkage"),
        }
        # One region has one map, and the first map's scale is 1.
        single = ("maps", "map_decay") if self.grid == 1 else ("map_decay",) if self.maps == 1 else ()
        return {*idle[self.weighting], *single}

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
                f"encoder.descriptor_pca={min(24 if self.order == 1 else 8, max(d // 2, 1))}, or use encoder=mean."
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

    def fit_reduction(
        self, encodings: Callable[[], Floats], y: ArrayLike | None, groups: ArrayLike | None, **options: Any
    ) -> Reduction:
        # With no labels to choose by, every axis is kept.
        pca = USUAL_COMPONENTS if y is None and self.pca == "auto" else self.pca
        return fit_reduction(self.reducer(None), self.maps, pca, encodings, y, groups, **options)

    def check_shape(self, encoding: Floats, expected: Sequence[int]) -> None:
        if encoding.shape != tuple(expected):
            raise LvsglsError(
                "Its array differs in size, and grid=cells needs one size: set encoder.grid to a number."
            )


class Mean(RegionEncoder):
    """Each region's mean descriptor (Eq. 17 of the GLS paper): its baseline.

    Parameters
    ----------
    grid, weighting, maps, pca, descriptor_pca, power, standardize, map_decay, map_shrinkage
        As for `GLS`, but by default with no weight maps, no power and no standardising.
    displacements, distance, order, parts, geometry, center
        They concern products, and have no effect here.

    Examples
    --------
    >>> arrays = np.random.default_rng(0).random((6, 8, 8, 3))
    >>> lvsgls.Mean(grid=2, pca=None).fit_transform(arrays).shape
    (6, 12)
    """

    name = "mean"
    title = "Mean"

    weighting: Weighting = "none"
    power: Power = 1.0
    standardize: bool = False

    def offsets(self) -> Offsets:
        return ()

    def idle_settings(self) -> Collection[str]:
        return {*super().idle_settings(), "displacements", "distance", "order", "parts", "geometry", "center"}


class GLC(RegionEncoder):
    """Generalised local correlation: each region's mean descriptor and Phi(0), the products of its elements.

    Parameters
    ----------
    grid, weighting, maps, pca, order, parts, descriptor_pca, geometry, center, power, standardize
        As for `GLS`.
    map_decay, map_shrinkage
        As for `GLS`.
    displacements, distance
        They have no effect here.

    Examples
    --------
    >>> arrays = np.random.default_rng(0).random((6, 8, 8, 3))
    >>> lvsgls.GLC(grid=1, weighting="none", pca=None).fit_transform(arrays).shape  # 3 means and 6 products
    (6, 9)
    """

    name = "glc"
    title = "GLC"

    def offsets(self) -> Offsets:
        return ORIGIN

    def idle_settings(self) -> Collection[str]:
        no_spread = self.grid == "cells" and self.center  # a lone descriptor's covariance is zero
        return {*super().idle_settings(), "displacements", "distance", *["geometry"] * no_spread}


class GLS(RegionEncoder):
    """Each region's mean descriptor and local auto-correlations (Eq. 18), reduced by weight maps and PCA.

    Parameters
    ----------
    grid : int or "cells"
        Regions along each side, up to 512. "cells" makes a region of each descriptor.
    displacements : {"paper", "axes", "diagonals", "none"} or list of (dy, dx)
        The offsets between the two descriptors of a product, in steps of the array.
    distance : int or list of int
        Multiplies the displacements. A list gives the whole set at each distance.
    weighting : {"fisher", "eigen", "none"}
        The kind of weight maps, which sum the regions. Fisher's need labels.
    maps : int or "auto"
        How many weight maps. "auto" chooses by validation on the training images.
    pca : int, "auto" or None
        The dimensions kept. None leaves out the PCA.
    order : {1, 2}
        2 adds products of three, for small descriptors.
    parts : int
        Take the moments of the descriptor's equal parts apart, as for several scales.
    descriptor_pca : int, optional
        Shorten the descriptors first, as GLS of full SIFT needs.
    geometry : {"none", "log", "sqrt"}
        Take the logarithm or the root of the joint moment matrix.
    center : bool
        Subtract the products of the means. The paper does not.
    power : float
        A signed power of the region features. The paper has 1.
    standardize : bool
        Divide each feature by its spread. The paper does not.
    map_decay : float
        Scale each Fisher map by this power of its eigenvalue. The paper has 0.
    map_shrinkage : float
        Regularises the Fisher maps' scatter. The paper has 0.

    Examples
    --------
    >>> arrays = np.random.default_rng(0).random((12, 8, 8, 3))
    >>> lvsgls.GLS(grid=2, maps=2, pca=5).fit_transform(arrays, [0, 1] * 6).shape
    (12, 5)
    """

    name = "gls"
    title = "GLS"

    def offsets(self) -> Offsets:
        return ORIGIN + displacement_offsets(self.displacements, self.distance)

    def idle_settings(self) -> Collection[str]:
        return {*super().idle_settings(), *(["distance"] if len(self.offsets()) == 1 else [])}
