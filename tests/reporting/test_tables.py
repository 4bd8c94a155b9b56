from lvsgls.reporting.markup import Table
from lvsgls.reporting.results import load_results
from lvsgls.reporting.tables import results_table, summary_text
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import ODD_NAMES, make_record, write_sweep


def test_the_summary_has_mean_sd_the_papers_value_and_the_notes(tmp_path):
    for trial, accuracy in enumerate([70.0, 72.0, 74.0]):
        fields = {"paper": {"accuracy": 74.5, "sd": 0.56}, "data": {"notes": ["Classes are cut to 80."]}}
        write_record(tmp_path, make_record({}, trial, metrics={"accuracy": accuracy}, **fields))
    write_record(tmp_path, make_record({}, 3, status="failed", metrics={}))
    lines = [" ".join(line.split()) for line in summary_text(load_results(tmp_path)).splitlines()]
    assert "Mean per-class accuracy (%) 95% interval n failed paper's ours - paper's" in lines
    assert "72.0 ± 2.0 58.9 to 85.1 3 1 74.5 ± 0.56 -2.5" in lines
    assert lines[-2:] == ["Note: Classes are cut to 80.", "Note: 1 of 4 trials failed and are left out."]


def test_one_trial_shows_no_spread(tmp_path):
    assert "±" not in summary_text(load_results(write_sweep(tmp_path, {"encoder.grid": [2, 4]}, trials=1)))


def test_the_best_is_bold_within_each_data_set(tmp_path):
    grid = {
        "study": ["accuracy", "ratio"],
        "dataset": ["scene15", "caltech101"],
        "descriptor.type": ["A", "C"],
    }
    results = load_results(write_sweep(tmp_path, grid))
    for metric in ("accuracy", "ratio"):  # the highest accuracy and the lowest ratio
        table = results_table(results, metric)
        assert [table.rows[row][:2] for row, _ in sorted(table.bold)] == [
            ["scene15", "C"],
            ["caltech101", "C"],
        ]
        assert table.latex().count(r"\textbf") == 2
    assert "random" in table.header


def test_choices_and_the_papers_two_times_are_listed(tmp_path):
    for trial, maps in enumerate([4, 8]):
        times = {"reduce": 1.0, "fit": 2.0, "predict": 0.25}
        record = make_record({"encoder.maps": "auto"}, trial, chosen={"encoder.maps": maps}, times=times)
        write_record(tmp_path, record)
    table = results_table(load_results(tmp_path))
    row = dict(zip(table.header, table.rows[0], strict=True))
    assert (row["maps used"], row["learn (s)"], row["classify (s)"]) == ("4\N{EN DASH}8", "3.00", "0.25")


def test_latex_makes_no_ligatures_of_names():
    assert "a-{}-b'{}'" in Table("", ["a--b''"], [], 1).latex()


def test_odd_text_is_inert():
    table = Table("a\n\\input{b}", ["name"], [[name] for name in [*ODD_NAMES, "[1]|\\", "\x1b[0m"]], 1)
    assert table.latex().splitlines()[0] == r"% a\n\input{b}"
    assert [line.removesuffix(r" \\") for line in table.latex().splitlines()[6:13]] == [
        *("001", "NA", "=sum", r"a\_b \& 5\%", r"\textless{}b\textgreater{}", r"\$x\$"),
        r"{[}1]\textbar{}\textbackslash{}",
    ]
    assert [line[2:-2] for line in table.markdown().splitlines()[4:11]] == [
        *("001", "NA", "=sum", r"a_b \& 5%", r"\<b\>", r"\$x\$"),
        r"\[1\]\|\\",
    ]
    assert table.text().splitlines()[2:] == [*ODD_NAMES, "[1]|\\", r"\x1b[0m"]
