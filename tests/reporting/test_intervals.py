import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, f1_score

from experiments.simulate_intervals import SCENARIOS, cells, simulate
from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.ablations import ablation
from lvsgls.reporting.intervals import corrected_t_test
from lvsgls.reporting.results import load_results, write_results
from lvsgls.reporting.statistics import compare
from lvsgls.reporting.sweeps import summarize
from lvsgls.reporting.tables import results_table
from lvsgls.reporting.terminal import score_text
from lvsgls.studies.metrics import trial_metrics
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import make_record
from tests.reporting.trials import make_dataset, write_trial

DATA, ALL = make_dataset(), np.arange(80)
MEAN, GLS = {"encoder": "mean"}, {"encoder": "gls"}
QUICK = ("Random: 4 x 60, 10", "Given: the same, 90", "5 folds: 4 x 20 groups", "Macro F1", "Distance ratio")


def width(test):
    return test.high - test.low


@pytest.mark.parametrize(
    "scenario", [one for one in SCENARIOS if one.name.startswith(QUICK)], ids=lambda s: s.name
)
def test_intervals_hold_the_truth_and_are_not_much_too_wide(scenario):
    coverage, widths = np.array(cells(scenario.metric, simulate(scenario, pools=200))).T
    assert coverage.min() >= 91
    assert widths.max() <= 1.3


def test_trials_on_the_same_test_images_add_no_certainty_about_them(tmp_path):
    for trial in range(5):  # by luck, the second method is better on four more of these images
        write_trial(
            tmp_path,
            DATA,
            MEAN,
            ALL,
            (ALL % 8 != 0) & (ALL % 20 != 1) | (trial * 8 == ALL),
            trial,
            salt=trial,
        )
        write_trial(tmp_path, DATA, GLS, ALL, (ALL % 8 != 2) | (trial % 2 * 2 == ALL), trial, salt=trial)
    results = load_results(tmp_path)
    five, one = (compare(rows, GLS, MEAN) for rows in (results, results[results["trial"] == 0]))
    assert five.difference > 4
    assert five.p > 0.3
    assert width(five) > 0.9 * width(one)


def test_a_given_split_gets_an_interval_near_wilsons_and_counts_its_repeats_once(tmp_path):
    data = make_dataset((16, 16))
    for trial in range(5):
        arrays = write_trial(tmp_path, data, GLS, np.arange(32), np.arange(32) % 16 < 13, trial, trained=5000)
    row = summarize(load_results(tmp_path)).iloc[0]
    wilson = 100 * np.array(stats.binomtest(26, 32).proportion_ci(method="wilson"))
    assert (row["mean"], row["n"]) == (81.25, 1)
    assert row["low"] < wilson[0] < wilson[1] < row["high"] < row["low"] + 1.2 * np.ptp(wilson)
    assert "± 0.0" not in results_table(load_results(tmp_path)).text()
    assert "81.2 63.1 to 91.7" in " ".join(score_text(arrays).split())


def test_a_perfect_score_and_equal_predictions_still_have_intervals(tmp_path):
    for settings in (MEAN, GLS):
        write_trial(tmp_path, DATA, settings, ALL, ALL >= 0)
    results = load_results(tmp_path)
    assert summarize(results)["low"].tolist() == pytest.approx([95.3, 95.3], abs=0.3)
    test = compare(results, GLS, MEAN)
    assert test.low < 0 < test.high
    assert test.p == 1


def test_one_deterministic_trial_stands_against_each_of_five(tmp_path):
    write_trial(tmp_path, DATA, MEAN, ALL, ALL % 2 == 0)
    for trial in range(5):
        write_trial(tmp_path, DATA, GLS, ALL, 2 * trial <= ALL, trial)
    test = compare(load_results(tmp_path), GLS, MEAN)
    assert (test.difference, test.n) == (pytest.approx(45), 5)
    assert test.p < 0.001


