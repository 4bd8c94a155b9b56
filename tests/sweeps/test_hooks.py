"""Hydra's callbacks and job settings."""

import json
import logging
import os
import sys
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

import lvsgls
from lvsgls.cli.main import main
from tests.pictures import write_folder

BASE = "dataset.root=pictures dataset.subject=scenes descriptor=hog encoder=mean report=false output=out"
CALLBACK = (
    "+hydra.callbacks.diary._target_=diary.py:Diary +hydra.callbacks.diary.path=${hydra.runtime.cwd}/diary"
)
DIARY = """
import json, os
from hydra.experimental.callback import Callback

class Diary(Callback):
    def __init__(self, path):
        self.path = path
    def note(self, *words):
        with open(self.path, "a") as file:
            print(json.dumps(words), file=file)
    def on_run_start(self, config, **_): self.note("run_start", config.encoder.name)
    def on_run_end(self, config, job_return, **_): self.note("run_end", job_return.status.name)
    def on_multirun_start(self, config, **_): self.note("multirun_start")
    def on_multirun_end(self, config, **_): self.note("multirun_end", os.path.exists(config.output + "/results.csv"))
    def on_job_start(self, config, **_):
        place = os.path.relpath(os.getcwd(), config.hydra.runtime.cwd)
        self.note("job_start", config.encoder.grid, config.label, config.hydra.job.num, os.getenv("GRID"), place)
    def on_job_end(self, config, job_return, **_):
        is_done = job_return.status.name == "COMPLETED"
        self.note("job_end", job_return.cfg.encoder.grid, is_done and "accuracy" in job_return.return_value)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_folder(tmp_path / "pictures", each=6)
    Path("diary.py").write_text(DIARY)


def command(line):
    return main(f"{BASE} {line}".split())


def diary():
    return [json.loads(line) for line in Path("diary").read_text().splitlines()]


def test_a_plain_sweep_makes_no_job_folders_and_no_job_configs(monkeypatch):
    monkeypatch.setattr("lvsgls.config.plan.Plan.job_config", None)
    assert command("encoder.grid=1,2") == 0
    assert [path.name for path in Path("out").iterdir() if path.is_dir()] == ["jobs"]
    assert not list(Path().rglob("*.log"))


def test_one_job_is_a_run():
    assert command(f"encoder.grid=2 {CALLBACK}") == 0
    assert diary() == [
        ["run_start", "mean"],
        ["job_start", 2, "", 0, None, "."],
        ["job_end", 2, True],
        ["run_end", "COMPLETED"],
    ]


@pytest.mark.parametrize("launcher", ["basic", "local"])
def test_each_job_has_its_own_config_folder_and_environment(launcher, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    monkeypatch.setenv("LVSGLS_CACHE", "cache")
    settings = (
        "encoder.grid=1,2 label=g${encoder.grid} hydra.job.chdir=true +hydra.job.env_set.GRID=${encoder.grid} "
        "hydra.sweep.subdir=${label} hydra.output_subdir=.hydra hydra.job.name=paper"
    )
    assert command(f"{settings} {CALLBACK} hydra/launcher={launcher}") == 0
    first, *jobs, last = diary()
    assert (first, last) == (["multirun_start"], ["multirun_end", True])
    assert sorted(jobs) == [
        ["job_end", 1, True],
        ["job_end", 2, True],
        ["job_start", 1, "g1", 0, "1", "out/g1"],
        ["job_start", 2, "g2", 1, "2", "out/g2"],
    ]
    assert yaml.safe_load(Path("out/g2/.hydra/config.yaml").read_text())["encoder"]["grid"] == 2
    assert "accuracy" in Path("out/g2/paper.log").read_text()
    assert list(Path().rglob("cache")) == [Path("cache")]
    assert "GRID" not in os.environ


def test_callbacks_learn_of_a_failure_and_the_sweep_still_ends(monkeypatch):
    monkeypatch.setattr("lvsgls.studies.provenance.Provenance.check", lambda self: 1 / 0)
    assert command(f"encoder.grid=1 hydra.mode=MULTIRUN {CALLBACK.replace('.py:', '.')}") == 1
    sys.modules.pop("diary")
    assert diary()[2:] == [["job_end", 1, False], ["multirun_end", True]]


@pytest.mark.parametrize(
    ("setting", "in_file", "on_screen"),
    [
        ("hydra/job_logging=default", True, True),
        ("hydra.verbose=lvsgls", True, True),
        ("hydra/job_logging=stdout", False, True),
        ("hydra/job_logging=disabled", False, False),
    ],
)
def test_logging_follows_hydra_and_is_then_put_back(setting, in_file, on_screen, capsys):
    ours = logging.getLogger("lvsgls")
    before = logging.root.level, logging.root.handlers.copy(), ours.level, ours.disabled
    assert command(setting) == 0
    assert Path("out/lvsgls.log").exists() == in_file
    assert ("Trial 0" in capsys.readouterr().out) == on_screen
    assert (logging.root.level, logging.root.handlers, ours.level, ours.disabled) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("hydra.mode=RUN encoder.grid=1,2", "hydra.mode=RUN"),
        ("+hydra.callbacks.a._target_=nowhere.Nothing", "hydra.callbacks.a"),
        ("+hydra.callbacks.a.path=x", "needs a _target_"),
        ("hydra.job.num=3", "hydra.job.num is not supported"),
        ("hydra.job.env_copy=[NEVER_SET]", "NEVER_SET"),
        ("hydra.verbose=3", "hydra.verbose"),
        ("-m hydra.sweep.subdir=${nothing}", "nothing"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(settings, message, capsys):
    assert command(settings) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_it_works_inside_another_hydra_application(tmp_path):
    Path("theirs.yaml").write_text("size: 3")
    with initialize_config_dir(str(tmp_path), version_base="1.3"):
        theirs = GlobalHydra.instance().hydra
        lvsgls.sweep(*f"{BASE} {CALLBACK}".split())
        assert GlobalHydra.instance().hydra is theirs
        assert compose("theirs").size == 3
    assert len(diary()) == 4
