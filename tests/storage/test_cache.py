import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from lvsgls import GLS, HOG, LSC, LVS, SIFT, ImageClassifier, LvsglsError, Mean, SelfSimilarity
from lvsgls.classifiers.svm import LinearSVM
from lvsgls.core.meter import metered
from lvsgls.data.reading import Reading
from lvsgls.data.sources import Source, as_sources
from lvsgls.pipeline import batch
from lvsgls.pipeline.fitting import array_shape
from lvsgls.storage.cache import Cache
from lvsgls.storage.cache_folder import cache_folder, stored_files
from lvsgls.storage.feature_store import FeatureStore
from tests.pictures import striped_images

IMAGES, LABELS = striped_images()


def run(*parts, images=IMAGES, cache=True, **settings):
    """The scores, and the work that they took."""
    with metered() as meter:
        scores = ImageClassifier(*parts, cache=cache, **settings).fit(images, LABELS).class_scores(images)
    return scores, meter.counts


@given(
    arrays(
        np.float32, array_shapes(max_side=40), elements=st.floats(width=32), fill=st.sampled_from([0.0, 1.0])
    )
)
def test_a_store_returns_every_bit(tmp_path_factory, array):
    folder = tmp_path_factory.mktemp("store")
    with FeatureStore(folder, 10**7) as store:
        store.put("image", array)
    found = FeatureStore(folder, 0).get("image")
    assert (found.shape, found.tobytes()) == (array.shape, array.tobytes())


def test_another_classifier_maps_or_pca_extracts_nothing():
    run("hog", GLS(maps=2, pca=5), "lda")
    _, counts = run("hog", GLS(maps=2, pca=9), "svm")
    assert (counts["descriptor_arrays"], counts["decompositions"], counts["cache_misses"]) == (0, 0, 0)
    _, counts = run("hog", GLS(maps=3, pca=5), "plda")
    assert (counts["descriptor_arrays"], counts["decompositions"]) == (0, 1)
    run("sift", LSC(words=8), "svm")
    assert run("sift", LSC(words=8), "lda")[1]["cache_misses"] == 0


def test_a_hit_is_credited_to_the_stage_that_it_saved():
    def saved(*parts):
        with metered() as meter:
            ImageClassifier(*parts, cache=True).fit(IMAGES, LABELS).predict(IMAGES[:5])
        return {name for name, seconds in meter.saved.items() if seconds}

    for parts, stages in (
        (("hog", "gls"), {"choose", "reduce", "predict"}),
        (("sift", LSC(8)), {"learn_encoder"}),
    ):
        assert not saved(*parts) & stages
        assert saved(*parts) == {"extract", *stages}


def test_dear_descriptors_serve_another_encoder():
    run(SelfSimilarity(radius=6), GLS(grid=1, pca=5, displacements="none"), "lda")
    assert (
        run(SelfSimilarity(radius=6), GLS(grid=2, pca=5, displacements="none"), "lda")[1]["descriptor_arrays"]
        == 0
    )


VARIANTS = [
    ((HOG(), GLS(grid=2, pca=5), "lda"), {}),
    ((HOG(cell=4), GLS(grid=2, pca=5), "lda"), {}),
    ((HOG(), GLS(grid=2, pca=5, power=1.0), "lda"), {}),
    ((HOG(), GLS(grid=2, pca=5, standardize=False), "lda"), {}),
    ((HOG(), GLS(grid=2, pca=5, weighting="eigen"), "lda"), {}),
    ((HOG(), GLS(grid=2, pca=5), "lda"), {"max_side": 40}),
    ((HOG(), GLS(grid=2, pca=5), "lda"), {"mirror": True}),
    ((HOG(), GLS(grid=2, pca=5), "lda"), {"images": [IMAGES[0][::-1], *IMAGES[1:]]}),
    ((LVS(SIFT(step=4)), LSC(words=8), "svm"), {}),
    ((LVS(SIFT(step=4, smoothing=1.0)), LSC(words=8), "svm"), {}),
    ((LVS(SIFT(step=4)), LSC(words=8, sharpness=3.0), "svm"), {}),
    ((LVS(SIFT(step=4)), LSC(words=8), "svm"), {"random_state": 1}),
]


