"""The GLS path against its peers: HOG, region features, and weight maps with PCA and LDA."""

import ctypes
import ctypes.util
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np
import scipy.linalg
import sklearn.decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from experiments.benchmarks.comparison import Comparison
from lvsgls.classifiers.lda import LDA
from lvsgls.core.arrays import Array, Floats
from lvsgls.descriptors.hog import HOG
from lvsgls.descriptors.self_similarity import SelfSimilarity
from lvsgls.descriptors.sift_cell import SiftCell
from lvsgls.encoders.autocorrelation import displacement_offsets, region_features
from lvsgls.reduction.reducer import RegionReducer

CELL, GRID, SHRINKAGE = 4, 4, 0.03
OFFSETS = displacement_offsets("paper", 1)
CLASSES, IMAGES, MAPS, COMPONENTS = 15, 1500, 5, 500  # the paper's HOG row for 15 Scenes


def vlfeat_hog(library: ctypes.CDLL, image: Floats) -> Floats:
    """Dalal and Triggs' variant, as (rows, cols, 9): the first of a cell's four normalisations."""
    size, pointer = ctypes.c_size_t, ctypes.c_void_p
    library.vl_hog_new.restype = pointer
    handle = pointer(library.vl_hog_new(0, size(9), 0))
    library.vl_hog_set_use_bilinear_orientation_assignments(handle, 1)
    height, width = image.shape
    library.vl_hog_put_image(
        handle, image.ctypes.data_as(pointer), size(width), size(height), size(1), size(CELL)
    )
    out = np.empty((4, 9, library.vl_hog_get_height(handle), library.vl_hog_get_width(handle)), np.float32)
    library.vl_hog_extract(handle, out.ctypes.data_as(pointer))
    library.vl_hog_delete(handle)
    return out[0].transpose(1, 2, 0)


def opencv_hog(pixels: Array) -> Floats:
    """Blocks of 2 x 2 cells, the least that shares votes and normalises by block; each one's first cell."""
    rows, cols = (side // CELL for side in pixels.shape)
    cell, block = (CELL, CELL), (2 * CELL, 2 * CELL)
    values = cv2.HOGDescriptor((cols * CELL, rows * CELL), block, cell, cell, 9).compute(pixels)
    return values[: (rows - 1) * (cols - 1) * 36].reshape(cols - 1, rows - 1, 36)[..., :9].transpose(1, 0, 2)


def hogs_agree(ours: list[Floats], theirs: list[Floats]) -> bool:
    """Windows, bin centres and normalisations differ between libraries, so compare directions of cells."""
    cosines = []
    for first, second in zip(ours, theirs, strict=True):
        shared = tuple(map(slice, np.minimum(first.shape, second.shape)))
        first, second = first[shared], second[shared]
        lengths = np.linalg.norm(first, axis=2) * np.linalg.norm(second, axis=2)
        cosines.append(np.median((first * second).sum(axis=2)[lengths > 0] / lengths[lengths > 0]))
    return bool(np.mean(cosines) > 0.85)


def hog_comparison(images: list[Floats]) -> Comparison:
    ours = HOG(cell=CELL, step=CELL, smoothing=0.0, contrast_floor=0.0, root=False)
    peers: dict[str, Callable[[], Any]] = {}
    if path := ctypes.util.find_library("vl"):
        library = ctypes.CDLL(path)
        peers["VLFeat"] = lambda: [vlfeat_hog(library, image) for image in images]
    if hasattr(cv2, "HOGDescriptor"):  # OpenCV 5 keeps it in its contrib package
        pixels = [np.rint(255 * image).astype(np.uint8) for image in images]
        peers["OpenCV"] = lambda: [opencv_hog(image) for image in pixels]
    return Comparison("HOG", lambda: [ours(image) for image in images], peers, hogs_agree, 2)


def numpy_region_features(phi: Floats) -> Floats:
    """One BLAS product for each region and displacement."""
    rows, cols, d = phi.shape
    upper, features = np.triu_indices(d), []
    edges = [pairwise((-(-np.arange(GRID + 1) * side // GRID)).tolist()) for side in (rows, cols)]
    for (y0, y1), (x0, x1) in product(*edges):
        points = phi[y0:y1, x0:x1].reshape(-1, d)
        parts = [
            np.ones(len(points), np.float32) @ points / len(points),
            (points.T @ points)[upper] / len(points),
        ]
        for dy, dx in OFFSETS:
            bottom, left, right = min(y1, rows - dy), max(x0, -dx), min(x1, cols - dx)
            whole = (bottom, left, right) == (y1, x0, x1)
            first = points if whole else phi[y0:bottom, left:right].reshape(-1, d)
            second = phi[y0 + dy : bottom + dy, left + dx : right + dx].reshape(-1, d)
            parts.append((first.T @ second).ravel() / len(first))
        features.append(np.concatenate(parts))
    return np.stack(features)


def region_comparison(arrays: list[Floats]) -> Comparison:
    d = arrays[0].shape[2]
    return Comparison(
        f"Region features, d = {d}",
        lambda: [region_features(phi, GRID) for phi in arrays],
        {"NumPy": lambda: [numpy_region_features(phi) for phi in arrays]},
        partial(np.allclose, atol=1e-4),
        4,
        flops=sum(2 * phi.size * d * (len(OFFSETS) + 0.5) for phi in arrays),
    )


def learning_comparison() -> Comparison:
    """Fit to synthetic region features of HOG's size on a 6 x 6 grid, and classify as many more."""
    rng = np.random.default_rng(0)
    y = np.arange(2 * IMAGES) % CLASSES
    regions = rng.standard_normal((len(y), 36, 378), np.float32) / np.arange(1, 379, dtype=np.float32) ** 0.5
    regions += 0.04 * rng.standard_normal((CLASSES, 36, 378), np.float32)[y]
    train, test, labels = regions[:IMAGES], regions[IMAGES:], y[:IMAGES]

    def ours() -> Array:
        reducer = RegionReducer(maps=MAPS, components=COMPONENTS)
        classifier = LDA(SHRINKAGE).fit(reducer.fit_transform(train, labels), labels)
        return classifier.predict(reducer.transform(test))

    def peer(solver: str) -> Array:
        means = np.stack([train[labels == label].mean(axis=0) for label in range(CLASSES)])
        within, between = train - means[labels], means - means.mean(axis=0)
        scatters = [(part @ part.mT).mean(axis=0, dtype=np.float64) for part in (between, within)]
        maps = scipy.linalg.eigh(*scatters)[1].T[::-1][:MAPS].astype(np.float32)
        pca = sklearn.decomposition.PCA(COMPONENTS, svd_solver=solver, random_state=0)
        classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE / (1 + SHRINKAGE))
        classifier.fit(pca.fit_transform((maps @ train).reshape(IMAGES, -1)), labels)
        return classifier.predict(pca.transform((maps @ test).reshape(IMAGES, -1)))

    peers = {f"scikit-learn, {solver} PCA": partial(peer, solver) for solver in ("auto", "covariance_eigh")}
    return Comparison("Weight maps, PCA and LDA", ours, peers, lambda a, b: bool(np.mean(a == b) > 0.97), 2)


def comparisons(images: list[Floats]) -> Iterator[Comparison]:
    yield hog_comparison(images)
    for descriptor in (SiftCell(cell=CELL, step=CELL), HOG(cell=CELL, step=CELL), SelfSimilarity()):
        yield region_comparison([descriptor(image) for image in images])
    yield learning_comparison()
