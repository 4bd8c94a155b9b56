import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from lvsgls.classifiers.lda import LDA
from lvsgls.core.errors import LvsglsError
from lvsgls.core.validation import validation_folds
from lvsgls.encoders.autocorrelation import region_features
from lvsgls.encoders.geometry import LOG_FLOOR
from lvsgls.encoders.regions import GLC, GLS, Mean
from lvsgls.reduction.selection import choose_dimensions
from tests.naive import gls as naive

PHI = np.random.default_rng(0).random((12, 15, 4), np.float32)
AS_PAPER = {"center": False, "power": 1.0, "distance": 1}


def striped(count=12):
    """Two classes with the same descriptors, in stripes that run along rows or along columns."""
    rng = np.random.default_rng(0)
    stripes = np.repeat(rng.random((count, 12, 1, 3)), 12, axis=2)
    return [*stripes, *stripes.swapaxes(1, 2)], np.repeat([0, 1], count)


def test_mean_and_glc_are_prefixes_of_equation_18():
    expected = region_features(PHI, 3)
    for kind, size in ((Mean, 4), (GLC, 14), (GLS, 78)):
        encoder = kind(grid=3, **AS_PAPER)
        assert encoder.encoding_shape(4) == (9, size)
        assert_allclose(encoder.encode(PHI), expected[:, :size], atol=1e-6)


@pytest.mark.parametrize("geometry", ["log", "sqrt"])
@pytest.mark.parametrize(("kind", "offsets"), [(GLC, []), (GLS, naive.PAPER)])
@pytest.mark.filterwarnings("ignore:logm result")
def test_geometry(kind, offsets, geometry):
    encoder = kind(grid=2, geometry=geometry, **AS_PAPER)
    features = encoder.encode(PHI)
    assert features.shape == encoder.encoding_shape(4)
    assert_allclose(features, naive.geometric_features(PHI, 2, offsets, geometry, LOG_FLOOR), atol=1e-3)
    assert np.isfinite(encoder.encode(np.zeros((1, 3, 4), np.float32))).all()


def test_parts_cells_and_power():
    apart = np.hstack([region_features(PHI[..., :2]), region_features(PHI[..., 2:])])
    assert_array_equal(GLS(grid=4, parts=2, **AS_PAPER).encode(PHI), apart)
    assert GLS(grid=4, parts=2).encoding_shape(4) == apart.shape
    assert_array_equal(Mean(grid="cells", power=1.0).encode(PHI), PHI.reshape(-1, 4))
    for power in (0.3, 0.75):
        assert_allclose(
            Mean(grid="cells", power=power).encode(-PHI), -(PHI.reshape(-1, 4) ** power), atol=1e-6
        )


def test_descriptor_pca_keeps_its_shape_where_axes_are_null():
    encoder, doubled = GLS(descriptor_pca=6), np.concatenate([PHI, PHI], axis=2)
    assert encoder.sample_size() > 0 == GLS().sample_size()
    encoder.learn(doubled.reshape(-1, 8), 0)
    assert encoder.encode(doubled).shape == encoder.encoding_shape(8)


def test_encoding_settings_hold_only_what_encode_uses():
    assert GLS(maps=2, pca=9, weighting="eigen").encoding_settings() == GLS().encoding_settings()
    assert GLC(distance=3).encoding_settings() == GLC().encoding_settings()
    changes = {"grid": 9, "distance": 5, "order": 2, "parts": 2, "descriptor_pca": 3, "geometry": "log"}
    for key, value in (changes | {"center": False, "power": 0.3}).items():
        assert GLS(**{key: value}).encoding_settings() != GLS().encoding_settings()


def test_refusals():
    with pytest.raises(LvsglsError, match=r"73,920 values.*descriptor_pca"):
        GLS().encoding_shape(128)
    with pytest.raises(LvsglsError, match=r"encoder\.order=1"):
        GLS(order=2).encoding_shape(24)
    with pytest.raises(LvsglsError, match="does not divide"):
        GLS(parts=2).encoding_shape(9)
    with pytest.raises(LvsglsError, match="order=1 only"):
        GLS(order=2, geometry="log").check()
    with pytest.raises(LvsglsError, match="one size"):
        Mean(grid="cells").fit([PHI, PHI[1:]], [0, 1])
    with pytest.raises(LvsglsError, match="need labels"):
        GLS().fit([PHI, PHI])


def test_only_displacements_tell_arrangements_apart():
    arrays, y = striped(24)
    grid = {"gls__displacements": ["none", "paper"]}
    search = GridSearchCV(make_pipeline(GLS(grid=1), LDA()), grid, cv=2).fit(arrays, y)
    without, with_displacements = search.cv_results_["mean_test_score"]
    assert without < 0.6 < 0.95 < with_displacements


def test_fixed_sizes_come_back_untouched():
    regions = np.random.default_rng(0).random((9, 16, 3), np.float32)
    assert GLS(maps=99, pca=None).fit_reduction(lambda: regions, np.arange(9) % 2, None)[1:3] == (16, None)
    assert Mean(pca=7).fit_reduction(lambda: regions, None, None)[1:3] == (16, 7)
    assert GLS(pca=10).reducer(3).get_params() == GLS(pca=500).reducer(3).get_params()
    assert GLS(pca=3000).reducer(3).components == 3000


def regions_with_signal(maps, width):
    rng = np.random.default_rng(1)
    y = np.arange(180) % 12
    regions = rng.normal(size=(180, 16, width))
    regions[:, :maps] += rng.normal(0, 1.3 / np.sqrt(width), (12, maps, width))[y]
    return regions.astype(np.float32), y


@pytest.mark.parametrize(("width", "pca"), [(5, 12), (40, 50), (40, None)])
def test_validation_accuracy_is_that_of_refitting_each_fold(width, pca):
    regions, y = regions_with_signal(6, width)
    reducer, scores = GLS(pca=pca).reducer(4), []
    for fit, held in validation_folds(y):
        reduced = reducer.fit(regions[fit], y[fit]).transform(regions)[:, :pca]
        scores.append(LDA(0.3).fit(reduced[fit], y[fit]).score(reduced[held], y[held]))
    assert choose_dimensions(reducer, regions, y, None, pca, [0.3])[2] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("width", [5, 40])
def test_auto_takes_as_many_maps_as_carry_classes(width):
    def maps(informative):
        regions, y = regions_with_signal(informative, width)
        return GLS(map_decay=0.0).fit_reduction(lambda: regions, y, None, shrinkages=[1.0]).maps

    assert maps(2) == 2
    assert maps(8) >= 8


def test_auto_with_nothing_to_hold_out():
    arrays, y = striped(1)
    assert GLS().fit_transform(arrays, y).shape == (2, 1)
