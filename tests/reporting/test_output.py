import csv
import json
import shutil

import pandas as pd
import pytest

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.exhibits import Exhibit
from lvsgls.reporting.output import check_output
from lvsgls.reporting.report import write_report
from lvsgls.reporting.results import load_results, write_results
from tests.reporting.fabricate import write_sweep

GRID = {"encoder": ["mean", "gls"], "mirror": [False, True]}


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(Exhibit, "files", lambda exhibit, formats: {f"figures/{exhibit.name}.png": b"png"})


@pytest.fixture
def folder(tmp_path):
    write_sweep(tmp_path / "run", {"encoder.grid": [3], "encoder.tolerance": [1e-6]}, trials=1)
    write_results(write_sweep(tmp_path / "run", GRID))
    return tmp_path / "run"


def test_a_folder_that_holds_only_a_results_csv_is_refused_but_can_be_reported(folder):
    shutil.rmtree(folder / "jobs")
    before = (folder / "results.csv").read_bytes()
    for step in (check_output, write_results):
        with pytest.raises(LvsglsError, match="13 rows"):
            step(folder)
    write_report(folder, folder)
    assert (folder / "results.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["results.csv", "report.html", "tables/results.tex", "figures/sweep.png"])
def test_a_users_own_file_stops_the_run_and_the_report(folder, tmp_path, name):
    own = tmp_path / "paper" / name
    own.parent.mkdir(parents=True)
    own.write_text("trial,status\n1,mine\n")
    with pytest.raises(LvsglsError, match=name):
        check_output(tmp_path / "paper")
    with pytest.raises(LvsglsError, match=name):
        write_results(tmp_path / "paper") if name == "results.csv" else write_report(
            folder, tmp_path / "paper"
        )
    assert own.read_text() == "trial,status\n1,mine\n"


def test_our_own_files_are_rewritten_without_copies(folder):
    for grid in (4, 5):
        check_output(folder)
        write_results(write_sweep(folder, {"encoder.grid": [grid]}))
        write_report(folder, folder)
    assert not (folder / "kept").exists()


def test_edited_files_and_rows_without_records_are_kept(folder):
    write_report(folder, folder)
    (folder / "tables/results.tex").write_text("edited")
    before = (folder / "results.csv").read_bytes()
    shutil.rmtree(next(folder.glob("jobs/*")))
    check_output(folder)
    write_results(folder)
    write_report(folder, folder)
    assert {path.name: path.read_bytes() for path in folder.glob("kept/*")} == {
        "results.tex": b"edited",
        "results.csv": before,
    }


def test_a_folder_of_the_release_lists_only_its_figures_and_tables(folder):
    write_report(folder, folder)
    manifest = folder / ".report-files.json"
    manifest.write_text(
        json.dumps({name: one for name, one in json.loads(manifest.read_text()).items() if "/" in name})
    )
    check_output(folder)
    write_results(write_sweep(folder, {"encoder.grid": [9]}))
    write_report(folder, folder)
    assert not (folder / "kept").exists()


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_results_csv_that_excel_saved_again_loads_as_the_clean_one(folder, tmp_path, delimiter):
    def as_excel(name, cell):
        if delimiter == ";" and name.startswith(("accuracy", "time.", "encoder.tolerance")):
            cell = cell.replace(".", ",")
        return cell.upper() if cell in ("True", "False", "1e-06") else cell or "n/a"

    with (folder / "results.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    lines = [["My results"], [], ["my note", *header, "", "error rate"]]
    for number, row in enumerate(rows):
        lines += [
            [f"note {number}", *map(as_excel, header, row, strict=True), "", number],
            [""] * len(header),
        ]
    with (tmp_path / "results.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [*lines, ["Total", *["1" * (name == "trial") for name in header]]]
        )
    again = load_results(tmp_path)
    pd.testing.assert_frame_equal(
        again.drop(columns=["my note", "error rate"]), load_results(folder / "results.csv")
    )

    shutil.copy(tmp_path / "results.csv", folder)
    write_results(folder)
    assert (folder / "kept/results.csv").read_bytes() == (tmp_path / "results.csv").read_bytes()


def test_a_cell_that_is_no_number_is_named(tmp_path):
    (tmp_path / "results.csv").write_text("encoder,trial,status,accuracy\ngls,0,ok,81%\n")
    with pytest.raises(LvsglsError, match="'81%' in the column accuracy"):
        load_results(tmp_path)


def test_a_function_named_in_a_folders_options_is_not_run(folder, tmp_path):
    (tmp_path / "kept_metric.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(a, b): return 1")
    (folder / "plot.json").write_text(json.dumps({"metric": f"{tmp_path}/kept_metric.py:f"}))
    assert "only when plot.metric names it" in write_report(folder, folder).read_text("utf-8")
    assert not (tmp_path / "ran").exists()
