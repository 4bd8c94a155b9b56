"""A saved model on a labelled set that it may never have seen."""

from dataclasses import replace

import numpy as np

from lvsgls.core.arrays import Array
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.group_digests import group_digests
from lvsgls.data.labels import matched_classes
from lvsgls.data.listing import counted, some
from lvsgls.data.picture_hashes import are_copies
from lvsgls.data.settings import NONE, DatasetSettings
from lvsgls.data.usable import TEST, distinct_images, given_sides, leaked_images
from lvsgls.pipeline.model import ImageClassifier
from lvsgls.studies.classification import predictions


def scored(
    model: ImageClassifier, dataset: Dataset, settings: DatasetSettings, same_groups: bool | None = None
) -> tuple[dict[str, Array], list[str]]:
    """The stored form of its predictions, and sentences on which images they are of.

    Of a set with a given split, only the test side counts. Training images, their copies and the images of
    their groups are left out. `same_groups` says whether a group with a training group's name is that group.
    """
    known, notes = list(map(str, model.classes_)), list(dataset.summary["notes"])
    rows = distinct_images(dataset)
    matched = matched_classes(dataset.classes, known, settings.match_case)
    if respelled := [f"{a!r} is {b!r}" for a, b in zip(dataset.classes, matched, strict=True) if a != b]:
        notes.append(f"The model spells some classes otherwise: {some(respelled, 3)}.")
        dataset = replace(dataset, classes=matched)
    if dataset.given_split is not None:
        rows = rows[(given_sides(dataset)[rows] == TEST) & ~leaked_images(dataset)[rows]]
        notes.append("The set has a given split, so only its test images are scored.")
    rows = _unseen(model, dataset, settings, same_groups, rows, notes)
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


def _unseen(
    model: ImageClassifier,
    dataset: Dataset,
    settings: DatasetSettings,
    same_groups: bool | None,
    rows: Array,
    notes: list[str],
) -> Array:
    """The rows that are neither training images, nor their copies, nor in their groups. It adds to `notes`."""

    def with_copies(found: Array) -> Array:
        return np.isin(dataset.pictures, dataset.pictures[found])

    trained = np.isin(dataset.keys, model.training_keys_)
    if with_copies(trained)[rows].all():
        notes.append(
            "The model was trained on all of these images, so the scores say nothing about new ones."
        )
        return rows
    marks, ids = getattr(model, "training_marks_", None), group_digests(dataset)
    copies, grouped = trained.copy(), np.zeros(len(dataset), bool)
    if marks and settings.find_copies:
        asked = rows[~trained[rows]]
        copies[asked] = are_copies([dataset.sources[row] for row in asked], marks)
    checks_groups = settings.group != NONE and same_groups is not False
    if marks and checks_groups:
        grouped[:] = np.isin(ids, marks["groups"]).any(axis=0)
    # Two sites may each number their patients from 1. A training image among them shows that it is one site.
    if same_groups is None and grouped[rows].any() and not (grouped & copies).any():
        raise LvsglsError(
            f"The groups of {counted(int(grouped[rows].sum()), 'image')} are named as the model's training "
            f"groups are, such as that of {dataset.sources[rows[grouped[rows]][0]].name}. Add what you mean:\n"
            "  For the same patients or the like, whose images are then left out:\n    same_groups=true\n"
            "  For others, as at a site that numbers its own:\n    same_groups=false"
        )
    reasons = {
        "that the model was trained on.": trained,
        "taken for copies of training images. dataset.find_copies=false keeps them.": with_copies(copies),
        "whose group the model was trained on. same_groups=false keeps them.": grouped,
    }
    left_out = []
    for reason, is_seen in reasons.items():
        if count := int(is_seen[rows].sum()):
            left_out.append(f"Left out {counted(count, 'image')} {reason}")
            rows = rows[~is_seen[rows]]
    if not len(rows):
        raise LvsglsError("\n".join(["No image is new to the model, so none can be scored.", *left_out]))
    notes += left_out
    if not len(model.training_keys_):
        notes.append(
            "Not checked: whether these are the model's training images, copies of them or of their groups. "
            "A model of release 0.3.0 does not know them; run again with save_model=true for one that does."
        )
    elif not marks:
        notes.append(
            "Not checked: whether these are altered copies of training images, or of their groups. The training "
            "files had changed when the model was saved."
        )
    elif len(marks["groups"]) and not len(ids) and checks_groups:
        notes.append(
            "Not checked: whether these images are of the model's training groups, for this set names no groups. "
            "Name them with dataset.group or dataset.pattern."
        )
    elif dataset.groups is not None and not len(marks["groups"]) and checks_groups:
        notes.append(
            "Not checked: whether the model was trained on these groups, for its own set named none."
        )
    return rows
