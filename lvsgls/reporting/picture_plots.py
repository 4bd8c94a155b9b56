"""What the methods see in one picture: LVS's distance maps, and where a model's evidence for a class lies."""

from collections.abc import Iterator
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import cv2
import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from lvsgls.core.arrays import Array, Floats
from lvsgls.core.errors import LvsglsError, unknown_choice
from lvsgls.data.intensity import load_for_display
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source, as_sources
from lvsgls.descriptors.lvs import LVS, rule_pairs
from lvsgls.pipeline.image_model import USUAL_MAX_SIDE, USUAL_MIN_SIDE
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.reporting import lettering, style
from lvsgls.reporting.captions import number
from lvsgls.reporting.tiles import BAR_WIDTH, Tiling, draw_tiles, tiling

_USUAL_READING = Reading(USUAL_MIN_SIDE, USUAL_MAX_SIDE)
_MOST_MAPS = 24
_SPOTS = 14  # along a picture's longer side
_AT_ONCE = 32  # altered pictures in memory
_SHOWN_SIDE = 600


class Evidence(NamedTuple):
    label: str
    is_predicted: bool
    drops: Array  # (rows, cols): how far the class's lead falls when that spot is hidden


def plot_distance_maps(image: Any, descriptor: LVS | None = None, ax: Axes | None = None) -> Axes:
    """A picture, and for each offset within LVS's region, how far each descriptor is from the one at that offset.

    An LVS vector is these maps' values at its region's pairs, before any normalisation. A type's parts are averaged.

    Parameters
    ----------
    image : path or array
        It is brought to between 160 and 300 pixels, as a model does by default.
    descriptor : LVS, optional
        By default `LVS()`.
    ax : Axes, optional
        By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> len(lvsgls.plot_distance_maps(image, lvsgls.LVS(rule="A")).images)  # the picture, across and down
    3
    """
    source = as_sources([image])[0]
    maps = distance_maps(source, descriptor or LVS())
    with style.plot_on(ax, (style.PAGE_WIDTH, 3)) as plot:
        draw_distance_maps(plot.ax, source, maps, maps_tiling(maps, *lettering.size_of(plot.ax)))
    return plot.ax


def plot_evidence(model: ImageClassifier, image: Any, label: Any = None, ax: Axes | None = None) -> Axes:
    """Where in a picture a model's evidence for a class lies. Red speaks for the class, and blue against it.

    Each spot is blurred away in turn, and is coloured by how far the class's score falls against the other classes'
    mean. That needs no linear model, and takes as long as classifying about 200 images.

    Parameters
    ----------
    model : ImageClassifier
        A fitted or loaded model.
    image : path or array
    label : optional
        The class. By default the predicted one.
    ax : Axes, optional
        By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> stripes = [np.sin(np.arange(48) / width) * np.ones((48, 1)) / 2 + 0.5 for width in (1, 2, 3, 4)]
    >>> model = lvsgls.ImageClassifier("hog", "mean", "lda")
    >>> model = model.fit(stripes + [image.T for image in stripes], ["upright"] * 4 + ["level"] * 4)
    >>> lvsgls.plot_evidence(model, stripes[0]).get_title()
    'upright (predicted)'
    """
    source = as_sources([image])[0]
    found = evidence(model, source, label)
    with style.plot_on(ax) as plot:
        draw_evidence(plot.ax, source, found)
    return plot.ax


