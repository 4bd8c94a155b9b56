"""What the searches for SVM pipelines share. They never see a test image."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.classifiers import sparse_gram
from lvsgls.classifiers.dual import one_against_rest
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.validation import validation_folds
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.sources import Source
from lvsgls.data.splits import splits
from lvsgls.descriptors.base import Descriptor
from lvsgls.encoders.base import Encoder
from lvsgls.pipeline.image_encoder import ImageEncoder

TUNING_SEED = 1000


def training_images(name: str, train: int | None = None) -> tuple[list[Source], Array]:
    """The training side of the tuning seed's split."""
    settings = DatasetSettings(name, train=train)
    dataset = load_dataset(settings)
    rows = splits(dataset, settings, TUNING_SEED, 0)[0].train
    return [dataset.sources[row] for row in rows], dataset.labels[rows]


def gram_matrix(descriptor: Descriptor, encoder: Encoder, sources: Sequence[Source]) -> Floats:
    """Of an encoder that uses no labels, fitted to these sources."""
    model = ImageEncoder(descriptor, encoder, min_side=None, random_state=TUNING_SEED)
    return sparse_gram.gram_matrix(model.fit_transform(sources))


def validated_accuracy(matrix: Floats, labels: Array, cost: float = 10) -> float:
    """Five-fold accuracy, in percent, of an SVM on a Gram matrix."""
    right = 0
    for fit, held in validation_folds(labels, count=5):
        duals = np.zeros((labels.max() + 1, len(fit)), np.float32)
        one_against_rest(matrix[np.ix_(fit, fit)], labels[fit], cost, 0.01, duals)
        right += ((duals @ (matrix[np.ix_(fit, held)] + 1)).argmax(axis=0) == labels[held]).sum()
    return round(100 * right / len(labels), 2)


class Log:
    """A CSV of settings and their validation accuracy, which makes a search resumable."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    def __contains__(self, settings: dict[str, Any]) -> bool:
        return any(all(row.get(key) == str(value) for key, value in settings.items()) for row in self.rows)

    def add(self, settings: dict[str, Any], accuracy: float) -> None:
        self.rows.append(
            {key: str(value) for key, value in settings.items()} | {"validation_accuracy": accuracy}
        )
        print(*self.rows[-1].values(), flush=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(self.rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(self.rows)
