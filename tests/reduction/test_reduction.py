import numpy as np
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from lvsgls.core.errors import LvsglsError
from lvsgls.core.parallel import threads
from lvsgls.reduction.pca import PCA
from lvsgls.reduction.reducer import RegionReducer
from lvsgls.reduction.weight_maps import WeightMaps
from tests.naive import gls as naive


def sample(counts=(7, 20, 33), regions=6, width=11):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    F = rng.normal(2, 1, (len(y), regions, width)) + rng.normal(size=(len(counts), regions, width))[y]
    return (F * rng.uniform(0.5, 2, (regions, width))).astype(np.float32), y


@pytest.mark.parametrize(("weighting", "shrinkage"), [("fisher", 0), ("fisher", 0.5), ("eigen", 0)])
def test_weight_maps_follow_equations_19_to_23(weighting, shrinkage):
    F, y = sample()
    fitted = WeightMaps(5, weighting, shrinkage).fit(F, y)  # more maps than classes
    expected = naive.weight_maps(F, y, weighting, shrinkage)[:5]
    assert_allclose(fitted.maps_, expected, atol=1e-4)
    assert_allclose(fitted.transform(F), [np.concatenate([f.T @ w for w in expected]) for f in F], atol=1e-3)


def test_weight_maps_drop_a_constant_region_and_need_labels():
    F, y = sample()
    F[:, 2] = 0
    maps = WeightMaps(99).fit(F, y).maps_
    assert_allclose(maps @ naive.scatters(F, y)[0] @ maps.T, np.eye(5), atol=1e-5)
    with pytest.raises(LvsglsError, match="need labels"):
        WeightMaps().fit(F)
    assert WeightMaps(2, "eigen").fit(F).maps_.shape == (2, 6)


@pytest.mark.parametrize("shape", [(40, 12), (12, 40)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pca_agrees_with_scikit_learn(shape, dtype):
    X = np.random.default_rng(0).normal(3, 1, shape).astype(dtype)
    before = X.copy()
    ours, theirs = PCA(8).fit(X), sklearn.decomposition.PCA(8, svd_solver="full").fit(X)
    assert_array_equal(X, before)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-3)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-4)
    assert len(PCA().fit(np.hstack([X, X])).components_) == min(shape[0] - 1, shape[1])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_pca_is_a_scikit_learn_estimator():
    check_estimator(PCA())


def test_reducer_is_weight_maps_then_pca_and_nested():
    F, y = sample()
    reducer = RegionReducer(maps=3).fit(F, y)
    reduced = reducer.transform(F)
    assert (reduced.shape, reduced.dtype, reducer.weight_maps.shape) == ((60, 33), np.float32, (3, 6))
    assert_allclose(reduced, PCA().fit_transform(WeightMaps(3).fit_transform(F, y)), atol=1e-4)
    assert_allclose(reducer.truncated(4).transform(F), reduced[:, :4], atol=1e-5)
    assert_allclose(reducer.truncated(999).transform(F), reduced, atol=1e-5)
    assert_array_equal(reducer.transform(F), reduced)


def test_standardising_and_decay():
    F, y = sample()
    spreads = np.sqrt(F.var(axis=0).mean(axis=0))
    scaled = F / (spreads + 0.01 * spreads.mean())
    maps = naive.weight_maps(scaled, y, "fisher")[:3]
    ratios = np.diag(maps @ naive.scatters(scaled, y)[1] @ maps.T)
    expected = (np.sqrt(ratios / ratios[0])[:, None] * maps @ scaled).reshape(len(F), -1)
    reducer = RegionReducer(maps=3, components=None, standardize=True, map_decay=0.5)
    assert_allclose(reducer.fit_transform(F, y), expected, atol=1e-3)


def test_no_weighting_leaves_the_regions_untouched():
    F, y = sample()
    before = F.copy()
    assert RegionReducer("none", standardize=True).fit(F, y).weight_maps is None
    assert_array_equal(F, before)
    assert_array_equal(RegionReducer("none", components=None).fit_transform(F), F.reshape(60, -1))


@pytest.mark.parametrize("scale", [0, 1])
def test_one_image_a_class_and_constant_features_stay_finite(scale):
    F, y = sample(counts=(1, 1, 1))
    reduced = RegionReducer(standardize=True, map_decay=0.5).fit_transform(scale * F, y)
    assert reduced.shape == (3, 1 + scale)
    assert np.isfinite(reduced).all()


def test_threads_change_nothing():
    F, y = sample(counts=(300, 330), regions=4, width=1100)
    results = []
    for count in (1, 3):
        with threads(count):
            results.append(RegionReducer(maps=1, standardize=True).fit_transform(F, y))
    assert_array_equal(*results)


def test_bad_regions():
    F, y = sample()
    with pytest.raises(LvsglsError, match=r"\(images, 6, 11\)"):
        RegionReducer().fit(F, y).transform(F[:, :5])
    with pytest.raises(LvsglsError, match="labels have the shape"):
        RegionReducer().fit(F, y[1:])
    F[3, 1, 1] = np.nan
    with pytest.raises(LvsglsError, match="NaN"):
        RegionReducer().fit(F, y)
