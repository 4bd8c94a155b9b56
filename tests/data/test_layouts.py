"""Folders and file names as public sets ship them."""

import shutil

import numpy as np
import pytest
from PIL import Image

from lvsgls.core.errors import LvsglsError
from lvsgls.data.splits import splits
from tests.data.found import CLASSES, ROWS, DatasetSettings, grouped, held_out, labels, load, notes, readings


def named(form, rows=ROWS):
    """The class of each file, named by a format of c, i, side and Side, and p, a patient of two images."""
    return {form.format(c=c, i=i, side=side, Side=side.title(), p=i // 2): c for c, i, side in rows}


def tested(form):
    return set(named(form, [row for row in ROWS if row[2] == "test"]))


tested.__test__ = False


@pytest.mark.parametrize(
    "form",
    [
        "{Side}_Set_2/{c}/{i}.png",
        "{side}1/{c}/{i}.png",
        "v2/{Side}Images/{c}/images/{i}.png",
        "{c}/{side}_imgs/{i}.png",
    ],
)
def test_named_sides_are_the_given_split(write_set, form):
    dataset = load(write_set(named(form)))
    assert (labels(dataset), held_out(dataset)) == (named(form), tested(form))


def test_sides_with_looser_names_are_offered_as_the_split(write_set):
    form = "{Side} photos (final)/{c}/{i}.png"
    first = readings(write_set(named(form)), "same subfolders")[0]
    assert (labels(first), held_out(first)) == (named(form), tested(form))


@pytest.mark.parametrize(
    "form",
    [
        "p{p}/{c}/{i}.png",
        "it's {{x}}, y/p{p}/{c}/{i}.png",
        "{c}/sample_{p}/{i}.png",  # KTH-TIPS2
        "{c}/{c}-slide{p}/{i}.png",
        "{c}/SOB/{c}_14-{p}/{side}X/{i}.png",  # BreakHis
        "{c}/patient{p}_{i}.png",
    ],
)
def test_groups_in_paths_are_never_missed_or_taken_for_classes(write_set, form):
    options = readings(write_set(named(form)), "subfolders|groups")
    assert labels(options[0]) == named(form)
    for c in CLASSES:
        pair = set(named(form, [(c, 0, "train"), (c, 1, "test")]))
        assert any(pair <= group for group in grouped(options[0]))
    assert any(option.groups is None and labels(option) == named(form) for option in options)


def test_patients_inside_a_given_split(write_set):
    form = "{side}/{side}_p{p}/{c}/{i}.png"
    first = readings(write_set(named(form)), "same subfolders")[0]
    assert (labels(first), held_out(first), len(grouped(first))) == (named(form), tested(form), 8)


def test_named_subfolders_may_be_groups(write_set):
    root = write_set(
        [f"{pet}/{i}.png" for pet in ("cat/tom", "cat/felix", "dog/rex", "dog/fido") for i in (0, 1)]
    )
    by_pet, plain = readings(root, "may be groups")[:2]
    assert by_pet.classes == plain.classes == load(root, group="none").classes == ["cat", "dog"]
    assert len(grouped(by_pet)) == 4 and plain.groups is None


def test_folders_of_folds(write_set):
    first = readings(write_set(named("fold{p}/{c}/{i}.png")), "same subfolders")[0]
    assert [split.fold for split in splits(first, DatasetSettings("folder"), 0, 0)] == [
        f"fold{p}" for p in range(4)
    ]


@pytest.mark.parametrize("other", ["outlines", "infrared"])
def test_versions_of_one_set(write_set, other):
    root = write_set(named("images/{c}/{i}.png") | named(other + "/{c}/{i}.png"))
    assert labels(readings(root, "masks|same subfolders")[0]) == named("images/{c}/{i}.png")


def test_the_set_again_inside_itself(write_set):
    root = write_set(named("{c}/{i}.png"))
    shutil.copytree(root, root.parent / "again").rename(root / "set")
    assert labels(readings(root, "seems to hold classes")[0]) == named("{c}/{i}.png")


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("{c}/{i}.png", "{c}/{i}_mask.png"),
        ("{c}/{c} ({i}).png", "{c}/{c} ({i})_mask_1.png"),  # BUSI
        ("{c}/img_{i}.png", "{c}/mask_{i}.png"),
        ("{c}/images/{i}.png", "{c}/masks/{i}.png"),
        ("{c}/{i}.png", "{c}/GT/{i}.png"),
        ("{side}/{c}/{i}.png", "{side}/{c}/{i}-seg.png"),
        ("{c}/{i}.png", "{c}_masks/{i}.png"),
        ("{c}/{i}.png", "masks/{c}/{i}.png"),
        ("{c}/{i}.jpg", "{c}/{i}.png"),  # known by their pixels alone, as is the next
        ("{c}/{i}.png", "{c}/{i}_roi.png"),
    ],
)
def test_masks_do_not_count_as_pictures(write_set, picture, mask):
    root = write_set(named(picture) | named(mask))
    for index, name in enumerate(named(mask)):
        Image.fromarray(np.arange(64).reshape(8, 8) > index).save(root / name)
    options = readings(root, "24 files may be masks")
    assert labels(options[0]) == named(picture)


