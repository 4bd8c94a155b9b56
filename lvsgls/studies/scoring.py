"""A saved model on a labelled set that it may never have seen."""

from dataclasses import replace

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.listing import counted, some
from lvsgls.data.usable import TEST, distinct_images, given_sides, leaked_images
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.studies.classification import predictions


def scored(model: ImageClassifier, dataset: Dataset) -> tuple[dict[str, Array], list[str]]:
    """The stored form of its predictions, and sentences on which images they are of.

    Of a set with a given split, only the test side counts. Images that the model was trained on are left out.
    """
    known, rows, notes = (
        list(map(str, model.classes_)),
        distinct_images(dataset),
        list(dataset.summary["notes"]),
    )
    if dataset.given_split is not None:
        rows = rows[(given_sides(dataset)[rows] == TEST) & ~leaked_images(dataset)[rows]]
        notes.append("The set has a given split, so only its test images are scored.")
    trained = np.isin(dataset.keys, model.training_keys_)
    if (is_seen := np.isin(dataset.pictures, dataset.pictures[trained])[rows]).all():
        notes.append(
            "The model was trained on all of these images, so the scores say nothing about new ones."
        )
    elif is_seen.any():
        rows = rows[~is_seen]
        notes.append(f"Left out {counted(int(is_seen.sum()), 'image')} that the model was trained on.")
    present = [dataset.classes[label] for label in np.unique(dataset.labels[rows])]
    if not set(present) & set(known):
        raise LvsglsError(f"The set's classes ({some(present)}) are none of the model's ({some(known)}).")
    if strangers := sorted(set(present) - set(known)):
        notes.append(f"The model does not know {some(strangers)}: their images count as errors.")
    classes = [*dataset.classes, *(name for name in known if name not in dataset.classes)]
    notes.append(
        f"Scored {counted(len(rows), 'image')} of {len(present)} of the model's {len(known)} classes."
        if not strangers
        else f"Scored {counted(len(rows), 'image')}."
    )
    return predictions(model, replace(dataset, classes=classes), rows), notes
