"""Some of a data set's images as a model's training set."""

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.data.dataset import Dataset
from lvsgls.data.group_digests import group_digests
from lvsgls.data.ordering import in_stable_order
from lvsgls.data.sources import Source
from lvsgls.data.splits import units
from lvsgls.data.usable import ties
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.pipeline.training_marks import TrainedOn


def training_set(dataset: Dataset, rows: Array) -> tuple[list[Source], Array, Array]:
    """The images, their class names, and a number that the images of a group or the copies of a picture share."""
    tied = units(dataset)
    names = np.array(dataset.classes)[dataset.labels[rows]]
    return [dataset.sources[row] for row in rows], names, np.arange(len(rows)) if tied is None else tied[rows]


def fit_on(model: ImageClassifier, dataset: Dataset, rows: Array) -> ImageClassifier:
    return model.fit(*training_set(dataset, in_stable_order(dataset, rows)))


def marked(model: ImageClassifier, dataset: Dataset) -> ImageClassifier:
    """The fitted model, with the names of its training groups, for which `fit` was given only numbers."""
    rows = np.flatnonzero(np.isin(dataset.keys, model.training_keys_))
    sources = [dataset.sources[row] for row in rows]
    model._trained_on = TrainedOn(sources, ties(dataset)[rows], group_digests(dataset)[:, rows])
    return model
