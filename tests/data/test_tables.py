"""Tables and lists as public sets ship them."""

import json
import subprocess
import sys

import openpyxl
import pytest
from hypothesis import given, strategies as st

from lvsgls.core.errors import LvsglsError
from lvsgls.data.roles import _connected
from tests.data.found import CLASSES, ROWS, grouped, held_out, labels, load, notes, readings

SIDES = ("train", "test")


def lines(form, only=None):
    """A line for each image, or each of one side. n numbers its class, and p its patient of two images."""
    return [
        form.format(
            c=c, i=i, side=side, p=f"{c}-{i // 2}", n=CLASSES.index(c), k=k + 1, odd=i % 2, even=1 - i % 2
        )
        for k, (c, i, side) in enumerate(ROWS)
        if only in (None, side)
    ]


def classes(form, label="{c}"):
    return dict(zip(lines(form), lines(label), strict=True))


def pairs(form):
    names = lines(form)
    return {frozenset(names[k : k + 2]) for k in range(0, len(names), 2)}


FLAT = "{c}{i}.png"


def test_ids_beside_parts(write_set):
    """As HAM10000."""
    form = "part_{odd}/{c}{i}.png"
    root = write_set(
        lines(form), {"meta.csv": ["lesion_id,image_id,dx,age", *lines("{p},{c}{i},{c},4{odd}{k}")]}
    )
    by_column, by_folder = readings(root, "may be the folders")
    assert by_folder.classes == ["part_0", "part_1"]
    for dataset in (
        by_column,
        load(root / "meta.csv", path=2, label="dx"),
        load(root, path="image_id", label=3, group="1"),
    ):
        assert (labels(dataset), grouped(dataset)) == (classes(form), pairs(form))
        assert set(dataset.columns) == {"lesion_id", "group", "age"}
    assert load(root, label="dx", group="none").groups is None


def test_ids_that_fit_two_files(write_set):
    root = write_set(
        lines("images/{c}{i}.png") + lines("small/{c}{i}.png"),
        {"labels.csv": ["id,label", *lines("{c}{i},{c}")]},
    )
    options = readings(root, "More than one file fits 24 rows")
    assert [labels(option) for option in options] == [classes(f"{top}/{FLAT}") for top in ("images", "small")]


@pytest.mark.parametrize(
    ("form", "header", "row"),
    [
        ("train/{c}{i}.tif", "id,label", "{c}{i},{c}"),  # PCam
        ("img/{k}.png", ",id,breed", "{k},{k},{c}"),
        ("{c}/{i}.png", "filename,label", "{i}.png,{c}"),
        ("data/{c}/{i}.png", "path;class", r"C:\Users\me\data\{c}\{i}.png;{c}"),
        ("img/{c} {i}.png", "", "{c} {i}.png\t{c}"),
        ("img/{c}.{i}.png", "# made in 2020", "{c}.{i}  {c}"),
        ("img/{c}{i}.png", "Bild Klasse", "{c}{i}.jpg {c}"),
        ("img/{c}{i}.png", "", "{c},img/{c}{i}.png"),
    ],
)
def test_a_table_with_one_reading(write_set, form, header, row):
    root = write_set(lines(form), {"truth.csv": [header, *lines(row)]})
    assert labels(load(root)) == labels(load(root / "truth.csv")) == classes(form)


def test_one_hot_tables_in_each_side(write_set):
    """As Roboflow exports."""
    form = "{side}/{c}{i}.png"
    texts = {
        f"{side}/_classes.csv": ["filename, bus, car, van"]
        + [f"{c}{i}.png, " + ", ".join(str(int(c == o)) for o in CLASSES) for c, i, at in ROWS if at == side]
        for side in SIDES
    }
    dataset = load(write_set(lines(form), texts))
    assert (labels(dataset), held_out(dataset), dataset.columns) == (
        classes(form),
        set(lines(form, "test")),
        {},
    )


