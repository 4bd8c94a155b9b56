import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn import metrics as sk

from lvsgls.core.errors import LvsglsError
from lvsgls.data.dataset import Dataset
from lvsgls.data.sources import Source
from lvsgls.studies.metrics import metric_named, trial_metrics
from lvsgls.studies.naming import configuration_names
from lvsgls.studies.predictions import prediction_arrays, probabilities_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def answers(classes, images, seed, lacking=0, coarse=False, sharpness=1.0):
    random = np.random.default_rng(seed)
    truth = np.append([0, 1], random.integers(0, classes, images - 2))
    names = [f"c{index}" for index in range(classes)]
    sources = [Source(np.full((2, 2), index, float), f"{index}.png") for index in range(images)]
    odds = np.exp(sharpness * (random.normal(size=(images, classes)) + np.eye(classes)[truth]))[:, lacking:]
    odds = np.ceil(odds) if coarse else odds
    dataset = Dataset(sources, truth, names)
    return prediction_arrays(dataset, np.arange(images), names[lacking:], odds / odds.sum(axis=1)[:, None])


@settings(deadline=None, max_examples=30, derandomize=True)
@given(st.integers(3, 9), st.integers(4, 80), st.integers(0, 99), st.integers(0, 1), st.booleans())
def test_every_metric_equals_scikit_learns(classes, images, seed, lacking, coarse):
    arrays = answers(classes, images, seed, lacking, coarse)
    truth, predicted, scores = arrays["truth"], arrays["predicted"], probabilities_of(arrays)
    assert scores.sum(axis=1) == pytest.approx(1)
    expected = {
        "accuracy": sk.balanced_accuracy_score(truth, predicted),
        "overall_accuracy": sk.accuracy_score(truth, predicted),
        "macro_f1": sk.f1_score(truth, predicted, average="macro"),
        "weighted_f1": sk.f1_score(truth, predicted, average="weighted"),
        "auc": np.mean([sk.roc_auc_score(truth == c, scores[:, c]) for c in set(truth)]),
        "average_precision": np.mean(
            [sk.average_precision_score(truth == c, scores[:, c]) for c in set(truth)]
        ),
        "top5_accuracy": sk.top_k_accuracy_score(truth, scores, k=5, labels=range(classes)),
    }
    assert trial_metrics(arrays) == pytest.approx({name: 100 * value for name, value in expected.items()})
    for kind, function in (
        ("precision", sk.precision_score),
        ("recall", sk.recall_score),
        ("f1", sk.f1_score),
    ):
        assert metric_named(f"{kind}.c1")(arrays) == pytest.approx(100 * function(truth == 1, predicted == 1))


@pytest.mark.parametrize("name", ["accuracy", "macro_f1", "precision.c1", "auc", "average_precision"])
def test_an_images_influence_is_the_change_when_it_is_left_out(name):
    arrays, metric = answers(3, 600, 0), metric_named(name)
    each = {key: arrays[key] for key in ("truth", "predicted", "log_odds")}
    changes = np.array(
        [
            metric(arrays) - metric(arrays | {key: np.delete(rows, image, 0) for key, rows in each.items()})
            for image in range(600)
        ]
    )
    gap = changes - metric.influence(arrays)
    assert max(gap[arrays["truth"] == c].std() for c in range(3)) < 0.15 * changes.std()


def test_confident_scores_keep_their_order():
    plain, sharp = (trial_metrics(answers(2, 500, 0, sharpness=value))["auc"] for value in (1, 6))
    assert sharp == pytest.approx(plain, abs=0.02)


def test_two_classes_of_format_1_are_ranked_by_their_margins():
    arrays = answers(2, 200, 1)
    old = {name: arrays[name] for name in ("classes", "names", "truth", "predicted", "margin")}
    assert trial_metrics(old) == pytest.approx(trial_metrics(arrays), abs=0.02)
    assert math.isnan(metric_named("auc")(old | {"classes": np.array(["a", "b", "c"])}))


def test_a_users_function_gets_names_or_scores(tmp_path):
    arrays = answers(3, 60, 0)
    (tmp_path / "own_metric.py").write_text(
        "def misses(truth, predicted): return (truth[predicted != truth] == 'c0').sum()"
    )
    missed = np.sum((arrays["truth"] == 0) & (arrays["predicted"] != 0))
    assert metric_named(f"{tmp_path}/own_metric.py:misses")(arrays) == missed
    loss = metric_named("sklearn.metrics:log_loss")
    assert loss.lower_is_better
    assert (
        metric_named(lambda truth, scores: scores[:, 0].sum())(arrays) == probabilities_of(arrays)[:, 0].sum()
    )
    two = answers(2, 60, 0)
    assert 100 * metric_named(sk.roc_auc_score)(two) == pytest.approx(trial_metrics(two)["auc"])


def test_wrong_metrics_are_explained():
    with pytest.raises(LvsglsError, match="Did you mean macro_f1"):
        metric_named("macrof1")
    with pytest.raises(LvsglsError, match="Choose from: c0, c1"):
        metric_named("recall.cat")(answers(2, 9, 0))
    with pytest.raises(LvsglsError, match="ZeroDivisionError"):
        metric_named(lambda truth, predicted: 1 / 0)(answers(2, 9, 0))


def test_configurations_are_named_by_what_tells_them_apart():
    rows = [{"encoder": "gls", "encoder.pca": 9 * grid, "encoder.grid": grid, "seed": 0} for grid in (2, 4)]
    assert configuration_names([{"encoder": "mean", "seed": 0}, *rows]) == [
        "encoder=mean",
        "encoder=gls encoder.grid=2",
        "encoder=gls encoder.grid=4",
    ]
