"""A data set's intensity scale: the values of black and white in its images of more than 8 bits."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from math import ceil, floor, log2
from typing import TYPE_CHECKING

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError, Unreadable
from lvsgls.core.parallel import parallel_map
from lvsgls.data.conversion import Intensity
from lvsgls.data.listing import counted
from lvsgls.data.sources import Mirrored, Source

if TYPE_CHECKING:
    from lvsgls.storage.cache import Cache

__all__ = ["Intensity", "is_ordinary", "learn_intensity", "load_for_display", "pixel_notes"]

_MEASURED_IMAGES = 1000  # of each kind; more would only mean decoding them twice
_SORTED_PIXELS = 1 << 16  # of each image, roughly
_STRAY_PIXELS = 2e-4  # the share of an image's values that is ignored at each end
_USUAL_IMAGES = 0.9  # the share of images whose range tells which others are far out
_SATURATED_IMAGES = 0.05  # if this share of images ends at one value, that is the limit of the scale
_DARK = 0.25
_SLACK = 0.02  # the share of the range that may be clipped to reach a rounder value


def learn_intensity(sources: Sequence[Source], cache: Cache | None = None) -> Intensity | None:
    """The scale of these training images; None if they are 8-bit, or floats that fill [0, 1].

    Only deep images are decoded, and each only once: its range stays on the source and in the cache.
    """
    deep: dict[str, dict[str, Source]] = {}
    for source in sources:
        if kind := source.header.kind:
            original = source.source if isinstance(source, Mirrored) else source
            with suppress(LvsglsError):  # unreadable images are named together when they are described
                deep.setdefault(kind, {})[original.digest] = original
    intensity, needed = {}, False
    for kind, by_digest in sorted(deep.items()):
        extents = _extents([by_digest[digest] for digest in sorted(by_digest)[:_MEASURED_IMAGES]], cache)
        for bits in (8, 10, 12, 14) if kind == "integer" and len(extents) else ():
            if (own := _of_lesser_depth(extents, 2**bits - 1)).any():
                intensity[f"{bits}-bit"], extents = [0.0, 2.0**bits - 1], extents[~own]
        if len(extents):
            least, lows, highs, greatest = extents.T
            plain = kind == "float" and least.min() >= 0 and 0.5 < highs.max() <= greatest.max() <= 1
            intensity[kind] = [0.0, 1.0] if plain else _levels(lows, highs, kind == "integer")
            needed |= not plain
    return intensity if needed else None


def check_not_dark(sources: Sequence[Source]) -> None:
    """For a model with no scale: refuse deep images that use so few of their bits that they would be black."""
    deep = [source for source in sources if source.header.kind == "integer"]
    with suppress(Unreadable):  # they are named when they are described
        if deep and 0 < max(source.load(64).max() for source in deep[:: -(-len(deep) // 32)]) <= _DARK:
            raise LvsglsError(
                f"The model learned from 8-bit images, but {deep[0].name} and others of more bits use only the "
                "lowest quarter of their range, as 12-bit data does. Save them in 8 bits, or train on such images."
            )


def load_for_display(source: Source, max_side: int | None = None, color: bool = False) -> Floats:
    """The image in [0, 1] with a contrast fit to look at: a deep one is scaled by its own range."""
    return source.load(max_side, color, learn_intensity([source]))


def is_ordinary(sources: Sequence[Source]) -> bool:
    """Whether all are 8-bit. Only headers are read, and none of a JPEG."""
    return not any(source.header.kind for source in sources)


def pixel_notes(sources: Sequence[Source], cache: Cache | None = None) -> list[str]:
    """Sentences on mixed depths, and on the pages and bands that are not used. No 8-bit image is decoded."""
    notes = [
        f"Some images hold {depth} values and others more bits, so each depth has its own scale."
        for depth in learn_intensity(sources, cache) or ()
        if depth.endswith("-bit")
    ]
    if paged := [source for source in sources if source.header.pages > 1]:
        notes.append(
            f"Only the first page or frame is used of {counted(len(paged), 'image')}, "
            f"such as {paged[0].name}, which has {paged[0].header.pages}."
        )
    if banded := [source for source in sources if source.header.bands]:
        first = banded[0]
        notes.append(
            f"Only the first bands are used of {counted(len(banded), 'image')}, "
            f"such as {first.name}: {first.header.used_bands} of its {first.header.bands}."
        )
    return notes


def _extents(sources: Sequence[Source], cache: Cache | None) -> Array:
    """The `_extent` of each source that can be read, as rows."""

    def measure(source: Source) -> None:
        # A store keeps the bits of float32 arrays, so each double travels as two floats.
        if store and (found := store.get(source.digest)) is not None:
            source.extent = found.view(np.float64)
            return
        with suppress(LvsglsError):
            source.extent = _extent(source.load_samples())
            if store:
                store.put(source.digest, source.extent.view(np.float32))

    if unknown := [source for source in sources if source.extent is None]:
        with (cache and cache.feature_store("intensity extents")) or nullcontext() as store:
            parallel_map(measure, unknown)
    return np.array([source.extent for source in sources if source.extent is not None])


def _extent(samples: Array) -> Array:
    """An image's least value, the two ends of its picture's values, and its greatest value."""
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        samples = samples[..., :-1]
    step = max(1, int((samples.shape[0] * samples.shape[1] / _SORTED_PIXELS) ** 0.5))
    values = samples[::step, ::step].astype(np.result_type(samples.dtype, np.float32)).ravel()
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        raise LvsglsError("The image holds no data.")
    # An end value far from the rest, on however many pixels, is a stuck sensor or a mark for missing data.
    inner = values[np.searchsorted(values, values[0], "right") : np.searchsorted(values, values[-1])]
    if np.count_nonzero(np.diff(inner)) >= 16:
        low, high = _trimmed(inner)
        reach = 2 * (high - low) or np.inf
        values = values[
            np.searchsorted(values, inner[0] - reach) : np.searchsorted(values, inner[-1] + reach, "right")
        ]
    least, greatest = np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)
    return np.array([least, *_trimmed(values), greatest], np.float64)


def _trimmed(values: Array) -> tuple[float, float]:
    """The ends of sorted values without their strays, unless the strays are all that there is to see."""
    strays = ceil(_STRAY_PIXELS * len(values))
    if 2 * strays >= len(values) or values[strays] == values[-1 - strays]:
        strays = 0
    return float(values[strays]), float(values[-1 - strays])


def _of_lesser_depth(extents: Array, white: int) -> Array:
    """Which images have this white while the others have more bits; none if they may only be dim.

    A gap must part the two sets. The lesser must then meet its limit exactly, or be at least 4 bits less deep
    and fill its range as the other does.
    """
    _, lows, highs, _ = extents.T
    own = highs <= white
    others = highs[~own & (highs > lows)]  # a flat image shows no depth
    if (
        not own.any()
        or not len(others)
        or lows.min() < 0
        or np.quantile(others, 1 - _USUAL_IMAGES) < 2 * white
    ):
        return np.zeros_like(own)
    fuller = min(full for full in (2**12 - 1, 2**14 - 1, 2**16 - 1, np.inf) if full >= highs.max())
    fill, their_fill = np.median(highs[own]) / white, np.median(others) / fuller
    is_alike = (
        fuller >= 16 * white
        and highs[own].max() > 0.75 * white
        and 2 / 3 < their_fill / max(fill, 1e-9) < 1.5
    )
    return own & (own.sum() > 1 and (is_alike or _shared(highs[own] == white)))


def _levels(lows: Array, highs: Array, integer: bool) -> list[float]:
    """Black and white for images with these ranges, coarse enough for most splits of a set to agree."""
    usual_low = np.quantile(lows, 1 - _USUAL_IMAGES, method="lower")
    usual_high = np.quantile(highs, _USUAL_IMAGES, method="higher")
    reach = 2 * (usual_high - usual_low) or np.inf
    low, high = float(lows[lows >= usual_low - reach].min()), float(highs[highs <= usual_high + reach].max())
    if low == high:
        return [min(low, 0.0), max(high, 0.0) or 1.0]
    span = high - low
    black, white = -_limit(-lows, -low, span), _limit(highs, high, span)
    if not _shared(lows == low) and -_SLACK * span <= low <= high / 4:
        black = 0.0
    if black == 0 and not _shared(highs == high) and (integer or 192 < white <= 256):
        full = (
            2.0 ** ceil(high - _SLACK * span).bit_length() - 1
        )  # the white of the least bit depth that fits
        white = full if white > 0.75 * full else white
    return [black + 0.0, white]  # adding makes -0.0 plain


def _limit(ends: Array, greatest: float, span: float) -> float:
    """Where the scale stops, given each image's upper end. The more images agree on it, the closer it fits."""
    if _shared(ends == greatest):
        return greatest
    slack, octave = _SLACK * span, 2.0 ** floor(log2(span))
    if _shared(near := abs(ends - greatest) <= slack):
        return round(float(np.median(ends[near])) / (octave / 16)) * octave / 16
    return ceil((greatest - slack) / (octave / 2)) * octave / 2


def _shared(images: Array) -> bool:
    """Whether so many of the images are marked that they must have met the sensor's limit."""
    return bool(np.count_nonzero(images) >= max(2, _SATURATED_IMAGES * len(images)))
