"""The GLS paper's equations, slowly and in float64."""

from itertools import combinations_with_replacement, product

import numpy as np
import scipy.linalg
from scipy.ndimage import gaussian_filter
from scipy.special import softmax
from scipy.stats import norm

PAPER = [(0, 1), (1, 1), (1, 0), (1, -1)]


def _regions(shape, grid):
    rows, cols = shape[:2]
    for a, b in product(range(grid), repeat=2):
        yield [(y, x) for y, x in np.ndindex(rows, cols) if (y * grid // rows, x * grid // cols) == (a, b)]


def _moment(phi, points, offsets):
    """The mean outer product of phi(r + a) over the offsets, where all of them exist."""
    terms = []
    for y, x in points:
        places = [(y + dy, x + dx) for dy, dx in offsets]
        if all(0 <= v < phi.shape[0] and 0 <= u < phi.shape[1] for v, u in places):
            term = 1.0
            for place in places:
                term = np.multiply.outer(term, phi[place])
            terms.append(term)
    return np.mean(terms, axis=0) if terms else np.zeros((phi.shape[2],) * len(offsets))


def region_features(phi, grid, offsets, order=1):
    """Eq. 16-18."""
    phi, zero, d = phi.astype(float), (0, 0), phi.shape[2]
    features = []
    for points in _regions(phi.shape, grid):
        f = [*_moment(phi, points, [zero]), *_moment(phi, points, [zero, zero])[np.triu_indices(d)]]
        for a in offsets:
            f.extend(_moment(phi, points, [zero, a]).ravel())
        for a, b in combinations_with_replacement([zero, *offsets], 2) if order == 2 else ():
            cube, seen = _moment(phi, points, [zero, a, b]), set()
            for index in np.ndindex(d, d, d):
                factors = tuple(sorted(zip([zero, a, b], index, strict=True)))
                if factors not in seen:
                    seen.add(factors)
                    f.append(cube[index])
        features.append(f)
    return np.array(features)


def geometric_features(phi, grid, offsets, geometry, log_floor):
    phi, (rows, cols, _) = phi.astype(float), phi.shape
    means, joints = [], []
    for points in _regions(phi.shape, grid):
        z = [
            np.concatenate(
                [phi[np.clip(y + v, 0, rows - 1), np.clip(x + u, 0, cols - 1)] for v, u in [(0, 0), *offsets]]
            )
            for y, x in points
        ]
        means.append(np.mean([phi[point] for point in points], axis=0))
        joints.append(np.mean([np.outer(one, one) for one in z], axis=0))
    size = len(joints[0])
    floor = log_floor * np.mean([np.trace(joint) / size for joint in joints])
    features = []
    for mean, joint in zip(means, joints, strict=True):
        mapped = (
            scipy.linalg.sqrtm(joint)
            if geometry == "sqrt"
            else scipy.linalg.logm(np.eye(size) + joint / floor)
        )
        features.append(
            [*mean, *(mapped[i, j] * (1 if i == j else 2**0.5) for i in range(size) for j in range(i, size))]
        )
    return np.array(features)


def scatters(F, y):
    """Eq. 21-22 for (N, M, D); with D = 1 they are Eq. 25-26."""
    F, within, between = F.astype(float), 0, 0
    for label in np.unique(y):
        members = F[y == label]
        gap = members.mean(axis=0) - F.mean(axis=0)
        between += len(members) * gap @ gap.T / len(F)
        for deviation in members - members.mean(axis=0):
            within += deviation @ deviation.T / len(F)
    return within, between


def shrunk(within, shrinkage):
    return within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))


def weight_maps(F, y, weighting, shrinkage=0):
    """Eq. 23, one map a row, best first."""
    within, between = scatters(F, y)
    pair = (between, shrunk(within, shrinkage)) if weighting == "fisher" else (within + between,)
    maps = scipy.linalg.eigh(*pair)[1].T[::-1]
    return np.array([w * np.sign(w[np.abs(w).argmax()]) for w in maps])


def _discriminants(X, y, shrinkage):
    within, between = scatters(X[:, :, None], y)
    within = shrunk(within, shrinkage) / (1 + shrinkage)
    return scipy.linalg.eigh(between, within)[1][:, ::-1][:, : len(np.unique(y)) - 1], within, between


def lda_probabilities(X, y, test, shrinkage=0):
    W, _, _ = _discriminants(X, y, shrinkage)
    distances = [np.square((test - X[y == label].mean(axis=0)) @ W).sum(axis=1) for label in np.unique(y)]
    return softmax(-0.5 * np.array(distances).T, axis=1)


def plda_log_likelihoods(X, y, test, shrinkage=0):
    """Eq. 24-30."""
    W, within, between = _discriminants(X, y, shrinkage)
    W = W * np.arange(1, W.shape[1] + 1)  # Eq. 27 leaves the scales free
    lambda_w, lambda_b = np.diag(W.T @ within @ W), np.diag(W.T @ between @ W)
    n = len(X) / len(np.unique(y))
    psi = np.maximum(0, (n - 1) / n * lambda_b / lambda_w - 1 / n)
    u, u_test = ((rows - X.mean(axis=0)) @ W / np.sqrt(n / (n - 1) * lambda_w) for rows in (X, test))
    columns = []
    for label in np.unique(y):
        n_j = np.sum(y == label)
        mean = n_j * psi / (n_j * psi + 1) * u[y == label].mean(axis=0)
        columns.append(norm.logpdf(u_test, mean, np.sqrt(1 + psi / (n_j * psi + 1))).sum(axis=1))
    return np.array(columns).T


def cell_descriptors(image, bins, degrees, cell, step, smoothing, normalization, contrast_floor, root):
    """HOG (9 bins over 180 degrees) or one scale of SIFT- (8 over 360)."""
    image = gaussian_filter(image.astype(float), smoothing, mode="nearest")
    dy, dx = np.gradient(image)
    place = np.degrees(np.arctan2(dy, dx)) % degrees * bins / degrees
    gap = np.abs(place[..., None] - np.arange(bins))
    votes = np.hypot(dy, dx)[..., None] * np.maximum(0, 1 - np.minimum(gap, bins - gap))
    centres = [
        range((side - cell) % step // 2 + cell // 2, side - cell + cell // 2 + 1, step)
        for side in image.shape
    ]
    out = np.zeros((len(centres[0]), len(centres[1]), bins))
    for (i, y), (j, x) in product(*map(enumerate, centres)):
        for v, u in product(range(1 - cell, cell), repeat=2):
            pixel = min(max(y + v, 0), image.shape[0] - 1), min(max(x + u, 0), image.shape[1] - 1)
            out[i, j] += (1 - abs(v) / cell) * (1 - abs(u) / cell) * votes[pixel] / cell**2
    if normalization != "none":
        reach = max(1, round(cell / step)) if normalization == "block" else 0
        energy = np.pad(np.square(out).sum(axis=2), reach, "edge")
        for i, j in np.ndindex(out.shape[:2]):
            block = [energy[i + a * reach, j + b * reach] for a, b in product(range(3), repeat=2)]
            out[i, j] /= np.sqrt(np.mean(block) + contrast_floor**2)
    return np.sqrt(out) if root else out