def test_rows_that_are_not_one_hot_are_named(write_set):
    rows = [
        f"{c}{i}.png," + ",".join(str(float(c == o or (c, i) == ("car", 1))) for o in CLASSES)
        for c, i, _ in ROWS
    ]
    options = readings(
        write_set(lines(FLAT), {"t.csv": ["image,bus,car,van", *rows]}), "not one-hot.*line 11"
    )
    assert options[0].classes == ["0.0", "1.0"]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_metadata_in_each_side(write_set, suffix):
    """As Hugging Face's image folders. Both sides use the same file names."""
    form, texts = "{side}/{p}.png", {}
    for side in SIDES:
        records = [
            {"file_name": f"{c}-{i // 2}.png", "label": CLASSES.index(c)} for c, i, at in ROWS if at == side
        ]
        texts[f"{side}/metadata.{suffix}"] = {
            "jsonl": list(map(json.dumps, records)),
            "json": [json.dumps(records, indent=1)],
            "csv": ["file_name,label", *lines("{p}.png,{n}", side)],
        }[suffix]
    dataset = load(write_set(lines(form), texts))
    assert (labels(dataset), held_out(dataset)) == (classes(form, "{n}"), set(lines(form, "test")))


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("{Side}Images.txt", "{c}/{i}.png"),  # MIT Indoor
        ("meta/{side}.txt", "{c}/{i}"),  # Food-101
        ("{side}_list.txt", "images/{c}/{i}.png {n}"),
        ("splits/{side}.csv", "{c}/{i}.png,{c}"),
    ],
)
def test_lists_of_paths_give_the_split(write_set, name, row):
    form = "images/{c}/{i}.png"
    texts = {name.format(side=side, Side=side.title()): lines(row, side) for side in SIDES}
    dataset = load(write_set([*lines(form), "images/bus/more.png"], texts | {"meta/classes.txt": CLASSES}))
    assert (labels(dataset), held_out(dataset)) == (classes(form), set(lines(form, "test")))
    assert "images/bus/more.png" in notes(dataset)


def test_several_splits_are_each_offered(write_set):
    """As DTD."""
    form, row = "images/{c}/{c}_{i}.png", "{c}/{c}_{i}.png"
    texts = {"labels/labels_joint_anno.txt": lines(row + " {c}")}
    for number, sides in ((1, SIDES), (2, SIDES[::-1])):
        texts |= {
            f"labels/{name}{number}.txt": lines(row, side)[1:]
            for name, side in zip(SIDES, sides, strict=True)
        }
        texts[f"labels/val{number}.txt"] = lines(row)[:2]
    root = write_set(lines(form), texts)
    options = readings(root, "Several tables or lists")
    assert all(labels(option) == classes(form) for option in options)
    assert [held_out(option) for option in options[:2]] == [
        set(lines(form, side)[1:]) for side in SIDES[::-1]
    ]
    assert load(root, table="train1.txt,val1.txt,test1.txt").fingerprint == options[0].fingerprint
    assert options[0].given_validation.sum() == 2 and held_out(options[-1]) is None


def test_lists_that_are_keyed_by_id(write_set):
    """As CUB."""
    form = "images/{c}/{i}.png"
    texts = {
        "images.txt": lines("{k} {c}/{i}.png"),
        "image_class_labels.txt": lines("{k} {n}"),
        "train_test_split.txt": lines("{k} {even}"),
        "bounding_boxes.txt": lines("{k} 1 2 3 4"),
    }
    dataset = load(write_set(lines(form), texts))
    assert (labels(dataset), held_out(dataset)) == (classes(form), set(lines(form, "test")))


def test_lists_with_several_columns_beside_trimaps(write_set):
    """As Oxford Pets."""
    form, row = "images/{c}_{i}.jpg", "{c}_{i} {n} 1 {n}"
    texts = {
        "annotations/list.txt": ["#Image CLASS-ID SPECIES BREED ID", "#ID: 1:37 Class ids", *lines(row)],
        "annotations/trainval.txt": lines(row, "train"),
        "annotations/test.txt": lines(row, "test"),
    }
    root = write_set(lines(form) + lines("annotations/trimaps/{c}_{i}.png"), texts)
    found = [(labels(option), held_out(option)) for option in readings(root, "More than one file")]
    assert (classes(form, "{n}"), set(lines(form, "test"))) in found
    dataset = load(root, pattern="images/{label}_*.jpg")
    assert (labels(dataset), held_out(dataset)) == (classes(form), set(lines(form, "test")))


def test_a_competition(write_set):
    form = "{side}_images/{c}{i}.png"
    texts = {
        "train.csv": ["id_code,diagnosis", *lines("{c}{i},{n}", "train")],
        "test.csv": ["id_code", *lines("{c}{i}", "test")],
        "sample_submission.csv": ["id_code,diagnosis", *lines("{c}{i},0", "test")],
    }
    dataset = load(write_set(lines(form), texts))
    assert labels(dataset) == dict(zip(lines(form, "train"), lines("{n}", "train"), strict=True))
    assert held_out(dataset) is None and "12 unlabelled test images" in notes(dataset)


def test_a_table_of_labels_joins_lists_of_sides(write_set):
    texts = {"labels.csv": ["path,label", *lines(FLAT + ",{c}")]} | {
        f"{s}.txt": lines("{c}{i}", s) for s in SIDES
    }
    dataset = load(write_set(lines(FLAT), texts))
    assert (labels(dataset), held_out(dataset)) == (classes(FLAT), set(lines(FLAT, "test")))