@pytest.mark.parametrize(
    "names",
    [
        [f"{c}/{i}.png" for c in ("with_mask", "without_mask") for i in range(4)],
        [f"{c}/{i}.png" for c in ("bottle", "cap", "label") for i in range(4)],
        [f"{c}/{i}{end}.png" for c in "ab" for i in range(4) for end in ("", "_left")],
        [f"{c}/{i}.png" for c in ("control", "test") for i in range(4)],
        [f"{c}/{i}.png" for c in ("test_tube", "train_station", "blood_test", "valid") for i in range(4)],
        [f"{c}/{kind}/0.png" for c, kind in ("ax", "ay", "bz", "bw")],
        [f"{c}/subject_{i}.png" for c in "ab" for i in range(4)],
    ],
)
def test_plain_classes_that_look_like_something_else(write_set, names):
    assert labels(load(write_set(names))) == {name: name.split("/")[0] for name in names}


@pytest.mark.parametrize(
    ("form", "unlabelled"),
    [
        ("{c}/{i}.png", "test/{c}{i}.png"),
        ("{c}/{i}.png", "Test_Images/all/{c}{i}.png"),
        ("train/{c}/{i}.png", "test/images/{c}{i}.png"),
        ("train/{c}/{i}.png", "test1/unknown/{c}{i}.png"),
    ],
)
def test_unlabelled_test_images_are_left_out(write_set, form, unlabelled):
    dataset = load(write_set(named(form) | named(unlabelled)))
    assert (labels(dataset), held_out(dataset)) == (named(form), None)
    assert "Left out 24 unlabelled" in notes(dataset)


@pytest.mark.parametrize(
    "form",
    [
        "train/{c}.{i}.png",  # Dogs vs. Cats
        "images/{c}_{i}.png",  # NEU
        "{c}{i}.png",
        "{c}{i}-{c}.png",
        "{side}/{c} {i}.png",
    ],
)
def test_labels_in_file_names(write_set, form):
    root = write_set([*named(form), *(f"test1/{i}.png" for i in range(3) if form.startswith("train"))])
    first = readings(root, "dataset.pattern")[0]
    assert (labels(first), held_out(first)) == (named(form), tested(form) if "side" in form else None)


def test_a_field_is_greedy_and_other_fields_become_columns(write_set):
    names = {
        f"site{i % 2}/{c}_{i}.{'JPG' if i else 'jpg'}": c for c in ("pug", "great_dane") for i in range(3)
    }
    dataset = load(write_set([*names, "site0/logo.png"]), pattern="{site}/{label}_*.jpg")
    assert labels(dataset) == names and "logo.png" in notes(dataset)
    assert dataset.columns["site"].tolist() == [source.name[:5] for source in dataset.sources]
    assert load(dataset.sources[0].path.rsplit("/", 2)[0], pattern="{a}/{b}_*", label=1).classes == [
        "site0",
        "site1",
    ]


