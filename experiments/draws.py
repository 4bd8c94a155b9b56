"""Training sets with given class sizes, for the studies of rare classes and probabilities."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lvsgls.core.arrays import Array

DATA = Path(os.environ.get("LVSGLS_DATA", "data"))
LONG_TAIL = np.geomspace(70, 4, 15).round().astype(int).tolist()


def folder_images(name: str) -> tuple[Array, Array]:
    """The paths and class names of a set with a folder for each class."""
    paths = sorted((DATA / name).glob("*/*.jpg"))
    return np.array(paths), np.array([path.parent.name for path in paths])


def elpv_images() -> tuple[Array, Array]:
    """The paths, and the defect grades from 0 to 3."""
    lines = [line.split() for line in (DATA / "elpv" / "labels.csv").read_text().splitlines()]
    paths = np.array([DATA / "elpv" / line[0] for line in lines])
    return paths, np.array([round(3 * float(line[1])) for line in lines])


def draw(
    labels: Array, classes: Sequence[object], sizes: Sequence[int], seed: int, most_tested: int = 100
) -> tuple[Array, Array]:
    """Shuffled training indices with that many of each class, and test indices from the classes' other images."""
    generator = np.random.default_rng(seed)
    members = [generator.permutation(np.flatnonzero(labels == label)) for label in classes]
    sides = [
        (rows[:size], rows[size : size + most_tested]) for rows, size in zip(members, sizes, strict=True)
    ]
    train, test = map(np.concatenate, zip(*sides, strict=True))
    return generator.permutation(train), test


def thinned(train: Array, labels: Array) -> Array:
    """Throw data away: as many of each class as the smallest has."""
    classes, sizes = np.unique(labels[train], return_counts=True)
    return np.concatenate([train[labels[train] == label][: sizes.min()] for label in classes])


def mean_per_class(predicted: Array, truth: Array) -> float:
    return 100 * float(np.mean([np.mean(predicted[truth == label] == label) for label in np.unique(truth)]))


def confidence_errors(probabilities: Array, is_right: Array) -> tuple[float, float]:
    """In points: mean confidence less accuracy, and the calibration error over ten bins of equal count."""
    confidence = probabilities.max(axis=1)
    bins = np.array_split((confidence - is_right)[np.argsort(confidence)], 10)
    return 100 * float(np.mean(confidence - is_right)), 100 * sum(abs(b.sum()) for b in bins) / len(is_right)
