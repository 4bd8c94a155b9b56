"""Self-similarity, one point and one offset at a time."""

import math

import numpy as np


def bin_of(dy, dx, radius):
    distance = math.hypot(dy, dx)
    ring = next(k for k in range(3) if distance <= radius ** ((k + 1) / 3) + 1e-9)
    return 8 * ring + round(math.degrees(math.atan2(dy, dx)) / 45) % 8


def self_similarity(image, radius, step, patch, noise):
    half = patch // 2
    margin = radius + half
    padded = np.pad(np.atleast_3d(image).astype(float), ((margin, margin),) * 2 + ((0, 0),), "symmetric")
    ys, xs = (range((side - 1) % step // 2, side, step) for side in image.shape[:2])

    def ssd(y, x, dy, dx):
        here = padded[y + radius :, x + radius :][:patch, :patch]
        there = padded[y + radius + dy :, x + radius + dx :][:patch, :patch]
        return ((here - there) ** 2).sum()

    out = np.zeros((len(ys), len(xs), 24))
    for row, col in np.ndindex(out.shape[:2]):
        y, x = ys[row], xs[col]
        scale = max(noise, *(ssd(y, x, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)))
        for dy in range(-radius, radius + 1):
            for dx in range(-radius, radius + 1):
                if 0 < math.hypot(dy, dx) <= radius:
                    at = row, col, bin_of(dy, dx, radius)
                    out[at] = max(out[at], math.exp(-ssd(y, x, dy, dx) / scale))
    return out / out.max(axis=2, keepdims=True)
