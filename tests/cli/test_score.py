"""A saved model is not scored on what it has seen, and exported vectors come with their groups."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import lvsgls
from lvsgls.data.picture_hashes import are_copies, picture_hashes
from lvsgls.data.sources import Source
from tests.cli.test_own_data import scene

RUN = "descriptor=hog encoder=mean classifier=lda dataset.min_side=null trials=1 report=false output=out"


def write(root, seeds, change=lambda picture: picture, suffix="png", classes=("cat", "dog")):
    paths = [Path(root, classes[seed % 2], f"{seed}.{suffix}") for seed in seeds]
    for seed, path in zip(seeds, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        change(scene(seed)).save(path)
    return paths


def table(name, paths, ids, heading="patient_id"):
    labels = [path.parent.name for path in paths]
    pd.DataFrame({"path": paths, "label": labels, heading: ids}).to_csv(name, index=False)


def train(cli, root, save="all"):
    outcome = cli(f"dataset.root={root} {RUN} save_model={save}")
    assert outcome.code == 0, outcome.err


@pytest.mark.parametrize(("save", "copies"), [("all", 12), ("true", 8)])
def test_altered_copies_of_training_images_are_left_out(cli, save, copies):
    write("old", range(12))
    train(cli, "old", save)
    write("new", range(20), lambda p: p.resize((64, 72)).transpose(Image.Transpose.FLIP_LEFT_RIGHT), "jpg")
    notes = cli("score out new").err
    assert f"Left out {copies} images taken for copies" in notes
    assert f"Scored {20 - copies} images" in notes
    assert "Not checked" not in notes
    assert "Scored 20 images" in cli("score out new dataset.find_copies=false").err


@pytest.mark.parametrize(
    ("ids", "heading"),
    [(["SMITH0", "Smith1", "x", "y"], "Patient ID"), (["smith0", "smith0", "x", "x"], "MRN")],
)
def test_images_of_training_patients_are_left_out(cli, ids, heading):
    table("old.csv", write("old", range(12)), [f"smith{seed % 6}" for seed in range(12)])
    train(cli, "old.csv")
    table("new.csv", write("new", range(20, 24)), ids, heading)
    outcome = cli("score out new.csv")
    assert outcome.code == 2 and "same_groups=true" in outcome.err
    assert "Scored 4 images" in cli("score out new.csv same_groups=false").err
    notes = cli("score out new.csv same_groups=true").err
    assert "Left out 2 images whose group" in notes
    assert "Scored 2 images" in notes
    assert "Scored 4 images" in cli("score out new.csv dataset.group=none").err
    assert "this set names no groups" in cli("score out new").err
    assert all(b"smith" not in path.read_bytes() for path in Path("out").rglob("*model*.npz"))


def test_a_set_with_nothing_new_is_refused(cli):
    write("old", range(12))
    train(cli, "old")
    write("new", range(12), suffix="jpg")
    outcome = cli("score out new")
    assert outcome.code == 2
    assert "No image is new to the model" in outcome.err


def test_a_training_image_shows_that_the_groups_are_the_same(cli):
    old = write("old", range(12))
    table("old.csv", old, [seed % 6 for seed in range(12)])
    train(cli, "old.csv")
    table("new.csv", [old[0], *write("new", range(20, 24))], [0, 1, 1, 8, 8])
    assert "Left out 2 images whose group" in cli("score out new.csv").err


@pytest.mark.parametrize("read", [Path, lambda path: np.asarray(Image.open(path))])
def test_a_model_fitted_in_python_knows_its_copies_and_groups(cli, read):
    paths = write("old", range(12))
    model = lvsgls.ImageClassifier("hog", "mean", "lda")
    model.fit(list(map(read, paths)), [path.parent.name for path in paths], np.arange(12) % 6).save("own.npz")
    table("new.csv", write("new", range(8, 16), suffix="jpg"), [2, 3, 4, 5, 0, 7, 7, 8])
    notes = cli("score own.npz new.csv").err
    assert "Left out 4 images taken for copies" in notes and "Left out 1 image whose group" in notes
    assert "Not checked" not in notes


def test_a_model_says_what_it_cannot_check(cli):
    paths = write("old", range(12))
    write("new", range(8, 16))
    model = lvsgls.ImageClassifier("hog", "mean", "lda").fit(paths, [path.parent.name for path in paths])
    scene(99).save(paths[0])
    model.save("own.npz")
    notes = cli("score own.npz new").err
    assert "Left out 4 images that the model was trained on" in notes
    assert "Not checked: whether these are altered copies" in notes
    model.training_keys_ = []
    model.save("release.npz")
    assert "Not checked: whether these are the model's training images" in cli("score release.npz new").err


def test_classes_are_matched_as_a_test_roots_are(cli):
    write("old", range(12), classes=("Cat", "1"))
    train(cli, "old")
    write("same", range(20, 28), classes=("Cat", "1"))
    write("other", range(20, 28), classes=("cat", "1.0"))
    assert cli("score out other").out == cli("score out same").out != ""
    assert "none of the model's" in cli("score out other dataset.match_case=true").err


def test_exported_groups_join_patients_and_copies(cli):
    paths = [*write("old", range(12)), *write("copy", [0], suffix="jpg")]
    table("old.csv", paths, [*(seed % 6 for seed in range(12)), 2])
    train(cli, "old.csv")
    assert cli("features out old.csv output=a.csv").code == cli("features out old.csv output=a.csv").code == 0
    assert cli("features old.csv descriptor=hog encoder=mean output=b.npz").code == 0
    exported = pd.read_csv("a.csv")
    assert exported.group.tolist() == np.load("b.npz")["groups"].tolist()
    stems = {"".join(sorted(Path(p).stem for p in rows.path)) for _, rows in exported.groupby("group")}
    assert stems == {"00268", "17", "39", "104", "115"}


def test_hashes_are_strict_among_look_alikes_and_pass_over_flat_images():
    base = np.asarray(scene(0), float)
    shots = [Source(np.uint8(0.8 * base + 0.2 * np.asarray(scene(seed)))) for seed in range(1, 41)]
    flat = Source(np.zeros((32, 32), np.uint8))
    hashed = picture_hashes([*shots[:30], flat], np.arange(31))
    assert hashed["hashes"].shape == (30, 64)
    turned = Source(np.rot90(shots[0].array))
    assert are_copies([turned, flat, *shots[30:]], hashed).tolist() == [True] + [False] * 11


def test_hashes_know_compressed_digits(tmp_path):
    digits = [Image.fromarray(np.uint8(15 * digit)).resize((32, 32)) for digit in load_digits().images[:200]]
    paths = [tmp_path / f"{index}.jpg" for index in range(len(digits))]
    for digit, path in zip(digits, paths, strict=True):
        digit.save(path, quality=50)
    hashed = picture_hashes([Source(np.asarray(digit)) for digit in digits[:100]], np.arange(100))
    assert are_copies(list(map(Source, paths)), hashed).tolist() == [True] * 100 + [False] * 100


def test_looking_at_the_data_names_damaged_images(cli):
    path = write("old", range(6), suffix="jpg")[0]
    assert cli("data old").code == 0
    path.write_bytes(path.read_bytes()[:-200])
    outcome = cli("data old")
    assert outcome.code == 2 and "0.jpg" in outcome.err and "6 images" in outcome.out


def test_top_five_of_two_classes_is_not_shown(cli):
    write("old", range(12))
    train(cli, "old")
    write("new", range(20, 24))
    scores = cli("score out new").out
    assert "AUC" in scores and "Top-5" not in scores
