import itertools

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.figures import prediction_exhibits, sweep_exhibits
from lvsgls.reporting.options import PlotOptions
from lvsgls.reporting.prediction_plots import (
    plot_class_accuracy,
    plot_confusion,
    plot_errors,
    plot_weight_maps,
)
from lvsgls.reporting.results import load_results
from lvsgls.reporting.style import STYLE
from lvsgls.reporting.sweep_plots import choose_layout, plot_cost, plot_heat_map, plot_sweep
from lvsgls.reporting.sweeps import as_sweep, summarize
from tests.reporting.fabricate import ODD_NAMES, make_details, write_sweep


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    grid = {"encoder": ["glc", "gls"], "encoder.grid": [2, 4, 6]}
    return load_results(write_sweep(tmp_path_factory.mktemp("sweep"), grid, classes=ODD_NAMES))


@pytest.fixture
def ax():
    return Figure().subplots()


def test_numbers_become_curves_with_bands(results, ax):
    plot_sweep(results, ax=ax)
    gls = summarize(results).query("encoder == 'gls'")
    assert ax.lines[1].get_xydata() == pytest.approx(gls[["encoder.grid", "mean"]].to_numpy())
    assert ax.collections[1].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        (gls["mean"] + gls["sd"]).max()
    )
    assert [text.get_text() for text in ax.get_legend().texts] == ["glc", "gls"]


def test_categories_become_bars_from_zero(results, ax):
    plot_sweep(results, x="encoder", ax=ax)
    bars = sorted(ax.patches, key=lambda bar: bar.get_x())
    assert [bar.get_height() for bar in bars] == pytest.approx(list(summarize(results)["mean"]))
    assert ax.get_ylim()[0] == 0


def test_the_heat_map_holds_the_means(results, ax):
    plot_heat_map(results, x="encoder.grid", y="encoder", ax=ax)
    assert ax.images[0].get_array().ravel().tolist() == pytest.approx(list(summarize(results)["mean"]))


def test_the_cost_line_joins_the_configurations_that_nothing_cheaper_beats(results, ax):
    dearer = results.assign(
        dimension=np.repeat([10, 50, 60, 20, 30, 40], 3), accuracy=np.repeat([60, 61, 75, 70, 69, 72], 3)
    )
    assert list(plot_cost(dearer, ax=ax).lines[-1].get_xdata()) == [10, 20, 40, 60]


def test_the_confusion_matrix_pools_the_trials(results, ax):
    trials = [make_details(ODD_NAMES, trial) for trial in range(3)]
    truth, predicted = (np.concatenate([trial[name] for trial in trials]) for name in ("truth", "predicted"))
    expected = 100 * confusion_matrix(truth, predicted, normalize="true")
    assert plot_confusion(results, ax=ax).images[0].get_array().data == pytest.approx(expected)
    bars = plot_class_accuracy(results, ax=Figure().subplots()).patches
    assert [bar.get_height() for bar in bars] == pytest.approx(sorted(expected.diagonal()))


def test_class_names_are_drawn_literally(results, ax, tmp_path):
    plot_confusion(results, ax=ax)
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "drawn.svg")
    for name in ("001", "NA", "=sum", "a_b &amp; 5%", "&lt;b&gt;", "$x$"):
        assert f">{name}</text>" in (tmp_path / "drawn.svg").read_text()


def test_maps_and_thumbnails_are_the_first_trials(results, ax):
    saved = make_details(ODD_NAMES)
    first = saved["weight_maps.0"][0]
    assert plot_weight_maps(results, ax=ax).images[0].get_array().data == pytest.approx(
        first / abs(first).max()
    )
    images = plot_errors(results, ax=Figure().subplots()).images
    assert np.array_equal([image.get_array() for image in images], saved["error_thumbnails"])


def test_missing_predictions_are_explained(results, ax):
    with pytest.raises(LvsglsError, match="no saved predictions"):
        plot_confusion(results.drop(columns="record"), ax=ax)


def test_data_sets_get_panels_and_options_overrule(tmp_path):
    grid = {"dataset": ["scene15", "caltech101"], "encoder": ["glc", "gls"], "encoder.maps": [1, 2, 3]}
    sweep = as_sweep(load_results(write_sweep(tmp_path, grid, trials=1)))

    def places(**options):
        return [level.names for level in vars(choose_layout(sweep, **options)).values()]

    assert places() == [["encoder.maps"], ["encoder"], ["dataset"]]
    assert places(hue="dataset", panel="encoder.maps") == [["encoder"], ["dataset"], ["encoder.maps"]]


def assert_legible(figure):
    renderer = figure.canvas.get_renderer()
    boxes = [ax.get_tightbbox(renderer) for ax in figure.axes]
    boxes += [artist.get_window_extent(renderer) for artist in (*figure.legends, *figure.texts)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    groups = [boxes]
    for ax in figure.axes:
        for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
            upright = [label for label in labels if label.get_rotation() % 90 == 0]
            groups.append([label.get_window_extent(renderer).padded(-1) for label in upright])
    assert not any(a.overlaps(b) for group in groups for a, b in itertools.combinations(group, 2))


@pytest.mark.parametrize(
    "grid",
    [
        {"encoder.pca": [25, 50, 100, 200, 400, 800, 1600, "auto"]},
        {
            "label": ["a rather long name for a row", "x" * 80],
            "encoder.displacements": ["none", [[0, 1]] * 9],
        },
        {"descriptor": ["hog", "sift"], "encoder": ["glc", "gls"], "encoder.grid": [2, 4, 6], "seed": [0, 1]},
    ],
)
def test_nothing_is_clipped_or_overlaps(tmp_path, grid):
    sweep = as_sweep(load_results(write_sweep(tmp_path, grid, trials=2)))
    with mpl.rc_context(STYLE):
        for exhibit in sweep_exhibits([sweep], PlotOptions(title="A title " * 20)):
            assert_legible(exhibit.figure)


def test_102_classes_are_all_named_and_legible(tmp_path):
    classes = [f"class_{index}" for index in range(102)]
    sweep = as_sweep(load_results(write_sweep(tmp_path, {}, trials=1, classes=classes)))
    with mpl.rc_context(STYLE):
        figure = next(prediction_exhibits(sweep)).figure
        assert_legible(figure)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == classes
