"""TIFF files, through tifffile: from stored samples in any layout to grey or RGB, with alpha if there is any."""

from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.samples import (
    MAX_PIXELS,
    MOST_BANDS,
    Header,
    check_size,
    pixel_kind,
    quiet,
    upright,
    widened,
)

_MAX_SAMPLES = 4 * MAX_PIXELS
_ORIENTATION, _LUMA, _REFERENCE, _NO_DATA = 274, 529, 532, 42113  # tags
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_COLORS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MASK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


class _Layout(NamedTuple):
    """Where a file's picture is, and which of its bands are used."""

    page: Any
    stack: Any  # the series to read in place of the page, if each page is one row of the picture
    bands: int
    colors: int
    alpha: int | None


def tiff_header(file: BinaryIO) -> Header:
    """What the file holds. Thumbnails, masks and the levels of a pyramid do not count as pages."""
    with quiet(), tifffile.TiffFile(file, name="image.tif", offset=0) as tiff:
        page, stack, bands, colors, alpha = _layout(tiff)
        pages = 1 if stack or not tiff.pages.is_multipage else sum(map(_is_picture, tiff.pages))
        plain = page.photometric == PHOTOMETRIC.PALETTE or isinstance(page.bitspersample, tuple)
        kind = None if plain else pixel_kind(page.dtype)
        used = colors + (alpha is not None)
        return Header(kind, pages, *((bands, used) if used < bands else ()))


def tiff_samples(file: BinaryIO) -> Array:
    """The first picture, upright."""
    with quiet(), tifffile.TiffFile(file, name="image.tif", offset=0) as tiff:
        layout = _layout(tiff)
        page = layout.page
        _check_supported(layout, tiff.filehandle.size)
        if layout.stack:
            samples = layout.stack.asarray(maxworkers=1)
        else:
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, H, W, interleaved bands)
            samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
        pixels = _interpreted(samples, layout)
        return upright(pixels[..., 0] if pixels.shape[2] == 1 else pixels, page.tags.valueof(_ORIENTATION, 1))


def _is_picture(page: Any) -> bool:
    return not getattr(page, "subfiletype", 0) & (tifffile.FILETYPE.REDUCEDIMAGE | tifffile.FILETYPE.MASK)


def _layout(tiff: Any) -> _Layout:
    if not tiff.pages:
        raise LvsglsError("it is cut short or damaged: no page can be found.")
    page = tiff.pages.first
    if not _is_picture(page):
        page = next(filter(_is_picture, tiff.pages), page)
    stack, bands, (height, width) = None, page.samplesperpixel, (page.imagelength, page.imagewidth)
    if bands == 1 and width <= MOST_BANDS and tiff.is_shaped:  # how tifffile saves an (H, W, bands) array
        series = tiff.series[0]
        if series.ndim == 3 and min(series.shape[:2]) > series.shape[2] == width:
            stack, (height, width, bands) = series, series.shape
    check_size(width, height)
    if width * height * bands * page.imagedepth > _MAX_SAMPLES:
        raise LvsglsError(
            f"its {bands * page.imagedepth} bands of {width} x {height} pixels are over the limit of "
            f"{_MAX_SAMPLES // 10**6} million values. Save the bands that you need."
        )
    extras = dict(enumerate(page.extrasamples, bands - len(page.extrasamples)))
    alpha = next((band for band, meaning in extras.items() if meaning != EXTRASAMPLE.UNSPECIFIED), None)
    colors = _COLORS.get(page.photometric, 3)
    if page.photometric == PHOTOMETRIC.RGB and bands == 4 and not extras:
        alpha = 3
    if page.photometric == PHOTOMETRIC.MINISBLACK and (bands if alpha is None else alpha) >= 3:
        colors = 3
    return _Layout(page, stack, bands, colors, alpha)


