import importlib
import sys

import numpy as np
import pytest

from lvsgls import Custom, ImageClassifier, LvsglsError, Mean
from tests.pictures import striped_images

IMAGES, LABELS = striped_images()
POWERS = "import numpy\n{}\ndef describe(image, **_): return numpy.dstack([image, image ** ({})])\n"


@pytest.fixture(autouse=True)
def forgotten_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("powers", None)


def function(folder, power, helper=None):
    folder.mkdir(exist_ok=True)
    if helper:
        (folder / "powers.py").write_text(helper)
    (folder / "mine.py").write_text(POWERS.format("import powers" if helper else "", power))
    return f"{folder / 'mine.py'}:describe"


def fitted(reference, cache=True, **settings):
    encoder = Mean(grid=1, pca=None)
    return ImageClassifier(Custom(reference, **settings), encoder, "lda", cache=cache).fit(IMAGES, LABELS)


def test_a_model_keeps_its_function_when_the_file_is_edited(tmp_path):
    model, unseen = fitted(function(tmp_path, "2")), [image[::-1] for image in IMAGES[:3]]
    expected = fitted(function(tmp_path, "2"), cache=False).features(unseen)
    edited = fitted(function(tmp_path, "2 + 1")).features(unseen)
    assert not np.allclose(edited, expected)
    np.testing.assert_array_equal(model.features(unseen), expected)
    np.testing.assert_array_equal(fitted(function(tmp_path, "2")).features(unseen), expected)


def test_a_reloaded_helper_meets_no_stale_entry(tmp_path):
    reference = function(tmp_path, "powers.POWER", "POWER = 2")
    before = fitted(reference).features(IMAGES)
    (tmp_path / "powers.py").write_text("POWER = 2 + 1")
    importlib.reload(sys.modules["powers"])
    after = fitted(reference).features(IMAGES)
    assert not np.allclose(after, before)
    np.testing.assert_array_equal(after, fitted(reference, cache=False).features(IMAGES))


def test_a_helper_that_another_folders_hides_is_refused(tmp_path):
    fitted(function(tmp_path / "first", "powers.POWER", "POWER = 2"))
    with pytest.raises(LvsglsError, match=r"second.powers\.py.*first.powers\.py"):
        fitted(function(tmp_path / "second", "powers.POWER", "POWER = 3"))


def test_any_argument_is_part_of_the_cache_key(tmp_path):
    models = [fitted(function(tmp_path, "_['power'][0]"), arguments={"power": np.array([p])}) for p in (2, 3)]
    assert not np.allclose(*(model.features(IMAGES) for model in models))
