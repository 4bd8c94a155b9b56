"""Small generated pictures and folders for the tests."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


def texture(height, width, seed=0):
    noise = gaussian_filter(np.random.default_rng(seed).random((height, width)), 1.2)
    return ((noise - noise.min()) / np.ptp(noise)).astype(np.float32)


def stripes(angle, seed, side=48, noise=0.25):
    """An 8-bit picture that is easy, but not trivial, to classify by its angle."""
    generator = np.random.default_rng([seed, int(100 * angle)])
    y, x = np.mgrid[: side + seed % 5, : side + seed % 7]
    turned = angle + generator.normal(0, 0.1)
    waves = np.sin(0.7 * (x * np.cos(turned) + y * np.sin(turned)) + generator.uniform(0, 6))
    return np.uint8(255 * np.clip(0.5 + 0.2 * waves + generator.normal(0, noise, x.shape), 0, 1))


def striped_images(each=8, classes=("a", "b", "c")):
    images = [
        stripes(index * np.pi / len(classes), seed) for index in range(len(classes)) for seed in range(each)
    ]
    return images, np.repeat(classes, each)


def write_folder(root, each=8, classes=("a", "b", "c")):
    for number, (image, label) in enumerate(zip(*striped_images(each, classes), strict=True)):
        (root / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / label / f"{number}.png")
    return root
