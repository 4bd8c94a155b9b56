import csv
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.results import load_results, write_results
from lvsgls.reporting.sweeps import summarize
from lvsgls.studies.records import declare_inputs, write_record
from tests.reporting.fabricate import ODD_NAMES, make_record, write_sweep


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def only_the_csv(folder, copy):
    write_results(folder)
    copy.mkdir()
    shutil.copy(folder / "results.csv", copy)
    return copy


def test_rows_are_in_natural_order_and_integers_stay_integers(tmp_path):
    write_sweep(tmp_path, {"encoder.grid": [10, 2], "encoder.maps": ["auto", 6]}, trials=1)
    write_sweep(tmp_path, {"encoder": ["mean"]}, trials=11)
    write_results(tmp_path)
    rows = read_csv(tmp_path / "results.csv")
    assert [row["trial"] for row in rows[:11]] == [str(trial) for trial in range(11)]
    assert [(row["encoder.grid"], row["encoder.maps"]) for row in rows[10:]] == [
        ("", ""),
        ("2", "6"),
        ("2", "auto"),
        ("10", "6"),
        ("10", "auto"),
    ]
    assert {"status", "accuracy", "dimension", "time.extract"} <= set(rows[0])
    assert str(tmp_path) not in (tmp_path / "results.csv").read_text()


def test_the_csv_alone_gives_the_same_table(tmp_path):
    grid = {"label": ODD_NAMES, "encoder.displacements": ["paper", [[0, 1]]], "encoder.pca": [None, 5]}
    data = {"fingerprint": "1e5", "synthetic": True, "notes": ["One, two.", "Three."]}
    folder = write_sweep(tmp_path / "run", grid | {"dataset.root": ["2024"]}, trials=1, data=data)
    from_csv = load_results(only_the_csv(folder, tmp_path / "copy"))
    pd.testing.assert_frame_equal(from_csv, load_results(folder).drop(columns="record"))
    assert set(from_csv["label"]) == set(ODD_NAMES)


def test_merging_counts_a_trial_once_and_prefers_its_success(tmp_path):
    first = write_sweep(tmp_path / "first", {"encoder.grid": [2, 4]}, trials=2)
    second = write_sweep(tmp_path / "second", {"encoder.grid": [4, 6]}, trials=3)
    write_record(first, make_record({"encoder.grid": 6}, status="failed", metrics={}, data={}))
    results = load_results(first, second, first, only_the_csv(second, tmp_path / "copy"))
    assert list(results["status"]) == ["ok"] * 8
    assert list(summarize(results)["n"]) == [2, 3, 3]


def test_rows_from_other_images_or_code_are_kept_apart(tmp_path):
    write_record(tmp_path / "a", make_record({}, images="a"))
    write_record(tmp_path / "b", make_record({}, images="b"))
    newer = make_record({}, images="a")
    newer.inputs["hog"] = "2"
    write_record(tmp_path / "c", newer)
    for other, column in (("b", "data.fingerprint"), ("c", "revision")):
        summary = summarize(load_results(tmp_path / "a", tmp_path / other))
        assert list(summary["n"]) == [1, 1]
        assert summary[column].nunique() == 2


def test_superseded_rows_move_to_their_own_file_and_back(tmp_path):
    old, new = make_record({}, images="old"), make_record({}, images="new")
    write_record(tmp_path, old)
    declare_inputs(tmp_path, new.inputs)
    assert write_results(tmp_path).empty
    assert [row["data.fingerprint"] for row in read_csv(tmp_path / "superseded.csv")] == [
        old.inputs["scene15"]
    ]
    with pytest.raises(LvsglsError, match="earlier images"):
        load_results(tmp_path)
    declare_inputs(tmp_path, old.inputs)
    assert len(write_results(tmp_path)) == 1
    assert not (tmp_path / "superseded.csv").exists()


@pytest.mark.parametrize("content", [None, b"", b"a,b\n1,2\n", b"\xff\xfe"])
def test_a_folder_without_results_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "results.csv").write_bytes(content)
    with pytest.raises(LvsglsError, match=tmp_path.name):
        load_results(tmp_path)


def test_imports_stay_light():
    script = """
import sys
def loaded(*names): return [name for name in names if name in sys.modules]
import lvsgls.reporting.options, lvsgls.reporting.spreadsheet
assert not loaded("pandas")
import lvsgls.reporting.results, lvsgls.reporting.tables
assert not loaded("matplotlib", "scipy.stats", "scipy.special")
import lvsgls.reporting.report
assert not loaded("numba", "sklearn", "matplotlib.pyplot", "scipy.stats")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
