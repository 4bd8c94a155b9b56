"""Whole workloads that have no outside peer: a sweep, ten times the images, and phone photos."""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from experiments.benchmarks import processes
from lvsgls.data.dataset import DatasetSettings, load_dataset

_GRIDS, _SETS, _SIZES = (2, 4, 6, 8), ("none", "axes", "paper"), (100, 200, 300, 500)


def sweep() -> Iterator[dict[str, Any]]:
    """48 configurations of 3 trials in one sweep, against each run apart from an empty cache.

    Apart, each pair of grid and set is timed at one PCA size, taken in turn, and counted for all four.
    """
    common = "dataset=scene15 descriptor=hog encoder=gls encoder.maps=4 classifier.shrinkage=0.03 trials=3"
    axes = "encoder.grid={} encoder.displacements={} encoder.pca={}"
    line = f"{common} {axes.format(*(','.join(map(str, values)) for values in (_GRIDS, _SETS, _SIZES)))}"
    processes.lvsgls("descriptor=hog")
    with tempfile.TemporaryDirectory() as folder:
        together, repeated = processes.lvsgls(line, folder), processes.lvsgls(line, folder)
    apart = sum(
        len(_SIZES)
        * processes.lvsgls(f"{common} {axes.format(grid, name, _SIZES[turn % len(_SIZES)])}").seconds
        for turn, (grid, name) in enumerate(product(_GRIDS, _SETS))
    )
    yield {
        "work": "GLS sweep of 48 configurations",
        "peer": "run apart",
        "ours_s": together.seconds,
        "peer_s": apart,
        "ratio": apart / together.seconds,
        "target": 8,
        "decompositions": together.results.filter(like="decompositions").sum().item(),
        "descriptors_computed_again": together.results.filter(like="descriptor_arrays").sum().sum(),
        "repeat_s": repeated.seconds,
        "repeat_changed_nothing": repeated.results.equals(together.results),
    }


def write_crops(root: Path, shifts: range) -> None:
    dataset = load_dataset(DatasetSettings("scene15"))

    def write(row: int) -> None:
        folder = root / dataset.classes[dataset.labels[row]]
        folder.mkdir(parents=True, exist_ok=True)
        with Image.open(dataset.sources[row].path) as picture:
            for shift in shifts:
                box = shift, shift, picture.width - 9 + shift, picture.height - 9 + shift
                picture.crop(box).save(folder / f"{row}x{shift}.jpg")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(len(dataset))))


def scale() -> Iterator[dict[str, Any]]:
    """Ten crops of each image of 15 Scenes, against one. They overlap, so the accuracies mean nothing."""
    with tempfile.TemporaryDirectory() as folder:
        write_crops(Path(folder, "1"), range(1))
        write_crops(Path(folder, "10"), range(10))
        for name, line in (("LVS", "descriptor=lvs"), ("GLS", "descriptor=hog encoder.grid=6")):
            small, large = (
                processes.lvsgls(
                    f"dataset.root={folder}/{copies} dataset.subject=scenes dataset.train={100 * copies} {line}"
                )
                for copies in (1, 10)
            )
            each = [
                run.results["time.extract"].item()
                / run.results.filter(regex="(train|test)_images").sum().sum()
                for run in (small, large)
            ]
            yield {
                "work": f"{name} trial on ten times the images",
                "ours_s": large.seconds,
                "ours_gb": large.gigabytes,
                "streaming_ms_small": 1000 * each[0],
                "streaming_ms_large": 1000 * each[1],
                "streaming_growth": each[1] / each[0],
                **large.results.filter(regex=r"^(time|chosen)\.").iloc[0],
            }


def photos() -> Iterator[dict[str, Any]]:
    """`lvsgls predict` on 200 twelve-megapixel JPEGs, against start-up plus decoding them at reduced size."""
    sources = load_dataset(DatasetSettings("caltech101")).sources[::600][:8]
    grain = np.random.default_rng(0).normal(0, 4, (3000, 4000, 1)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        processes.lvsgls(
            "dataset=caltech101 dataset.train=5 dataset.test=1 descriptor=sift save_model=true", folder
        )
        Path(folder, "photos").mkdir()
        paths = [Path(folder, "photos", f"{number}.jpg") for number in range(200)]
        for first, source in enumerate(sources):
            with Image.open(source.path) as picture:
                pixels = np.asarray(picture.convert("RGB").resize((4000, 3000))) + grain
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(paths[first], quality=92)
            for number in range(first + len(sources), len(paths), len(sources)):
                paths[number].write_bytes(paths[first].read_bytes() + bytes(number))

        def decode(path: Path) -> None:
            with Image.open(path) as picture:
                picture.draft("L", (300, 300))
                picture.load()

        started = time.perf_counter()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(decode, paths))
        decoding = time.perf_counter() - started
        start_up, whole = (
            processes.python("-m", "lvsgls", "predict", f"{folder}/out", path)
            for path in (sources[0].path, f"{folder}/photos")
        )
    yield {
        "work": "200 phone photos",
        "ours_s": whole.seconds,
        "ours_gb": whole.gigabytes,
        "decoding_s": decoding,
        "start_up_s": start_up.seconds,
        "over_decoding_and_start_up": whole.seconds / (decoding + start_up.seconds),
    }
