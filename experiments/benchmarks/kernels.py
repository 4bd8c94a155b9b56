"""The kernels of the learning encoders, on this checkout and on another one, such as an earlier release.

    python -m experiments.benchmarks.kernels CHECKOUT

Each side is a process on one thread, with BLAS unrestricted, that uses only what both have. It takes under two
minutes once both have compiled their kernels. The word search is also timed against FAISS's exact one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import lvsgls

WORDS, SAMPLES, TIMED_IMAGES = 2048, 50_000, 8


def _seconds(function: Callable[[], Any], repeats: int = 5) -> float:
    def once() -> float:
        started = time.thread_time()
        function()
        return time.thread_time() - started

    return min(once() for _ in range(repeats))


def _each(function: Callable[[Any], Any], items: list[Any]) -> None:
    for item in items:
        function(item)


def _codebooks(images: list[Any], with_peer: bool) -> Iterator[tuple[str, float]]:
    sift = lvsgls.SIFT(step=6, smoothing=1.0, contrast_floor=0.5)
    yield "Dense SIFT, step 6", _seconds(partial(_each, sift, images[:TIMED_IMAGES]))
    variants = (3, "A"), (3, "B"), (3, "C"), (4, "C")
    for descriptor in [sift, *(lvsgls.LVS(sift, size, type=kind) for size, kind in variants)]:
        arrays = [descriptor(image) for image in images]
        queries = [array.reshape(-1, array.shape[2]) for array in arrays[:TIMED_IMAGES]]
        points = np.concatenate([array.reshape(-1, array.shape[2]) for array in arrays[TIMED_IMAGES:]])
        points, d = points[np.random.default_rng(0).permutation(len(points))[:SAMPLES]], points.shape[1]
        encoder = lvsgls.LSC(words=WORDS)
        encoder.learn(points[:5000], 0)  # loads the kernels
        yield f"k-means and planning, d = {d}", _seconds(partial(encoder.learn, points, 0), 1 + (d < 500))
        yield (
            f"5 nearest words, d = {d}",
            _seconds(partial(_each, partial(encoder._index.search, k=5), queries)),
        )
        if with_peer:
            import faiss

            faiss.omp_set_num_threads(1)
            flat = faiss.IndexFlatL2(d)
            flat.add(encoder.words_)
            yield (
                f"FAISS: 5 nearest words, d = {d}",
                _seconds(partial(flat.search, np.concatenate(queries), 5), 2),
            )


def _channels() -> dict[str, tuple[Any, Any]]:
    """Those of `fast`, and the costliest of `best`."""
    sift = partial(lvsgls.MultiscaleSIFT, blur=0.08, contrast_floor=0.1)
    fisher = partial(lvsgls.Fisher, intra=True, threshold=1e-3, samples=100_000)
    whole = {"whiten": True, "positions": 1.2, "pyramid": [1]}
    return {
        "fast, SIFT": (sift(step=5, patches=[28, 56]), fisher(whiten=True, positions=0.5, pyramid=[2, 3])),
        "fast, patches": (
            lvsgls.PixelPatches(step=6, flip_invariant=True),
            fisher(descriptor_pca=30, positions=0.3),
        ),
        "fast, colours": (lvsgls.ColorStatistics(), lvsgls.VLAD(words=256, samples=100_000, **whole)),
        "best, SIFT": (sift(patches=[28, 40, 60]), fisher(words=384, **whole)),
        "best, colour patches": (
            lvsgls.PixelPatches(spacings=[3, 6], noise=0.1, color=True),
            lvsgls.VLAD(words=512, samples=100_000, **whole),
        ),
    }


def _aggregators(colours: list[Any], greys: list[Any]) -> Iterator[tuple[str, float]]:
    for name, (descriptor, encoder) in _channels().items():
        images = colours if descriptor.needs_color else greys
        arrays = [descriptor(image) for image in images]
        yield f"{name}: describe", _seconds(partial(_each, descriptor.compute, images[:TIMED_IMAGES]))
        encoder.set_params(layers=descriptor.layers).fit(arrays[:1])
        yield f"{name}: fit", _seconds(partial(encoder.fit, arrays), 1)
        yield f"{name}: encode", _seconds(partial(_each, encoder.encode, arrays[:TIMED_IMAGES]))


def _measure(folder: str, with_peer: bool) -> None:
    np.empty(30 * 2**20, np.uint8)  # as the command line does, so that neither side pays for page faults
    colours, greys = (list(np.load(f"{folder}/{name}.npz").values()) for name in ("colours", "greys"))
    with threadpool_limits(1), lvsgls.threads(1):
        print(json.dumps(dict([*_codebooks(greys, with_peer), *_aggregators(colours, greys)])))


def main(checkout: str) -> None:
    from experiments.tuning import training_images

    sources = training_images("caltech101", 1)[0][::2]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/colours.npz", *(source.load(300, True) for source in sources))
        np.savez(f"{folder}/greys.npz", *(source.load(300) for source in sources))
        ours, theirs = (
            json.loads(
                subprocess.check_output(
                    [sys.executable, "-P", __file__, folder, side],
                    env=environment | {"PYTHONPATH": str(root)},
                )
            )
            for side, root in (("ours", Path(__file__).parents[2]), ("theirs", Path(checkout).resolve()))
        )
    for work, seconds in theirs.items():
        peer = f", {ours[f'FAISS: {work}'] / ours[work]:.1f}x FAISS" if f"FAISS: {work}" in ours else ""
        print(f"{work:36}{1000 * ours[work]:9.1f} ms {seconds / ours[work]:6.2f}x the other checkout{peer}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        _measure(sys.argv[1], sys.argv[2] == "ours")
    elif len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        raise SystemExit(__doc__)
