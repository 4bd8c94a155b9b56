import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.cluster import KMeans
from sklearn.utils.estimator_checks import check_estimator

import lvsgls
from tests.naive import lvs as naive

ARRAYS = list(np.random.default_rng(0).random((4, 9, 13, 6), np.float32))


@given(st.integers(1, 9), st.integers(1, 13), st.integers(1, 6))
def test_follows_its_equations(rows, cols, neighbors):
    encoder = lvsgls.LSC(words=20, neighbors=neighbors, beta=7, pyramid=[1, 2, [3, 1], 4]).fit(ARRAYS)
    array = ARRAYS[0][:rows, :cols]
    expected = naive.lsc(array, encoder.words_, neighbors, 7, [(1, 1), (2, 2), (3, 1), (4, 4)])
    np.testing.assert_allclose(encoder.transform([array])[0], expected, atol=1e-5)


def test_automatic_beta_makes_the_code_independent_of_scale():
    plain, scaled = (lvsgls.LSC(words=16).fit_transform([scale * a for a in ARRAYS]) for scale in (1, 64))
    np.testing.assert_allclose(plain, scaled, atol=1e-5)


def test_identical_descriptors_give_a_finite_unit_vector():
    vectors = lvsgls.LSC(words=8).fit_transform([np.zeros((5, 5, 4))])
    assert np.linalg.norm(vectors) == pytest.approx(1)


def test_too_few_descriptors_are_refused():
    with pytest.raises(lvsgls.LvsglsError, match=r"encoder\.words"):
        lvsgls.LSC(words=1000).fit(ARRAYS)


def test_k_means_is_as_tight_as_twenty_rounds_of_scikit_learn():
    points = np.random.default_rng(0).normal(size=(20000, 10)).astype(np.float32) * np.linspace(2, 0.5, 10)
    ours = lvsgls.KMeans(100).fit(points)
    theirs = KMeans(100, init="random", n_init=1, max_iter=20, random_state=0).fit(points)
    assert ours.inertia_ < 1.01 * theirs.inertia_
    assert ours.inertia_ == pytest.approx(
        np.square(points - ours.cluster_centers_[ours.labels_]).sum(), rel=1e-4
    )


def test_k_means_is_an_estimator():
    check_estimator(lvsgls.KMeans(3), on_skip=None)


def test_emphasis_weights_elements_by_their_fisher_ratio():
    labels = np.array([0, 0, 1, 1])
    arrays = [
        array + label * np.linspace(0.2, 1, 6, dtype=np.float32)
        for array, label in zip(ARRAYS, labels, strict=True)
    ]
    encoder = lvsgls.LSC(words=9, beta=2, pyramid=[1], emphasis=0.5).fit(arrays, labels)
    classes = np.reshape(arrays, (2, -1, 6))
    expected = np.sqrt(classes.mean(axis=1).var(axis=0) / classes.var(axis=1).mean(axis=0))
    expected /= np.sqrt(np.mean(expected**2))
    np.testing.assert_allclose(encoder.element_weights_, expected, rtol=1e-4)
    coded = naive.lsc(arrays[0] * expected, encoder.words_, 5, 2, [(1, 1)])
    np.testing.assert_allclose(encoder.transform(arrays[:1])[0], coded, atol=1e-4)
    with pytest.raises(lvsgls.LvsglsError, match="label"):
        encoder.fit(arrays)
