"""The search behind the defaults of SIFT, LVS and LSC: python experiments/search_lvs.py

Each configuration is scored by five-fold validation inside the training images of a seed that no result uses.
Only the unsupervised codebook sees all folds. Rows already in the CSV are not run again.
"""

from pathlib import Path

from tuning import Log, gram_matrix, training_images, validated_accuracy

import lvsgls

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


def main() -> None:
    log = Log(Path("outputs/reference/search_lvs/results.csv"))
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
    main()
