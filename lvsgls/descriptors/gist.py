"""Gist (Oliva and Torralba): mean Gabor magnitudes in the cells of a whitened image.

A filter passes a narrow band, so the magnitude of its response varies slowly. Folding the filtered spectrum
onto a smaller square gives exact samples of the response from a small inverse transform, and the cells' means
are those of the band-limited interpolation of these samples.
"""

from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import fft

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.core.jit import kernel
from lvsgls.core.limits import Grid
from lvsgls.core.parallel import parallel_map, serial_blas
from lvsgls.core.settings import Between, setting
from lvsgls.descriptors.base import Descriptor
from lvsgls.descriptors.global_features import AS_REGIONS

f32 = np.float32
_LEAST_GAIN = 1e-3  # a filter is taken as zero below this
_CUTOFF = 4  # cycles per image at which the low-pass filter halves
_PREFILTER_MARGIN = 5
_BUILDING = Lock()  # the largest bank takes gigabytes to build, so threads must not each build it


class Gist(Descriptor):
    """Gist: the mean magnitudes of Gabor filters in each cell of a grid.

    Parameters
    ----------
    grid : int, default=4
        Cells along each side of the image, from 1 to 256 and at most `size`. The default for objects is 8.
    size : int, default=256
        The image is stretched to this many pixels a side, from 16 to 1,024.
    scales : int, default=6
        Scales of the Gabor filters, from 1 to 12. Scale s passes `0.3 / 1.85**s` cycles per pixel.
    orientations : int, default=6
        Orientations at each scale, from 1 to 32.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.Gist(size=64, scales=3)(image).shape
    (4, 4, 18)
    """

    name = "gist"
    title = "Gist"
    suggests = AS_REGIONS

    grid: Grid = setting(4, "Grid size", objects=8)
    size: Annotated[int, Between(16, 1024)] = setting(256, "Image size")
    scales: Annotated[int, Between(1, 12)] = setting(6, "Scales")
    orientations: Annotated[int, Between(1, 32)] = setting(6, "Orientations")

    def check(self, prefix: str = "") -> None:
        super().check(prefix)
        if self.grid > self.size:
            raise LvsglsError(f"{prefix}grid={self.grid} must not be above {prefix}size={self.size}.")

    @serial_blas()
    def compute(self, image: Floats) -> Floats:
        planes = list(np.atleast_3d(image).transpose(2, 0, 1))
        copies = len(planes) if all(np.array_equal(planes[0], plane) for plane in planes[1:]) else 1
        whitened = _prefilter(np.stack(parallel_map(self._stretch, planes[::copies])))
        with _BUILDING:
            bank = _bank(self.grid, self.size, self.scales, self.orientations)
        spectra = (fft.fft2(np.pad(plane, self.size // 8, "symmetric")) for plane in whitened)
        means = [scale.cell_means(spectrum) for spectrum in spectra for scale in bank]
        return np.maximum(np.concatenate(means * copies).transpose(1, 2, 0), 0, order="C")

    def _stretch(self, plane: Floats) -> Floats:
        return np.asarray(Image.fromarray(plane).resize((self.size,) * 2, Image.Resampling.BILINEAR))


class ColorGist(Gist):
    """The Gist of red, green and blue, with one contrast normalisation for the three.

    Parameters
    ----------
    grid : int, default=4
        Cells along each side of the image, from 1 to 256 and at most `size`. The default for objects is 8.
    size : int, default=256
        The image is stretched to this many pixels a side, from 16 to 1,024.
    scales : int, default=6
        Scales of the Gabor filters, from 1 to 12. Scale s passes `0.3 / 1.85**s` cycles per pixel.
    orientations : int, default=6
        Orientations at each scale, from 1 to 32.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96, 3))
    >>> lvsgls.ColorGist(size=64, scales=3)(image).shape
    (4, 4, 54)
    """

    name = "color_gist"
    title = "Colour Gist"

    @property
    def needs_color(self) -> bool:
        return True


def color_gist(
    image: ArrayLike,
    grid: int = ColorGist.grid,
    size: int = ColorGist.size,
    scales: int = ColorGist.scales,
    orientations: int = ColorGist.orientations,
) -> Floats:
    """Describe an image by the Gist of each cell in each colour.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    grid, size, scales, orientations
        See `ColorGist`.

    Returns
    -------
    ndarray of shape (grid, grid, 3 * scales * orientations)
        The elements of `gist` for red, green and blue in turn.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96, 3))
    >>> lvsgls.color_gist(image, size=64, scales=3).shape
    (4, 4, 54)
    """
    return ColorGist(grid, size, scales, orientations)(image)


def gist(
    image: ArrayLike,
    grid: int = Gist.grid,
    size: int = Gist.size,
    scales: int = Gist.scales,
    orientations: int = Gist.orientations,
) -> Floats:
    """Describe an image by the Gist of each cell.

    Parameters
    ----------
    image : array_like of shape (H, W) or (H, W, 3)
        Floats run from 0 (black) to 1 (white), and 8-bit values from 0 to 255.
    grid, size, scales, orientations
        See `Gist`.

    Returns
    -------
    ndarray of shape (grid, grid, scales * orientations)
        Element `orientations * s + o` is the filter of scale s whose wave runs `o / orientations` of 180
        degrees from +x towards -y.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 96))
    >>> lvsgls.gist(image, size=64, scales=3).shape
    (4, 4, 18)
    """
    return Gist(grid, size, scales, orientations)(image)


@lru_cache(maxsize=4)
def _low_pass(size: int) -> tuple[Floats, Floats]:
    """Thin (size, rank) and (rank, size) factors of the Gaussian low-pass filter along one mirrored axis."""
    source = np.pad(np.eye(size), ((_PREFILTER_MARGIN,) * 2, (0, 0)), "symmetric")
    gains = 0.5 ** (fft.fftfreq(len(source), 1 / len(source)) / _CUTOFF) ** 2
    matrix = fft.ifft(gains[:, None] * fft.fft(source, axis=0), axis=0).real
    left, values, right = np.linalg.svd(matrix[_PREFILTER_MARGIN:-_PREFILTER_MARGIN])
    kept = values > 1e-6
    return (left * values)[:, kept].astype(f32), right[kept].astype(f32)


def _prefilter(planes: Floats) -> Floats:
    """The logarithm of (channels, size, size) pixels, less its local mean, over its local contrast."""
    expand, reduce = _low_pass(planes.shape[1])

    def blur(values: Floats) -> Floats:
        return expand @ (reduce @ values @ reduce.T) @ expand.T

    detail = np.log(1 + 255 * np.maximum(planes, 0))
    detail -= detail[:, :1, :1].copy()  # changes nothing but rounding: a flat image gives exactly zero
    detail -= blur(detail)
    detail /= 0.2 + np.sqrt(np.abs(blur(detail.mean(axis=0) ** 2)))
    return detail


@dataclass(frozen=True)
class _Scale:
    """The filters of one scale, as runs of their spectra, and the weights that pool their samples."""

    orientations: int
    runs: Array  # (runs, 3): start in the image's spectrum, start in the folded spectra, and length
    gains: Floats  # of one run after another; like the runs, they count real and imaginary parts apart
    pooling: Floats  # (grid, samples)

    def cell_means(self, spectrum: Array) -> Floats:
        """(orientations, grid, grid)."""
        samples = self.pooling.shape[1]
        folded = np.zeros((self.orientations, samples, samples), np.complex64)
        _fold(spectrum.view(f32).ravel(), self.runs, self.gains, folded.view(f32).ravel())
        return self.pooling @ np.abs(fft.ifft2(folded, norm="forward", overwrite_x=True)) @ self.pooling.T


@lru_cache(maxsize=4)
def _bank(grid: int, size: int, scales: int, orientations: int) -> list[_Scale]:
    margin = size // 8
    side = size + 2 * margin
    cycles = np.rint(fft.fftfreq(side) * side).astype(int)
    radius, angle = np.hypot(cycles[:, None], cycles) / side, np.arctan2(cycles[:, None], cycles)
    turned = (angle + np.pi * (1 + np.arange(orientations) / orientations)[:, None, None]) % (
        2 * np.pi
    ) - np.pi
    angular = np.exp(-np.pi / 32 * (orientations * turned) ** 2)
    cells = np.arange(size) * grid // size == np.arange(grid)[:, None]
    cell_spectra = fft.rfft(np.pad(cells / cells.sum(axis=1, keepdims=True), ((0, 0), (margin, margin))))
    bank = []
    for centre in 0.3 / 1.85 ** np.arange(scales):
        filters = angular * np.exp(-3.5 * (radius / centre - 1) ** 2)
        bandwidth = centre * side * max(1, 6 / orientations)
        samples = min(side, fft.next_fast_len(int(1.25 * bandwidth) + 12 + 2 * grid, real=True))
        which, y, x = np.nonzero(filters > _LEAST_GAIN)
        sources, targets = (
            y * side + x,
            (which * samples + cycles[y] % samples) * samples + cycles[x] % samples,
        )
        starts = np.flatnonzero((np.diff(sources, prepend=-2) != 1) | (np.diff(targets, prepend=-2) != 1))
        runs = 2 * np.stack([sources[starts], targets[starts], np.diff(starts, append=len(sources))], axis=1)
        gains = np.repeat(filters[which, y, x] / side**2, 2).astype(f32)
        bank.append(_Scale(orientations, runs, gains, fft.irfft(cell_spectra, samples).astype(f32)))
    return bank


@kernel
def _fold(spectrum: Floats, runs: Array, gains: Floats, folded: Floats) -> None:
    done = 0
    for run in range(len(runs)):
        source, target, gain = spectrum[runs[run, 0] :], folded[runs[run, 1] :], gains[done:]
        for index in range(runs[run, 2]):
            target[index] += gain[index] * source[index]
        done += runs[run, 2]
