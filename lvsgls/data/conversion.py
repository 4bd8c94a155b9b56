"""From samples of any type to the one form that descriptors take: C-ordered float32, 0 black and 1 white."""

import os

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError
from lvsgls.data.decoding import orientation_of, pillow_samples
from lvsgls.data.samples import pixel_kind, upright

# [black, white] for "integer" and for "float" pixels, and for any lesser depth among them, such as "12-bit".
Intensity = dict[str, list[float]]
_STUCK_PIXELS = 2e-3  # the share of an image that may lie beyond its depth


def as_image(
    array: ArrayLike | Image.Image, color: bool = False, intensity: Intensity | None = None
) -> Floats:
    """A writable, C-ordered float32 (H, W), or (H, W, 3) if `color`; no copy if it already is one.

    Takes (H, W) and (H, W, C) with C = 1, 2 (grey, alpha), 3 (RGB) or 4 (RGBA). `intensity` is a data set's
    black and white. Without it, each image is judged alone: see `_white`.
    """
    pixels = check_image(array)
    return converted(pixels, color, levels_for(pixels, intensity) if intensity else None)


def converted(pixels: Array, color: bool, levels: list[float] | None = None) -> Floats:
    """`as_image` of checked samples. Values beyond `levels`, which are black and white, are clipped."""
    image = _between(pixels, *levels) if levels else _divided(pixels, _white(pixels))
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
        if isinstance(array, Image.Image):
            pixels = upright(pillow_samples(array), orientation_of(array))
        else:
            pixels = np.asarray(array)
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


def levels_for(pixels: Array, intensity: Intensity | None) -> list[float] | None:
    """The black and white that a data set's scale gives these samples; None if it says nothing of them."""
    if not intensity or not (kind := pixel_kind(pixels.dtype)):
        return None
    for depth, levels in intensity.items() if kind == "integer" else ():
        if (
            depth.endswith("-bit")
            and np.mean(np.atleast_3d(pixels)[..., 0] > 1.5 * levels[1]) < _STUCK_PIXELS
        ):
            return levels
    if kind in intensity:
        return intensity[kind]
    # The training images had the other type. These may be the same measurements, cast.
    black, white = intensity.get("integer") or intensity["float"]
    low, high = np.fmin.reduce(pixels, axis=None), np.fmax.reduce(pixels, axis=None)
    ordinary, span = low >= 0 and high <= 1, white - black
    return [black, white] if not ordinary and black - span <= low and high <= white + span else None


def _divided(pixels: Array, white: float) -> Floats:
    if white == 1:
        return np.require(pixels, np.float32, ["C", "A", "W"])
    image = np.divide(pixels, white, dtype=np.result_type(pixels.dtype, np.float32), order="C")
    return image.astype(np.float32, copy=False)


def _between(pixels: Array, black: float, white: float) -> Floats:
    if pixels.dtype.kind == "f":
        _peak(pixels)
    image = pixels.astype(np.result_type(pixels.dtype, np.float32), order="C")
    image.clip(black, white, out=image)
    image -= black
    image /= white - black
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):  # opaque is written as white, or as the type's own
        alpha = pixels[..., -1]
        fitting = [opaque for opaque in (white, _white(alpha)) if opaque > 0 and opaque >= alpha.max()]
        image[..., -1] = alpha / min(fitting, default=1)
    return image.clip(0, 1, out=image).astype(np.float32, copy=False)


def _peak(pixels: Array) -> float:
    peak = max(-float(pixels.min()), float(pixels.max()))
    if not peak < np.inf:
        raise LvsglsError("The image holds NaN or infinite values.")
    return peak


def _white(pixels: Array) -> float:
    """The value of white. Where the type does not say, the first of 1, 255 and 65535 that fits.

    Floats may overshoot, as filtered or standardised ones do, and are never clipped.
    """
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        return 1
    if kind == "u" and size <= 2:
        return 256**size - 1
    peak = _peak(pixels)
    if peak <= (16 if kind == "f" else 1):
        return 1
    return 255 if peak <= (512 if kind == "f" else 255) else max(65535, peak)