def test_no_change_of_settings_or_images_meets_a_stale_entry():
    cached = [run(*parts, **settings)[0] for parts, settings in VARIANTS]
    assert len({scores.tobytes() for scores in cached}) == len(VARIANTS)
    for scores, (parts, settings) in zip(cached, VARIANTS, strict=True):
        np.testing.assert_allclose(scores, run(*parts, cache=False, **settings)[0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("side", [1, 3])
def test_an_array_of_another_size_is_refused_even_if_its_encoding_is_cached(side):
    generator = np.random.default_rng(0)
    usual, odd = (list(generator.random((len(LABELS), size, size, 5))) for size in (2, side))
    model = ImageClassifier("arrays", Mean(grid="cells", pca=3), "lda", cache=True)
    model.fit(odd, LABELS).fit(usual, LABELS)
    with pytest.raises(LvsglsError, match="differs in size"):
        model.predict(odd)


def flip_bits(content):
    damaged = np.frombuffer(content, np.uint8).copy()
    damaged[len(damaged) // 7 :: max(1, len(damaged) // 5)] ^= 0x40
    return damaged.tobytes()


@pytest.mark.parametrize(
    "damage", [lambda content: b"", lambda content: content[: len(content) // 2], flip_bits]
)
@pytest.mark.parametrize("parts", [("hog", GLS(grid=2), "lda"), ("sift", LSC(words=8), "svm")])
def test_damaged_entries_are_recomputed_once(damage, parts):
    expected, _ = run(*parts)
    for path in filter(lambda path: path.is_file(), cache_folder().rglob("*")):
        path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_array_equal(run(*parts)[0], expected)
    assert run(*parts)[1]["cache_misses"] == 0


def test_a_large_entry_with_a_damaged_header_is_recomputed():
    Cache().remember("key", lambda: np.zeros(9999))  # its checksum is read long after its header
    (path,) = cache_folder().glob("*.npz")
    path.write_bytes(path.read_bytes().replace(b"(9999,), }", b"(9999,),  "))
    assert Cache().remember("key", lambda: "again") == "again"


def test_the_cap_evicts_the_least_recently_used(monkeypatch):
    monkeypatch.setenv("LVSGLS_CACHE_GB", "0.0001")
    cache = Cache()
    for key in "abacad":
        cache.remember(key, lambda: np.zeros(4000))
        cache.trim()
    assert sum(file.size for file in stored_files(cache_folder())) <= 100_000
    assert [cache.remember(key, lambda: None) is not None for key in "abcd"] == [True, False, True, True]


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    parts = ("hog", GLS(grid=2), "lda")
    np.testing.assert_array_equal(run(*parts, cache=tmp_path / "file")[0], run(*parts)[0])


def test_writes_that_fail_halfway_only_cost_time():
    parts, limits = ("hog", GLS(grid=2), "lda"), resource.getrlimit(resource.RLIMIT_FSIZE)
    expected, _ = run(*parts)
    shutil.rmtree(cache_folder())
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))  # as on a disk that fills up
    try:
        scores, _ = run(*parts)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(cache_folder().rglob("*.pa*"))  # neither packs nor partial files
    np.testing.assert_array_equal(scores, expected)
    np.testing.assert_array_equal(run(*parts)[0], expected)


@pytest.mark.parametrize("cap", ["20", "0.0002"])
def test_fits_that_share_a_cache_agree_even_as_they_evict_each_other(cap, monkeypatch):
    def scores(grid):
        return (
            ImageClassifier("hog", GLS(grid=grid), "lda", cache=True).fit(IMAGES, LABELS).class_scores(IMAGES)
        )

    expected = {grid: scores(grid) for grid in (1, 2)}
    shutil.rmtree(cache_folder())
    monkeypatch.setenv("LVSGLS_CACHE_GB", cap)
    with ThreadPoolExecutor(4) as pool:
        for grid, found in zip(grids := [1, 1, 2, 2] * 2, pool.map(scores, grids), strict=True):
            np.testing.assert_array_equal(found, expected[grid])


def test_probing_a_shape_is_never_counted_as_saved_work(tmp_path):
    probe = partial(array_shape, HOG(), as_sources([np.eye(40)])[0], Reading(), Cache(tmp_path))
    shape = probe()
    with metered() as meter:
        assert probe() == shape
    assert not meter.saved


def test_channels_share_one_decoding_of_their_samples_and_skip_what_is_learned(monkeypatch):
    loads, load = [], Source.load
    monkeypatch.setattr(Source, "load", lambda source, *how: loads.append(source) or load(source, *how))
    channels = [(SIFT(step=step), LSC(words=8)) for step in (4, 5, 6)]
    ImageClassifier(channels=channels).fit(IMAGES, LABELS)
    assert len(loads) == 3 * len(IMAGES) + len(
        channels
    )  # copies, samples, encodings, and a probe of each shape
    ImageClassifier(channels=channels[1:], cache=True).fit(IMAGES, LABELS)
    with metered() as meter:
        ImageClassifier(channels=channels, cache=True).fit(IMAGES, LABELS)
    assert meter.counts["descriptor_arrays"] == 2 * len(IMAGES)


@pytest.mark.parametrize("channels", [[("sift", LSC(256))], [("hog", GLS(grid=2, pca=5)), ("sift", LSC(8))]])
def test_rows_read_back_in_blocks_give_the_same_svm_even_if_the_cache_is_lost(
    monkeypatch, tmp_path, channels
):
    images = list(np.random.default_rng(0).random((150, 40, 40)))
    model = ImageClassifier(channels=channels, min_side=None, cache=tmp_path)
    held = model.fit(images, np.arange(150) % 3).classifier_
    monkeypatch.setattr(batch, "_HELD_BYTES", 0)
    rows, reads = batch.StoredBatch.rows, []

    def lose_a_pack(self, reducers):
        reads.append(sorted(self.cache.folder.glob("*/*.pack"))[0].unlink())
        return rows(self, reducers)

    monkeypatch.setattr(batch.StoredBatch, "rows", lose_a_pack)
    read = model.set_params(cache=True).fit(images, np.arange(150) % 3).classifier_
    assert reads
    for one, other in zip(*(getattr(each, "members_", [each]) for each in (read, held)), strict=True):
        np.testing.assert_array_equal(one.coef_, other.coef_)
    assert read.temperature_ == held.temperature_


def test_one_gram_matrix_of_large_rows_serves_every_cost(monkeypatch):
    monkeypatch.setattr(batch, "_HELD_BYTES", 0)
    fresh = run("sift", LSC(words=8), LinearSVM(C=10.0), cache=False)[0]
    run("sift", LSC(words=8), LinearSVM(C=1.0))
    monkeypatch.setattr("lvsgls.classifiers.sparse_gram.gram", None)
    np.testing.assert_array_equal(run("sift", LSC(words=8), LinearSVM(C=10.0))[0], fresh)