def test_a_pattern_must_match_whole_paths(write_set):
    root = write_set(named("images/{c}_{i}.png"))
    assert labels(readings(root, "matches no image", pattern="{label}_*.png")[0]) == named(
        "images/{c}_{i}.png"
    )


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{label/*", "word in braces"),
        ("{}/*", "word in braces"),
        ("*a" * 40, "over 10"),
        ("*/*", "no {label}"),
    ],
)
def test_faulty_patterns(pets, pattern, message):
    with pytest.raises(LvsglsError, match=message):
        load(pets, pattern=pattern)


def test_a_set_for_finding_anomalies(write_set):
    """As MVTec AD ships one category."""
    pictures = named("test/{c}/{i}.png") | {f"train/bus/{i}.png": "bus" for i in range(4)}
    root = write_set(pictures | named("ground_truth/{c}/{i}_mask.png", ROWS[8:]))
    (pooled,) = readings(root, "trains on one class")
    assert (labels(pooled), held_out(pooled)) == (pictures, None)


def test_labels_that_differ_only_in_case(write_set):
    root = write_set(
        [f"{i}.png" for i in range(6)],
        {"labels.csv": ["path,label", *(f"{i}.png,{c}" for i, c in enumerate("aaAbbb"))]},
    )
    assert [option.classes for option in readings(root, "'a' and 'A'")] == [["a", "b"], ["A", "a", "b"]]
    sided = write_set(
        ["train/Cat/0.png", "train/Dog/0.png", "test/cat/0.png", "test/dog/0.png"], folder="sided"
    )
    assert load(sided).classes == ["Cat", "Dog"]


def test_a_class_with_no_test_image_is_noted(write_set):
    assert "no test image of van" in notes(load(write_set(named("{side}/{c}/{i}.png", ROWS[:17]))))


@pytest.mark.parametrize("place", ["other", "set/external"])
def test_a_second_set_is_tested_on(write_set, place):
    root = write_set(named("{c}/{i}.png"))
    other = write_set(["Van/0.png", "car/0.png", "tram/0.png"], folder=place)
    dataset = load(root, test_root=other)
    prefix = "../other" if place == "other" else "external"
    assert labels(dataset) == named("{c}/{i}.png") | {
        f"{prefix}/Van/0.png": "van",
        f"{prefix}/car/0.png": "car",
    }
    assert held_out(dataset) == {f"{prefix}/Van/0.png", f"{prefix}/car/0.png"}
    assert "do not train (tram)" in notes(dataset)
    assert dataset.identity != load(root, exclude="external").identity


def test_a_second_set_may_have_another_layout(write_set):
    root = write_set(named("p{p}/{c}/{i}.png"))
    other = write_set(["a.png", "b.png"], {"truth.csv": ["file,class", "a.png,bus", "b.png,van"]}, "other")
    dataset = load(root, pattern="{group}/{label}/*", test_root=other / "truth.csv")
    assert held_out(dataset) == {"../other/a.png", "../other/b.png"}


def test_faulty_second_sets(pets, write_set):
    with pytest.raises(LvsglsError, match="matched by name"):
        load(pets, test_root=write_set(named("{c}/{i}.png")))
    with pytest.raises(LvsglsError, match=r"test_root is dataset\.root"):
        load(pets, test_root=pets)
    with pytest.raises(LvsglsError, match="Set only one"):
        load(pets, test_root=pets / "cat", folds=3)


def test_half_a_split_is_offered_as_a_second_set(write_set):
    root = write_set(named("{c}/{i}.png") | named("test/{c}/{i}.png"))
    first = readings(root, "seems to hold classes")[0]
    assert held_out(first) == set(named("test/{c}/{i}.png")) and first.classes == list(CLASSES)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.zip", "Unpack"),
        ("a.npz", "file of arrays"),
        ("a.xlsx", "Excel workbook"),
        ("a.png", "one image"),
        ("a.parquet", "Save it"),
    ],
)
def test_roots_that_are_neither_folders_nor_tables(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"PK\x03\x04\xff\xfe")
    with pytest.raises(LvsglsError, match=message):
        load(tmp_path / name)


def test_avif_is_read(pets):
    Image.open(pets / "cat/0.png").convert("RGB").save(pets / "cat/new.avif")
    assert "cat/new.avif" in labels(load(pets))
