"""From files and arrays to the one form that descriptors take: C-ordered float32, 0 black and 1 white."""

import io
import os
from functools import cache
from importlib import import_module
from typing import Annotated, Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.settings import Between, Count, check_value

MAX_PIXELS = 250_000_000
MinSide = Annotated[int, Between(1, 4096)] | None
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm"}
    | {".bmp", ".gif", ".webp", ".jp2"}
)

_PLUGINS = ("Jpeg", "Png", "Tiff", "Ppm", "Bmp", "Gif", "WebP", "Jpeg2K")
_SMALL_FILE = 1 << 19  # bytes that may be read before the header is checked
_LARGE_IMAGE = 16_000_000  # pixels above which an image is reduced before it becomes floats
_ONE_OPENCV_THREAD = 98_000  # pixels up to which OpenCV resizes without a thread pool of its own
_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _ORIENTATION = 256, 257, 258, 262, 274  # TIFF and EXIF tags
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


def read_image(path: str | os.PathLike[str], max_side: int | None = None, color: bool = False) -> Floats:
    """The picture in a file as a viewer shows it: upright, with transparency over white.

    Returns float32 in [0, 1] of shape (H, W), or (H, W, 3) if `color`, shrunk so that neither side exceeds
    `max_side`. Of several frames or pages, the first is read.
    """
    _check_max_side(max_side)
    try:
        with open(os.path.expanduser(path), "rb", 0) as file:  # noqa: PTH111, PTH123 (pathlib holds the GIL)
            pixels = _decode_plain_jpeg(file, max_side, color)
            if pixels is None:
                with io.BufferedReader(file) as buffered:
                    return _decode(buffered, max_side, color)
        return shrink(as_image(pixels, color), max_side)
    except MemoryError:
        raise
    except Exception as error:  # decoders raise many types on damaged files
        raise Unreadable(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def as_image(array: ArrayLike | Image.Image, color: bool = False) -> Floats:
    """A writable, C-ordered float32 (H, W), or (H, W, 3) if `color`; no copy if it already is one.

    Takes (H, W) and (H, W, C) with C = 1, 2 (grey, alpha), 3 (RGB) or 4 (RGBA). White is the greatest value
    of bool, uint8 and uint16. Other types have no white of their own: see `_white`.
    """
    pixels = check_image(array)
    white = _white(pixels)
    if white == 1:
        image = np.require(pixels, np.float32, ["C", "A", "W"])
    else:
        exact = np.result_type(pixels.dtype, np.float32)
        image = pixels.astype(exact, order="C")
        image = np.divide(image, white, out=image).astype(np.float32, copy=False)
    if image.ndim == 3 and image.shape[2] in (2, 4):
        alpha = image[..., -1:]
        image = image[..., :-1] * alpha + (1 - alpha)
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.ndim == 2:
        return np.stack([image] * 3, axis=2) if color else image
    if color:
        return image
    red, green, blue = image[..., 0], image[..., 1], image[..., 2]
    return green + (red - green) * 0.299 + (blue - green) * 0.114  # JPEG's luma, exact for grey pixels


def check_image(array: ArrayLike | Image.Image) -> Array:
    """`array` as an ndarray, if its type and shape are those of an image."""
    if array is None or isinstance(array, str | os.PathLike):
        raise LvsglsError(f"An image must be an array, not {array!r}. read_image reads one from a file.")
    try:
        pixels = _pixels(array) if isinstance(array, Image.Image) else np.asarray(array)
    except ValueError as error:
        raise LvsglsError(f"An image must be a rectangular array: {error}") from None
    except OSError as error:  # Image.open decodes nothing, so a damaged file shows only now
        raise LvsglsError(f"The Pillow image cannot be decoded: {error}") from error
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if pixels.dtype.kind not in "biuf" or not shaped or pixels.size == 0:
        raise LvsglsError(
            "An image must be a non-empty numeric array of shape (H, W), (H, W, 3) or (H, W, 4), "
            f"not {pixels.dtype} of shape {pixels.shape}."
        )
    return pixels


def shrink(image: Floats, max_side: int | None) -> Floats:
    """A result of `as_image` with its longest side at most `max_side`; itself if it is that small."""
    _check_max_side(max_side)
    return _resize(image, _fitted(image.shape[1], image.shape[0], max_side))


def enlarge(image: Floats, min_side: int | None) -> Floats:
    """A result of `as_image` with its longest side at least `min_side`; itself if it is that large."""
    height, width = image.shape[:2]
    if min_side is None or max(height, width) >= min_side:
        return image
    return _resize(image, _scaled(width, height, min_side))


def _check_max_side(max_side: int | None) -> None:
    if max_side is not None and not (type(max_side) is int and max_side > 0):
        check_value("max_side", max_side, Count | None)


def _white(pixels: Array) -> float:
    """The value of white. Where the type does not say, the first of 1, 255 and 65535 that fits.

    Floats may overshoot, as filtered or standardised ones do, and are never clipped.
    """
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        return 1
    if kind == "u" and size <= 2:
        return 256**size - 1
    peak = max(-float(pixels.min()), float(pixels.max()))
    if not peak < np.inf:
        raise LvsglsError("The image holds NaN or infinite values.")
    if peak <= (16 if kind == "f" else 1):
        return 1
    return 255 if peak <= (512 if kind == "f" else 255) else max(65535, peak)


def _fitted(width: int, height: int, max_side: int | None) -> tuple[int, int]:
    """The (width, height) after shrinking."""
    if max_side is None or max(width, height) <= max_side:
        return width, height
    return _scaled(width, height, max_side)


def _scaled(width: int, height: int, side: int) -> tuple[int, int]:
    longest = max(width, height)
    return max(1, round(width * side / longest)), max(1, round(height * side / longest))


def _resize(image: Floats, size: tuple[int, int]) -> Floats:
    """Bicubic resampling to (width, height), antialiased; the overshoot at edges is clipped."""
    if size == image.shape[1::-1]:
        return image
    low, high = image.min(), image.max()
    slight = max(image.shape[:2]) <= 1.25 * max(size) and size[0] * size[1] <= _ONE_OPENCV_THREAD
    if slight and low >= 0 and 0.1 < high <= 1:
        import cv2

        # This needs no antialiasing, and is several times as fast without. Integers keep flat areas flat.
        levels = image * np.float32(65535)
        levels += 0.5
        return as_image(
            cv2.resize(levels.astype(np.uint16), size, interpolation=cv2.INTER_CUBIC), image.ndim == 3
        )
    planes = np.moveaxis(np.atleast_3d(image), 2, 0)
    resized = [Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC) for plane in planes]
    small = np.dstack([np.asarray(plane) for plane in resized])
    small.clip(low, high, out=small)
    return small.reshape(small.shape[:2] + image.shape[2:])


