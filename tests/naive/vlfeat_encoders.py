"""VLFeat's Fisher vectors and VLAD through ctypes. They need `vlfeat.LIBRARY`."""

from ctypes import c_size_t, c_void_p

import numpy as np

from tests.naive.vlfeat import LIBRARY

_FLOAT, _SQUARED_L2 = 1, 1


def _floats(array):
    """A pointer that keeps its array alive."""
    return np.ascontiguousarray(array, np.float32).ctypes.data_as(c_void_p)


def fisher(points, weights, means, variances, root=True, normalized=True):
    out = np.empty(2 * means.size, np.float32)
    count, dimension = map(c_size_t, means.shape)
    mixture = _floats(means), dimension, count, _floats(variances), _floats(weights)
    flags = root + 2 * normalized
    LIBRARY.vl_fisher_encode(_floats(out), _FLOAT, *mixture, _floats(points), c_size_t(len(points)), flags)
    return out


def nearest(points, words):
    labels = np.empty(len(points), np.uint32)
    LIBRARY.vl_kmeans_new.restype = c_void_p
    kmeans = c_void_p(LIBRARY.vl_kmeans_new(_FLOAT, _SQUARED_L2))
    LIBRARY.vl_kmeans_set_centers(kmeans, _floats(words), c_size_t(words.shape[1]), c_size_t(len(words)))
    LIBRARY.vl_kmeans_quantize(
        kmeans, labels.ctypes.data_as(c_void_p), None, _floats(points), c_size_t(len(points))
    )
    LIBRARY.vl_kmeans_delete(kmeans)
    return labels


def vlad(points, words, root=True, intra=True):
    out, assignments = np.empty(words.size, np.float32), np.zeros((len(points), len(words)), np.float32)
    assignments[np.arange(len(points)), nearest(points, words)] = 1
    count, dimension = map(c_size_t, words.shape)
    data = _floats(points), c_size_t(len(points)), _floats(assignments)
    LIBRARY.vl_vlad_encode(_floats(out), _FLOAT, _floats(words), dimension, count, *data, intra + 2 * root)
    return out
