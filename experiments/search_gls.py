"""The search behind the defaults of HOG, SIFT-, self-similarity and the GLS encoders.

    python experiments/search_gls.py

Each candidate is scored by three-fold validation inside the training images of a seed kept for tuning, with
LDA at its best shrinkage. No test image is read. A fold fits to two thirds of the images, so these scores lie
under test accuracies. Candidates already in the results file are skipped, so the search resumes.
"""

import csv
import json
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lvsgls.classifiers.base import AUTO_SHRINKAGES
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.parallel import parallel_map, threads
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.splits import splits
from lvsgls.descriptors.hog import HOG
from lvsgls.descriptors.self_similarity import SelfSimilarity
from lvsgls.descriptors.sift_cell import SiftCell
from lvsgls.encoders.regions import GLC, GLS, Mean
from lvsgls.reduction.reducer import USUAL_COMPONENTS
from lvsgls.reduction.selection import choose_dimensions

RESULTS = Path(__file__).parents[1] / "outputs" / "reference" / "search_gls" / "results.csv"
COLUMNS = ["dataset", "descriptor", "encoder", "change", "accuracy", "cpu_seconds", "settings"]
SEED = 1000
TRAINING = {"scene15": 100, "caltech101": 15}
DESCRIPTORS = {kind.name: kind for kind in (HOG, SiftCell, SelfSimilarity)}
ENCODERS = {kind.name: kind for kind in (Mean, GLC, GLS)}

Settings = dict[str, Any]

# Starting points are spelled out, so that the search does not move with the defaults that it led to.
CELLS = {"normalization": "block", "contrast_floor": 0.0, "root": True}
FINE = CELLS | {"cell": 3, "step": 3, "smoothing": 0.0}
COARSE = CELLS | {"cell": 8, "step": 4, "smoothing": 1.0}
PATCHES = {"radius": 12, "step": 5, "patch": 5, "noise": 0.005, "smoothing": 0.0}
MOMENTS = {"encoder": "gls", "center": True, "power": 1.0, "standardize": True, "map_decay": 0.5, "maps": 8}
SCENES, OBJECTS = MOMENTS | {"distance": 1}, MOMENTS | {"distance": 2, "map_decay": 0.25}
SHARED = MOMENTS | {"distance": 2, "power": 0.75}
FLOORED = {"contrast_floor": 0.01, "root": False}
FAINT = {"contrast_floor": 0.003, "root": False}
FOR_SCENES = MOMENTS | {"distance": 1, "power": 0.75, "map_decay": 0.75}
FOR_OBJECTS = FOR_SCENES | {"distance": 3}
TWO_BY_TWO = {"grid": 2, "maps": 4}
DENSE = PATCHES | {"radius": 6, "step": 2, "patch": 3, "sharpness": 4.0}
SMOOTH = PATCHES | {"radius": 16, "noise": 0.03, "smoothing": 1.0}
WIDE = SMOOTH | {"radius": 28, "step": 4, "noise": 0.06, "sharpness": 2.5}
SCENES_GLC = FOR_SCENES | {"encoder": "glc", "grid": 2, "maps": 2}
OBJECTS_GLC = FOR_OBJECTS | {"encoder": "glc"} | TWO_BY_TWO


def each(**values: list[Any]) -> list[Settings]:
    """Changes of one setting at a time."""
    return [{key: value} for key, options in values.items() for value in options]


AS_PAPER = {"center": False, "power": 1.0, "standardize": False, "map_decay": 0.0}
BASELINE = AS_PAPER | {"encoder": "mean", "weighting": "none"}
ABLATIONS = [
    *({key: value} for key, value in AS_PAPER.items()),
    AS_PAPER,
    BASELINE,
    *each(encoder=["glc"], weighting=["eigen"], grid=[4]),
    {"geometry": "sqrt", "power": 1.0, "standardize": False, "grid": 4},
]
OTHER_ENCODERS = [{"grid": 4}, {"encoder": "gls"}, BASELINE, BASELINE | {"grid": 4}]

