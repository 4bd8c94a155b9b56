import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import pdist

import lvsgls
from lvsgls.descriptors.distances import METRICS
from tests.naive import lvs as naive


def histograms(rows, cols, dimension):
    generator = np.random.default_rng(0)
    values = generator.random((rows, cols, dimension), np.float32) * (
        generator.random((rows, cols, dimension)) > 0.3
    )
    values[0, :2] = 0
    return values


@pytest.mark.parametrize("type", "ABC")
@pytest.mark.parametrize("rule", "ABC")
@pytest.mark.parametrize("size", [2, 3, 4])
def test_the_papers_variants_follow_equation_1(size, rule, type):
    sift = histograms(size + 1, 11, 128)
    np.testing.assert_allclose(
        lvsgls.lvs(sift, size, rule, type), naive.lvs(sift, size, rule, type), atol=1e-5
    )


@pytest.mark.parametrize("metric", METRICS)
@given(
    st.integers(2, 4),
    st.integers(0, 2),
    st.integers(0, 17),
    st.integers(1, 7),
    st.sampled_from(["none", "l1", "l1.5", "l2"]),
)
def test_any_shape_metric_and_normalization(metric, size, taller, wider, half, normalization):
    array = histograms(size + taller, size + wider, 2 * half + 2 * (metric == "cosine"))
    settings = {"size": size, "rule": "B", "type": 2, "metric": metric, "normalization": normalization}
    np.testing.assert_allclose(lvsgls.lvs(array, **settings), naive.lvs(array, **settings), atol=3e-5)


@pytest.mark.parametrize(("metric", "name"), [("l2", "euclidean"), ("l1", "cityblock"), ("cosine", "cosine")])
def test_rule_c_is_scipys_pdist(metric, name):
    region = np.random.default_rng(1).normal(size=(5, 5, 24))
    np.testing.assert_allclose(
        lvsgls.lvs(region, 5, metric=metric)[0, 0], pdist(region.reshape(25, 24), name), rtol=1e-5
    )


def test_explicit_pairs_and_parts_keep_their_order():
    array, settings = (
        histograms(5, 9, 9),
        {"rule": [[8, 0], [2, 6], [0, 1]], "type": [[8, 0, 3], [1], [1, 2]]},
    )
    np.testing.assert_allclose(lvsgls.lvs(array, **settings), naive.lvs(array, **settings), atol=1e-6)


def test_the_rules_have_the_stated_numbers_of_pairs():
    counts = [[lvsgls.lvs(histograms(4, 4, 3), size, rule).shape[2] for size in (2, 3, 4)] for rule in "ABC"]
    assert counts == [[4, 12, 24], [6, 20, 42], [6, 36, 120]]


def test_joint_sift_concatenates_row_major():
    array = histograms(5, 7, 6)
    np.testing.assert_array_equal(lvsgls.joint_sift(array), naive.joint(array, 3))


@pytest.mark.parametrize(
    ("array", "settings", "message"),
    [
        (np.ones((2, 9, 8)), {}, "at least 3 x 3"),
        (np.ones((4, 4, 9)), {"type": "B"}, "128"),
        (np.ones((4, 4, 9)), {"type": 2}, "do not divide"),
        (np.ones((4, 4, 9)), {"type": [[9]]}, "element 9"),
        (np.ones((4, 4, 9)), {"rule": [[0, 9]]}, "from 0 to 8"),
        (np.ones((4, 4, 9)), {"metric": "L2"}, "l2, l1, chi2"),
        (-np.ones((4, 4, 9)), {"metric": "chi2"}, "negative"),
        (np.full((4, 4, 9), np.inf), {}, "infinite"),
        (None, {}, "rows, cols, d"),
    ],
)
def test_refusals_name_the_cause(array, settings, message):
    with pytest.raises(lvsgls.LvsglsError, match=message):
        lvsgls.lvs(array, **settings)
