import pickle
import subprocess
import sys

import numpy as np
import pytest

from lvsgls.config.configs import opened
from lvsgls.config.plan import make_plan
from lvsgls.encoders.regions import Mean
from lvsgls.reporting.saved import load_arrays
from lvsgls.studies.job import Job
from lvsgls.studies.records import Record, declare_inputs, read_records, write_record
from lvsgls.sweeps import runner as runner_module
from lvsgls.sweeps.runner import Runner
from lvsgls.sweeps.sharing import SharedPasses
from tests.pictures import write_folder

SOURCE = "import numpy, {0}\ndef describe(image): return numpy.dstack([image, image**{0}.POWER])\n"


@pytest.fixture
def make_job(tmp_path):
    root = write_folder(tmp_path / "pictures")

    def make(descriptor, trials=1, grid=1):
        words = [
            f"dataset.root={root}",
            *descriptor,
            "encoder=mean",
            f"encoder.grid={grid}",
            f"trials={trials}",
        ]
        with opened() as configs:
            return make_plan(words, configs).jobs[0]

    return make


@pytest.fixture
def custom(tmp_path, monkeypatch):
    """Writes a function's file and a helper of its own, and gives the descriptor's settings."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    helpers = []

    def write(name):
        helpers.append(f"{name}_helper")
        (tmp_path / f"{name}_helper.py").write_text("POWER = 2")
        (tmp_path / f"{name}.py").write_text(SOURCE.format(f"{name}_helper"))
        return ["descriptor=custom", f"descriptor.function={tmp_path / name}.py:describe"]

    yield write
    for helper in helpers:
        sys.modules.pop(helper, None)


def test_a_worker_files_its_trials_where_the_sweep_looks_unless_the_code_has_changed(
    make_job, custom, tmp_path
):
    runner = Runner(tmp_path / "out")
    descriptors = [custom(name) for name in ("edited", "kept", "retrained")]
    (tmp_path / "retrained_helper.py").write_text(f"POWER = len(open({str(tmp_path / 'weights')!r}).read())")
    (tmp_path / "weights").write_text("..")
    edited, kept, retrained = map(make_job, descriptors)
    for job in (edited, kept, retrained):
        declare_inputs(runner.output, job.inputs(runner.dataset(job)))
    (tmp_path / "edited_helper.py").write_text("POWER = 2 + 1")
    (tmp_path / "weights").write_text("...")
    worker = (
        "import pickle, sys\nrunner, *jobs = pickle.load(sys.stdin.buffer)\nfor job in jobs: runner.run(job)"
    )
    subprocess.run(
        [sys.executable, "-c", worker],
        input=pickle.dumps([Runner(runner.output), kept, retrained, edited]),
        check=True,
    )
    assert runner.is_finished(kept)
    assert "edited_helper.py has changed" in runner.records(edited)[0].error
    assert "weights changed since the sweep began" in runner.records(retrained)[0].error
    assert not read_records(runner.output)[1]


def test_no_trial_is_filed_under_the_code_before_an_edit(make_job, custom, tmp_path):
    runner, job = Runner(tmp_path / "out"), make_job(custom("mine"), trials=2)
    runner.run(job, lambda _: (tmp_path / "mine.py").write_text(SOURCE.format("mine_helper") + "# edited"))
    assert [record.status for record in runner.records(job)] == ["ok", "failed"]
    assert not read_records(runner.output)[1]


def test_a_finished_job_is_built_once_and_its_records_are_read_once(make_job, tmp_path, monkeypatch):
    Runner(tmp_path / "out").run(make_job(["descriptor=hog"], trials=2))
    calls, model, read = [], Job.model, runner_module.read_record
    monkeypatch.setattr(Job, "model", lambda *arguments: calls.append("model") or model(*arguments))
    monkeypatch.setattr(runner_module, "read_record", lambda path: calls.append("read") or read(path))
    runner, job = Runner(tmp_path / "out"), make_job(["descriptor=hog"], trials=2)
    assert all(runner.is_finished(job) for _ in range(3))
    assert calls == ["model", "read", "read"]


def test_one_jobs_crash_in_a_shared_pass_fails_that_job_alone(make_job, tmp_path, monkeypatch):
    def encode_or_crash(self, descriptors, encode=Mean.encode):
        if self.grid == 2:
            raise MemoryError
        return encode(self, descriptors)

    monkeypatch.setattr(Mean, "encode", encode_or_crash)
    runner, jobs = Runner(tmp_path / "out"), [make_job(["descriptor=hog"], grid=grid) for grid in (1, 2)]
    passes = SharedPasses(runner, jobs)
    for job in jobs:
        passes.prepare(job)
        runner.run(job)
    assert [runner.records(job)[0].status for job in jobs] == ["ok", "failed"]


@pytest.mark.parametrize("damage", [lambda b: b"<html>", lambda b: b[:60] + b"\xff" * 20 + b[80:]])
def test_damaged_details_count_as_none(tmp_path, damage):
    write_record(tmp_path, record := Record({}, 0, {}), {"truth": np.arange(9999)})
    path = record.path(tmp_path).with_suffix(".npz")
    path.write_bytes(damage(path.read_bytes()))
    assert load_arrays([record.location]) == {}
