import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist

import lvsgls
from lvsgls.vocabulary.search_plan import plan_search
from lvsgls.vocabulary.sketches import Sketcher
from lvsgls.vocabulary.word_index import WordIndex


def cloud(count, dimension, seed):
    return (np.random.default_rng(seed).normal(size=(count, dimension)) * 0.9 ** np.arange(dimension)).astype(
        np.float32
    )


def assert_exact(words, queries, k, basis=None):
    nearest, distances = WordIndex(words, Sketcher(words, basis)).search(queries, k)
    squares = cdist(queries, words, "sqeuclidean")
    close = {"rtol": 2e-5, "atol": 1e-9 * words.astype(float).var(axis=0).sum()}
    np.testing.assert_allclose(
        np.take_along_axis(squares, nearest, 1), np.sort(squares, axis=1)[:, :k], **close
    )
    np.testing.assert_allclose(
        distances, np.take_along_axis(squares, nearest, 1), rtol=1e-3, atol=close["atol"]
    )
    assert all(len(set(row)) == k for row in nearest)


@settings(max_examples=80)
@given(
    st.integers(1, 300),
    st.integers(1, 70),
    st.integers(1, 140),
    st.integers(1, 20),
    st.integers(0, 70),
    st.sampled_from([1e-6, 1, 1e6]),
)
def test_is_exact_for_any_shape_scale_and_basis(count, dimension, queries, k, kept, scale):
    basis = np.linalg.qr(cloud(dimension, dimension, 2) + np.eye(dimension))[0][:, :kept].astype(np.float32)
    words, points = (
        np.float32(scale) * (cloud(n, dimension, seed) + 3) for seed, n in enumerate((count, queries))
    )
    assert_exact(words, points, min(k, count), basis)


@pytest.mark.parametrize("dimension", [4, 36, 128, 700])
def test_is_exact_with_its_own_basis(dimension):
    words, queries = cloud(700, dimension, 0), cloud(1100, dimension, 1)
    assert_exact(words, queries, 5, plan_search(words, queries, 5).basis)


def test_is_exact_for_far_queries_an_outlying_word_and_near_ties():
    words, queries = cloud(200, 12, 0), cloud(60, 12, 1)
    assert_exact(words, 50 * queries, 3)
    assert_exact(np.vstack([words, np.full((1, 12), 300, np.float32)]), queries, 3)
    assert_exact(np.vstack([words, words + np.float32(1e-4)]), queries, 3)


@given(st.integers(512, 1300), st.integers(1, 12), st.integers(1, 20), st.sampled_from([1, 8]))
def test_is_exact_where_groups_of_words_are_passed_over(count, dimension, k, reach):
    steep = 0.5 ** np.arange(dimension, dtype=np.float32)
    words, queries = cloud(count, dimension, 0) * steep, reach * cloud(203, dimension, 1) * steep
    assert_exact(
        words, np.vstack([queries, words[-3:]]), k, np.eye(dimension, 4, dtype=np.float32)[:, :dimension]
    )


@given(st.integers(1, 40), st.integers(0, 20), st.integers(1, 6), st.sampled_from([1e-2, 1e-4, 1e-6]))
def test_is_exact_in_tight_clusters(dimension, kept, k, spread):
    """There the rounding of a sketch is far greater than the gaps between words."""
    basis = np.linalg.qr(cloud(dimension, dimension, 2) + np.eye(dimension))[0][:, :kept].astype(np.float32)
    middles = np.vstack([cloud(3, dimension, 3), np.zeros((1, dimension), np.float32)])
    words, queries = (
        np.tile(middles, (40, 1)) + np.float32(spread) * cloud(160, dimension, seed) for seed in (0, 1)
    )
    index = WordIndex(words, Sketcher(words, basis))
    every_word = index.search(queries, len(words))
    for found, true in zip(index.search(queries, k), every_word, strict=True):
        np.testing.assert_array_equal(found, true[:, :k])


@pytest.mark.parametrize(("words", "queries"), [(1e-17, 1), (0, 1), (1, 0), (1e-30, 1e-30), (1e17, 1e17)])
def test_gives_distinct_words_at_any_scale(words, queries):
    words, queries = np.float32(words) * cloud(70, 9, 0), np.float32(queries) * cloud(9, 9, 1)
    nearest, distances = lvsgls.nearest_words(queries, words, 3)
    assert all(len(set(row) & set(range(70))) == 3 for row in nearest)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, words, "sqeuclidean"))[:, :3], 1e-5, 1e-37)


def test_k_means_follows_words_that_leave_its_first_ones_far_behind():
    points = np.zeros((500, 3))
    points[-1] = 1e6
    assert sorted(np.bincount(lvsgls.KMeans(2).fit_predict(points))) == [1, 499]


def test_ties_go_to_the_first_word():
    words = np.tile(cloud(3, 5, 0), (190, 1))
    nearest, distances = lvsgls.nearest_words(words[:3], words, k=3)
    assert nearest.tolist() == [[0, 3, 6], [1, 4, 7], [2, 5, 8]]
    assert not distances.any()


@pytest.mark.parametrize(
    ("words", "k", "message"), [(np.ones((4, 3)), 1, "shape"), (np.ones((4, 2)), 5, "from 1 to 4")]
)
def test_refusals_name_the_cause(words, k, message):
    with pytest.raises(lvsgls.LvsglsError, match=message):
        lvsgls.nearest_words(np.ones((6, 2)), words, k)
