"""A trial of each of some LVS variants from VLFeat, NumPy, FAISS and liblinear, as a skilled user would assemble it.

Run as `python -m experiments.benchmarks.peer_stack TASK.json`; it prints the mean accuracy. It uses nothing of lvsgls.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from tests.naive import vlfeat

f32 = np.float32
_ROUNDS, _NEIGHBORS, _LEVELS, _COST, _BATCH = 20, 5, (1, 2, 4), 10, 64
_KEPT_BYTES = 1e9  # of training descriptors; more are computed again


def _distances(a, b, metric):
    """Along the last axis."""
    if metric == "l1":
        return np.abs(a - b) @ np.ones(a.shape[-1], f32)
    if metric == "intersection":
        return np.minimum(a, b) @ np.ones(a.shape[-1], f32)
    if metric == "cosine":
        return 1 - np.einsum("...d,...d->...", a, b)
    gap = a - b
    if metric == "chi2":
        return 0.5 * np.einsum("...d,...d->...", gap, gap / (a + b + f32(1e-30)))
    return np.sqrt(np.einsum("...d,...d->...", gap, gap))


def numpy_lvs(sift, size=3, rule="C", type="A", metric="l2"):
    """One distance map for each offset, from which every pair is sliced."""
    rows, cols, _ = sift.shape
    if type == "B":
        sift = sift.reshape(rows, cols, 2, 2, 2, 16).swapaxes(3, 4)
    parts = sift.reshape(rows, cols, {"A": 1, "B": 4, "C": 16}[type], -1)
    if metric == "hellinger":
        parts = np.sqrt(parts * f32(0.5))
    if metric == "cosine":
        parts = parts / np.sqrt(np.einsum("...d,...d->...", parts, parts) + f32(1e-36))[..., None]
    maps, columns = {}, []
    for (y, x), (below, across) in combinations(np.ndindex(size, size), 2):
        dy, dx = below - y, across - x
        if dy * dy + dx * dx <= {"A": 1, "B": 2, "C": np.inf}[rule]:
            if (dy, dx) not in maps:
                upper, lower = (
                    parts[: rows - dy, max(-dx, 0) : cols - max(dx, 0)],
                    parts[dy:, max(dx, 0) : cols + min(dx, 0)],
                )
                maps[dy, dx] = _distances(upper, lower, metric)
            columns.append(maps[dy, dx][y : y + rows - size + 1, min(x, across) :][:, : cols - size + 1])
    return np.concatenate(columns, axis=2)


def _sift(path, task):
    with Image.open(path) as picture:
        picture.draft("L", (300, 300))
        picture = picture.convert("L")
        picture.thumbnail((300, 300), Image.Resampling.BILINEAR)
    image = np.asarray(picture, f32) / f32(255)
    if task["smoothing"]:
        import cv2

        image = cv2.GaussianBlur(image, (0, 0), task["smoothing"], borderType=cv2.BORDER_REPLICATE)
    sift, norms = vlfeat.dense_sift_and_mass(image, task["step"])
    sift *= np.minimum(norms * f32(task["floor_per_mass"]), 1)[..., None]
    return sift


def _pooled(shape, nearest, squares, beta, words):
    from scipy.sparse import csr_matrix

    codes = np.exp(f32(-beta) * (squares - squares[:, :1]))
    codes /= codes.sum(axis=1, keepdims=True)
    rows, cols = ((np.arange(side) * 2 + 1) * _LEVELS[-1] // (2 * side) for side in shape)
    finest = np.zeros(_LEVELS[-1] ** 2 * words, f32)
    np.maximum.at(
        finest, ((rows[:, None] * _LEVELS[-1] + cols).reshape(-1, 1) * words + nearest).ravel(), codes.ravel()
    )
    levels = [
        finest.reshape(n, _LEVELS[-1] // n, n, _LEVELS[-1] // n, words).max(axis=(1, 3)).ravel()
        for n in _LEVELS
    ]
    vector = np.concatenate(levels)
    used = np.flatnonzero(vector)
    return csr_matrix((vector[used] / np.linalg.norm(vector), used, [0, len(used)]), shape=(1, len(vector)))


def run(task):
    sift = partial(_sift, task=task)
    if len(task["variants"]) > 1:  # they share each image's SIFT
        sift = cache(sift)
    return np.mean([_trial(task, partial(_describe, sift, variant)) for variant in task["variants"]])


def _describe(sift, variant, path):
    return numpy_lvs(sift(path), **variant)


def _trial(task, describe):
    import faiss
    from scipy.sparse import vstack
    from sklearn.svm import LinearSVC

    faiss.omp_set_num_threads(task["threads"])
    generator, kept, room = np.random.default_rng(0), {}, _KEPT_BYTES
    with ThreadPoolExecutor(task["threads"]) as pool:
        sample = []
        for first in range(0, len(task["train"]), _BATCH):
            paths = task["train"][first : first + _BATCH]
            for path, array in zip(paths, pool.map(describe, paths), strict=True):
                flat = array.reshape(-1, array.shape[2])
                sample.append(
                    flat[generator.integers(0, len(flat), -(-task["samples"] // len(task["train"])))]
                )
                if (room := room - array.nbytes) > 0:
                    kept[path] = array
        sample = np.concatenate(sample)
        codebook = faiss.Kmeans(sample.shape[1], task["words"], niter=_ROUNDS)
        codebook.train(sample)
        beta = len(sample) / codebook.obj[-1]

        def encode(paths):
            vectors = []
            for first in range(0, len(paths), _BATCH):
                arrays = list(
                    pool.map(
                        lambda p: kept.pop(p) if p in kept else describe(p),
                        paths[first : first + _BATCH],
                    )
                )
                flats = [array.reshape(-1, array.shape[2]) for array in arrays]
                found = codebook.index.search(np.concatenate(flats), _NEIGHBORS)
                squares, nearest = (
                    np.split(part, np.cumsum([len(flat) for flat in flats])[:-1]) for part in found
                )
                parts = zip(arrays, nearest, squares, strict=True)
                vectors += pool.map(
                    lambda part: _pooled(part[0].shape[:2], *part[1:], beta, task["words"]), parts
                )
            return vstack(vectors)

        svm = LinearSVC(C=_COST).fit(encode(task["train"]), task["train_labels"])
        truth = np.array(task["test_labels"])
        right = svm.predict(encode(task["test"])) == truth
    return 100 * np.mean([right[truth == label].mean() for label in np.unique(truth)])


if __name__ == "__main__":
    print(run(json.loads(Path(sys.argv[1]).read_text())))
