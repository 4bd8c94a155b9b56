import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import lvsgls
from lvsgls.cli.explain import explain
from lvsgls.core.errors import LvsglsError


def picture(seed, has_patch):
    image = np.random.default_rng(seed).normal(0.5, 0.02, (160, 160))
    image[16:56, 104:144] += has_patch * 0.4 * np.sin(np.arange(40))
    return image.clip(0, 1)


@pytest.fixture(scope="module")
def model():
    images = [picture(seed, seed % 2) for seed in range(12)]
    return lvsgls.ImageClassifier("hog", lvsgls.Mean(grid=2), "lda").fit(images, ["plain", "marked"] * 6)


def test_the_evidence_lies_on_what_marks_the_class(model):
    ax = lvsgls.plot_evidence(model, picture(99, True), ax=Figure().subplots())
    drops = ax.images[1].get_array()
    row, column = (np.array(np.unravel_index(drops.argmax(), drops.shape)) + 0.5) * 160 / len(drops)
    assert ax.get_title() == "marked (predicted)"
    assert 16 < row < 56 and 104 < column < 144


def test_the_distance_maps_are_distances_between_descriptors():
    image = picture(0, True)
    sift = lvsgls.dense_sift(image)
    _, across, down = lvsgls.plot_distance_maps(
        image, lvsgls.LVS(size=2, rule="A"), Figure().subplots()
    ).images
    for shown, other in ((across, sift[:-1, 1:]), (down, sift[1:, :-1])):
        assert shown.get_array().data == pytest.approx(
            np.linalg.norm(sift[:-1, :-1] - other, axis=2), abs=1e-4
        )


def test_the_command_overwrites_nothing(model, tmp_path):
    model.save(tmp_path / "model.npz")
    Image.fromarray(np.uint8(255 * picture(99, True))).save(tmp_path / "a.png")
    arguments = [str(tmp_path / "model.npz"), str(tmp_path / "a.png"), f"output={tmp_path}", "plot.width=2.5"]
    explain(arguments)
    assert Image.open(tmp_path / "a_evidence.png").width == 500
    with pytest.raises(LvsglsError, match="exists"):
        explain([*arguments, "class=plain"])
