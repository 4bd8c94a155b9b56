from typing import NamedTuple

import pandas as pd
import pytest

from lvsgls.cli.main import main
from tests.pictures import write_folder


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
            f"dataset=folder dataset.root=pictures dataset.subject=scenes report=false output={output} {line}",
            *more,
        )
        assert outcome.code == 0, outcome.err
        return pd.read_csv(f"{output}/results.csv")

    return run
