"""The tables of docs/classifiers.md, from images to predictions, on seeds that no search used.

python experiments/report_priors.py rare_classes|probabilities
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from draws import LONG_TAIL, confidence_errors, draw, elpv_images, folder_images, mean_per_class, thinned

from lvsgls import GLS, PLDA, ImageClassifier

CHANNELS = {"HOG + GLS": [("hog", "gls")], "SIFT + LSC": [("sift", "lsc")]}
ROOMS = ["LivingRoom", "Kitchen", "Office", "Bedroom", "Store"]


def model(channels: list[tuple[Any, Any]], classifier: Any) -> ImageClassifier:
    return ImageClassifier(channels=channels, classifier=classifier, cache=True)


def rare_classes() -> Iterator[dict[str, Any]]:
    scenes, elpv = folder_images("scene15"), elpv_images()
    for title, (paths, labels), classes, sizes, trials in [
        ("2 rooms: 140, 14", scenes, ["LivingRoom", "Bedroom"], [140, 14], 6),
        ("5 rooms: 80, 80, 80, 8, 8", scenes, ROOMS, [80, 80, 80, 8, 8], 3),
        ("15 scenes: 70 down to 4", scenes, np.unique(scenes[1]), LONG_TAIL, 2),
        ("ELPV, 2 grades: 130, 13", elpv, [0, 3], [130, 13], 4),
        ("ELPV, 3 grades: 130, 25, 110", elpv, [0, 1, 3], [130, 25, 110], 3),
    ]:
        for seed in range(trials):
            train, test = draw(labels, classes, sizes, seed, 60)
            for features, channels in CHANNELS.items():
                for name in ("svm", "lda", "plda"):
                    row = {"set": title, "features": features, "classifier": name}
                    for column, rows in (("default", train), ("thinned", thinned(train, labels))):
                        predicted = model(channels, name).fit(paths[rows], labels[rows]).predict(paths[test])
                        row[column] = mean_per_class(predicted, labels[test])
                    yield row


def probabilities() -> Iterator[dict[str, Any]]:
    paths, labels = folder_images("scene15")
    for size, trials in ((5, 3), (20, 2), (100, 1)):
        fixed = [("hog", GLS(maps=6, pca=6 * size))]
        runs = [(*pair, name) for pair in CHANNELS.items() for name in ("svm", "lda", "plda")]
        for seed in range(trials):
            train, test = draw(labels, np.unique(labels), [size] * 15, seed)
            for features, channels, classifier in [*runs, ("HOG + GLS, fixed", fixed, PLDA(0))]:
                fitted = model(channels, classifier).fit(paths[train], labels[train])
                found = fitted.predict_proba(paths[test])
                is_right = fitted.classes_[found.argmax(axis=1)] == labels[test]
                excess, error = confidence_errors(found, is_right)
                row = {"features": features, "classifier": str(classifier), "images": f"{size:3}"}
                yield row | {"accuracy": 100 * is_right.mean(), "excess": excess, "error": error}


if __name__ == "__main__":
    study = {study.__name__: study for study in (rare_classes, probabilities)}[sys.argv[1]]
    table = pd.DataFrame(study())
    print(table.groupby(list(table.select_dtypes(exclude="number")), sort=False).mean().round(1).to_string())
