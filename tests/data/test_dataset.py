import json
import os
import shutil
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image

from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import DatasetSettings, load_dataset
from lvsgls.data.splits import splits


def load(root, **options):
    return load_dataset(DatasetSettings("folder", root), **options)


def described(dataset):
    """Each file's class and side."""
    tested = [None] * len(dataset) if dataset.given_split is None else dataset.given_split
    return {
        source.name: (dataset.classes[label], test)
        for source, label, test in zip(dataset.sources, dataset.labels, tested, strict=True)
    }


def notes(dataset):
    return " ".join(dataset.summary["notes"])


def test_class_folders(pets):
    dataset = load(pets)
    assert described(dataset) == {f"{c}/{i}.png": (c, None) for c in ("cat", "dog") for i in range(10)}
    summary = json.loads(json.dumps(dataset.summary))
    assert (summary["images"], summary["classes"], summary["notes"]) == (20, 2, [])
    assert dataset.groups is None and not summary["synthetic"]


def test_clutter_names_and_place_change_nothing(pets, tmp_path, write_images):
    clean = load(pets)
    moved = shutil.copytree(pets, tmp_path / "Fotos März (2), neu" / "wrapper")
    (moved / "cat/0.png").rename(moved / "cat/z.JPG")
    (moved / "dog/deeper").mkdir()
    (moved / "dog/9.png").rename(moved / "dog/deeper/a.jpeg")
    clutter = ["__MACOSX/cat/a.jpg", "cat/._a.jpg", "cat/.ipynb_checkpoints/a.png", ".git/a.png"]
    clutter += ["dog/Thumbs.db", "dog/notes.txt", "run/inputs.json", "run/jobs/a.npz", "run/sweep.png"]
    write_images(moved, clutter)
    write_images(moved.parent, ["__MACOSX/wrapper/cat/a.jpg", "README"])
    messy = load(moved.parent)
    assert messy.summary == clean.summary
    assert [source.digest for source in messy.sources] == [source.digest for source in clean.sources]
    assert messy.identity != clean.identity


def test_the_fingerprint_follows_content_and_labels_and_the_identity_does_not(pets, write_images):
    versions = [load(pets)]
    write_images(pets, ["cat/0.png"])
    versions.append(load(pets))
    (pets / "cat/1.png").rename(pets / "dog/moved.png")
    versions.append(load(pets))
    assert len({dataset.fingerprint for dataset in versions}) == 3
    assert len({dataset.identity for dataset in versions}) == 1


def test_files_that_are_not_used_are_counted_and_named(pets, write_images):
    write_images(pets, ["cat/a.HEIC", "bird/b.cr2", "preview.png"])
    shutil.copy(pets / "cat/0.png", pets / "dog/copy.png")
    dataset = load(pets)
    assert dataset.summary["unread_files"] == ["bird/b.cr2", "cat/a.HEIC"]
    assert (dataset.summary["unread"], dataset.summary["duplicates"]) == (2, 1)
    assert all(word in notes(dataset) for word in ("a.HEIC", "preview.png", "duplicate"))


@pytest.mark.parametrize("root", ["~/2024", "2024", "2024/"])
def test_roots_as_typed(pets, monkeypatch, root):
    identity = load(pets.rename(pets.with_name("2024"))).identity
    monkeypatch.setenv("HOME", str(pets.parent))
    monkeypatch.chdir(pets.parent)
    assert load(root).identity == identity


def test_odd_class_names_are_unchanged(tmp_path, write_images):
    names = ["001", "1", "NA", "=sum", "a_b & 5%", "<b>", "$x$", "train", "Mäuse"]
    write_images(tmp_path, [unicodedata.normalize("NFD", f"{name}/a.png") for name in names])
    assert load(tmp_path).classes == sorted(names)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_can_be_saved(pets):
    (pets / "cat").rename(pets / os.fsdecode(b"K\xe4tzchen"))
    dataset = load(pets)
    assert dataset.classes[0] == r"K\xe4tzchen"
    assert dataset.sources[0].name.encode().startswith(rb"K\xe4tzchen/")
    assert dataset.sources[0].load().shape == (8, 8)


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train/{}", "test/{}"),
        ("all/Training/{}", "all/Testing/{}"),
        ("train/{}", "val/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("{}/train", "{}/test"),
    ],
)
def test_given_splits(tmp_path, write_images, train, test):
    expected = {
        f"{side.format(c)}/a.png": (c, side == test) for side in (train, test) for c in ("car", "bus")
    }
    assert described(load(write_images(tmp_path, expected))) == expected


