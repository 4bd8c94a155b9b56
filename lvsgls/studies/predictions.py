"""The arrays that a trial stores about its test images. Every metric and interval is computed from them.

docs/formats.md lists the arrays. Those of result format 1 are only `classes`, `names`, `truth`, `predicted`
and `margin`.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError

if TYPE_CHECKING:
    from lvsgls.data.dataset import Dataset
    from lvsgls.data.sources import Source

Arrays = Mapping[str, Array]

COLUMN = "column."  # leads the name of each of the data's own columns
PER_IMAGE = ("names", "files", "keys", "units", "truth", "predicted", "margin", "log_odds")
_THUMBNAILS, _THUMBNAIL_SIDE = 12, 96
_LEAST_LOG_ODDS = -30  # lower ones would vanish beside 1, and tie one class's scores but not the other's


def prediction_arrays(
    dataset: Dataset,
    test: Array,
    model_classes: Sequence[Any] | Array,
    probabilities: Array,
    units: Array | None = None,
    with_thumbnails: bool = False,
    predicted: Sequence[Any] | Array | None = None,
) -> dict[str, Array]:
    """What is kept of a model's answers for the images `test` of `dataset`.

    `probabilities` is (len(test), len(model_classes)), and the model may lack some of the data set's classes.
    `predicted` holds class names, by default the most probable. `units` numbers all the data set's images,
    alike where they are not independent.
    """
    if not (
        np.isfinite(probabilities).all() and (probabilities >= 0).all() and probabilities.any(axis=1).all()
    ):
        raise LvsglsError("The classifier gave probabilities that are negative, all zero or not numbers.")
    numbers = {name: number for number, name in enumerate(dataset.classes)}
    full = np.zeros((len(test), len(numbers)))
    full[:, [numbers[str(name)] for name in model_classes]] = probabilities
    guesses = full.argmax(axis=1) if predicted is None else [numbers[str(name)] for name in predicted]
    sources = [dataset.sources[row] for row in test]
    paths = [source.path or "" for source in sources]
    folder = os.path.commonprefix(paths)  # noqa: RUF071 (any common text will do)
    best_two = np.partition(full, -2, axis=1)[:, -2:]
    arrays = {
        "classes": np.array(dataset.classes),
        "names": np.array([source.name for source in sources]),
        "folder": np.array(folder),
        "files": np.array([path[len(folder) :] for path in paths]),
        "keys": dataset.keys[test],
        "units": unit_keys(dataset.keys, units)[test],
        "truth": dataset.labels[test].astype(np.int32),
        "predicted": np.asarray(guesses, np.int32),
        "margin": (best_two[:, 1] - best_two[:, 0]).astype(np.float32),
        "log_odds": _log_odds(full),
    }
    arrays |= {
        COLUMN + name: np.asarray(column)[test].astype(str) for name, column in dataset.columns.items()
    }
    if with_thumbnails and len(worst := confident_errors(arrays)[:_THUMBNAILS]):
        with suppress(LvsglsError):  # saved descriptor arrays have no picture
            thumbnails = np.stack([thumbnail(sources[row], _THUMBNAIL_SIDE) for row in worst])
            arrays |= {"error_thumbnails": thumbnails, "error_index": worst}
    return arrays


def unit_keys(keys: Array, units: Array | None) -> Array:
    """(n,) uint64: the least key in each image's unit, which names the unit in every trial and folder."""
    if units is None:
        return keys
    numbers = np.unique(units, return_inverse=True)[1]
    least = np.full(numbers.max() + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, numbers, keys)
    return least[numbers]


def _log_odds(probabilities: Array) -> Array:
    """Each class against the likeliest. Unlike probabilities, these keep their order near 0 and 1 in 16 bits."""
    with np.errstate(divide="ignore"):
        odds = np.log(probabilities / probabilities.max(axis=1, keepdims=True))
    return np.where(probabilities > 0, np.maximum(odds, _LEAST_LOG_ODDS), odds).astype(np.float16)


def probabilities_of(arrays: Arrays) -> Array:
    """(n, classes) float64 rows that sum to 1."""
    odds = np.exp(arrays["log_odds"].astype(np.float64))
    return odds / odds.sum(axis=1, keepdims=True)


def confident_errors(arrays: Arrays) -> Array:
    """The places of the wrong predictions, the most confident first."""
    errors = np.flatnonzero(arrays["predicted"] != arrays["truth"])
    return errors[np.argsort(-arrays["margin"][errors], kind="stable")]


def thumbnail(source: Source, side: int) -> Array:
    """(side, side, 3) uint8: the whole picture, on white."""
    from PIL import Image, ImageOps

    from lvsgls.data.intensity import load_for_display

    picture = Image.fromarray(np.uint8(255 * load_for_display(source, side, True).clip(0, 1) + 0.5))
    return np.asarray(ImageOps.pad(picture, (side, side), color="white"))
