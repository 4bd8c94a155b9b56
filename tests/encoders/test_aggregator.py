import numpy as np
import pytest
from sklearn.decomposition import PCA

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.encoders.fisher import Fisher
from lvsgls.encoders.vlad import VLAD
from tests.naive import aggregators as naive, vlfeat, vlfeat_encoders

PLAIN = {"descriptor_pca": None, "positions": 0, "pyramid": [1]}
both = pytest.mark.parametrize("kind", [Fisher, VLAD])


def descriptors(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32) * np.linspace(
        1, 3, shape[-1], dtype=np.float32
    )


def vocabulary(encoder):
    if isinstance(encoder, VLAD):
        return (encoder.words_,)
    return encoder.mixture_.weights_, encoder.mixture_.means_, encoder.mixture_.variances_


@both
@pytest.mark.skipif(not vlfeat.LIBRARY, reason="VLFeat is not installed")
@pytest.mark.parametrize("power", [0.5, 1])
def test_matches_vlfeat(kind, power):
    encoder = kind(words=20, power=power, **PLAIN).fit([descriptors(50, 50, 16)])
    image = descriptors(40, 45, 16, seed=1)
    theirs = getattr(vlfeat_encoders, kind.name)(image.reshape(-1, 16), *vocabulary(encoder), root=power < 1)
    np.testing.assert_allclose(encoder.transform([image])[0], theirs, atol=1e-4)


@both
@pytest.mark.parametrize(
    ("rows", "cols", "power", "normalization"),
    [(31, 23, 0.5, "regions"), (9, 7, 0.7, "whole"), (1, 2, 1, "none"), (2, 1, 0.5, "regions")],
)
@pytest.mark.parametrize("intra", [False, True])
def test_matches_the_equations(kind, rows, cols, power, normalization, intra):
    training, image = descriptors(20, 20, 2 * 9), descriptors(rows, cols, 2 * 9, seed=1)
    encoder = kind(
        5, 4, 2.0, [1, 2, [3, 1]], power=power, normalization=normalization, layers=2, intra=intra
    ).fit([training])
    pca = PCA(4).fit(training.reshape(-1, 9))
    np.testing.assert_allclose(np.abs(pca.components_ @ encoder.basis_[:, :4]), np.eye(4), atol=1e-3)
    points = np.empty((rows, cols, 2, 6))
    points[..., :4] = (image.reshape(rows, cols, 2, 9) - pca.mean_) @ encoder.basis_[:, :4]
    for y, x in np.ndindex(rows, cols):
        points[y, x, :, 4:] = 2 * ((x + 0.5) / cols - 0.5), 2 * ((y + 0.5) / rows - 0.5)
    parts = []
    for region in naive.regions(points, [(1, 1), (2, 2), (3, 1)]):
        part = getattr(naive, kind.name)(region, *vocabulary(encoder))
        part = np.sign(part) * np.abs(part) ** power
        part = naive.unit(part, axis=1) if intra else part
        parts.append(naive.unit(part) if normalization == "regions" else part)
    expected = np.ravel(parts) if normalization == "none" else naive.unit(np.ravel(parts))
    assert encoder.encoding_shape(18) == expected.shape
    np.testing.assert_allclose(encoder.encode(image), expected, atol=1e-3)


@both
def test_whitening_gives_the_vector_of_descriptors_whitened_beforehand(kind):
    training, image = descriptors(20, 20, 9), descriptors(15, 12, 9, seed=1)
    encoder = kind(5, 4, 0, [1], whiten=True).fit([training])
    pca = PCA(4).fit(training.reshape(-1, 9))
    axes = pca.components_.T / np.sqrt(pca.explained_variance_ + 0.005 * pca.explained_variance_[0])
    points = naive.unit((image.reshape(-1, 9) - pca.mean_) @ axes, axis=1)
    expected = getattr(naive, kind.name)(points, *vocabulary(encoder))
    expected = np.sign(expected) * np.sqrt(np.abs(expected))
    expected = naive.unit(expected, axis=1) if kind is VLAD else expected
    np.testing.assert_allclose(encoder.encode(image), naive.unit(expected).ravel(), atol=1e-3)


@both
def test_a_large_image_is_the_same_on_any_threads_and_as_its_tile(kind):
    tile = descriptors(30, 30, 3)
    encoder = kind(words=4, power=1, **PLAIN | {"pyramid": [3]}).fit([tile])
    large = tile.repeat(10, axis=0).repeat(10, axis=1)
    with threads(1):
        serial = encoder.encode(large)
    with threads(3):
        np.testing.assert_array_equal(encoder.encode(large), serial)
    np.testing.assert_allclose(serial, encoder.encode(tile), atol=1e-3)


@both
@pytest.mark.parametrize("whiten", [False, True])
def test_flat_descriptors_keep_the_promised_shape(kind, whiten):
    flat = np.zeros((6, 6, 10), np.float32)
    encoder = kind(words=3, whiten=whiten).fit([flat])
    vectors = encoder.transform([flat, flat + 1])
    assert vectors.shape == (2, *encoder.encoding_shape(10))
    assert np.isfinite(vectors).all()


@both
def test_fitting_again_forgets_the_first_vocabulary(kind):
    first, second = descriptors(9, 9, 4), descriptors(9, 9, 4, seed=1)
    reused = kind(words=3)
    reused.fit_transform([first])
    np.testing.assert_array_equal(reused.fit_transform([second]), kind(words=3).fit_transform([second]))


@both
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"words": 99}, "too few for words"),
        ({"layers": 3}, "layers=3"),
        ({"samples": 5}, "samples"),
        ({"whiten": True, "descriptor_pca": None}, "whiten=true needs"),
    ],
)
def test_unsuitable_settings_are_named(kind, settings, message):
    with pytest.raises(LvsglsError, match=message):
        kind(**settings).fit([descriptors(9, 9, 4)])


@both
def test_values_that_overflow_are_refused(kind):
    encoder = kind(words=3, power=1).fit([descriptors(9, 9, 4)])
    with pytest.raises(LvsglsError, match="Rescale"):
        encoder.transform([1e30 * descriptors(9, 9, 4)])
