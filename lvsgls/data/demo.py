"""A synthetic data set whose classes differ only in where things lie.

Every image is a scatter of pairs of equal strokes, half of them upright or level and half diagonal, in
colours that say nothing of its class. So the classes share their first-order statistics. They differ in

- the local arrangement: how the two strokes of a pair meet (`_MOTIFS`), and
- the global layout: whether the diagonal pairs gather at the top or at the bottom.

Valleys are peaks turned upside down. A histogram of unsigned gradients cannot tell them apart, so neither can
its mean or its products with itself; products of neighbouring histograms, which GLS adds, can.

Arrangement and layout are only tendencies, stronger in some images than in others, so no method is always
right.
"""

from functools import cache

import numpy as np

from lvsgls.core.arrays import Array, Floats

SIDE = 112
_SEED = 2010
_PITCH = 16  # pixels between pairs
_SITES = SIDE // _PITCH + 2  # an image is cut from a larger lattice, so that its borders give nothing away
_SPRITE = 19  # pixels across the box of one pair
_HALF_LENGTH, _WIDTH = 3.5, 0.9
# The two strokes of a pair, each as (x, y, angle in degrees).
_MOTIFS = {
    "crosses": ((0, 0, 0), (0, 0, 90)),
    "rails": ((0, -2.5, 0), (0, 2.5, 0)),
    "peaks": ((0, -3.5, 0), (-3.5, 0, 90)),
    "valleys": ((0, 3.5, 0), (3.5, 0, 90)),
}
_LAYOUTS = {"top": 1, "bottom": -1}
_PURITY = (0.4, 1.0)  # the range of the share of pairs that follow the class's motif
_DISORDER = (0.1, 2.0)  # the range of the noise on the layout, in image heights
_JITTER = 1  # pixels
_SHADES, _GRAIN = 200, 20  # steps from paper to pen, and steps of noise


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
    """The ink of each motif at 0, 45, 90 and 135 degrees: (motifs, 4, _SPRITE, _SPRITE) in [0, 1]."""
    axis = np.arange(_SPRITE) - _SPRITE // 2
    plane = (axis + 1j * axis[:, None]) * np.exp(-0.25j * np.pi * np.arange(4))[:, None, None]
    sprites = np.zeros((len(_MOTIFS), *plane.shape), np.float32)
    for sprite, strokes in zip(sprites, _MOTIFS.values(), strict=True):
        for x, y, angle in strokes:
            local = (plane - complex(x, y)) * np.exp(-1j * np.radians(angle))
            distance = np.hypot(np.maximum(abs(local.real) - _HALF_LENGTH, 0), local.imag)
            np.maximum(sprite, np.exp(-0.5 * (distance / _WIDTH) ** 2), out=sprite)
    return sprites


def _image(rng: np.random.Generator, motif: int, direction: int) -> Array:
    count = _SITES**2
    sites = np.indices((_SITES, _SITES)).reshape(2, count)
    follows = rng.random(count) < rng.uniform(*_PURITY)
    motifs = np.where(follows, motif, rng.integers(len(_MOTIFS), size=count))
    height = direction * sites[0] / _SITES + rng.uniform(*_DISORDER) * rng.uniform(-1, 1, count)
    turns = np.where(height < np.median(height), rng.choice([1, 3], count), rng.choice([0, 2], count))
    corners = sites * _PITCH + rng.integers(_JITTER + 1, size=(2, count))
    ink = np.zeros((_SITES * _PITCH + _SPRITE,) * 2, np.float32)
    for sprite, top, left in zip(_sprites()[motifs, turns], *corners.tolist(), strict=True):
        ink[top : top + _SPRITE, left : left + _SPRITE] += sprite
    top, left = _SPRITE // 2 + rng.integers(_PITCH, size=2)
    shade = np.minimum(ink[top : top + SIDE, left : left + SIDE], 1) * _SHADES
    shade += rng.random((SIDE, SIDE), np.float32) * _GRAIN
    paper, pen = rng.uniform(170, 235, 3), rng.uniform(20, 110, 3)
    palette = np.linspace(paper, pen, _SHADES + _GRAIN + 1).astype(np.uint8)
    return np.take(palette, shade.astype(np.intp), axis=0)