# (data set, descriptor, starting point, changes to try)
ROUNDS: list[tuple[str, str, Settings, list[Settings]]] = [
    (
        "scene15",
        "hog",
        FINE | SCENES | {"grid": 6},
        [
            *each(
                power=[0.75, 0.5], map_decay=[0.0, 0.25], standardize=[False], center=[False], distance=[2]
            ),
            *each(root=[False], normalization=["cell", "none"], contrast_floor=[0.01], cell=[2, 1]),
        ],
    ),
    (
        "scene15",
        "sift_cell",
        FINE | SCENES | {"grid": 8},
        each(power=[0.75], contrast_floor=[0.01], cell=[2, [1, 4]]),
    ),
    (
        "scene15",
        "self_similarity",
        PATCHES | SCENES | TWO_BY_TWO,
        each(power=[0.75], map_decay=[0.25], noise=[0.02], patch=[3]),
    ),
    (
        "caltech101",
        "hog",
        COARSE | OBJECTS | {"grid": 8},
        each(power=[0.75, 0.5], map_decay=[0.0, 0.5], map_shrinkage=[1.0], contrast_floor=[0.01], cell=[4]),
    ),
    (
        "caltech101",
        "sift_cell",
        COARSE | OBJECTS | {"grid": 8},
        each(power=[0.75, 0.5], distance=[1, 3], root=[False], normalization=["cell"], cell=[4, [2, 8]]),
    ),
    (
        "caltech101",
        "self_similarity",
        PATCHES | {"noise": 0.1, "smoothing": 1.0} | OBJECTS | TWO_BY_TWO,
        each(power=[0.75], map_decay=[0.0, 0.5], noise=[0.4], patch=[3], smoothing=[2.0]),
    ),
    # Second round: from the first's gains, with what the encoders' defaults must share.
    (
        "caltech101",
        "self_similarity",
        PATCHES | {"noise": 0.03, "smoothing": 1.0} | SHARED | TWO_BY_TWO,
        each(power=[1.0, 0.5], distance=[1, 3], noise=[0.01], patch=[7], color=[True], step=[3], radius=[20]),
    ),
    (
        "caltech101",
        "sift_cell",
        COARSE | FLOORED | SHARED | {"grid": 8},
        [
            *each(power=[1.0, 0.5], distance=[3, [1, 3]], map_decay=[0.25, 0.75], maps=[16]),
            *each(root=[True], contrast_floor=[0.0, 0.03], smoothing=[0.5, 2.0], cell=[6, [4, 8], [2, 8]]),
            {"cell": [2, 8], "parts": 2},
            {"cell": 6, "step": 3},
        ],
    ),
    (
        "caltech101",
        "hog",
        COARSE | FLOORED | SHARED | {"grid": 8},
        each(power=[0.5], root=[True], contrast_floor=[0.03], cell=[6]),
    ),
    (
        "scene15",
        "hog",
        FINE | FLOORED | SHARED | {"grid": 6},
        [
            *each(power=[1.0, 0.5], distance=[1, [1, 2]], map_decay=[0.75, 1.0], maps=[4, 16]),
            *each(root=[True], contrast_floor=[0.003, 0.03], cell=[2]),
            {"cell": 2, "step": 2},
            {"cell": 2, "step": 2, "root": True},
        ],
    ),
    (
        "scene15",
        "sift_cell",
        FINE | FLOORED | SHARED | {"grid": 8},
        [
            *each(power=[0.5], distance=[1], root=[True], cell=[2, [1, 4], [2, 4], [2, 8]]),
            {"cell": [2, 8], "parts": 2},
            {"cell": 2, "step": 2},
        ],
    ),
    (
        "scene15",
        "self_similarity",
        PATCHES | {"noise": 0.01} | SHARED | TWO_BY_TWO,
        each(power=[1.0], distance=[1], map_decay=[0.75], step=[3], radius=[8]),
    ),
    # Third round: one distance for all of a data set's descriptors, so each adapts its own step.
    (
        "scene15",
        "hog",
        FINE | FAINT | FOR_SCENES | {"grid": 6},
        [*each(root=[True], step=[4], smoothing=[0.5]), {"cell": 2, "step": 4}, {"cell": 2, "root": True}],
    ),
    (
        "scene15",
        "sift_cell",
        FINE | FAINT | FOR_SCENES | {"grid": 8},
        [*each(root=[True], cell=[2]), *({"cell": c, "parts": p} for c in ([1, 4], [2, 8]) for p in (1, 2))],
    ),
    (
        "scene15",
        "self_similarity",
        PATCHES | FOR_SCENES | TWO_BY_TWO,
        each(noise=[0.015], step=[4], maps=[2]),
    ),
    ("caltech101", "hog", COARSE | FAINT | FOR_OBJECTS | {"grid": 8}, each(cell=[6])),
    (
        "caltech101",
        "sift_cell",
        COARSE | FAINT | FOR_OBJECTS | {"grid": 8},
        [{"cell": 6}, {"cell": [2, 8], "parts": 2}],
    ),
    (
        "caltech101",
        "self_similarity",
        PATCHES | {"noise": 0.03, "smoothing": 1.0} | FOR_OBJECTS | TWO_BY_TWO,
        each(radius=[16]),
    ),
    # From the defaults: what each departure from the paper is worth.
    ("scene15", "hog", FINE | FAINT | FOR_SCENES | {"grid": 6}, ABLATIONS),
    ("caltech101", "sift_cell", COARSE | FAINT | FOR_OBJECTS | {"grid": 8}, ABLATIONS),
    # Self-similarity's defaults against costlier settings, for the experiments that repeat the paper's tables.
    ("scene15", "self_similarity", PATCHES | SCENES_GLC, OTHER_ENCODERS),
    (
        "scene15",
        "self_similarity",
        DENSE | SCENES_GLC,
        [*OTHER_ENCODERS, *each(sharpness=[1.0, 8.0], radius=[5, 7], noise=[0.015])],
    ),
    ("caltech101", "self_similarity", SMOOTH | OBJECTS_GLC, OTHER_ENCODERS),
    ("caltech101", "self_similarity", WIDE | OBJECTS_GLC, OTHER_ENCODERS),
]


