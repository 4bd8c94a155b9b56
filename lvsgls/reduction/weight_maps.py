"""Fisher and Eigen Weight Maps (Eq. 10-14 and 19-23 of the GLS paper)."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lvsgls.classifiers.spectrum import fix_signs, spectrum
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.component import Component
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.parallel import chunks, parallel_bands, parallel_map, serial_blas
from lvsgls.core.settings import Count, NonNegative

_MOST_REGIONS = 10_000  # the scatters are regions x regions
_NULL_SHARE = 1e-6  # the scatters are sums of float32 products
_CHUNK_FLOATS = 1 << 17  # of the regions, handled at once while they are in the processor's cache


def as_regions(regions: ArrayLike, shape: tuple[int, ...] | None = None) -> Floats:
    """A finite float32 (images, M, D) array, with (M, D) = `shape` if given; no copy if it already is one."""
    array = np.asarray(regions, np.float32, order="C")
    if array.ndim != 3 or array.size == 0 or array.shape[1:] != (shape or array.shape[1:]):
        sizes = ", ".join(map(str, shape or ("regions", "dimension")))
        raise LvsglsError(f"Region features must have the shape (images, {sizes}), not {array.shape}.")
    if not np.vdot(array, array) < np.inf:
        raise LvsglsError("The region features hold NaN, infinite or overflowing values.")
    return array


def as_labels(y: ArrayLike | None, count: int, weighting: str) -> Array:
    """Classes numbered from 0; with no `y`, all images are of one."""
    if y is None and weighting == "fisher":
        raise LvsglsError("Fisher weight maps need labels: give y, or use weighting=eigen.")
    if y is not None and np.shape(y) != (count,):
        raise LvsglsError(f"There are {count} images, but the labels have the shape {np.shape(y)}.")
    return np.zeros(count, np.intp) if y is None else np.unique(y, return_inverse=True)[1]


def _batches(regions: Floats, count: int) -> list[slice]:
    return chunks(count, max(1, _CHUNK_FLOATS // regions[0].size))


def _squares(deviations: Floats, scales: Floats | None) -> Array:
    """The sum of F F' over a stack of F, which is scaled in place."""
    if scales is not None:
        deviations *= scales
    return (deviations @ deviations.mT).sum(axis=0, dtype=np.float64)


@serial_blas()
def region_scatters(
    regions: Floats, labels: Array, rows: Array, scales: Floats | None
) -> tuple[Array, Array]:
    """Eq. 21 and 22, both (M, M), over the images numbered `rows`. (D,) `scales` multiply the features."""

    def of_class(members: Array) -> tuple[Floats, Array]:
        mean, within = np.zeros(regions.shape[1:], np.float32), np.zeros((regions.shape[1],) * 2)
        for member in members:
            mean += regions[member]
        mean /= len(members)
        for batch in _batches(regions, len(members)):
            deviations = regions[members[batch]]
            deviations -= mean
            within += _squares(deviations, scales)
        return mean, within

    classes, counts = np.unique(labels[rows], return_counts=True)
    means, withins = zip(
        *parallel_map(of_class, [rows[labels[rows] == label] for label in classes]), strict=True
    )
    priors = (counts / len(rows)).astype(np.float32)
    spread = np.stack(means)
    spread -= np.tensordot(priors, spread, 1)
    spread *= np.sqrt(priors)[:, None, None]
    return np.sum(withins, axis=0) / len(rows), _squares(spread, scales)


@serial_blas()
def weighted_sums(regions: Floats, maps: Array, rows: Array | None = None) -> Floats:
    """Eq. 13-14 for all images, or those numbered `rows`, as (images, maps, D)."""
    rows = np.arange(len(regions)) if rows is None else rows
    out, weights = (
        np.empty((len(rows), len(maps), regions.shape[2]), np.float32),
        maps.astype(np.float32, "C"),
    )
    parallel_bands(
        lambda start, stop: _weigh(weights, regions, rows[start:stop], out[start:stop]),
        len(rows),
        len(rows) * regions[0].size,
    )
    return out


@kernel
def _weigh(weights: Floats, regions: Floats, rows: Array, out: Floats) -> None:
    """NumPy would first copy the chosen images, which takes longer than the products."""
    for index in range(len(rows)):
        np.dot(weights, regions[rows[index]], out[index])


class WeightMaps(TransformerMixin, Component):
    """Learn weightings of M regions, and turn (N, M, D) region features into (N, maps * D).

    Parameters
    ----------
    maps : int, optional
        How many to keep; all by default.
    weighting : {"fisher", "eigen"}, default "fisher"
        Fisher maps solve Eq. 23 of the GLS paper with w' Sigma_W w = 1. Eigen maps are the total scatter's unit
        eigenvectors, and need no labels.
    shrinkage : float, default 0
        Adds that share of Sigma_W's mean eigenvalue to its diagonal. For Fisher maps only.

    Attributes
    ----------
    maps_ : ndarray of shape (maps, M)
        Best first, with fewer rows where regions do not vary.
    eigenvalues_ : ndarray of shape (maps,)

    Examples
    --------
    >>> regions = np.random.default_rng(0).normal(size=(40, 4, 6))
    >>> regions[20:, 2] += 3  # only region 2 tells the classes apart
    >>> maps = lvsgls.WeightMaps(1).fit(regions, [0] * 20 + [1] * 20)
    >>> int(maps.maps_[0].argmax()), maps.transform(regions).shape
    (2, (40, 6))
    """

    maps: Count | None = None
    weighting: Literal["fisher", "eigen"] = "fisher"
    shrinkage: NonNegative = 0.0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check()
        if self.shrinkage and self.weighting == "eigen":
            raise LvsglsError("shrinkage applies to Fisher maps only: leave it at 0 with weighting=eigen.")
        regions = as_regions(X)
        return self.fit_rows(regions, as_labels(y, len(regions), self.weighting), np.arange(len(regions)))

    @serial_blas()
    def fit_rows(self, regions: Floats, labels: Array, rows: Array, scales: Floats | None = None) -> Self:
        """`fit` to the images numbered `rows` of checked arrays, with the features times (D,) `scales`."""
        if regions.shape[1] > _MOST_REGIONS:
            raise LvsglsError(
                f"The grid has {regions.shape[1]:,} regions, and weight maps take at most {_MOST_REGIONS:,}. "
                "Use a coarser grid, or weighting=none."
            )
        within, between = region_scatters(regions, labels, rows, scales)
        identity = np.eye(len(within))
        # With one image a class nothing varies within, and Fisher's maps become the total scatter's.
        if self.weighting == "fisher" and np.trace(within) > _NULL_SHARE**2 * np.trace(between):
            values, vectors = spectrum(within + self.shrinkage * np.trace(within) / len(within) * identity)
            whitening = (vectors / np.sqrt(values))[:, values > _NULL_SHARE * values[0]]
            target = whitening.T @ between @ whitening
        else:
            whitening, target = identity, within + between
        values, vectors = np.linalg.eigh(target)
        self.eigenvalues_ = values[::-1][: self.maps].copy()
        self.maps_ = fix_signs((whitening @ vectors).T[::-1][: self.maps].copy())
        self.region_shape_ = list(regions.shape[1:])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        sums = weighted_sums(as_regions(X, tuple(self.region_shape_)), self.maps_)
        return sums.reshape(len(sums), -1)
