import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from lvsgls.core.errors import LvsglsError
from lvsgls.reporting.ablations import ablation
from lvsgls.reporting.cost_plots import plot_cost
from lvsgls.reporting.curve_plots import plot_precision_recall, plot_roc
from lvsgls.reporting.difference_plots import plot_ablation, plot_importance
from lvsgls.reporting.layout import choose_layout
from lvsgls.reporting.prediction_plots import (
    plot_class_accuracy,
    plot_confusion,
    plot_errors,
    plot_weight_maps,
)
from lvsgls.reporting.results import load_results
from lvsgls.reporting.sweep_plots import plot_heat_map, plot_sweep
from lvsgls.reporting.sweeps import readable_sweep, summarize
from lvsgls.studies.predictions import probabilities_of
from lvsgls.studies.records import write_record
from tests.reporting.fabricate import ODD_NAMES, make_details, make_record, write_sweep
from tests.reporting.legibility import assert_legible
from tests.reporting.trials import make_dataset, write_trial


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
    assert [text.get_text() for text in ax.get_legend().texts] == ["GLC", "GLS"]


def test_categories_become_points_on_a_fitted_axis(results, ax):
    plot_sweep(results, x="encoder", ax=ax)
    points = sorted(point for line in ax.lines for point in line.get_xydata().tolist())
    means = summarize(results)["mean"]
    assert [y for _, y in points] == pytest.approx(list(means))
    assert np.ptp(ax.get_ylim()) < 2 * np.ptp(means)
    assert len({line.get_marker() for line in ax.lines}) == len({line.get_color() for line in ax.lines}) == 3


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 2, 4], "log"),
        ([2, 4, 6, 8], "linear"),
        ([0, 1, 2, 4, 8], "symlog"),
        ([0.01, 0.1, 1, "auto"], "log"),
    ],
)
def test_doubling_values_get_a_log_axis(tmp_path, ax, values, scale):
    plot_sweep(load_results(write_sweep(tmp_path, {"classifier.shrinkage": values})), ax=ax)
    assert ax.get_xscale() == scale
    assert [label.get_text() for label in ax.get_xticklabels()] == [str(value).title() for value in values]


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
    sweep = readable_sweep(load_results(write_sweep(tmp_path, grid, trials=1)), None, None, None)

    def places(**options):
        layout = choose_layout(sweep, **options)
        return [layout.x.keys, layout.hue.keys, layout.panel_keys]

    assert places() == [["encoder.maps"], ["encoder"], ["dataset"]]
    assert places(hue="dataset", panel="encoder.maps") == [["encoder"], ["dataset"], ["encoder.maps"]]
    assert places(hue="dataset,encoder") == [["encoder.maps"], ["dataset", "encoder"], []]


def test_a_baseline_is_a_line_in_every_panel_of_its_data_set(tmp_path, ax):
    data = {"dataset": ["scene15", "caltech101"]}
    own = {"descriptor": ["lvs"], "descriptor.size": [2, 3, 4], "descriptor.rule": ["A", "C"]}
    write_sweep(tmp_path, data | own | {"descriptor.type": ["A", "B"]})
    results = load_results(write_sweep(tmp_path, data | {"descriptor": ["sift"]}))
    sweep = readable_sweep(results, None, None, None)
    layout = choose_layout(sweep)
    assert len(layout.panels) == 4
    assert layout.baselines.labels == ["SIFT"]
    for panel in layout.panels:
        assert (layout.x.of[panel.members] < 0).sum() == len(set(sweep.data_sets[panel.members])) == 1
    scenes = results[results["dataset"] == "scene15"]
    line = plot_sweep(scenes, ax=ax).lines[-1]
    assert line.get_ydata() == pytest.approx([scenes.query("descriptor == 'sift'")["accuracy"].mean()] * 2)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2", "3", "4"]


def test_the_forest_plot_holds_the_ablation(results, ax):
    expected = ablation(results, "encoder=glc")
    plot_ablation(results, "encoder=glc", ax=ax)
    bars = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert bars == pytest.approx(expected[["low", "high"]].to_numpy())
    assert ax.get_title() == "Against GLC"


def test_importance_compares_like_with_like(tmp_path, ax):
    for encoder, grid in [("glc", 2), ("glc", 4), ("gls", 2), ("gls", 4), ("gls", 8)]:
        score = 50 + 3 * (encoder == "gls") + {2: 0, 4: 1, 8: 20}[grid]
        write_record(
            tmp_path, make_record({"encoder": encoder, "encoder.grid": grid}, metrics={"accuracy": score})
        )
    plot_importance(load_results(tmp_path), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Grid size: 2 → 8", "Encoder: GLC → GLS"]
    assert list(ax.lines[1].get_xdata()) == pytest.approx([20, 3])


@pytest.mark.parametrize("sizes", [(70, 30), (40, 30, 30)])
def test_the_areas_under_the_curves_are_scikit_learns(tmp_path, sizes):
    right = np.random.default_rng(0).random(100) < 0.7
    arrays = write_trial(tmp_path, make_dataset(sizes), {}, np.arange(100), right)
    classes = [1] if len(sizes) == 2 else range(3)
    for plot, area in ((plot_roc, roc_auc_score), (plot_precision_recall, average_precision_score)):
        expected = 100 * np.mean(
            [area(arrays["truth"] == c, probabilities_of(arrays)[:, c]) for c in classes]
        )
        ax = plot(load_results(tmp_path), ax=Figure().subplots())
        x, y = ax.lines[0].get_data()
        assert np.trapezoid(y, x) / 100 == pytest.approx(expected, abs=0.3)
        assert f"{expected:.1f}" in ax.get_legend().texts[0].get_text()


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("plot", [plot_sweep, plot_heat_map, plot_cost, plot_ablation, plot_confusion])
def test_a_plot_fits_the_users_small_figure(results, plot, layout):
    before = mpl.rcParams.copy()
    ax = plot(results, ax=Figure((3.3, 2.6), layout=layout).subplots())
    assert dict.items(mpl.rcParams) == dict.items(before)
    assert_legible(ax.figure)
