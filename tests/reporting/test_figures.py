"""The report's figures as they are saved: their sizes, and that they can be read."""

import io
import re
import warnings

import pytest
from PIL import Image

from lvsgls.reporting import style
from lvsgls.reporting.ablations import ablate
from lvsgls.reporting.effects import effects
from lvsgls.reporting.figures import (
    ablation_exhibits,
    importance_exhibits,
    sweep_exhibits,
)
from lvsgls.reporting.fonts import families
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.prediction_figures import prediction_exhibits
from lvsgls.reporting.results import load_results
from lvsgls.reporting.sweeps import readable_sweep
from tests.reporting.fabricate import ODD_NAMES, write_sweep
from tests.reporting.legibility import assert_legible, drawn_texts

SIX_SERIES = {
    "descriptor": ["hog", "sift_cell"],
    "encoder": ["mean", "glc", "gls"],
    "encoder.grid": [1, 2, 4, 8],
}


def sweep_of(folder, grid, **fields):
    return readable_sweep(load_results(write_sweep(folder, grid, trials=2, **fields)), None, None, None)


def all_exhibits(sweep, options):
    yield from sweep_exhibits([sweep], options)
    yield from ablation_exhibits("ablation", sweep, ablate(sweep, None), options)
    yield from importance_exhibits("importance", sweep, effects(sweep), options)
    yield from prediction_exhibits(sweep, options, [])


@pytest.mark.parametrize("height", [None, 2.2])
def test_six_series_keep_most_of_one_column(tmp_path, height):
    with style.context():
        exhibit = next(
            sweep_exhibits([sweep_of(tmp_path, SIX_SERIES)], PlotOptions(width=3.3, height=height))
        )
        (ax,) = exhibit.figure.axes
        assert len(ax.lines) == 6
        assert ax.get_position().size.prod() > 0.55
        assert_legible(exhibit.figure)


@pytest.mark.parametrize(("width", "height"), [(3.3, 2.3), (3.487, 2.5)])
def test_every_format_has_the_exact_size(tmp_path, width, height):
    options = PlotOptions(width=width, height=height)
    with style.context("seaborn-v0_8-paper"):
        files = next(sweep_exhibits([sweep_of(tmp_path, {"encoder.grid": [2, 4]})], options)).files(
            ["png", "pdf", "svg"]
        )
    png = Image.open(io.BytesIO(files["figures/sweep.png"]))
    assert [side / png.info["dpi"][0] for side in png.size] == pytest.approx([width, height], abs=0.005)
    for suffix, pattern in (
        ("pdf", rb"MediaBox \[ 0 0 (\S+) (\S+)"),
        ("svg", rb'width="(\S+)pt" height="(\S+)pt"'),
    ):
        size = re.search(pattern, files[f"figures/sweep.{suffix}"]).groups()
        assert [float(side) / 72 for side in size] == pytest.approx([width, height])


@pytest.mark.parametrize(
    ("grid", "options"),
    [
        ({"encoder.pca": [25, 50, 100, 200, 400, 800, 1600, "auto"]}, {"title": "A title " * 20}),
        (
            {
                "label": ["a rather long name for a row", "x" * 80],
                "encoder.displacements": ["none", [[0, 1]] * 9],
            },
            {},
        ),
        (SIX_SERIES | {"seed": [0, 1]}, {"width": 3.3, "height": 2.5}),
    ],
)
def test_nothing_is_clipped_or_overlaps_or_is_a_raw_key(tmp_path, grid, options):
    sweep = sweep_of(tmp_path, grid, classes=ODD_NAMES if "height" in options else None)
    with style.context():
        for exhibit in all_exhibits(sweep, PlotOptions(**options)):
            assert_legible(exhibit.figure)
            words = " ".join([exhibit.caption, *(text.get_text() for text in drawn_texts(exhibit.figure))])
            assert not re.search(r"encoder\.\w|sift_cell|scene15|gls", words)


def test_102_classes_are_all_named_and_legible(tmp_path):
    classes = [f"class_{index}" for index in range(102)]
    with style.context():
        options = PlotOptions(figures=["confusion"])
        figure = next(prediction_exhibits(sweep_of(tmp_path, {}, classes=classes), options, [])).figure
        assert_legible(figure)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == classes


def test_labels_and_limits_can_be_set(tmp_path):
    options = PlotOptions(xlabel="Regions", ylabel="$ and %", xlim=[1, None], ylim=[50, 90])
    with style.context():
        ax = next(sweep_exhibits([sweep_of(tmp_path, {"encoder.grid": [2, 4, 6]})], options)).figure.axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim()[0], ax.get_ylim()) == (
        "Regions",
        r"\$ and %",
        1,
        (50, 90),
    )


def test_chinese_and_japanese_are_drawn(tmp_path):
    with style.context():
        if families("猫ね") == families(""):
            pytest.skip("this system has no font for them")
        sweep = sweep_of(tmp_path, {"label": ["猫", "ねこ"], "encoder.grid": [2, 4, 6]})
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            exhibit = next(sweep_exhibits([sweep], PlotOptions(title="比較")))
            assert exhibit.files(["png", "pdf"])["figures/sweep.pdf"].count(b"/FontFile2") == 2
