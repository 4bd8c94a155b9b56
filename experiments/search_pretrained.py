"""The search behind experiment=pretrained: python -m experiments.search_pretrained [ELPV_FOLDER]

Candidates are scored inside the training images of a seed that no result uses: 100 a class of 15 Scenes, 30 of
Caltech-101, and 70% of ELPV if its folder is given. The two large sets are scored by ridge regression, which is
quicker and steadier than folds of an SVM: by leaving one image out, and by training on 5 a class. ELPV is small and
uneven, so it gets repeated folds of the SVM itself. The Gram matrices are kept in outputs/search_pretrained/, so the
search resumes.
"""

import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold

from experiments.tuning import TUNING_SEED, Log
from lvsgls import GLC, GLS, LinearSVM, Network
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.linalg import gram
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.sources import Source
from lvsgls.data.splits import splits
from lvsgls.pipeline.network_maps import NetworkMaps
from lvsgls.storage.cache import Cache

GRAMS = Path("outputs/search_pretrained")
LOG = Path("outputs/reference/search_pretrained/validation.csv")
_RIDGE, _FEW = 0.2, 5
_LAYERS = ("pooled", "last", 10, 8, 6)
_ROOT = {"grid": 1, "geometry": "sqrt", "power": 1.0, "standardize": False, "weighting": "none", "pca": None}
ENCODERS = {
    "mean": None,
    "root": GLC(**_ROOT, descriptor_pca=96),
    "half-whitened root": GLC(**_ROOT, descriptor_pca=96),
    "root of 160": GLC(**_ROOT, descriptor_pca=160),
    "logarithm": GLC(**_ROOT | {"geometry": "log"}, descriptor_pca=96),
    "displaced root": GLS(**_ROOT, descriptor_pca=48, displacements="axes"),
    "2 x 2 roots": GLC(**_ROOT | {"grid": 2}, descriptor_pca=48),
}


class Channel(NamedTuple):
    layer: int | str
    size: int = 224
    encoder: str = "root"
    weight: float = 1


def fused(size: int, *layers: int | str, pooled: float = 0.7) -> list[Channel]:
    return [Channel("pooled", size, "mean", pooled), *(Channel(layer, size) for layer in layers)]


CANDIDATES = {
    **{f"pooled at {size}": fused(size) for size in (224, 336)},
    "mean": [Channel("last", encoder="mean")],
    "root": [Channel("last")],
    **{f"pooled + {name}": [*fused(224), Channel("last", encoder=name)] for name in list(ENCODERS)[1:]},
    **{f"pooled + roots of last and {layer}": fused(224, "last", layer) for layer in (10, 8, 6)},
    "pooled + roots of last, 10 and 8": fused(224, "last", 10, 8),
    "at 336: pooled + root": fused(336, "last"),
    "at 336: pooled + roots of last and 8": fused(336, "last", 8),
    "at 336: pooled + roots of last, 10 and 8 (chosen)": fused(336, "last", 10, 8),
    **{f"at 336, with pooled weighted {w}": fused(336, "last", 10, 8, pooled=w) for w in (0.5, 1)},
    "at both sizes": fused(224, "last", 10, 8) + fused(336, "last", 10, 8),
}


@cache
def training_images(settings: DatasetSettings) -> tuple[list[Source], Array]:
    dataset = load_dataset(settings)
    rows = splits(dataset, settings, TUNING_SEED, 0)[0].train
    return [dataset.sources[row] for row in rows], dataset.labels[rows]


def vectors(sources: list[Source], channel: Channel) -> Floats:
    maps = NetworkMaps(
        [Network(layer=each, input_size=channel.size, crop=False) for each in _LAYERS], None, Cache()
    )
    maps.provide(sources)

    def array(source: Source) -> Floats:
        return maps.get(channel.layer, source)

    if (encoder := ENCODERS[channel.encoder]) is None:
        return np.stack([array(source).mean(axis=(0, 1)) for source in sources])
    sampled = enumerate(sources[:: max(1, len(sources) // 400)])
    encoder.learn(np.concatenate([encoder.sample(array(source), 100, (0, i)) for i, source in sampled]), 0)
    if channel.encoder.startswith("half-whitened"):
        axes = encoder.descriptor_axes_
        axes.components_ *= axes.explained_variance_[:, None] ** -0.25
    return np.stack([encoder.encode(array(source)).ravel() for source in sources])


def kernel(settings: DatasetSettings, channels: list[Channel]) -> Floats:
    """The channels' Gram matrices, added as the SVM adds them."""
    matrices = []
    for channel in channels:
        path = GRAMS / f"{settings.name} {channel.layer} {channel.size} {channel.encoder}.npy"
        if not path.exists():
            GRAMS.mkdir(parents=True, exist_ok=True)
            np.save(path, gram(vectors(training_images(settings)[0], channel)))
        matrix = np.load(path)
        matrices.append(matrix * (channel.weight / matrix.diagonal().mean()))
    return sum(matrices)


def ridge_scores(matrix: Floats, labels: Array) -> dict[str, float]:
    means, targets = matrix.mean(axis=0), np.eye(labels.max() + 1, dtype=np.float32)[labels]
    matrix = matrix - means - means[:, None] + means.mean()
    matrix, targets = matrix / matrix.diagonal().mean(), targets - targets.mean(axis=0)
    inverse = inv(matrix + _RIDGE * np.eye(len(matrix), dtype=np.float32), assume_a="pos")
    left_out = targets - inverse @ targets / inverse.diagonal()[:, None]
    generator, few = np.random.default_rng(0), []
    for _ in range(10):
        fit = np.concatenate(
            [generator.permutation(np.flatnonzero(column > 0))[:_FEW] for column in targets.T]
        )
        duals = np.linalg.solve(matrix[np.ix_(fit, fit)] + 1 + _RIDGE * np.eye(len(fit)), targets[fit])
        few.append(
            np.delete((duals.T.astype(np.float32) @ (matrix[fit] + 1)).argmax(axis=0) == labels, fit).mean()
        )
    return {"leave one out": (left_out.argmax(axis=1) == labels).mean(), f"{_FEW} a class": np.mean(few)}


def svm_scores(matrix: Floats, labels: Array) -> dict[str, float]:
    values, axes = np.linalg.eigh(matrix.astype(float))
    rows = (axes * np.sqrt(values.clip(0))).astype(np.float32)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0).split(rows, labels)
    scores = [
        balanced_accuracy_score(labels[held], LinearSVM().fit(rows[fit], labels[fit]).predict(rows[held]))
        for fit, held in folds
    ]
    return {"SVM folds": np.mean(scores)}


def main() -> None:
    sets = {
        "scene15": DatasetSettings("scene15", train=100),
        "caltech101": DatasetSettings("caltech101", train=30),
    }
    if sys.argv[1:]:
        sets["elpv"] = DatasetSettings("folder", root=sys.argv[1], label=2)
    log = Log(LOG)
    for name, settings in sets.items():
        for title, channels in CANDIDATES.items():
            if (row := {"dataset": name, "candidate": title}) not in log:
                score = svm_scores if name == "elpv" else ridge_scores
                for measure, value in score(kernel(settings, channels), training_images(settings)[1]).items():
                    log.add(row | {"measure": measure}, round(100 * float(value), 2))


if __name__ == "__main__":
    main()
