"""One trial of classification: fit on the training images, score the test images."""

from math import isqrt, prod

import numpy as np
from scipy.special import softmax

from lvsgls.core.arrays import Array
from lvsgls.data.dataset import Dataset
from lvsgls.data.splits import units
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.studies.metrics import trial_metrics
from lvsgls.studies.predictions import prediction_arrays
from lvsgls.studies.records import Record


def fit_on(model: ImageClassifier, dataset: Dataset, rows: Array) -> ImageClassifier:
    """Fit to some of a data set's images, with their class names as labels."""
    tied = units(dataset)
    names = np.array(dataset.classes)[dataset.labels[rows]]
    return model.fit([dataset.sources[row] for row in rows], names, None if tied is None else tied[rows])


def score(model: ImageClassifier, dataset: Dataset, test: Array, record: Record) -> dict[str, Array]:
    """Fill the record with a fitted model's results, and return its details."""
    scores = model.class_scores([dataset.sources[row] for row in test])
    arrays = prediction_arrays(
        dataset, test, model.classes_, softmax(scores, axis=1), units(dataset), record.trial == 0
    )
    record.metrics, record.chosen = trial_metrics(arrays) | model_sizes(model), model.chosen()
    return arrays | weight_maps(model)


def model_sizes(model: ImageClassifier) -> dict[str, float]:
    """A fitted model's dimensions, and its classifier's rank if it has one."""
    sizes: dict[str, float] = {
        "dimension": sum(model.widths_),
        "encoded_dimension": sum(prod(channel.encoding_shape_) for channel in model.channels_),
    }
    if rank := getattr(model.classifier_, "rank_", None):
        sizes["rank"] = int(rank)
    return sizes


def weight_maps(model: ImageClassifier) -> dict[str, Array]:
    """(maps, rows, cols) for each channel that learned maps over a square grid."""
    arrays = {}
    for index, channel in enumerate(model.channels_):
        maps = channel.reducer_ and channel.reducer_.weight_maps
        if maps is not None and (side := isqrt(maps.shape[1])) ** 2 == maps.shape[1]:
            arrays[f"weight_maps.{index}"] = maps.reshape(-1, side, side)
    return arrays
