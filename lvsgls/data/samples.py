"""What every decoder has in common: a file's header, the size limit, and samples as they are stored."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError

MAX_PIXELS = 250_000_000
MOST_BANDS = 32  # a stack of TIFF pages that are no wider may be one picture with as many bands
# EXIF orientation: (swap the axes, then row step, column step)
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}

_decoding = ContextVar("decoding", default=False)
for _library in ("tifffile", "imagecodecs", "PIL.TiffImagePlugin"):
    logging.getLogger(_library).addFilter(lambda _: not _decoding.get())


@contextmanager
def quiet() -> Iterator[None]:
    """Drop what decoders log about a file on this thread: it is harmless, or an error names it."""
    token = _decoding.set(True)
    try:
        yield
    finally:
        _decoding.reset(token)


class Header(NamedTuple):
    """What a file holds, as far as that is known without decoding it."""

    kind: str | None = None  # see `pixel_kind`
    pages: int = 1
    bands: int = 0  # these two are given only where some bands are not used
    used_bands: int = 0


def pixel_kind(dtype: np.dtype[Any]) -> str | None:
    """None for bool and uint8, whose black and white are known. Other pixels are deep: "integer" or "float"."""
    if dtype.kind in "bu" and dtype.itemsize == 1:
        return None
    return "float" if dtype.kind == "f" else "integer"


def check_size(width: int, height: int) -> None:
    """Refuse an image that is over the limit."""
    if width * height > MAX_PIXELS:
        raise LvsglsError(
            f"its {width} x {height} pixels are over the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Shrink it first."
        )


def upright(pixels: Array, orientation: int) -> Array:
    """A view of the pixels, turned as an EXIF or TIFF orientation asks."""
    if orientation not in _UPRIGHT:
        return pixels
    swap, row_step, column_step = _UPRIGHT[orientation]
    return (pixels.swapaxes(0, 1) if swap else pixels)[::row_step, ::column_step]


def widened(pixels: Array, bits: int) -> Array:
    """Unsigned samples of `bits` bits, stretched so that white is their type's greatest value."""
    width = 8 * pixels.dtype.itemsize
    if bits < 8:
        return (pixels.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8)
    return pixels if bits >= width else pixels << (width - bits) | pixels >> (2 * bits - width)
