import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lvsgls
from lvsgls.studies import records
from lvsgls.sweeps import memory, runner
from tests.pictures import stripes, texture, write_folder

GLS = "descriptor=hog encoder=gls encoder.grid=2"
LVS = "descriptor=lvs descriptor.step=4 encoder.words=16"
FOLDER = "dataset.root=pictures dataset.min_side=null report=false output=out"


def test_a_sweep_has_a_row_for_each_configuration_and_trial_on_shared_splits(sweep):
    results = sweep("-m descriptor=hog encoder=mean,gls encoder.grid=1,2 trials=2")
    assert len(results.groupby(["encoder", "encoder.grid", "trial"])) == len(results) == 8
    assert (results.status == "ok").all()
    assert results.groupby("trial").split.nunique().tolist() == [1, 1]
    assert results.split.nunique() == 2
    assert (
        results[["overall_accuracy", "dimension", "time.extract", "time.compile", "chosen.encoder.pca"]]
        .notna()
        .all(axis=None)
    )


def test_descriptors_and_decompositions_are_shared(sweep, monkeypatch):
    from lvsgls.descriptors.hog import HOG

    calls, compute = [], HOG.compute
    monkeypatch.setattr(HOG, "compute", lambda self, image: calls.append(1) or compute(self, image))
    line = "descriptor=hog encoder.grid=1,2 encoder.displacements=none,axes encoder.maps=2 encoder.pca=3,6 trials=2"
    assert sweep(line).filter(like="decompositions").sum().item() == 2 * 2 * 2
    assert len(calls) <= 24 + 2  # an image or two are measured first
    calls.clear()
    before = {path: path.stat().st_mtime_ns for path in Path("out/jobs").rglob("*")}
    sweep(line)
    assert not calls
    assert before == {path: path.stat().st_mtime_ns for path in Path("out/jobs").rglob("*")}


def test_other_settings_join_an_output_and_changed_images_supersede_it(sweep):
    first = sweep(GLS)
    assert len(sweep(f"{GLS} descriptor.cell=4")) == 2
    original = Path("pictures/a/0.png").read_bytes()
    Image.fromarray(stripes(0, 99)).save("pictures/a/0.png")
    changed = sweep(GLS)
    assert len(changed) == 1
    assert changed["data.fingerprint"][0] != first["data.fingerprint"][0]
    assert len(pd.read_csv("out/superseded.csv")) == 2
    Path("pictures/a/0.png").write_bytes(original)
    assert len(sweep(GLS)) == 2


@pytest.mark.parametrize("method", [GLS, LVS])
def test_file_names_and_threads_change_nothing(sweep, method):
    def margins(output):
        return np.concatenate([np.load(path)["margin"] for path in sorted(Path(output).glob("jobs/*/*.npz"))])

    sweep(f"{method} trials=2 threads=1 cache=false")
    for path in list(Path("pictures").glob("*/*")):
        path.rename(path.with_stem(str(100 - int(path.stem))))
    sweep(f"{method} trials=2 threads=3", output="renamed")
    np.testing.assert_array_equal(margins("out"), margins("renamed"))


@pytest.mark.parametrize("method", [GLS, LVS])
def test_shuffled_labels_score_at_chance_with_every_image_stored_twice(sweep, method):
    shutil.rmtree("pictures")
    for seed, label in enumerate(np.random.default_rng(0).permutation(np.repeat(list("abcd"), 30))):
        Path("pictures", label).mkdir(parents=True, exist_ok=True)
        for copy in "xy":
            Image.fromarray(stripes(seed % 4 * 0.78, seed)).save(f"pictures/{label}/{seed}{copy}.png")
    assert abs(sweep(f"{method} trials=4 dataset.train=0.5").accuracy.mean() - 25) < 11


def test_a_sweep_killed_at_random_moments_resumes_to_the_same_results(sweep, monkeypatch, tmp_path):
    line = "descriptor=hog,lvs encoder=gls,lsc encoder.words=16 encoder.displacements=none trials=8"
    expected = sweep(line, output="whole")
    monkeypatch.setenv("LVSGLS_CACHE", str(tmp_path / "fresh"))
    command = [sys.executable, "-m", "lvsgls", *f"{FOLDER} dataset.subject=scenes {line}".split()]
    generator, finished = random.Random(0), []
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        ) as process:
            any(line.startswith("[") for line in process.stderr)  # waits for a trial to finish
            time.sleep(generator.uniform(0, 0.1))
            process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
        finished.append(len(list(Path("out").glob("jobs/*/*.json"))))
    assert 0 < finished[0] < 32
    columns = ["descriptor", "encoder", "trial", "accuracy", "overall_accuracy", "dimension"]
    pd.testing.assert_frame_equal(sweep(line)[columns], expected[columns])


def test_a_full_disk_is_reported_and_the_sweep_resumes(cli, monkeypatch):
    def write_until_full(output, record, details):
        if record.trial == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        records.write_record(output, record, details)

    with monkeypatch.context() as patch:
        patch.setattr(runner, "write_record", write_until_full)
        outcome = cli(f"{FOLDER} {GLS} trials=3")
    assert outcome.code != 0
    assert "No space left" in outcome.err
    assert "output=out" in outcome.err
    assert "2 finished trials" in cli(f"{FOLDER} {GLS} trials=3").err


def test_failed_jobs_become_rows_and_the_rest_go_on(cli):
    outcome = cli(f"{FOLDER} descriptor=sift encoder.words=9000,8,8000")
    results = pd.read_csv("out/results.csv").set_index("encoder.words")
    assert outcome.code == 1
    assert results.status.to_dict() == {8: "ok", 8000: "failed", 9000: "failed"}
    assert "too few for 8000 words" in results.error[8000]
    assert "too few for 8000" in outcome.err
    assert "too few for 9000" in outcome.err


