"""Sweeps under joblib and submitit. SLURM's commands are stand-ins that run each task on this machine."""

import os
import pickle
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.config_store import ConfigStore

import lvsgls
from lvsgls.cli.main import main
from lvsgls.sweeps import tasks
from tests.pictures import write_folder

pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
pytest.importorskip("hydra_plugins.hydra_submitit_launcher")

BASE = ["dataset.root=pictures", "dataset.subject=scenes", "encoder=mean", "encoder.grid=2", "report=false"]
SCORES = ["trial", "accuracy", "auc", "dimension", "status"]
MINE = """
import os, signal, time
import numpy as np

def slopes(image, gap=4, fate=""):
    if fate and os.getpid() != int(os.environ["SWEEP_PID"]):
        if fate == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        elif not os.path.exists(fate):
            open(fate, "w").close()
            os.kill(os.getpid(), signal.SIGUSR2)
            time.sleep(30)
    return np.abs(np.dstack([image[gap:, gap:] - image[:-gap, gap:], image[gap:, gap:] - image[gap:, :-gap]]))
"""
SLURM = {
    "srun": 'while [[ $1 == --* ]]; do [[ $1 == --unbuffered ]] || shift; shift; done; exec "$@"',
    "scontrol": "echo 'MaxArraySize            = 2'",
    "squeue": '[[ $SQUEUE_NAMES ]] || for each in "$QUEUE"/*_*; do echo "${each##*/} $(cat "$each")"; done',
    "sbatch": """
        grep -q 'partition=nowhere' "$1" && { echo 'sbatch: error: invalid partition' >&2; exit 1; }
        last=$(sed -n 's/.*--array=0-\\([0-9]*\\).*/\\1/p' "$1")
        id=$(( $(ls "$QUEUE" | grep -c script) + 1 )); cp "$1" "$QUEUE/script$id"
        for task in $(seq 0 $last); do
            echo RUNNING > "$QUEUE/${id}_$task"
            ( SLURM_JOB_ID=$id SLURM_ARRAY_JOB_ID=$id SLURM_ARRAY_TASK_ID=$task bash "$QUEUE/script$id"
              echo FAILED > "$QUEUE/${id}_$task" ) > /dev/null 2>&1 &
        done
        echo "Submitted batch job $id"
    """,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWEEP_PID", str(os.getpid()))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(lvsgls.__file__).parents[1]))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_folder(tmp_path / "pictures", each=6)
    Path("mine.py").write_text(MINE)


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (queue := tmp_path / "queue").mkdir()
    for name, text in SLURM.items():
        (queue / name).write_text(f"#!/bin/bash\n{textwrap.dedent(text)}\n")
        (queue / name).chmod(0o755)
    monkeypatch.setenv("QUEUE", str(queue))
    monkeypatch.setenv("SQUEUE_NAMES", "a filter of the user's")
    monkeypatch.setenv("PATH", f"{queue}{os.pathsep}{os.environ['PATH']}")
    return queue


def command(line, output="out"):
    return main([*BASE, "descriptor=mine.py:slopes", f"output={output}", *line.split()])


def table(output="out"):
    return pd.read_csv(f"{output}/results.csv", keep_default_na=False)


def test_local_jobs_outlive_a_killed_one_and_tell_only_their_trials(capfd):
    assert command("descriptor.fate=killed,'' trials=2 hydra/launcher=local") == 1
    out, err = capfd.readouterr()
    assert "HYDRA" not in out + err
    assert [line[:5] for line in err.splitlines() if line.startswith("[")] == [
        f"[{n}/4]" for n in (1, 2, 3, 4)
    ]
    killed, others = (table()[(table()["descriptor.fate"] == "killed") == side] for side in (True, False))
    assert killed.error.str.contains("was killed").tolist() == [True, True]
    assert command("trials=2", "serial") == 0
    assert others.auc.astype(float).tolist() == table("serial").auc.tolist()
    assert not Path("out/launcher").exists()


def test_slurm_splits_arrays_and_waits_past_a_killed_job_and_a_time_out(slurm, capfd):
    line = "descriptor.fate=killed,late,'',mine.py hydra/launcher=slurm hydra.launcher.mem_per_cpu=2G"
    assert command(f"{line} hydra.launcher.timeout_min=5") == 1
    errors = table().set_index("descriptor.fate").error
    assert errors[""] == errors["mine.py"] == ""
    assert "was killed" in errors["killed"]
    assert "timeout_min" in errors["late"]
    assert ".png" not in capfd.readouterr().err
    first, second = ((slurm / f"script{number}").read_text() for number in (1, 2))
    assert "--array=0-1" in first
    assert "--dependency=afterany:1" in second
    assert "--mem-per-cpu=2G" in first
    assert "--mem=" not in first


def test_slurms_refusal_is_an_error_and_no_failed_trial(slurm, capsys):
    assert command("hydra/launcher=slurm hydra.launcher.partition=nowhere") == 2
    assert "invalid partition" in capsys.readouterr().err
    assert not list(Path("out").glob("jobs/*"))


def test_submitit_on_this_machine_finds_a_killed_job_and_resumes(capsys):
    assert command("descriptor.fate=killed,'' hydra/launcher=submitit_local") == 1
    assert sorted(table().status) == ["failed", "ok"]
    assert command("descriptor.fate=killed,''") == 0
    assert "1 finished trial found" in capsys.readouterr().err


def test_objects_run_cache_and_resume_as_in_one_process(capsys):
    notebook = {"__name__": "__main__", "np": np, "lvsgls": lvsgls}
    cell = """
        import threading
        POWER, LOCK = 2, threading.Lock()
        def squares(image, gap=3):
            return np.dstack([image[gap:, gap:] - image[:-gap, gap:], image[gap:, gap:] - image[gap:, :-gap]]) ** POWER
        class Spread(lvsgls.Encoder):
            scale: float = 2.0
            def encode(self, descriptors):
                with LOCK:
                    return self.scale * descriptors.std(axis=(0, 1))
    """
    exec(textwrap.dedent(cell), notebook)
    Path("imported.py").write_text(MINE)
    sys.path.append(str(Path.cwd()))
    imported = __import__("imported")
    Path("imported.py").write_text(
        MINE.replace("np.abs", "np.zeros_like")
    )  # the notebook has not reloaded it
    parts = {"descriptor": [notebook["squares"], imported.slopes], "encoder": notebook["Spread"]}

    def sweep(*overrides):
        return lvsgls.sweep(*BASE[:2], "report=false", *overrides, **parts)

    try:
        launched, serial = sweep("hydra/launcher=local", "output=out"), sweep("output=serial")
        capsys.readouterr()
        sweep("output=out")
        assert "2 finished trials found" in capsys.readouterr().err
        pd.testing.assert_frame_equal(launched[SCORES], sweep("output=fresh", "cache=false")[SCORES])
    finally:
        del sys.modules["imported"]
    assert launched.status.tolist() == ["ok", "ok"]
    assert serial.filter(like="cache_misses").sum(axis=None) == 0
    assert serial.filter(like="cache_hits").sum(axis=None) > 0


def test_an_object_that_cannot_be_sent_is_refused():
    notebook = {"__name__": "__main__", "numbers": (number for number in range(3))}
    exec("def plain(image): return image[..., None] if numbers else None", notebook)
    with pytest.raises(lvsgls.LvsglsError, match="cannot be sent to another process"):
        lvsgls.sweep(*BASE, "output=out", "hydra/launcher=local", descriptor=notebook["plain"])
    assert not Path("out/launcher").exists()


def test_a_task_holds_its_own_job_alone_and_lists_no_images(monkeypatch):
    sizes = {}

    def run_first(launcher, progress):
        path = progress.folder.path
        sizes[len(progress.jobs)] = (path / "task-0.pickle").stat().st_size + len(
            pickle.dumps(progress.folder)
        )
        assert len(list(path.glob("data-*"))) == 1
        with monkeypatch.context() as patch:
            patch.setattr("lvsgls.sweeps.runner.load_dataset", None)
            tasks.TaskFolder(path)(0, "0")
        progress.update()

    monkeypatch.setattr("lvsgls.sweeps.execution._run_under_plugin", run_first)
    for count in (2, 20):
        command(f"seed=range({count}) hydra/launcher=local", f"out{count:02}")
        assert table(f"out{count:02}").status.tolist() == ["ok"]
    assert sizes[20] < 1.1 * sizes[2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("mem_per_cpu=50M", "hydra.launcher.mem_per_cpu gives it 0.2 GB"),
        ("mem_per_cpu=lots", "is no size"),
        ("mem_per_cpu=2G mem_gb=8", "not both"),
        ("nodes=2", "must be 1"),
        ("timeout_min=0", "at least 1"),
    ],
)
def test_a_dry_run_refuses_what_slurm_could_not_run(settings, message, capsys):
    typed = " ".join(f"hydra.launcher.{each}" for each in settings.split())
    assert command(f"dry_run=true hydra/launcher=slurm {typed}") == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_dry_run_compares_each_job_with_mem_gb(monkeypatch, capsys):
    monkeypatch.setattr("lvsgls.sweeps.runner.Runner.budget", lambda *_: tasks.Budget(20e9, "Lower it.", {}))
    assert command("dry_run=true hydra/launcher=slurm") == 2
    assert "hydra.launcher.mem_gb" in capsys.readouterr().err
    assert command("dry_run=true hydra/launcher=slurm hydra.launcher.mem_gb=19") == 0


def test_slurm_is_looked_for_before_anything_is_written(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert command("hydra/launcher=slurm") == 2
    assert "sbatch" in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("launcher", "extra"),
    [("local", "joblib"), ("joblib", "joblib"), ("slurm", "slurm"), ("submitit_local", "slurm")],
)
def test_a_missing_extra_is_named(launcher, extra, monkeypatch, capsys):
    command("dry_run=true")  # Hydra looks for its plugins once
    for name in ("joblib", "submitit_slurm", "submitit_local"):
        monkeypatch.delitem(ConfigStore.instance().repo["hydra"]["launcher"], f"{name}.yaml")
    assert command(f"hydra/launcher={launcher}") == 2
    assert f"pip install '.[{extra}]'" in capsys.readouterr().err
