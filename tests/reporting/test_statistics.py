import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.ablations import ablation
from lvsgls.reporting.intervals import corrected_t_test, holm
from lvsgls.reporting.results import load_results
from lvsgls.reporting.statistics import compare
from tests.reporting.fabricate import write_sweep


@given(st.integers(2, 30), st.integers(0, 1000))
def test_without_overlap_it_is_scipys_paired_test(n, seed):
    first, second = np.random.default_rng(seed).normal(size=(2, n))
    ours, scipys = corrected_t_test(first - second, 0), stats.ttest_rel(first, second)
    assert (ours.p, ours.low, ours.high) == pytest.approx((scipys.pvalue, *scipys.confidence_interval()))


def test_the_correction_on_a_worked_example():
    # Mean 3 and variance 2.5, so the error is sqrt((1/5 + 1/5) * 2.5) = 1 and t = 3, on 4 degrees of freedom.
    test = corrected_t_test([1, 2, 3, 4, 5], 0.2)
    assert (test.difference, test.low, test.high) == pytest.approx((3, 3 - 2.776445, 3 + 2.776445), abs=1e-6)
    assert test.p == pytest.approx(0.039942, abs=1e-6)


@pytest.mark.parametrize("differences", [[2.0], [0.0, 0.0], [0.3 - 0.2, 0.1, 0.1]])
def test_no_spread_claims_no_significance(differences):
    test = corrected_t_test(differences, 1)
    assert test.difference == pytest.approx(differences[0])
    assert np.isnan([test.p, test.low, test.high]).all()


def test_holm_on_a_worked_example():
    adjusted = holm([0.01, 0.04, math.nan, 0.03, 0.005, 0.9])
    assert adjusted == pytest.approx([0.04, 0.09, math.nan, 0.09, 0.025, 0.9], nan_ok=True)
    assert list(holm([0.6, 0.7])) == [1, 1]


@pytest.fixture
def results(tmp_path):
    data = {"dataset": ["scene15", "caltech101"], "descriptor": ["hog", "sift_cell"]}
    write_sweep(tmp_path, data | {"encoder": ["mean"]}, trials=4)
    return load_results(write_sweep(tmp_path, data | {"encoder": ["glc", "gls"], "encoder.grid": [2, 4, 6]}))


def test_trials_pair_by_split_and_use_the_split_sizes(results):
    hog = results.query("dataset == 'scene15' and descriptor == 'hog'")
    gls = hog[(hog["encoder"] == "gls") & (hog["encoder.grid"] == 4)]["accuracy"].to_numpy()
    mean = hog[hog["encoder"] == "mean"]["accuracy"].to_numpy()[:3]
    shuffled = hog.sample(frac=1, random_state=0).assign(trial=0)
    test = compare(shuffled, "encoder=gls encoder.grid=4", {"encoder": "mean"})
    assert vars(test) == pytest.approx(vars(corrected_t_test(gls - mean, 2985 / 1500)))


@pytest.mark.parametrize("typed", ["encoder.power=1.0", "encoder.power=1", "encoder.power=1e0", "label=1.0"])
def test_a_number_selects_its_rows_however_it_is_typed(tmp_path, typed):
    grid = {"encoder.power": [0.5, 1.0]}
    results = load_results(
        write_sweep(tmp_path, grid, derive=lambda own: {"label": str(own["encoder.power"])})
    )
    assert ablation(results, typed)["label"].tolist() == ["0.5"]


def test_each_row_meets_its_own_reference(results):
    table = ablation(results, "encoder=mean")
    assert len(table) == 24
    assert set(table["against"]) == {"encoder=mean"}
    built_in = table["encoder"].map({"glc": 6, "gls": 11}) + np.log1p(table["encoder.grid"].astype(float))
    assert np.abs(table["difference"] - built_in).max() < 1.2
    assert list(table["p_holm"]) == list(holm(table["p"]))


def test_by_default_a_large_sweep_changes_one_setting_at_a_time(results):
    table = ablation(results).query("dataset == 'scene15'")
    assert Counter(table["against"]) == {"encoder=mean": 6, "encoder.grid=2": 2, "descriptor=hog": 1}


def test_repeats_of_one_split_are_one_pair(tmp_path):
    table = ablation(load_results(write_sweep(tmp_path, {"encoder": ["mean", "gls"]}, split="given")))
    assert list(table["n"]) == [1]
    assert table["p_holm"].isna().all()


def test_impossible_comparisons_are_explained(results):
    base = "descriptor=hog,encoder=mean,dataset="
    with pytest.raises(LvsglsError, match="share no split"):
        compare(results, base + "scene15", base + "caltech101")
    with pytest.raises(LvsglsError, match="average over: dataset, descriptor"):
        compare(results, "encoder=mean", "encoder=gls")
    with pytest.raises(LvsglsError, match="Choose from: mean, glc, gls"):
        ablation(results, "encoder=means")
    with pytest.raises(LvsglsError, match="SETTING=VALUE"):
        ablation(results, "mean")
