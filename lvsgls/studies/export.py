"""A data set's vectors, for use elsewhere."""

import numpy as np

from lvsgls.core.arrays import Array, Floats
from lvsgls.data.dataset import Dataset
from lvsgls.data.splits import Split
from lvsgls.data.usable import ties
from lvsgls.pipeline.image_encoder import ImageEncoder
from lvsgls.studies.job import Job
from lvsgls.studies.training import training_set


def encoded(job: Job, dataset: Dataset, split: Split, cache: bool) -> dict[str, Array]:
    """`exported`, by the job's channels. They learn from the split's training images alone."""
    model = job.model(0, cache)
    encoder = ImageEncoder(
        **{key: value for key, value in model.get_params(deep=False).items() if key in vars(ImageEncoder())}
    )
    encoder.fit(*training_set(dataset, split.train))
    return exported(dataset, encoder.transform(dataset.sources), dataset.keys[split.train], split.test)


def exported(
    dataset: Dataset, features: Floats, training_keys: Array, test: Array | None = None
) -> dict[str, Array]:
    """The paths, labels, sides, groups and vectors, sorted by path.

    The side is "train" for the images that were learned from, "test" for the split's, and otherwise "other".
    A group is a number that the images of one given group share with each other and with their copies.
    """
    sides = np.full(len(dataset), "other")
    sides[[] if test is None else test] = "test"
    sides[np.isin(dataset.keys, training_keys)] = "train"
    paths = np.array([source.path or source.name for source in dataset.sources])
    order = np.argsort(paths, kind="stable")
    columns = {
        "paths": paths,
        "labels": np.array(dataset.classes)[dataset.labels],
        "split": sides,
        "groups": ties(dataset),
        "features": features,
    }
    return {name: column[order] for name, column in columns.items()}
