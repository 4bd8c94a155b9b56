import numpy as np

from lvsgls.reporting.markup import Table
from lvsgls.reporting.results import load_results
from lvsgls.reporting.statistics import compare
from lvsgls.reporting.sweeps import readable_sweep
from lvsgls.reporting.tables import results_table, timings_table
from lvsgls.reporting.terminal import summary_text
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import ODD_NAMES, make_record, write_sweep
from tests.reporting.trials import make_dataset, write_trial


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
        assert [table.rows[row][:2] for row, _ in sorted(table.underlined or table.bold)] == [
            ["15 Scenes", "C"],
            ["Caltech-101", "C"],
        ]
        assert table.latex().count(r"\textbf") == len(table.bold)
    assert "Random" in table.header


def test_choices_and_the_papers_two_times_are_listed(tmp_path):
    for trial, maps in enumerate([4, 8]):
        times = {"reduce": 1.0, "fit": 2.0, "predict": 0.25}
        record = make_record({"encoder.maps": "auto"}, trial, chosen={"encoder.maps": maps}, times=times)
        write_record(tmp_path, record)
    table = timings_table(readable_sweep(load_results(tmp_path), None, None, None))
    row = dict(zip(table.header, table.rows[0], strict=True))
    assert (row["Maps used"], row["Learn (s)"], row["Classify (s)"]) == ("4\N{EN DASH}8", "3.00", "0.25")


def test_latex_makes_no_ligatures_of_names():
    assert "a-{}-b'{}'" in Table("", ["a--b''"], [], 1).latex()


def test_odd_text_is_inert():
    table = Table("a\n\\input{b}", ["name"], [[name] for name in [*ODD_NAMES, "[1]|\\", "\x1b[0m"]], 1)
    assert r"\caption{a\textbackslash{}n\textbackslash{}input\{b\}}" in table.latex()
    assert [line.removesuffix(r" \\") for line in table.latex().splitlines()[9:16]] == [
        *("001", "NA", "=sum", r"a\_b \& 5\%", r"\textless{}b\textgreater{}", r"\$x\$"),
        r"{[}1]\textbar{}\textbackslash{}",
    ]
    assert [line[2:-2] for line in table.markdown().splitlines()[4:11]] == [
        *("001", "NA", "=sum", r"a_b \& 5%", r"\<b\>", r"\$x\$"),
        r"\[1\]\|\\",
    ]
    assert table.text().splitlines()[2:] == [*ODD_NAMES, "[1]|\\", r"\x1b[0m"]


def test_those_not_significantly_worse_are_bold_too(tmp_path):
    dataset, images = make_dataset((100, 100)), np.arange(200)
    for encoder, errors in (("mean", 80), ("glc", 21), ("gls", 20)):
        write_trial(tmp_path, dataset, {"encoder": encoder}, images, images * 7 % 200 >= errors)
    results = load_results(tmp_path)
    assert (
        compare(results, "encoder=gls", "encoder=mean").p
        < 0.05
        < compare(results, "encoder=gls", "encoder=glc").p
    )
    table = results_table(results, columns=["accuracy", "macro_f1", "n"], digits=2)
    assert table.header == ["Encoder", "Mean per-class accuracy (%)", "Macro F1 (%)", "n"]
    assert table.bold == {(1, 1), (1, 2), (2, 1), (2, 2)}
    assert table.underlined == {(2, 1), (2, 2)}
    assert table.rows[2][:2] == ["GLS", "90.00"]
    alone = results_table(results, "macro_f1").rows
    assert results_table(results, columns=["macro_f1", "interval"]).rows == alone
    assert "the given split with 400 training and 200 test images" in table.caption


def test_methods_by_data_sets(tmp_path):
    results = load_results(
        write_sweep(tmp_path, {"dataset": ["scene15", "caltech101"], "encoder": ["mean", "gls"]})
    )
    table = results_table(results, across="dataset", order=["caltech101", "gls"])
    assert table.header == ["Encoder", "Caltech-101", "15 Scenes"]
    scores = results.query("encoder == 'gls' and dataset == 'caltech101'")["accuracy"]
    assert table.rows[0][:2] == ["GLS", f"{scores.mean():.1f} ± {scores.std():.1f}"]
    assert table.bold == {(0, 1), (0, 2)}
    assert "3 random splits with 1,500 training and 2,985 test images" in table.caption


def test_a_long_table_is_divided_and_keeps_its_notes():
    rows = [[f"row {index}" + " ᵃ" * (index == 99), "1.0"] for index in range(100)]
    pages = Table("Long.", ["name", "score"], rows, 1, notes=["ᵃ A note."]).latex().split(r"\toprule")[1:]
    assert sum(page.count("row ") for page in pages) == 100
    assert ["A note." in page for page in pages] == [False, False, True]
