"""Gaussian mixtures, Fisher vectors and VLAD by their equations, in float64."""

import numpy as np
from scipy.special import softmax
from scipy.stats import norm


def log_joint(points, weights, means, variances):
    return np.log(weights) + norm.logpdf(points[:, None], means, np.sqrt(variances)).sum(axis=2)


def em_round(points, *mixture):
    posteriors = softmax(log_joint(points, *mixture), axis=1).T
    means = np.array([np.average(points, 0, shares) for shares in posteriors])
    variances = [np.average((points - mean) ** 2, 0, g) for mean, g in zip(means, posteriors, strict=True)]
    return posteriors.mean(axis=1), means, np.array(variances)


def fisher(points, weights, means, variances, threshold=0):
    """(2 K, d), before any normalisation but the mean."""
    posteriors = softmax(log_joint(points, weights, means, variances), axis=1)
    posteriors[posteriors < threshold * posteriors.max(axis=1, keepdims=True)] = 0
    posteriors = (posteriors / posteriors.sum(axis=1, keepdims=True))[..., None]
    z = (points[:, None] - means) / np.sqrt(variances)
    u = (posteriors * z).sum(axis=0) / np.sqrt(weights)[:, None]
    v = (posteriors * (z**2 - 1)).sum(axis=0) / np.sqrt(2 * weights)[:, None]
    return np.concatenate([u, v]) / max(len(points), 1)


def vlad(points, words):
    out = np.zeros(words.shape)
    for point in points.astype(float):
        word = np.argmin(((point - words) ** 2).sum(axis=1))
        out[word] += (point - words[word]) / len(points)
    return out


def unit(values, axis=None):
    lengths = np.linalg.norm(values, axis=axis, keepdims=True)
    return values / np.where(lengths > 0, lengths, 1)


def regions(points, grids):
    """Each region's (n, d) points, from (rows, cols, layers, d)."""
    ys, xs = ((np.arange(side) + 0.5) for side in points.shape[:2])
    for rows, cols in grids:
        for row, col in np.ndindex(rows, cols):
            inside = points[ys * rows // len(ys) == row][:, xs * cols // len(xs) == col]
            yield inside.reshape(-1, points.shape[3])