def _decode_plain_jpeg(file: BinaryIO, max_side: int | None, color: bool) -> Array | None:
    """The pixels of a small JPEG that needs no turning and no reduced decoding; None for any other file.

    Data sets consist of these. OpenCV gives Pillow's pixels for them in two thirds of the time, and
    without the GIL.
    """
    if os.fstat(file.fileno()).st_size > _SMALL_FILE:
        return None
    data = file.read()
    if not (data.startswith(b"\xff\xd8") and data.endswith(b"\xff\xd9")):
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
    if height * width > _LARGE_IMAGE or (max_side and max(height, width) >= 2 * max_side):
        return None
    import cv2

    if not color or frame[9] == 1:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    return None if pixels is None else np.dstack([pixels[..., 2], pixels[..., 1], pixels[..., 0]])


@cache
def _format(plugin: str) -> Any:
    """Pillow's (opener, signature test) for one format."""
    opener = getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    return opener, Image.OPEN[opener.format][1]


def _open(file: BinaryIO) -> Image.Image:
    """Parse the header. `Image.open` would apply Pillow's lower size limit, which is a global."""
    file.seek(0)
    signature = file.read(16)
    file.seek(0)
    for opener, accepts in map(_format, _PLUGINS):
        if signature and accepts(signature):
            try:
                picture = opener(file)
            except SyntaxError as error:
                raise LvsglsError("its header is cut short or damaged.") from error
            if picture.width * picture.height > MAX_PIXELS:
                raise LvsglsError(
                    f"its {picture.width} x {picture.height} pixels are over the limit of "
                    f"{MAX_PIXELS // 10**6} megapixels. Shrink it first."
                )
            if picture.format == "TIFF":  # it checks Pillow's limit again unless its memory is there
                stored = picture.tag_v2[_WIDTH], picture.tag_v2[_HEIGHT]
                picture.im = Image.new(picture.mode, stored, None).im
            return picture
    formats = "JPEG, PNG, TIFF, PNM, BMP, GIF, WebP or JPEG 2000"
    raise LvsglsError(f"it is not a {formats} image." if signature else "the file is empty.")


def _decode(file: BinaryIO, max_side: int | None, color: bool) -> Floats:
    picture = _open(file)
    size = _fitted(*picture.size, max_side)
    picture.draft(None if color else "L", size)  # JPEG only: luma alone, at as little as an eighth
    picture.load()  # this turns a TIFF upright and drops its orientation
    swap, row_step, column_step = _UPRIGHT.get(_orientation(picture), (False, 1, 1))
    step = min(picture.width // size[0], picture.height // size[1]) // 3
    pixels = _pixels(picture, step if picture.width * picture.height > _LARGE_IMAGE else 1)
    image = _resize(as_image(pixels, color and pixels.ndim == 3), size)
    if pixels.dtype.kind in "if":
        low, high = image.min(initial=0), image.max(initial=1)
        image -= low
        image /= high - low
    return as_image((image.swapaxes(0, 1) if swap else image)[::row_step, ::column_step], color)


def _orientation(picture: Image.Image) -> int:
    try:
        return picture.getexif().get(_ORIENTATION, 1)
    except Exception:  # viewers show a picture whose metadata is damaged
        return 1


def _pixels(picture: Image.Image, step: int = 1) -> Array:
    """Grey or RGB samples, with alpha if there is any, averaged over blocks of `step` x `step`."""
    if picture.mode == "F" or picture.mode.startswith("I"):  # `convert` would clip these to white
        pixels = np.asarray(picture)
        if picture.format == "PPM" and picture.mode == "I":
            pixels = pixels.astype(np.uint16)
        tags = getattr(picture, "tag_v2", {})
        if tags.get(_BITS) == (12,):  # Pillow widens the type and not the values
            pixels = pixels << 4 | pixels >> 8
        if pixels.dtype.kind == "u" and tags.get(_PHOTOMETRIC) == 0:
            pixels = ~pixels  # a TIFF whose zero is white, which Pillow inverts only at 8 bits
        if "transparency" in picture.info:
            pixels = np.where(pixels == picture.info["transparency"], 65535, pixels)
        if step > 1:
            rows, cols = picture.height // step, picture.width // step
            blocks = pixels[: rows * step, : cols * step].reshape(rows, step, cols, step)
            pixels = blocks.mean(axis=(1, 3)).astype(pixels.dtype)
        return pixels
    mode = ("L" if picture.mode in ("1", "L", "LA") else "RGB") + "A" * picture.has_transparency_data
    if picture.mode != mode:
        picture = picture.convert(mode)
    return np.asarray(picture.reduce(step) if step > 1 else picture)
