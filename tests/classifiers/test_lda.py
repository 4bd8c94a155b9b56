import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from lvsgls.classifiers.lda import LDA
from lvsgls.classifiers.naive_bayes import NaiveBayesFusion
from lvsgls.classifiers.plda import PLDA
from lvsgls.classifiers.tuning import tuning_folds
from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from tests.naive import gls as naive


def sample(counts=(3, 11, 26, 8), d=6, seed=0):
    """Training rows, labels and test rows."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = rng.normal(5, 1, (len(y), d)) + rng.normal(0, 2 / np.sqrt(d), (len(counts), d))[y]
    return X, y, rng.normal(5, 1, (9, d))


def posteriors(model, rows):
    """The equations' own, before calibration."""
    return softmax(model.log_likelihoods(rows), axis=1)


@given(
    counts=st.lists(st.integers(4, 15), min_size=2, max_size=6),
    case=st.tuples(st.integers(1, 5), st.just(0)) | st.tuples(st.integers(1, 90), st.floats(0.01, 10)),
)
def test_equations_24_to_30(counts, case):
    d, shrinkage = case
    X, y, test = sample(counts, d)
    expected = softmax(naive.plda_log_likelihoods(X, y, test, shrinkage), axis=1)
    assert_allclose(posteriors(PLDA(shrinkage).fit(X, y), test), expected, atol=1e-8)
    assert_allclose(
        posteriors(LDA(shrinkage).fit(X, y), test),
        naive.lda_probabilities(X, y, test, shrinkage),
        atol=1e-8,
    )


def test_lda_agrees_with_scikit_learn():
    X, y, test = sample(counts=(12, 12, 12))
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(X, y)
    assert_allclose(posteriors(LDA(0).fit(X, y), test), theirs.predict_proba(test), atol=1e-9)


@pytest.mark.parametrize("copies", [2, 12])  # both sides of the decomposition
def test_constant_and_repeated_columns_change_nothing(copies):
    X, y, test = sample()
    wide, wide_test = (np.hstack([np.tile(rows, copies), np.ones((len(rows), 1))]) for rows in (X, test))
    fitted = PLDA(0).fit(wide.astype(np.float32), y)
    assert fitted.rank_ == 3
    assert_allclose(posteriors(fitted, wide_test), posteriors(PLDA(0).fit(X, y), test), atol=1e-5)


@pytest.mark.parametrize("kind", [LDA, PLDA])
@pytest.mark.parametrize("shrinkage", [0, 0.1, "auto"])
@pytest.mark.parametrize("counts", [(1, 1, 1), (1, 2, 9)])
def test_one_image_a_class_in_many_dimensions(kind, shrinkage, counts):
    X, y, test = sample(counts, d=500)
    assert np.isfinite(kind(shrinkage).fit(X, y).decision_function(test)).all()
    constant = kind(shrinkage).fit(np.ones_like(X), y)
    assert constant.rank_ == 0
    assert_allclose(posteriors(constant, test), 1 / 3)
    if shrinkage or max(counts) == 1:
        assert_array_equal(kind(shrinkage).fit(X, y).log_likelihoods(X).argmax(axis=1), y)


@pytest.mark.parametrize("d", [6, 30, 300])
def test_partial_fit_equals_fit(d):
    X, y, test = sample(d=d)
    streamed = PLDA(0.1)
    for batch in np.array_split(np.argsort(y), 7):  # the first batches lack most classes
        streamed.partial_fit(X[batch], y[batch], classes=range(4))
        assert streamed.predict(test).max() <= y[batch].max()
    assert_allclose(posteriors(streamed, test), posteriors(PLDA(0.1).fit(X, y), test), atol=1e-9)


def test_learned_weights_of_a_large_balanced_set_are_those_of_release_0_3():
    X, y, _ = sample(counts=(100,) * 15, d=40)
    assert_allclose(PLDA().fused([10, 30], "auto").fit(X, y).weights_, [1.01736391, 0.98263609], rtol=1e-6)


def test_partial_fit_follows_the_priors():
    X, y, test = sample()
    equal, training = (LDA(0.1, priors=priors).partial_fit(X, y) for priors in ("equal", "training"))
    assert_allclose(equal.class_scores(test), LDA(0.1).fit(X, y).raw_scores(test), atol=1e-9)
    assert_allclose(training.class_scores(test), equal.class_scores(test) + np.log(np.bincount(y) / 26))