def test_a_table_beside_class_folders(write_set):
    form = "{c}/{c}{i}.png"
    root = write_set(lines(form))
    plain = load(root)
    (root / "out.csv").write_text(
        "\n".join(["path,label,score,score bus,score car", *lines(form + ",{odd},1,1,1")])
    )
    (root / "some.csv").write_text("\n".join(["file,note", *lines(FLAT + ",{k}")[:20]]))
    assert load(root).fingerprint == plain.fingerprint and "Not used: out.csv, some.csv" in notes(load(root))
    (root / "some.csv").write_text("\n".join(["file,Patient ID,kind", *lines(FLAT + ",{p},{n}")]))
    assert (labels(load(root)), grouped(load(root))) == (classes(form), pairs(form))
    assert load(root, table="none").fingerprint == plain.fingerprint


def test_a_table_with_no_header(write_set):
    """As ELPV."""
    root = write_set(
        lines("images/" + FLAT), {"labels.csv": lines("images/{c}{i}.png  {n}.0      type{odd}")}
    )
    by_second, by_third = readings(root, "no header row")
    assert (by_second.classes, by_third.classes) == (["0.0", "1.0", "2.0"], ["type0", "type1"])
    assert set(by_second.columns["column_3"]) == {"type0", "type1"}


def test_elpv_as_shipped(shared):
    dataset = load(shared / "data/elpv/labels.csv", path=1, label=2)
    assert (len(dataset), len(dataset.classes), dataset.summary["copies"]) == (420, 4, 0)


@pytest.mark.parametrize(
    "heading", ["patient_id", "PatientID", "subject", "Slide No.", "video", "lesion_id", "video_file"]
)
def test_repeating_ids_are_the_group(write_set, heading):
    root = write_set(
        lines(FLAT), {"t.csv": [f"path,label,patient_age,{heading}", *lines(FLAT + ",{c},{odd},{p}")]}
    )
    assert grouped(load(root)) == pairs(FLAT)


@pytest.mark.parametrize(
    ("heading", "value"), [("patient_id", "{k}"), ("subject", "{n}"), ("lesion_type", "{p}")]
)
def test_other_columns_are_no_group(write_set, heading, value):
    dataset = load(
        write_set(lines(FLAT), {"t.csv": [f"path,label,{heading}", *lines(f"{FLAT},{{c}},{value}")]})
    )
    assert dataset.groups is None and list(dataset.columns) == [heading]


@given(st.lists(st.tuples(*[st.sampled_from(["", "1", "2", "3", "4", "5"])] * 2), min_size=1, max_size=12))
def test_several_columns_of_ids_tie_exactly_the_rows_that_a_chain_joins(rows):
    reach = [
        {j for j, other in enumerate(rows) if any(a == b != "" for a, b in zip(row, other, strict=True))}
        for row in rows
    ]
    for _ in rows:
        reach = [set().union(*(reach[j] for j in near)) for near in reach]
    merged = _connected([list(column) for column in zip(*rows, strict=True)])
    assert [{j for j, other in enumerate(merged) if other == name != ""} for name in merged] == reach


@pytest.mark.parametrize(
    ("heading", "train", "test"),
    [
        ("partition", "train", "test"),
        ("x", "TRAIN", "dev"),
        ("Usage", "Training", "PublicTest"),
        ("is_valid", "False", "True"),
        ("is_train", "1", "0"),
    ],
)
def test_a_column_of_split_names_is_the_split(write_set, heading, train, test):
    rows = [f"{c}{i}.png,{c},{(train, test)[i % 2]}" for c, i, _ in ROWS]
    root = write_set(lines(FLAT), {"t.csv": [f"path,label,{heading}", *rows]})
    assert held_out(load(root)) == set(lines(FLAT, "test"))
    assert held_out(load(root, split="none")) is None


def test_a_split_that_parts_patients_is_refused(write_set):
    root = write_set(lines(FLAT), {"t.csv": ["path,label,patient,part", *lines(FLAT + ",{c},{p},{side}")]})
    regrouped, ungrouped = readings(root, "12 groups on both sides")
    assert (held_out(regrouped), grouped(regrouped), grouped(ungrouped)) == (None, pairs(FLAT), None)


def test_a_column_of_folds(write_set):
    root = write_set(lines(FLAT), {"t.csv": ["path,label,kfold", *lines(FLAT + ",{c},{odd}")]})
    dataset = load(root)
    assert dataset.given_folds.tolist() == [str(int(source.name[3]) % 2) for source in dataset.sources]
    assert dataset.fingerprint != load(root, fold="none").fingerprint


def test_merged_cells(write_set):
    rows = [f"{c}{i}.png,{c},{'' if i % 2 else f'{c}{i}'}" for c, i, _ in ROWS]
    root = write_set(lines(FLAT), {"t.csv": ["path,label,group", *rows]})
    assert grouped(load(root)) == pairs(FLAT)
    assert len(grouped(load(root, fill_down=False))) == 24
    (root / "t.csv").write_text("\n".join(["path,label,group", *rows]).replace(",van0", ",bus0"))
    assert [len(grouped(option)) for option in readings(root, "empty cells")] == [11, 23]


