"""Pixel patches against OpenCV's smoothing with NumPy's strided windows."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from experiments.benchmarks.comparison import Comparison
from lvsgls.descriptors.pixel_patches import pixel_patches


def numpy_patches(image, step=4, side=6, spacings=(1, 2, 4), noise=0.03):
    rows, cols = ((length - side) // step + 1 for length in image.shape)
    out = np.empty((rows, cols, len(spacings), side, side), np.float32)
    for layer, spacing in enumerate(spacings):
        sigma, span = 0.45 * np.sqrt(spacing**2 - 1), spacing * (side - 1) + 1
        taps, margin = 2 * int(4 * sigma + 0.5) + 1, -((side - span) // 2)
        smoothed = cv2.GaussianBlur(image, (taps, taps), sigma, borderType=cv2.BORDER_REPLICATE)
        padded = cv2.copyMakeBorder(smoothed, *[margin] * 4, cv2.BORDER_REPLICATE)
        windows = sliding_window_view(padded, (span, span))
        out[:, :, layer] = windows[::step, ::step, ::spacing, ::spacing][:rows, :cols]
    flat = out.reshape(-1, side**2)
    flat -= (flat @ np.full(side**2, side**-2, np.float32))[:, None]
    flat *= 1 / np.sqrt(np.einsum("nd,nd->n", flat, flat) + side**2 * noise**2)[:, None]
    return out.reshape(rows, cols, -1)


def comparisons(images):
    yield Comparison(
        "Pixel patches",
        lambda: [pixel_patches(image) for image in images],
        {"NumPy": lambda: [numpy_patches(image) for image in images]},
        lambda ours, theirs: all(np.allclose(a, b, atol=1e-4) for a, b in zip(ours, theirs, strict=True)),
        2,
    )
