"""Whole commands, timed on this checkout and on another one, such as an earlier release.

    python -m experiments.benchmarks.against_release CHECKOUT [ROW ...]

Each run is a process of its own with an empty cache, no report and BLAS unrestricted, and the sides take turns.
The row `compile` fills both sides' kernel caches, so run it first. With no ROW, all the others run. A row that
times only a part of its work says which. The rows `scene15` and
`caltech101` of `python -m experiments.benchmarks` time the peer stack.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from omegaconf import OmegaConf

from experiments.benchmarks import processes
from experiments.benchmarks.processes import Run
from experiments.benchmarks.start_up import moments
from experiments.benchmarks.workloads import write_crops
from lvsgls.data.dataset import DatasetSettings, load_dataset

HERE = Path(__file__).parents[2]
_SEARCH = """
import time, numpy as np, lvsgls, sys
size, rule, kind, *paths = sys.argv[1:]
arrays = [lvsgls.LVS(lvsgls.SIFT(step=6), int(size), rule, kind)(lvsgls.read_image(path, 300)) for path in paths]
encoder = lvsgls.LSC(words=2048, samples=30000).fit(arrays[::2])
def seconds():
    started = time.perf_counter()
    encoder.transform(arrays[1::2])
    return time.perf_counter() - started
with lvsgls.threads(1):
    print(min(seconds() for _ in range(3)))