def test_the_images_of_a_group_count_as_one(tmp_path):
    small, grouped = make_dataset((10, 10)), make_dataset(groups=ALL // 4)
    for data, folder, images in ((small, "small", np.arange(20)), (grouped, "grouped", ALL // 4)):
        write_trial(tmp_path / folder, data, GLS, np.arange(len(data)), images % 3 > 0, trained=10**6)
    ends = [
        summarize(load_results(tmp_path / name))[["low", "high"]].iloc[0] for name in ("small", "grouped")
    ]
    assert list(ends[0]) == pytest.approx(list(ends[1]), abs=0.01)


def test_a_learning_curve_is_compared_on_the_images_that_its_sizes_share(tmp_path):
    for size, right in ((5, ALL % 2 == 0), (10, ALL % 16 != 1)):
        write_trial(
            tmp_path, DATA, {"dataset.train": size}, ALL[size:], right[size:], trained=2 * size, given=False
        )
    (row,) = ablation(load_results(tmp_path)).to_dict("records")
    assert row["against"] == "dataset.train=5"
    assert 0 < row["low"] < row["difference"] < row["high"] < 75


@pytest.mark.parametrize("given", [True, False])
def test_a_csv_alone_gets_the_t_test_only_where_the_test_images_change(tmp_path, given):
    for trial in range(3):
        write_trial(tmp_path, DATA, MEAN, ALL, ALL % 2 == 0, trial, given=given, salt=trial)
        write_trial(tmp_path, DATA, GLS, ALL, 4 * trial <= ALL, trial, given=given, salt=trial)
    write_results(tmp_path)
    results = load_results(tmp_path / "results.csv")
    test, expected = compare(results, GLS, MEAN), corrected_t_test([50, 45, 40], 80 / 400)
    assert test.p == pytest.approx(np.nan if given else expected.p, nan_ok=True)
    assert ("corrected t-test" in results_table(results).caption) != given
    # Release 0.3.0 did not say, and a folder's split that leaves images unused may be a given one.
    assert np.isnan(
        compare(results.drop(columns="data.given_split").assign(**{"data.images": 500}), GLS, MEAN).p
    )


def test_a_trial_pools_its_folds_even_if_each_lacks_a_class(tmp_path):
    data, right = make_dataset((50, 30)), ALL % 3 > 0
    for settings, own in ((GLS, right), (MEAN, right & (ALL % 2 == 0))):
        for fold, test in enumerate((ALL[:10], ALL[10:50], ALL[50:])):
            write_trial(tmp_path, data, settings, test, own[test], trial=fold, given=False)
    results, predicted = load_results(tmp_path), (data.labels + ~right) % 2
    results = results.assign(fold=results["trial"], trial=0)
    for metric, expected in (
        ("accuracy", balanced_accuracy_score(data.labels, predicted)),
        ("macro_f1", f1_score(data.labels, predicted, average="macro")),
    ):
        assert summarize(results, metric)[["mean", "n"]].iloc[1].tolist() == pytest.approx(
            [100 * expected, 1]
        )
    assert compare(results, GLS, MEAN, "auc").p < 0.01
    unfinished = results_table(results.iloc[1:])
    assert len(unfinished.rows) == 1
    assert "lack a fold" in unfinished.caption


def test_a_users_function_is_compared_as_the_same_built_in_metric_is(tmp_path):
    random, data = np.random.default_rng(0), make_dataset((300, 300))
    for settings, rate in ((MEAN, 0.6), (GLS, 0.8)):
        write_trial(tmp_path, data, settings, np.arange(600), random.random(600) < rate)
    results = load_results(tmp_path)
    own = compare(results, GLS, MEAN, lambda truth, predicted: 100 * np.mean(truth == predicted))
    built_in = compare(results, GLS, MEAN, "overall_accuracy")
    assert own.difference == pytest.approx(built_in.difference)
    assert width(own) == pytest.approx(width(built_in), rel=0.25)


def test_the_distance_ratio_is_compared_by_its_queries_images(tmp_path):
    random, images = np.random.default_rng(0), np.repeat(np.arange(20, dtype=np.uint64), 50)
    gaps = random.normal(0, 0.1, 20)
    for rule, ratios in (("A", np.full(1000, 2.0)), ("C", 2 + gaps[images])):
        arrays = {"ratio": ratios, "ratio_apart": ratios, "ratio_random": ratios, "units": images}
        write_record(
            tmp_path,
            make_record({"study": "ratio", "descriptor.rule": rule}, metrics=trial_metrics(arrays)),
            arrays,
        )
    test = compare(load_results(tmp_path), "descriptor.rule=C", "descriptor.rule=A")
    assert (test.low, test.high) == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval(), abs=0.005)


def test_format_1_gives_the_metrics_and_intervals_that_its_predictions_allow(tmp_path):
    data = make_dataset((30, 30, 20))
    for settings, right in ((MEAN, ALL % 2 == 0), (GLS, ALL % 7 > 0)):
        arrays = write_trial(tmp_path / "new", data, settings, ALL, right)
        old = {name: trial_metrics(arrays)[name] for name in ("accuracy", "overall_accuracy")}
        record = make_record(
            {"dataset": "folder"} | settings, metrics=old, counts={"train_images": 400}, data={"images": 400}
        )
        write_record(
            tmp_path / "old",
            record,
            {key: arrays[key] for key in ("classes", "names", "truth", "predicted", "margin")},
        )
    old, new = load_results(tmp_path / "old"), load_results(tmp_path / "new")
    pd.testing.assert_series_equal(old["macro_f1"], new["macro_f1"])
    assert vars(compare(old, GLS, MEAN, "recall.c1")) == pytest.approx(
        vars(compare(new, GLS, MEAN, "recall.c1"))
    )
    with pytest.raises(LvsglsError, match="did not save"):
        summarize(old, "auc")
