"""What the approximate word search costs in accuracy: python -m experiments.benchmarks.word_recall"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from scipy.stats import sem, t

import lvsgls
from experiments.tuning import training_images
from lvsgls.core.arrays import Floats

_WIDE = {
    "LVS, type B": lvsgls.LVS(type="B"),
    "LVS, type C": lvsgls.LVS(type="C"),
    "LVS, type C, chi2, unit length": lvsgls.LVS(type="C", metric="chi2", normalization="l2"),
    "LVS, size 4, type C": lvsgls.LVS(size=4, type="C"),
    "Joint SIFT": lvsgls.JointSIFT(),
    "Multi-scale SIFT": lvsgls.MultiscaleSIFT(step=8),
    "Pixel patches": lvsgls.PixelPatches(step=8, side=8),
}


def _recall(encoder: lvsgls.LSC, arrays: list[Floats]) -> float:
    queries = np.concatenate([array.reshape(-1, array.shape[2])[::3] for array in arrays])
    found, true = encoder._index.search(queries, 5)[0], lvsgls.nearest_words(queries, encoder.words_)[0]
    return float((found[:, :, None] == true[:, None]).any(axis=1).mean())


def recall() -> Iterator[dict[str, Any]]:
    """The share of the 5 nearest words found, for a codebook of scenes, on other scenes and on objects."""
    scenes = [source.load(300) for source in training_images("scene15", 6)[0]]
    objects = [source.load(300) for source in training_images("caltech101", 1)[0][::3]]
    for name, descriptor in _WIDE.items():
        arrays = [descriptor(image) for image in scenes]
        encoder = lvsgls.LSC(samples=30_000).fit([array for i, array in enumerate(arrays) if i % 3])
        yield {
            "descriptor": name,
            "dimension": arrays[0].shape[2],
            "is_approximate": encoder.overlap_ is not None,
            "recall": _recall(encoder, arrays[::3]),
            "recall_on_objects": _recall(encoder, [descriptor(image) for image in objects]),
        }


def accuracy(trials: int = 24) -> Iterator[dict[str, Any]]:
    """Both searches, in k-means and in coding, on the same halves of 60 training images of each scene."""
    sources, labels = training_images("scene15", 60)
    arrays, scores = [_WIDE["LVS, type C"](source.load(300)) for source in sources], np.empty((trials, 2))
    for seed, side in np.ndindex(scores.shape):
        train, test = np.split(np.random.default_rng(seed).permutation(len(arrays)), 2)
        encoder = lvsgls.LSC(samples=50_000, search=("auto", "exact")[side])
        rows = encoder.fit([arrays[i] for i in train], seed=seed).transform(arrays)
        predicted = lvsgls.LinearSVM(C=10).fit(rows[train], labels[train]).predict(rows[test])
        scores[seed, side] = 100 * np.mean(predicted == labels[test])
    gains = scores[:, 0] - scores[:, 1]
    yield {
        "auto": scores[:, 0].mean(),
        "exact": scores[:, 1].mean(),
        "difference": gains.mean(),
        "half_interval": sem(gains) * t.ppf(0.975, trials - 1),
    }


if __name__ == "__main__":
    for row in chain(recall(), accuracy()):
        print(*(f"{key}={value}" for key, value in row.items()), flush=True)