def test_validation_images_beside_test_images_are_kept_apart(tmp_path, write_images):
    write_images(tmp_path, [f"{side}/{c}/a.png" for side in ("train", "valid", "test") for c in "ab"])
    dataset = load(tmp_path)
    (only,) = splits(dataset, DatasetSettings("folder"), 0, 0)
    tops = [
        {dataset.sources[row].name[:-8] for row in rows} for rows in (only.train, only.validation, only.test)
    ]
    assert tops == [{"train"}, {"valid"}, {"test"}]


def test_unlabelled_test_images_give_no_split(tmp_path, write_images):
    dataset = load(write_images(tmp_path, ["train/a/0.png", "train/b/0.png", "test/0.png"]))
    assert dataset.classes == ["a", "b"] and dataset.given_split is None
    assert "test/0.png" in notes(dataset)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "no labelled images"),
        (["a.png", "b.png"], "no labelled images.*a.png"),
        (["train/a.png", "test/b.png"], "no labelled images"),
        (["a/0.heic", "b/0.heic"], "a/0.heic.*Convert"),
        (["cat/0.png", "cat/1.png"], "one class, 'cat', with 2 images.*dataset.root"),
    ],
)
def test_folders_without_two_classes(tmp_path, write_images, names, message):
    with pytest.raises(LvsglsError, match=message):
        load(write_images(tmp_path, names))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "folder"}, "needs dataset.root"),
        ({"name": "scene15", "root": "~no such folder"}, "does not exist"),
        ({"root": "photos"}, "dataset=folder"),
        ({"name": "mnist"}, "one of demo"),
        ({"train": 1.5}, "dataset.train"),
        ({"per_class": 100_000_000}, "dataset.per_class"),
        ({"pattern": "{label}/*"}, "dataset=folder"),
        ({"test": 0}, "dataset.test"),
        ({"train": 0.8, "test": 0.3}, "over 1"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(LvsglsError, match=message):
        load_dataset(DatasetSettings(**settings))


def test_descriptor_arrays(tmp_path):
    for value, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "0.npy", np.full((2, 3, 7), value))
    assert [source.load_array().mean() for source in load(tmp_path, arrays=True).sources] == [0, 1]


def save_arrays(root, place, value=0):
    for index, image in enumerate(sorted(root.rglob("*.png"))):
        path = root / place(image.relative_to(root))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.full((2, 3, 7), index + value))


@pytest.mark.parametrize(
    "place",
    [
        lambda image: image.with_suffix(".npy"),
        lambda image: f"{image}.npy",
        lambda image: "features" / image.relative_to("pets").with_suffix(".npy"),
    ],
)
def test_saved_arrays_follow_their_images(pets, place):
    root = pets.parent
    plain = load(root)
    save_arrays(root, place)
    paired = load(root, arrays=True)
    assert paired.summary == load(root).summary == plain.summary and paired.identity == plain.identity
    assert [source.name for source in paired.sources] == [source.name for source in plain.sources]
    names = sorted(source.name for source in plain.sources)
    assert [s.saved.load_array().mean() for s in paired.sources] == [
        names.index(s.name) for s in paired.sources
    ]
    before = paired.arrays_fingerprint
    save_arrays(root, place, 1)
    assert before != load(root, arrays=True).arrays_fingerprint and not plain.arrays_fingerprint
    os.remove(paired.sources[0].saved.path)  # noqa: PTH107
    with pytest.raises(LvsglsError, match=f"no .npy array for 1 image.*{paired.sources[0].name}"):
        load(root, arrays=True)


@pytest.mark.parametrize("row", ["{0}.png,{1}", "{0}.npy,{1}", "{0},{1}", "{0}.png,{1},{0}.npy"])
def test_saved_arrays_that_a_table_names(pets, row):
    plain = load(pets)
    save_arrays(pets, lambda image: image.with_suffix(".npy"))
    rows = [row.format(f"{c}/{i}", c) for c in ("cat", "dog") for i in range(10)]
    (pets / "t.csv").write_text("\n".join(["path,label,array", *rows]))
    paired = load(pets / "t.csv", arrays=True)
    assert paired.fingerprint == plain.fingerprint
    assert all(source.saved.name == source.name.replace(".png", ".npy") for source in paired.sources)


def test_copies_are_counted_and_their_conflicts_named(tmp_path):
    for index, name in enumerate(["train/a/0", "train/b/1", "test/a/2", "test/b/3"]):
        (tmp_path / name).parent.mkdir(parents=True)
        noise = np.random.default_rng(index).integers(256, size=(12, 12), dtype=np.uint8)
        Image.fromarray(noise).resize((96, 96), Image.BICUBIC).save(tmp_path / f"{name}.png")
    Image.open(tmp_path / "train/a/0.png").save(tmp_path / "test/b/9.jpg", quality=90)
    dataset, exact = load(tmp_path), load_dataset(DatasetSettings("folder", tmp_path, find_copies=False))
    assert (dataset.summary["copies"], dataset.summary["test_copies"], exact.summary["copies"]) == (1, 1, 0)
    assert "conflicting labels: 1 pair, such as train/a/0.png (a) and test/b/9.jpg (b)" in notes(dataset)
    assert dataset.fingerprint != exact.fingerprint


