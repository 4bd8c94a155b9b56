"""format1/ and format1_fusions/ are result folders as release 0.3.0 wrote them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import lvsgls
from lvsgls.studies.record_migrations import from_format_1
from lvsgls.studies.records import read_records

STORED = Path(__file__).with_name("format1")
SMALL = "dataset.per_class=4 dataset.max_side=64 report=false output=out"
COMMANDS = [
    "descriptor=hog encoder=mean encoder.grid=1 trials=2",
    "descriptor=lvs descriptor.base=hog encoder.words=8 classifier=svm",
    "descriptor=pixel_patches encoder.words=2 encoder.descriptor_pca=4",
    "study=ratio ratio.images=6 ratio.queries=20",
]


@pytest.fixture(autouse=True)
def out(cli):
    shutil.copytree(STORED, "out")


def test_it_opens_whole(cli):
    assert cli("report out").code == 0
    before, after = (
        pd.read_csv(folder / "results.csv").sort_values(["job", "trial"], ignore_index=True)
        for folder in (STORED, Path("out"))
    )
    assert after["encoder.layers"].dropna().tolist() == [3]  # which was used, though 1 was recorded
    kept = before.columns.drop("encoder.layers")
    pd.testing.assert_frame_equal(after[kept], before[kept])
    assert after.query("study == 'accuracy'").macro_f1.notna().all()
    assert len(lvsgls.load_predictions(lvsgls.load_results("out"))) == 6 * 16


@pytest.mark.parametrize("command", COMMANDS)
def test_its_finished_trials_do_not_run_again(cli, command):
    assert "; 0 to run" in cli(f"{SMALL} {command}").err
    assert len(pd.read_csv("out/results.csv")) == 7


def test_self_similarity_had_a_sharpness_of_one():
    settings = {"dataset": "demo", "descriptor": "self_similarity", "descriptor.radius": 12}
    assert from_format_1({"settings": settings, "inputs": {}})["settings"]["descriptor.sharpness"] == 1


def test_more_trials_join_their_configuration(cli):
    assert cli(f"{SMALL} {COMMANDS[0]} trials=3").code == 0
    results = lvsgls.load_results("out").query("encoder == 'mean'")
    assert sorted(lvsgls.summarize(results).n) == [2, 3]


@pytest.mark.parametrize(
    ("channels", "has_changed"),
    [
        ("[hog:mean,sift_cell:mean]", False),
        ("[hog:mean,sift_cell:mean] weights=auto", True),
        ("[hog:mean,sift:lsc] encoder.words=8", True),
    ],
)
def test_only_the_fusions_that_have_changed_are_superseded(cli, channels, has_changed):
    shutil.rmtree("out")
    shutil.copytree(STORED.with_name("format1_fusions"), "out")
    assert len(lvsgls.load_results("out")) == 3
    command = f"{SMALL} encoder.grid=1 channels={channels}"
    assert ["; 0 to run" in cli(command).err for _ in range(2)] == [not has_changed, True]
    assert list(map(len, read_records(Path("out")))) == ([2, 2] if has_changed else [3, 0])
