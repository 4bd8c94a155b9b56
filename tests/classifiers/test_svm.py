import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import lvsgls
from lvsgls.classifiers import svm
from lvsgls.classifiers.sparse_gram import gram_matrix


def blobs(count, dimension, classes, spread=1.0, seed=0):
    generator = np.random.default_rng(seed)
    labels = np.r_[np.arange(classes), generator.integers(0, classes, count - classes) ** 2 % classes]
    rows = generator.normal(size=(classes, dimension))[labels] + spread * generator.normal(
        size=(count, dimension)
    )
    return rows / np.sqrt(dimension), labels


def assert_like_liblinear(rows, labels, cost):
    ours = lvsgls.LinearSVM(C=cost, tolerance=1e-4).fit(rows, labels)
    theirs = LinearSVC(C=cost, dual=False, tol=1e-9).fit(rows, labels)
    margins = ours.raw_scores(rows)
    margins = margins[:, 1] - margins[:, 0] if margins.shape[1] == 2 else margins
    np.testing.assert_allclose(margins, theirs.decision_function(rows), atol=0.01)


@given(st.integers(6, 80), st.integers(3, 200), st.integers(2, 5), st.sampled_from([0.1, 1.0, 10.0]))
def test_solves_liblinears_problem(count, dimension, classes, cost):
    assert_like_liblinear(*blobs(count, dimension, classes), cost)


def test_solves_it_through_working_sets():
    assert_like_liblinear(*blobs(1200, 150, 20, spread=1.5), 10.0)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_primal_and_the_dual_agree(monkeypatch, classes):
    rows, labels = blobs(200, 12, classes, spread=2)
    model = lvsgls.LinearSVM(tolerance=1e-4).fused([5, 7], [1.0, 3.0])
    dual = model.fit(rows, labels).raw_scores(rows)
    monkeypatch.setattr(svm, "_FEW_ROWS", 0)
    np.testing.assert_allclose(model.fit(rows, labels).raw_scores(rows), dual, atol=0.02)


def test_fusion_is_concatenation_of_scaled_channels():
    rows, labels = blobs(60, 30, 3)
    first, second = (part / np.sqrt(np.square(part).sum(1).mean()) for part in np.split(rows, [10], axis=1))
    joined = np.hstack([first, 2 * second])
    fused = lvsgls.LinearSVM(C=1, tolerance=1e-4).fused([10, 20], [1, 4]).fit(rows, labels)
    plain = lvsgls.LinearSVM(C=1, tolerance=1e-4).fit(joined, labels)
    np.testing.assert_allclose(fused.raw_scores(rows), plain.raw_scores(joined), atol=2e-3)


def test_learned_weights_favour_the_informative_channel():
    rows, labels = blobs(150, 60, 5, spread=2.5)
    noise = np.random.default_rng(1).normal(size=(150, 40))
    weights = (
        lvsgls.LinearSVM().fused([40, 60], "auto").fit(np.hstack([noise, rows]), labels).chosen()["weights"]
    )
    assert weights[1] >= 4 * weights[0]


def test_the_chosen_cost_follows_the_scale_of_the_rows():
    rows, labels = blobs(90, 200, 3, spread=3)
    small, large = (lvsgls.LinearSVM().fit(scale * rows, labels).chosen()["C"] for scale in (1, 1000))
    assert large < small / 1000


def test_one_image_a_class_and_constant_columns_give_finite_scores():
    rows = np.array([[1.0, 0, 5], [0, 1, 5], [0, 0, 5]])
    assert lvsgls.LinearSVM().fit(rows, ["a", "b", "c"]).predict(rows).tolist() == ["a", "b", "c"]
    assert np.isfinite(lvsgls.LinearSVM().fit(0 * rows, [0, 1, 1]).decision_function(rows)).all()


@pytest.mark.parametrize("shape", [(128, 1), (129, 1025), (200, 9000)])
def test_the_gram_matrix_of_sparse_rows(shape):
    values = np.random.default_rng(0).normal(size=(shape[0], shape[1] + 3)).astype(np.float32)
    rows = np.where(abs(values) > 1.4, values, 0)[:, 3:]
    np.testing.assert_allclose(gram_matrix(rows), rows @ rows.T, rtol=1e-5, atol=1e-3)


def test_is_an_estimator():
    check_estimator(lvsgls.LinearSVM(), on_skip=None)
