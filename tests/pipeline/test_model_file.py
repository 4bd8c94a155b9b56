import json
import sys
from pathlib import Path

import numpy as np
import pytest

import lvsgls
from lvsgls import GLS, LSC, LVS, SIFT, ImageClassifier
from tests.pictures import striped_images

IMAGES, LABELS = striped_images()
STORED = Path(__file__).with_name("stored")


def varied_model(classifier):
    """One that holds every kind of thing that learns."""
    sift, small = SIFT(step=8), {"words": 2, "descriptor_pca": 3, "pyramid": [1]}
    channels = [
        (LVS(sift, size=2), LSC(words=6, pyramid=[1, [2, 1]], emphasis=0.5)),
        ("hog", GLS(grid=2, descriptor_pca=3, displacements="axes", pca=5)),
        (sift, lvsgls.Fisher(**small)),
        (sift, lvsgls.VLAD(**small)),
    ]
    return ImageClassifier(channels=channels, classifier=classifier).fit(IMAGES, LABELS)


def gradients(image):
    return np.dstack(np.gradient(image))


@pytest.fixture
def saved(tmp_path):
    ImageClassifier("hog", GLS(grid=1), "lda").fit(IMAGES, LABELS).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("classifier", ["svm", "lda", "plda"])
def test_a_saved_model_gives_the_same_scores(classifier, tmp_path):
    model = varied_model(classifier)
    model.save(tmp_path / "model")
    loaded = lvsgls.load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.class_scores(IMAGES), model.class_scores(IMAGES))
    assert loaded.predict(IMAGES).tolist() == model.predict(IMAGES).tolist()
    assert loaded.chosen() == model.chosen()


@pytest.mark.parametrize("classifier", ["svm", "lda", "plda"])
def test_models_of_format_1_still_give_their_scores(classifier):
    expected = np.load(STORED / f"format1_{classifier}_scores.npy")
    scores = lvsgls.load_model(STORED / f"format1_{classifier}.npz").class_scores(IMAGES[::4])
    np.testing.assert_allclose(scores, expected, atol=0.01 * expected.std())


def test_a_users_function_is_named_again_and_recognised(tmp_path):
    model = ImageClassifier(gradients, GLS(grid=1), "lda").fit(IMAGES, LABELS)
    model.save(path := tmp_path / "model.npz")
    np.testing.assert_array_equal(
        lvsgls.load_model(path, gradients).class_scores(IMAGES), model.class_scores(IMAGES)
    )
    with pytest.raises(lvsgls.LvsglsError, match="Name it again"):
        lvsgls.load_model(path)
    with pytest.raises(lvsgls.LvsglsError, match="other output"):
        lvsgls.load_model(path, lambda image: gradients(image)[..., ::-1])


def test_each_channel_finds_its_own_function_in_any_order(tmp_path):
    def mirrored(image):  # its mean is all but that of `gradients`
        return 1.0005 * gradients(image)[:, ::-1]

    def powers(image, power):
        return np.dstack([image, image**power])

    descriptors = [gradients, mirrored, lvsgls.Custom(powers, arguments={"power": 2})]
    model = ImageClassifier(
        channels=[(one, GLS(grid=2, maps=2, pca=3)) for one in descriptors], classifier="lda"
    )
    model.fit(IMAGES, LABELS).save(path := tmp_path / "model.npz")
    for functions in ([gradients, mirrored, powers], [powers, mirrored, gradients]):
        loaded = lvsgls.load_model(path, functions)
        assert [channel.descriptor.function for channel in loaded.channels_] == [gradients, mirrored, powers]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-40], lambda b: b"<html>", lambda b: b[:900] + bytes(40) + b[940:]]
)
def test_a_cut_or_foreign_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(lvsgls.LvsglsError, match="not an lvsgls model"):
        lvsgls.load_model(saved)


def rewrite(path, change=lambda text: text, **members):
    with np.load(path) as file:
        arrays = dict(file)
    arrays["state"] = np.frombuffer(change(arrays["state"].tobytes().decode()).encode(), np.uint8)
    np.savez(path, **arrays | members)


def test_a_newer_format_is_named(saved):
    rewrite(saved, lvsgls_model_format=np.array(3))
    with pytest.raises(lvsgls.LvsglsError, match="newer lvsgls"):
        lvsgls.load_model(saved)


def test_loading_imports_nothing_that_the_file_names(tmp_path):
    ImageClassifier(gradients, GLS(grid=1), "lda").fit(IMAGES, LABELS).save(path := tmp_path / "model.npz")
    named = f'"function": {json.dumps("colorsys:rgb_to_hls")}'
    rewrite(path, lambda text: text.replace('"function": {"code": 0}', named).replace('["gradients"]', "[]"))
    sys.modules.pop("colorsys", None)
    with pytest.raises(lvsgls.LvsglsError, match="not an lvsgls model"):
        lvsgls.load_model(path)
    rewrite(path, lambda text: text.replace('"LDA"', '"colorsys.rgb_to_hls"'))
    with pytest.raises(lvsgls.LvsglsError, match="not an lvsgls model"):
        lvsgls.load_model(path)
    assert "colorsys" not in sys.modules


def test_a_format_1_model_on_a_users_function_still_gives_its_scores():
    def slopes(image, step=2):
        return gradients(image)[::step, ::step]

    model = lvsgls.load_model(STORED / "format1_custom.npz", [lambda image: image[..., None], slopes])
    expected = np.load(STORED / "format1_custom_scores.npy")
    np.testing.assert_allclose(model.class_scores(IMAGES[::4]), expected, atol=0.01 * expected.std())
