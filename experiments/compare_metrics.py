"""Which reading of the LVS paper's section 3.3 makes l2 the best metric: python experiments/compare_metrics.py

Only training images of Caltech-101 under the tuning seed are read. Accuracy is by repeated five-fold validation
on 15 images a class, and the distance ratio is measured on one image a class. Rows in the CSVs are not run again.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np
from search_lvs import repeated_accuracy
from tuning import TUNING_SEED, Log, training_images

import lvsgls
from lvsgls.classifiers.sparse_gram import gram_matrix
from lvsgls.core.arrays import Array, Floats
from lvsgls.core.parallel import threads
from lvsgls.pipeline.image_model import USUAL_MAX_SIDE

RESULTS = Path("outputs/reference/compare_metrics")
METRICS = ("l2", "l1", "chi2", "squared l2", "intersection", "hellinger", "cumulative")
CONTRAST_FLOORS = (0.5, 0.0)  # the default for objects, and plain SIFT's
FIXED_BETA = 10.0
QUERIES = 2000
SEARCHES = ("l2", "l1", "chi2")


def sift_arrays(images: list[Floats], contrast_floor: float) -> list[Floats]:
    return [
        lvsgls.dense_sift(image, step=6, smoothing=1.0, contrast_floor=contrast_floor) for image in images
    ]


def lvs_array(sift: Floats, metric: str) -> Floats:
    if metric == "squared l2":
        return lvsgls.lvs(sift) ** 2
    if metric == "cumulative":  # the earth mover's distance along the 128 bins
        return lvsgls.lvs(np.cumsum(sift, axis=2), metric="l1")
    return lvsgls.lvs(sift, metric=metric)


def accuracy_rows(contrast_floor: float) -> Iterator[dict]:
    for metric in METRICS if contrast_floor else SEARCHES:
        yield {"contrast_floor": contrast_floor, "metric": metric, "beta": "auto"}
    for metric in SEARCHES if contrast_floor else ():
        for beta in (FIXED_BETA, 100 * FIXED_BETA):
            yield {"contrast_floor": contrast_floor, "metric": metric, "beta": beta}


def measure_accuracy(images: list[Floats], labels: Array) -> None:
    log = Log(RESULTS / "accuracy.csv")
    for contrast_floor in CONTRAST_FLOORS:
        rows = [row for row in accuracy_rows(contrast_floor) if row not in log]
        sifts = sift_arrays(images, contrast_floor) if rows else []
        for row in rows:
            encoder = lvsgls.LSC(2048, beta=row["beta"])
            vectors = encoder.fit_transform([lvs_array(sift, row["metric"]) for sift in sifts])
            log.add(
                row | {"beta_used": f"{encoder.beta_:.3g}"}, repeated_accuracy(gram_matrix(vectors), labels)
            )


@numba.njit(fastmath=True, error_model="numpy")
def distance(a: Floats, b: Floats, search: int) -> float:
    """By the metric SEARCHES[search]."""
    total = np.float32(0)
    if search == 0:
        for k in range(len(a)):
            total += (a[k] - b[k]) ** 2
        return np.sqrt(total)
    if search == 1:
        for k in range(len(a)):
            total += abs(a[k] - b[k])
        return total
    for k in range(len(a)):
        total += (a[k] - b[k]) ** 2 / (a[k] + b[k] + np.float32(1e-12))
    return total


@numba.njit
def nearest(vectors: Floats, asked: Array, search: int) -> Array:
    """For each row in `asked`, the nearest other row."""
    queries, found, least = vectors[asked], np.zeros_like(asked), np.full(len(asked), np.inf)
    for start in range(0, len(vectors), 64):  # a block stays in the processor's cache
        for query in range(len(asked)):
            for row in range(start, min(start + 64, len(vectors))):
                length = distance(queries[query], vectors[row], search)
                if length < least[query] and row != asked[query]:
                    found[query], least[query] = row, length
    return found


def stacked(arrays: Iterator[Floats]) -> Floats:
    return np.concatenate([array.reshape(-1, array.shape[2]) for array in arrays])


def ratio_rows(images: list[Floats], contrast_floor: float) -> Iterator[dict]:
    """Each metric's ratios, with the nearest LVS and the joint-SIFT distance each by l2 or by that metric."""
    sifts = sift_arrays(images, contrast_floor)
    joint = stacked(map(lvsgls.joint_sift, sifts))
    asked = np.random.default_rng(TUNING_SEED).choice(len(joint), QUERIES, replace=False)

    def lengths(others: Array, search: str) -> Array:
        pairs = zip(joint[asked], joint[others], strict=True)
        return np.array([distance(a, b, SEARCHES.index(search)) for a, b in pairs])

    searches = SEARCHES if contrast_floor else ("l2",)
    least = {search: lengths(nearest(joint, asked, SEARCHES.index(search)), search) for search in searches}
    usable = least["l2"] > 0.01 * np.median(least["l2"])  # as in study=ratio
    reference = None
    for metric in METRICS if contrast_floor else SEARCHES:
        vectors = stacked(lvs_array(sift, metric) for sift in sifts)
        choices = dict.fromkeys(["l2", metric if metric in searches else "l2"])
        for lvs_search in choices:
            found = nearest(vectors, asked, SEARCHES.index(lvs_search))
            for joint_search in choices:
                ratios = lengths(found, joint_search)[usable] / least[joint_search][usable]
                reference = ratios if reference is None else reference
                yield {
                    "contrast_floor": contrast_floor,
                    "metric": metric,
                    "lvs_search": lvs_search,
                    "joint_search": joint_search,
                    "ratio": f"{ratios.mean():.3f}",
                    "median": f"{np.median(ratios):.3f}",
                    "standard_error_against_l2": f"{np.std(ratios - reference) / np.sqrt(len(ratios)):.3f}",
                }


def measure_ratios(images: list[Floats]) -> None:
    if (path := RESULTS / "ratio.csv").exists():
        return
    rows = [row for contrast_floor in CONTRAST_FLOORS for row in ratio_rows(images, contrast_floor)]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    sources, labels = training_images("caltech101", train=15)
    images = [source.load(USUAL_MAX_SIDE, False) for source in sources]
    measure_accuracy(images, labels)
    measure_ratios([images[row] for row in np.unique(labels, return_index=True)[1]])


if __name__ == "__main__":
    with threads(1):
        main()