"""


def _described(run: Run) -> str:
    means = run.results.filter(["accuracy", "ratio"]).mean().dropna() if run.results is not None else {}
    scores = "".join(f", {name} {mean:.3f}" for name, mean in means.items())
    return f"{run.seconds:.2f} s, {run.gigabytes:.2f} GB{scores}"


def _tell(work: str, target: str, names: tuple[str, str], first: Run, second: Run) -> None:
    sides = "; ".join(f"{name} {_described(run)}" for name, run in zip(names, (first, second), strict=True))
    print(f"{work}: {first.seconds / second.seconds:.2f}x (target {target})\n    {sides}", flush=True)


def _quickest(*sides: Callable[[], Run], repeats: int = 1) -> list[Run]:
    turns = [[side() for side in sides] for _ in range(repeats)]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*turns, strict=True)]


class Rows:
    """Each public method is a row. `folder` holds the inputs that they make."""

    def __init__(self, other: Path, folder: Path) -> None:
        self.checkouts, self.folder = (other, HERE), folder

    def _both(self, work: str, target: str, line: str, ours: str = "", repeats: int = 1) -> None:
        """`ours` holds settings that the release lacks."""
        sides = (
            partial(processes.lvsgls, f"{line} {own}", checkout=checkout)
            for checkout, own in zip(self.checkouts, ("", ours), strict=True)
        )
        _tell(work, target, ("theirs", "ours"), *_quickest(*sides, repeats=repeats))

    @staticmethod
    def _root(name: str) -> Path:
        return Path(load_dataset(DatasetSettings(name)).sources[0].path).parents[1]

    def compile(self) -> None:
        small = "dataset=caltech101 dataset.train=3 dataset.test=1"
        lines = (
            f"{small} descriptor=lvs descriptor.size=2,3 descriptor.type=A,B,C encoder.samples=10000",
            "descriptor=lvs study=ratio ratio.images=5",
            "descriptor=hog,sift_cell,self_similarity encoder=mean,gls trials=2",
            "experiment=fast",
            "experiment=best",
        )
        for checkout in self.checkouts:
            for line in lines:
                processes.lvsgls(line, checkout=checkout)

    def lvs(self) -> None:
        self._both("One LVS trial, 15 Scenes", "1.5", "dataset=scene15 descriptor=lvs", repeats=2)
        self._both("One LVS trial, Caltech-101", "1.5, under 0.6 GB", "dataset=caltech101 descriptor=lvs")

    def threads(self) -> None:
        lines = {f"threads={count}": f"dataset=scene15 descriptor=lvs threads={count}" for count in (1, 2)}
        runs = _quickest(
            *(partial(processes.lvsgls, line, checkout=HERE) for line in lines.values()), repeats=2
        )
        trials = (run._replace(seconds=run.results["time.total"].item()) for run in runs)
        _tell("Two threads against one, an LVS trial without start-up", "1.85", ("one", "two"), *trials)

    def start_up(self) -> None:
        turns = [[moments(str(checkout))[0, 0] for checkout in self.checkouts] for _ in range(3)]
        theirs, ours = map(min, zip(*turns, strict=True))
        print(
            f"To the first image read: {theirs / ours:.2f}x (target 2)\n    {theirs:.2f} s; {ours:.2f} s",
            flush=True,
        )

    def search(self) -> None:
        paths = [source.path for source in load_dataset(DatasetSettings("caltech101")).sources[::100]]
        for dimension, target, variant in ((36, "1.5", "3 C A"), (576, "4", "3 C C")):
            runs = (
                processes.python("-c", _SEARCH, *variant.split(), *paths, checkout=checkout)
                for checkout in self.checkouts
            )
            timed = (run._replace(seconds=float(run.printed)) for run in runs)
            _tell(f"Word search and pooling, d = {dimension}, one thread", target, ("theirs", "ours"), *timed)

    def table1(self) -> None:
        experiment = OmegaConf.load(self.checkouts[0] / "conf/experiment/gls_table1.yaml")
        experiment.rows, experiment.plot = experiment.rows[2::3], {}
        (self.folder / "experiment").mkdir()
        text = f"# @package _global_\n{OmegaConf.to_yaml(experiment)}"
        (self.folder / "experiment/third.yaml").write_text(text)
        self._both(
            "Their Table 1, every third row, five trials", "2", f"experiment=third --config-dir {self.folder}"
        )

    def figure4(self) -> None:
        self._both(
            "Figure 4, size 3 and rule B, three trials, 12 + 12 images a class, ratios among 250",
            "3",
            "experiment=lvs_fig4 trials=3 descriptor.size=3 descriptor.rule=B dataset.train=12 dataset.test=12 "
            "ratio.images=250",
        )

    def figure4_folder(self) -> None:
        for source in sorted(self._root("caltech101").iterdir())[2::8][:12]:
            shutil.copytree(source, self.folder / "twelve" / source.name)
        self._both(
            "Figure 4, whole, on 12 classes, three trials",
            "3",
            f"experiment=lvs_fig4 trials=3 dataset=folder dataset.root={self.folder}/twelve",
        )

    def fast(self) -> None:
        self._both("fast, 15 Scenes", "2", "experiment=fast dataset=scene15")

    def best(self) -> None:
        line = "experiment=best dataset=caltech101 dataset.test=2"
        self._both("best, Caltech-101, two test images a class", "2, in half the memory", line)

    def large(self) -> None:
        write_crops(self.folder / "crops", range(10))
        self._both(
            "HOG + GLS on 44,850 images, with copies not looked for",
            "3",
            f"dataset.root={self.folder}/crops dataset.subject=scenes dataset.train=1000 descriptor=hog encoder.grid=6",
            "dataset.find_copies=false",
        )


def main(checkout: str, *names: str) -> None:
    known = [name for name in vars(Rows) if not name.startswith("_")]
    if unknown := set(names) - set(known):
        raise SystemExit(f"There is no row {unknown.pop()}. The rows are {', '.join(known)}.")
    for limit in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "LVSGLS_CACHE_GB"):
        os.environ.pop(limit, None)
    with tempfile.TemporaryDirectory() as folder:
        rows = Rows(Path(checkout).resolve(), Path(folder))
        for name in dict.fromkeys(names or known[1:]):
            try:
                getattr(rows, name)()
            except SystemExit as failure:
                print(failure, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
