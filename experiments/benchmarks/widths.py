"""Looking for cliffs: every descriptor and encoder on small, odd and large inputs, and on more threads."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import lvsgls
from experiments.benchmarks import processes
from experiments.benchmarks.stages import seconds
from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.core.parallel import available_cores
from lvsgls.data.demo import demo_images

SHAPES = ((64, 64), (251, 299), (3000, 4000))
DESCRIPTORS = [
    *(
        getattr(lvsgls, name)()
        for name in ("SIFT", "LVS", "JointSIFT", "LVSAngles", "HOG", "SiftCell", "SelfSimilarity")
    ),
    *(getattr(lvsgls, name)() for name in ("HLAC", "ColorHLAC", "PHOG", "Gist", "ColorGist", "Paired")),
    lvsgls.SIFT(step=7, patch=36, smoothing=2.0),
    lvsgls.LVS(lvsgls.HOG(), size=5, metric="chi2"),
    lvsgls.MultiscaleSIFT(step=9),
    lvsgls.ColorStatistics(step=9),
    lvsgls.PixelPatches(step=9),
]


def picture(height: int, width: int, seed: int = 0) -> np.ndarray:
    """A colour picture of any size, tiled from the demo's, so that this needs no data set."""
    tile = next(iter(demo_images(2).values()))[seed % 2]
    tile = np.asarray(Image.fromarray(tile).rotate(7 * seed), np.float32) / 255
    return np.tile(tile, (height // len(tile) + 1, width // tile.shape[1] + 1, 1))[:height, :width].copy()


def least(function: Callable[[], Any], repeats: int) -> float:
    function()
    return min(seconds(function) for _ in range(repeats))


def sizes() -> Iterator[dict[str, Any]]:
    """Milliseconds through the Python API, on all cores."""
    colour = [picture(*shape) for shape in SHAPES]
    grey = [image.mean(axis=2) for image in colour]
    names = [f"ms_{height}x{width}" for height, width in SHAPES]
    for descriptor in DESCRIPTORS:
        images = colour if descriptor.needs_color else grey
        times = [1000 * least(partial(descriptor, image), 5 if image.size < 1e6 else 1) for image in images]
        yield {"work": " ".join(repr(descriptor).split()), **dict(zip(names, times, strict=True))}
    for dimension in (5, 37, 128):
        arrays = [lvsgls.dense_sift(image)[..., :dimension].copy() for image in grey]
        for encoder in (lvsgls.LSC(), lvsgls.Fisher(), lvsgls.VLAD(), lvsgls.GLS(descriptor_pca=24)):
            encoder.set_params(**{"samples": 20_000} if hasattr(encoder, "samples") else {})
            encoder.learn(arrays[2].reshape(-1, dimension)[::9].copy(), 0)
            times = [
                1000 * least(partial(encoder.encode, array), 5 if array.size < 1e6 else 1) for array in arrays
            ]
            yield {
                "work": f"{type(encoder).__name__}, d = {dimension}",
                **dict(zip(names, times, strict=True)),
            }
    yield {"work": "lvsgls --help", names[0]: 1000 * processes.python("-m", "lvsgls", "--help").seconds}


def commands() -> Iterator[dict[str, Any]]:
    """Seconds of a trial of each descriptor with its usual encoder and classifier, by command line and in Python."""
    names = [*dict.fromkeys(descriptor.name for descriptor in DESCRIPTORS)]
    common = "dataset.max_side=null dataset.subject=scenes dataset.train=0.5 cache=false"
    for (height, width), count in zip(SHAPES, (1000, 200, 4), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            pixels = [np.uint8(255 * picture(height + 50, width + 50, seed)) for seed in range(2)]
            paths = [Path(folder, str(number % 2), f"{number}.jpg") for number in range(count)]
            for number, path in enumerate(paths):
                path.parent.mkdir(exist_ok=True)
                top, left = divmod(number // 2, 50)
                Image.fromarray(pixels[number % 2][top : top + height, left : left + width]).save(path)
            line = f"dataset.root={folder} {common} descriptor={','.join(names)}"
            trials = processes.lvsgls(line).results.set_index("descriptor")["time.total"]
            with opened() as configs:
                jobs = make_plan(line.split(), configs).jobs
            for name, job in zip(names, jobs, strict=True):
                model, half = job.model(), count // 2
                fit = seconds(partial(model.fit, paths[:half], np.arange(half) % 2))
                yield {
                    "work": f"{name}, {count} images of {height} x {width}",
                    "command_line_s": trials[name],
                    "python_s": fit + seconds(partial(model.predict, paths[half:])),
                }


def threads() -> Iterator[dict[str, Any]]:
    """Speed-up over one thread, for one large image and for a batch of small ones."""
    counts = [count for count in (1, 2, 4, 8, 16, 32) if count <= available_cores()]
    large = picture(3000, 4000).mean(axis=2)
    batch = [picture(256, 256, seed).mean(axis=2) for seed in range(40)] * 50
    works = {
        f"{d.name}, one 12-megapixel image": partial(d, large)
        for d in (lvsgls.LVS(), lvsgls.SelfSimilarity())
    }
    for parts in (
        ("lvs", "lsc", "svm"),
        ("hog", lvsgls.GLS(maps=2, pca=20), "lda"),
        ("multiscale_sift", "fisher", "svm"),
    ):
        model = lvsgls.ImageClassifier(*parts).fit(batch[:40], np.arange(40) % 2)
        images = batch if parts[1] != "fisher" else batch[:512]
        works[f"{parts[0]}, predicting {len(images):,} images"] = partial(model.predict, images)
    for work, function in works.items():
        times = []
        for count in counts:
            with lvsgls.threads(count):
                times.append(least(function, 2))
        yield {"work": work, "one_thread_s": times[0]} | {
            f"x{n}": times[0] / time for n, time in zip(counts[1:], times[1:], strict=True)
        }
