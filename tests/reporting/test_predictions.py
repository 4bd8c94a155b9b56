import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import f1_score, roc_auc_score

from lvsgls.core.errors import LvsglsError
from lvsgls.data.sources import Source
from lvsgls.reporting.exhibits import Exhibit
from lvsgls.reporting.mistakes import galleries, pictures
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.predictions import breakdown, load_predictions
from lvsgls.reporting.report import write_report
from lvsgls.reporting.results import load_results
from lvsgls.reporting.sweeps import as_sweep
from tests.reporting.trials import make_dataset, write_trial

ALL = np.arange(30)
WRONG = {"mean": [0, 1, 2, 3, 12], "glc": [0, 1, 12, 20], "gls": [0, 12, 25]}


@pytest.fixture
def results(tmp_path):
    for index in ALL:
        Image.new("L", (40, 30), int(8 * index)).save(tmp_path / f"{index}.png")
    sources = [Source(tmp_path / f"{index}.png", f"<{index}>.png") for index in ALL]
    columns = {"type": np.array(["mono", "poly"])[ALL % 2], "seed": ALL.astype(str)}
    data = make_dataset((10, 10, 10), sources, columns=columns)
    for encoder, wrong in WRONG.items():
        for trial in range(2):
            right = ~np.isin(ALL, wrong) | ((ALL == 12) & (encoder == "glc") & (trial == 1))
            write_trial(tmp_path / "run", data, {"encoder": encoder}, ALL, right, trial, salt=trial)
    return load_results(tmp_path / "run")


def test_the_predictions_give_the_result_columns_again(results, tmp_path):
    predictions = load_predictions(results)
    assert {"encoder", "trial", "fold", "image", "type", "data.seed"} <= set(predictions)
    assert predictions["path"][1] == str(tmp_path / "1.png")
    for row in results.itertuples():
        own = predictions.query("encoder == @row.encoder and trial == @row.trial")
        assert 100 * f1_score(own["truth"], own["predicted"], average="macro") == pytest.approx(row.macro_f1)
        assert 100 * roc_auc_score(
            own["truth"], own.filter(like="score."), multi_class="ovr"
        ) == pytest.approx(row.auc)
    pd.testing.assert_frame_equal(load_predictions(tmp_path / "run"), predictions)
    with pytest.raises(LvsglsError, match="no saved predictions"):
        load_predictions(results.drop(columns="record"))


def test_scores_break_down_by_the_datas_columns(results):
    table = breakdown(results, "type", "overall_accuracy").query("encoder == 'gls'")
    assert list(table["type"]) == ["mono", "poly"]
    assert list(table["mean"]) == pytest.approx([100 * 13 / 15, 100 * 14 / 15])
    assert ((table["low"] < table["mean"]) & (table["mean"] < table["high"])).all()
    assert len(breakdown(results, ["type", "class"])) == 3 * 2 * 3
    with pytest.raises(LvsglsError, match="Did you mean type"):
        breakdown(results, "typ")


def test_the_galleries_hold_the_hard_the_fixed_and_the_broken(results, tmp_path):
    sweep = as_sweep(results)
    found = {gallery.name: gallery for gallery in galleries(sweep, sweep.order)}
    assert {name: sorted(one.images["image"]) for name, one in found.items()} == {
        "confident_errors": ["<0>.png", "<12>.png", "<25>.png"],
        "always_wrong": ["<0>.png"],
        "fixed": ["<1>.png", "<2>.png", "<3>.png"],
        "broken": ["<25>.png"],
    }
    assert list(galleries(sweep, sweep.order, "encoder=glc")[2].images["image"].sort_values()) == [
        "<1>.png",
        "<20>.png",
    ]
    assert list(pictures(sweep, found["broken"], 5)[0][112, 112]) == [200] * 3
    Image.new("L", (40, 30)).save(tmp_path / "25.png")
    assert pictures(sweep, found["broken"], 5) == [None]  # it is no longer the image that was tested


def test_the_report_lists_predictions_breakdowns_and_errors(results, tmp_path, monkeypatch):
    monkeypatch.setattr(Exhibit, "files", lambda exhibit, formats: {f"figures/{exhibit.name}.png": b"png"})
    folder = tmp_path / "run"
    page = write_report(folder, folder).read_text("utf-8")
    assert page.count("data:image/jpeg") == 8
    assert "&lt;25&gt;.png" in page
    assert "by type" in (folder / "tables/breakdown.md").read_text("utf-8")
    assert len(pd.read_csv(folder / "predictions.csv")) == 180
    write_report(folder, folder, PlotOptions(metric="recall.c0", by="class", predictions="best"))
    assert "Recall of c0 (%) by class" in (folder / "tables/breakdown.md").read_text("utf-8")
    assert pd.read_csv(folder / "predictions.csv").filter(like="score.").shape == (60, 3)
    (tmp_path / "predictions.csv").write_text("mine")
    assert "is your own" in write_report(folder, tmp_path).read_text("utf-8")
    assert (tmp_path / "predictions.csv").read_text() == "mine"