def distance_maps(
    source: Source, descriptor: LVS, reading: Reading = _USUAL_READING
) -> dict[tuple[int, int], Floats]:
    """A (rows, cols) map for each (dy, dx) that joins a pair, the nearest first."""
    if not isinstance(descriptor, LVS):
        raise LvsglsError(f"Distance maps need an instance of lvsgls.LVS, not {descriptor!r}.")
    plain = copy(descriptor).set_params(normalization="none")
    plain.check()
    vectors = plain.describe(reading.load(source, plain.needs_color))
    pairs = rule_pairs(plain.size, plain.rule)
    distances = vectors.reshape(*vectors.shape[:2], len(pairs), -1).mean(axis=3)
    maps: dict[tuple[int, int], Floats] = {}
    for index, (p, q) in enumerate(pairs):
        maps.setdefault(
            (q // plain.size - p // plain.size, q % plain.size - p % plain.size), distances[..., index]
        )
    return dict(sorted(maps.items(), key=lambda item: (np.hypot(*item[0]), item[0]))[:_MOST_MAPS])


def maps_tiling(maps: dict[tuple[int, int], Floats], width: float, height: float | None) -> Tiling:
    rows, cols = next(iter(maps.values())).shape
    return tiling(len(maps) + 1, width - BAR_WIDTH, height, 0.75, shape=float(np.clip(rows / cols, 0.3, 2)))


def draw_distance_maps(ax: Axes, source: Source, maps: dict[tuple[int, int], Floats], plan: Tiling) -> None:
    captions = [["Picture"], *([f"({number(dy, 0)}, {number(dx, 0)})"] for dy, dx in maps)]
    values = np.array(list(maps.values()))
    pictures = [load_for_display(source, _SHOWN_SIDE, True).clip(0, 1), *values]
    image = draw_tiles(
        ax, plan, pictures, captions, cmap="magma", vmin=min(values.min(), 0), vmax=values.max()
    )
    style.add_colour_bar(ax, image, "Distance at offset (down, right)")


def evidence(model: ImageClassifier, source: Source, label: Any = None) -> Evidence:
    check_is_fitted(model)
    if any(channel.reads_arrays for channel in model.channels_):
        raise LvsglsError("This model reads saved arrays, so no part of a picture can be hidden from it.")
    classes = [str(name) for name in model.classes_]
    if label is not None and str(label) not in classes:
        raise unknown_choice("class", label, classes)
    picture = model.channels_[0].reading.load(
        source, any(one.descriptor.needs_color for one in model.channels_)
    )
    reader = copy(model)  # for pictures that are already on the model's scale, and not worth caching
    reader.cache, reader.channels_ = False, [copy(channel) for channel in model.channels_]
    for channel in reader.channels_:
        channel.intensity_ = None
    whole = reader.class_scores([picture])[0]
    own = int(whole.argmax()) if label is None else classes.index(str(label))
    shape = np.maximum(np.round(np.array(picture.shape[:2]) / max(picture.shape[:2]) * _SPOTS), 1).astype(int)
    altered, parts = _with_spots_hidden(picture, shape), []
    while batch := list(islice(altered, _AT_ONCE)):
        parts.append(whole - reader.class_scores(batch))
    falls = np.concatenate(parts)
    drops = falls[:, own] - np.delete(falls, own, axis=1).mean(axis=1)
    return Evidence(classes[own], own == whole.argmax(), drops.reshape(shape))


def _with_spots_hidden(picture: Floats, shape: Array) -> Iterator[Floats]:
    """A spot fades into a blurred copy of the picture, for a hard edge would be evidence of its own."""
    steps = picture.shape[:2] / shape
    blurred = cv2.GaussianBlur(picture, (0, 0), steps.max())
    y, x = np.ogrid[: picture.shape[0], : picture.shape[1]]
    for row, column in np.ndindex(*shape):
        distance = np.hypot((y + 0.5) / steps[0] - row - 0.5, (x + 0.5) / steps[1] - column - 0.5)
        hidden = np.clip(2 - distance, 0, 1).astype(np.float32)
        yield (picture + (hidden if picture.ndim == 2 else hidden[..., None]) * (blurred - picture)).clip(
            0, 1
        )


def draw_evidence(ax: Axes, source: Source, found: Evidence) -> None:
    picture = load_for_display(source, _SHOWN_SIDE, False)
    extent, reach = (0, picture.shape[1], picture.shape[0], 0), np.abs(found.drops).max() or 1
    ax.imshow(picture, "gray", vmin=0, vmax=1, extent=extent)
    image = ax.imshow(
        found.drops, "RdBu_r", vmin=-reach, vmax=reach, alpha=0.5, extent=extent, interpolation="bicubic"
    )
    style.add_colour_bar(ax, image, "Evidence for the class")
    lettering.name(ax, title=found.label + " (predicted)" * bool(found.is_predicted))
    ax.set(xticks=[], yticks=[])
    ax.set_axis_off()
