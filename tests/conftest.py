import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from hypothesis import settings

from lvsgls.cli.main import main
from tests.pictures import write_folder

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("LVSGLS_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve().parent


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test touches the user's cache or data."""
    monkeypatch.setenv("LVSGLS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("LVSGLS_DATA", str(tmp_path_factory.mktemp("data")))


@pytest.fixture
def shared():
    """The folder beside the checkout that holds data/ and images/."""
    if not (SHARED / "data" / "scene15").is_dir() or not (SHARED / "images").is_dir():
        pytest.skip("the real images are not here")
    return SHARED


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in a folder that holds pictures/."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    write_folder(tmp_path / "pictures")

    def run(line, *more):
        code = main([*line.split(), *more])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def sweep(cli):
    """Runs on the pictures, into out/, and returns results.csv."""

    def run(line, *more, output="out"):
        outcome = cli(
            f"dataset=folder dataset.root=pictures dataset.subject=scenes dataset.min_side=null "
            f"report=false output={output} {line}",
            *more,
        )
        assert outcome.code == 0, outcome.err
        return pd.read_csv(f"{output}/results.csv")

    return run
