"""The search behind the defaults of LBP and its encoder: python experiments/search_lbp.py

It changes one group of settings at a time, and keeps a change that raises the mean accuracy on four tasks by more
than `GAIN`. Each accuracy is the mean per class in three-fold validation inside the training images of a seed that no
result uses. It needs 15 Scenes, ELPV in $LVSGLS_DATA/elpv, and scikit-image. Rows in the CSV are not run again.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from scipy.ndimage import rotate
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from tuning import TUNING_SEED, Log, training_images

import lvsgls
from lvsgls.core.arrays import Array
from lvsgls.data.images import as_image
from lvsgls.descriptors.lbp import LBP

TASKS = ("scene15", "elpv", "textures", "turned textures")
PICTURES = ("brick", "grass", "gravel", "moon", "immunohistochemistry", "chelsea", "coffee", "retina")
TILE, GAIN = 32, 0.3
START = {
    "points": 8,
    "radius": [1, 2, 3],
    "method": "uniform",
    "grid": 4,
    "encoder": "mean",
    "weighting": "fisher",
    "power": 0.5,
    "standardize": True,
    "classifier": "lda",
}
CHANGES = [
    [{"method": method} for method in ("nri_uniform", "ror", "default")],
    [{"radius": radius} for radius in ([1], [2], [1, 3], [1, 2, 4], [1, 2, 4, 8], [1, 2, 3, 5, 8])],
    [{"points": points} for points in (4, 12, 16)],
    [{"grid": grid} for grid in (1, 2, 3, 8)],
    [{"weighting": "none"}, {"weighting": "eigen"}, {"weighting": "none", "classifier": "svm"}],
    [{"power": 1.0}, {"power": 0.25}, {"standardize": False}, {"classifier": "svm"}],
    [{"method": method} for method in ("uniform", "nri_uniform", "ror")],
]
# GLS on short histograms, for comparison. It is no default, as it cannot take the long ones of other methods.
GLS = START | {"encoder": "gls", "grid": 32, "radius": [1, 2, 3, 5]}


def solar_cells() -> tuple[list[Array], Array]:
    """Labelled by their probability of a defect."""
    root = Path(os.environ["LVSGLS_DATA"]) / "elpv"
    rows = np.loadtxt(root / "labels.csv", str)
    rows, _ = train_test_split(rows, train_size=0.75, stratify=rows[:, 1], random_state=TUNING_SEED)
    return [lvsgls.read_image(root / path) for path in rows[:, 0]], rows[:, 1]


def textures(turned: bool) -> tuple[list[Array], Array]:
    """Tiles that do not overlap, from the left halves of scikit-image's pictures, labelled by picture."""
    generator, tiles, labels, side = np.random.default_rng(TUNING_SEED), [], [], TILE * 3 // 2
    for name in PICTURES:
        image = as_image(getattr(skimage.data, name)())
        image = image[450:-450, 450:-450] if name == "retina" else image  # its corners are black
        for row, col in np.ndindex(len(image) // side, image.shape[1] // 2 // side):
            tile = image[row * side :, col * side :][:side, :side]
            tile = rotate(tile, turned * generator.uniform(0, 360), reshape=False, mode="reflect")
            tiles.append((255 * tile[TILE // 4 :, TILE // 4 :][:TILE, :TILE].clip(0, 1)).round().astype("u1"))
            labels.append(name)
    return tiles, np.array(labels)


@cache
def training_set(task: str) -> tuple[list[Array], Array]:
    if task == "scene15":
        sources, labels = training_images(task, 45)
        return [source.load(300) for source in sources], labels
    return solar_cells() if task == "elpv" else textures(task != "textures")


def validated_accuracy(task: str, settings: dict[str, Any]) -> float:
    images, labels = training_set(task)
    descriptor = LBP(**{key: settings[key] for key in ("points", "radius", "method", "grid")})
    shared = {key: settings[key] for key in ("weighting", "power", "standardize")}
    encoder = lvsgls.Mean(grid="cells", **shared) if settings["encoder"] == "mean" else lvsgls.GLS(**shared)
    model = lvsgls.ImageClassifier(descriptor, encoder, settings["classifier"], random_state=TUNING_SEED)
    scores = []
    for repeat in range(3 if task == "elpv" else 1):  # its rare classes make the score noisy
        folds = StratifiedKFold(3, shuffle=True, random_state=TUNING_SEED + repeat)
        scores.append(balanced_accuracy_score(labels, cross_val_predict(model, images, labels, cv=folds)))
    return round(100 * np.mean(scores), 2)


def mean_accuracy(log: Log, settings: dict[str, Any]) -> float:
    for task in TASKS:
        if (row := {"task": task, **settings}) not in log:
            log.add(row, validated_accuracy(task, settings))
    rows = [row for row in log.rows if all(row[key] == str(value) for key, value in settings.items())]
    return float(np.mean([float(row["validation_accuracy"]) for row in rows]))


def main() -> None:
    log, best = Log(Path("outputs/reference/search_lbp/results.csv")), START
    for changes in CHANGES:
        rival = max((best | change for change in changes), key=lambda settings: mean_accuracy(log, settings))
        if mean_accuracy(log, rival) > mean_accuracy(log, best) + GAIN:
            best = rival
    print(f"Chosen: {best}, with {mean_accuracy(log, best):.2f}. GLS has {mean_accuracy(log, GLS):.2f}.")


if __name__ == "__main__":
    main()
