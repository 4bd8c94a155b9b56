"""Self-similarity, Canny, HLAC, PHOG and Gist against vectorised NumPy, SciPy and OpenCV."""

from functools import cache, partial

import cv2
import numpy as np
from PIL import Image
from scipy import fft

from experiments.benchmarks.comparison import Comparison
from lvsgls.descriptors.edges import SOBEL_GAIN, canny
from lvsgls.descriptors.gist import Gist
from lvsgls.descriptors.hlac import HLAC, MASKS, ColorHLAC
from lvsgls.descriptors.phog import PHOG
from lvsgls.descriptors.self_similarity import SelfSimilarity

f32 = np.float32


def numpy_self_similarity(image, radius, patch=5, noise=0.005):
    """For a step equal to the patch, which lets a reshape do the box sums."""
    rows, cols = (-(-side // patch) for side in image.shape)
    top, left = (radius + (side - 1) % patch // 2 for side in image.shape)
    padded = np.pad(image, radius + patch // 2, "symmetric")
    centre = padded[top:, left:][: rows * patch, : cols * patch].copy()
    least, scale = np.full((24, rows * cols), np.inf, f32), np.full(rows * cols, noise, f32)
    difference, ones = np.empty_like(centre), np.ones(patch, f32)
    strips = difference.reshape(rows, patch, -1)
    for dy, dx, label in _labelled_offsets(radius):
        cv2.subtract(padded[top + dy :, left + dx :][: rows * patch, : cols * patch], centre, difference)
        ssd = np.einsum("rpx,rpx->rx", strips, strips).reshape(-1, patch) @ ones
        np.minimum(least[label], ssd, out=least[label])
        if max(abs(dy), abs(dx)) == 1:
            np.maximum(scale, ssd, out=scale)
    return np.exp((least.min(axis=0) - least) / scale).T.reshape(rows, cols, 24)


@cache
def _labelled_offsets(radius):
    dy, dx = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    ring = np.digitize(np.hypot(dy, dx), [0, *radius ** (np.arange(1, 4) / 3) + 1e-9], right=True) - 1
    labels = 8 * ring + np.rint(np.arctan2(dy, dx) * 4 / np.pi).astype(int) % 8
    return np.stack([dy, dx, labels], axis=1)[(ring >= 0) & (ring < 3)].tolist()


def _blur(image):
    return cv2.GaussianBlur(image, (9, 9), 1.0, borderType=cv2.BORDER_REPLICATE)


def opencv_canny(smoothed):
    levels = cv2.convertScaleAbs(smoothed, alpha=255)
    return cv2.Canny(levels, 0.01 * SOBEL_GAIN, 0.025 * SOBEL_GAIN, L2gradient=True)


def _cell_of(ys, xs, shape, grid):
    return (np.arange(shape[0]) * grid // shape[0] * grid)[ys] + (np.arange(shape[1]) * grid // shape[1])[xs]


_CODE_HOLDS_MASK = (np.arange(512)[:, None, None] >> MASKS & 1).all(axis=2).astype(f32)


def opencv_hlac(image, grid=4):
    """Counts each cell's 3 x 3 patterns at the edge pixels, then looks up the masks in each pattern."""
    parts = []
    for level in (image, cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)):
        edges = np.pad(opencv_canny(_blur(level)) & 1, 1)
        at, stride = np.flatnonzero(edges.view(bool)), edges.shape[1]
        flat = edges.ravel()
        triples = flat[:-2] + 2 * flat[1:-1] + 4 * flat[2:]
        codes = (
            triples[at - stride - 1] + 8 * triples[at - 1] + 64 * triples[at + stride - 1].astype(np.uint16)
        )
        ys = at // stride
        cells = _cell_of(ys - 1, at - ys * stride - 1, level.shape, grid)
        patterns = np.bincount(512 * cells + codes, minlength=512 * grid**2).reshape(grid, grid, 512)
        areas = np.outer(*(np.bincount(np.arange(side) * grid // side) for side in level.shape))
        parts.append(patterns.astype(f32) @ _CODE_HOLDS_MASK / areas[..., None])
    return np.concatenate(parts, axis=2)


def numpy_color_hlac(image, grid=4):
    height, width = image.shape[:2]
    planes = np.pad(image.transpose(2, 0, 1), ((0, 0), (0, 1), (1, 1)))
    tops, lefts = (-(-np.arange(grid + 1) * side // grid) for side in (height, width))
    out = np.empty((grid, grid, 45), f32)
    for row, col in np.ndindex(grid, grid):
        top, bottom, left, right = *tops[row : row + 2], *lefts[col : col + 2]
        here = planes[:, top:bottom, left + 1 : right + 1].reshape(3, -1)
        parts = [here.mean(axis=1), (here @ here.copy().T)[np.triu_indices(3)] / here.shape[1]]
        for dy, dx in ((0, 1), (1, 1), (1, 0), (1, -1)):
            there = planes[:, top + dy : bottom + dy, left + 1 + dx : right + 1 + dx].reshape(3, -1)
            pairs = (min(bottom, height - dy) - top) * (min(right, width - dx) - max(left, -dx))
            parts.append((here @ there.T).ravel() / pairs)
        out[row, col] = np.concatenate(parts)
    return out


def opencv_phog(image, grid=8, bins=20):
    """Takes gradients at the edge pixels only."""
    smoothed = _blur(image)
    at, width = np.flatnonzero(opencv_canny(smoothed) > 0), image.shape[1]
    ys = at // width
    flat, inner = np.pad(smoothed, 1, "reflect", reflect_type="odd").ravel(), at + 2 * ys + width + 3
    dx, dy = flat[inner + 1] - flat[inner - 1], flat[inner + width + 2] - flat[inner - width - 2]
    magnitude, angle = (values.ravel() for values in cv2.cartToPolar(dx, dy))
    place = angle * f32(bins / np.pi)
    whole = np.floor(place)
    slots = _cell_of(ys, at - ys * width, image.shape, grid) * bins + whole.astype(int) % bins
    upper = magnitude * (place - whole)
    low, high = (
        np.bincount(slots, w, grid**2 * bins).reshape(grid, grid, bins) for w in (magnitude - upper, upper)
    )
    return (low + np.roll(high, 1, axis=2)) / magnitude.sum()


@cache
def _gist_filters():
    fy, fx = np.meshgrid(*[fft.fftfreq(320)] * 2, indexing="ij")
    turns = [(np.arctan2(fy, fx) + np.pi * (1 + step / 6)) % (2 * np.pi) - np.pi for step in range(6)]
    radii = [np.hypot(fy, fx) * 1.85**scale / 0.3 for scale in range(6)]
    gabors = [
        np.exp(-3.5 * (radius - 1) ** 2 - 9 * np.pi / 8 * turn**2) for radius in radii for turn in turns
    ]
    gabors = np.where(np.array(gabors) > 1e-12, gabors, 0)  # denormal numbers are slow
    cycles = np.hypot(fft.fftfreq(266)[:, None], fft.rfftfreq(266)) * 266
    return gabors.astype(f32), np.where(cycles < 25, 0.5 ** (cycles / 4) ** 2, 0).astype(f32)


def scipy_gist(image, grid=4):
    """One single-precision inverse transform for each filter."""
    gabors, low_pass = _gist_filters()

    def blur(plane):
        return fft.irfft2(fft.rfft2(np.pad(plane, 5, "symmetric")) * low_pass)[5:-5, 5:-5]

    plane = np.log(1 + 255 * np.asarray(Image.fromarray(image).resize((256, 256), Image.Resampling.BILINEAR)))
    plane -= blur(plane)
    spectrum = fft.fft2(np.pad(plane / (0.2 + np.sqrt(np.abs(blur(plane**2)))), 32, "symmetric"))
    pooling = np.repeat(np.eye(grid, dtype=f32), 256 // grid, axis=1) * grid / 256
    responses = (fft.ifft2(spectrum * gabor, overwrite_x=True)[32:-32, 32:-32] for gabor in gabors)
    return np.stack([pooling @ np.abs(response) @ pooling.T for response in responses], axis=2)


def comparisons(images):
    def row(work, ours, name, peer, inputs, tolerance, target=3, flops=0):
        def agree(found, expected):
            pairs = ((a.astype(f32), b.astype(f32)) for a, b in zip(found, expected, strict=True))
            return all(np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b) for a, b in pairs)

        peers = {name: lambda: list(map(peer, inputs))}
        return Comparison(work, lambda: list(map(ours, inputs)), peers, agree, target, flops)

    for radius, some in ((12, images[:8]), (40, images[:2])):
        ours, peer = (
            SelfSimilarity(radius, 5, 5, 0.005, 0.0).describe,
            partial(numpy_self_similarity, radius=radius),
        )
        flops = 3 * len(_labelled_offsets(radius)) * sum(image.size for image in some)
        yield row(f"Self-similarity, radius {radius}", ours, "NumPy", peer, some, 1e-4, flops=flops)
    smoothed = [_blur(image) for image in images]
    yield row("Canny", partial(canny, smoothing=0), "OpenCV", lambda x: opencv_canny(x) > 0, smoothed, 0, 2)
    # The two blurs round differently, which moves the odd edge pixel.
    yield row("HLAC, two resolutions", HLAC().describe, "OpenCV", opencv_hlac, images, 0.02)
    yield row("PHOG", PHOG().describe, "OpenCV", opencv_phog, images, 0.02)
    colored = [np.stack([image, image[::-1], image[:, ::-1]], axis=2) for image in images]
    yield row("Color HLAC", ColorHLAC().describe, "NumPy", numpy_color_hlac, colored, 1e-4)
    yield row("Gist", Gist().describe, "SciPy", scipy_gist, images[:8], 0.01)
