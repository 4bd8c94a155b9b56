import itertools

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def write_images():
    """Write a small PNG at each name under a folder. Every image is new, whatever its suffix."""
    serial = itertools.count()

    def write(root, names):
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(next(serial)).integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(root / name, "PNG")
        return root

    return write


@pytest.fixture
def pets(tmp_path, write_images):
    """A folder with ten cats and ten dogs."""
    return write_images(tmp_path / "pets", [f"{c}/{i}.png" for c in ("cat", "dog") for i in range(10)])


@pytest.fixture
def write_set(tmp_path, write_images):
    """Write images, and texts given as {name: lines}, under a new folder."""

    def write(names, texts=(), folder="set"):
        root = write_images(tmp_path / folder, names)
        for name, lines in dict(texts).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text("\n".join(lines) + "\n")
        return root

    return write
