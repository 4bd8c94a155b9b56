"""Timing whole processes, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

# A child's peak memory starts from its parent's, so a small process stands between us and the one measured.
_MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    printed: str
    results: pd.DataFrame | None = None


def python(*arguments: str, checkout: Path | None = None, **environment: str) -> Run:
    """With the package of `checkout`, if one is given."""
    environment |= {"PYTHONPATH": str(checkout)} if checkout else {}
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # or a checkout would be compiled anew in each process
    started = time.perf_counter()
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *arguments]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, cwd=checkout, check=False
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    printed, _, peak = done.stdout.strip().rpartition("\n")
    return Run(
        time.perf_counter() - started, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9, printed
    )


def lvsgls(line: str, folder: str | Path | None = None, checkout: Path | None = None) -> Run:
    """A run with no report, whose cache and results lie in `folder`; by default in an empty one."""
    with tempfile.TemporaryDirectory() as empty:
        folder = folder or empty
        run = python(
            "-m",
            "lvsgls",
            "report=false",
            f"output={folder}/out",
            *line.split(),
            checkout=checkout,
            LVSGLS_CACHE=str(folder),
        )
        return run._replace(results=pd.read_csv(f"{folder}/out/results.csv"))
