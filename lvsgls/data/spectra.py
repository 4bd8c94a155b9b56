"""A picture's lowest cosine frequencies, which do not depend on its size or shape.

Mirroring a picture flips the signs of its odd frequencies, and transposing it transposes them. So one spectrum
serves all eight orientations. Orientation o mirrors left to right if o & 1 and top to bottom if o & 2, after
transposing if o & 4.
"""

import io
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.digests import digest
from lvsgls.core.errors import Unreadable
from lvsgls.data.decoding import decode
from lvsgls.data.intensity import load_for_display
from lvsgls.data.listing import ARRAY_SUFFIX
from lvsgls.data.sources import Source

_LARGEST = 512  # other formats than JPEG are shrunk to it


class Grey(NamedTuple):
    """Grey values on any scale. The picture may end within the last row and column of a reduced JPEG."""

    pixels: Array
    height: float
    width: float


def read_grey(source: Source, side: int) -> Grey | None:
    """The picture, reduced to no less than `side` if that is quicker; None for descriptors and unreadable files."""
    path = (source.path or "").lower()
    if path.endswith(ARRAY_SUFFIX):
        return None
    if path.endswith((".jpg", ".jpeg")):
        with suppress(Exception):  # decoders raise many types; the usual reader has the last word
            if grey := _read_jpeg(source, side):
                return grey
    try:
        pixels = load_for_display(source, _LARGEST)
    except Unreadable:
        return None
    return Grey(pixels, *pixels.shape)


def _read_jpeg(source: Source, side: int) -> Grey | None:
    """As it is stored, with no turning, resampling or floats: they would double the time."""
    data = Path(source.path or "").read_bytes()
    picture, _ = decode(io.BytesIO(data))
    if not isinstance(picture, Image.Image) or digest(data) != source.digest:
        return None
    if (drafted := picture.draft("L", (side, side))) is None or picture.mode != "L":
        return None
    _, _, width, height = drafted[1]
    return Grey(np.asarray(picture), height, width)


def spectrum(grey: Grey, rows: int, cols: int) -> Floats:
    """(rows, cols) amplitudes of the picture less its mean; zero for frequencies that it is too small to hold."""
    pixels = grey.pixels.astype(np.float32)
    pixels -= pixels[0, 0]  # a flat picture gives exact zeros
    amplitudes = cosines(grey.height, rows) @ pixels @ cosines(grey.width, cols).T
    amplitudes[0, 0] = 0
    return amplitudes


@lru_cache(maxsize=512)
def cosines(length: float, count: int) -> Floats:
    """(count, samples) weights that give the first `count` amplitudes of a line `length` samples long."""
    edges = np.minimum(np.arange(np.ceil(length) + 1), length) / length
    frequencies = np.arange(count)[:, None]
    weights = np.cos(np.pi * frequencies * (edges[:-1] + edges[1:]) / 2) * np.diff(edges)
    weights[1:] -= weights[1:].sum(axis=1, keepdims=True) * np.diff(edges)  # blind to the mean
    return (weights * np.where(frequencies, np.sqrt(2), 1) * (frequencies < length)).astype(np.float32)


def oriented(amplitudes: Floats, orientation: int) -> Floats:
    """The spectrum of the picture in another orientation."""
    turned = (amplitudes.T if orientation & 4 else amplitudes).copy()
    if orientation & 1:
        turned[:, 1::2] *= -1
    if orientation & 2:
        turned[1::2] *= -1
    return turned
