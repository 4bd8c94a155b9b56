import re

import pytest

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.ablations import ablate, ablation
from lvsgls.reporting.options import PlotOptions, check_plot_options
from lvsgls.reporting.results import load_results
from lvsgls.reporting.statistics import compare
from lvsgls.reporting.sweeps import as_sweep, summarize
from lvsgls.reporting.tables import ablation_table, results_table
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import make_record, write_sweep

FAILED = {"status": "failed", "metrics": {}}


def graded(folder, failing):
    """Each encoder beats the one before by 10 at every grid, and large grids are far better."""
    for rank, encoder in enumerate(["mean", "glc", "gls"]):
        for grid in (1, 2, 8):
            scored = {"metrics": {"accuracy": 10.0 * rank + 5 * grid + rank * (grid == 8) * 3}}
            fields = FAILED if (encoder, grid) in failing else scored
            write_record(folder, make_record({"encoder": encoder, "encoder.grid": grid}, **fields))
    return load_results(folder)


def test_a_value_that_failed_for_one_side_is_averaged_for_neither(tmp_path):
    results, average = graded(tmp_path, [("mean", 8)]), ["encoder.grid"]
    assert compare(results, "encoder=glc", "encoder=mean", average=average).difference == 10
    assert compare(results, "encoder=gls", "encoder=glc", average=average).difference == pytest.approx(11)
    assert list(summarize(results, average=average)["mean"]) == [7.5, 17.5, 27.5]
    sweep = as_sweep(results, average=average)
    for table in (results_table(results, average=average), ablation_table(sweep, ablate(sweep, None))):
        assert re.search("(Grid size |grid=)8", table.caption)
        assert table.rows[0][table.header.index("Failed")] == "1"


def test_sides_that_failures_leave_with_no_shared_value_are_not_compared(tmp_path):
    results = graded(tmp_path, [("mean", 8), ("gls", 1), ("gls", 2)])
    with pytest.raises(LvsglsError, match=r"share no value of encoder\.grid"):
        compare(results, "encoder=gls", "encoder=mean", average=["encoder.grid"])


def test_a_configuration_that_always_failed_keeps_its_row(tmp_path):
    table = results_table(graded(tmp_path, [("gls", 8)]))
    row = dict(zip(table.header, table.rows[-1], strict=True))
    assert (row["Encoder"], row["Grid size"], row["Failed"]) == ("GLS", "8", "1")


def test_the_default_ablation_changes_every_swept_key_and_lists_what_else_differs(tmp_path):
    grids = {"encoder.grid": [1, 2, 4]}
    write_sweep(
        tmp_path, {"encoder": ["mean"], "encoder.displacements": ["none"], "encoder.power": [1]} | grids
    )
    displaced = {"encoder": ["glc", "gls"], "encoder.displacements": ["none", "axes", "paper"]}
    write_sweep(tmp_path, displaced | {"encoder.power": [0.75]} | grids)
    table = ablation(load_results(tmp_path))
    alone = table[table["against"].str.fullmatch(r"encoder\.displacements=\w+")]
    assert set(alone["encoder.displacements"]) == {"axes", "paper"}
    assert set(table[table["against"] == "encoder=mean"]["also"]) == {"encoder.power: 1 to 0.75"}


def test_columns_may_stand_in_any_order(tmp_path):
    results = load_results(write_sweep(tmp_path, {"encoder": ["mean", "gls"], "encoder.grid": [2, 4]}))
    shuffled = results.assign(wrong=100 - results["accuracy"]).iloc[:, ::-1]
    assert list(summarize(shuffled)["mean"]) == list(summarize(results)["mean"])


def test_an_outside_part_is_selected_as_it_was_typed(tmp_path):
    write_sweep(tmp_path, {"descriptor": ["hog"]})
    write_sweep(tmp_path, {"descriptor": ["ridges"], "descriptor._target_": ["/somewhere/mine.py:ridges"]})
    results = load_results(tmp_path)
    assert compare(results, "descriptor=mine.py:ridges", "descriptor=hog") == compare(
        results, "descriptor=ridges", "descriptor=hog"
    )


def test_tables_say_what_was_picked_on_test_images_and_what_by_validation(tmp_path):
    assert "picked on test images" in results_table(graded(tmp_path / "plain", [])).caption
    settings = {"encoder.grid": "choice(2,4,6)", "select": ["encoder.grid"]}
    for trial, grid in enumerate([4, 6, 4]):
        write_record(tmp_path / "chosen", make_record(settings, trial, chosen={"encoder.grid": grid}))
    table = results_table(load_results(tmp_path / "chosen"))
    assert (table.header[0], table.rows[0][0]) == ("Grid size chosen", "4 (2), 6 (1)")
    assert "picked on test images" not in table.caption


def test_typed_options_must_fit_and_others_are_dropped():
    rows = [{"study": "accuracy", "encoder": "gls", "encoder.pyramid": [1, 2]}]
    options = PlotOptions(
        x="encoder", hue="encoder", metric="ratio", reference="encoder.pyramid=[1,2]", by="a, b"
    )
    assert check_plot_options(options, rows, typed=["hue"]) == PlotOptions(
        hue="encoder", reference="encoder.pyramid=[1,2]", by=["a", "b"]
    )
    for option, message in (("metric", "Choose from: accuracy"), ("by", "Choose from: a, class")):
        with pytest.raises(LvsglsError, match=message):
            check_plot_options(options, rows, typed=[option], data_columns=["a"])
