"""Dense SIFT with a flat window, as VLFeat's vl_dsift defines it.

A descriptor has 4 x 4 cells of patch / 4 pixels. The centre of cell (a, b) of descriptor (i, j) is pixel
(i * step + a * cell, j * step + b * cell), so an image H pixels high has (H - 3 * cell - 1) // step + 1 rows.
A cell is a triangular window, times the mean over it of a Gaussian (sigma: two cells) about the patch's centre.
"""

from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lvsgls.core.arrays import Array, Floats, aligned_floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.limits import ContrastFloor, check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Between, Pixels, Sigma, setting
from lvsgls.core.simd import LANES, broadcast, load, minimum, splat, sqrt, store, total
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.gradients import cell_histograms, triangle
from lvsgls.descriptors.smoothing import smooth

f32 = np.float32
_CELLS = 4
_CLIP = 0.2
_FLAT = 1e-5  # a raw norm under this is rounding noise: it is not scaled up to 1


class SIFT(Descriptor):
    """Dense SIFT: 4 x 4 cells of 8 gradient orientations, on a grid.

    Each descriptor is l2-normalised, clipped at 0.2 and normalised again.

    Parameters
    ----------
    step : int, default=8
        Pixels between descriptors, from 1 to 4,096. The default for objects is 6.
    patch : int, default=16
        A descriptor's side in pixels: a multiple of 4, from 4 to 4,096.
    smoothing : float, default=0.0
        The sigma in pixels of a Gaussian that is applied first, from 0 to 100. Under 0.125 it changes
        nothing. The default for objects is 1.0.
    contrast_floor : float, default=0.1
        A descriptor whose raw norm n is under this is finally scaled by `n / contrast_floor`, so that flat
        patches stay small. From 0, which gives VLFeat's descriptors, to 1,000,000. The default for objects is
        0.5.
    root : bool, default=False
        RootSIFT: take the square root of the l1-normalised descriptor.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.SIFT(step=4)(image).shape
    (13, 21, 128)
    """

    name = "sift"
    title = "SIFT"
    suggests: ClassVar = {"encoder": "lsc"}
    worth_caching = False

    step: Pixels = setting(8, "Step", objects=6)
    patch: Annotated[int, Between(4, 4096)] = setting(16, "Patch size")
    smoothing: Sigma = setting(0.0, "Smoothing (sigma)", objects=1.0)
    contrast_floor: ContrastFloor = setting(0.1, "Contrast floor", objects=0.5)
    root: bool = setting(False, "RootSIFT")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.patch % _CELLS:
            raise LvsglsError(f"{prefix}patch={self.patch} is not valid: it must be a multiple of {_CELLS}.")

    def least_side(self) -> int:
        return 3 * (self.patch // _CELLS) + 1

    def compute(self, image: Floats) -> Floats:
        rows, cols = ((side - self.least_side()) // self.step + 1 for side in image.shape)
        check_array_size(rows, cols, 128, remedy="Use a larger step or a smaller image.")
        out = aligned_floats(rows, cols, 1, 128)
        self.fill(image, 0, out, 0)
        return out.reshape(rows, cols, 128)

    def fill(self, image: Floats, origin: int, out: Floats, layer: int) -> None:
        """Write out[:, :, layer] of a (rows, cols, layers, 128) array; the first cell is centred at `origin`."""
        cell = self.patch // _CELLS
        (tops, row_cells), (lefts, col_cells) = (_cells(n, self.step, cell, origin) for n in out.shape[:2])
        window, weights = _windows(cell)
        histograms = cell_histograms(smooth(image, self.smoothing), tops, lefts, window, keep_padding=True)
        floor = f32(max(self.contrast_floor, _FLAT))
        parallel_bands(
            lambda start, stop: _assemble(
                histograms,
                row_cells[start:stop],
                col_cells,
                weights,
                floor,
                self.root,
                out[start:stop],
                layer,
            ),
            len(out),
            work=2 * out[:, :, layer].size,
        )


def dense_sift(
    image: ArrayLike,
    step: int = SIFT.step,
    patch: int = SIFT.patch,
    smoothing: float = SIFT.smoothing,
    contrast_floor: float = SIFT.contrast_floor,
    root: bool = SIFT.root,
) -> Floats:
    """Describe an image by SIFT on a grid.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    step, patch, smoothing, contrast_floor, root
        See `SIFT`.

    Returns
    -------
    ndarray of shape (rows, cols, 128)
        Element `32 * cell_row + 8 * cell_col + orientation`. There are `(H - 3 * patch // 4 - 1) // step + 1`
        rows.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.dense_sift(image, step=4).shape
    (13, 21, 128)
    """
    return SIFT(step, patch, smoothing, contrast_floor, root)(image)


@lru_cache(maxsize=4096)
def _cells(count: int, step: int, cell: int, origin: int) -> tuple[Array, Array]:
    """Along one axis: the first pixel of each distinct cell, and which of them each descriptor has."""
    centres = origin + step * np.arange(count)[:, None] + cell * np.arange(_CELLS)
    distinct, index = np.unique(centres, return_inverse=True)
    return distinct - cell + 1, index.reshape(count, _CELLS)


@lru_cache(maxsize=64)
def _windows(cell: int) -> tuple[Floats, Floats]:
    """The window of a cell, and the weights of the 16 cells."""
    from_centre = np.arange(1 - cell, cell) - cell * (np.arange(_CELLS)[:, None] - 1.5)
    means = np.exp(-0.5 * (from_centre / (2 * cell)) ** 2).mean(axis=1)
    return triangle(cell), np.outer(means, means).astype(f32).ravel()


@kernel
def _assemble(
    histograms: Floats,
    row_cells: Array,
    col_cells: Array,
    weights: Floats,
    floor: float,
    root: bool,
    out: Floats,
    layer: int,
) -> None:
    rows, cols, layers, size = out.shape
    norms = np.empty(cols, f32)
    for i in range(rows):
        # Three passes over the row, so that one descriptor's sums and square roots overlap with the next's.
        for j in range(cols):
            at, squares = ((i * cols + j) * layers + layer) * size, splat(0.0)
            for a in range(_CELLS):
                cell_row = row_cells[i, a] * histograms.shape[1]
                for b in range(_CELLS):
                    cell = load(histograms, (cell_row + col_cells[j, b]) * LANES)
                    cell *= broadcast(weights, a * _CELLS + b)
                    store(out, at + (a * _CELLS + b) * LANES, cell)
                    squares += cell * cell
            norms[j] = np.sqrt(total(squares))
        for j in range(cols):
            at, squares = ((i * cols + j) * layers + layer) * size, splat(0.0)
            limit = splat(f32(_CLIP) * norms[j])
            for k in range(_CELLS * _CELLS):
                cell = minimum(load(out, at + k * LANES), limit)
                if root:
                    cell = sqrt(cell)
                store(out, at + k * LANES, cell)
                squares += cell * cell
            norms[j] = min(norms[j] / floor, f32(1)) / (np.sqrt(total(squares)) + f32(1e-30))
        for j in range(cols):
            at, scale = ((i * cols + j) * layers + layer) * size, broadcast(norms, j)
            for k in range(_CELLS * _CELLS):
                store(out, at + k * LANES, scale * load(out, at + k * LANES))
