"""Reading an image file: decoding, conversion and shrinking, in the order that is quickest."""

import io
import os
from typing import BinaryIO

import numpy as np
from PIL import Image

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.data.conversion import Intensity, as_image, check_image, converted, levels_for
from lvsgls.data.decoding import (
    LARGE_IMAGE,
    decode,
    decode_header,
    decode_plain_jpeg,
    is_deep,
    orientation_of,
    pillow_samples,
)
from lvsgls.data.resizing import MinSide, block_means, check_max_side, enlarge, fitted, resize, shrink
from lvsgls.data.samples import Header, upright

__all__ = [
    "SUFFIXES",
    "MinSide",
    "as_image",
    "enlarge",
    "read_header",
    "read_image",
    "read_samples",
    "shrink",
]

_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
SUFFIXES = frozenset(
    {*_JPEG_SUFFIXES, ".png", ".tif", ".tiff", ".btf", ".pgm", ".ppm", ".pbm", ".pnm"}
    | {".bmp", ".gif", ".webp", ".avif", ".jp2", ".j2k"}
)
_NO_DATA = 1e30  # floats beyond this stand for missing values, as NaN does
_PLAIN = Header()


def read_image(
    path: str | os.PathLike[str],
    max_side: int | None = None,
    color: bool = False,
    intensity: Intensity | None = None,
) -> Floats:
    """Read the picture in a file as a viewer shows it: upright, with transparency over white.

    Parameters
    ----------
    path : str or path
        A JPEG, PNG, TIFF, PNM, BMP, GIF, WebP, AVIF or JPEG 2000 file. Of several pages, the first is read.
    max_side : int, optional
        A larger image is shrunk to this longest side.
    color : bool
        Whether to return red, green and blue in place of grey.
    intensity : dict, optional
        The values of black and white in files of more than 8 bits, as ``{"integer": [0, 4095]}`` or
        ``{"float": [0, 550]}``. By default they are guessed from this file alone.

    Returns
    -------
    ndarray
        float32 in [0, 1], of shape (H, W), or (H, W, 3) with `color`.

    Examples
    --------
    >>> import numpy as np, pathlib, tempfile, lvsgls
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "twelve_bits.png")
    ...     Image.fromarray(np.full((40, 60), 4095, np.uint16)).save(path)
    ...     image = lvsgls.read_image(path, max_side=30, intensity={"integer": [0, 4095]})
    >>> image.shape, float(image.max())
    ((20, 30), 1.0)
    """
    check_max_side(max_side)
    try:
        with open(os.path.expanduser(path), "rb", 0) as file:  # noqa: PTH111, PTH123 (pathlib holds the GIL)
            pixels = decode_plain_jpeg(file, max_side, color)
            if pixels is None:
                with io.BufferedReader(file) as buffered:
                    return _read(buffered, max_side, color, intensity)
        image = shrink(converted(pixels, pixels.ndim == 3), max_side)
        return np.dstack([image] * 3) if color and image.ndim == 2 else image
    except MemoryError:
        raise
    except Exception as error:  # decoders raise many types on damaged files
        raise _unreadable(path, error) from error


def read_samples(path: str) -> Array:
    """A file's picture at full size and in its own type, with NaN where it has no data."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            picture, orientation = decode(file)
            return _marked(upright(check_image(picture), orientation))
    except MemoryError:
        raise
    except Exception as error:
        raise _unreadable(path, error) from error


def read_header(path: str) -> Header:
    """What a file holds. One that cannot be read passes for plain here: reading it names the fault."""
    if path.lower().endswith(_JPEG_SUFFIXES):
        return _PLAIN
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return decode_header(file)
    except Exception:
        return _PLAIN


def _unreadable(path: object, error: Exception) -> Unreadable:
    return Unreadable(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}")


def _read(file: BinaryIO, max_side: int | None, color: bool, intensity: Intensity | None) -> Floats:
    picture, orientation = decode(file)
    if isinstance(picture, Image.Image):
        size = fitted(*picture.size, max_side)
        picture.draft(None if color else "L", size)  # JPEG only: luma alone, at as little as an eighth
        picture.load()
        step, orientation = _step(*picture.size, size), orientation_of(picture)
        pixels, step = pillow_samples(picture, step), step if is_deep(picture) else 1
    else:
        size = fitted(picture.shape[1], picture.shape[0], max_side)
        pixels, step = picture, _step(picture.shape[1], picture.shape[0], size)
    pixels = _marked(pixels)
    levels = levels_for(pixels, intensity)
    pixels = _filled(pixels, levels)
    if step > 1:
        if levels is None and pixels.dtype != np.uint8:  # models without a scale were trained on whole blocks
            pixels = pixels[: len(pixels) // step * step, : pixels.shape[1] // step * step]
        pixels = block_means(pixels, step)
    image = resize(converted(pixels, color and pixels.ndim == 3, levels), size)
    if levels is None and pixels.dtype.kind in "if":
        low, high = image.min(initial=0), image.max(initial=1)
        image -= low
        image /= high - low
    return as_image(upright(image, orientation), color)


def _step(width: int, height: int, size: tuple[int, int]) -> int:
    """The side of the blocks to average on the way to `size`."""
    return min(width // size[0], height // size[1]) // 3 if width * height > LARGE_IMAGE else 1


def _marked(pixels: Array) -> Array:
    """The samples, with NaN for every float that stands for no data."""
    if pixels.dtype.kind != "f" or max(-float(pixels.min()), float(pixels.max())) < _NO_DATA:
        return pixels
    pixels = pixels.astype(np.result_type(pixels.dtype, np.float32), copy=False)
    return np.where(abs(pixels) < _NO_DATA, pixels, np.nan)


def _filled(pixels: Array, levels: list[float] | None) -> Array:
    """The samples, black where there is no data."""
    if pixels.dtype.kind != "f" or not (missing := np.isnan(pixels)).any():
        return pixels
    if missing.all():
        raise LvsglsError("it holds no data: every value is NaN or infinite.")
    return np.where(missing, levels[0] if levels else min(0, np.nanmin(pixels)), pixels)
