import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import lvsgls
from lvsgls.data import sources
from tests.pictures import write_folder


def test_the_bare_command_ranks_the_methods_on_the_demo(cli):
    outcome = cli("")
    (folder,) = Path("outputs").iterdir()
    means = pd.read_csv(folder / "results.csv").groupby("label").accuracy.mean()
    assert means["HOG + mean"] + 5 < means["HOG + GLC"] < means["HOG + GLS"] - 5 < 95
    assert means["LVS + LSC"] > 30
    assert "±" in outcome.out
    assert (folder / "report.html").exists()
    assert list(folder.glob("figures/*.png"))


def test_report_merges_sweeps(sweep, cli):
    for grid in (1, 2):
        sweep(f"descriptor=hog encoder.grid={grid}", output=f"grid{grid}")
    assert cli("report grid1 grid2 output=both plot.x=encoder.grid").code == 0
    assert "encoder.grid" in Path("both/report.html").read_text()


def test_a_saved_model_predicts_the_trials_labels_in_a_new_process(sweep):
    sweep("descriptor=lvs descriptor.step=4 encoder.words=16 save_model=true")
    command = [sys.executable, "-m", "lvsgls", "predict", "out", "pictures"]
    labels = pd.read_csv(io.StringIO(subprocess.check_output(command, text=True))).set_index("path").label
    details = np.load(next(Path("out").glob("jobs/*/*.npz")))
    assert [labels[f"pictures/{name}"] for name in details["names"]] == details["classes"][
        details["predicted"]
    ].tolist()


def test_a_model_of_all_images_writes_odd_class_names_as_text(cli):
    write_folder(Path("odd"), classes=("001", "=sum", "a_b & 5%"))
    assert cli("dataset.root=odd descriptor=hog save_model=all report=false output=out").code == 0
    (model,) = Path("out/models").iterdir()
    assert lvsgls.load_model(model).classes_.tolist() == ["001", "=sum", "a_b & 5%"]
    assert cli(f"predict {model} odd output=labels.csv").code == 0
    written = pd.read_csv("labels.csv", dtype=str)
    assert written.label.value_counts().to_dict() == {"001": 8, "'=sum": 8, "a_b & 5%": 8}


def test_predict_replaces_only_its_own_tables(sweep, cli):
    sweep("descriptor=hog save_model=true")
    Path("labels.csv").write_text(truth := "path,label\npictures/a/0.png,a\n")
    assert cli("predict out pictures output=labels.csv").code == 2
    assert Path("labels.csv").read_text() == truth
    assert [cli("predict out pictures output=new.csv").code for _ in range(2)] == [0, 0]


def test_a_sweeps_models_can_be_told_apart(cli):
    printed = cli(
        "dataset.root=pictures descriptor=hog encoder.grid=1,2 save_model=true report=false output=out"
    ).out
    older, newer = (line.split()[1] for line in printed.splitlines() if line.startswith("Model"))
    assert [lvsgls.load_model(path).encoder.grid for path in (older, newer)] == [1, 2]
    assert printed.index(older) < printed.index("grid=1)") < printed.index(newer) < printed.index("grid=2)")
    for first, second in ((older, newer), (newer, older)):
        os.utime(first, (2, 2))
        os.utime(second, (1, 1))
        assert f"{first}, {second}" in cli("predict out pictures").err


def test_a_users_function_may_use_numbas_cache(tmp_path):
    (tmp_path / "jitted.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef two(): return 2\n"
        "def describe(image): return two() * image[..., None]"
    )
    program = "import lvsgls; lvsgls.Custom('jitted.py:describe').probe()"
    for _ in ("compiles", "loads"):
        assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False).returncode == 0


def test_a_function_may_take_images_of_one_size_only(cli):
    Path("small.py").write_text("def describe(image): return image[: 48 // (len(image) < 99), :, None]")
    line = "dataset.root=pictures descriptor=custom descriptor.function=small.py:describe report=false"
    assert cli(f"{line} dataset.min_side=null").code == 0
    assert "The descriptor describe failed: ZeroDivisionError" in cli(line).err


def test_cache_shows_and_clears_only_its_own_files(sweep, cli, monkeypatch):
    monkeypatch.setenv("LVSGLS_CACHE", "pictures/..")
    sweep("descriptor=hog")
    assert " 0 files" not in cli("cache").out
    assert cli("cache clear").code == 0
    assert " 0 files" in cli("cache").out
    assert Path("out/results.csv").exists()


def test_help_lists_the_choices_without_heavy_imports():
    program = """
import atexit, sys
atexit.register(lambda: print({"numba", "hydra", "sklearn"} & set(sys.modules)))
import lvsgls.__main__
"""
    printed = subprocess.check_output([sys.executable, "-c", program, "--help"], text=True)
    assert all(word in printed for word in ("self_similarity", "lvs_fig4", "save_model", "set()"))


def test_predict_labels_what_it_can_and_names_the_rest(sweep, cli, monkeypatch):
    monkeypatch.setattr("lvsgls.cli.predict._RETRIED_AT_ONCE", 5)
    sweep("descriptor=hog save_model=true")
    whole = cli("predict out pictures")
    Path("pictures/a/cut.png").write_bytes(Path("pictures/a/0.png").read_bytes()[:80])
    Image.new("L", (2, 2)).save("pictures/b/tiny.png")
    part = cli("predict out pictures")
    assert (whole.code, part.code) == (0, 1)
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(one.out)) for one in (whole, part)), atol=1e-3)
    assert all(text in part.err for text in ("2 of 26", "a/cut.png", "b/tiny.png"))
    assert cli("predict out pictures output=labels.csv").code == 1
    assert cli("predict out pictures/a/cut.png output=labels.csv").code == 2
    assert len(pd.read_csv("labels.csv")) == 24


def test_predict_reads_each_good_image_once(sweep, cli, monkeypatch):
    sweep("descriptor=hog save_model=true")
    read, names = sources.read_image, []
    monkeypatch.setattr(sources, "read_image", lambda path, *rest: names.append(path) or read(path, *rest))
    assert cli("predict out pictures").code == 0
    assert len(names) == len(set(names)) == 24


def test_a_name_that_starts_with_a_tilde_need_not_be_a_home(sweep, cli):
    sweep("descriptor=hog save_model=true")
    assert cli("predict out pictures output=~labels.csv").code == 0
    assert len(pd.read_csv("./~labels.csv")) == 24
    assert "is not a folder" in cli("--config-dir ~nowhere").err
