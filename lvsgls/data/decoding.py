"""From a file to its samples, with all their bits. Pillow reads all but deep colour and unusual TIFFs."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.samples import MOST_BANDS, Header, check_size, quiet, widened

LARGE_IMAGE = 16_000_000  # pixels above which an image is reduced before it becomes floats

_PLUGINS = ("Jpeg", "Png", "Tiff", "Ppm", "Bmp", "Gif", "WebP", "Jpeg2K", "Avif")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SMALL_FILE = 1 << 19  # bytes that may be read before the header is checked
_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _ORIENTATION = 256, 257, 258, 262, 274  # TIFF and EXIF tags
_SUBFILE, _COMPRESSION, _BANDS, _PLANAR, _SAMPLE_FORMAT, _SUBSAMPLING = 254, 259, 277, 284, 339, 530
_PALETTE, _YCBCR = 320, 6
# None, the fax codes, LZW, JPEG, Deflate, PackBits and Zstandard: those that Pillow's libtiff always has
_COMMON_COMPRESSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 32771, 32773, 32946, 50000)
_PNG_BITS = 24  # the byte of a PNG file that holds its depth
_limit_lock = threading.Lock()


def decode(file: BinaryIO) -> tuple[Array | Image.Image, int]:
    """A file's first picture, and the orientation that is still to be applied to it.

    The picture is its samples, or else a Pillow image, not yet decoded, that knows its own orientation.
    """
    if _start(file, 4) in _TIFF_SIGNATURES:
        if plain := _plain_tiff(file):
            return plain, 1
        from lvsgls.data.tiff import tiff_samples

        return tiff_samples(file), 1
    picture = _open(file)
    if (bits := _color_bits(picture, file)) > 8:
        orientation = orientation_of(picture)
        return _deep_color(picture, file, bits), orientation
    return picture, 1


def decode_header(file: BinaryIO) -> Header:
    """What the file holds."""
    start = _start(file, 4096)
    if start.startswith(_TIFF_SIGNATURES):
        if (
            (plain := _plain_tiff(file))
            and not plain.is_animated
            and plain.tag_v2.get(_BANDS, 1) <= len(plain.getbands())
        ):
            return Header()
        from lvsgls.data.tiff import tiff_header

        return tiff_header(file)
    if (
        start.startswith(b"\x89PNG") and b"acTL" not in start
    ):  # a still image, known far sooner than Pillow would
        return Header("integer" if start[_PNG_BITS] > 8 else None)
    picture = _open(file)
    deep = picture.mode.startswith("I") or _color_bits(picture, file) > 8
    kind = "float" if picture.mode == "F" else "integer" if deep else None
    return Header(kind, getattr(picture, "n_frames", 1))


def decode_plain_jpeg(file: BinaryIO, max_side: int | None, color: bool) -> Array | None:
    """The pixels of a small JPEG that needs no turning and no reduced decoding; None for any other file.

    Data sets consist of these. OpenCV gives Pillow's pixels for them in two thirds of the time, and
    without the GIL.
    """
    data = file.read(_SMALL_FILE)  # one system call: after each, a thread queues for the GIL
    if len(data) == _SMALL_FILE or not (data.startswith(b"\xff\xd8") and data.endswith(b"\xff\xd9")):
        return None
    at = 2
    while at + 10 < len(data) and data[at] == 0xFF and data[at + 1] not in (0xC0, 0xC1, 0xC2):
        if data[at + 1] == 0xE1:  # EXIF or XMP, which may hold an orientation
            return None
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    frame = data[at : at + 10]  # marker (2), length (2), bits, height (2), width (2), channels
    if len(frame) < 10 or frame[0] != 0xFF or frame[4] != 8 or frame[9] not in (1, 3):
        return None
    height, width = int.from_bytes(frame[5:7]), int.from_bytes(frame[7:9])
    if height * width > LARGE_IMAGE or (max_side and max(height, width) >= 2 * max_side):
        return None
    import cv2

    mode = cv2.IMREAD_COLOR_RGB if color and frame[9] == 3 else cv2.IMREAD_GRAYSCALE
    return cv2.imdecode(np.frombuffer(data, np.uint8), mode)


def orientation_of(picture: Image.Image) -> int:
    """The EXIF orientation. Decoding turns a TIFF upright and drops it, so ask afterwards."""
    try:
        return picture.getexif().get(_ORIENTATION, 1)
    except Exception:  # viewers show a picture whose metadata is damaged
        return 1


def pillow_samples(picture: Image.Image, step: int = 1) -> Array:
    """Grey or RGB samples, with alpha if there is any. 8-bit ones are averaged over `step` x `step` blocks."""
    if is_deep(picture):  # `convert` would clip these to white
        pixels = np.asarray(picture)
        if picture.format == "PPM" and picture.mode == "I":
            pixels = pixels.astype(np.uint16)
        tags = getattr(picture, "tag_v2", {})
        if tags.get(_BITS) == (12,):  # Pillow widens the type and not the values
            pixels = widened(pixels, 12)
        if pixels.dtype.kind == "u" and tags.get(_PHOTOMETRIC) == 0:
            pixels = ~pixels  # a TIFF whose zero is white, which Pillow inverts only at 8 bits
        if "transparency" in picture.info:
            pixels = np.where(pixels == picture.info["transparency"], 65535, pixels)
        return pixels
    mode = ("L" if picture.mode in ("1", "L", "LA") else "RGB") + "A" * picture.has_transparency_data
    if picture.mode != mode:
        picture = picture.convert(mode)
    return np.asarray(picture.reduce(step) if step > 1 else picture)


def is_deep(picture: Image.Image) -> bool:
    """Whether Pillow holds more than 8 bits of each sample, which it does only for grey."""
    return picture.mode == "F" or picture.mode.startswith("I")


def _start(file: BinaryIO, length: int) -> bytes:
    file.seek(0)
    start = file.read(length)
    file.seek(0)
    return start


@cache
def _format(plugin: str) -> Any:
    """Pillow's (opener, signature test) for one format."""
    opener = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    return opener, Image.OPEN[opener.format][1]


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Newer releases apply it in a JPEG's header too, and phones' photographs exceed it."""
    with _limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _open(file: BinaryIO) -> Image.Image:
    """Parse the header. `Image.open` would apply Pillow's lower size limit, which is a global."""
    signature = _start(file, 16)
    for opener, accepts in map(_format, _PLUGINS):
        if signature and accepts(signature):
            try:
                with _without_pillows_limit() if opener.format == "JPEG" else nullcontext():
                    picture = opener(file)
            except SyntaxError as error:
                raise LvsglsError(f"its header is cut short, damaged or of a rare kind ({error}).") from error
            check_size(*picture.size)
            if picture.format == "TIFF":  # it checks Pillow's limit again unless its memory is there
                stored = picture.tag_v2[_WIDTH], picture.tag_v2[_HEIGHT]
                picture.im = Image.new(picture.mode, stored, None).im
            return picture
    formats = "JPEG, PNG, TIFF, PNM, BMP, GIF, WebP, AVIF or JPEG 2000"
    raise LvsglsError(f"it is not a {formats} image." if signature else "the file is empty.")


