"""HLAC, PHOG and Gist by their definitions, in float64."""

import math

import numpy as np
from PIL import Image

# Each mask's pixels in a 3 x 3 window, row by row.
HLAC_MASKS = """
    .../.x./... .../.xx/... .../.x./..x .../.x./.x. .../.x./x..
    xx./.x./... x.x/.x./... x../xx./... x../.xx/... x../.x./x.. x../.x./.x. x../.x./..x
    .xx/.x./... .x./xx./... .x./.x./x.. .x./.x./.x. .x./.x./..x
    ..x/xx./... ..x/.x./x.. ..x/.x./.x. ..x/.x./..x
    .../xxx/... .../xx./..x .../.xx/x.. .../.x./x.x
""".split()  # noqa: SIM905


def cell_means(values, grid):
    """(H, W, d) to (grid, grid, d)."""
    rows, cols = (np.arange(side) * grid // side for side in values.shape[:2])
    return np.array(
        [[values[rows == i][:, cols == j].mean(axis=(0, 1)) for j in range(grid)] for i in range(grid)]
    )


def hlac(edges, grid):
    height, width = edges.shape
    padded = np.pad(edges, 1)
    products = np.ones((height, width, len(HLAC_MASKS)))
    for index, mask in enumerate(HLAC_MASKS):
        for y, line in enumerate(mask.split("/")):
            for x, pixel in enumerate(line):
                if pixel == "x":
                    products[..., index] *= padded[y : y + height, x : x + width]
    return cell_means(products, grid)


def phog(image, edges, grid, bins, signed):
    """One level, not normalised."""
    dy, dx = np.gradient(image.astype(float))
    out = np.zeros((grid, grid, bins))
    for y, x in zip(*np.nonzero(edges), strict=True):
        place = math.degrees(math.atan2(dy[y, x], dx[y, x])) / (360 if signed else 180) * bins
        cell = out[y * grid // image.shape[0], x * grid // image.shape[1]]
        for nearby in (math.floor(place), math.floor(place) + 1):
            cell[nearby % bins] += math.hypot(dy[y, x], dx[y, x]) * (1 - abs(place - nearby))
    return out


def gist(image, grid, size, scales, orientations):
    def convolve(plane, margin, transfer):
        padded = np.pad(plane, margin, "symmetric")
        fy, fx = np.meshgrid(*[np.fft.fftfreq(len(padded))] * 2, indexing="ij")
        return np.fft.ifft2(np.fft.fft2(padded) * transfer(fy, fx))[margin:-margin, margin:-margin]

    def blur(plane):
        width = 4 / math.sqrt(math.log(2)) / (size + 10)
        return convolve(plane, 5, lambda fy, fx: np.exp(-(fx**2 + fy**2) / width**2)).real

    def gabor(scale, orientation):
        def transfer(fy, fx):
            turn = np.angle(
                (fx + 1j * fy + (fx == 0) * (fy == 0)) * np.exp(1j * np.pi * orientation / orientations)
            )
            radial = 10 * 0.35 * (np.hypot(fy, fx) / (0.3 / 1.85**scale) - 1) ** 2
            return np.exp(-radial - 2 * np.pi * 16 * orientations**2 / 32**2 * turn**2)

        return transfer

    planes = np.moveaxis(np.atleast_3d(image), 2, 0)
    planes = [
        np.array(Image.fromarray(p).resize((size, size), Image.Resampling.BILINEAR), float) for p in planes
    ]
    planes = [np.log(1 + 255 * plane) for plane in planes]
    planes = [plane - blur(plane) for plane in planes]
    contrast = np.sqrt(np.abs(blur(np.mean(planes, axis=0) ** 2)))
    responses = [
        np.abs(convolve(plane / (0.2 + contrast), size // 8, gabor(scale, orientation)))
        for plane in planes
        for scale, orientation in np.ndindex(scales, orientations)
    ]
    return cell_means(np.stack(responses, axis=2), grid)
