from pathlib import Path

import pandas as pd
import pytest

import lvsgls

SMALL = {"dataset": {"root": Path("pictures"), "min_side": None}, "report": False}


def test_keywords_give_the_command_lines_table(sweep):
    typed = sweep(
        "descriptor=hog encoder=mean,lsc encoder.grid=1,2 encoder.pyramid=[1,2] encoder.words=8 trials=2"
    )
    results = lvsgls.sweep(
        "dataset.subject=scenes",
        descriptor="hog",
        encoder=["mean", lvsgls.LSC(words=8)],
        encoder__grid=range(1, 3),
        encoder__pyramid=(1, 2),
        trials=2,
        output=Path("python"),
        **SMALL,
    )
    assert results.attrs["output"] == "python"
    columns = ["encoder", "trial", "auc", "job"]
    pd.testing.assert_frame_equal(results[columns], typed[columns], check_dtype=False)


def test_channels_and_weights_take_plain_lists(cli):
    results = lvsgls.sweep(channels=["hog:mean", (lvsgls.SiftCell(), "glc")], weights=[1, 2], **SMALL)
    assert results[["descriptor", "weights"]].to_numpy().tolist() == [["hog+sift_cell", "[1,2]"]]


def test_mistakes_raise_and_failed_trials_warn(cli, capsys):
    with pytest.raises(lvsgls.LvsglsError, match=r"Did you mean encoder\.grid"):
        lvsgls.sweep(descriptor="hog", encoder__gird=2, **SMALL)
    with pytest.warns(UserWarning, match="too few for 9000 words"):
        results = lvsgls.sweep(descriptor="sift", encoder__words=[8, 9000], verbose=False, **SMALL)
    assert results.status.tolist() == ["ok", "failed"]
    assert capsys.readouterr() == ("", "")


def test_a_dry_run_gives_the_jobs(cli):
    jobs = lvsgls.sweep(descriptor="hog", encoder__grid=[1, 2], dry_run=True, **SMALL)
    assert jobs.trials_to_run.tolist() == [1, 1]
    assert (jobs.memory_gb > 0).all()
    assert not Path("outputs").exists()


def test_what_a_kill_left_is_cleared_and_nothing_else(sweep):
    Path("out/jobs/old").mkdir(parents=True)
    ours, theirs = Path(f"out/jobs/old/.{'0' * 32}.partial"), Path("out/.thesis.partial")
    for path in (ours, theirs):
        path.write_text("half")
    sweep("descriptor=hog encoder=mean")
    assert (ours.exists(), theirs.exists()) == (False, True)
