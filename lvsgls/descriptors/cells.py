"""Normalised orientation histograms of single cells: what HOG and SIFT- have in common.

An image H pixels high has (H - cell) // step + 1 rows of cells, centred in it. A cell's window is triangular
and reaches the centres of the cells that touch it, so a pixel's magnitude is shared bilinearly. With several
scales the largest cell sets the grid, and the histograms about each centre are concatenated.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np

from lvsgls.core.arrays import Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.limits import SCALES, ContrastFloor, check_array_size
from lvsgls.core.parallel import parallel_bands
from lvsgls.core.settings import Pixels, Sigma, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.gradients import cell_histograms, triangle
from lvsgls.descriptors.smoothing import smooth

Cells = Pixels | Annotated[Sequence[Pixels], SCALES]
Sigmas = Sigma | Annotated[Sequence[Sigma], SCALES]
Normalization = Literal["block", "cell", "none"]

f32 = np.float32
_FLAT = 1e-5  # a mean gradient under this is rounding noise: it is not scaled up to 1


class CellDescriptor(Descriptor):
    """Settings for one histogram a cell. `HOG` explains each."""

    worth_caching = False
    bins: ClassVar[int]
    signed: ClassVar[bool]
    phase: ClassVar[float]

    cell: Cells = setting(3, "Cell size", objects=8)
    step: Pixels = setting(3, "Step", objects=4)
    smoothing: Sigmas = setting(0.0, "Smoothing (sigma)", objects=1.0)
    normalization: Normalization = setting(
        "block", "Normalisation", values={"block": "Block", "cell": "Cell", "none": "None"}
    )
    contrast_floor: ContrastFloor = setting(0.003, "Contrast floor")
    root: bool = setting(False, "Square root")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if np.size(self.smoothing) not in (1, np.size(self.cell)):
            raise LvsglsError(
                f"{prefix}smoothing={self.smoothing} must be one number, or one for each of {prefix}cell."
            )

    def idle_settings(self) -> tuple[str, ...]:
        return ("contrast_floor",) if self.normalization == "none" else ()

    def least_side(self) -> int:
        return int(np.max(self.cell))

    def compute(self, image: Floats) -> Floats:
        largest = self.least_side()
        spares = [side - largest for side in image.shape]
        rows, cols = (
            np.arange(spare % self.step // 2, spare + 1, self.step) + largest // 2 for spare in spares
        )
        shape = len(rows), len(cols), np.size(self.cell) * self.bins
        check_array_size(*shape, remedy="Use a larger step, fewer cell sizes or a smaller image.")
        out = np.empty(shape, f32)
        for scale, (cell, sigma) in enumerate(np.broadcast(self.cell, self.smoothing)):
            tops, lefts, window = rows - cell + 1, cols - cell + 1, triangle(cell) / f32(cell)
            histograms = cell_histograms(
                smooth(image, sigma), tops, lefts, window, self.bins, self.signed, self.phase
            )
            self._normalise(histograms, int(cell), out, scale * self.bins)
        return out

    def _normalise(self, histograms: Floats, cell: int, out: Floats, first: int) -> None:
        reach = {"block": max(1, round(cell / self.step)), "cell": 0, "none": -1}[self.normalization]
        floor = f32(max(self.contrast_floor, _FLAT))
        parallel_bands(
            lambda start, stop: _normalise(
                histograms, reach, floor, bool(self.root), start, stop, out, first
            ),
            len(out),
            work=4 * histograms.size,
        )


@kernel
def _normalise(
    histograms: Floats, reach: int, floor: float, root: bool, start: int, stop: int, out: Floats, first: int
) -> None:
    """Divide by sqrt(floor^2 + the mean squared norm of 3 x 3 cells `reach` apart), if reach >= 0."""
    rows, cols, bins = histograms.shape
    top, bottom = max(start - max(reach, 0), 0), min(stop + max(reach, 0), rows)
    energies, scales = np.empty((bottom - top, cols), f32), np.ones(cols, f32)
    for i in range(top, bottom):
        for j in range(cols):
            energy = f32(0)
            for k in range(bins):
                energy += histograms[i, j, k] * histograms[i, j, k]
            energies[i - top, j] = energy
    sums, line = np.empty(cols + 2 * max(reach, 0), f32), np.empty((cols, bins), f32)
    values = line.reshape(line.size)
    for i in range(start, stop):
        if reach >= 0:
            above, level = energies[max(i - reach, 0) - top], energies[i - top]
            below, middle, ahead = energies[min(i + reach, rows - 1) - top], sums[reach:], sums[2 * reach :]
            for j in range(cols):
                middle[j] = above[j] + level[j] + below[j]
            for j in range(reach):
                sums[j], middle[cols + j] = middle[0], middle[cols - 1]
            for j in range(cols):
                scales[j] = f32(1) / np.sqrt(floor * floor + (sums[j] + middle[j] + ahead[j]) / f32(9))
        for j in range(cols):
            for k in range(bins):
                line[j, k] = scales[j] * histograms[i, j, k]
        if root:
            for k in range(len(values)):
                values[k] = np.sqrt(values[k])
        result = out[i, :, first:]
        for j in range(cols):
            for k in range(bins):
                result[j, k] = line[j, k]
