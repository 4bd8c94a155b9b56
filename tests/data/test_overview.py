"""The overview, and the command and the page that show it."""

import re
import shutil

import numpy as np
import pytest

from lvsgls.cli.data import data, dataset_settings
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.overview import overview
from tests.data.found import ROWS


def test_the_command_prints_what_was_found(write_set, capsys):
    rows = [f"{c}{i}.png,{c},{c}{i // 2},{i}" for c, i, _ in ROWS]
    root = write_set([f"{c}{i}.png" for c, i, _ in ROWS], {"t.csv": ["path,kind,patient,age", *rows]})
    assert data([str(root), "dataset.label=kind", "dataset.folds=4"]) == 0
    text = capsys.readouterr().out
    for part in ("bus (8), car (8), van (8)", "4 folds", "18 train, 6 test", "12 by patient", "label = kind"):
        assert part in text
    assert re.search("unused.*: age\n", text)


def test_many_classes_stay_short(write_set):
    settings = DatasetSettings(
        "folder", write_set([f"class{c}/{i}.png" for c in range(150) for i in range(2)])
    )
    assert len(overview(load_dataset(settings), settings)) < 600


def test_an_impossible_split_is_explained(pets):
    settings = DatasetSettings("folder", pets, train=50)
    assert "needs 51 images" in overview(load_dataset(settings), settings)


def test_the_page(pets, tmp_path):
    (pets / "cat").rename(pets / "<b>cat")
    shutil.copy(pets / "dog/0.png", pets / "<b>cat/again.png")
    page = tmp_path / "page.html"
    for _ in range(2):  # it replaces its own page
        data([str(pets), f"output={page}"])
    html = page.read_text()
    assert html.count("<img") == 2 * 8 + 2 and "Conflicting labels" in html
    assert "<b>cat" not in html and "&lt;b&gt;cat" in html and "http:" not in html
    page.write_text("mine")
    with pytest.raises(LvsglsError, match="did not write it"):
        data([str(pets), f"output={page}"])
    assert page.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["scene15"], {"name": "scene15", "root": None}),
        (["dataset=caltech101", "copy"], {"name": "caltech101", "root": "copy", "test": 50}),
        (["2024", "dataset.train=0.5"], {"name": "folder", "root": "2024", "train": 0.5, "min_side": 160}),
        (["a", "dataset.root=b", "dataset.find_copies=false"], {"root": "b", "find_copies": False}),
        (
            ["a", "dataset.pattern='{label},x=*'", "dataset.group=null"],
            {"pattern": "{label},x=*", "group": None},
        ),
    ],
)
def test_arguments(arguments, expected):
    settings = dataset_settings(arguments)
    assert {key: getattr(settings, key) for key in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a folder"),
        (["a", "b"], "one data set"),
        (["a", "dataset.labels=2"], "Did you mean dataset.label"),
    ],
)
def test_faulty_arguments(arguments, message):
    with pytest.raises(LvsglsError, match=message):
        dataset_settings(arguments)


def test_a_folder_of_arrays_alone(tmp_path, capsys):
    for index in range(4):
        (tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        np.save(tmp_path / "ab"[index % 2] / f"{index}.npy", np.full((2, 3, 7), index))
    data([str(tmp_path), f"output={tmp_path / 'page.html'}"])
    assert "a (2), b (2)" in capsys.readouterr().out
    assert (tmp_path / "page.html").read_text().count("No picture") == 4
