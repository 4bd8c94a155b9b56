"""What Fisher vectors and VLAD share: projection, positions, the pyramid and normalisation.

Descriptors stream through in blocks that fit the cache. Each is added once, to its cell in the common
refinement of the pyramid's levels; a region is a sum of cells.
"""

from functools import cached_property
from itertools import product
from typing import Annotated, ClassVar, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import helper, kernel
from lvsgls.core.limits import Weight, check_array_size
from lvsgls.core.linalg import matmul
from lvsgls.core.parallel import chunks, parallel_map
from lvsgls.core.products import FLOAT, HALF_GROUP, aligned, as_panels, multiply, squared_norm, wide_rows
from lvsgls.core.settings import Between, setting
from lvsgls.core.simd import LANES, WIDE, keep_rolled, load, load_lanes, padded, store
from lvsgls.encoders.base import Encoder
from lvsgls.encoders.mixture import Components
from lvsgls.encoders.pyramid import Levels, pyramid_cells, region_count, vector_length
from lvsgls.reduction.pca import PCA
from lvsgls.vocabulary.assignment import OVERFLOW
from lvsgls.vocabulary.codebook import Samples

f32 = np.float32
_BLOCK = 2048  # descriptors projected at once
_BATCH = 32  # of those, whose products stay in the first cache
_TASK = 32768  # descriptors for one thread
_WHITENING_FLOOR = 0.005  # of the largest variance, added to each, so that noise is not blown up
_LEAST_LENGTH = 1e-2  # of a whitened descriptor: a shorter one is the mean, but for rounding

_LEAST_SQUARE = np.finfo(f32).smallest_normal  # the reciprocal root of a smaller one may come out infinite


