import pytest

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.axes import swept_settings
from lvsgls.reporting.results import load_results
from lvsgls.reporting.sweeps import summarize
from lvsgls.studies.records import Record, write_record
from tests.reporting.fabricate import make_record, write_sweep

GRID = {"descriptor": ["hog", "sift_cell"], "encoder.grid": [2, 4]}


def defaults(settings):
    return {"descriptor.step": len(settings["descriptor"]), "encoder.maps": settings["encoder.grid"] ** 2}


@pytest.fixture
def results(tmp_path):
    return load_results(write_sweep(tmp_path, GRID, derive=defaults))


def test_settings_that_follow_from_others_are_not_axes(results):
    assert swept_settings(results) == ["descriptor", "encoder.grid"]
    assert swept_settings(results, ["encoder.maps"]) == ["descriptor", "encoder.maps"]


@pytest.mark.parametrize("gaps", [[1], [1, 3]])
def test_an_inner_part_is_shown_by_its_name_and_not_only_by_its_own_setting(tmp_path, gaps):
    rows = [{"descriptor": "hog"}, {"descriptor": "lvs", "descriptor.metric": "l2"}]
    rows += [{"descriptor": "lvs", "descriptor.metric": "mine", "descriptor.gap": gap} for gap in gaps]
    for settings in rows:
        write_record(tmp_path, Record({"study": "accuracy"} | settings, 0, {}, metrics={"accuracy": 50.0}))
    shown = {"descriptor", "descriptor.metric", *["descriptor.gap"] * (len(gaps) > 1)}
    assert set(swept_settings(load_results(tmp_path))) == shown


def test_a_label_replaces_the_settings_that_it_determines(tmp_path):
    def sizes(settings):
        return {"encoder.pca": "auto" if settings["label"] == "auto" else 100 * settings["encoder.grid"]}

    write_sweep(tmp_path, {"encoder.grid": [2, 4], "label": ["auto", "paper's"]}, derive=sizes)
    assert swept_settings(load_results(tmp_path)) == ["encoder.grid", "label"]


def test_mean_and_sd_are_over_trials_only(results):
    expected = results.groupby(list(GRID))["accuracy"].agg(["mean", "std", "count"])
    assert summarize(results)[["mean", "sd", "n"]].to_numpy() == pytest.approx(expected.to_numpy())


def test_averaging_is_within_each_trial(results):
    expected = results.groupby(["descriptor", "trial"])["accuracy"].mean().groupby("descriptor")
    summary = summarize(results, average=["encoder.grid"])
    assert summary[["mean", "sd", "n"]].to_numpy() == pytest.approx(expected.agg(["mean", "std", "count"]))


def test_averaging_leaves_out_trials_that_lack_a_value(results):
    assert list(summarize(results.iloc[1:], average=["encoder.grid"])["n"]) == [2, 3]


def test_averaging_one_setting_never_merges_the_components(tmp_path):
    write_sweep(tmp_path, {"descriptor": ["hog"], "encoder.grid": [2, 4]})
    write_sweep(tmp_path, {"descriptor": ["sift"], "encoder.grid": [6, 8]})
    assert list(summarize(load_results(tmp_path), average=["encoder.grid"])["descriptor"]) == ["hog", "sift"]


def test_seeds_are_pooled_only_on_request(tmp_path):
    results = load_results(write_sweep(tmp_path, {"seed": [0, 1]}))
    assert list(summarize(results)["n"]) == [3, 3]
    assert list(summarize(results, average=["seed"])["n"]) == [6]


def test_the_survivor_of_a_failed_sweep_keeps_its_name(tmp_path):
    write_record(tmp_path, make_record({"encoder.grid": 2}))
    write_record(tmp_path, make_record({"encoder.grid": 99}, status="failed", metrics={}, data={}))
    assert list(summarize(load_results(tmp_path))["encoder.grid"]) == [2]


def test_wrong_names_are_answered_with_the_choices(results):
    with pytest.raises(LvsglsError, match=r"Did you mean encoder\.grid"):
        summarize(results, average=["encoder.gird"])
    with pytest.raises(LvsglsError, match="Did you mean accuracy"):
        summarize(results, metric="acuracy")
