import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import lvsgls
from lvsgls import GLS, HOG, LSC, LVS, SIFT, ImageClassifier
from lvsgls.core.errors import Unreadable
from tests.pictures import striped_images, stripes

IMAGES, LABELS = striped_images()
UNSEEN = [stripes(index * np.pi / 3, 100 + seed) for index in range(3) for seed in range(5)]
TRUTH = np.repeat(["a", "b", "c"], 5)
AS_THEY_ARE = {"min_side": None}
MODELS = {
    "lsc": lambda **more: ImageClassifier(SIFT(step=4), LSC(words=16), "svm", **AS_THEY_ARE | more),
    "gls": lambda **more: ImageClassifier(HOG(), GLS(grid=2), "plda", **AS_THEY_ARE | more),
}


def blocks(image):
    return image[:48, :48].reshape(12, 4, 12, 4).swapaxes(1, 2).reshape(12, 12, 16)


@pytest.mark.parametrize("name", MODELS)
def test_learns_from_arrays_and_from_paths_alike(name, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(len(IMAGES))]
    for image, path in zip(IMAGES, paths, strict=True):
        Image.fromarray(image).save(path)
    for inputs in (IMAGES, paths):
        assert MODELS[name]().fit(inputs, LABELS).score(UNSEEN, TRUTH) > 0.85


@pytest.mark.parametrize("name", MODELS)
def test_neither_threads_nor_the_cache_change_the_scores(name):
    options = [{"n_jobs": 1}, {"n_jobs": 3}, {"cache": True}, {"cache": True}]
    first, *others = (MODELS[name](**option).fit(IMAGES, LABELS).class_scores(UNSEEN) for option in options)
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_many_threads_classify_every_image_of_a_large_batch():
    model = MODELS["lsc"]().fit(IMAGES, LABELS)
    expected = np.tile(model.features(UNSEEN), (7, 1))
    np.testing.assert_array_equal(model.set_params(n_jobs=6).features(UNSEEN * 7), expected)


@pytest.mark.parametrize("classifier", ["svm", "lda", "plda"])
@pytest.mark.parametrize("weights", [None, "auto", [1, 0.5]])
def test_fuses_unlike_channels(classifier, weights):
    channels = [(LVS(SIFT(step=4)), LSC(words=16)), ("hog", GLS(grid=2, maps=2, pca=10))]
    model = ImageClassifier(channels=channels, classifier=classifier, weights=weights).fit(IMAGES, LABELS)
    assert model.features(UNSEEN).shape == (15, 21 * 16 + 10)
    assert model.score(UNSEEN, TRUTH) > 0.8


def test_mirroring_teaches_the_flipped_class():
    images = [stripes(angle, seed, noise=0.05) for angle in (0.6, 1.57) for seed in range(6)]
    flipped = [image[:, ::-1] for image in images[:6]]
    plain, mirrored = (
        MODELS["lsc"](mirror=mirror).fit(images, [0] * 6 + [1] * 6).decision_function(flipped)
        for mirror in (False, True)
    )
    assert mirrored.max() < -0.5 < plain.mean()


def test_works_in_scikit_learns_searches_and_pipelines():
    search = GridSearchCV(MODELS["gls"](), {"descriptor__cell": [3, 6], "encoder__pca": [1, 10]}, cv=2)
    assert search.fit(IMAGES, LABELS).best_params_["encoder__pca"] == 10
    assert search.predict_proba(UNSEEN).sum(axis=1) == pytest.approx(1)
    arrays = [lvsgls.dense_sift(image, step=4) for image in IMAGES]
    assert (
        cross_val_score(make_pipeline(LSC(words=16), lvsgls.LinearSVM()), arrays, LABELS, cv=2).mean() > 0.8
    )


def test_a_function_and_its_saved_arrays_give_the_same_model():
    encoder, scaled = GLS(grid=1, pca=10), [image.astype(np.float32) / 255 for image in IMAGES]
    direct = ImageClassifier(LVS(lvsgls.Custom(blocks)), encoder, "lda", min_side=None).fit(scaled, LABELS)
    arrays = [blocks(image) for image in scaled]
    saved = ImageClassifier(LVS(lvsgls.SavedArrays()), encoder, "lda").fit(arrays, LABELS)
    np.testing.assert_array_equal(direct.class_scores(scaled), saved.class_scores(arrays))


def test_every_image_that_is_too_small_is_named_with_the_least_size():
    images = [*IMAGES[:-2], np.zeros((20, 90)), np.zeros((9, 9))]
    with pytest.raises(lvsgls.LvsglsError, match=r"(?s)item 22.*29 x 29.*item 23.*29 x 29"):
        ImageClassifier("lvs", LSC(words=8), min_side=None).fit(images, LABELS)


def test_an_unreadable_file_keeps_its_error_type_among_other_faults(tmp_path):
    (broken := tmp_path / "broken.png").write_bytes(b"no picture")
    model, tiny = MODELS["gls"]().fit(IMAGES, LABELS), np.zeros((1, 1))
    with pytest.raises(Unreadable, match=r"(?s)broken\.png.*item 1"):
        model.predict([broken, tiny])
    with pytest.raises(Unreadable, match=r"broken\.png"):
        MODELS["gls"]().fit([*IMAGES[1:], broken], LABELS)
    with pytest.raises(lvsgls.LvsglsError) as caught:
        model.predict([tiny])
    assert not isinstance(caught.value, Unreadable)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, LABELS[:-1], "24 images"),
        ({}, ["a"] * 24, "two classes"),
        ({"descriptor": "sfit"}, LABELS, "Did you mean sift"),
        ({"descriptor": LSC}, LABELS, "not valid as a descriptor"),
        ({}, np.linspace(0, 1, 24), "continuous"),
        ({"weights": [1, 2]}, LABELS, "each of 1 channels"),
        ({"encoder": "gls"}, LABELS, "descriptor_pca"),
        ({"descriptor": lambda image: image}, LABELS, r"rows, cols, d"),
    ],
)
def test_refusals_name_the_cause(settings, labels, message):
    with pytest.raises(lvsgls.LvsglsError, match=message):
        ImageClassifier(**settings).fit(IMAGES, labels)


