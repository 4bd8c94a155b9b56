"""Ids, labels, splits and layouts that are easily misread, and their harmless look-alikes."""

import re

import pytest

from lvsgls.core.errors import LvsglsError
from tests.data.found import CLASSES, ROWS, grouped, held_out, labels, load, notes, readings

NAMES = [f"{c}{i}.png" for c, i, _ in ROWS]


@pytest.fixture
def with_column(write_set):
    def write(heading, cell, label=lambda c, i: c):
        rows = [f"{c}{i}.png,{label(c, i)},{cell(c, i)}" for c, i, _ in ROWS]
        return write_set(NAMES, {"labels.csv": [f"path,label,{heading}", *rows]})

    return write


def ending(*numbers):
    return {f"{c}{i}.png" for c in CLASSES for i in numbers}


@pytest.mark.parametrize(
    "heading", ["MRN", "subj", "StudyInstanceUID", "Accession Number", "PTID", "anon_mrn"]
)
def test_more_headings_name_groups(with_column, heading):
    assert len(grouped(load(with_column(heading, lambda c, i: f"{c}{i // 2}")))) == 12


@pytest.mark.parametrize("spellings", [("p{}", "P{}"), ("{}", "{}.0"), ("a {}", "a  {}")])
def test_ids_spelt_two_ways_are_one(with_column, spellings):
    root = with_column("patient", lambda c, i: spellings[i % 2].format(10 * CLASSES.index(c) + i // 2))
    assert grouped(load(root)) == {frozenset({f"{c}{i}.png", f"{c}{i + 1}.png"}) for c, i, _ in ROWS[::2]}


@pytest.mark.parametrize(
    ("heading", "cell", "count"), [("tank", lambda c, i: f"{c}{i // 2}", 12), ("TreeID", lambda c, i: i, 8)]
)
def test_a_column_like_ids_is_asked_about(with_column, heading, cell, count):
    by_column, plain = readings(with_column(heading, cell), f"{heading} may be groups")
    assert len(grouped(by_column)) == count and plain.groups is None


def test_a_column_that_crosses_the_classes_is_no_group(with_column):
    assert not notes(load(with_column("stain", lambda c, i: i)))


def test_a_number_of_folds_is_not_taken_for_a_column(with_column):
    root = with_column("stain", lambda c, i: i)
    for number in (3, 5):
        with pytest.raises(LvsglsError, match=f"set dataset.folds={number}"):
            load(root, fold=number)
    assert len(set(load(root, fold="stain").given_folds)) == 8


def test_labels_with_and_without_a_final_zero(with_column):
    root = with_column("x", lambda c, i: "", lambda c, i: f"{CLASSES.index(c)}{'.0' * (i > 5)}")
    one, two = readings(root, "'0' and '0.0'")
    assert (one.classes, len(two.classes)) == (["0", "1", "2"], 6)
    root = with_column("x", lambda c, i: "", lambda c, i: ("1.1", "1.10", "01")[CLASSES.index(c)])
    assert len(load(root).classes) == 3


def test_a_word_for_no_label_is_refused_and_can_be_left_out(with_column):
    root = with_column("x", lambda c, i: "", lambda c, i: {"bus": "n/a", "car": "NA"}.get(c, c))
    (dataset,) = readings(root, "its label is n/a")
    assert dataset.classes == ["NA", "van"] and "'NA' of 8 images is taken for a class" in notes(dataset)


def test_short_names_of_sides(with_column):
    assert held_out(load(with_column("use", lambda c, i: ("tr", "TE")[i > 5]))) == ending(6, 7)


@pytest.mark.parametrize(
    ("cells", "size"),
    [
        ("00000012", 24),
        ("aaaaaaab", 24),
        (["lernen"] * 7 + ["test"], 24),
        (["Training"] * 6 + ["unused", "test"], 21),
        (["train"] * 6 + ["", "test"], 21),
    ],
)
def test_the_first_reading_keeps_a_split_in_other_words(with_column, cells, size):
    first = readings(with_column("split", lambda c, i: cells[i]), "split")[0]
    assert (held_out(first), len(first)) == (ending(7), size)


def test_values_of_a_split_are_checked(with_column):
    root = with_column("part", lambda c, i: i)
    assert held_out(load(root, split="part:0+1+2/6+7")) == ending(6, 7)
    for wrong in ("0/9", "0/0", "0/1/2/3"):
        with pytest.raises(LvsglsError, match="The column holds 0, 1"):
            load(root, split=f"part:{wrong}")


@pytest.mark.parametrize("folder", ["val", "Validation", "valid_set"])
def test_a_flat_validation_folder_is_no_class(write_set, folder):
    dataset = load(write_set([f"{c}/{i}.png" for c in (*CLASSES, folder) for i in range(4)]))
    assert dataset.classes == list(CLASSES)
    assert "Left out 4 unlabelled" in notes(dataset)


@pytest.mark.parametrize("settings", [{}, {"table": "val/val_annotations.txt"}])
def test_a_table_for_one_side_and_folders_for_the_other(write_set, settings):
    train = {f"train/{c}/images/{c}_{i}.JPEG": c for c, i, _ in ROWS}
    val = {f"val/images/val_{i}.JPEG": CLASSES[i % 3] for i in range(6)}
    texts = {"val/val_annotations.txt": [f"{name[11:]}\t{c}\t0\t3\t40\t50" for name, c in val.items()]}
    texts |= {f"train/{c}/{c}_boxes.txt": [f"{c}_{i}.JPEG\t{i}\t3\t9\t9" for i in range(8)] for c in CLASSES}
    texts["wnids.txt"] = CLASSES
    dataset = load(write_set([*train, *val, "test/images/test_0.JPEG"], texts), **settings)
    assert (labels(dataset), held_out(dataset)) == (train | val, set(val))


def test_a_table_for_the_training_side_and_numbered_test_folders(write_set):
    train = {f"train/a{i}.png": f"0{i % 2}" for i in range(8)}
    test = {f"test/0{i % 2}/b{i}.png": f"0{i % 2}" for i in range(4)}
    rows = ["file,ClassId,flag", *(f"{name},{int(c)},{i // 4}" for i, (name, c) in enumerate(train.items()))]
    dataset = load(write_set([*train, *test], {"train.csv": rows}))
    assert (labels(dataset), held_out(dataset)) == (train | test, set(test))


def test_keras_augmentations_are_copies_only_beside_their_originals(write_set):
    names = [f"{c}/img{i}{end}.png" for c in CLASSES for i in range(4) for end in ("", "_0_1234", "_1_87")]
    assert load(write_set(names)).summary["copies"] == 24
    tiles = [f"{c}/img_{i}_{j}00.png" for c in CLASSES for i in range(2) for j in range(4)]
    assert load(write_set(tiles, folder="tiles")).summary["copies"] == 0


@pytest.mark.parametrize(
    "shape", ["{c}/{c}-9{k}-{j}.png", "all/{side}/{c}/eye{k}_{j}.png", "{c}/{side}/{k} {j}.png"]
)
def test_numbered_series_are_asked_about(write_set, shape):
    names = [
        shape.format(c=c, side=side, k=10 * CLASSES.index(c) + i, j=j) for c, i, side in ROWS for j in (1, 2)
    ]
    root = write_set(names)
    dataset, plain = readings(root, "seem to hold groups", folds=2)
    if "side" in shape:  # its given split divides no series
        assert grouped(load(root, pattern=re.search("pattern='(.*)'", notes(load(root)))[1])) == grouped(
            dataset
        )
    assert (labels(dataset), held_out(dataset)) == (labels(plain), held_out(plain))
    assert grouped(dataset) == set(map(frozenset, zip(names[::2], names[1::2], strict=True)))


def test_a_given_split_that_divides_series_is_asked_about(write_set):
    root = write_set([f"{side}/{c}/eye{c}{i // 2}_{i}.png" for c, i, side in ROWS])
    pooled, given = readings(root, "seem to hold groups")
    assert (len(grouped(pooled)), held_out(pooled), len(held_out(given))) == (12, None, 12)


def test_numbered_series_in_a_table_are_asked_about(write_set):
    rows = {f"all/eye{c}{i // 2}_{i}.png": c for c, i, _ in ROWS}
    root = write_set(list(rows), {"labels.csv": ["path,label", *map(",".join, rows.items())]})
    dataset, plain = readings(root, "seem to hold groups")
    assert labels(dataset) == labels(plain) == rows and len(grouped(dataset)) == 12


@pytest.mark.parametrize(
    "shape",
    [
        "{c}_{i}",
        "image_000{i}",
        "IMG_2024030{k}_10153{i}",
        "2024-03-0{k} 10.15.3{i}",
        "{device}_123{i}",
        "IMG-2024030{k}-{i}",
    ],
)
def test_what_cameras_and_scripts_number_is_no_series(write_set, shape):
    devices = ("IMG", "DSC", "photo", "download")
    stems = [(c, shape.format(c=c, i=i, k=1 + i // 2, device=devices[i // 2])) for c, i, _ in ROWS]
    dataset = load(write_set([f"{c}/{stem}.png" for c, stem in stems]))
    assert dataset.groups is None and not notes(dataset)


def test_images_and_masks_are_never_offered_as_groups(write_set):
    root = write_set([f"{c}/{kind}/{i}.png" for c, i, _ in ROWS for kind in ("images", "masks")])
    assert [dataset.groups for dataset in readings(root, "may be masks")] == [None, None]


def test_a_table_pasted_with_its_code_fence_or_typed_in_full_width(write_set):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "test")
    rows = [f"{c}{i}.png,{c},{wide if i == 7 else 'train'}" for c, i, _ in ROWS]
    root = write_set(NAMES, {"labels.csv": ["```csv", "path,label,split", *rows, "```"]})
    assert held_out(load(root)) == ending(7)


@pytest.mark.parametrize("lines", [[], ["path,label"]])
def test_a_table_with_no_rows_is_called_empty(write_set, lines):
    with pytest.raises(LvsglsError, match="empty, or holds only a header"):
        load(write_set(NAMES, {"labels.csv": lines}) / "labels.csv")