def test_only_deep_pixels_change_the_fingerprint_of_a_plain_set(pets):
    def released(dataset):
        digests = "".join(source.digest for source in dataset.sources)
        return digest_values(digests, dataset.labels, dataset.classes, None, None)

    assert load(pets).fingerprint == released(load(pets))
    Image.fromarray(np.arange(64, dtype=np.uint16).reshape(8, 8) * 60).save(pets / "cat/deep.png")
    assert load(pets).fingerprint != released(load(pets))


def test_a_set_to_score_may_have_one_class(tmp_path, write_images):
    assert load(write_images(tmp_path, ["cat/0.png", "cat/1.png"]), one_class=True).classes == ["cat"]


ROWS = [
    ["cat/0.png", "001", "train", "x"],
    ["cat/1.png", "001", "test", "y"],
    ["dog/0.png", "NA", "train", ""],
]
TABLE = "\n".join(map(",".join, [["path", "label", "split", "group"], *ROWS])) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "sep=;\n" + TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace("/", "\\").replace("001", '"001"'),
        "Our pets,,,\n,,,\n" + TABLE.replace("\n", ",,\n\n") + ",,,\n",
        TABLE.replace("path,label", "File Name,Class").replace("train", "Training").replace(",x", ",z"),
    ],
)
def test_tables_as_spreadsheets_save_them(pets, text):
    (pets / "clean.csv").write_text(TABLE)
    (pets / "saved.csv").write_bytes(text.encode())
    dataset = load(pets / "saved.csv")
    assert described(dataset) == {path: (label, side == "test") for path, label, side, _ in ROWS}
    assert sorted(dataset.groups) == [0, 1, 2]
    assert dataset.fingerprint == load(pets / "clean.csv").fingerprint


def test_which_table_a_folder_uses(pets, tmp_path, write_images):
    (pets / "predictions.csv").write_text(TABLE)
    assert load(pets).classes == ["cat", "dog"] and "predictions.csv" in notes(load(pets))
    (pets / "labels.csv").write_text(TABLE)
    assert load(pets).classes == ["001", "NA"]
    flat = write_images(tmp_path / "flat", ["images/a.png"])
    (flat / "any.csv").write_text(f'label,path\n"a, b",images/a.png\nc,{pets}/cat/0.png')
    assert load(flat).classes == ["a, b", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"cat/0.png,cat\n", "header row"),
        (b"path,label,label\ncat/0.png,a,b\n", "two columns named label"),
        (TABLE.encode("utf-16"), "CSV UTF-8"),
        (b"path,label\ncat/0.png,\ncat/1.png,a,b\n", "(?s)line 2: its label is empty.*line 3: it has more"),
        (b'path,label\ncat/0.png,"a\ncat/1.png,b\n', "quote"),
        (TABLE.replace("test", "tset").encode(), "line 3: its split is 'tset'"),
        (TABLE.replace("test", "").encode(), "empty for cat/1.png"),
        (TABLE.replace("train", "test").encode(), "no training images"),
        (TABLE.replace(",y", ",x").encode(), "1 group on both sides: x"),
        (TABLE.replace("cat/", "cow/").encode(), "(?s)2 inputs.*cow/0.png.*cow/1.png"),
    ],
)
def test_faulty_tables(pets, content, message):
    (pets / "labels.csv").write_bytes(content)
    with pytest.raises(LvsglsError, match=message):
        load(pets)


def test_a_stray_image_does_not_undo_a_split_inside_the_classes(tmp_path, write_images):
    expected = {f"{c}/{side}/0.png": (c, side == "test") for c in "ab" for side in ("train", "test")}
    dataset = load(write_images(tmp_path, [*expected, "a/preview.png"]))
    assert described(dataset) == expected
    assert "a/preview.png" in notes(dataset)


@pytest.mark.parametrize("sides", [("", "test/"), ("val/", "test/"), ("train/", "holdout/")])
def test_half_a_split_never_becomes_classes(tmp_path, write_images, sides):
    write_images(tmp_path, [f"{side}{c}/0.png" for side in sides for c in ("cat", "dog")])
    with pytest.raises(LvsglsError, match="seems to hold classes"):
        load(tmp_path)


def test_a_class_of_trains_may_have_subfolders(tmp_path, write_images):
    write_images(tmp_path, ["train/steam/0.png", "train/electric/0.png", "bus/electric/0.png", "car/0.png"])
    assert load(tmp_path).classes == ["bus", "car", "train"]
