import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lvsgls
from lvsgls.reduction import pca


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    return (generator.normal(size=(700, 600)) / np.arange(1, 601) ** 0.7).astype(np.float32)


def test_subspace_iteration_keeps_nearly_all_the_exact_axes_variance(rows, monkeypatch):
    exact = lvsgls.PCA(60).fit(rows)
    monkeypatch.setattr(pca, "MOST_ROWS", 100)
    with lvsgls.threads(3):
        found = lvsgls.PCA(60).fit(rows)
    assert not np.array_equal(found.components_, exact.components_)
    assert_allclose(found.components_ @ found.components_.T, np.eye(60), atol=1e-4)
    assert found.transform(rows).var(axis=0).sum() > 0.999 * exact.transform(rows).var(axis=0).sum()
    assert_allclose(found.explained_variance_, exact.explained_variance_, rtol=0.05)
    with lvsgls.threads(1):
        assert_array_equal(lvsgls.PCA(60).fit(rows).components_, found.components_)


@pytest.mark.parametrize("rank", [0, 1, 7])
def test_subspace_iteration_drops_axes_that_do_not_vary(rows, monkeypatch, rank):
    monkeypatch.setattr(pca, "MOST_ROWS", 100)
    found = lvsgls.PCA(60).fit(rows[:, :rank] @ rows[:rank])
    assert found.components_.shape == (max(rank, 1), 600)
    assert np.isfinite(found.components_).all()
