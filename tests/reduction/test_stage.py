import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lvsgls import LDA, LinearSVM, LvsglsError
from lvsgls.pipeline.channel import derived_key
from lvsgls.reduction.reducer import RegionReducer
from lvsgls.reduction.stage import fit_reduction
from lvsgls.storage.cache import Cache
from tests.classifiers.test_calibration import NearestMean
from tests.reduction.test_reduction import sample

SIZES = [("auto", "auto"), (2, "auto"), ("auto", 9), (2, 9), (2, None)]


@pytest.mark.parametrize(("maps", "pca"), SIZES)
def test_a_fold_is_the_reduction_fitted_without_its_held_out_groups(maps, pca):
    F, y = sample()
    groups = np.arange(len(y)) // 2
    reduction = fit_reduction(RegionReducer(components=pca and 2000), maps, pca, lambda: F, y, groups)
    assert len(reduction.held_out) == 3
    for fit, held, rows in reduction.held_out:
        assert not set(groups[fit]) & set(groups[held])
        expected = RegionReducer(maps=reduction.maps).fit(F[fit], y[fit]).transform(F[np.r_[fit, held]])
        assert_allclose(abs(rows), abs(expected[:, : rows.shape[1]]), atol=2e-3)


@pytest.mark.parametrize(("maps", "pca"), SIZES)
def test_a_cache_hit_asks_for_no_encodings(tmp_path, maps, pca):
    (F, y), calls, cache = sample(), [], Cache(tmp_path)

    def run():
        return fit_reduction(
            RegionReducer(components=pca and 2000),
            maps,
            pca,
            lambda: calls.append(1) or F,
            y,
            remember=lambda values, compute: cache.remember(derived_key("sample", *values), compute),
        )

    first, second = run(), run()
    assert calls == [1]
    assert (first.maps, first.pca) == (second.maps, second.pca)
    assert_array_equal(first.reducer.transform(F), second.reducer.transform(F))
    assert_array_equal(first.held_out[2].rows, second.held_out[2].rows)


@pytest.mark.parametrize("model", [LDA(), LinearSVM(), NearestMean()], ids=repr)
@pytest.mark.parametrize("is_fused", [False, True])
def test_maps_fitted_to_random_labels_give_no_false_confidence(model, is_fused):
    F = np.random.default_rng(0).normal(size=(90, 50, 2)).astype(np.float32)
    y = np.arange(90) % 2
    reduction = fit_reduction(RegionReducer(), 2, 4, lambda: F, y)
    rows, copies = np.tile(reduction.reducer.transform(F), 1 + is_fused), 1 + is_fused
    model = model.fused([4, 4], "auto") if is_fused else model
    assert model.fit(rows, y).predict_proba(rows).max(axis=1).mean() > 0.75
    assert (
        model.fit(rows, y, held_out=[reduction.held_out] * copies).predict_proba(rows).max(axis=1).mean()
        < 0.62
    )


def test_without_labels():
    F, _ = sample()
    reduction = fit_reduction(RegionReducer("none"), "auto", 5, lambda: F, None)
    assert (reduction.maps, reduction.pca, reduction.held_out) == (6, 5, None)
    with pytest.raises(LvsglsError, match="need labels"):
        fit_reduction(RegionReducer("eigen"), "auto", 5, lambda: F, None)


@pytest.mark.parametrize("counts", [(1, 1, 1), (1, 9), (2, 2)])
@pytest.mark.parametrize("scale", [0, 1])
@pytest.mark.parametrize(("maps", "pca"), [("auto", "auto"), (2, 9)])
def test_tiny_and_constant_sets(counts, scale, maps, pca):
    F, y = sample(counts)
    reduction = fit_reduction(RegionReducer(), maps, pca, lambda: scale * F, y)
    rows = reduction.reducer.truncated(reduction.pca).transform(scale * F)
    for model in (LDA(), LinearSVM(), NearestMean()):
        assert np.isfinite(model.fit(rows, y, held_out=[reduction.held_out]).predict_proba(rows)).all()
