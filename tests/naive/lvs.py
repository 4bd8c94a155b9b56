"""Slow transcriptions of the LVS path, in float64."""

from itertools import combinations

import numpy as np


def dense_sift(image, step, patch, contrast_floor=0.0):
    image, cell = image.astype(float), patch // 4
    dy, dx = np.gradient(image)
    magnitude, position = np.hypot(dx, dy), np.arctan2(dy, dx) % (2 * np.pi) / (np.pi / 4)
    lower, share = np.floor(position).astype(int), position % 1
    planes = np.stack(
        [magnitude * ((lower % 8 == o) * (1 - share) + ((lower + 1) % 8 == o) * share) for o in range(8)], 2
    )
    planes = np.pad(planes, ((cell, cell), (cell, cell), (0, 0)), mode="edge")
    offsets = np.arange(1 - cell, cell)
    window = np.outer(1 - abs(offsets) / cell, 1 - abs(offsets) / cell)
    means = [np.exp(-0.5 * ((offsets - cell * (b - 1.5)) / (2 * cell)) ** 2).mean() for b in range(4)]
    rows, cols = ((side - 3 * cell - 1) // step + 1 for side in image.shape)
    out = np.zeros((rows, cols, 4, 4, 8))
    for i, j, a, b in np.ndindex(rows, cols, 4, 4):
        y, x = i * step + a * cell + 1, j * step + b * cell + 1
        out[i, j, a, b] = (
            means[a] * means[b] * np.tensordot(window, planes[y : y + len(window), x : x + len(window)])
        )
    out = out.reshape(rows, cols, 128)
    raw = np.linalg.norm(out, axis=2, keepdims=True)
    out = np.minimum(out / raw, 0.2)
    out /= np.linalg.norm(out, axis=2, keepdims=True)
    return out * np.minimum(raw / contrast_floor, 1) if contrast_floor else out


def distance(a, b, metric):
    if callable(metric):
        return metric(a.copy(), b.copy())
    if metric == "chi2":
        return 0.5 * sum((x - y) ** 2 / (x + y) for x, y in zip(a, b, strict=True) if x + y)
    if metric == "cosine":
        lengths = np.linalg.norm(a) * np.linalg.norm(b)
        return 1 - (a @ b / lengths if lengths else 0)
    if metric == "hellinger":
        return np.linalg.norm(np.sqrt(a) - np.sqrt(b)) / np.sqrt(2)
    return {"l2": np.linalg.norm(a - b), "l1": np.abs(a - b).sum(), "intersection": np.minimum(a, b).sum()}[
        metric
    ]


def pairs(size, rule):
    if not isinstance(rule, str):
        return rule
    chosen = []
    for p, q in combinations(range(size * size), 2):
        dy, dx = abs(p // size - q // size), abs(p % size - q % size)
        if rule == "C" or (rule == "B" and max(dy, dx) == 1) or dy + dx == 1:
            chosen.append((p, q))
    return chosen


def parts(vector, type):
    if type == "A":
        return [vector]
    if isinstance(type, int):
        return np.split(vector, type)
    if isinstance(type, list):
        return [vector[part] for part in type]
    cells, side = vector.reshape(4, 4, 8), {"B": 2, "C": 1}[type]
    return [cells[y : y + side, x : x + side].ravel() for y in range(0, 4, side) for x in range(0, 4, side)]


def joint(descriptors, size):
    rows, cols = (side - size + 1 for side in descriptors.shape[:2])
    return np.array(
        [[descriptors[i : i + size, j : j + size].ravel() for j in range(cols)] for i in range(rows)], float
    )


def lvs(descriptors, size=3, rule="C", type="A", metric="l2", normalization="none"):
    def one(region):
        split = [parts(vector, type) for vector in region.reshape(size * size, -1)]
        vector = np.array(
            [
                distance(a, b, metric)
                for p, q in pairs(size, rule)
                for a, b in zip(split[p], split[q], strict=True)
            ]
        )
        norm = 1 if normalization == "none" else np.linalg.norm(vector, float(normalization[1:]))
        return vector / (norm or 1)

    return np.apply_along_axis(one, 2, joint(descriptors, size))


def lsc(descriptors, words, neighbors, beta, levels):
    rows, cols, _ = descriptors.shape
    pooled = [np.zeros((*level, len(words))) for level in levels]
    for i, j in np.ndindex(rows, cols):
        squares = ((words.astype(float) - descriptors[i, j]) ** 2).sum(axis=1)
        nearest = np.argsort(squares)[:neighbors]
        code = np.zeros(len(words))
        code[nearest] = np.exp(-beta * (squares[nearest] - squares.min()))
        for grid in pooled:
            region = grid[int((i + 0.5) * grid.shape[0] / rows), int((j + 0.5) * grid.shape[1] / cols)]
            region[:] = np.maximum(region, code / code.sum())
    vector = np.concatenate([grid.ravel() for grid in pooled])
    return vector / np.linalg.norm(vector)


def distance_ratios(sifts, size, reach, **settings):
    """Every region's d' / d, among all other regions and among those at least `reach` steps away."""
    joints, described = [joint(s, size) for s in sifts], [lvs(s, size, **settings) for s in sifts]
    places = np.array([(n, i, j) for n, array in enumerate(joints) for i, j in np.ndindex(array.shape[:2])])
    joints, described = (
        np.concatenate([a.reshape(-1, a.shape[2]) for a in arrays]) for arrays in (joints, described)
    )
    ratios = np.zeros((2, len(places)))
    for query, place in enumerate(places):
        true, own = (np.linalg.norm(vectors - vectors[query], axis=1) for vectors in (joints, described))
        for kind, gap in enumerate((1, reach)):
            allowed = (places[:, 0] != place[0]) | (abs(places - place).max(axis=1) >= gap)
            ratios[kind, query] = true[allowed][own[allowed].argmin()] / true[allowed].min()
    return ratios