def test_all_unreadable_images_are_named_at_once(cli):
    for name in ("a/1", "b/9", "c/20"):
        path = Path(f"pictures/{name}.png")
        path.write_bytes(path.read_bytes()[:300])
    outcome = cli(f"{FOLDER} {GLS}")
    assert outcome.code != 0
    assert all(f"{name}.png" in outcome.err for name in ("a/1", "b/9", "c/20"))


def test_a_dry_run_lists_the_jobs_and_writes_nothing(cli):
    outcome = cli(f"{FOLDER} descriptor=hog encoder.grid=1,2,3 dry_run=true")
    assert outcome.out.count("1 of 1 trials to run") == 3
    assert "Memory" in outcome.out
    assert not Path("out").exists()


def test_a_job_that_cannot_fit_is_refused_before_any_job_runs(cli, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2e9)
    outcome = cli(f"{FOLDER} descriptor=hog encoder.grid=2,400")
    assert outcome.code == 2
    assert "Lower encoder.grid" in outcome.err
    assert not Path("out").exists()


@pytest.mark.parametrize(("launcher", "plugin"), [("local", "joblib"), ("submitit_local", "submitit")])
def test_launchers_give_the_serial_table(sweep, launcher, plugin):
    pytest.importorskip(f"hydra_plugins.hydra_{plugin}_launcher")
    line, columns = (
        "descriptor=hog encoder=glc,gls encoder.grid=2 trials=2 cache=false",
        ["encoder", "trial", "accuracy", "dimension"],
    )
    pd.testing.assert_frame_equal(
        sweep(f"{line} hydra/launcher={launcher}")[columns], sweep(line, output="serial")[columns]
    )


def test_editing_a_users_function_or_its_helper_is_never_stale(cli):
    def dimension():
        command = [
            sys.executable,
            "-m",
            "lvsgls",
            *FOLDER.split(),
            "descriptor=custom",
            "descriptor.function=mine.py:describe",
            "encoder=mean",
            "encoder.grid=1",
        ]
        subprocess.run(command, check=True, capture_output=True)
        return pd.read_csv("out/results.csv").encoded_dimension.tolist()

    source = "import numpy, sizes\ndef describe(image): return numpy.dstack([image**p for p in range(1, {})])"
    Path("sizes.py").write_text("def count(image): return 3")
    Path("mine.py").write_text(source.format("sizes.count(image)"))
    assert dimension() == [2]
    Path("sizes.py").write_text(
        "def count(image): return 3 if len(image) > 99 else 4"
    )  # the same on the probe
    assert dimension() == [3]
    Path("mine.py").write_text(source.format(5))
    assert dimension() == [4]


def test_saved_arrays_go_through_lvs_gls_and_the_coders(sweep):
    for number, path in enumerate(list(Path("pictures").glob("*/*.png"))):
        np.save(
            path.with_suffix(".npy"),
            texture(7, 8 * 6, number).reshape(7, 8, 6) + "abc".index(path.parent.name),
        )
        path.unlink()
    results = sweep(
        "descriptor=arrays,lvs descriptor.base=arrays encoder=glc,lsc,fisher,vlad encoder.words=8 encoder.grid=1"
    )
    assert len(results) == 8
    assert (results.query("descriptor == 'arrays' and encoder == 'glc'").accuracy == 100).all()


def test_arrays_beside_their_images_keep_the_rows_of_both(sweep):
    for number, path in enumerate(list(Path("pictures").glob("*/*.png"))):
        np.save(path.with_suffix(".npy"), texture(7, 8 * 6, number).reshape(7, 8, 6))
    assert set(sweep("descriptor=hog,arrays encoder=mean encoder.grid=1").descriptor) == {"hog", "arrays"}


def test_a_link_that_leads_elsewhere_supersedes_the_earlier_rows(sweep):
    Path("pictures").rename("first")
    Path("pictures").symlink_to("first")
    sweep("descriptor=hog encoder.grid=1,2")
    Path("pictures").unlink()
    Path("pictures").symlink_to(write_folder(Path("second"), each=9))
    assert sweep(GLS)["data.images"].tolist() == [27]


def test_a_data_set_that_moved_counts_each_trial_once(cli, monkeypatch):
    write_folder(Path("here/scene15"))
    write_folder(Path("there/scene15"), each=9)
    for place, images in (("here", 24), ("there", 27), ("here", 24)):
        monkeypatch.setenv("LVSGLS_DATA", place)
        assert cli(f"dataset=scene15 dataset.train=5 {GLS} report=false output=out").code == 0
        assert pd.read_csv("out/results.csv")["data.images"].tolist() == [images]


def test_a_stored_job_keeps_its_folder_and_gains_the_settings_that_it_predates(cli):
    shutil.copytree(Path(__file__).with_name("stored"), "out")
    (stored,) = lvsgls.load_results("out").to_dict("records")
    assert (stored["accuracy"], stored["encoder.intra"]) == (31.25, False)
    line = "dataset.per_class=4 descriptor=sift encoder=fisher encoder.words=2 report=false output=out"
    assert cli(line).code == 0
    assert pd.read_csv("out/results.csv").job.tolist() == ["af85a11764d0"]
    assert cli(f"{line} encoder.intra=false,true dataset.min_side=null,200").code == 0
    assert pd.read_csv("out/results.csv").job.value_counts().tolist() == [1] * 4