def _check_supported(layout: _Layout, file_size: int) -> None:
    page = layout.page
    if page.photometric not in _COLORS:
        fault = f"its colour model, {getattr(page.photometric, 'name', page.photometric)}, is"
    elif page.dtype is None:
        fault = f"samples of {page.bitspersample} bits in format {int(page.sampleformat)} are"
    elif page.dtype.kind == "c":
        fault = "complex samples are"
    elif page.compression not in tifffile.TIFF.DECOMPRESSORS:
        fault = f"its compression, {getattr(page.compression, 'name', page.compression)}, is"
    elif page.photometric == PHOTOMETRIC.YCBCR and page.is_subsampled and page.compression not in _JPEG:
        fault = "subsampled YCbCr in this form is"
    elif layout.bands < layout.colors:
        fault = f"{page.photometric.name} colour with {layout.bands} bands is"
    elif (
        not page.dataoffsets
        or max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > file_size
    ):
        raise LvsglsError("the file is cut short.")
    else:
        return
    raise LvsglsError(f"it is a valid TIFF, but {fault} not supported. Save it as a grey or RGB TIFF.")


def _no_data(page: Any) -> float | None:
    """The value that GDAL's tag sets aside for missing floats."""
    return page.nodata if page.dtype.kind == "f" and _NO_DATA in page.tags else None


def _interpreted(samples: Array, layout: _Layout) -> Array:
    """(H, W, bands) as stored, to (H, W, 1 to 4) as shown."""
    page, model = layout.page, layout.page.photometric
    if model == PHOTOMETRIC.PALETTE:
        palette = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        pixels = palette.T.astype(np.uint8).take(samples[..., 0], axis=0, mode="clip")
        if layout.alpha is None or samples.dtype != np.uint8:
            return pixels
        return np.dstack([pixels, samples[..., layout.alpha]])
    if samples.dtype.kind in "bu" and not isinstance(page.bitspersample, tuple):
        samples = widened(samples, page.bitspersample)
    if (missing := _no_data(page)) is not None:
        samples = np.where(samples == missing, np.nan, samples)
    pixels = samples[..., : layout.colors]
    white = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
    if model == PHOTOMETRIC.MINISWHITE:
        pixels = 1 - pixels if samples.dtype.kind == "f" else ~pixels
    elif model == PHOTOMETRIC.SEPARATED:
        paper = white - pixels.astype(np.float32)
        pixels = _stored(paper[..., :3] * paper[..., 3:] / white, samples.dtype)
    elif model == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        pixels = _stored(_from_ycbcr(pixels, page, white), samples.dtype)
    if layout.alpha is None:
        return pixels
    alpha = samples[..., layout.alpha, None]
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:  # the colours have been multiplied by alpha
        plain = pixels * np.float64(white) / np.where(alpha > 0, alpha, white)
        pixels = _stored(plain if samples.dtype.kind == "f" else np.floor(plain), samples.dtype)
    return np.dstack([pixels, alpha])


def _stored(values: Array, dtype: np.dtype[Any]) -> Array:
    """Floats as the nearest values of that type."""
    return (values if dtype.kind == "f" else values.round().clip(0, np.iinfo(dtype).max)).astype(dtype)


def _from_ycbcr(pixels: Array, page: Any, white: float) -> Array:
    """RGB, by section 21 of the TIFF 6.0 specification."""

    def ratios(tag: int, default: list[float]) -> Array:
        pairs = page.tags.valueof(tag)
        return np.array(default) if pairs is None else np.divide(pairs[::2], pairs[1::2])

    middle = 0.5 if white == 1 else (white + 1) / 2
    zero, full = ratios(_REFERENCE, [0, white, middle, white, middle, white]).reshape(3, 2).T
    y, cb, cr = np.moveaxis((pixels - zero) / (full - zero) * [white, white - middle, white - middle], 2, 0)
    of_red, of_green, of_blue = ratios(_LUMA, [0.299, 0.587, 0.114])
    red, blue = y + cr * (2 - 2 * of_red), y + cb * (2 - 2 * of_blue)
    return np.dstack([red, (y - of_red * red - of_blue * blue) / of_green, blue])
