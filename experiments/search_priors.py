"""The searches behind the corrections for rare classes, the temperature and the channels' weights.

    python experiments/search_priors.py rare_classes|temperature|fusion|weights

Every image comes from the tuning seed's training side; candidates are scored on the part that a draw leaves out.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from draws import LONG_TAIL, confidence_errors, draw, elpv_images, mean_per_class, thinned
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from tuning import TUNING_SEED, training_images

from lvsgls import GLS, LDA, PLDA, ImageClassifier, LinearSVM, threads
from lvsgls.classifiers import channels
from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.calibration import Evidence, shift, standardise
from lvsgls.classifiers.score_sum import ScoreSum
from lvsgls.core.arrays import Array
from lvsgls.reduction.stage import fit_reduction

CLASSIFIERS = {"svm": LinearSVM, "lda": LDA, "plda": PLDA}
SCENE_SIZES = [
    [70, 3],
    [70, 7],
    [70, 14],
    [70, 35],
    [70, 20, 5],
    [70, 70, 70, 7, 7],
    [60, 30, 10, 2, 1],
    LONG_TAIL,
]
ELPV_SIZES = [[90, 0, 0, 10], [85, 20, 3, 75]]


@cache
def pool(name: str) -> tuple[dict[str, Array], Array]:
    """Each channel's encodings, made without labels, and the labels."""
    if name == "elpv":
        paths, labels = elpv_images()
        kept = np.random.default_rng(TUNING_SEED).random(len(paths)) < 0.7
        images, labels = list(paths[kept]), labels[kept]
    else:
        images, labels = training_images(name)
    regions = GLS(weighting="none", pca=None, standardize=False)
    encodings = {}
    for descriptor, encoder in (("hog", regions), ("sift_cell", regions), ("sift", "lsc")):
        model = ImageClassifier(descriptor, encoder, LinearSVM(1), cache=True).fit(images[::3], labels[::3])
        rows = model.features(images)
        encodings[descriptor] = rows if encoder == "lsc" else rows.reshape(len(rows), 16, -1)
    encodings |= {f"part{k}": encodings["sift"][:, k::8] for k in range(6)}  # channels of equal worth
    encodings["noise"] = np.random.default_rng(TUNING_SEED).normal(size=(len(labels), 100)).astype(np.float32)
    return encodings, labels


class Trial:
    """One draw's rows. The scenes' classes are ones that resemble each other."""

    def __init__(self, name: str, sizes: Sequence[int], seed: int, is_thinned: bool = False) -> None:
        self.encodings, labels = pool(name)
        classes = np.flatnonzero(sizes)
        if name == "scene15":
            means = np.stack([self.encodings["sift"][labels == k].mean(axis=0) for k in range(15)])
            generator, likeness = np.random.default_rng(seed), np.corrcoef(means - means.mean(axis=0))
            classes = generator.permutation(np.argsort(-generator.choice(likeness))[: len(sizes) + 1])[
                : len(sizes)
            ]
        self.train, self.test = draw(labels, classes, [size for size in sizes if size], seed)
        self.train = thinned(self.train, labels) if is_thinned else self.train
        self.labels, self.truth = (
            np.searchsorted(np.sort(classes), labels[i]) for i in (self.train, self.test)
        )
        self.channel = cache(self._channel)

    def _channel(self, name: str) -> tuple[Array, Array, Any]:
        train, test = self.encodings[name][self.train], self.encodings[name][self.test]
        if train.ndim == 2:
            return train, test, None
        reduction = fit_reduction(GLS().reducer(None), "auto", "auto", lambda: train, self.labels)
        reducer = reduction.reducer.truncated(reduction.pca)
        return reducer.transform(train), reducer.transform(test), reduction.held_out

    def run(
        self, names: Sequence[str], kind: str, weights: Any = None, is_flattered: bool = False
    ) -> tuple[Classifier, Array, Evidence]:
        """A classifier before calibration, the left-out rows, and the held-out scores."""
        train, test, held_out = zip(*map(self.channel, names), strict=True)
        model, rows = CLASSIFIERS[kind](), np.hstack(train)
        if len(names) > 1:
            model = model.fused([part.shape[1] for part in train], weights)
        model.classes_, model.n_features_in_ = np.unique(self.labels), rows.shape[1]
        folds = model.learn_and_validate(
            rows, self.labels, None, [None] * len(names) if is_flattered else held_out
        )
        return model, np.hstack(test), Evidence.of(folds, self.labels)

    def accuracy(self, scores: Array) -> float:
        return mean_per_class(scores.argmax(axis=1), self.truth)


def seeds(sizes: Sequence[int]) -> range:
    return range(TUNING_SEED, TUNING_SEED + (2 if len(sizes) > 5 else 6))


