import csv
import json
import re
import shutil
import subprocess

import matplotlib as mpl
import pytest

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.exhibits import Exhibit
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.report import write_report
from lvsgls.reporting.results import frame_bytes, write_results
from lvsgls.reporting.spreadsheet import restore_text
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import ODD_NAMES, make_record, write_sweep

GRID = {"encoder": ["mean", "gls"], "descriptor": ["hog", "sift"]}


@pytest.fixture
def no_drawing(monkeypatch):
    """Rendering is most of a report's time, and one test covers it."""

    def files(exhibit, formats):
        return {
            f"figures/{exhibit.name}.{suffix}": frame_bytes(exhibit.data) for suffix in ("png", "pdf", "csv")
        }

    monkeypatch.setattr(Exhibit, "files", files)


def stems(folder):
    return {path.stem for path in folder.iterdir()}


def test_a_whole_report(tmp_path):
    data = {"fingerprint": "f", "synthetic": True, "notes": ["A <b> note."]}
    write_sweep(tmp_path, GRID, classes=ODD_NAMES, data=data)
    write_record(tmp_path, make_record({"encoder": "glc"}, status="failed", error="<script>", metrics={}))
    with mpl.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        before = mpl.rcParams.copy()
        page = write_report([tmp_path], tmp_path, PlotOptions(title="<b>$x$")).read_text("utf-8")
        assert dict.items(mpl.rcParams) == dict.items(before)

    names = {"sweep", "heat_map", "cost", "confusion", "class_accuracy", "weight_maps", "errors"}
    names |= {"ablation", "importance"}
    assert {path.name for path in tmp_path.glob("figures/*")} == {
        f"{name}.{suffix}" for name in names for suffix in ("png", "pdf", "csv")
    }
    assert stems(tmp_path / "tables") == {
        "results",
        "comparison",
        "timings",
        "ablation",
        "confident_errors",
        "always_wrong",
    }
    for pdf in tmp_path.glob("figures/*.pdf"):
        assert b"/Type3" not in pdf.read_bytes()
        assert b"/CIDFontType2" in pdf.read_bytes()
    assert re.findall(r'src="(?!data:image/jpeg)(.{22})', page) == ["data:image/png;base64,"] * len(names)
    assert not re.search("<b>|https?:", page)
    assert page.count("<script") == 1
    assert all(text in page for text in ("A &lt;b&gt; note.", "&lt;script&gt;", "Synthetic data."))
    with (tmp_path / "figures/confusion.csv").open(encoding="utf-8") as file:
        header = next(csv.reader(file))[1:]
    assert "=sum" not in header
    assert list(map(restore_text, header)) == ODD_NAMES


def test_both_studies_share_a_figure_even_from_the_csv_alone(tmp_path, no_drawing):
    folder = write_sweep(tmp_path / "run", {"study": ["accuracy", "ratio"], "descriptor.rule": ["A", "C"]})
    write_results(folder)
    write_report([folder / "results.csv"], tmp_path / "out", PlotOptions(reference="encoder=gls"))
    with (tmp_path / "out/figures/sweep.csv").open() as file:
        rows = [(row["metric"], bool(row["ratio_random"])) for row in csv.DictReader(file)]
    assert rows == [("ratio", True)] * 2 + [("accuracy", False)] * 2
    assert {"results", "results_ratio"} <= stems(tmp_path / "out/tables")


def test_a_run_in_which_all_failed_still_gets_its_page(tmp_path):
    write_record(tmp_path, make_record({}, status="failed", error="Too few images.", metrics={}, data={}))
    assert "Too few images." in write_report([tmp_path], tmp_path).read_text("utf-8")


def test_options_are_kept_overruled_and_cleared(tmp_path, no_drawing):
    def kept(**options):
        write_report([tmp_path], tmp_path, PlotOptions(**options))
        return {
            name: value for name, value in json.loads((tmp_path / "plot.json").read_text()).items() if value
        }

    write_sweep(tmp_path, GRID)
    kept(x="encoder", hue="descriptor", reference="encoder=gls")
    assert kept(x="descriptor") == {"x": "descriptor", "reference": "encoder=gls"}
    assert "| HOG | Mean | GLS |" in (tmp_path / "tables/ablation.md").read_text("utf-8")
    assert kept(reference="", average=["descriptor"]) == {"average": ["descriptor"]}


def test_a_kept_option_that_does_not_fit_is_noted(tmp_path, no_drawing):
    write_sweep(tmp_path, {})
    (tmp_path / "plot.json").write_text('{"reference": "encoder=mean"}')
    assert "does not fit these results" in write_report([tmp_path], tmp_path).read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "encodr"}, "Did you mean encoder"),
        ({"metric": "speed"}, "Choose from: accuracy"),
        ({"reference": "encoder=vlad"}, "Choose from: mean, gls"),
        ({"x": "encoder", "hue": "encoder"}, "both name encoder"),
        ({"x": "encoder", "average": ["encoder"]}, "both name encoder"),
    ],
)
def test_wrong_options_write_nothing(tmp_path, options, message):
    with pytest.raises(LvsglsError, match=message):
        write_report([write_sweep(tmp_path, GRID)], tmp_path, PlotOptions(**options))
    assert stems(tmp_path) == {"jobs"}


def test_only_the_reports_own_stale_files_are_removed(tmp_path, no_drawing):
    output = tmp_path / "out"
    write_report([write_sweep(tmp_path / "large", GRID)], output)
    (output / "figures/mine.png").write_text("mine")
    (output / "tables/ablation.tex").write_text("edited since")
    write_report([write_sweep(tmp_path / "small", {})], output)
    assert stems(output / "figures") == {"sweep", "mine"}
    assert {path.name for path in output.glob("tables/*")} == {
        "results.md",
        "results.tex",
        "timings.md",
        "timings.tex",
        "ablation.tex",
    }


def test_the_page_opens_with_its_findings(tmp_path):
    write_sweep(tmp_path, GRID)
    write_record(tmp_path, make_record({"encoder": "glc"}, status="failed", error="Too small.", metrics={}))
    options = PlotOptions(figures="none", names="{gls: Ours, glss: Theirs}")
    page = write_report([tmp_path], tmp_path, options).read_text("utf-8")
    findings = page[page.index("<dl") : page.index("</dl>")]
    assert re.search(r"Best.*Ours, with mean per-class accuracy 7\d\.\d%", findings)
    assert re.search(r"Encoder: Ours beats Mean by 1[01]\.\d points", findings)
    assert "15 Scenes (4,485 images, 15 classes): 3 random splits" in findings
    assert "HOG + GLC: Too small." in findings
    assert re.search("Nothing in this report is called .*glss", page)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_paper_compiles_and_a_table_also_goes_in_the_users_own_float(tmp_path):
    grid = {"label": [*ODD_NAMES, "χ² of a long name " * 6], "descriptor": ["sift_cell", "hog"]}
    write_report([write_sweep(tmp_path, grid)], tmp_path, PlotOptions(figures="sweep"))
    own = r"\begin{table*}\caption{Mine}\resizebox{\linewidth}{!}{\input{tables/results}}\end{table*}\end{document}"
    source = (tmp_path / "paper.tex").read_text("utf-8").replace(r"\end{document}", own)
    (tmp_path / "mine.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "mine.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
