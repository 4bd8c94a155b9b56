import threading

import pandas as pd
import pytest

from lvsgls.descriptors.sift import SIFT
from lvsgls.encoders.lsc import LSC
from lvsgls.sweeps import image_pass, sharing
from lvsgls.sweeps.runner import Runner

LVS = "descriptor=lvs descriptor.step=4 descriptor.size=2"
IMAGES = 24


def calls_of(monkeypatch, cls, name):
    calls, method = [], getattr(cls, name)

    def counted(*arguments):
        calls.append(threading.get_ident())
        return method(*arguments)

    monkeypatch.setattr(cls, name, counted)
    return calls


def assert_same_scores(first, second, keys):
    scores = first.filter(regex=r"^(accuracy|auc|ratio(_apart)?$|chosen\.)").columns
    first, second = (each.set_index([*keys, "trial"]).sort_index()[scores] for each in (first, second))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("mirror", [False, True])
def test_encoders_that_learn_share_one_pass_and_equal_configurations_one_codebook(sweep, monkeypatch, mirror):
    line = f"{LVS} encoder.words=16 descriptor.rule=A,B,C trials=3 mirror={mirror}"
    apart = sweep(f"{line} cache=false", output="apart")
    described, learned = calls_of(monkeypatch, SIFT, "compute"), calls_of(monkeypatch, LSC, "learn")
    assert_same_scores(sweep(line), apart, ["descriptor.rule"])
    assert len(learned) == 2 * 3
    sampled = 3 * apart["count.train_images"][0]
    assert len(described) <= (IMAGES + sampled) * (1 + mirror) + 2 * 3  # some are measured first


def test_a_pass_takes_only_what_it_has_room_for(sweep, monkeypatch):
    line = f"{LVS} encoder.words=8,16 trials=3"
    apart = sweep(f"{line} cache=false", output="apart")
    monkeypatch.setattr(image_pass, "_MOST_CHANNELS", 2)
    assert_same_scores(sweep(line), apart, ["encoder.words"])


def test_a_codebook_that_cannot_be_learned_fails_its_job_alone(cli):
    outcome = cli(
        f"dataset.root=pictures dataset.min_side=null report=false output=out {LVS} encoder.words=8,90000,16 trials=2"
    )
    assert "too few for 90000 words" in outcome.err
    statuses = pd.read_csv("out/results.csv").groupby("encoder.words").status.agg(set)
    assert statuses.to_dict() == {8: {"ok"}, 16: {"ok"}, 90000: {"failed"}}


def test_ratio_jobs_share_their_base(sweep, monkeypatch):
    line = f"{LVS} study=ratio descriptor.type=A,B,C trials=2"
    apart = sweep(f"{line} cache=false", output="apart")
    described = calls_of(monkeypatch, SIFT, "compute")
    assert_same_scores(sweep(line), apart, ["descriptor.type"])
    assert len(described) <= 2 * IMAGES + 4


def test_trials_run_side_by_side_only_where_memory_allows(sweep, monkeypatch):
    line, runs = (
        "descriptor=hog encoder.grid=2 trials=5 threads=2",
        calls_of(monkeypatch, Runner, "_run_trial"),
    )
    together = sweep(line)
    assert [thread == threading.get_ident() for thread in runs] == [False] * 4 + [True]
    runs.clear()
    monkeypatch.setattr(sharing, "memory_limit", lambda: 1000)
    sweep(line, output="tight")
    assert set(runs) == {threading.get_ident()}
    assert_same_scores(together, sweep(f"{line} cache=false", output="apart"), [])
