"""The approximate search keeps its recall on queries that it was not planned on, or else is not used."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import lvsgls
from lvsgls.vocabulary.search_plan import SearchPlan, plan_search

DIMENSION, WORDS = 300, 1024


def points(kind, count, seed):
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    noise, falling = rng.normal(size=(count, DIMENSION)), 1 / np.arange(1, DIMENSION + 1) ** 0.8
    middles = fixed.normal(size=(12, DIMENSION))[rng.integers(12, size=count)]
    return {
        "falling": lambda: noise * falling,
        "offset": lambda: noise * falling + 50,
        "fading": lambda: (noise * falling + 0.1) * rng.random((count, 1)) ** 2,
        "curved": lambda: np.cos(noise[:, :6] @ fixed.normal(size=(6, DIMENSION)) * 0.6),
        "isotropic": lambda: noise,
        "tight clusters": lambda: middles + 1e-4 * noise * falling,
    }[kind]().astype(np.float32)


def recall(nearest, queries, words):
    true = np.argsort(cdist(queries, words, "sqeuclidean"), axis=1)[:, : nearest.shape[1]]
    return (nearest[:, :, None] == true[:, None]).any(axis=1).mean()


@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("kind", ["falling", "offset", "fading", "curved", "isotropic", "tight clusters"])
def test_finds_nearly_all_neighbours(kind, k):
    words, queries = points(kind, WORDS, 0), points(kind, 2000, 2)
    plan = plan_search(words, points(kind, 4096, 1), k, "auto")
    nearest, distances = plan.word_index(words).search(queries, k)
    assert recall(nearest, queries, words) >= 0.995
    true = np.square(queries[:, None] - words[nearest]).sum(axis=2)
    np.testing.assert_allclose(distances, true, rtol=5e-3, atol=1e-9 * true.mean())
    if kind in ("falling", "offset", "fading", "tight clusters"):
        assert (plan.overlap is None) == (kind == "tight clusters")


def test_stays_exact_when_asked_narrow_or_short_of_queries():
    words, queries = points("falling", WORDS, 0), points("falling", 4096, 1)
    assert plan_search(words, queries, 5, "exact").overlap is None
    assert plan_search(words, queries[:-1], 5, "auto").overlap is None
    assert plan_search(words[:, :143].copy(), queries[:, :143].copy(), 5, "auto").overlap is None


def test_queries_unlike_the_planned_ones_try_more_words():
    words = points("falling", WORDS, 0)
    index = plan_search(words, points("falling", 4096, 1), 5, "auto").word_index(words)
    for queries in (0.1 * points("isotropic", 500, 2), 0 * words[:9], 5 * points("falling", 500, 3)):
        assert recall(index.search(queries, 5)[0], queries, words) >= 0.995


def test_a_query_gets_the_same_words_in_any_batch():
    words, queries = points("falling", WORDS, 0), points("falling", 300, 2)
    index = SearchPlan(np.eye(DIMENSION, 56, dtype=np.float32), 0.3).word_index(words)
    alone = np.concatenate([index.search(query[None], 5)[0] for query in queries])
    np.testing.assert_array_equal(index.search(queries, 5)[0], alone)


def test_k_means_is_as_good_as_with_the_exact_search_on_any_threads():
    sample, fitted = points("falling", 13_000, 0), []
    for search, threads in ("exact", 1), ("auto", 1), ("auto", 3):
        with lvsgls.threads(threads):
            fitted.append(lvsgls.KMeans(768, rounds=4, search=search).fit(sample))
    exact, auto, threaded = fitted
    assert auto.inertia_ != exact.inertia_
    assert auto.inertia_ == pytest.approx(exact.inertia_, rel=2e-3)
    assert (auto.labels_ == auto.predict(sample)).mean() > 0.999
    np.testing.assert_array_equal(auto.cluster_centers_, threaded.cluster_centers_)


def test_lsc_approximates_only_where_it_may():
    arrays = points("falling", 5000, 0).reshape(5, 25, 40, -1)
    auto, exact = (lvsgls.LSC(words=WORDS, search=search).fit(arrays) for search in ("auto", "exact"))
    assert auto.overlap_ is not None and exact.overlap_ is None
    exact.words_, exact.beta_ = auto.words_, auto.beta_
    del exact._index
    assert (np.einsum("nd,nd->n", auto.transform(arrays), exact.transform(arrays)) > 0.998).all()