def test_refusals():
    X, y, _ = sample(d=300)
    with pytest.raises(LvsglsError, match="first batch too"):
        LDA(1).fit(X, y).partial_fit(X, y)
    with pytest.raises(LvsglsError, match="class 4 is new"):
        LDA(1).partial_fit(X, y).partial_fit(X, y + 1)
    with pytest.raises(LvsglsError, match="one class"):
        LDA().fit(X, 0 * y)
    with pytest.raises(LvsglsError, match="shrinkage=-1"):
        LDA(-1).fit(X, y)
    with pytest.raises(LvsglsError, match="adds up to 7"):
        LDA().fused([3, 4], "auto").fit(X, y)
    with pytest.raises(LvsglsError, match="each of 2 channels"):
        LDA().fused([100, 200], [1.0]).fit(X, y)


def test_auto_shrinks_white_noise_and_whitens_correlated_noise():
    X, y, _ = sample(counts=(30,) * 5, d=60)
    assert LDA().fit(X, y).chosen()["shrinkage"] >= 1
    rng = np.random.default_rng(1)
    X += 3 * rng.normal(size=(len(X), 20)) @ rng.normal(size=(20, 60))
    assert LDA().fit(X, y).chosen()["shrinkage"] <= 0.1
    assert LDA(0.5).fit(X, y).chosen() == {}


def test_mean_scale_is_where_new_rows_lie():
    X, y, _ = sample(counts=(60,) * 20, d=100)
    train = np.concatenate([np.flatnonzero(y == label)[:12] for label in range(20)])
    new = np.setdiff1d(np.arange(len(y)), train)
    auto = LDA().fit(X[train], y[train])
    plain = LDA(auto.shrinkage_).fit(X[train], y[train])
    centres = plain.centres_[y[new]]
    reach = np.vdot((X[new] - plain.mean_) @ plain.axes_, centres) / np.vdot(centres, centres)
    assert auto.mean_scale_ == pytest.approx(reach, abs=0.08)
    assert reach < 0.5
    assert_allclose(LDA(**auto.chosen()).fit(X[train], y[train]).centres_, auto.mean_scale_ * plain.centres_)


def test_folds_of_very_many_rows_keep_classes_and_groups():
    labels = np.repeat([0, 1, 2], [9000, 3000, 4])
    groups = np.arange(len(labels)) // 2
    for fit, held in tuning_folds(labels, groups):
        assert len(fit) + len(held) < 3300
        assert set(labels[fit]) == {0, 1, 2}
        assert not set(groups[fit]) & set(groups[held])


def test_threads_change_nothing():
    X, y, test = sample(counts=(200, 200, 150), d=600)
    scores = []
    for count in (1, 3):
        with threads(count):
            scores.append(PLDA().fit(X.astype(np.float32), y).decision_function(test))
    assert_array_equal(*scores)


@pytest.mark.parametrize("weights", [None, [0.5, 2.0]])
def test_fusion_is_equation_15(weights):
    X, y, test = sample((12,) * 4, d=9)
    parts = [naive.plda_log_likelihoods(X[:, part], y, test[:, part]) for part in (slice(4), slice(4, 9))]
    expected = softmax(np.tensordot(weights or [1, 1], parts, 1), axis=1)
    scores = NaiveBayesFusion(PLDA(0), [4, 5], weights).fit(X, y).class_scores(test)
    assert_allclose(softmax(scores, axis=1), expected, atol=1e-9)


def test_learned_weights_discount_a_channel_of_noise():
    X, y, _ = sample(counts=(30,) * 4)
    noise = np.random.default_rng(1).normal(size=(len(X), 40))
    chosen = LDA().fused([6, 40], "auto").fit(np.hstack([X, noise]), y).chosen()
    assert chosen["weights"][0] > 4 * chosen["weights"][1]
    assert chosen["shrinkage"][0] == pytest.approx(LDA().fit(X, y).shrinkage_ / 5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [LDA(), PLDA(0), NaiveBayesFusion()], ids=repr)
def test_scikit_learn_estimator_checks(estimator):
    check_estimator(estimator)