def rare_classes() -> Iterator[dict[str, Any]]:
    corrections = {"centre": lambda e: (1, -e.weights @ e.scores), "standardise": standardise}
    corrections |= {f"shift {freedom}": partial(shift, freedom=freedom) for freedom in (0.1, 0.2, 0.4, 1)}
    for name, sizes in [*(("scene15", s) for s in SCENE_SIZES), *(("elpv", s) for s in ELPV_SIZES)]:
        for seed in seeds(sizes):
            trial, thin = Trial(name, sizes, seed), Trial(name, sizes, seed, is_thinned=True)
            for names in (["hog"], ["sift"]):
                for kind in CLASSIFIERS:
                    model, test, evidence = trial.run(names, kind)
                    scores = model.raw_scores(test)
                    row = {"classifier": kind, "features": names[0], "raw": trial.accuracy(scores)}
                    row["equations"] = trial.accuracy(
                        getattr(model, "log_likelihoods", model.raw_scores)(test)
                    )
                    for title, correction in corrections.items():
                        gains, offsets = correction(evidence)
                        row[title] = trial.accuracy(scores * gains + offsets)
                    rows, thin_test, held_out = thin.channel(names[0])
                    thin_model = CLASSIFIERS[kind]().fit(rows, thin.labels, held_out=[held_out])
                    yield row | {"thinned": thin.accuracy(thin_model.class_scores(thin_test))}


def likeliest_temperature(evidence: Evidence) -> float:
    def loss(log: float) -> float:
        logs = log_softmax(evidence.scores / np.exp(log), axis=1)
        return -evidence.weights @ logs[np.arange(len(logs)), evidence.truth]

    start = np.log(evidence.temperature())
    return float(np.exp(minimize_scalar(loss, bounds=(start - 4, start + 4)).x))


def temperature() -> Iterator[dict[str, Any]]:
    """The calibration error of each way to a temperature."""
    for sizes in ([3] * 15, [10] * 15, [60] * 15, [30] * 2):
        for seed in seeds(sizes):
            trial = Trial("scene15", sizes, seed)
            for names in (["hog"], ["sift"], ["hog", "sift_cell"]):
                for kind in CLASSIFIERS:
                    model, test, evidence = trial.run(names, kind)
                    scores = model.raw_scores(test)
                    found = {"none": 1.0, "likeliest": likeliest_temperature(evidence)}
                    found["matching"] = evidence.temperature()
                    found["flattered"] = trial.run(names, kind, is_flattered=True)[2].temperature()
                    is_right = scores.argmax(axis=1) == trial.truth
                    yield {"classifier": kind, "features": "+".join(names)} | {
                        title: confidence_errors(softmax(scores / value, axis=1), is_right)[1]
                        for title, value in found.items()
                    }


def fusion() -> Iterator[dict[str, Any]]:
    """Each of two unlike channels, the classifier's own fusion of them, and the sum of their calibrated scores."""
    for sizes in ([70, 7], [5] * 15, [20] * 15):
        for seed in seeds(sizes):
            trial = Trial("scene15", sizes, seed)
            train, test, held_out = zip(*map(trial.channel, ["hog", "sift"]), strict=True)
            widths = [part.shape[1] for part in train]
            for kind in ("svm", "lda"):
                row, one = (
                    {"classifier": kind, "features": f"{len(sizes)} classes, {sizes[0]}"},
                    CLASSIFIERS[kind],
                )
                for title, model, channels_used in (
                    ("HOG + GLS", one(), slice(1)),
                    ("SIFT + LSC", one(), slice(1, 2)),
                    ("own fusion", one().fused(widths, [1, 1]), slice(2)),
                    ("sum", ScoreSum(one(), widths), slice(2)),
                    ("sum, auto", ScoreSum(one(), widths, "auto"), slice(2)),
                ):
                    model.fit(np.hstack(train[channels_used]), trial.labels, None, held_out[channels_used])
                    row[title] = trial.accuracy(model.class_scores(np.hstack(test[channels_used])))
                yield row


def weights() -> Iterator[dict[str, Any]]:
    """What "auto" gains over equal weights."""
    parts = [f"part{k}" for k in range(6)]
    for sizes in ([10] * 15, [20] * 15, [40] * 5, [50] * 2):
        for seed in seeds(sizes):
            trial = Trial("scene15", sizes, seed)
            for names in (["hog", "sift_cell"], ["hog", "part0"], ["hog", "sift_cell", "noise"], parts):
                for kind in ("svm", "plda"):
                    model, test, _ = trial.run(names, kind)
                    row, equal = {"classifier": kind, "features": "+".join(names)}, model.raw_scores(test)
                    for caution, pull in ((0, 1), (0.05, 5), (0.1, 20)):
                        with (
                            patch.object(channels, "_CAUTION", caution),
                            patch.object(channels, "_FEW_ROWS_PULL", pull),
                        ):
                            scores = trial.run(names, kind, "auto")[0].raw_scores(test)
                        row[f"caution {caution}, pull {pull}"] = trial.accuracy(scores) - trial.accuracy(
                            equal
                        )
                    yield row


if __name__ == "__main__":
    search = {search.__name__: search for search in (rare_classes, temperature, fusion, weights)}[sys.argv[1]]
    with threads(1):
        print(pd.DataFrame(search()).groupby(["classifier", "features"]).mean().round(1).to_string())
