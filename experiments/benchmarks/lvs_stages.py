"""The LVS path against its peers: dense SIFT, LVS, nearest words, k-means and the SVM."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import faiss
import numpy as np
import sklearn.cluster
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC

import lvsgls
from experiments.benchmarks.comparison import Comparison, each
from experiments.benchmarks.peer_stack import numpy_lvs
from experiments.tuning import training_images
from lvsgls.core.arrays import Floats
from lvsgls.descriptors.distances import METRICS
from lvsgls.vocabulary.search_plan import Search, plan_search
from tests.naive import vlfeat

WORDS, SAMPLES = 1024, 100_000


def sifts_agree(ours: Floats, theirs: Floats) -> bool:
    return ours.shape == theirs.shape and np.mean((ours * theirs).sum(axis=2)[1:-1, 1:-1] > 0.999) >= 0.95


def lvs_comparisons(sifts: list[Floats]) -> Iterator[Comparison]:
    """The default first; then every size, rule and type, and every metric with every type."""
    variants = [{}]
    variants += [
        {"size": s, "rule": r, "type": t}
        for s, r, t in product((2, 3, 4), "ABC", "ABC")
        if (s, r, t) != (3, "C", "A")
    ]
    variants += [{"metric": metric, "type": type} for metric, type in product(list(METRICS)[1:], "ABC")]
    for settings in variants:
        few = sifts[:4] if settings else sifts
        yield Comparison(
            "LVS, " + (" ".join(f"{key}={value}" for key, value in settings.items()) or "default"),
            partial(each, lvsgls.lvs, few, **settings),
            {"NumPy": partial(each, numpy_lvs, few, **settings)},
            partial(np.allclose, atol=1e-4),
            8 if settings else 15,
        )


def sample(arrays: list[Floats], count: int) -> Floats:
    flat = np.concatenate([array.reshape(-1, array.shape[2]) for array in arrays])
    return flat[np.random.default_rng(0).permutation(len(flat))[:count]]


def nearest_comparison(arrays: list[Floats], target: float, search: Search = "exact") -> Comparison:
    """The codebook is learned on other images than the queries come from. Neither side's set-up is timed."""
    queries = np.concatenate([array.reshape(-1, array.shape[2]) for array in arrays[::25]])
    points = sample([array for index, array in enumerate(arrays) if index % 25], 30 * WORDS)
    words = lvsgls.KMeans(WORDS, rounds=6).fit(points).cluster_centers_
    ours, theirs = plan_search(words, points, 5, search).word_index(words), faiss.IndexFlatL2(words.shape[1])
    theirs.add(words)
    return Comparison(
        f"5 nearest words, d = {words.shape[1]}" + ", approximate" * (search == "auto"),
        lambda: ours.search(queries, 5)[1],
        {"FAISS": lambda: theirs.search(queries, 5)[0]},
        lambda a, b: np.isclose(a, b, rtol=1e-3, atol=1e-3).mean() >= (0.995 if search == "auto" else 1),
        target,
        flops=2 * len(queries) * words.size,
    )


def k_means_comparison(points: Floats) -> Comparison:
    def with_faiss() -> Floats:
        codebook = faiss.Kmeans(points.shape[1], WORDS, niter=20)
        codebook.train(points)
        return codebook.centroids

    def inertia(words: Floats) -> float:
        return float(lvsgls.nearest_words(points, words, 1)[1].sum())

    scikit = sklearn.cluster.KMeans(WORDS, init="random", n_init=1, max_iter=20, random_state=0)
    return Comparison(
        "k-means",
        lambda: lvsgls.KMeans(WORDS).fit(points).cluster_centers_,
        {"FAISS": with_faiss, "scikit-learn": lambda: scikit.fit(points).cluster_centers_},
        lambda ours, theirs: inertia(ours) <= 1.01 * inertia(theirs),
        2,
    )


def svm_comparison() -> Comparison:
    """LVS vectors of 15 Scenes: fit to 1,500 and classify 1,500 more. The peer gets them sparse."""
    sources, labels = training_images("scene15", 200)
    model = lvsgls.ImageClassifier("lvs").fit(sources[::10], labels[::10])
    rows = model.features(sources)
    train, test, labels = rows[::2].copy(), rows[1::2].copy(), labels[::2]
    sparse_train, sparse_test = csr_matrix(train, dtype=float), csr_matrix(test, dtype=float)
    return Comparison(
        "SVM fit and predict",
        lambda: lvsgls.LinearSVM(C=10).fit(train, labels).predict(test),
        {"LinearSVC": lambda: LinearSVC(C=10).fit(sparse_train, labels).predict(sparse_test)},
        lambda ours, theirs: np.mean(ours == theirs) > 0.99,
        8,
        flops=train.size * len(train),
    )


def comparisons(images: list[Floats]) -> Iterator[Comparison]:
    for step, target in ((8, 15), (6, 12), (5, 8)):
        yield Comparison(
            f"Dense SIFT, step {step}",
            partial(each, lvsgls.dense_sift, images, step=step, contrast_floor=0),
            {"VLFeat": partial(each, vlfeat.dense_sift, images, step=step)},
            sifts_agree,
            target,
        )
    sifts = [
        lvsgls.dense_sift(source.load(300), contrast_floor=0.1) for source in training_images("scene15", 8)[0]
    ]
    yield from lvs_comparisons(sifts[::6])
    yield nearest_comparison([lvsgls.lvs(sift) for sift in sifts], 2)
    yield nearest_comparison(sifts, 2)
    yield nearest_comparison([lvsgls.joint_sift(sift) for sift in sifts[::2]], 1.5)
    yield nearest_comparison([lvsgls.lvs(sift, 4, type="C") for sift in sifts[::2]], 1.5)
    for size in 3, 4:
        yield nearest_comparison([lvsgls.lvs(sift, size, type="C") for sift in sifts[::2]], 8, "auto")
    yield k_means_comparison(sample([lvsgls.lvs(sift) for sift in sifts], SAMPLES))
    yield svm_comparison()
