"""The search behind the defaults of SIFT, LVS and LSC: python experiments/search_lvs.py

Each configuration is scored by five-fold validation inside the training images of a seed that no result uses.
Only the unsupervised codebook sees all folds. Rows already in the CSVs are not run again.

A second round tries changes to plain SIFT alone. Their effects are as small as that of the codebook's seed, so each
is repeated over the same codebook seeds and the same shuffles of the folds.
"""

from pathlib import Path

import numpy as np
from tuning import TUNING_SEED, Log, gram_matrix, training_images, validated_accuracy

import lvsgls
from lvsgls.classifiers import sparse_gram
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.parallel import threads

RESULTS = Path("outputs/reference/search_lvs")

START = {
    "scene15": {"step": 8, "words": 1024, "smoothing": 0.0, "contrast_floor": 0.1, "sharpness": 1.0},
    "caltech101": {"step": 6, "words": 2048, "smoothing": 1.0, "contrast_floor": 0.5, "sharpness": 1.0},
}
CHANGES = {
    "scene15": [{}, {"sharpness": 0.4}, {"sharpness": 2.5}, {"contrast_floor": 0.0}, {"contrast_floor": 0.3}],
    "caltech101": [
        {},
        {"sharpness": 0.4},
        {"sharpness": 2.5},
        {"contrast_floor": 1.0},
        {"smoothing": 1.5},
        {"smoothing": 0.6, "contrast_floor": 1.0},
    ],
}
SIFT_START = {"root": False, "samples": 100_000}
SIFT_CHANGES = [{}, {"samples": 500_000}, {"root": True}]
CODEBOOKS = {"scene15": 4, "caltech101": 1}


def repeated_accuracy(matrix: Floats, labels: Array, repeats: int = 4) -> float:
    """The mean of `validated_accuracy` over shuffles of the images, which are the same at every call."""
    orders = (np.random.default_rng(repeat).permutation(len(labels)) for repeat in range(repeats))
    return round(np.mean([validated_accuracy(matrix[order][:, order], labels[order]) for order in orders]), 2)


def search_sift_alone() -> None:
    log = Log(RESULTS / "sift_alone.csv")
    for dataset, count in CODEBOOKS.items():
        sources, labels = training_images(dataset)
        for seed in range(TUNING_SEED, TUNING_SEED + count):
            for change in SIFT_CHANGES:
                row = {"dataset": dataset, "codebook_seed": seed, **START[dataset], **SIFT_START, **change}
                if row in log:
                    continue
                sift = lvsgls.SIFT(
                    **{key: row[key] for key in ("step", "smoothing", "contrast_floor", "root")}
                )
                encoder = lvsgls.LSC(row["words"], sharpness=row["sharpness"], samples=row["samples"])
                vectors = lvsgls.ImageEncoder(sift, encoder, min_side=None, random_state=seed).fit_transform(
                    sources
                )
                log.add(row, repeated_accuracy(sparse_gram.gram_matrix(vectors), labels))


def search_shared_defaults() -> None:
    log = Log(RESULTS / "results.csv")
    for dataset, changes in CHANGES.items():
        sources, labels = training_images(dataset)
        for change in changes:
            for name in ("lvs", "sift"):
                row = {"dataset": dataset, "descriptor": name, **START[dataset], **change}
                if row in log:
                    continue
                sift = lvsgls.SIFT(
                    row["step"], smoothing=row["smoothing"], contrast_floor=row["contrast_floor"]
                )
                encoder = lvsgls.LSC(row["words"], sharpness=row["sharpness"])
                descriptor = lvsgls.LVS(sift) if name == "lvs" else sift
                log.add(row, validated_accuracy(gram_matrix(descriptor, encoder, sources), labels))


if __name__ == "__main__":
    with threads(1):
        search_shared_defaults()
        search_sift_alone()
