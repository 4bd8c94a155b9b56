"""What a study's options cost, by command and in Python, on 10 of Caltech-101's classes and on all 102."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import lvsgls
from experiments.benchmarks import processes
from experiments.benchmarks.stages import seconds
from lvsgls.data.downloads import data_home
from lvsgls.reporting.report import write_report

_OWN_PART = """
import numpy as np

def slopes(image):
    return np.abs(np.dstack(np.gradient(image)))[::2, ::2]
"""
_PLAIN = "descriptor=hog encoder.grid=2 dataset.find_copies=false"
_WORKS = {
    "HOG + GLS": _PLAIN,
    "The same, looking for copies": "descriptor=hog encoder.grid=2",
    "The same, five folds": f"{_PLAIN} dataset.folds=5",
    "The same, selecting among three distances": f"{_PLAIN} encoder.distance=1,2,3 select=encoder.distance",
    "LBP": "descriptor=lbp dataset.find_copies=false",
    "A NumPy descriptor of one's own": "descriptor={folder}/own.py:slopes encoder.grid=2 dataset.find_copies=false",
}


def _in_python(line: str) -> tuple[float, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, LVSGLS_CACHE=empty):
        sweep = partial(lvsgls.sweep, *line.split(), report=False, output=f"{empty}/out")
        return seconds(sweep), lvsgls.load_results(f"{empty}/out")


def _report(rows: pd.DataFrame, configurations: int, folder: Path) -> tuple[float, float]:
    """Seconds to report three trials of so many made-up configurations, by command and in Python."""
    rows = rows.drop(columns="record").loc[[0] * 3 * configurations].reset_index(drop=True)
    number, rows["trial"] = divmod(rows.index, 3)
    rows["encoder.grid"], rows["descriptor.cell"] = 1 + number % 10, 1 + number // 10 % 10
    rows["encoder.maps"], rows["split"] = 1 + number // 100, [f"split{trial}" for trial in rows.trial]
    rows["accuracy"] = np.random.default_rng(0).normal(60, 2, len(rows))
    folder.mkdir()
    rows.to_csv(folder / "results.csv", index=False)
    command = processes.python("-m", "lvsgls", "report", str(folder))
    return command.seconds, seconds(partial(write_report, [folder], folder))


def rows() -> Iterator[dict[str, Any]]:
    """Seconds from an empty cache. The command's include its start-up, and Python's do not."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "own.py").write_text(_OWN_PART)
        large = shutil.copytree(data_home() / "caltech101", folder / "large")
        for source in sorted(large.iterdir())[5::10]:
            shutil.copytree(source, folder / "usual" / source.name)
        for work, settings in _WORKS.items():
            row = {"work": work}
            for size in ("usual", "usual", "large"):  # the first compiles
                line = f"dataset.root={folder / size} dataset.train=0.5 {settings.format(folder=folder)}"
                line = line.replace("dataset.train=0.5", "") if "folds" in line else line
                row[f"{size}_command_s"] = processes.lvsgls(line).seconds
                row[f"{size}_python_s"], results = _in_python(line)
            yield row
        row = {"work": "A report of 1,000 or 10,000 configurations"}
        for size, count in (("usual", 1000), ("large", 10_000)):
            row[f"{size}_command_s"], row[f"{size}_python_s"] = _report(
                results, count, folder / f"{size}_report"
            )
        yield row