def _scores(_=None):
    return MODELS["lsc"](n_jobs=2).fit(IMAGES, LABELS).class_scores(UNSEEN)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_runs_from_threads_and_after_a_fork():
    expected = _scores()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(_scores, range(3)))
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    child = context.Process(target=lambda: queue.put(_scores()))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    for result in [*results, queue.get()]:
        np.testing.assert_array_equal(result, expected)


def test_importing_and_using_the_package_loads_no_hydra_or_matplotlib_and_leaves_blas_alone():
    program = """
import os, sys
before = dict(os.environ)
import lvsgls
assert dict(os.environ) == before and "numpy" not in sys.modules
import numpy, scipy.linalg, threadpoolctl
threads = lambda: [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
lvsgls.ImageClassifier, lvsgls.load_model
before = threads()
lvsgls.LDA().fit(numpy.eye(4), [0, 0, 1, 1])
assert threads() == before and not {"hydra", "matplotlib"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("gap", [None, float("nan")])
def test_missing_labels_and_groups_are_refused(gap):
    holed = [gap, *LABELS[1:]]
    for y, groups in ((holed, None), (LABELS, holed)):
        with pytest.raises(lvsgls.LvsglsError, match="missing values"):
            MODELS["gls"]().fit(IMAGES, y, groups)


def test_unlike_channels_give_the_columns_that_each_gives_alone():
    vectors, reduced = (SIFT(step=4), LSC(words=16)), (HOG(), GLS(grid=2, maps=2, pca=10))
    channels = [reduced, vectors, (HOG(), lvsgls.Mean(grid=3, weighting="none", pca=None)), vectors]
    together = ImageClassifier(channels=channels).fit(IMAGES, LABELS)
    apart = [ImageClassifier(*pair).fit(IMAGES, LABELS).features(IMAGES) for pair in channels]
    np.testing.assert_array_equal(together.features(IMAGES), np.hstack(apart))


@pytest.mark.parametrize(
    ("sides", "shape"),
    [
        ({"min_side": 90}, (60, 90)),
        ({"min_side": 20}, (20, 30)),
        ({"min_side": 90, "max_side": 45}, (30, 45)),
        ({"min_side": 90, "max_side": None}, (60, 90)),
    ],
)
def test_small_images_are_enlarged_but_not_past_max_side(sides, shape):
    shapes = set()

    def describe(image):
        shapes.add(image.shape)
        return image[..., None]

    small = [image[:20, :30] for image in IMAGES]
    ImageClassifier(describe, lvsgls.Mean(grid=1, pca=None), "lda", **sides).fit(small, LABELS).predict(small)
    assert shapes == {shape}


def test_neither_the_cache_nor_a_saved_model_forgets_min_side(tmp_path):
    MODELS["gls"](cache=True).fit(IMAGES, LABELS).predict(UNSEEN)
    expected = MODELS["gls"](min_side=100).fit(IMAGES, LABELS).class_scores(UNSEEN)
    MODELS["gls"](min_side=100, cache=True).fit(IMAGES, LABELS).save(tmp_path / "model.npz")
    np.testing.assert_array_equal(lvsgls.load_model(tmp_path / "model.npz").class_scores(UNSEEN), expected)


def test_scikit_learns_habits():
    model = ImageClassifier("hog", "gls", "lda", n_jobs=-1, random_state=None).set_params(encoder__grid=2)
    assert model.fit(IMAGES, LABELS[:, None]).channels_[0].encoding_shape_[0] == 4
    model = ImageClassifier(lambda image, step=1: image[::step, ::step, None], "mean", LogisticRegression())
    search = GridSearchCV(
        model, {"descriptor__step": [2], "encoder__grid": [3], "classifier__alpha": [5]}, cv=2
    )
    best = search.fit(IMAGES, LABELS).best_estimator_
    assert (best.descriptor.arguments, best.classifier_.estimator_.alpha) == ({"step": 2}, 5)


def test_the_image_encoder_gives_the_classifiers_rows_with_names():
    encoder = lvsgls.ImageEncoder(HOG(), GLS(grid=2), min_side=None).set_output(transform="pandas")
    frame = encoder.fit(IMAGES, LABELS).transform(UNSEEN)
    assert frame.columns[0] == "hog_gls_0"
    np.testing.assert_allclose(frame, MODELS["gls"]().fit(IMAGES, LABELS).features(UNSEEN), atol=1e-4)
    pipeline = make_pipeline(lvsgls.ImageEncoder("hog", "mean"), LogisticRegression())
    assert cross_val_score(pipeline, IMAGES, LABELS, cv=2).mean() > 0.8
    assert lvsgls.ImageEncoder("hog", "mean").fit_transform(IMAGES).shape == (24, 23)


def test_an_encoder_alone_validates_with_groups_as_the_pipeline_does():
    arrays, groups = [HOG()(image) for image in IMAGES], np.arange(24) // 2
    channel = MODELS["gls"]().fit(IMAGES, LABELS, groups).channels_[0]
    alone = GLS(grid=2).fit(arrays, LABELS, groups=groups)
    assert (alone.maps_, alone.pca_) == (channel.maps_, channel.pca_)