def test_a_workbook_with_a_title_merged_cells_and_a_sheet_for_each_side(write_set):
    root, book = write_set(lines(FLAT)), openpyxl.Workbook()
    book.active.append(["About this study"])
    for side in SIDES:
        sheet = book.create_sheet(side.title())
        for row in (["Our images"], [], ["File name", "Class", "Patient"]):
            sheet.append(row)
        for c, i, at in ROWS:
            if at == side:
                sheet.append([f"{c}{i}", CLASSES.index(c), f"{side}{c}{i // 4}"])
        for top in range(4, 16, 2):
            sheet.merge_cells(f"C{top}:C{top + 1}")
    book.save(root / "study.xlsx")
    for dataset in (load(root), load(root / "study.xlsx")):
        assert (labels(dataset), held_out(dataset)) == (classes(FLAT, "{n}"), set(lines(FLAT, "test")))
        assert sorted(map(len, grouped(dataset))) == [2] * 12


def test_missing_files_can_be_left_out(write_set):
    root = write_set(lines(FLAT)[1:], {"t.csv": ["id,label", *lines("{c}{i},{c}")]})
    assert len(readings(root, "Cannot find 1 input of t.csv: bus0")[0]) == 23


def test_a_file_counts_once_and_has_one_label(write_set):
    root = write_set(lines(FLAT), {"t.csv": ["path,label", *lines(FLAT + ",{c}"), "bus0.png,bus"]})
    assert len(load(root)) == 24
    (root / "t.csv").write_text("\n".join(["path,label", *lines(FLAT + ",{c}"), "bus0.png,car"]))
    with pytest.raises(LvsglsError, match=r"bus0\.png has the conflicting labels bus, car"):
        load(root)


def test_a_table_that_lies_elsewhere(write_set, monkeypatch):
    root = write_set(lines("images/" + FLAT), {"meta/t.csv": ["id,label", *lines("{c}{i},{c}")]})
    assert labels(readings(root / "meta/t.csv", "names images")[0]) == classes("images/" + FLAT)
    monkeypatch.chdir(root)
    assert labels(load("images", table="meta/t.csv")) == classes(FLAT)


def test_an_unknown_column_is_named_with_the_choices(write_set):
    root = write_set(lines(FLAT), {"t.csv": ["path,label,patient", *lines(FLAT + ",{c},{p}")]})
    with pytest.raises(LvsglsError, match="Did you mean patient"):
        load(root, group="patiant")


def test_plain_folders_need_no_pandas(pets):
    (pets / "README.txt").write_text("Photos\nof\n2 pets\n")
    code = "import sys; from tests.data.found import load; load(sys.argv[1], find_copies=False)"
    result = subprocess.run(
        [sys.executable, "-c", f"{code}; print('pandas' in sys.modules)", pets],
        cwd=__file__.rsplit("tests", 1)[0],
        capture_output=True,
        text=True,
    )
    assert result.stdout == "False\n"


def test_lists_of_held_out_images_leave_the_rest_to_train(write_set):
    form = "{c}/{i}.png"
    dataset = load(write_set(lines(form), {"testing_list.txt": lines(form, "test")[::2]}))
    assert (labels(dataset), held_out(dataset)) == (classes(form), set(lines(form, "test")[::2]))


def test_a_list_for_each_fold(write_set):
    form = "{c}/{i}.png"
    dataset = load(write_set(lines(form), {f"fold{k}.txt": lines(form)[k::4] for k in range(4)}))
    assert dataset.given_folds.tolist() == [str(int(source.name[4]) % 4) for source in dataset.sources]


def test_ids_as_a_spreadsheet_alters_them(write_set):
    root = write_set(lines("Img/{k:04d}.png"), {"t.csv": ["id,label", *lines("img/{k},{c}")]})
    assert labels(load(root)) == classes("Img/{k:04d}.png")
    assert len(load(root, exclude="0001.png")) == 23


def test_a_table_does_not_vouch_for_folders_with_two_readings(write_set):
    form = "site{odd}/{c}/{c}{i}.png"
    root = write_set(lines(form), {"t.csv": ["file,site", *lines(FLAT + ",{odd}")]})
    assert labels(readings(root, "same subfolders")[0]) == classes(form)


def test_bare_lists_beside_labels_in_names(write_set):
    form = "images/{c}_{i}.png"
    root = write_set(lines(form), {f"{side}.txt": lines("{c}_{i}", side) for side in SIDES})
    first = readings(root, "Cannot tell")[0]
    assert (labels(first), held_out(first)) == (classes(form), set(lines(form, "test")))
