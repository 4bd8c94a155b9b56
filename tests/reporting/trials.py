"""Result folders whose predictions a test dictates."""

import numpy as np

from lvsgls.core.digests import digest_values
from lvsgls.data.dataset import Dataset
from lvsgls.data.sources import Source
from lvsgls.studies.metrics import trial_metrics
from lvsgls.studies.predictions import prediction_arrays
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import make_record


def make_dataset(sizes=(40, 40), sources=None, **fields):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    sources = sources or [
        Source(np.full((4, 4), index / 1000), f"{index}.png") for index in range(len(labels))
    ]
    return Dataset(sources, labels, [f"c{index}" for index in range(len(sizes))], **fields)


def write_trial(folder, dataset, settings, test, right, trial=0, trained=400, given=True, salt=0):
    """The images `test` are predicted rightly where `right` is true, and else as the next class."""
    classes = len(dataset.classes)
    predicted = (dataset.labels[test] + ~np.asarray(right)) % classes
    odds = np.eye(classes)[predicted] + 0.4 * np.random.default_rng(salt).random((len(test), classes))
    arrays = prediction_arrays(dataset, test, dataset.classes, odds, dataset.groups)
    record = make_record(
        {"dataset": "folder"} | settings,
        trial,
        split=digest_values(test, trained, salt),
        metrics=trial_metrics(arrays),
        counts={"train_images": trained, "test_images": len(test)},
        data={"fingerprint": "f", "images": len(dataset) + given * trained, "given_split": given},
    )
    write_record(folder, record, arrays)
    return arrays
