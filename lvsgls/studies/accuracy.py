"""One trial of classification: fit on the training images, score the test images."""

from collections.abc import Sequence
from contextlib import suppress
from math import isqrt, prod

import numpy as np
from PIL import Image, ImageOps

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.sources import Source
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.studies.records import Record

_THUMBNAILS, _THUMBNAIL_SIDE = 12, 96


def fit_on(model: ImageClassifier, dataset: Dataset, rows: Array) -> ImageClassifier:
    """Fit to some of a data set's images, with their class names as labels."""
    groups = None if dataset.groups is None else dataset.groups[rows]
    names = np.array(dataset.classes)[dataset.labels[rows]]
    return model.fit([dataset.sources[row] for row in rows], names, groups)


def score(model: ImageClassifier, dataset: Dataset, test: Array, record: Record) -> dict[str, Array]:
    """Fill the record with a fitted model's results, and return its details."""
    sources, truth = [dataset.sources[row] for row in test], dataset.labels[test]
    scores = model.class_scores(sources)
    predicted = np.array([dataset.classes.index(name) for name in model.classes_])[scores.argmax(axis=1)]
    right, sizes = predicted == truth, np.bincount(truth)
    record.metrics = {
        "accuracy": 100 * float(np.mean(np.bincount(truth, right)[sizes > 0] / sizes[sizes > 0])),
        "overall_accuracy": 100 * float(right.mean()),
        "dimension": sum(model.widths_),
        "encoded_dimension": sum(prod(channel.encoding_shape_) for channel in model.channels_),
    }
    record.chosen = model.chosen()
    if rank := getattr(model.classifier_, "rank_", None):
        record.metrics["rank"] = int(rank)
    best_two = np.sort(scores, axis=1)[:, -2:]
    details = {
        "classes": np.array(dataset.classes),
        "names": np.array([source.name for source in sources]),
        "truth": truth,
        "predicted": predicted,
        "margin": (best_two[:, 1] - best_two[:, 0]).astype(np.float32),
    }
    for index, channel in enumerate(model.channels_):
        maps = channel.reducer_ and channel.reducer_.weight_maps
        if maps is not None and (side := isqrt(maps.shape[1])) ** 2 == maps.shape[1]:
            details[f"weight_maps.{index}"] = maps.reshape(-1, side, side)
    errors = np.flatnonzero(~right)
    if record.trial == 0 and len(errors):
        worst = errors[np.argsort(-details["margin"][errors], kind="stable")[:_THUMBNAILS]]
        with suppress(LvsglsError):  # saved descriptor arrays have no picture
            details |= {
                "error_thumbnails": _thumbnails([sources[row] for row in worst]),
                "error_index": worst,
            }
    return details


def _thumbnails(sources: Sequence[Source]) -> Array:
    pictures = (
        Image.fromarray(np.uint8(255 * s.load(_THUMBNAIL_SIDE, color=True).clip(0, 1) + 0.5)) for s in sources
    )
    return np.stack(
        [np.asarray(ImageOps.pad(picture, (_THUMBNAIL_SIDE,) * 2, color="white")) for picture in pictures]
    )
