"""A synthetic data set whose classes differ only in where things lie.

Every image is a scatter of pairs of equal strokes, half of them upright or level and half diagonal, in
colours that say nothing of its class. So the classes share their first-order statistics. They differ in

- the local arrangement: how the two strokes of a pair meet (`_MOTIFS`), and
- the global layout: whether the diagonal pairs gather at the top or at the bottom.

Both are only tendencies, of a strength that varies from image to image, so no method is always right.
"""

from functools import cache

import numpy as np

from lvsgls.arrays import Array, Floats

SIDE = 112
_SEED = 2010
_SITES = 7  # pairs along each side of an image
_SPRITE = 23  # pixels across the box of one pair
_HALF_LENGTH, _WIDTH = 3.5, 0.9
# The two strokes of a pair, each as (x, y, angle in degrees).
_MOTIFS = {
    "crosses": ((0, 0, 0), (0, 0, 90)),
    "corners": ((1, -3.5, 0), (-3.5, 1, 90)),
    "rails": ((0, -2.5, 0), (0, 2.5, 0)),
    "dashes": ((-5, 0, 0), (5, 0, 0)),
}
_LAYOUTS = {"top": 1, "bottom": -1}
_PURITY = (0.45, 1.0)  # the range of the share of pairs that follow the class's motif
_DISORDER = (0.3, 2.0)  # the range of the noise on the layout, in image heights
_JITTER = 2
_NOISE = 5  # grey levels


def demo_images(per_class: int) -> dict[str, list[Array]]:
    """Each class's uint8 images of shape (SIDE, SIDE, 3). More images a class leave the first ones alone."""
    return {
        f"{motif}_{layout}": [
            _image(np.random.default_rng([_SEED, m, k, index]), m, direction) for index in range(per_class)
        ]
        for m, motif in enumerate(_MOTIFS)
        for k, (layout, direction) in enumerate(_LAYOUTS.items())
    }


@cache
def _sprites() -> Floats:
    """The ink of each motif at each eighth of a turn: (motifs, 8, _SPRITE, _SPRITE) in [0, 1]."""
    axis = np.arange(_SPRITE) - _SPRITE // 2
    plane = (axis + 1j * axis[:, None]) * np.exp(-0.25j * np.pi * np.arange(8))[:, None, None]
    sprites = np.zeros((len(_MOTIFS), *plane.shape), np.float32)
    for sprite, strokes in zip(sprites, _MOTIFS.values(), strict=True):
        for x, y, angle in strokes:
            local = (plane - complex(x, y)) * np.exp(-1j * np.radians(angle))
            distance = np.hypot(np.maximum(abs(local.real) - _HALF_LENGTH, 0), local.imag)
            np.maximum(sprite, np.exp(-0.5 * (distance / _WIDTH) ** 2), out=sprite)
    return sprites


def _image(rng: np.random.Generator, motif: int, direction: int) -> Array:
    count, pitch = _SITES**2, SIDE // _SITES
    sites = np.indices((_SITES, _SITES)).reshape(2, count)
    follows = rng.random(count) < rng.uniform(*_PURITY)
    motifs = np.where(follows, motif, rng.integers(len(_MOTIFS), size=count))
    height = direction * sites[0] / _SITES + rng.uniform(*_DISORDER) * rng.uniform(-1, 1, count)
    turns = 2 * rng.integers(4, size=count) + (height < np.median(height))
    margin = _SPRITE // 2
    corners = sites * pitch + pitch // 2 + rng.integers(-_JITTER, _JITTER + 1, (2, count))
    ink = np.zeros((SIDE + 2 * margin,) * 2, np.float32)
    for sprite, top, left in zip(_sprites()[motifs, turns], *corners.tolist(), strict=True):
        ink[top : top + _SPRITE, left : left + _SPRITE] += sprite
    paper, pen = rng.uniform(170, 235, 3), rng.uniform(20, 110, 3)
    shade = np.minimum(ink[margin:-margin, margin:-margin], 1) * 200
    shade += rng.random((SIDE, SIDE), np.float32) * (4 * _NOISE)
    palette = np.linspace(paper, pen, 201 + 4 * _NOISE).astype(np.uint8)
    return np.take(palette, shade.astype(np.intp), axis=0)