class Aggregator(Encoder):
    """Sums, in each region of a pyramid, of how descriptors differ from a vocabulary's words."""

    suggests: ClassVar = {"descriptor": "sift", "classifier": "svm"}
    statistics: ClassVar[tuple[str, ...]]  # the names of each word's vectors

    words: Components = setting(64, "Codebook size")
    descriptor_pca: Annotated[int, Between(1, 10_000)] | None = setting(62, "Descriptor PCA dimensions")
    positions: bool | Weight = setting(1.0, "Position weight")
    pyramid: Levels = setting((1, (3, 1)), "Spatial pyramid")
    samples: Samples = setting(250_000, "Training descriptors")
    power: Annotated[float, Between(0.01, 1)] = setting(0.5, "Power")
    normalization: Literal["regions", "whole", "none"] = setting(
        "regions", "Normalisation", values={"regions": "By region", "whole": "Whole vector", "none": "None"}
    )
    layers: Annotated[int, Between(1, 1024)] | None = setting(None, "Descriptors per position")
    whiten: bool = setting(False, "Whitening")
    intra: bool = setting(False, "Intra-normalisation")

    @property
    def _layers(self) -> int:
        return self.layers or 1

    def _learn_words(self, points: Floats, seed: int) -> None:
        raise NotImplementedError

    def _accumulate(self, points: Floats, cells: Array, mass: Floats, sums: Floats) -> None:
        """Add (n, width) points, by cell, to mass (cells, words) and sums (cells, words, orders, width)."""
        raise NotImplementedError

    def _word_scales(self) -> Floats:
        """(words, orders) factors on the sums."""
        return np.ones((self.words, len(self.statistics)), f32)

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.samples < self.words:
            raise LvsglsError(f"{prefix}samples={self.samples} must be at least {prefix}words={self.words}.")
        if self.whiten and not self.descriptor_pca:
            raise LvsglsError(f"{prefix}whiten=true needs a number for {prefix}descriptor_pca.")
        vector_length(self.pyramid, self.words, len(self.statistics))

    def sample_size(self) -> int:
        return -(-self.samples // self._layers)

    def encoding_shape(self, dimension: int) -> tuple[int, ...]:
        return (vector_length(self.pyramid, self.words, len(self.statistics) * self._point_size(dimension)),)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """A name for each element of the vector, such as "region0_mean_word3_dim7". Positions are "x" and "y"."""
        check_is_fitted(self)
        axes = [f"dim{axis}" for axis in range(self._point_size(self.descriptor_dimension_))]
        if self.positions:
            axes[-2:] = "x", "y"
        places = product(range(region_count(self.pyramid)), self.statistics, range(self.words), axes)
        return np.array(["region{}_{}_word{}_{}".format(*place) for place in places], object)

    def _point_size(self, dimension: int) -> int:
        """Of a descriptor after PCA, with its position."""
        if dimension % self._layers:
            raise LvsglsError(
                f"{dimension} dimensions cannot be split into layers={self.layers} descriptors."
            )
        return min(dimension // self._layers, self.descriptor_pca or dimension) + 2 * bool(self.positions)

    def learn(self, sample: Floats, seed: int) -> None:
        size = self._point_size(sample.shape[1])
        points = sample.reshape(len(sample) * self._layers, -1)
        if len(points) < self.words:
            raise LvsglsError(
                f"The training images give {len(points)} descriptors, too few for words={self.words}. "
                "Use fewer words, or a denser descriptor."
            )
        self.basis_: Floats | None = None
        if self.descriptor_pca:
            pca = PCA(size - 2 * bool(self.positions)).fit(points)
            self.basis_ = np.zeros((points.shape[1], padded(size)), f32)
            variances = pca.explained_variance_ + (_WHITENING_FLOOR * pca.explained_variance_[0] or 1)
            scales = variances**-0.5 if self.whiten else 1
            self.basis_[:, : len(variances)] = pca.components_.T * scales
            self.origin_ = matmul(pca.mean_[None], self.basis_)[0]
        self.__dict__.pop("_projection", None)
        # A sample has lost its positions, and those of a dense grid are uniform.
        places = np.random.default_rng(seed).random((len(points), 2), f32) - f32(0.5)
        self._learn_words(self._points(points, places, size)[:, :size], seed)

    def encode(self, descriptors: Floats) -> Floats:
        """Elements are ordered by region, then order, word and dimension."""
        (rows, cols, dimension), layers = descriptors.shape, self._layers
        size = self._point_size(dimension)
        flat = descriptors.reshape(rows * cols * layers, -1)
        cell_of_position, regions = pyramid_cells(self.pyramid, rows, cols)
        each_word = len(self.statistics) * padded(size, WIDE)
        check_array_size(len(regions), self.words, each_word, remedy="Use fewer words or a coarser pyramid.")
        cells = np.repeat(cell_of_position, layers)
        places = np.empty((rows, cols * layers, 2), f32)
        places[..., 0] = np.repeat((np.arange(cols) + 0.5) / cols - 0.5, layers)
        places[..., 1] = (np.arange(rows)[:, None] + 0.5) / rows - 0.5
        places = places.reshape(-1, 2)

        def add_up(task: slice) -> tuple[Floats, Floats, Array]:
            first, stop = cells[task].min(), cells[task].max() + 1
            mass = np.zeros((stop - first, self.words), f32)
            sums = aligned(mass.size, each_word, FLOAT).reshape(*mass.shape, len(self.statistics), -1)
            sums.fill(0)
            for block in chunks(task.stop - task.start, _BLOCK):
                points = self._points(flat[task][block], places[task][block], size)
                self._accumulate(points, cells[task][block] - first, mass, sums)
            return mass, sums, regions[first:stop]

        out = np.zeros((region_count(self.pyramid), len(self.statistics), self.words, size), f32)
        counts, scales = np.zeros(len(out)), self._word_scales()
        for mass, sums, owners in parallel_map(add_up, chunks(len(flat), _TASK)):
            _pool(mass, sums, owners, scales, counts, out)
        settings = f32(self.power), self.intra, self.normalization == "regions"
        squares = _normalise(out.reshape(len(out), -1, size), counts, *settings)
        if not np.isfinite(squares):
            raise LvsglsError(OVERFLOW)
        if squares and self.normalization != "none":
            out *= f32(squares**-0.5)
        return out.ravel()

    @cached_property
    def _projection(self) -> tuple[Array, Floats, int]:
        assert self.basis_ is not None
        return as_panels(self.basis_.T), wide_rows(self.origin_), len(self.origin_)

    def _points(self, descriptors: Floats, places: Floats, size: int) -> Floats:
        """(n, d) descriptors after PCA, with their (x, y), padded to whole wide vectors."""
        descriptors = np.require(descriptors, f32, ["C", "W"])
        if self.basis_ is not None:
            points = _project(descriptors, *self._projection, self.whiten)
        elif descriptors.shape[1] == padded(size, WIDE):
            return descriptors
        else:
            points = np.zeros((len(descriptors), padded(size, WIDE)), f32)
            points[:, : descriptors.shape[1]] = descriptors
        if self.positions:
            _place(points, places, f32(self.positions), size - 2)
        return points


@kernel
def _pool(mass: Floats, sums: Floats, owners: Array, scales: Floats, counts: Array, out: Floats) -> None:
    """Add the cells' scaled sums, and their numbers of descriptors, to the regions that hold them."""
    (_, orders, words, size), width = out.shape, sums.shape[3]
    for word, cell in np.ndindex(words, len(mass)):
        if mass[cell, word]:
            for level in range(owners.shape[1]):
                region = owners[cell, level]
                counts[region] += mass[cell, word]
                for order in range(orders):
                    source = ((cell * words + word) * orders + order) * width
                    target, scale = ((region * orders + order) * words + word) * size, scales[word, order]
                    for j in range(0, size - LANES + 1, LANES):
                        keep_rolled()
                        store(out, target + j, load(out, target + j) + load(sums, source + j) * scale)
                    for j in range(size - size % LANES, size):
                        keep_rolled()
                        out[region, order, word, j] += scale * sums[cell, word, order, j]


@kernel
def _place(points: Floats, places: Floats, weight: float, column: int) -> None:
    for row in range(len(points)):
        keep_rolled()
        points[row, column], points[row, column + 1] = places[row, 0] * weight, places[row, 1] * weight


@helper
def _scale(values: Floats, factor: float) -> None:
    for j in range(len(values)):
        values[j] *= factor


@kernel
def _project(descriptors: Floats, panels: Floats, origin: Floats, size: int, to_unit_length: bool) -> Floats:
    width = len(origin)
    points, scales = aligned(len(descriptors), width, FLOAT), np.empty(_BATCH, f32)
    products = aligned(_BATCH, -(-width // HALF_GROUP) * HALF_GROUP, FLOAT)
    for first in range(0, len(descriptors), _BATCH):
        batch = points[first : first + _BATCH]
        multiply(descriptors[first : first + _BATCH], panels, products)
        for row in range(len(batch)):
            for j in range(0, width, WIDE):
                keep_rolled()
                values = load_lanes(products, row * products.shape[1] + j, WIDE) - load_lanes(origin, j, WIDE)
                store(batch, row * width + j, values)
        if to_unit_length:
            for row in range(len(batch)):
                scales[row] = f32(1) / max(np.sqrt(squared_norm(batch[row, :size])), f32(_LEAST_LENGTH))
            for row in range(len(batch)):
                for j in range(0, width, WIDE):
                    keep_rolled()
                    store(batch, row * width + j, load_lanes(batch, row * width + j, WIDE) * scales[row])
    return points


@kernel
def _normalise(out: Floats, counts: Array, power: float, by_word: bool, by_region: bool) -> float:
    """Take means, signed powers and l2 norms of (regions, vectors, size) sums; return the total of squares."""
    whole = 0.0
    for region in range(len(out)):
        values, share, squares = out[region].ravel(), f32(1 / max(counts[region], 1)), 0.0
        if power == 0.5:
            for j in range(len(values)):
                values[j] = np.copysign(np.sqrt(abs(values[j]) * share), values[j])
        elif power == 1:
            _scale(values, share)
        else:
            for j in range(len(values)):
                values[j] = np.copysign((abs(values[j]) * share) ** power, values[j])
        for vector in out[region]:
            own = squared_norm(vector)
            if by_word and _LEAST_SQUARE <= own < np.inf:
                _scale(vector, f32(1 / np.sqrt(own)))
                own = f32(1)
            squares += own
        if by_region and 0 < squares < np.inf:
            _scale(values, f32(1 / np.sqrt(squares)))
            squares = 1.0
        whole += squares
    return whole
