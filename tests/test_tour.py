"""The notebook runs from a folder to a figure, and its stored outputs name no folder of their author's."""

import json
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
TOUR = ROOT / "docs" / "tour.ipynb"


def test_the_notebook_ends_with_a_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(TOUR, as_version=4)
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path))
    assert "image/png" in notebook.cells[-1].outputs[-1].data
    (results,) = tmp_path.glob("*/results/results.csv")
    assert "failed" not in results.read_text()
    assert (results.parents[1] / "accuracy.pdf").read_bytes().startswith(b"%PDF")


def test_the_stored_outputs_hold_no_paths():
    outputs = [
        output for cell in nbformat.read(TOUR, as_version=4).cells for output in cell.get("outputs", [])
    ]
    assert outputs
    for output in outputs:
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"/\w+/\w+", json.dumps(output))
