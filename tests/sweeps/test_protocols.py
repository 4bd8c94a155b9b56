"""Folds, `select` and trials that cannot differ."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score

import lvsgls
from lvsgls.pipeline import streaming
from tests.pictures import texture

HOG = "descriptor=hog encoder=mean"


def given_split(*sides):
    for number, path in enumerate(sorted(Path("pictures").glob("*/*"))):
        target = Path("pictures", sides[number % len(sides)], path.parent.name, path.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)


def test_folds_test_every_image_once_in_a_trial_and_resume(sweep):
    results = sweep(f"{HOG} encoder.grid=1,2 dataset.folds=4 trials=2")
    assert len(results) == len(results.groupby(["encoder.grid", "trial", "fold"])) == 16
    predictions = lvsgls.load_predictions(loaded := lvsgls.load_results("out"))
    assert (predictions.groupby(["encoder.grid", "trial"]).image.agg(["nunique", "size"]) == 24).all(
        axis=None
    )
    pooled = predictions.groupby(["encoder.grid", "trial"]).apply(
        lambda rows: balanced_accuracy_score(rows.truth, rows.predicted)
    )
    np.testing.assert_allclose(lvsgls.summarize(loaded)["mean"], 100 * pooled.groupby("encoder.grid").mean())
    assert np.isfinite(lvsgls.compare(loaded, "encoder.grid=2", "encoder.grid=1").low)
    Path(loaded.record[5]).unlink()
    assert (
        sweep(f"{HOG} encoder.grid=1,2 dataset.folds=4 trials=2")["time.total"] != results["time.total"]
    ).sum() <= 1


def test_groups_are_left_out_under_their_names_even_if_a_fold_lacks_a_class(sweep):
    paths = sorted(Path("pictures").glob("*/*"))
    groups = [
        "../x" if path.parent.name == "a" else "=1" if number % 2 else "NA"
        for number, path in enumerate(paths)
    ]
    table = {
        "path": [str(path.relative_to("pictures")) for path in paths],
        "label": [path.parent.name for path in paths],
    }
    pd.DataFrame(table | {"group": groups}).to_csv("pictures/labels.csv", index=False)
    sweep(f"{HOG} dataset.folds=groups trials=3")
    results = lvsgls.load_results("out").set_index("fold")
    assert sorted(results.index) == ["../x", "=1", "NA"]
    assert results.accuracy["../x"] == 0


def test_a_learning_curve_combines_with_folds(sweep):
    results = sweep(f"{HOG} dataset.folds=2 dataset.train=2,3")
    assert results["count.train_images"].tolist() == [6, 6, 9, 9]


def test_a_trial_that_cannot_differ_runs_once(sweep):
    given_split("train", "test")
    results = sweep("descriptor=hog encoder=mean,lsc encoder.words=8 dataset.train=null,3 trials=3")
    assert results.fillna({"dataset.train": 0}).groupby(["encoder", "dataset.train"]).size().to_dict() == {
        ("mean", 0): 1,
        ("mean", 3): 3,
        ("lsc", 0): 3,
        ("lsc", 3): 3,
    }


def test_select_gives_one_row_that_equals_the_chosen_configurations(sweep):
    line = "descriptor=hog,sift_cell encoder=mean encoder.grid=1,3 dataset.subject=scenes,objects trials=2"
    keys = ["descriptor", "encoder.grid", "dataset.subject"]
    plain = sweep(line, output="plain").set_index([*keys, "trial"])
    chosen = sweep(f"{line} select=[{','.join(keys)}]")
    assert chosen["encoder.grid"].tolist() == ["choice(1,3)"] * 2
    for row in chosen.to_dict("records"):
        twin = plain.loc[(*(row[f"chosen.{key}"] for key in keys), row["trial"])]
        assert (twin.auc, twin.split, twin.dimension) == (row["auc"], row["split"], row["dimension"])


def test_select_finds_the_better_value_and_leaves_other_keys_swept(sweep):
    Path("mine.py").write_text("def blind(image): return (image.ravel()[:4] * 1000) % 1\n")
    results = sweep(
        "descriptor=mine.py:blind,hog encoder=mean classifier=lda,svm select=descriptor "
        "select.metric=macro_f1 save_model=all"
    )
    assert results[["classifier", "chosen.descriptor"]].to_numpy().tolist() == [
        ["lda", "hog"],
        ["svm", "hog"],
    ]
    assert [lvsgls.load_model(path).descriptor.name for path in Path("out/models").iterdir()] == ["hog"] * 2


def test_select_never_sees_a_test_image_and_uses_the_given_validation_set(sweep, monkeypatch):
    given_split("train", "train", "val", "test")
    seen = {}

    def spy(channels, sources, *more):
        seen.setdefault(channels[0].encoder.grid, set()).update(
            source.name.split("/")[0] for source in sources
        )
        return streaming.Extraction(channels, sources, *more)

    monkeypatch.setattr("lvsgls.pipeline.batch.Extraction", spy)
    (grid,) = sweep(f"{HOG} encoder.grid=1,2 select=encoder.grid cache=false")["chosen.encoder.grid"]
    assert seen == {grid: {"train", "val", "test"}, 3 - grid: {"train", "val"}}


def test_a_selected_result_stays_at_chance_on_random_labels(sweep):
    shutil.rmtree("pictures")
    for seed in range(120):
        Path("pictures", "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(255 * texture(32, 32, seed))).save(f"pictures/{'ab'[seed % 2]}/{seed}.png")
    line = f"{HOG} encoder.grid=1,2,3,4 descriptor.cell=2,3,4 encoder.pca=null trials=6"
    results = sweep(f"{line} select=encoder.grid,descriptor.cell")
    assert results.validation_score.mean() > 55
    assert abs(results.accuracy.mean() - 50) < 7


def test_select_chooses_among_an_experiments_rows(cli):
    assert (
        cli(
            "experiment=demo dataset.per_class=9 dataset.max_side=64 encoder.words=8 trials=1 "
            "select=label report=false output=out"
        ).code
        == 0
    )
    (label,) = pd.read_csv("out/results.csv")["chosen.label"]
    assert label in ("HOG + mean", "HOG + GLC", "HOG + GLS", "SIFT + LSC", "LVS + LSC")


def test_a_budget_searches_intervals_repeatably(sweep):
    pytest.importorskip("optuna")
    line = (
        f"{HOG} classifier=svm classifier.C=tag(log,interval(0.01,100)) encoder.grid=int(interval(1,4)) "
        "descriptor.root=true,false select=[classifier.C,encoder.grid,descriptor.root] select.budget=5"
    )
    first, second = (sweep(line, output=name).iloc[0] for name in ("one", "two"))
    assert (first["count.candidates"], first["classifier.C"]) == (5, "tag(log,interval(0.01,100))")
    assert 0.01 <= first["chosen.classifier.C"] == second["chosen.classifier.C"] <= 100
    assert first["chosen.encoder.grid"] in (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("select=encoder.grid", "is not swept"),
        ("encoder.grid=1,2 select=encoder.gird", "Did you mean encoder.grid?"),
        ("dataset.train=2,3 select=dataset.train", "same images"),
        ("encoder.power=interval(0.1,1)", "Add it to select"),
        ("encoder.power=interval(0.1,7) select=encoder.power", "encoder.power=7"),
        ("encoder.grid=1,2 select=encoder.grid select.metric=time.fit", "not a measure"),
        ("select.budget=3", "no effect"),
        ("trials=1000000000", "10,000"),
    ],
)
def test_mistakes_are_named(cli, line, message):
    outcome = cli(f"dataset.root=pictures {HOG} {line}")
    assert outcome.code == 2
    assert message in outcome.err