def _plain_tiff(file: BinaryIO) -> Any:
    """The Pillow image of an everyday 8-bit TIFF, which it reads rightly and soonest; None for any other."""
    if _start(file, 4) == b"MM\0+":  # Pillow takes a big-endian BigTIFF for a damaged classic one
        return None
    try:
        with quiet():
            picture: Any = _open(file)
    except Exception:  # tifffile reads it, or tells why not
        return None
    tags = picture.tag_v2
    compression, bands = tags.get(_COMPRESSION, 1), tags.get(_BANDS, 1)
    stored_as_shown = (bands == 1 or tags.get(_PLANAR, 1) == 1) and (
        tags.get(_PHOTOMETRIC) != _YCBCR or (picture.mode == "YCbCr" and tags.get(_SUBSAMPLING) == (1, 1))
    )
    plain = (
        max(tags.get(_BITS, (1,))) <= 8
        and set(tags.get(_SAMPLE_FORMAT, (1,))) == {1}
        and compression in _COMMON_COMPRESSIONS
        and (stored_as_shown or (compression != 1 and picture.mode in ("RGB", "L")))
        and (bands <= len(picture.getbands()) or picture.mode == "RGB")
        and max(tags.get(_PALETTE, (65535,)))
        > 255  # some programs write 8-bit palettes, which it makes black
        and not (picture.is_animated and (picture.width <= MOST_BANDS or tags.get(_SUBFILE, 0) & 0b101))
    )
    return picture if plain else None


def _color_bits(picture: Image.Image, file: BinaryIO) -> int:
    """The stored depth of a picture that Pillow would cut to 8 bits; at most 8 for any other."""
    if picture.mode not in ("RGB", "RGBA", "LA"):
        return 8
    if picture.format == "PNG":
        return _start(file, _PNG_BITS + 1)[_PNG_BITS]
    if picture.format == "PPM":
        return _ppm_white(picture).bit_length()
    if picture.format == "JPEG2000":  # the first component's depth, in the SIZ segment of the code stream
        segment = _start(file, _SMALL_FILE).partition(b"\xff\x4f\xff\x51")[2]
        return (segment[38] & 0x7F) + 1 if len(segment) > 38 else 8
    return 8


def _ppm_white(picture: Any) -> int:
    decoder, _, _, arguments = picture.tile[0]
    return 255 if decoder == "raw" else arguments[-1]


def _deep_color(picture: Any, file: BinaryIO, bits: int) -> Array:
    if picture.format == "PPM":
        decoder, _, offset, _ = picture.tile[0]
        file.seek(offset)
        count, white = 3 * picture.width * picture.height, _ppm_white(picture)
        if decoder == "ppm_plain":
            values = np.array(re.sub(rb"#.*", b"", file.read()).split()[:count], np.uint16)
        else:
            data = file.read(2 * count)
            values = np.frombuffer(data, ">u2", len(data) // 2)
        if len(values) < count:
            raise LvsglsError("the file is cut short.")
        levels = (np.arange(white + 1) / white * 65535).round().astype(np.uint16)
        return levels.take(values, mode="clip").reshape(picture.height, picture.width, 3)
    import imagecodecs

    file.seek(0)
    if picture.format == "PNG":
        with quiet():
            return imagecodecs.png_decode(file.read())
    pixels = imagecodecs.jpeg2k_decode(file.read())
    return widened(pixels, bits) if pixels.dtype.kind == "u" else pixels
