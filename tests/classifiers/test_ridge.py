import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import check_estimator

from lvsgls import Ridge
from lvsgls.classifiers import svm
from tests.classifiers.test_svm import blobs


@pytest.mark.parametrize("few_rows", [4000, 0], ids=["dual", "primal"])
@pytest.mark.parametrize("classes", [2, 4])
def test_solves_scikit_learns_problem_but_for_the_gains(monkeypatch, classes, few_rows):
    monkeypatch.setattr(svm, "_FEW_ROWS", few_rows)
    rows, labels = blobs(200, 12, classes, spread=2)
    rows -= rows.mean(axis=0)  # so that the dual's penalty on the bias moves no other coefficient
    ours, theirs = Ridge(C=2).fit(rows, labels), RidgeClassifier(0.25).fit(rows, labels)
    coefficients = np.diff(ours.coef_, axis=0) if classes == 2 else ours.coef_ / ours.gains_[:, None]
    np.testing.assert_allclose(coefficients, np.atleast_2d(theirs.coef_), atol=1e-3)


def test_the_gains_give_a_varied_class_its_rows_back():
    generator = np.random.default_rng(0)
    means = generator.normal(size=(10, 400)) * np.repeat([0.15, 0.4], 5)[:, None]
    labels = np.arange(2200) % 10
    rows = means[labels] + generator.normal(size=(2200, 400))
    model = Ridge().fit(rows[:200], labels[:200])
    assert model.gains_[:5].min() > model.gains_[5:].max()
    scores = model.raw_scores(rows[200:])
    scaled, plain = (np.mean(each.argmax(axis=1) == labels[200:]) for each in (scores, scores / model.gains_))
    assert scaled > plain + 0.01


def test_repeated_rows_and_a_huge_cost_are_solved():
    rows, labels = blobs(300, 3, 3, spread=0.05)
    assert Ridge(C=1e12).fit(np.tile(rows, (2, 1)), np.tile(labels, 2)).score(rows, labels) == 1


def test_it_is_an_estimator():
    check_estimator(Ridge(), on_skip=None)
