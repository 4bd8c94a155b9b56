"""Some of a data set's images as a model's training set."""

from typing import Any

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.digests import digest_values
from lvsgls.data.dataset import Dataset
from lvsgls.data.group_digests import group_digests
from lvsgls.data.ordering import in_stable_order
from lvsgls.data.picture_hashes import picture_hashes
from lvsgls.data.sources import Source
from lvsgls.data.splits import units
from lvsgls.data.usable import ties
from lvsgls.pipeline.model import ImageClassifier


def training_set(dataset: Dataset, rows: Array) -> tuple[list[Source], Array, Array]:
    """The images, their class names, and a number that the images of a group or the copies of a picture share."""
    tied = units(dataset)
    names = np.array(dataset.classes)[dataset.labels[rows]]
    return [dataset.sources[row] for row in rows], names, np.arange(len(rows)) if tied is None else tied[rows]


def fit_on(model: ImageClassifier, dataset: Dataset, rows: Array) -> ImageClassifier:
    return model.fit(*training_set(dataset, in_stable_order(dataset, rows)))


def marked(model: ImageClassifier, dataset: Dataset) -> ImageClassifier:
    """The fitted model, with what lets `lvsgls score` know its training images' copies and groups."""
    rows = np.flatnonzero(np.isin(dataset.keys, model.training_keys_))
    hashes, limit = picture_hashes([dataset.sources[row] for row in rows], ties(dataset)[rows])
    model.training_marks_ = {  # type: ignore[attr-defined]
        "keys": digest_values(model.training_keys_),
        "hashes": hashes,
        "limit": limit,
        "groups": np.setdiff1d(group_digests(dataset)[:, rows], np.zeros(1, np.uint64)),
    }
    return model


def marks_of(model: ImageClassifier) -> dict[str, Any] | None:
    """What `marked` gave the model; None if it has none, or has been fitted to other images since."""
    marks = getattr(model, "training_marks_", None)
    return marks if marks and marks["keys"] == digest_values(model.training_keys_) else None