@lru_cache(maxsize=2)
def training_images(name: str, color: bool) -> tuple[list[Floats], Array]:
    settings = DatasetSettings(name, train=TRAINING[name])
    dataset = load_dataset(settings)
    train, _ = splits(dataset, settings, SEED, trial=0)[0][:2]
    return parallel_map(lambda i: dataset.sources[i].load(settings.max_side, color), train), dataset.labels[
        train
    ]


@lru_cache(maxsize=1)
def descriptor_arrays(dataset: str, descriptor: str, settings: str) -> list[Floats]:
    describe = DESCRIPTORS[descriptor](**json.loads(settings))
    return parallel_map(describe, training_images(dataset, describe.needs_color)[0])


def validation_accuracy(dataset: str, descriptor: str, settings: Settings) -> float:
    own = {key: value for key, value in settings.items() if key in DESCRIPTORS[descriptor]().get_params()}
    rest = {key: value for key, value in settings.items() if key not in own}
    encoder = ENCODERS[rest.pop("encoder")](**rest)
    regions = np.stack(parallel_map(encoder.encode, descriptor_arrays(dataset, descriptor, json.dumps(own))))
    labels, reducer = training_images(dataset, False)[1], encoder.reducer(encoder.maps)
    return 100 * choose_dimensions(reducer, regions, labels, None, USUAL_COMPONENTS, AUTO_SHRINKAGES)[2]


def candidates() -> Iterator[tuple[str, str, Settings, Settings]]:
    for dataset, descriptor, start, changes in ROUNDS:
        for change in [{}, *changes]:
            yield dataset, descriptor, start | change, change


def main() -> None:
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    with RESULTS.open("a+", newline="") as file:
        file.seek(0)
        done = {(row["dataset"], row["descriptor"], row["settings"]) for row in csv.DictReader(file)}
        writer = csv.writer(file, lineterminator="\n")
        if not RESULTS.stat().st_size:
            writer.writerow(COLUMNS)
        for dataset, descriptor, settings, change in candidates():
            text = json.dumps(settings, sort_keys=True)
            if (dataset, descriptor, text) in done:
                continue
            started = time.process_time()
            accuracy = validation_accuracy(dataset, descriptor, settings)
            label = " ".join(f"{key}={value}" for key, value in change.items()) or "start"
            row = [dataset, descriptor, settings["encoder"], label, f"{accuracy:.1f}"]
            row.append(f"{time.process_time() - started:.1f}")
            writer.writerow([*row, text])
            file.flush()
            done.add((dataset, descriptor, text))
            print(*row, flush=True)


if __name__ == "__main__":
    with threads(1):
        main()
