import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import check_estimator

from lvsgls import LDA, PLDA, LinearSVM, LvsglsError, NaiveBayesFusion, Ridge
from lvsgls.classifiers.base import Classifier
from lvsgls.classifiers.scatter import Scatter
from lvsgls.classifiers.score_sum import fusion
from lvsgls.classifiers.tuning import principal_folds, tuning_folds
from lvsgls.core.validation import FoldRows, calibration_folds


class NearestMean(Classifier):
    def learn(self, X, labels, groups):
        self.means_ = np.stack([X[labels == k].mean(axis=0) for k in range(len(self.classes_))])

    def raw_scores(self, X):
        return X @ self.means_.T - 0.5 * np.square(self.means_).sum(axis=1)


def gaussians(counts, d=200, distance=2.2, seed=0, tested=300):
    """Training rows and labels, then as many test rows of each class."""
    rng = np.random.default_rng(seed)
    means = rng.normal(0, distance / np.sqrt(d), (len(counts), d))
    y, truth = (
        rng.permutation(np.repeat(np.arange(len(counts)), counts)),
        np.arange(len(counts)).repeat(tested),
    )
    return means[y] + rng.normal(size=(len(y), d)), y, means[truth] + rng.normal(size=(len(truth), d)), truth


def all_kinds(d=200, **settings):
    alone = [kind(**settings) for kind in (LinearSVM, Ridge, LDA, PLDA, NearestMean)]
    widths = [d // 2, d - d // 2]
    return alone + [
        fusion(model, widths, None, [False, is_mixed]) for is_mixed in (False, True) for model in alone
    ]


NAMES = [
    name + fusion for fusion in ("", "-fused", "-summed") for name in ("svm", "ridge", "lda", "plda", "own")
]
each_kind = pytest.mark.parametrize("index", range(len(NAMES)), ids=NAMES)


@each_kind
@pytest.mark.parametrize("counts", [(140, 14), (80, 80, 30, 8)])
def test_rare_classes_do_better_than_with_data_thrown_away(index, counts):
    model, gains = all_kinds()[index], []
    for seed in range(6):
        X, y, test, truth = gaussians(counts, seed=seed)
        few = np.concatenate([np.flatnonzero(y == k)[: min(counts)] for k in range(len(counts))])
        whole, thinned = (model.fit(X[rows], y[rows]).predict(test) for rows in (slice(None), few))
        gains.append(balanced_accuracy_score(truth, whole) - balanced_accuracy_score(truth, thinned))
    assert np.mean(gains) > 0.01


@each_kind
def test_training_priors_raise_overall_accuracy(index):
    X, y, test, truth = gaussians((150, 15), distance=1.5)
    equal, training = (all_kinds(priors=priors)[index].fit(X, y) for priors in ("equal", "training"))
    often = np.array([10, 1])[truth]
    assert training.score(test, truth, often) > max(equal.score(test, truth, often), 0.89)
    assert equal.score(test, truth) > training.score(test, truth)


def test_a_fusion_honours_its_members_priors():
    X, y, test, _ = gaussians((60, 10))
    inner = NaiveBayesFusion(LDA(priors="training")).fit(X, y)
    assert_allclose(
        inner.predict_proba(test), LDA(priors="training").fit(X, y).predict_proba(test), atol=1e-6
    )


@each_kind
def test_balanced_sets_keep_their_scores_and_get_honest_confidence(index):
    X, y, test, truth = gaussians((60,) * 6)
    model = all_kinds(priors="training")[index].fit(X, y)
    assert_array_equal(model.class_scores(test), model.raw_scores(test))
    # The folds have fewer rows, and only the built-in classifiers allow for that.
    confidence, slack = model.predict_proba(test).max(axis=1).mean(), 0.1 if "own" in NAMES[index] else 0.07
    assert confidence == pytest.approx(model.score(test, truth), abs=slack)


@each_kind
def test_one_more_row_changes_little(index):
    X, y, test, _ = gaussians((41, 40, 40, 40))
    model = all_kinds()[index].fit(X, y)
    assert np.mean(model.predict(test) == model.raw_scores(test).argmax(axis=1)) > 0.98


@pytest.mark.filterwarnings("error")
@given(
    counts=st.lists(st.integers(1, 9), min_size=2, max_size=4),
    distance=st.sampled_from([0, 2, 100]),
    scale=st.sampled_from([0, 1e-3, 1, 1e3]),
    priors=st.sampled_from(["equal", "training"]),
    group_size=st.sampled_from([1, 3, 100]),
)
def test_the_likeliest_class_is_the_predicted_one(counts, distance, scale, priors, group_size):
    X, y, test, _ = gaussians(counts, 8, distance, tested=5)
    for model in all_kinds(8, priors=priors):
        found = model.fit(scale * X, y, np.arange(len(y)) // group_size).predict_proba(scale * test)
        assert_allclose(found.sum(axis=1), 1)
        assert_array_equal(found[np.arange(len(test)), model.predict(scale * test)], found.max(axis=1))


def test_copies_in_one_group_do_not_make_it_sure():
    X, y, test, _ = gaussians((30, 30), distance=0)
    model = LinearSVM().fit(np.tile(X, (3, 1)), np.tile(y, 3), np.tile(np.arange(60), 3))
    assert model.predict_proba(test).max(axis=1).mean() < 0.65


@pytest.mark.parametrize("d", [40, 400])
def test_the_noise_in_a_mean_is_the_true_covariance_whitened(d):
    X, y, *_ = gaussians((150, 30, 20), d, distance=9)
    X *= (spreads := np.linspace(0.3, 2, d))
    deviations = X - np.stack([X[y == k].mean(axis=0) for k in range(3)])[y]
    within = deviations.T @ deviations / len(X)
    shrunk = (within + 0.5 * np.trace(within) / d * np.eye(d)) / 1.5
    noise = Scatter(3, d).start().add(X, y).discriminants(0.5, d, True)[2]
    assert noise == pytest.approx(np.linalg.inv(shrunk).diagonal() @ spreads**2, rel=0.05)
    fit = tuning_folds(y, None)[0][0]
    in_fold = principal_folds(X, y, None)[0].whitened_products(d, [0.5], d)[2][0] * np.bincount(y[fit])
    assert_allclose(
        1.5 * in_fold, Scatter(3, d).start().add(X[fit], y[fit]).discriminants(0.5, d, True)[2], rtol=1e-6
    )


def test_large_sets_need_fewer_folds_unless_a_class_is_rare():
    counts = [(750, 750), (1400, 600), (1480, 20), (100, 100)]
    assert [len(calibration_folds(np.repeat([0, 1], sizes), None)) for sizes in counts] == [1, 1, 3, 3]


def test_the_default_fusion_weighs_channels_at_equal_length():
    X, y, test, _ = gaussians((30,) * 3, 20)
    lengths = [np.sqrt(np.square(part).sum(axis=1).mean()) for part in np.split(X, [5], axis=1)]
    scales, distortion = np.repeat(np.array([1, 2]) / lengths, [5, 15]), np.repeat([100, 1], [5, 15])
    fused = NearestMean().fused([5, 15], [1, 4]).fit(X * distortion, y)
    assert_allclose(
        fused.predict_proba(test * distortion), NearestMean().fit(X * scales, y).predict_proba(test * scales)
    )


def test_the_default_fusion_learns_to_discount_noise():
    X, y, *_ = gaussians((40,) * 4, 30)
    noise = np.random.default_rng(1).normal(size=(len(X), 10))
    weights = NearestMean().fused([30, 10], "auto").fit(np.hstack([X, noise]), y).chosen()["weights"]
    assert weights[0] >= 2 * weights[1]


@pytest.mark.parametrize("weights", [None, "auto"])
@pytest.mark.parametrize("kind", [LinearSVM, LDA, NearestMean])
def test_a_channel_that_has_seen_the_labels_does_not_drown_a_good_one(kind, weights):
    X, y, test, truth = gaussians((30,) * 3, distance=4)
    rng = np.random.default_rng(1)
    flattered = 3 * np.eye(3)[y] + rng.normal(size=(len(y), 3))  # which tells nothing about new rows
    folds = [
        FoldRows(fit, held, np.vstack([flattered[fit], rng.normal(size=(len(held), 3))]))
        for fit, held in calibration_folds(y, None)
    ]
    model = fusion(kind(), [200, 3], weights, [False, True])
    model.fit(np.hstack([X, flattered]), y, held_out=[None, folds])
    together = model.score(np.hstack([test, rng.normal(size=(len(test), 3))]), truth)
    assert together > kind().fit(X, y).score(test, truth) - 0.02


def test_an_authors_own_fusion_holds_for_unlike_channels():
    class Plain(NearestMean):
        def fused(self, widths, weights):
            return self

    assert type(fusion(Plain(), [2, 3], None, [False, True])) is Plain


@pytest.mark.parametrize(
    ("scores", "message"), [(lambda X: X[:, 0], "here .*, 2"), (lambda X: X[:, :2] - np.inf, "infinite")]
)
def test_bad_scores_are_refused(scores, message):
    class Faulty(NearestMean):
        raw_scores = staticmethod(scores)

    with pytest.raises(LvsglsError, match=message):
        Faulty().fit(*gaussians((5, 5))[:2])


def test_an_authors_classifier_is_an_estimator():
    check_estimator(NearestMean(), on_skip=None)
    with pytest.raises(LvsglsError, match="equal, training"):
        clone(NearestMean(priors="balanced")).fit(*gaussians((5, 5))[:2])
