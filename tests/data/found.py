"""What a data set was read as, in plain values, and the readings that a refusal prints."""

import re
import shlex

import pytest

from lvsgls.cli.data import dataset_settings
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import DatasetSettings, load_dataset

CLASSES = ("bus", "car", "van")
# Each image's class and number, and its side by the number's parity.
ROWS = [(c, i, ("train", "test")[i % 2]) for c in CLASSES for i in range(8)]


def load(root, **settings):
    return load_dataset(DatasetSettings("folder", root, **settings))


def labels(dataset):
    return {s.name: dataset.classes[label] for s, label in zip(dataset.sources, dataset.labels, strict=True)}


def held_out(dataset):
    """The names of the given test images; None with no given split."""
    if dataset.given_split is not None:
        return {
            source.name for source, test in zip(dataset.sources, dataset.given_split, strict=True) if test
        }
    return None


def grouped(dataset):
    """The sets of names that form a group; None with no groups."""
    if dataset.groups is None:
        return None
    pairs = list(zip(dataset.sources, dataset.groups, strict=True))
    return {frozenset(source.name for source, at in pairs if at == group) for group in dataset.groups}


def notes(dataset):
    return " ".join(dataset.summary["notes"])


def readings(root, seen, **settings):
    """The data set of each reading that the refusal prints, pasted as into a shell. Each is as described."""
    with pytest.raises(LvsglsError, match=seen) as refusal:
        load(root, **settings)
    offers = re.findall(
        r"^  For ([\d,]+) images in (\d+) class.*\n    (.*)", str(refusal.value), re.MULTILINE
    )
    assert offers, refusal.value
    datasets = []
    for images, classes, line in offers:
        typed = [f"dataset.{key}={value}" for key, value in settings.items()]
        datasets.append(load_dataset(dataset_settings([str(root), *typed, *shlex.split(line)])))
        assert (len(datasets[-1]), len(datasets[-1].classes)) == (int(images), int(classes))
    return datasets
