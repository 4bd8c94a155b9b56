import numpy as np
import pytest
from numpy.testing import assert_allclose

from lvsgls.classifiers.spectrum import spectrum


@pytest.mark.parametrize(("size", "rank"), [(5, 3), (97, 97), (193, 40), (600, 550)])
@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_float32_recovers_a_known_spectrum(size, rank, scale):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(size, rank)))[0]
    expected = np.linspace(10, 1, rank)
    matrix = (scale * (axes * expected) @ axes.T).astype(np.float32)
    values, vectors = spectrum(matrix)
    assert_allclose(values / scale, expected, atol=1e-4)
    assert_allclose(np.abs(vectors.T @ axes), np.eye(rank), atol=1e-3)
    assert_allclose(spectrum(matrix, most=2)[1], vectors[:, :2], atol=1e-6)


def test_zero_and_diagonal_matrices():
    assert spectrum(np.zeros((100, 100), np.float32))[1].shape == (100, 0)
    values, vectors = spectrum(np.diag(np.arange(100, dtype=np.float32)))
    assert_allclose(values, np.arange(99, 0, -1), rtol=1e-6)
    assert_allclose(np.abs(vectors), np.eye(100)[:, :0:-1])
